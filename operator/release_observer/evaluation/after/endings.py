"""The end of a record whose release was replaced or whose workload is gone. What was seen before that still counts."""

from dataclasses import replace
from datetime import datetime

from release_observer.api.phases import ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.status import Change, Status, SupersededBy
from release_observer.evaluation.identity.binding import Identity, identify
from release_observer.evaluation.identity.candidate import watched_attempt
from release_observer.evaluation.identity.restarts import restart_advice
from release_observer.evaluation.progress import claims, pauses
from release_observer.evaluation.progress.facts import RolloutState, examine
from release_observer.evaluation.progress.proof import ROUNDING
from release_observer.evaluation.progress.rules import judge
from release_observer.evaluation.status.assembly import StatusFields, fields_of, next_status
from release_observer.evaluation.status.change import edit_phrase, replacing_edit
from release_observer.evaluation.verdict import Claim, Evidence, Verdict
from release_observer.evaluation.wording import images_of
from release_observer.workloads.snapshot import Attempt, Snapshot


def finished_before_it_ended(last: RolloutState) -> Verdict | None:
    """The verdict that the record would have got, had it been written in time."""
    is_enough = _seen_rolled_out(last) and last.record.spec.acceptance is None
    return judge(last) if is_enough or last.snapshot.failure else None


def end(record: Record, identity: Identity, verdict: Verdict, evidence: Evidence, now: datetime) -> Status:
    lost = verdict.phase == Phase.TARGET_LOST
    snapshot, attempt = evidence.snapshot, watched_attempt(record, evidence)
    last = None if evidence.served_by else _as_last_seen(record, attempt, evidence)
    known = {ConditionType.CURRENT: claims.LOST if lost else claims.REPLACED}
    if last and (earlier_verdict := finished_before_it_ended(last)):
        return next_status(record, earlier_verdict, last.snapshot, now, known | claims.of(last), fields_of(last))

    if last and _seen_rolled_out(last):
        known |= claims.of(last)
    known[ConditionType.ROLLOUT_COMPLETE] = _completion(record, attempt, last)
    fields = StatusFields(
        binding=last.binding if last else record.status.binding,
        baseline=identity.baseline,
        pause=pauses.end_if_over(record.status.pause, None if lost else snapshot, now),
    )
    if snapshot and not lost:
        edit = replacing_edit(fields["binding"], snapshot)
        fields["superseded_by"] = SupersededBy(
            revision=successor_number(snapshot),
            generation=snapshot.workload.generation,
            images=images_of(snapshot.workload.template),
            manager=edit.manager,
            fields=edit.fields,
        )
        if advice := restart_advice(record, snapshot, evidence):
            edit = Change(manager=edit.manager)
        if verdict.reason != VerdictReason.REVISION_DELETED:
            verdict = verdict._replace(message=verdict.message + edit_phrase(edit) + advice)
    return next_status(record, verdict, snapshot, now, known, fields)


def successor_number(snapshot: Snapshot) -> int | None:
    return None if snapshot.awaits_number else snapshot.newest_number


def _seen_rolled_out(last: RolloutState) -> bool:
    """Only plain completion counts: the view is from the cache, and shows nothing of the time after it."""
    view = last.snapshot
    if not (last.rolled_out and view.complete):
        return False
    if last.proof:
        # The watch may have delivered the view late, so only its own timestamps say how long the Pods had been up.
        completed = max(pod.ready_since for pod in view.pods if pod.active and pod.ready_since)
        return last.proof.until <= min(completed + ROUNDING, view.time)
    return not last.record.spec.settle_seconds or view.workload.kind.runs_to_completion


def _completion(record: Record, attempt: Attempt | None, last: RolloutState | None) -> Claim:
    if record.status.verification or record.status.holds(ConditionType.ROLLOUT_COMPLETE):
        return claims.COMPLETE
    if last and _seen_rolled_out(last):
        return claims.completed(last.binding)
    if last and attempt and (attempt.replaced or attempt.deleted) and not attempt.reported_complete:
        return claims.ENDED_INCOMPLETE
    if record.status.reason == VerdictReason.SETTLING or (last and last.rolled_out and last.clocks.settling):
        return claims.ENDED_SETTLING
    return claims.NOT_WITNESSED


def _as_last_seen(record: Record, attempt: Attempt | None, now: Evidence) -> RolloutState | None:
    if attempt is None:
        return None
    view, binding, present = attempt.snapshot, record.status.binding, now.snapshot
    # A Job's end stands for good, but Pods that were available before the record was bound may not have stayed so.
    if not view.workload.kind.runs_to_completion:
        created = record.metadata.creation_timestamp
        if binding and (view.workload.generation < binding.generation or view.time < created):
            return None
        if not (binding and binding.revision) and not _has_true_number(view, present):
            view = replace(view, current=None, complete=False)
        if not view.pods_postdate_template:
            view = replace(view, complete=False)
    evidence = Evidence(
        view, [replace(attempt, replaced=False)], warnings=now.warnings, readiness_losses=now.readiness_losses
    )
    identity = identify(record, evidence)
    if identity.verdict or identity.binding is None:
        return None
    return examine(record, identity.binding, identity.baseline, view, evidence)


def _has_true_number(view: Snapshot, present: Snapshot | None) -> bool:
    """The view is from the cache, where a reused revision can still have the number of its earlier attempt."""
    revision = view.current
    if revision is None:
        return True
    if later := next((other for other in (present.revisions if present else ()) if other.uid == revision.uid), None):
        return later.number == revision.number
    # The workload's own note of the number can lag too, until its Pods have begun to change.
    return view.workload.revision_marker == str(revision.number) and view.pods_postdate_template
