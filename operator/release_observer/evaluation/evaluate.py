"""The one entry to the rules: a record and the evidence give the next status and when to look again."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from release_observer.api.phases import FINAL_PHASES, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.status import Clocks, Status, SupersededBy
from release_observer.diagnosis.blockers import describe, from_refusal
from release_observer.evaluation import pauses
from release_observer.evaluation.age import rolled_out_before
from release_observer.evaluation.artifact import image_ids
from release_observer.evaluation.binding import (
    Identity,
    identify,
    replacement,
    superseded,
    target_absent,
    watched_attempt,
)
from release_observer.evaluation.clocks import budget_deadline
from release_observer.evaluation.conditions import conditions_for
from release_observer.evaluation.intent import is_bare_revision, mismatch
from release_observer.evaluation.rollout import Rollout, examine
from release_observer.evaluation.rules import judge
from release_observer.evaluation.status import next_status
from release_observer.evaluation.verdict import Claim, Evidence, Verdict
from release_observer.evaluation.wording import images_of
from release_observer.text import clean
from release_observer.workloads.snapshot import Attempt, Snapshot

_CURRENT = Claim(True, "TemplateUnchanged", "this release is the workload's template")
_REPLACED = Claim(False, "Replaced", "the workload has moved on to another release")
_LOST = Claim(False, "TargetLost", "the workload is gone")
_COMPLETE = Claim(True, "RolledOut", "every Pod was of this release and available")
_INCOMPLETE = Claim(False, "Incomplete", "the rollout has not finished")
_ENDED_INCOMPLETE = Claim(False, "Incomplete", "the rollout was unfinished when it ended")
_NOT_WITNESSED = Claim(None, "NotWitnessed", "the operator did not see whether the rollout finished before it ended")


@dataclass(frozen=True, slots=True)
class Evaluation:
    status: Status
    wake_at: datetime | None = None


def evaluate(record: Record, evidence: Evidence, now: datetime) -> Evaluation:
    """`now` is the snapshot's own time, if there is a snapshot."""
    if record.status.final:
        return Evaluation(_follow_up(record, evidence, now))
    if closed := _closed_by_spec(record, evidence.snapshot, now):
        return Evaluation(closed)

    snapshot, attempt = evidence.snapshot, watched_attempt(record, evidence)
    identity = identify(record, snapshot, attempt)
    verdict = identity.verdict
    if snapshot and _seen_replaced(record, attempt) and not (verdict and verdict.phase in FINAL_PHASES):
        # The template left and came back between two looks.
        identity = Identity(record.status.binding, record.status.baseline)
        verdict = superseded(identity.binding, snapshot, "TemplateChanged")
    if verdict is None:
        assert snapshot is not None and identity.binding is not None
        rollout = examine(record, identity.binding, identity.baseline, snapshot, evidence)
        claims = {**_claims(rollout), ConditionType.CURRENT: _CURRENT}
        status = next_status(record, judge(rollout), snapshot, now, claims, **_facts(rollout))
        return Evaluation(status, None if status.final else rollout.next_deadline)
    if verdict.phase in (Phase.SUPERSEDED, Phase.TARGET_LOST):
        return Evaluation(_ended(record, identity, verdict, snapshot, attempt, now))
    return _unbound(record, identity, verdict, snapshot, now)


def _closed_by_spec(record: Record, snapshot: Snapshot | None, now: datetime) -> Status | None:
    refusal, decision = record.spec.refusal, record.spec.decision
    if refusal:
        blocker = from_refusal(refusal.message, now)
        verdict = Verdict(Phase.REFUSED, "SubmissionRefused", f"the submission was refused by {describe(blocker)}")
        return next_status(record, verdict, snapshot, now, {}, blockers=(blocker,))
    if decision and decision.action == "Abandon":
        why = f" ({clean(decision.reason, 300)})" if decision.reason else ""
        message = f"{decision.by or record.spec.owner} abandoned the release{why}"
        return next_status(record, Verdict(Phase.ABANDONED, "OwnerDecision", message), snapshot, now, {})
    return None


def _seen_replaced(record: Record, attempt: Attempt | None) -> bool:
    """Whether a template edit that the operator watched ends the record. Some records follow edits for a while."""
    binding, intent = record.status.binding, record.spec.intent
    follows = binding is not None and binding.revision is None and not (intent.generation or is_bare_revision(intent))
    return attempt is not None and attempt.replaced and not follows


def _unbound(
    record: Record, identity: Identity, verdict: Verdict, snapshot: Snapshot | None, now: datetime
) -> Evaluation:
    deadline = budget_deadline(record, Clocks())
    if verdict.phase not in FINAL_PHASES and deadline <= now:
        intent = record.spec.intent
        revisions = snapshot.revisions if snapshot and not (intent.revision or intent.generation) else ()
        matched = any(mismatch(intent, revision.template) is None for revision in revisions)
        message = f"the release was not seen within {record.spec.timeout_seconds} s: {verdict.message}"
        verdict = Verdict(Phase.NOT_OBSERVED, "MatchedOldRevision" if matched else "NeverMatched", message)
    status = next_status(record, verdict, snapshot, now, {}, baseline=identity.baseline)
    return Evaluation(status, None if status.final else deadline)


