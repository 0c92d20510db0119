"""The rules for Kubernetes' other kinds. Their references have been checked by the time that they are asked."""

from collections.abc import Iterator

from release_observer.api.objects import State
from release_observer.documents import Json, dig
from release_observer.readiness.fields import (
    annotations_of,
    condition,
    mapping,
    mappings,
    namespace_of,
    number,
    said,
    truth,
)
from release_observer.readiness.generic import generation_unseen, has_status, judge_status
from release_observer.readiness.judgement import (
    STORED,
    Judgement,
    failing,
    missing,
    unverified,
    waiting,
    working,
    worst,
)
from release_observer.readiness.references import scale_target
from release_observer.readiness.resources import STORAGE_CLASSES
from release_observer.readiness.scene import Scene, UnreadableError
from release_observer.readiness.selection import containers_of, live_pods
from release_observer.workloads.quantities import parse_quantity

_UNSEEN = waiting("NoStatus", "its controller has not seen it yet")
_STARTING = (None, "ContainerCreating", "PodInitializing")


def claim(body: Json, scene: Scene) -> Judgement:
    phase, class_name = dig(body, "status", "phase"), dig(body, "spec", "storageClassName")
    if phase == "Lost":
        return failing("Lost", "its volume is gone")
    if phase == "Bound":
        return _resize(body) or working("Bound", "it is bound")
    storage_class = scene.cluster.get(STORAGE_CLASSES, None, str(class_name)) if class_name else None
    if storage_class is None:
        return waiting("NotBound", "it is not bound, and has no class that would make a volume", briefly=True)
    placed = "volume.kubernetes.io/selected-node" in annotations_of(body) or dig(body, "spec", "volumeName")
    if storage_class.get("volumeBindingMode") == "WaitForFirstConsumer" and not placed:
        return unverified("AwaitsFirstPod", "it gets its volume when a Pod first uses it")
    return waiting("NotBound", f"it is not bound yet; {storage_class.get('provisioner')} is to make its volume")


def volume(body: Json, scene: Scene) -> Judgement:
    failed = dig(body, "status", "phase") == "Failed"
    return failing("Failed", f"it has failed: {dig(body, 'status', 'message')}") if failed else STORED


def autoscaler(body: Json, scene: Scene) -> Judgement:
    """Its controller looks only every 15 s, so its word counts only where nothing newer can be seen."""
    able, active = condition(body, "AbleToScale"), condition(body, "ScalingActive")
    try:
        target = _target(body, scene)
        if target and (lack := _lacks_requests(body, target, scene)):
            return lack
    except UnreadableError:
        target = None
    if truth(able) is False and not target:
        return missing(said(able)) if able.get("reason") == "FailedGetScale" else waiting("NotReady", said(able))
    if truth(active) or active.get("reason") == "ScalingDisabled":
        return working("Ready", said(active))
    if active.get("reason") in ("InvalidSelector", "AmbiguousSelector", "InvalidMetricSourceType"):
        return failing(str(active["reason"]), said(active))
    if target or active:
        return unverified("NoMetrics", said(active) if active else "its target exists, and it has no metrics yet")
    # Only the controller can find a target of a custom kind, and it always answers.
    return _UNSEEN


def budget(body: Json, scene: Scene) -> Judgement:
    if not dig(body, "status", "observedGeneration"):
        return _UNSEEN
    if (allowed := condition(body, "DisruptionAllowed")).get("reason") == "SyncFailed":
        return generation_unseen(body) or failing("SyncFailed", said(allowed))
    if covered := dig(body, "status", "expectedPods") or dig(body, "status", "currentHealthy"):
        return generation_unseen(body) or working("Ready", f"it covers {covered} Pod{'' if covered == 1 else 's'}")
    return generation_unseen(body) or unverified("NoPods", "it covers no Pod")


def cron_job(body: Json, scene: Scene) -> Judgement:
    """Its earlier runs are not this release's, and its next may be a month away."""
    if dig(body, "spec", "suspend"):
        return working("Suspended", "it is suspended, and starts no Job")
    return working("Ready", "all that its next Job needs is there")


def pod(body: Json, scene: Scene) -> Judgement:
    status = mapping(body, "status")
    if status.get("phase") == "Succeeded":
        return working("Succeeded", "it has run to its end")
    trouble = worst(_container_troubles(status))
    if status.get("phase") == "Failed":
        return failing(
            "Failed", trouble.message if trouble else f"it failed: {status.get('message') or status.get('reason')}"
        )
    if truth(condition(body, "Ready")):
        # A container with no probe is ready from its start until its crash.
        return Judgement(State.WORKING, "Ready", "it is ready", provisional=True)
    scheduled = condition(body, "PodScheduled")
    return trouble or waiting("NotReady", said(scheduled) if truth(scheduled) is False else "it is not ready")


