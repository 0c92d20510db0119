"""The one entry to the rules: a record and the evidence give the next status and when to look again.

Every verdict comes from a named rule. The lists are tried in this order, and in each the first rule that applies wins:

1. SPEC_RULES, here: the record's own spec closes it.
2. binding.TARGET_RULES: the workload is missing, or is another object.
3. matching.RULES for an unbound record, or supersession's for a bound one: the template is not the record's release.
   Then `never_seen` may end the wait, and `endings.finished_before_it_ended` may outrank Superseded or TargetLost.
4. rules.RULES: the state of the rollout.
"""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from release_observer.api.phases import FINAL_PHASES, ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.status import Clocks, Status
from release_observer.diagnosis.blockers import describe, from_refusal
from release_observer.diagnosis.faults import with_disruptions
from release_observer.evaluation.after import endings
from release_observer.evaluation.after.stability import watch_stability
from release_observer.evaluation.identity.binding import Identity, identify, target_absent
from release_observer.evaluation.identity.candidate import Candidate, watched_attempt
from release_observer.evaluation.identity.current import departure, is_replaced, is_retried
from release_observer.evaluation.identity.restarts import follow_restart
from release_observer.evaluation.progress import claims, pauses
from release_observer.evaluation.progress.deadlines import compute_deadlines
from release_observer.evaluation.progress.facts import examine
from release_observer.evaluation.progress.rules import judge
from release_observer.evaluation.status.assembly import StatusFields, fields_of, next_status
from release_observer.evaluation.status.change import change_of
from release_observer.evaluation.status.conditions import conditions_for
from release_observer.evaluation.verdict import Evidence, Verdict, first_verdict
from release_observer.text import clean
from release_observer.workloads.snapshot import Snapshot


class Evaluation(NamedTuple):
    status: Status
    wake_at: datetime | None = None


def evaluate(record: Record, evidence: Evidence, now: datetime) -> Evaluation:
    """`now` is the snapshot's own time, if there is a snapshot."""
    if evidence.snapshot and evidence.warnings:
        evidence = replace(evidence, snapshot=with_disruptions(evidence.snapshot, evidence.warnings))
    if record.status.final:
        status, wake_at = _follow_up(record, evidence, now), None
    else:
        status, wake_at = _decide(record, evidence, now)
        status = status.model_copy(update={"change": change_of(record.status, status.binding, evidence.snapshot)})
    status, watch_wake_at = watch_stability(record, status, evidence, now)
    return Evaluation(status, wake_at or watch_wake_at)


def _decide(record: Record, evidence: Evidence, now: datetime) -> Evaluation:
    snapshot, refusal = evidence.snapshot, record.spec.refusal
    if verdict := first_verdict(SPEC_RULES, record, now):
        blockers = (from_refusal(refusal.message, now),) if refusal else record.status.blockers
        return Evaluation(next_status(record, verdict, snapshot, now, {}, StatusFields(blockers=blockers)))

    identity = identify(record, evidence)
    if snapshot and _may_be_a_restart(identity) and (restarted := follow_restart(record, snapshot, evidence)):
        record, identity = restarted, identify(restarted, evidence)
    if identity.verdict and identity.verdict.phase in (Phase.SUPERSEDED, Phase.TARGET_LOST):
        return Evaluation(endings.end(record, identity, identity.verdict, evidence, now))
    if identity.verdict:
        return _unbound(record, identity, identity.verdict, snapshot, now)

    assert snapshot is not None and identity.binding is not None
    rollout = examine(record, identity.binding, identity.baseline, snapshot, evidence)
    known = {**claims.of(rollout), ConditionType.CURRENT: claims.CURRENT}
    status = next_status(record, judge(rollout), snapshot, now, known, fields_of(rollout), rollout.deadlines)
    return Evaluation(status, None if status.final else rollout.wake_at)


def refused(record: Record, now: datetime) -> Verdict | None:
    if record.spec.refusal is None:
        return None
    gate = describe(from_refusal(record.spec.refusal.message, now))
    return Verdict(Phase.REFUSED, VerdictReason.SUBMISSION_REFUSED, f"the submission was refused by {gate}")


def abandoned(record: Record, now: datetime) -> Verdict | None:
    decision = record.spec.decision
    if decision is None or decision.action != "Abandon":
        return None
    why = f" ({clean(decision.reason, 300)})" if decision.reason else ""
    message = f"{decision.by or record.spec.owner} abandoned the release{why}"
    return Verdict(Phase.ABANDONED, VerdictReason.OWNER_DECISION, message)


SPEC_RULES = (refused, abandoned)


def never_seen(record: Record, snapshot: Snapshot | None, waiting: Verdict) -> Verdict:
    """The budget of a record that is still unbound has run out."""
    intent = record.spec.intent
    matched = (
        snapshot and not (intent.revision or intent.generation) and Candidate(record, snapshot).matching_revisions()
    )
    reason = VerdictReason.MATCHED_OLD_REVISION if matched else VerdictReason.NEVER_MATCHED
    message = f"the release was not seen within {record.spec.timeout_seconds} s: {waiting.message}"
    return Verdict(Phase.NOT_OBSERVED, reason, message)


def _may_be_a_restart(identity: Identity) -> bool:
    verdict = identity.verdict
    return verdict is not None and verdict.phase in (Phase.SUPERSEDED, Phase.INCONCLUSIVE)


def _unbound(
    record: Record, identity: Identity, verdict: Verdict, snapshot: Snapshot | None, now: datetime
) -> Evaluation:
    deadlines = compute_deadlines(record, Clocks())
    if verdict.phase not in FINAL_PHASES and deadlines.budget and deadlines.budget <= now:
        verdict = never_seen(record, snapshot, verdict)
    status = next_status(record, verdict, snapshot, now, {}, StatusFields(baseline=identity.baseline), deadlines)
    return Evaluation(status, status.deadline_time)


def _follow_up(record: Record, evidence: Evidence, now: datetime) -> Status:
    """The verdict stays. Only what describes the present moves on."""
    status = record.status
    snapshot = None if target_absent(record, evidence.snapshot) else evidence.snapshot
    known = {}
    if status.binding and not is_replaced(record):
        if departure(record, snapshot, watched_attempt(record, evidence)):
            known[ConditionType.CURRENT] = claims.REPLACED if snapshot else claims.LOST
        elif snapshot and is_retried(record, snapshot):
            known[ConditionType.CURRENT] = claims.RETRIED
    successor = status.superseded_by
    if successor and successor.revision is None and snapshot and snapshot.workload.generation == successor.generation:
        successor = successor.model_copy(update={"revision": endings.successor_number(snapshot)})
    return status.model_copy(
        update={
            "observed_generation": record.metadata.generation,
            "pause": pauses.end_if_over(status.pause, snapshot, now),
            "superseded_by": successor,
            "conditions": conditions_for(record, status, known, now),
        }
    )
