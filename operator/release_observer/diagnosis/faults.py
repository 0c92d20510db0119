"""Sorts blockers and Pods by whose fault they are, and by whether waiting can help."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from release_observer.api.phases import BlockerKind
from release_observer.api.status import Blocker
from release_observer.diagnosis.containers import is_passing_pull_error
from release_observer.diagnosis.quota.hints import may_free_itself
from release_observer.workloads.containers import ContainerStatus
from release_observer.workloads.disruptions import is_own_use
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod, Stage
from release_observer.workloads.snapshot import Snapshot

# The template, or what runs in it, must change, or someone must provide what it names.
_OWN_KINDS = frozenset(
    {
        BlockerKind.LIMIT_RANGE,
        BlockerKind.POD_SECURITY,
        BlockerKind.SECURITY_CONTEXT_CONSTRAINTS,
        BlockerKind.ADMISSION_WEBHOOK,
        BlockerKind.ADMISSION_POLICY,
        BlockerKind.VALIDATION,
        BlockerKind.MISSING_REFERENCE,
        BlockerKind.CONTAINER_CONFIG,
        BlockerKind.OUT_OF_MEMORY,
        BlockerKind.CRASH_LOOP,
    }
)
_NEEDS_A_PERSON = frozenset({BlockerKind.RBAC, BlockerKind.STALE_POD, BlockerKind.CONTROLLER_IDLE})
# What comes with evictions, scaling and dead nodes, and usually passes.
_WEATHER_KINDS = frozenset(
    {
        BlockerKind.NODE_NOT_READY,
        BlockerKind.CONTROLLER_SILENT,
        BlockerKind.UNSCHEDULABLE,
        BlockerKind.VOLUME,
        BlockerKind.SANDBOX,
        BlockerKind.IMAGE_PULL,
    }
)
_MISSING_SOURCE = re.compile(
    r'(?:secret|configmap|persistentvolumeclaim) "[^"]+" not found|non-existent|no runtime for'
)


def with_disruptions(snapshot: Snapshot, warnings: Sequence[WarningEvent]) -> Snapshot:
    """Marks the Pods that their kubelet is ending. It says so in an Event at once, and in the Pod only afterwards."""
    ending = {event.object_uid: event.reason for event in warnings if event.reason in ("Evicted", "Preempting")}
    if not ending:
        return snapshot
    pods = (
        replace(pod, disruption=ending[pod.uid]) if pod.active and pod.uid in ending else pod for pod in snapshot.pods
    )
    return replace(snapshot, pods=tuple(pods))


def at_fault(pod: Pod, unready_nodes: Container[str]) -> bool:
    """Whether the Pod is unready or gone through its own doing. One that is only starting is not."""
    trouble, containers = pod.trouble, unready_containers(pod, unready_nodes)
    failing = trouble is not None and any(entry.exits or trouble.lost_readiness(entry) for entry in containers)
    return failing or pod.evicted_for_own_use


def unready_containers(pod: Pod, unready_nodes: Container[str]) -> list[ContainerStatus]:
    """None of a Pod that is being ended, or whose node is not Ready: its status is as old as the node's last word."""
    if not pod.active or pod.disruption or pod.node in unready_nodes or not pod.trouble:
        return []
    return [entry for entry in pod.trouble.containers if pod.trouble.stage is Stage.STARTING and not entry.ready]


def is_own_fault(blocker: Blocker) -> bool:
    """Whether the release itself is to blame, and not a node, a registry outage or an earlier revision."""
    if blocker.kind == BlockerKind.PROBE:
        # A readiness gate is another controller's to open.
        return "readiness gate" not in blocker.message
    if blocker.kind == BlockerKind.EVICTED:
        return is_own_use(blocker.message)
    return blocker.kind not in _NEEDS_A_PERSON and will_not_clear(blocker)


def obstacles(blockers: Iterable[Blocker]) -> list[Blocker]:
    """The active ones. A Pod that its node evicted through no fault of its own is replaced, and so stops nothing."""
    return [entry for entry in blockers if entry.active and (entry.kind != BlockerKind.EVICTED or is_own_fault(entry))]


def is_weather(blocker: Blocker) -> bool:
    return blocker.kind in _WEATHER_KINDS and not will_not_clear(blocker)


def will_not_clear(blocker: Blocker) -> bool:
    """Whether it stays until someone acts. In doubt it may clear, as when nodes can be added or a start is slow."""
    match blocker.kind:
        case BlockerKind.IMAGE_PULL:
            return not is_passing_pull_error(blocker.message)
        case BlockerKind.RESOURCE_QUOTA:
            return not may_free_itself(blocker.message, blocker.hint or "")
        case BlockerKind.VOLUME | BlockerKind.SANDBOX:
            return _MISSING_SOURCE.search(blocker.message) is not None
        case BlockerKind.PROBE:
            # The probe gets the container restarted.
            return blocker.last_failure is not None
    return blocker.kind in _OWN_KINDS or blocker.kind in _NEEDS_A_PERSON
