"""What the modelled API server does for the user and the weather: nodes, admission, evictions and managedFields."""

from release_observer.kube.resources import NODES, PODS, WORKLOADS
from tests.harness.chaos.model_api import ModelApi
from tests.harness.chaos.virtual_time import timestamp
from tests.harness.chaos.weather import rewritten
from tests.harness.namespace import merged

_WORKLOAD_KINDS = {resource.plural: kind for kind, resource in WORKLOADS.items()}
_REVISION_KINDS = ("ReplicaSet", "ControllerRevision")
_OWNS_TEMPLATE = {"f:spec": {"f:template": {"f:spec": {"f:containers": {}}}}}


class ModelCluster(ModelApi):
    def __init__(self, rewrite):
        super().__init__()
        self._rewrite = rewrite

    def create(self, kind, body, owner=None):
        if kind == "Pod":
            containers = [
                each | {"image": rewritten(each["image"], self._rewrite)} for each in body["spec"]["containers"]
            ]
            body = merged(body, {"spec": {"containers": containers}})
        if kind in _REVISION_KINDS:
            body = merged(body, _written_now("controller"))
        return super().create(kind, body, owner)

    def update(self, seen, patch=None, **replaced):
        if seen["kind"] in _REVISION_KINDS and (patch or "revision" in replaced):
            patch = merged(patch or {}, _written_now("controller"))
        return super().update(seen, patch, **replaced)

    def answer(self, method, path, params, body):
        *_, plural, name = path.split("/")
        if path.startswith(NODES.path()) and method != "GET":
            return self._write_node(method, name, body)
        if path == PODS.path() and (node := params.get("fieldSelector", "").removeprefix("spec.nodeName=")):
            return {"items": [pod for pod in self.items("Pod") if pod["spec"]["nodeName"] == node]}
        if name == "eviction":
            return self._evict(self.get("Pod", plural))
        if name == "scale":
            workload = self.get(_WORKLOAD_KINDS[path.split("/")[-3]], plural)
            return workload if method == "GET" else self.update(merged(workload, body), body)
        if method == "DELETE" and plural == "pods" and (body or {}).get("gracePeriodSeconds") == 0:
            return self.remove(self.get("Pod", name))
        if method in ("POST", "PATCH") and (plural in _WORKLOAD_KINDS or name in _WORKLOAD_KINDS):
            # One manager makes all the user's edits, so a change of any field moves the time of the template's owner.
            body = body | {"metadata": body.get("metadata", {}) | _written_now("user")["metadata"]}
        return super().answer(method, path, params, body)

    def _write_node(self, method, name, body):
        if method == "POST":
            return self.create("Node", body)
        node = self.get("Node", name)
        return self.update(node, body) if method == "PATCH" else self.remove(node)

    def _evict(self, pod):
        condition = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
        conditions = [*pod["status"]["conditions"], condition | {"lastTransitionTime": timestamp()}]
        return self.delete(self.update(pod, {"status": {"conditions": conditions}}))


def _written_now(manager):
    entry = {"manager": manager, "operation": "Update", "time": timestamp(), "fieldsV1": _OWNS_TEMPLATE}
    return {"metadata": {"managedFields": [entry]}}
