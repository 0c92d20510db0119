"""The stall clock: since when a rollout has stood still, less what the weather and its template account for."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from release_observer.api.base import whole_second
from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.status import Blocker, Progress, Replicas
from release_observer.diagnosis.faults import is_weather, obstacles
from release_observer.diagnosis.grace import GracePeriod, grace_period
from release_observer.evaluation.progress.deadlines import stall_seconds
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

# After a grace period, the kubelet still has to probe or clean up, and to report.
_KUBELET_LAG = timedelta(seconds=15)
# Timestamps have whole seconds, so two of one moment can differ by one.
_ROUNDING = timedelta(seconds=1)


def granted_wait(record: Record, snapshot: Snapshot, blockers: Sequence[Blocker]) -> GracePeriod | None:
    """The slow start or stop that the rollout waits for, if no more than the weather blocks it."""
    grace = grace_period(snapshot) if all(map(is_weather, obstacles(blockers))) else None
    # Whoever sets stallSeconds has said how long a start may take. How long old Pods take to stop is not up to them.
    return None if grace and grace.action == "start" and record.spec.stall_seconds else grace


def track_progress(
    record: Record,
    earlier: Progress | None,
    snapshot: Snapshot,
    blockers: Sequence[Blocker],
    grace: GracePeriod | None,
    quiet_since: datetime | None,
) -> Progress | None:
    """`quiet_since` is since when it is known that no Pod came or went."""
    standing = obstacles(blockers)
    if snapshot.workload.kind.runs_to_completion and not standing and any(pod.active for pod in snapshot.pods):
        # For a Job, running is progress.
        return None
    progress = _high_water_marks(earlier, snapshot)
    if not all(map(is_weather, standing)):
        return progress.model_copy(update={"granted_time": None})
    if record.status.phase == Phase.STALLED and earlier and progress.time == earlier.time:
        # A broken Pod's replacement shows no blocker at first, and must not lift the verdict.
        return progress
    time = max(progress.time, _awaited_since(snapshot, record.status.replicas) or progress.time)
    if quiet_since and not standing and not grace and _oldest_wait(snapshot) is None:
        # Nothing shows how long a Pod has been missing, and others may have come and gone between two looks.
        time = max(time, whole_second(min(quiet_since, snapshot.time)))
    # A grant outlasts its Pod until something moves, since the controller needs a moment to create the next.
    granted = grace.until + _KUBELET_LAG if grace else (progress.granted_time if time == progress.time else None)
    if standing:
        # Weather that has itself lasted for the stall time is a stall, whatever else goes on.
        onset = min(blocker.last_seen_time for blocker in standing)
        time = max(progress.time, min(time, onset))
        granted = granted and min(granted, onset + timedelta(seconds=stall_seconds(record.spec, snapshot.workload)))
    return progress.model_copy(update={"time": time, "granted_time": granted})


def outdates_report(progress: Progress | None, snapshot: Snapshot, reported: datetime) -> bool:
    """Whether the present wait began too late to be the one whose deadline the controller reported.

    The controller gives a Pod that replaces an evicted one no time of its own, and can be behind the Pods.
    """
    deadline, revision = snapshot.workload.progress_deadline_seconds, snapshot.current
    since = _oldest_wait(snapshot) or (progress.time if progress else None)
    if since is None or deadline is None or revision is None:
        return False
    return since > max(revision.created, reported - timedelta(seconds=deadline)) + _ROUNDING


def _high_water_marks(earlier: Progress | None, snapshot: Snapshot) -> Progress:
    """So that a flapping Pod is progress only once."""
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


def _awaited_since(snapshot: Snapshot, before: Replicas | None) -> datetime | None:
    """When the wait for what the rollout still lacks began. Each Pod that the weather calls for gets its own time."""
    created = [pod.created for pod in snapshot.pods if pod.active]
    # After an eviction or a scaling the controller needs a moment, with no Pod to give that time to.
    shaken = before is not None and (snapshot.workload.desired != before.desired or len(created) < before.updated)
    lost = [pod.trouble.since for pod in snapshot.pods if pod.finished and pod.trouble]
    since = _oldest_wait(snapshot) or (snapshot.time if shaken else max((*created, *lost), default=None))
    return since and min(since, snapshot.time)


def _oldest_wait(snapshot: Snapshot) -> datetime | None:
    waiting = (pod for pod in snapshot.pods if pod.active and not snapshot.is_available(pod))
    return min(map(_unready_since, waiting), default=None)


def _unready_since(pod: Pod) -> datetime:
    """A Pod that flaps by itself has been waited for since its creation."""
    return pod.trouble.since if pod.trouble and pod.trouble.lost_its_node else pod.created
