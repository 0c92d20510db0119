"""Whether a rollout is done although some Pods are not: those on unreachable nodes, and on nodes that just joined."""

from collections.abc import Container
from typing import NamedTuple

from release_observer.api.spec import Spec
from release_observer.api.status import Cohort
from release_observer.evaluation.progress.cohort import cohort_of, is_newcomer
from release_observer.workloads.kinds.common import pod_count
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot


class Shortfall(NamedTuple):
    """The Pods that a rollout lacks, where none of them says anything about the release."""

    # For each Pod that is out of reach, its node.
    unreachable: tuple[str, ...] = ()
    # Pods that are starting, or have yet to be created, on nodes that joined late.
    newcomers: int = 0


def track_cohort(earlier: Cohort | None, snapshot: Snapshot, unready_nodes: Container[str]) -> Cohort | None:
    """Taken once every node has its Pod of the release, ready or not."""
    workload = snapshot.workload
    if earlier or not workload.kind.one_pod_per_node or not _old_pods_are_replaced(snapshot, unready_nodes):
        return earlier
    stranded = {pod.node for pod in snapshot.old_pods if pod.node and pod.node in unready_nodes}
    nodes = stranded | {pod.node for pod in snapshot.pods if pod.node and (pod.active or pod.node in unready_nodes)}
    # A node that the controller has stopped counting, or that is gone, must not stand in for one that is between Pods.
    by_pods = len(nodes) - workload.misscheduled
    by_counters = workload.updated + max(len(stranded) - workload.misscheduled, 0)
    return cohort_of(snapshot, nodes) if 0 < workload.desired <= min(by_pods, by_counters) else None


def shortfall(snapshot: Snapshot, cohort: Cohort | None, unready_nodes: Container[str]) -> Shortfall | None:
    """None if the rollout lacks more than can be put down to nodes. `cohort` is None if newcomers must be ready too."""
    workload = snapshot.workload
    if snapshot.complete:
        # A DaemonSet is complete without the nodes that it has stopped counting, but they still lack the release.
        left = (*snapshot.pods, *snapshot.old_pods) if workload.kind.one_pod_per_node else ()
        return Shortfall(_places(snapshot, [pod for pod in left if pod.node in unready_nodes and not pod.ready_since]))
    if workload.kind.runs_to_completion or not snapshot.promoted or not _old_pods_are_replaced(snapshot, unready_nodes):
        return None
    waiting = [pod for pod in snapshot.pods if pod.active and not snapshot.is_available(pod)]
    expected = [pod for pod in waiting if not is_newcomer(pod, cohort)]
    if any(pod.node not in unready_nodes for pod in expected):
        return None
    unreachable = _places(snapshot, [*expected, *_stranded(snapshot, unready_nodes)])
    available = min(sum(map(snapshot.is_available, snapshot.pods)), workload.available - snapshot.overcounted)
    # A DaemonSet stops counting a node that is tainted as unreachable, so that node fills none of the wanted places.
    excused = len(unreachable) - min(workload.misscheduled, len(unreachable))
    starting, empty = len(waiting) - len(expected), workload.desired - available - excused
    newcomers = max(starting, workload.desired - available - len(unreachable))
    # A place without a Pod is a newcomer's only if none of the cohort's Pods has gone.
    first = sum(snapshot.is_available(pod) and pod.created <= cohort.time for pod in snapshot.pods) if cohort else 0
    intact = cohort is not None and min(first, available) + excused >= cohort.size
    # Counters that lag behind a newcomer's Pod would let it fill the place of one that was evicted.
    counted = not starting or workload.total - snapshot.overcounted >= starting + available + excused
    if available <= 0 or not (unreachable or newcomers) or not (intact or (empty <= starting and counted)):
        return None
    return Shortfall(unreachable, newcomers)


def is_allowed(lacking: Shortfall | None, spec: Spec, snapshot: Snapshot) -> bool:
    """Whether spec.maxUnreachable covers the shortfall."""
    workload = snapshot.workload
    allowed = pod_count(spec.max_unreachable or 0, workload.desired + workload.misscheduled, round_up=False)
    return lacking is not None and len(lacking.unreachable) <= allowed


def _old_pods_are_replaced(snapshot: Snapshot, unready_nodes: Container[str]) -> bool:
    """On the nodes that are ready."""
    in_place = snapshot.workload.kind.replaces_in_place
    old = (pod for pod in snapshot.old_pods if pod.active or (in_place and pod.terminating))
    return snapshot.numbered is not None and all(pod.node in unready_nodes for pod in old)


def _stranded(snapshot: Snapshot, unready_nodes: Container[str]) -> list[Pod]:
    """Old Pods on nodes that are not ready, and terminating ones there that keep their successors out."""
    workload = snapshot.workload
    pods = [pod for pod in snapshot.old_pods if pod.active]
    if workload.kind.replaces_in_place and not workload.misscheduled:
        pods += [pod for pod in (*snapshot.pods, *snapshot.old_pods) if pod.terminating]
    return [pod for pod in pods if pod.node in unready_nodes]


def _places(snapshot: Snapshot, pods: list[Pod]) -> tuple[str, ...]:
    nodes = [pod.node or "" for pod in pods]
    # During a surge, a DaemonSet has two Pods on a node.
    return tuple(sorted(set(nodes) if snapshot.workload.kind.one_pod_per_node else nodes))
