"""The condition Stable: whether a release stayed up after it succeeded. The verdict itself never changes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from release_observer.api.base import MAX_INT32, format_time, whole_second
from release_observer.api.phases import BlockerKind, ConditionType, Phase
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.api.spec import DEFAULT_WATCH_SECONDS
from release_observer.api.status import Blocker, Stability, Status, Summary
from release_observer.diagnosis.blockers import deactivate, describe
from release_observer.diagnosis.faults import is_own_fault
from release_observer.diagnosis.health import Outage, diagnose_own_faults, outage
from release_observer.diagnosis.observations import Observations
from release_observer.evaluation.after.regression import Window, regression_time
from release_observer.evaluation.status.conditions import conditions_for
from release_observer.evaluation.verdict import Claim, Evidence
from release_observer.text import cap
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import Revision
from release_observer.workloads.snapshot import Snapshot, belongs_to

# A fault that is under way when the window ends is watched for this much longer.
_OVERTIME = timedelta(seconds=60)
_FAILED = (StableReason.REGRESSED, StableReason.FAILING_BEFORE)
_REGRESSION_KINDS = (BlockerKind.CRASH_LOOP, BlockerKind.OUT_OF_MEMORY, BlockerKind.PROBE, BlockerKind.EVICTED)
_NOT_WATCHED = Claim(None, StableReason.NOT_WATCHED, "the operator was away, and the Pods do not show what it missed")
_REPLACED = Claim(None, StableReason.REPLACED, "the release was replaced or deleted before the watch ended")


def needs_watching(status: Status) -> bool:
    """Whether a change in the release's Pods can change this final status."""
    return _reason(status) in (StableReason.WATCHING, *_FAILED) and status.holds(ConditionType.CURRENT) is not False


def watch_stability(
    record: Record, status: Status, evidence: Evidence, now: datetime
) -> tuple[Status, datetime | None]:
    """`status`, which the rules have just made for the record, with Stable and its blockers; and when to look again."""
    if KINDS[record.spec.target.kind].runs_to_completion:
        return status, None
    if status.binding and not record.status.binding and _watch_seconds(record):
        status = _note_earlier_failure(status, evidence)
    if status.phase != Phase.SUCCEEDED:
        return status, None
    # A record that had succeeded before this version ran has no such condition, and gets none.
    if not record.status.final and _watch_seconds(record):
        status = _claim(record, status, Claim(None, StableReason.WATCHING, "watching once the release has a Pod"), now)
    if status.holds(ConditionType.CURRENT) is False:
        just_replaced = record.status.holds(ConditionType.CURRENT) is not False
        return _end_watch(record, status, evidence, now) if just_replaced else status, None
    snapshot, binding = evidence.snapshot, status.binding
    # A cache can lag behind the live read that confirmed the success.
    if not (needs_watching(status) and snapshot and binding and snapshot.workload.generation >= binding.generation):
        return status, None
    return _watch(record, _open_window(record, status, snapshot), snapshot, evidence)


def _open_window(record: Record, status: Status, snapshot: Snapshot) -> Status:
    stability, pods = status.stability or Stability(), [pod for pod in snapshot.pods if pod.active]
    if stability.start_time or not pods:
        return status
    start = max(status.finish_time or snapshot.time, min(pod.created for pod in pods))
    window = {
        "start_time": start,
        "end_time": start + timedelta(seconds=_watch_seconds(record)),
        "restarts": 0 if _is_untried(status) else min(sum(pod.restarts for pod in pods), MAX_INT32),
    }
    return status.model_copy(update={"stability": stability.model_copy(update=window)})


def _watch(record: Record, status: Status, snapshot: Snapshot, evidence: Evidence) -> tuple[Status, datetime | None]:
    stability, now = status.stability, snapshot.time
    if stability is None or stability.start_time is None or stability.end_time is None:
        return status, None
    start, end, reason = stability.start_time, stability.end_time, _reason(status)
    window = Window(snapshot, evidence, start, stability.restarts, _is_untried(status))
    away_at_end = evidence.watching_since is not None and evidence.watching_since > end
    # A release that has never had a ready Pod has not held, however much time has passed.
    unproven = window.untried and snapshot.workload.desired and not any(pod.ready_since for pod in snapshot.pods)
    due = regression_time(window)
    if due and not unproven and due > (end if away_at_end else end + _OVERTIME):
        due = None
    wake_times = [due, end, end + _OVERTIME]

    if reason in _FAILED or (due and due <= now):
        observations = Observations(
            snapshot, start, None, evidence.warnings, evidence.unready_nodes, exited=window.exited
        )
        blockers, next_change = diagnose_own_faults(
            observations, status.blockers, window.evicted, evidence.readiness_losses
        )
        wake_times.append(next_change)
        causes = [blocker for blocker in blockers if blocker.active]
        if reason in _FAILED or causes:
            status = _with_blockers(status, blockers)
        elif next_change is None:
            # Restarts that were over too soon to be seen cost nothing, and are not worth the overtime.
            due = None
        if causes and due and due <= now and reason != StableReason.REGRESSED:
            status = _claim(record, status, _failure(causes, stability), now)
    if _reason(status) == StableReason.REGRESSED:
        status = status.model_copy(update={"stability": stability.model_copy(update={"regressed": True})})
    if _reason(status) == StableReason.WATCHING:
        if away_at_end:
            claim = _NOT_WATCHED
        elif now < end or unproven or (due and now < end + _OVERTIME):
            claim = Claim(None, StableReason.WATCHING, f"watching the release's Pods until {format_time(end)}")
        elif _gap_is_covered(window):
            claim = Claim(True, StableReason.HELD, f"the release stayed up until {format_time(end)}")
        else:
            claim = _NOT_WATCHED
        status = _claim(record, status, claim, now)
    wake_at = min((moment for moment in wake_times if moment and moment > now), default=None)
    return status, wake_at if needs_watching(status) else None


