"""What the demo and the fleet put in a sandbox. `behaviour` is words for the simulated nodes, such as `crash`."""

from release_observer.documents import Json
from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.node.controls import BEHAVE


def add_namespace(sandbox: Sandbox, name: str, **metadata: Json) -> None:
    """Returns once it admits Pods, which takes its default ServiceAccount."""
    sandbox.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, **metadata}})
    sandbox.plane.controller_manager.wait_until(lambda: sandbox.api.find("ServiceAccount", "default", name))


def add_memory_quota(sandbox: Sandbox, namespace: str, memory: str) -> None:
    """Returns once it is counted. Until then it would refuse every Pod."""
    quota = {"metadata": {"name": "compute"}, "spec": {"hard": {"requests.memory": memory}}}
    sandbox.api.create({"apiVersion": "v1", "kind": "ResourceQuota", **quota}, namespace)
    sandbox.plane.controller_manager.wait_until(
        lambda: sandbox.api.get("ResourceQuota", "compute", namespace)["status"].get("used")
    )


def workload(
    kind: str, name: str, image: str, replicas: int, *, memory: str | None = None, behaviour: str | None = None
) -> Json:
    spec: Json = {"selector": {"matchLabels": {"app": name}}, "template": _template(name, image, memory, behaviour)}
    if kind != "DaemonSet":
        spec["replicas"] = replicas
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def job(name: str, image: str, *, behaviour: str | None = None) -> Json:
    template = _template(name, image, None, behaviour)
    template["spec"]["restartPolicy"] = "Never"
    spec = {"backoffLimit": 0, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def _template(name: str, image: str, memory: str | None, behaviour: str | None) -> Json:
    container = {"name": "app", "image": image, **({"resources": {"requests": {"memory": memory}}} if memory else {})}
    metadata = {"labels": {"app": name}, **({"annotations": {BEHAVE: behaviour}} if behaviour else {})}
    return {"metadata": metadata, "spec": {"containers": [container]}}
