"""The manual's commands work as they are written. `CANNOT_RUN` in the harness names those that are left out."""

import re
import sys

import pytest
import yaml

from release_observer.sandbox.programs import program
from tests.harness.chart import HELM_3
from tests.harness.cluster import ROOT, simulated_cluster
from tests.harness.commands import Commands, core
from tests.harness.deploy_tools import deploy
from tests.harness.manual import Reader, blocks, can_run
from tests.harness.other_tools import RECIPES
from tests.harness.receivers import SLACK_PATH, Receivers

# The first installs the chart, and so follows the README. The commands of the others are the benchmarks.
_APART = ("operations.md", "evidence.md")
PAGES = [
    f"docs/{page.name}"
    for page in sorted(ROOT.glob("docs/*.md"))
    if page.name not in _APART and any(can_run(each) for commands, _ in blocks(page) for each in commands)
]
TOOL_ROWS = {
    tool: command.replace(r"\|", "|")
    for tool, command in re.findall(r"^\| (.*?) \| `(.*relobs run .*?)` \|", (ROOT / "docs/tools.md").read_text(), re.M)
    if can_run(command)
}
# For each row, the recipe that writes the tool's own files.
TOOL_FILES = {
    "kubectl": None,
    "Helm": None,
    "Kustomize": "kustomize",
    "helmfile": "helmfile apply",
    "OpenTofu, Terraform": "tofu kubernetes by KUBE_CONFIG_PATH",
    "The same with `config_path`, or with `host` and `token`": "tofu kubernetes by config_path",
    "Ansible": "ansible k8s",
    "The same with `kubeconfig:` in a task": "ansible k8s by kubeconfig",
    "A program of your own": "python",
}


def application(ns, name, selected=None):
    service = core("Service", name, spec={"selector": {"app": selected or name}, "ports": [{"port": 80}]})
    return [ns.manifest(name=name, image=f"registry.example/{name}:1.4"), service]


def shop(ns, home):
    """A reader whose app.yaml and chart hold the same small application."""
    reader = Reader(ns, home)
    reader.write("app.yaml", application(ns, "web"))
    deploy("helm4", home, application(ns, "web"))
    return reader


def test_the_readme_with_nothing_installed_and_then_the_operators_install(tmp_path):
    with simulated_cluster(crd=False, nodes=2) as cluster, cluster.namespace("shop") as ns:
        ns.use_default_proof()
        reader = shop(ns, tmp_path)
        reader.write("cart.yaml", application(ns, "cart", selected="crat"))
        reader.follow("README.md")
        reader.type("helm uninstall release-observer -n release-observer")
        reader.follow("docs/operations.md")


@pytest.mark.parametrize("page", PAGES)
def test_a_page_where_the_shop_has_been_released(cluster, operator, tmp_path, page):
    marks = {"labels": {"relobs.dev/observe": "true"}, "annotations": {"relobs.dev/watch-seconds": "1"}}
    with cluster.namespace(**marks) as ns, Receivers() as slack:
        reader = shop(ns, tmp_path)
        author = "-c user.name=reader -c user.email=reader@example.com"
        commit = reader.type(f"git init -q && git {author} commit -qm v1 --allow-empty && git rev-parse HEAD").stdout
        commit = commit.strip()
        Commands(ns)("apply", "-f", tmp_path / "app.yaml", "--owner", "shop-on-call", "--commit", commit, "--wait")
        reader.write("settings.yaml", [core("ConfigMap", "settings", data={"LEVEL": "debug"})])
        for name in ("slack-url", "github-token"):
            (tmp_path / name).write_text("for tests")
        for name in ("argocd-cm", "argocd-cmd-params-cm"):
            ns.create(core("ConfigMap", name))
        reader.env |= {"COMMIT": commit, "SLACK_URL": slack.url + SLACK_PATH, "SMOKE_URL": f"{operator.url}/healthz"}
        reader.follow(page)


@pytest.mark.parametrize("tool", TOOL_ROWS)
def test_each_deploy_tools_recipe(operator, ns, tmp_path, tool):
    reader = shop(ns, tmp_path)
    if TOOL_FILES[tool]:
        (executable, *_), environment = RECIPES[TOOL_FILES[tool]][0](ns, tmp_path, ns.manifest())
        reader.path.append(tmp_path.joinpath(executable).parent)
        # The page itself must set KUBE_CONFIG_PATH.
        reader.env |= {name: value or "" for name, value in environment.items() if name != "KUBE_CONFIG_PATH"}
    reader.env |= {"TF_CLI_ARGS_apply": "-auto-approve", "HELMFILE_HELM_BINARY": str(program("helm", HELM_3))}
    if (play := tmp_path / "play.yaml").exists():
        python = {"vars": {"ansible_python_interpreter": sys.executable}}
        reader.write("deploy.yaml", [[each | python for each in yaml.safe_load(play.read_text())]])
    assert "Succeeded Deployment/web" in reader.type(TOOL_ROWS[tool]).stdout
