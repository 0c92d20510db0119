"""Models of the scheduler, the kubelet, the node controller and the garbage collector."""

import re
from datetime import UTC, datetime

from release_observer.sandbox.node import controls
from tests.harness.chaos.history import KINDS, RELEASE, is_active, is_dead, is_ready
from tests.harness.chaos.releaser import BROKEN, FRAGILE
from tests.harness.chaos.virtual_time import timestamp, unix_time

_PRESSURE = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 51200Ki. "


def revision_name(workload):
    """As with a real hash, a recreated workload gives the same template the same name."""
    return f"{workload['metadata']['name']}-{workload['spec']['template']['metadata']['annotations'][RELEASE]}"


def live_nodes(api):
    return [node["metadata"]["name"] for node in api.items("Node") if not is_dead(node)]


def create_pod(api, name, template, owner, node=None):
    nodes = [node] if node else live_nodes(api)
    spec = {**template["spec"], "nodeName": nodes[api.version % len(nodes)]}
    status = {"phase": "Pending", "conditions": [_condition("PodScheduled", True, timestamp())]}
    api.create("Pod", {"metadata": {**template["metadata"], "name": name}, "spec": spec, "status": status}, owner)


def has_failed(pod):
    return pod["status"]["phase"] == "Failed"


def sync_node(api, node):
    ready = "Unknown" if node["metadata"]["annotations"].get(controls.DEAD) else "True"
    if [condition["status"] for condition in node["status"].get("conditions", ())] != [ready]:
        yield
        api.update(node, status={"conditions": [_condition("Ready", ready, timestamp())]})


def sync_pod(api, pod):
    """It yields a number to be called again after that many seconds."""
    node = api.get("Node", pod["spec"]["nodeName"])
    image = pod["spec"]["containers"][0]["image"]
    slow = re.search(r"slow(\d+)", image)
    starts_in = _seconds(pod["metadata"]["creationTimestamp"]) + int(slow[1]) + 0.5 - unix_time() if slow else 0
    if is_dead(node):
        if is_ready(pod):
            yield
            _report(api, pod, [_condition("Ready", False, timestamp())])
    elif "deletionTimestamp" in pod["metadata"]:
        yield
        api.remove(api.get("Pod", pod["metadata"]["name"]))
    elif has_failed(pod):
        return
    elif controls.BEHAVE in pod["metadata"]["annotations"]:
        yield
        _evict(api, pod, _time_on(node))
    elif not is_ready(pod):
        ready = BROKEN not in image and starts_in <= 0
        if ready or "containerStatuses" not in pod["status"]:
            yield
            set_ready(api, pod, ready)
        if starts_in > 0:
            yield starts_in
    elif fragile := re.search(rf"{FRAGILE}(\d+)", image):
        ready = next(entry for entry in pod["status"]["conditions"] if entry["type"] == "Ready")
        up = _seconds(_time_on(node)) - _seconds(ready["lastTransitionTime"])
        if up < int(fragile[1]):
            yield 0.5
        else:
            # Not after a yield: the model's one kubelet can be so busy that the Pod would last for the whole proof.
            set_ready(api, pod, False)


def set_ready(api, pod, ready):
    now = _time_on(api.get("Node", pod["spec"]["nodeName"]))
    started = pod["status"].get("startTime", now)
    container = {"name": "app", "ready": ready, "state": {"running": {"startedAt": started}}}
    # A condition keeps its time until it changes, and a node's death changes only Ready.
    held = {entry["type"] for entry in pod["status"]["conditions"] if entry["status"] == str(ready)}
    conditions = [_condition(kind, ready, now) for kind in ("Ready", "ContainersReady") if kind not in held]
    _report(api, pod, conditions, phase="Running", startTime=started, containerStatuses=[container])


def flap(api, pod):
    """It loses readiness by itself, for a moment."""
    if is_active(pod) and is_ready(pod) and pod["spec"]["nodeName"] in live_nodes(api):
        set_ready(api, pod, False)


def collect_garbage(api, body):
    owner = body["metadata"]["ownerReferences"][0]["uid"]
    if not any(other["metadata"]["uid"] == owner for kind in (*KINDS, "ReplicaSet") for other in api.items(kind)):
        api.delete(body)
        yield


def _evict(api, pod, now):
    killed = {"exitCode": 137, "reason": "ContainerStatusUnknown", "finishedAt": now}
    container = {"name": "app", "ready": False, "state": {"terminated": killed}}
    conditions = [_condition(kind, False, now) for kind in ("Ready", "ContainersReady")]
    conditions.append(_condition("DisruptionTarget", True, now) | {"reason": "TerminationByKubelet"})
    _report(api, pod, conditions, phase="Failed", reason="Evicted", message=_PRESSURE, containerStatuses=[container])


def _report(api, pod, conditions, **fields):
    by_type = {condition["type"]: condition for condition in (*pod["status"]["conditions"], *conditions)}
    write = {"manager": "kubelet", "operation": "Update", "subresource": "status", "time": timestamp()}
    status = pod["status"] | fields | {"conditions": list(by_type.values())}
    api.update(pod, {"metadata": {"managedFields": [write]}}, status=status)


def _condition(kind, status, time):
    return {"type": kind, "status": str(status), "lastTransitionTime": time}


def _time_on(node):
    seconds = unix_time() + int(node["metadata"]["annotations"][controls.SKEW])
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _seconds(text):
    return datetime.fromisoformat(text).timestamp()