def _failure(causes: Sequence[Blocker], stability: Stability) -> Claim:
    new = [blocker for blocker in causes if blocker.kind not in stability.failing_before]
    if not new:
        message = f"the release fails with {describe(causes[0])}, as the one before it did"
        return Claim(None, StableReason.FAILING_BEFORE, message)
    message = f"the release regressed after it rolled out, with {describe(new[0])}: {new[0].message}"
    return Claim(False, StableReason.REGRESSED, cap(message, 1024))


def _gap_is_covered(window: Window) -> bool:
    """Whether the Pods' own history answers for any part of the window that the operator did not see."""
    back = window.evidence.watching_since
    if back is None or whole_second(back) <= window.start:
        return True
    witnesses = (pod for pod in window.snapshot.pods if pod.created <= window.start and pod.ready_since)
    unbroken = any(pod.ready_since and not window.start < pod.ready_since <= back for pod in witnesses)
    return unbroken and window.restarts_until(back) <= 1


def _end_watch(record: Record, status: Status, evidence: Evidence, now: datetime) -> Status:
    """The release has just been found replaced or deleted."""
    stability, blockers = status.stability or Stability(), status.blockers
    down = _own_outage(evidence, status.binding.revision_uid if status.binding else None)
    regressing = _reason(status) in _FAILED and any(blocker.active for blocker in blockers)
    if down or regressing:
        status = status.model_copy(update={"stability": stability.model_copy(update={"down_when_replaced": True})})
        status = _with_blockers(status, deactivate(down.blockers if down and not regressing else blockers, now))
    if _reason(status) == StableReason.WATCHING:
        back, end = evidence.watching_since, stability.end_time
        status = _claim(record, status, _NOT_WATCHED if back and end and back > end else _REPLACED, now)
    return status


def _note_earlier_failure(status: Status, evidence: Evidence) -> Status:
    """Notes at binding how the previous release was failing, since its Pods and its record may not last."""
    assert status.binding is not None
    previous = evidence.snapshot.previous if evidence.snapshot else None
    down = _own_outage(evidence, previous.uid if previous else None)
    blockers = [*(down.blockers if down else ()), *_failures_on_record(status, evidence.other_records)]
    kinds = tuple(sorted({blocker.kind for blocker in blockers if blocker.kind in _REGRESSION_KINDS}))
    return status.model_copy(update={"stability": Stability(failing_before=kinds)}) if kinds else status


def _failures_on_record(status: Status, others: Sequence[Record]) -> list[Blocker]:
    """The blockers that the previous release had at its end or, if it succeeded, afterwards."""
    own = status.binding
    earlier = [
        (binding.generation, record.status)
        for record in others
        if own and (binding := record.status.binding) and binding.uid == own.uid and binding.generation < own.generation
        if binding.template_digest != own.template_digest
    ]
    latest = max((generation for generation, _ in earlier), default=None)
    return [
        blocker
        for generation, other in earlier
        if generation == latest
        for blocker in other.blockers
        if is_own_fault(blocker) and _outlasted_rollout(blocker, other)
    ]


def _outlasted_rollout(blocker: Blocker, status: Status) -> bool:
    if blocker.active or status.finish_time is None:
        return blocker.active
    if status.phase == Phase.SUCCEEDED:
        return blocker.last_seen_time > status.finish_time
    return blocker.last_seen_time >= status.finish_time


def _own_outage(evidence: Evidence, revision_uid: str | None) -> Outage | None:
    """Whether a replaced revision was down by its own fault. The next rollout may have removed its Pods by now."""
    views = (attempt.last_snapshot for attempt in reversed(evidence.attempts) if attempt.replaced or attempt.deleted)
    last = next((view for view in views if view and view.current and view.current.uid == revision_uid), None)
    if last is None and (snapshot := evidence.snapshot):
        last = next((_view_of(snapshot, each) for each in snapshot.revisions if each.uid == revision_uid), None)
    down = outage(last, evidence.unready_nodes, evidence.warnings) if last else None
    return down if down and down.own_fault else None


def _view_of(snapshot: Snapshot, revision: Revision) -> Snapshot:
    pods = tuple(pod for pod in (*snapshot.pods, *snapshot.old_pods) if belongs_to(pod, revision))
    return replace(snapshot, revisions=(revision,), current=revision, pods=pods, old_pods=(), stale_pod=None)


def _watch_seconds(record: Record) -> int:
    return DEFAULT_WATCH_SECONDS if record.spec.watch_seconds is None else record.spec.watch_seconds


def _is_untried(status: Status) -> bool:
    return status.replicas is not None and status.replicas.desired == 0


def _reason(status: Status) -> str | None:
    condition = status.condition(ConditionType.STABLE)
    return condition.reason if condition else None


def _claim(record: Record, status: Status, claim: Claim, now: datetime) -> Status:
    # The other conditions are taken from `status`, where the rules may just have changed them.
    decided = record.model_copy(update={"status": status})
    return status.model_copy(update={"conditions": conditions_for(decided, status, {ConditionType.STABLE: claim}, now)})


def _with_blockers(status: Status, blockers: tuple[Blocker, ...]) -> Status:
    foremost = next((cap(describe(blocker), 320) for blocker in blockers if blocker.active), None)
    summary = (status.summary or Summary()).model_copy(update={"blocker": foremost})
    return status.model_copy(update={"blockers": blockers, "summary": summary})
