"""What a kubelet and the node lifecycle controller would write on a Node."""

import re

from release_observer.documents import Json
from release_observer.sandbox.node.containers import timestamp
from release_observer.sandbox.node.controls import DEAD, SKEW
from release_observer.workloads.objects import find_condition

_CAPACITY = {"cpu": "1k", "memory": "4Ti", "ephemeral-storage": "4Ti", "pods": "100k"}
_UNREACHABLE = "node.kubernetes.io/unreachable"
_LIFECYCLE_TAINTS = (_UNREACHABLE, "node.kubernetes.io/not-ready")
_ALIVE = {"status": "True", "reason": "KubeletReady", "message": "kubelet is posting ready status"}
_SILENT = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}


def is_dead(node: Json) -> bool:
    return bool(node["metadata"].get("annotations", {}).get(DEAD) == "true")


def clock_skew(node: Json) -> int:
    """By how many seconds the node's clock is ahead."""
    seconds = node["metadata"].get("annotations", {}).get(SKEW, "")
    return int(seconds) if re.fullmatch(r"[+-]?[0-9]{1,9}", seconds) else 0


def node_status_patch(node: Json, now: float) -> Json | None:
    ready = _SILENT if is_dead(node) else _ALIVE
    if (find_condition(node, "Ready") or {}).get("status") == ready["status"]:
        return None
    times = {"lastHeartbeatTime": timestamp(now), "lastTransitionTime": timestamp(now)}
    capacity = node["status"].get("capacity") or _CAPACITY
    return {
        "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "conditions": [{"type": "Ready", **ready, **times}],
            "nodeInfo": {"kubeletVersion": "simulated", "operatingSystem": "linux"},
        }
    }


def node_patch(node: Json, now: float) -> Json | None:
    metadata, taints = node["metadata"], node["spec"].get("taints", [])
    labels = {"kubernetes.io/hostname": metadata["name"], "kubernetes.io/os": "linux", **metadata["labels"]}
    wanted = [taint for taint in taints if taint["key"] not in _LIFECYCLE_TAINTS]
    if is_dead(node):
        wanted += [{"key": _UNREACHABLE, "effect": e, "timeAdded": timestamp(now)} for e in ("NoSchedule", "NoExecute")]
    if labels == metadata["labels"] and sorted(t["key"] for t in wanted) == sorted(t["key"] for t in taints):
        return None
    return {"metadata": {"labels": labels, "resourceVersion": metadata["resourceVersion"]}, "spec": {"taints": wanted}}
