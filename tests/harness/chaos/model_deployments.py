"""Models of the Deployment and ReplicaSet controllers, with the misleading states that the real ones pass through.

A sync works on the view that it began with, and others may write wherever it yields.
"""

from datetime import datetime

from tests.harness.chaos.history import is_active, is_ready
from tests.harness.chaos.model_pods import create_pod, has_failed, revision_name
from tests.harness.chaos.virtual_time import timestamp, unix_time
from tests.harness.namespace import merged

_NUMBER = "deployment.kubernetes.io/revision"
_HISTORY = "deployment.kubernetes.io/revision-history"
_DEADLINE, _AVAILABLE = "ProgressDeadlineExceeded", "NewReplicaSetAvailable"


def sync_replica_set(api, replica_set):
    pods = [pod for pod in api.owned("Pod", replica_set) if is_active(pod)]
    yield
    for _ in range(_wanted(replica_set) - len(pods)):
        create_pod(
            api, f"{replica_set['metadata']['name']}-{api.version}", replica_set["spec"]["template"], replica_set
        )
    for pod in sorted(pods, key=is_ready, reverse=True)[_wanted(replica_set) :]:
        api.delete(pod)
    yield
    # The counts are those from before its own changes.
    counts = {"replicas": len(pods), "availableReplicas": sum(map(is_ready, pods))}
    api.update(replica_set, status={"observedGeneration": replica_set["metadata"]["generation"], **counts})


def sync_deployment(api, deployment):
    spec, sets = deployment["spec"], api.owned("ReplicaSet", deployment)
    name = revision_name(deployment)
    new = next((entry for entry in sets if entry["metadata"]["name"] == name), None)
    old = [entry for entry in sets if entry is not new]
    number = max(map(_number, old), default=0) + 1
    draining = spec["strategy"]["type"] == "Recreate" and any(
        _wanted(entry) or not all(map(has_failed, api.owned("Pod", entry))) for entry in old
    )
    yield
    if new and _number(new) < number:
        former = filter(None, (new["metadata"]["annotations"].get(_HISTORY), str(_number(new))))
        new = api.update(new, {"metadata": {"annotations": {_NUMBER: str(number), _HISTORY: ",".join(former)}}})
    elif new:
        deployment = api.update(deployment, {"metadata": {"annotations": {_NUMBER: str(_number(new))}}})
    elif not spec["paused"] and not draining:
        template = merged(spec["template"], {"metadata": {"labels": {"pod-template-hash": name.rpartition("-")[2]}}})
        metadata = {"name": name, "labels": template["metadata"]["labels"], "annotations": {_NUMBER: str(number)}}
        body = {"metadata": metadata, "spec": {"replicas": 0, "template": template}}
        new = api.create("ReplicaSet", body, deployment)
        yield
        # The new number arrives beside the previous release's counters.
        status = {"conditions": _reported(deployment, "NewReplicaSetCreated", new)}
        deployment = api.update(deployment, {"metadata": {"annotations": {_NUMBER: str(number)}}, "status": status})
    yield
    for replica_set, size in _sizes(spec, new, old, draining):
        if size != _wanted(replica_set):
            api.update(replica_set, {"spec": {"replicas": size}})
            yield
    status = _status(deployment, new, old)
    api.update(deployment, status=status)
    if _is_complete(spec, status) and spec["revisionHistoryLimit"] == 0:
        for replica_set in old:
            if not _wanted(replica_set) and _is_observed(replica_set):
                api.delete(replica_set)


def _sizes(spec, new, old, draining):
    desired, active = spec["replicas"], [entry for entry in (new, *old) if entry and _wanted(entry)]
    if desired == 0:
        return [(entry, 0) for entry in active]
    if spec["paused"]:
        if len(active) <= 1:
            return [(entry, desired) for entry in active or [new or (old and old[-1])] if entry]
        saturated = new and _wanted(new) == _count(new, "availableReplicas") == desired
        return [(entry, 0) for entry in old] if saturated else []
    if spec["strategy"]["type"] == "Recreate":
        return [(entry, 0) for entry in old] if draining else [(new, desired)]
    size = min(desired, _wanted(new) + max(0, desired + 1 - sum(map(_wanted, active))))
    if size != _wanted(new):
        return [(new, size)]
    needed, sizes = desired - min(size, _count(new, "availableReplicas")), []
    for entry in old:
        sizes.append((entry, min(needed, _wanted(entry), _count(entry, "availableReplicas"))))
        needed -= sizes[-1][1]
    return sizes


def _status(deployment, new, old):
    spec, before, sets = deployment["spec"], deployment["status"], [*old, *filter(None, [new])]
    status = {
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": sum(_count(entry, "replicas") for entry in sets),
        "updatedReplicas": _count(new, "replicas") if new else 0,
        "availableReplicas": sum(_count(entry, "availableReplicas") for entry in sets),
    }
    condition = next(iter(before.get("conditions", ())), {})
    reason = condition.get("reason")
    if spec["paused"]:
        reason = reason if reason == _DEADLINE else "DeploymentPaused"
    elif reason == "DeploymentPaused":
        reason = "DeploymentResumed"
    elif _is_complete(spec, status):
        reason = _AVAILABLE
    elif reason == _AVAILABLE and status["replicas"] == status["updatedReplicas"]:
        pass  # A stale success switches the deadline off.
    elif _has_progressed(before, status):
        return status | {"conditions": _reported(deployment, "ReplicaSetUpdated", new, refresh=True)}
    elif reason not in (None, _AVAILABLE):
        silence = unix_time() - datetime.fromisoformat(condition["lastUpdateTime"]).timestamp()
        reason = _DEADLINE if silence > spec["progressDeadlineSeconds"] else reason
    return status | {"conditions": _reported(deployment, reason, new) if reason else []}


def _reported(deployment, reason, replica_set, *, refresh=False):
    """While the reason stays, so do the time and the ReplicaSet that the message names."""
    earlier = deployment["status"].get("conditions", [])
    if earlier and earlier[0]["reason"] == reason and not refresh:
        return earlier
    about = replica_set or deployment
    message = f'{about["kind"]} "{about["metadata"]["name"]}": {reason}'
    holds = "False" if reason == _DEADLINE else "Unknown" if reason.startswith("Deployment") else "True"
    return [
        {"type": "Progressing", "status": holds, "reason": reason, "message": message, "lastUpdateTime": timestamp()}
    ]


def _is_complete(spec, status):
    return spec["replicas"] == status["replicas"] == status["updatedReplicas"] == status["availableReplicas"]


def _has_progressed(before, after):
    def gain(counter):
        return after[counter] - before.get(counter, 0)

    return gain("updatedReplicas") > 0 or gain("availableReplicas") > 0 or gain("replicas") < gain("updatedReplicas")


def _is_observed(replica_set):
    return _count(replica_set, "observedGeneration") == replica_set["metadata"]["generation"]


def _number(replica_set):
    return int(replica_set["metadata"]["annotations"][_NUMBER])


def _wanted(replica_set):
    return replica_set["spec"]["replicas"]


def _count(replica_set, counter):
    return replica_set["status"].get(counter, 0)
