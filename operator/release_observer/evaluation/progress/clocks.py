"""The settle clock, the time spent in pauses, and the wait for the controller. Their deadlines are in deadlines.py."""

from collections.abc import Sequence
from datetime import datetime

from release_observer.api.base import MAX_INT32, whole_second
from release_observer.api.status import Blocker, Clocks, Settling
from release_observer.diagnosis.faults import at_fault, is_own_fault, unready_containers
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.objects import Workload
from release_observer.workloads.snapshot import Snapshot


def is_upset(
    settling: Settling, since: datetime, snapshot: Snapshot, evidence: Evidence, blockers: Sequence[Blocker]
) -> bool:
    """Whether the release has shown a fault of its own while settling. Pods created up to `since` were ready then."""
    nodes, start = evidence.unready_nodes, settling.start_time
    evicted = (*snapshot.pods, *(pod for pod in evidence.evicted_pods if snapshot.is_own(pod)))
    active = [pod for pod in snapshot.pods if pod.active]
    return (
        _restarts(snapshot) > settling.restarts
        or any(blocker.active and is_own_fault(blocker) for blocker in blockers)
        or any(pod.evicted_for_own_use and pod.trouble and pod.trouble.since > start for pod in evicted)
        or any(pod.own_exit and start < pod.own_exit.time for pod in evicted if pod.finished)
        or any(at_fault(pod, nodes) for pod in active)
        or any(pod.created < whole_second(since) and unready_containers(pod, nodes) for pod in active)
        # A Pod that became ready since then was unready in between, whether or not anyone saw it.
        or any(pod.created <= since and pod.ready_since and start < pod.ready_since <= snapshot.time for pod in active)
    )


def continue_settling(settling: Settling, snapshot: Snapshot, min_available: int) -> Settling | None:
    """Through evictions and scaling the clock runs on, as long as a Pod that was there at its start still serves."""
    available = [pod for pod in snapshot.pods if snapshot.is_available(pod)]
    witnessed = snapshot.workload.desired == 0 or any(pod.created <= settling.start_time for pod in available)
    if not witnessed or len(available) < min_available:
        return None
    return settling.model_copy(update={"restarts": _restarts(snapshot)})


def start_settling(snapshot: Snapshot) -> Settling:
    return Settling(start_time=snapshot.time, restarts=_restarts(snapshot))


def track_pause(earlier: Clocks, paused: bool, now: datetime) -> Clocks:
    if paused:
        return earlier.model_copy(update={"paused_time": earlier.paused_time or whole_second(now)})
    if earlier.paused_time is None:
        return earlier
    total = earlier.paused_seconds + max(0, round((now - earlier.paused_time).total_seconds()))
    return earlier.model_copy(update={"paused_time": None, "paused_seconds": min(total, MAX_INT32)})


def track_observation(earlier: Clocks, workload: Workload, now: datetime) -> Clocks:
    """Under an autoscaler, a busy controller can be a generation behind at every look without being silent."""
    awaited = earlier.unobserved_generation or workload.generation
    if workload.observed:
        return earlier.model_copy(update={"unobserved_time": None, "unobserved_generation": None})
    if earlier.unobserved_time and workload.observed_generation < awaited:
        return earlier
    return earlier.model_copy(
        update={"unobserved_time": whole_second(now), "unobserved_generation": workload.generation}
    )


def _restarts(snapshot: Snapshot) -> int:
    return min(sum(pod.restarts for pod in snapshot.pods if pod.active), MAX_INT32)