def _ended(
    record: Record,
    identity: Identity,
    verdict: Verdict,
    snapshot: Snapshot | None,
    attempt: Attempt | None,
    now: datetime,
) -> Status:
    """The release is no longer the workload's. What the operator saw of it before that still counts."""
    lost = verdict.phase == Phase.TARGET_LOST
    claims = {ConditionType.CURRENT: _LOST if lost else _REPLACED, ConditionType.ROLLOUT_COMPLETE: _NOT_WITNESSED}
    facts: dict[str, Any] = {"baseline": identity.baseline}
    if last := _as_last_seen(record, attempt, snapshot):
        facts["binding"] = last.binding
        if last.rolled_out and record.spec.settle_seconds == 0:
            if record.spec.acceptance is None:
                return next_status(record, judge(last), last.snapshot, now, claims | _claims(last), **_facts(last))
            claims |= _claims(last)
        elif attempt and (attempt.replaced or attempt.deleted) and not attempt.reported_complete:
            claims[ConditionType.ROLLOUT_COMPLETE] = _ENDED_INCOMPLETE
    if record.status.verification or record.status.holds(ConditionType.ROLLOUT_COMPLETE):
        claims[ConditionType.ROLLOUT_COMPLETE] = _COMPLETE
    if snapshot and not lost:
        facts["superseded_by"] = _successor(snapshot)
    facts["pause"] = pauses.end_if_over(record.status.pause, None if lost else snapshot, now)
    return next_status(record, verdict, snapshot, now, claims, **facts)


def _as_last_seen(record: Record, attempt: Attempt | None, present: Snapshot | None) -> Rollout | None:
    if attempt is None:
        return None
    view, binding = attempt.snapshot, record.status.binding
    if binding and (view.workload.generation < binding.generation or view.time < record.metadata.creation_timestamp):
        return None
    if not (binding and binding.revision) and not _has_true_number(view, present):
        view = replace(view, current=None, complete=False)
    if not view.pods_postdate_template:
        view = replace(view, complete=False)
    identity = identify(record, view, attempt)
    if identity.verdict or identity.binding is None:
        return None
    return examine(record, identity.binding, identity.baseline, view, Evidence(view))


def _has_true_number(view: Snapshot, present: Snapshot | None) -> bool:
    """The view is from the cache, where a reused revision can still have the number of its earlier attempt."""
    revision = view.current
    if revision is None:
        return True
    if later := next((other for other in (present.revisions if present else ()) if other.uid == revision.uid), None):
        return later.number == revision.number
    # The workload's own note of the number can lag too, until its Pods have begun to change.
    return view.workload.revision_marker == str(revision.number) and view.pods_postdate_template


def _follow_up(record: Record, evidence: Evidence, now: datetime) -> Status:
    """The verdict stays. Only what describes the present moves on."""
    status, snapshot = record.status, evidence.snapshot
    if target_absent(record, snapshot):
        snapshot = None
    claims = {}
    if status.binding and status.holds(ConditionType.CURRENT) is not False:
        attempt = watched_attempt(record, evidence)
        if snapshot is None:
            claims[ConditionType.CURRENT] = _LOST
        elif replacement(status.binding, snapshot) or (attempt and attempt.replaced):
            claims[ConditionType.CURRENT] = _REPLACED
    successor = status.superseded_by
    if successor and successor.revision is None and snapshot and snapshot.workload.generation == successor.generation:
        successor = _successor(snapshot)
    return status.model_copy(
        update={
            "observed_generation": record.metadata.generation,
            "pause": pauses.end_if_over(status.pause, snapshot, now),
            "superseded_by": successor,
            "conditions": conditions_for(record, status, claims, now),
        }
    )


def _successor(snapshot: Snapshot) -> SupersededBy:
    return SupersededBy(
        revision=None if snapshot.awaits_number else snapshot.newest_number,
        generation=snapshot.workload.generation,
        images=images_of(snapshot.workload.template),
    )


def _claims(rollout: Rollout) -> dict[ConditionType, Claim]:
    if rollout.settled or rollout.verification:
        already = rolled_out_before(rollout.record, rollout.snapshot, rollout.baseline)
        complete = _COMPLETE._replace(reason="AlreadyRolledOut") if already else _COMPLETE
    elif rollout.snapshot.complete and not rollout.rolled_out:
        complete = Claim(None, "Inconclusive", "the controller is done, but the Pods do not prove the release")
    else:
        complete = _INCOMPLETE
    return {ConditionType.ROLLOUT_COMPLETE: complete, ConditionType.ARTIFACT_VERIFIED: rollout.artifact}


def _facts(rollout: Rollout) -> dict[str, Any]:
    return {
        "binding": rollout.binding,
        "baseline": rollout.baseline,
        "replicas": rollout.replicas,
        "blockers": rollout.blockers,
        "pause": rollout.pause,
        "image_ids": image_ids(rollout.record.status.image_ids, rollout.snapshot),
        "verification": rollout.verification,
        "clocks": rollout.clocks,
    }
