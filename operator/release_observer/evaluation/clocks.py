"""The stall clock, the settle clock and the time spent in pauses. Their deadlines are in deadlines.py."""

from collections.abc import Sequence
from datetime import datetime

from release_observer.api.base import MAX_INT32, whole_second
from release_observer.api.status import Blocker, Clocks, Progress, Replicas, Settling
from release_observer.diagnosis.faults import at_fault, is_own_fault, unready_containers
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.snapshot import Snapshot


def track_progress(earlier: Progress | None, snapshot: Snapshot) -> Progress:
    """High-water marks, so that a flapping Pod is progress only once."""
    active = [pod for pod in snapshot.pods if pod.active]
    desired = snapshot.workload.desired
    counts = {
        "updated": min(len(active), desired),
        "ready": min(sum(pod.ready_since is not None for pod in active), desired),
        "available": min(sum(map(snapshot.is_available, active)), desired),
    }
    old = sum(not pod.finished for pod in snapshot.old_pods)
    if earlier is None:
        return Progress.model_validate({"time": snapshot.time, "old": old, **counts})
    # After a scale-down, marks that are out of reach would hide all later progress.
    marks = {name: min(getattr(earlier, name), desired) for name in counts}
    moved = old < earlier.old or any(counts[name] > marks[name] for name in counts)
    # A resume that nobody watched restarts the clock too.
    resumed = min(snapshot.hold_changed or earlier.time, snapshot.time)
    return Progress(
        time=snapshot.time if moved else max(earlier.time, resumed),
        granted_time=None if moved else earlier.granted_time,
        old=min(old, earlier.old),
        **{name: max(counts[name], marks[name]) for name in counts},
    )


def waiting_since(snapshot: Snapshot) -> datetime | None:
    """When the oldest Pod that the rollout still waits for was created."""
    waiting = (pod.created for pod in snapshot.pods if pod.active and not snapshot.is_available(pod))
    return min(waiting, default=None)


def allow_for_weather(
    progress: Progress, snapshot: Snapshot, before: Replicas | None, granted: datetime | None
) -> Progress:
    """For a rollout that nothing blocks. A Pod that took the place of an evicted one gets its own time to start."""
    created = [pod.created for pod in snapshot.pods if pod.active]
    # An eviction or a scale-up leaves a place empty for a moment, with no Pod yet to give that time to.
    vacated = before is not None and snapshot.workload.desired - len(created) > max(before.desired - before.updated, 0)
    since = waiting_since(snapshot) or (snapshot.time if vacated else max(created, default=progress.time))
    time = max(progress.time, min(since, snapshot.time))
    # A grant outlasts its Pod until something moves, since the controller needs a moment to create the next.
    granted = granted or (progress.granted_time if time == progress.time else None)
    return progress.model_copy(update={"time": time, "granted_time": granted})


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


def _restarts(snapshot: Snapshot) -> int:
    return min(sum(pod.restarts for pod in snapshot.pods if pod.active), MAX_INT32)
