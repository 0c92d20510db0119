"""What the chart renders. tests/cluster/test_install.py installs it."""

import json
import re
import subprocess

import pytest
import yaml

from release_observer.sandbox.programs import program
from tests.harness.chart import CHART, HELM_3, HELM_4, helm_template, only, render
from tests.harness.cluster import ROOT

OPTIONAL = ("serviceMonitor", "prometheusRule", "dashboard", "networkPolicy", "podDisruptionBudget")
EVERYTHING = {name: {"enabled": True} for name in OPTIONAL}
DIGEST = "sha256:" + "ab" * 32


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def grants(role):
    """What a role allows, as {resource: verbs}."""
    result = {}
    for rule in role.get("rules", ()):
        for resource in rule["resources"]:
            for name in rule.get("resourceNames", [None]):
                result.setdefault(f"{resource}:{name}" if name else resource, set()).update(rule["verbs"])
    return result


def roles(objects):
    return [body for body in objects if body["kind"] in ("Role", "ClusterRole")]


def pod_of(objects):
    return only(objects, "Deployment")["spec"]["template"]["spec"]


@pytest.mark.parametrize("version", [HELM_3, HELM_4])
def test_it_passes_strict_lint(version):
    switches = [f"--set={name}.enabled=true" for name in OPTIONAL]
    command = [program("helm", version), "lint", "--strict", CHART, *switches]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_helm_3_renders_what_helm_4_does(everything):
    assert render(EVERYTHING, version=HELM_3) == everything


@pytest.mark.parametrize("values", [{}, {"watchNamespaces": ["a"], "rbac": {"aggregate": True}}])
def test_no_role_writes_to_anything_but_records_events_and_the_lease(values):
    for role in roles(render(values)):
        assert "*" not in json.dumps(role.get("rules"))
        for resource, verbs in grants(role).items():
            assert not resource.startswith(("secrets", "configmaps", "pods/", "nodes/"))
            if not resource.startswith(("releaseobservations", "releasesets", "events", "leases")):
                assert verbs <= {"get", "list", "watch"}, resource
            if resource.endswith("/status"):
                assert role["metadata"]["name"] == "release-observer"


def test_the_operations_page_lists_exactly_the_operators_permissions(everything):
    section = (ROOT / "docs/operations.md").read_text().partition("### The operator's")[2].partition("\n### ")[0]
    documented = {}
    for resources, verbs in re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.MULTILINE):
        for resource in re.findall(r"`(.*?)`", resources):
            documented.setdefault(resource, set()).update(verbs.split(", "))
    granted = {}
    for role in roles(everything + render({"watchNamespaces": ["a"]})):
        if role["metadata"]["name"] in ("release-observer", "release-observer-leader-election"):
            for resource, verbs in grants(role).items():
                granted.setdefault(resource.partition(":")[0], set()).update(verbs)
    assert documented == granted


def test_a_list_of_namespaces_needs_nothing_cluster_wide_but_the_crd():
    objects = render({"watchNamespaces": ["billing", "123"]}, namespace="ops")
    assert {body["kind"] for body in objects if "namespace" not in body["metadata"]} == {"CustomResourceDefinition"}
    bindings = [body for body in objects if body["kind"] == "RoleBinding"]
    assert sorted(body["metadata"]["namespace"] for body in bindings) == ["123", "billing", "ops"]
    assert {"--namespace=billing", "--namespace=123"} <= set(pod_of(objects)["containers"][0]["args"])


def test_two_installs_share_no_object_and_no_lease():
    def names(release):
        objects = render({**EVERYTHING, "crds": {"enabled": False}}, release=release)
        lease = [each for each in pod_of(objects)["containers"][0]["args"] if each.startswith("--lease-name=")]
        return {*lease, *((body["kind"], body["metadata"]["name"]) for body in objects)}

    assert not names("east") & names("west")


