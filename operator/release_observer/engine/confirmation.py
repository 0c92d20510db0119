"""Which results may rest on the cache."""

from datetime import timedelta

from release_observer.api.phases import BlockerKind, ConditionType, Phase
from release_observer.api.reasons import StableReason, VerdictReason
from release_observer.api.record import Record
from release_observer.api.status import Status
from release_observer.evaluation.progress.proof import LONGEST_PROBATION_SECONDS
from release_observer.workloads.snapshot import Snapshot

_FRESH = timedelta(seconds=1.5)
_LONG_UP = timedelta(seconds=2 * LONGEST_PROBATION_SECONDS)


def needs_live_read(record: Record, status: Status, snapshot: Snapshot | None) -> bool:
    """Whether a result from the cache must be reached again from a live read before it is written.

    The caches of different kinds lag each other, so every change of phase or identity is confirmed. One exception is
    a new revision's plain completion at the generation that a live read bound, on which three kinds must agree.
    """
    before = record.status
    if _failure_after_success(status) not in (None, _failure_after_success(before)):
        return True
    if before.final and snapshot and _only_outdated(before, status, snapshot):
        return False
    if _identity(status) != _identity(before):
        return True
    if status.phase == Phase.SUCCEEDED and not before.final and snapshot and before.binding:
        return not _is_plain_success(record, snapshot) or snapshot.workload.generation != before.binding.generation
    # The settle clock runs on while Pods come and go, so the completion that starts it must be real.
    if _settling(status) and not _settling(before) and not (snapshot and _is_plain_completion(snapshot)):
        return True
    return _standing(status) != _standing(before)


def needs_working_watch(record: Record, status: Status) -> bool:
    """Whether the result says only that nothing has happened, which no single read can show."""
    unexplained = status.reason == VerdictReason.NO_PROGRESS and not any(blocker.active for blocker in status.blockers)
    held = status.holds(ConditionType.STABLE) and not record.status.holds(ConditionType.STABLE)
    return bool(held) or (unexplained and _begins_to_stall(record, status))


def watch_may_know_better(record: Record, status: Status) -> bool:
    """Whether the states that a live read has skipped could change the result: a completion, or another template."""
    before, meant = record.status, record.spec.intent.generation
    ends = not before.final and status.phase in (Phase.SUPERSEDED, Phase.TARGET_LOST)
    return ends or bool(meant and status.binding and not before.binding and status.binding.generation > meant + 1)


def needs_live_nodes(record: Record, status: Status) -> bool:
    """Whether the result begins to stall or to blame a node, which the cache may wrongly take for not ready."""
    return _begins_to_stall(record, status) or not _blamed_nodes(status) <= _blamed_nodes(record.status)


def spot_check_suffices(record: Record, status: Status, snapshot: Snapshot) -> bool:
    """Whether reading just the workload and its one revision confirms the result, which spares two lists.

    It does for the ordinary start of a rollout, where a generation says which attempt is meant, so that nothing
    rests on what the cache lacks.
    """
    before, intent = record.status, record.spec.intent
    generation = before.binding.generation if before.binding else intent.generation
    succeeds = status.phase == Phase.SUCCEEDED and _is_plain_success(record, snapshot)
    starts = status.phase == Phase.PROGRESSING and status.holds(ConditionType.ROLLOUT_COMPLETE) is False
    starts = starts and (not _settling(status) or _is_plain_completion(snapshot))
    return (
        (starts or succeeds)
        and before.phase in (None, Phase.PENDING, Phase.PROGRESSING)
        and (before.binding is None or before.binding.revision is None)
        and generation == snapshot.workload.generation
        and (snapshot.numbered is not None or (intent.revision is None and _knows_newest_number(snapshot)))
    )


def precedes_its_workload(record: Record, snapshot: Snapshot | None) -> bool:
    """Whether a new record names a write that the cache has yet to hear of."""
    generation = record.spec.intent.generation
    if record.status.phase is not None or generation is None:
        return False
    return snapshot is None or snapshot.workload.generation < generation


def precedes_its_revision(record: Record, snapshot: Snapshot | None) -> bool:
    """Whether a new record names the present write, which the controller is about to give a revision."""
    if record.status.phase is not None or snapshot is None or record.spec.decision:
        return False
    workload = snapshot.workload
    is_present = (record.spec.target.uid, record.spec.intent.generation) == (workload.uid, workload.generation)
    return is_present and workload.kind.revisions is not None and snapshot.numbered is None and not workload.observed


