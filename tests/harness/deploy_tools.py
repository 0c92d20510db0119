"""Real deploy commands for manifests that know nothing of relobs, to be wrapped by `relobs run`."""

import shlex

import yaml

from release_observer.sandbox.programs import program

HELM_VERSIONS = {"helm3": "3.19.0", "helm4": None}
TOOLS = ("kubectl", *HELM_VERSIONS)


def kubectl(*arguments):
    return [str(program("kubectl")), *map(str, arguments)]


def deploy(tool, directory, bodies, *flags):
    """The command with which that tool releases those objects, which are written under `directory`."""
    templates = directory / "chart" / "templates"
    templates.mkdir(parents=True, exist_ok=True)
    (templates / "all.yaml").write_text(yaml.safe_dump_all(bodies))
    if tool == "kubectl":
        return kubectl("apply", "--validate=false", "-f", templates, *flags)
    (templates.parent / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    helm = str(program("helm", HELM_VERSIONS[tool]))
    return [helm, "upgrade", "--install", "shop", str(templates.parent), "--disable-openapi-validation", *flags]


def script(*commands):
    """One command that runs them in turn. Each is a list of words, or a line of shell."""
    return ["sh", "-ec", "\n".join(each if isinstance(each, str) else shlex.join(each) for each in commands)]


def migration(ns, image, *, annotations=None, **spec):
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image(image)}]}
    metadata = {"name": "migrate", "annotations": annotations or {}}
    spec = {"backoffLimit": 0, "template": {"spec": pod}, **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def neighbour(ns, *arguments):
    """Another pipeline's kubectl, as a step of a script. Its field manager is no tool's that the script runs."""
    return kubectl("--kubeconfig", ns.cluster.kubeconfig, "-n", ns.name, "--field-manager=neighbour", *arguments)


def verdicts(done):
    return sorted((record["target"]["name"], record["phase"]) for record in done.json["records"])
