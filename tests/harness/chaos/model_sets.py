"""Models of the StatefulSet and DaemonSet controllers, whose revisions are ControllerRevisions."""

from tests.harness.chaos.history import is_active, is_ready
from tests.harness.chaos.model_pods import create_pod, has_failed, live_nodes, revision_name
from tests.harness.namespace import merged

_LABEL = "controller-revision-hash"


def sync_stateful_set(api, workload):
    spec, pods = workload["spec"], api.owned("Pod", workload)
    revisions = {entry["metadata"]["name"]: entry for entry in api.owned("ControllerRevision", workload)}
    yield
    update = _update_revision(api, workload)
    yield
    name, partition = update["metadata"]["name"], spec["updateStrategy"]["rollingUpdate"]["partition"]
    current = revisions.get(workload["status"].get("currentRevision"), update)
    by_ordinal = {int(pod["metadata"]["name"].rpartition("-")[2]): pod for pod in pods}
    for ordinal in range(spec["replicas"]):
        if ordinal not in by_ordinal:
            revision = current if ordinal < partition else update
            template = _labelled(revision, revision["metadata"]["name"])
            create_pod(api, f"{workload['metadata']['name']}-{ordinal}", template, workload)
    for ordinal, pod in by_ordinal.items():
        if ordinal >= spec["replicas"] or has_failed(pod):
            api.delete(pod)
    for pod in map(by_ordinal.get, reversed(range(partition, spec["replicas"]))):
        if pod and _label_of(pod) != name:
            api.delete(pod)
        if not (pod and _label_of(pod) == name and is_active(pod) and is_ready(pod)):
            break
    yield
    # Only `updated` leaves out terminating Pods, and those of other revisions.
    updated, available = sum(_label_of(pod) == name and is_active(pod) for pod in pods), sum(map(is_ready, pods))
    done = spec["replicas"] == len(pods) == updated == available
    status = {"replicas": len(pods), "updatedReplicas": updated, "availableReplicas": available}
    status |= {"updateRevision": name, "currentRevision": name if done else current["metadata"]["name"]}
    api.update(workload, status={"observedGeneration": workload["metadata"]["generation"], **status})


def sync_daemon_set(api, workload):
    """A dead node keeps its Pod, but is tainted: it gets no new one, and is not counted."""
    pods, nodes = api.owned("Pod", workload), live_nodes(api)
    yield
    update = _update_revision(api, workload)
    yield
    label = _label_of(update)
    for pod in filter(has_failed, pods):
        api.delete(pod)
    for node in nodes:
        if not any(pod["spec"]["nodeName"] == node for pod in pods):
            create_pod(api, f"{workload['metadata']['name']}-{api.version}", _labelled(update, label), workload, node)
    if workload["spec"]["updateStrategy"]["type"] == "RollingUpdate":
        old = [pod for pod in pods if _label_of(pod) != label and is_active(pod)]
        serving = [pod["spec"]["nodeName"] for pod in pods if is_active(pod) and is_ready(pod)]
        all_serving = len(serving) == len(pods) and set(nodes) <= set(serving)
        for pod in old[:1] if all_serving else (pod for pod in old if not is_ready(pod)):
            api.delete(pod)
    yield
    misscheduled = sum(pod["spec"]["nodeName"] not in nodes for pod in pods)
    pods = [pod for pod in pods if pod["spec"]["nodeName"] in nodes]
    status = {
        "observedGeneration": workload["metadata"]["generation"],
        "desiredNumberScheduled": len(nodes),
        "numberMisscheduled": misscheduled,
        "currentNumberScheduled": len(pods),
        "updatedNumberScheduled": sum(_label_of(pod) == label for pod in pods),
        "numberAvailable": sum(map(is_ready, pods)),
    }
    api.update(workload, status=status)


def _update_revision(api, workload):
    """A rollback renumbers the old revision, and keeps no history of that."""
    name, template = revision_name(workload), workload["spec"]["template"]
    revisions = api.owned("ControllerRevision", workload)
    newest = max((entry["revision"] for entry in revisions), default=0)
    for entry in revisions:
        if entry["metadata"]["name"] == name:
            return entry if entry["revision"] == newest else api.update(entry, revision=newest + 1)
    metadata = {"name": name, "labels": {**template["metadata"]["labels"], _LABEL: name.rpartition("-")[2]}}
    body = {
        "metadata": metadata,
        "revision": newest + 1,
        "data": {"spec": {"template": template | {"$patch": "replace"}}},
    }
    return api.create("ControllerRevision", body, workload)


def _labelled(revision, label):
    return merged(revision["data"]["spec"]["template"], {"metadata": {"labels": {_LABEL: label}}})


def _label_of(body):
    return body["metadata"]["labels"][_LABEL]