def replicated(body: Json, scene: Scene) -> Judgement:
    """For a ReplicaSet, and for a saved workload. In a release, a workload has a record."""
    if not dig(body, "status", "observedGeneration"):
        return _UNSEEN
    wanted = number(dig(body, "spec", "replicas"))
    if wanted == 0 or dig(body, "status", "desiredNumberScheduled") == 0:
        return generation_unseen(body) or unverified("NoPods", "it is to have no Pod")
    # Kubernetes leaves out a count of zero.
    status = ({} if body["kind"] == "DaemonSet" else {"readyReplicas": 0}) | mapping(body, "status")
    return generation_unseen(body) or judge_status(body | {"status": status})


def job(body: Json, scene: Scene) -> Judgement:
    if has_status(body) and mappings(body, "status", "conditions"):
        return judge_status(body)
    return waiting("NotReady", "it has not finished")


def definition(body: Json, scene: Scene) -> Judgement:
    if truth(names := condition(body, "NamesAccepted")) is False:
        return failing("NamesNotAccepted", said(names))
    if truth(schema := condition(body, "NonStructuralSchema")):
        return failing("NonStructuralSchema", said(schema))
    if truth(condition(body, "Established")):
        return working("Established", "it is served")
    return waiting("NotEstablished", "it is not served yet")


def quota(body: Json, scene: Scene) -> Judgement:
    wanted, enforced = (
        {name: parse_quantity(str(amount)) for name, amount in mapping(body, part, "hard").items()}
        for part in ("spec", "status")
    )
    return (
        working("Enforced", "it is enforced")
        if wanted == enforced
        else waiting("NotEnforced", "it is not enforced yet")
    )


def _resize(body: Json) -> Judgement | None:
    wanted, size = dig(body, "spec", "resources", "requests", "storage"), dig(body, "status", "capacity", "storage")
    if not wanted or not size or parse_quantity(str(size)) >= parse_quantity(str(wanted)):
        return None
    text = f"it has {size} of the {wanted} that it asks for"
    if str(dig(body, "status", "allocatedResourceStatuses", "storage")).endswith(("Infeasible", "Failed")):
        return failing("ResizeFailed", f"{text}, and cannot grow")
    if truth(condition(body, "FileSystemResizePending")):
        return unverified("AwaitsFirstPod", f"{text}, until a Pod mounts it")
    return waiting("Resizing", text, briefly=not truth(condition(body, "Resizing")))


def _target(autoscaler: Json, scene: Scene) -> Json | None:
    resource, name = scale_target(autoscaler), str(dig(autoscaler, "spec", "scaleTargetRef", "name"))
    return scene.cluster.get(resource, namespace_of(autoscaler), name) if resource else None


def _lacks_requests(autoscaler: Json, target: Json, scene: Scene) -> Judgement | None:
    """Utilization is a share of a request. Pods are asked, and not the template, because a LimitRange may add one."""
    metrics = [mapping(each, "resource") for each in mappings(autoscaler, "spec", "metrics")]
    selector = mapping(target, "spec", "selector", "matchLabels")
    if not metrics or not selector or any(dig(each, "target", "type") != "Utilization" for each in metrics):
        return None

    def requests(pod: Json, name: str) -> bool:
        holders = [
            each for each in containers_of(pod) if each in pod["spec"]["containers"] or each.get("restartPolicy")
        ]
        return any(
            all(name in mapping(each, "resources", "requests") for each in group) for group in ([pod["spec"]], holders)
        )

    pods, names = live_pods(selector, namespace_of(autoscaler), scene), [str(each.get("name")) for each in metrics]
    if not pods or any(requests(each, name) for each in pods for name in names):
        return None
    return missing(
        f"it scales on {names[0]} utilization, but a container of its target requests none", "MissingRequests"
    )


def _container_troubles(status: Json) -> Iterator[Judgement]:
    for container in mappings(status, "initContainerStatuses") + mappings(status, "containerStatuses"):
        held, ended = mapping(container, "state", "waiting"), mapping(container, "state", "terminated")
        last = ended or mapping(container, "lastState", "terminated")
        if last.get("exitCode") and not container.get("ready"):
            cause = f": {last['message']}" if last.get("message") else ""
            yield missing(f"container {container.get('name')} exited with {last['exitCode']}{cause}", "CrashLoop")
        elif held.get("reason") not in _STARTING:
            yield missing(
                f"container {container.get('name')} has {held['reason']}: {held.get('message')}", "CannotStart"
            )