def test_the_pod_is_locked_down_but_names_no_user(everything):
    pod = pod_of(everything)
    (container,) = pod["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert "--leader-elect" in container["args"]
    assert container["resources"].keys() == {"requests", "limits"}
    assert not {"runAsUser", "runAsGroup", "fsGroup"} & {*pod["securityContext"], *container["securityContext"]}


def test_monitoring_objects_carry_the_shipped_alerts_and_dashboard(everything):
    assert only(everything, "PrometheusRule")["spec"] == yaml.safe_load((ROOT / "monitoring/rules.yaml").read_text())
    (dashboard,) = only(everything, "ConfigMap")["data"].values()
    assert json.loads(dashboard) == json.loads((ROOT / "monitoring/dashboard.json").read_text())


def test_the_runbook_url_reaches_every_alert():
    objects = render({"prometheusRule": {"enabled": True, "runbookUrl": "https://wiki.example/alerts"}})
    rules = [rule for group in only(objects, "PrometheusRule")["spec"]["groups"] for rule in group["rules"]]
    urls = {rule["annotations"]["runbook_url"].partition("#")[0] for rule in rules if "alert" in rule}
    assert urls == {"https://wiki.example/alerts"}


def test_the_service_monitor_finds_the_pods_under_a_fixed_job_name():
    objects = render(EVERYTHING | {"commonLabels": {"app.kubernetes.io/name": "mine"}}, release="other")
    monitor, service = only(objects, "ServiceMonitor")["spec"], only(objects, "Service")
    (endpoint,) = monitor["endpoints"]
    pod_labels = only(objects, "Deployment")["spec"]["template"]["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod_labels.items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["honorLabels"]
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "release-observer"


def test_values_reach_the_pod():
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    copied = {"tolerations": [{"operator": "Exists"}], "imagePullSecrets": [{"name": "pull"}], "priorityClassName": "p"}
    objects = render(
        {
            **copied,
            "image": {"repository": "registry.example:5000/relobs", "tag": "1", "digest": DIGEST},
            "retention": {"count": 1_000_000},
            "serviceAccount": {"create": False, "name": "mine"},
            "extraEnv": [{"name": "TZ", "value": "UTC"}],
            "topologySpreadConstraints": [spread],
        }
    )
    pod = pod_of(objects)
    (container,) = pod["containers"]
    assert copied.items() <= pod.items()
    assert container["image"] == f"registry.example:5000/relobs@{DIGEST}"
    assert "--retain-count=1000000" in container["args"]
    assert container["env"][-1] == {"name": "TZ", "value": "UTC"}
    assert pod["topologySpreadConstraints"] == [
        {**spread, "labelSelector": only(objects, "Deployment")["spec"]["selector"]}
    ]
    bound = {body["subjects"][0]["name"] for body in objects if body["kind"] == "ClusterRoleBinding"}
    assert bound == {pod["serviceAccountName"]} == {"mine"}
    assert "ServiceAccount" not in [body["kind"] for body in objects]


def test_without_leader_election_there_is_no_right_to_a_lease():
    objects = render({"leaderElection": {"enabled": False}, "replicaCount": 1})
    assert "lease" not in json.dumps([role.get("rules") for role in roles(objects)]).replace("release", "")
    assert "--leader-elect" not in pod_of(objects)["containers"][0]["args"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"watchNamespace": ["a"]}, "watchNamespace"),
        ({"watchNamespaces": "a"}, "watchNamespaces"),
        ({"watchNamespaces": [""]}, "watchNamespaces"),
        ({"watchNamespaces": None}, "watchNamespaces"),
        ({"watchNamespaces": ["a", "a"]}, "watchNamespaces"),
        ({"image": {"repository": "registry.example/relobs:1"}}, "repository"),
        ({"image": {"digest": "abc"}}, "digest"),
        ({"retention": {"days": 0}}, "days"),
        ({"log": {"level": "loud"}}, "level"),
        ({"leaderElection": {"enabled": False}}, "set replicaCount to 1"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name is required"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    done = helm_template(values)
    assert done.returncode != 0
    assert named in done.stderr


def test_the_schema_and_the_charts_readme_cover_every_value():
    def leaves(schema, values, prefix=""):
        assert schema["properties"].keys() - values.keys() <= {"global", "enabled"}
        for key, value in values.items():
            if "properties" in (child := schema["properties"][key]):
                yield from leaves(child, value, f"{prefix}{key}.")
            else:
                yield prefix + key

    schema = json.loads((CHART / "values.schema.json").read_text())
    readme = (CHART / "README.md").read_text()
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert [name for name in leaves(schema, values) if f"`{name}`" not in readme] == []


def test_switches_reach_the_operator_only_when_they_are_set():
    def arguments(values):
        return set(pod_of(render(values))["containers"][0]["args"])

    switched = arguments({"retention": {"commands": True}})
    assert switched - arguments({}) == {"--retain-commands"}


def test_the_notifier_has_its_own_account_pods_and_rights():
    notify = {"enabled": True, "targets": ["slack+file:/etc/relobs/url#owner=a: b"], "secretName": "hooks"}
    objects, without = render(EVERYTHING | {"notify": notify, "priorityClassName": "high"}), render(EVERYTHING)
    added = [body for body in objects if "notify" in body["metadata"]["name"]]
    assert len(objects) == len(without) + len(added)
    assert [grants(role) for role in roles(added)] == [
        {"releaseobservations": {"list", "watch"}, "releasesets": {"list", "watch"}},
        {"configmaps:release-observer-notify": {"get", "patch"}, "configmaps": {"create"}},
    ]
    pod, labels = pod_of(added), only(added, "Deployment")["spec"]["template"]["metadata"]["labels"]
    assert {subject["name"] for body in added for subject in body.get("subjects", ())} == {pod["serviceAccountName"]}
    assert pod["serviceAccountName"] != pod_of(without)["serviceAccountName"]
    assert f"--to={notify['targets'][0]}" in pod["containers"][0]["args"]
    assert (pod["volumes"][0]["secret"]["secretName"], pod["priorityClassName"]) == ("hooks", "high")
    assert only(added, "Service")["spec"]["selector"].items() <= labels.items()
    assert not only(without, "Service")["spec"]["selector"].items() <= labels.items()
    assert "notify.targets" in helm_template({"notify": {"enabled": True}}).stderr
