"""What `relobs run` does to a command's environment. Pulumi, Tanka and kapp themselves are not run."""

import shlex

import pytest

from release_observer.client.run.calls import parse_call
from release_observer.client.run.environment import harm, proxied
from release_observer.kube.kubeconfig import Kubeconfig


@pytest.mark.parametrize(
    ("command", "variable", "file", "harmed"),
    [
        ("pulumi up", None, None, "Pulumi"),
        ("sh -c 'cd infra && pulumi -s prod up --yes'", None, None, "Pulumi"),
        ("npm run deploy", None, "Pulumi.yaml", "Pulumi"),
        ("kubectl apply -f .", None, "Pulumi.yaml", None),
        ("tk apply environments/prod", None, None, "Tanka"),
        ("./deploy.sh", None, "app/deploy.sh", "Tanka"),
        ("kapp deploy -a shop -f .", None, None, None),
        ("helm upgrade shop .", "HELM_KUBEAPISERVER", None, "HELM_KUBEAPISERVER"),
        ("helm upgrade shop .", "HELM_KUBETOKEN", None, "HELM_KUBETOKEN"),
        ("kubectl apply -f . --token=x", None, None, "a login of its own"),
        ("kubectl apply --server-side -f .", None, None, None),
        ("sh -c 'kubectl apply -f .; vault login --token x'", None, None, None),
    ],
)
def test_a_tool_that_the_proxy_would_harm_is_known_before_it_starts(tmp_path, command, variable, file, harmed):
    (tmp_path / "app").mkdir()
    if file:
        (tmp_path / file).write_text("# not pulumi up\ntk apply prod\n")
    why = harm(shlex.split(command), {variable: "set"} if variable else {}, tmp_path / "app")
    assert harmed in why if harmed else why is None


@pytest.mark.parametrize("name", ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "K8S_AUTH_KUBECONFIG", "KAPP_KUBECONFIG"])
def test_only_a_variable_that_names_the_same_kubeconfig_is_led_through_the_proxy(tmp_path, name):
    (tmp_path / "config").write_text("{}")
    (tmp_path / "link").symlink_to(tmp_path / "config")

    def result(environment):
        return proxied(environment, Kubeconfig(str(tmp_path / "config")), tmp_path / "ours").get(name)

    assert result({name: str(tmp_path / "link")}) == str(tmp_path / "ours")
    assert result({name: str(tmp_path / "other")}) == str(tmp_path / "other")
    assert result({}) is None
    overlaid = result({name: str(tmp_path / "config"), "KUBE_HOST": "x", "K8S_AUTH_HOST": "x"})
    assert overlaid == str(tmp_path / ("ours" if name == "KAPP_KUBECONFIG" else "config"))


def test_in_a_pod_ansible_is_led_through_the_proxy(tmp_path, monkeypatch):
    (tmp_path / "token").write_text("token")
    monkeypatch.setattr("release_observer.kube.kubeconfig.SERVICE_ACCOUNT", tmp_path)
    for name, value in {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    assert proxied({}, Kubeconfig(), tmp_path / "ours")["K8S_AUTH_KUBECONFIG"] == str(tmp_path / "ours")


@pytest.mark.parametrize(
    ("command", "releasing"),
    [
        *((f"kubectl {each}", True) for each in ("apply", "diff", "set image", "rollout undo", "scale")),
        *((f"kubectl {each}", False) for each in ("get", "describe", "logs", "rollout status", "wait", "exec")),
        (None, True),
    ],
)
def test_looking_is_not_releasing(command, releasing):
    headers = {"Kubectl-Command": command} if command else {}
    assert parse_call("GET", "/apis/apps/v1/namespaces/a/deployments/web", {}, headers).releasing == releasing