def precedes_its_replacement(record: Record, snapshot: Snapshot | None) -> bool:
    """Whether the revision that follows a final record's is in the cache before the edit that brought it."""
    status, current = record.status, snapshot.current if snapshot else None
    if not (snapshot and current and status.binding and status.final and status.holds(ConditionType.CURRENT)):
        return False
    return current.uid == status.binding.revision_uid and current.number < snapshot.newest_number


def is_early(record: Record, snapshot: Snapshot | None) -> bool:
    """Whether a moment's wait spares a live read, or a write that the next would replace at once."""
    return any(
        precedes(record, snapshot)
        for precedes in (precedes_its_workload, precedes_its_revision, precedes_its_replacement)
    )


def is_cosmetic(before: Status, after: Status) -> bool:
    """Whether only counts, and what follows from them, have moved."""
    return (
        _identity(before) == _identity(after)
        and _standing(before) == _standing(after)
        and (before.observed_generation, before.reason) == (after.observed_generation, after.reason)
        and before.condition(ConditionType.STABLE) == after.condition(ConditionType.STABLE)
        and (before.blockers, before.pause, before.verification) == (after.blockers, after.pause, after.verification)
    )


def _begins_to_stall(record: Record, status: Status) -> bool:
    return status.phase == Phase.STALLED != record.status.phase


def _blamed_nodes(status: Status) -> set[str | None]:
    active = (blocker for blocker in status.blockers if blocker.active)
    return {blocker.name for blocker in active if blocker.kind == BlockerKind.NODE_NOT_READY}


def _settling(status: Status) -> bool:
    return status.clocks is not None and status.clocks.settling is not None


def _is_plain_success(record: Record, snapshot: Snapshot) -> bool:
    spec = record.spec
    if spec.acceptance or spec.settle_seconds or not _is_plain_completion(snapshot):
        return False
    if spec.accept_scaled_to_zero and snapshot.workload.desired == 0:
        return False
    return spec.settle_seconds == 0 or not (_settling(record.status) or _proof_rests_on_silence(snapshot))


def _proof_rests_on_silence(snapshot: Snapshot) -> bool:
    """Whether a watch that lags could be all that makes the Pods seem to have stayed up.

    It cannot if it has just delivered a Pod's readiness, or if they have been up for longer than any proof.
    """
    newest = max((pod.up_since for pod in snapshot.pods if pod.active and pod.up_since), default=None)
    return newest is not None and _FRESH < snapshot.time - newest < _LONG_UP


def _is_plain_completion(snapshot: Snapshot) -> bool:
    # A lagging cache can still hold the Pods of a reused revision's earlier attempt.
    trusted = snapshot.complete and snapshot.pods_postdate_template and not snapshot.may_be_reused
    # Counters that are ahead of the cache may have dropped another Pod than the one that is unready there.
    return trusted and all(snapshot.is_available(pod) for pod in snapshot.pods if pod.active)


def _knows_newest_number(snapshot: Snapshot) -> bool:
    """A binding without a revision stores it as its baseline, and a lagging cache would make that too low."""
    marker = snapshot.workload.revision_marker or ""
    return snapshot.workload.generation == 1 or (marker.isdecimal() and int(marker) <= snapshot.newest_number)


def _only_outdated(before: Status, after: Status, snapshot: Snapshot) -> bool:
    """Whether all that is new to a final record is a later generation with another template, which no lag can fake."""
    binding, workload = before.binding, snapshot.workload
    if binding is None or binding.uid != workload.uid or workload.generation <= binding.generation:
        return False
    bound = (revision for revision in snapshot.revisions if revision.uid == binding.revision_uid)
    replaced = any(not revision.template.same_as(workload.template) for revision in bound)
    return replaced and (before.pause, before.superseded_by) == (after.pause, after.superseded_by)


def _failure_after_success(status: Status) -> str | None:
    stable = status.condition(ConditionType.STABLE)
    return stable.reason if stable and stable.reason in (StableReason.REGRESSED, StableReason.FAILING_BEFORE) else None


def _identity(status: Status) -> object:
    return status.binding, status.baseline, status.superseded_by, status.holds(ConditionType.CURRENT)


def _standing(status: Status) -> object:
    pause = (status.pause.start_time, status.pause.end_time) if status.pause else None
    return status.phase, pause, status.holds(ConditionType.ROLLOUT_COMPLETE)
