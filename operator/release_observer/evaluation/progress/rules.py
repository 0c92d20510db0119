"""The ordered rules for a bound release that is still the workload's own. The first that applies gives the phase."""

from datetime import datetime

from release_observer.api.base import format_time, whole_second
from release_observer.api.names import (
    MAX_UNREACHABLE_ANNOTATION,
    MIN_AVAILABLE_ANNOTATION,
    PAUSE_EXPIRY_ANNOTATION,
    TIMEOUT_ANNOTATION,
)
from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.diagnosis.blockers import describe
from release_observer.diagnosis.faults import is_own_fault, is_weather, obstacles, will_not_clear
from release_observer.evaluation.progress.acceptance import counted_attestations
from release_observer.evaluation.progress.completion import is_allowed
from release_observer.evaluation.progress.deadlines import stall_seconds
from release_observer.evaluation.progress.facts import RolloutState
from release_observer.evaluation.progress.pauses import has_unreadable_expiry
from release_observer.evaluation.progress.stall_clock import outdates_report
from release_observer.evaluation.verdict import Verdict, first_verdict
from release_observer.evaluation.wording import option_name, plural, release_name, workload_name
from release_observer.text import cap, clean

_HOLD_PHRASES = {
    VerdictReason.PAUSED: "paused",
    VerdictReason.PARTITIONED: "held at its partition",
    VerdictReason.ON_DELETE: "held until its old Pods are deleted",
    VerdictReason.SUSPENDED: "suspended",
}
_MIN_AVAILABLE = option_name("minAvailableReplicas", "--min-available", MIN_AVAILABLE_ANNOTATION)
_MAX_UNREACHABLE = option_name("maxUnreachable", "--max-unreachable", MAX_UNREACHABLE_ANNOTATION)


def served_by_another(rollout: RolloutState) -> Verdict | None:
    other = rollout.served_by
    if other is None:
        return None
    name, instead = workload_name(rollout.snapshot), f"{other.kind.lower()}/{other.name}"
    if other.kind == rollout.snapshot.workload.key.kind:
        message = (
            f"{name} is only Flagger's canary, and its Pods do not show whether {_name(rollout)} is promoted:"
            f" see its Canary, or observe {instead}, which gets each release that is"
        )
    else:
        message = f"{name} only holds the template of {other.kind} {other.name}: observe {instead}"
    return Verdict(Phase.INCONCLUSIVE, VerdictReason.PROGRESSIVE_DELIVERY, message)


def failed(rollout: RolloutState) -> Verdict | None:
    failure = rollout.snapshot.failure
    if failure is None or rollout.binding.revision is None:
        return None
    report = ": ".join(filter(None, (failure.reason, clean(failure.message, 300))))
    blocker = next((blocker for blocker in rollout.blockers if blocker.active or is_own_fault(blocker)), None)
    cause = f", with {describe(blocker)}: {blocker.message}" if blocker else ""
    if rollout.snapshot.workload.kind.runs_to_completion:
        return Verdict(Phase.FAILED, VerdictReason.JOB_FAILED, f"{_name(rollout)} failed ({report}){cause}")
    return Verdict(Phase.FAILED, VerdictReason.ROLLOUT_ABORTED, f"{_name(rollout)} was aborted ({report}){cause}")


def check_failed(rollout: RolloutState) -> Verdict | None:
    names = _checks(rollout, "Failed")
    if not names or rollout.verification is None:
        return None
    counted = counted_attestations(rollout.record, rollout.binding, rollout.verification)
    finding = next(entry.message for entry in counted if entry.check == names[0] and entry.result == "Failed")
    detail = f" ({clean(finding, 300)})" if finding else ""
    return Verdict(
        Phase.REJECTED, VerdictReason.CHECK_FAILED, f"{_name(rollout)} rolled out but failed check {names[0]}{detail}"
    )


def succeeded(rollout: RolloutState) -> Verdict | None:
    has_checks = rollout.record.spec.acceptance is not None
    if not rollout.settled or (has_checks and (rollout.verification is None or _checks(rollout, "Open"))):
        return None
    already, lacking = rollout.binding.already_rolled_out, rollout.shortfall
    reason = VerdictReason.ALREADY_ROLLED_OUT if already else VerdictReason.ROLLED_OUT
    verb = "completed" if rollout.snapshot.workload.kind.runs_to_completion else "rolled out"
    message = f"{_name(rollout)} {'had already ' if already else ''}{verb}"
    if has_checks:
        message += " and passed its checks"
    if lacking and lacking.unreachable and is_allowed(lacking, rollout.record.spec, rollout.snapshot):
        reason = VerdictReason.ROLLED_OUT_EXCEPT_UNREACHABLE
        message += f", except for {_unreachable(lacking.unreachable)}"
    if zero := rollout.meant_zero:
        reason, message = zero.reason, f"{message}, unverified: it has no Pod, and {zero.why}"
    if lacking and lacking.newcomers:
        message += f", with {plural(lacking.newcomers, 'Pod')} still starting on nodes that joined since"
    if rollout.replicas.old_terminating:
        message += f", with {plural(rollout.replicas.old_terminating, 'old Pod')} still terminating"
    return Verdict(Phase.SUCCEEDED, reason, message)


def checks_open(rollout: RolloutState) -> Verdict | None:
    if not rollout.rolled_out or rollout.verification is None:
        return None
    names = cap(", ".join(_checks(rollout, "Open")), 300)
    if rollout.passed(rollout.deadlines.budget):
        message = f"{_name(rollout)} rolled out, but no result came in time for: {names}"
        return Verdict(Phase.TIMED_OUT, VerdictReason.CHECKS_MISSING, message)
    return Verdict(
        Phase.VERIFYING, VerdictReason.CHECKS_OPEN, f"{_name(rollout)} rolled out and waits for the checks: {names}"
    )


def settling(rollout: RolloutState) -> Verdict | None:
    if not rollout.rolled_out or rollout.settled or rollout.keeps_failing:
        return None
    message = f"{_name(rollout)} must stay available for {rollout.record.spec.settle_seconds} s without a restart"
    if wait := rollout.proof:
        message = (
            f"{_name(rollout)} rolled out, and waits until {format_time(whole_second(wait.until))} for {wait.what}"
        )
    return Verdict(Phase.PROGRESSING, VerdictReason.SETTLING, message)


def held(rollout: RolloutState) -> Verdict | None:
    pause = rollout.pause
    if rollout.hold is None or pause is None:
        return None
    reason = VerdictReason(rollout.hold)
    state = f"{_name(rollout)} is {_HOLD_PHRASES[reason]}" + (f" ({pause.reason})" if pause.reason else "")
    expiry = format_time(pause.expiry_time)
    note = ""
    if has_unreadable_expiry(rollout.snapshot):
        note = f" ({PAUSE_EXPIRY_ANNOTATION} is ignored: write it like 2030-01-31T17:00:00Z)"
    if rollout.passed(pause.expiry_time):
        message = f"{state}, and {pause.owner}'s pause ran out at {expiry}{note}"
        return Verdict(Phase.PAUSE_EXPIRED, reason, message)
    advice = "" if reason == VerdictReason.PAUSED else " (--until-pause stops waiting here)"
    return Verdict(Phase.PAUSED, reason, f"{state}, owned by {pause.owner} until {expiry}{note}{advice}")


def no_replicas(rollout: RolloutState) -> Verdict | None:
    workload = rollout.snapshot.workload
    # A DaemonSet's count comes from its status, which may be older than the template.
    known = workload.observed or rollout.record.status.reason == VerdictReason.NO_REPLICAS
    needs_pods = rollout.record.spec.min_available_replicas > 0 and not workload.kind.runs_to_completion
    if workload.desired > 0 or not known or not needs_pods or rollout.meant_zero:
        return None
    message = f"the {workload.key.kind} asks for no Pods, so nothing shows that {_name(rollout)} works"
    message += f": to accept that, set {_MIN_AVAILABLE} to 0"
    return Verdict(Phase.INCONCLUSIVE, VerdictReason.NO_REPLICAS, message)


def too_few_replicas(rollout: RolloutState) -> Verdict | None:
    snapshot, needed = rollout.snapshot, rollout.record.spec.min_available_replicas
    serving = rollout.replicas.desired if snapshot.complete else rollout.replicas.available
    more_may_come = rollout.shortfall is not None and rollout.shortfall.newcomers > 0
    if not rollout.done or more_may_come or serving >= needed or snapshot.workload.kind.runs_to_completion:
        return None
    message = f"{_name(rollout)} rolled out to {plural(serving, 'Pod')}, but the record needs {needed}"
    message += f": to accept that, lower {_MIN_AVAILABLE}"
    return Verdict(Phase.INCONCLUSIVE, VerdictReason.TOO_FEW_REPLICAS, message)


def artifact_mismatch(rollout: RolloutState) -> Verdict | None:
    if rollout.artifact.holds is not False:
        return None
    message = f"a Pod of {_name(rollout)} differs from its template: {rollout.artifact.message}"
    return Verdict(Phase.INCONCLUSIVE, VerdictReason.ARTIFACT_MISMATCH, message)


def progress_deadline_exceeded(rollout: RolloutState) -> Verdict | None:
    snapshot = rollout.snapshot
    report, revision = snapshot.deadline_exceeded, snapshot.current
    if report is None or report.time is None or revision is None or rollout.binding.revision is None:
        return None
    # The condition belongs to no revision, and can be left from an earlier use of the same ReplicaSet.
    attempt_start = rollout.binding.time if snapshot.was_reused(revision) else revision.created
    if not snapshot.workload.observed or report.time <= attempt_start or _is_excused(rollout, report.time):
        return None
    message = f"{_name(rollout)} passed its progress deadline{_cause(rollout)}"
    return Verdict(Phase.STALLED, VerdictReason.PROGRESS_DEADLINE_EXCEEDED, message)


def no_progress(rollout: RolloutState) -> Verdict | None:
    if not rollout.passed(rollout.deadlines.stall):
        return None
    seconds = stall_seconds(rollout.record.spec, rollout.snapshot.workload)
    return Verdict(
        Phase.STALLED, VerdictReason.NO_PROGRESS, f"{_name(rollout)} made no progress for {seconds} s{_cause(rollout)}"
    )


def budget_spent(rollout: RolloutState) -> Verdict | None:
    if not rollout.passed(rollout.deadlines.budget):
        return None
    seconds = rollout.record.spec.timeout_seconds
    message = f"{_name(rollout)} did not finish within the record's {seconds} s and is still observed{_cause(rollout)}"
    if not obstacles(rollout.blockers):
        message += f" ({option_name('timeoutSeconds', '--record-timeout', TIMEOUT_ANNOTATION)} allows more)"
    return Verdict(Phase.TIMED_OUT, VerdictReason.TIMEOUT_EXCEEDED, message)


def old_pods_terminating(rollout: RolloutState) -> Verdict | None:
    if not rollout.rolled_out:
        return None
    state = f"waits for {plural(rollout.replicas.old_terminating, 'old Pod')} to stop"
    return _progressing(rollout, VerdictReason.OLD_PODS_TERMINATING, state)


def awaiting_revision(rollout: RolloutState) -> Verdict | None:
    workload = rollout.snapshot.workload
    if rollout.binding.revision is not None:
        return None
    recreates = workload.observed and workload.strategy == "Recreate"
    state = "waits for the old Pods to stop" if recreates else "waits for the controller to give it a revision"
    if workload.kind.revisions is None:
        state = "waits for its controller to start it"
    return _progressing(rollout, VerdictReason.AWAITING_REVISION, state)


def rolling_out(rollout: RolloutState) -> Verdict:
    replicas = rollout.replicas
    state = f"is rolling out, with {replicas.updated}/{replicas.desired} Pods created"
    if rollout.snapshot.workload.kind.runs_to_completion:
        state = f"is running, with {plural(replicas.updated, 'active Pod')}"
    return _progressing(rollout, VerdictReason.ROLLING_OUT, state)


RULES = (
    served_by_another,
    failed,
    check_failed,
    succeeded,
    checks_open,
    settling,
    held,
    no_replicas,
    too_few_replicas,
    artifact_mismatch,
    progress_deadline_exceeded,
    no_progress,
    budget_spent,
    old_pods_terminating,
    awaiting_revision,
)


def judge(rollout: RolloutState) -> Verdict:
    return first_verdict(RULES, rollout) or rolling_out(rollout)


def _is_excused(rollout: RolloutState, reported: datetime) -> bool:
    """Whether the controller's report of a passed deadline leaves out something that the record's own clock knows."""
    snapshot, progress = rollout.snapshot, rollout.clocks.progress
    if progress and progress.granted_time and not rollout.passed(progress.granted_time):
        return True
    if reported < rollout.record.metadata.creation_timestamp:
        # The report stays until a Pod is ready, though its cause may have been mended before this run of the pipeline.
        return not any(blocker.active and will_not_clear(blocker) for blocker in rollout.blockers)
    stalled = rollout.record.status.phase == Phase.STALLED or rollout.passed(rollout.deadlines.stall)
    if stalled or not all(map(is_weather, obstacles(rollout.blockers))):
        return False
    return outdates_report(progress, snapshot, reported)


def _progressing(rollout: RolloutState, reason: VerdictReason, state: str) -> Verdict:
    grace = rollout.grace
    if blocker := _foremost_blocker(rollout):
        state = f"is blocked by {blocker}"
    elif step := rollout.snapshot.step:
        state = f"waits for {clean(step.description, 300)}"
    elif grace and not rollout.passed(grace.until):
        state = grace.message
    return Verdict(Phase.PROGRESSING, reason, f"{_name(rollout)} {state}{_unreachable_advice(rollout)}")


def _name(rollout: RolloutState) -> str:
    snapshot = rollout.snapshot
    return workload_name(snapshot) if snapshot.workload.kind.revisions is None else release_name(rollout.binding)


def _foremost_blocker(rollout: RolloutState) -> str | None:
    if objection := rollout.snapshot.objection:
        return f"its spec ({clean(objection, 300)})"
    return next((describe(blocker) for blocker in rollout.blockers if blocker.active), None)


def _cause(rollout: RolloutState) -> str:
    blocker = _foremost_blocker(rollout)
    if blocker is None and rollout.proof and rollout.keeps_failing:
        return f", and still waits for {rollout.proof.what}"
    return (f", blocked by {blocker}" if blocker else "") + _unreachable_advice(rollout)


def _unreachable(nodes: tuple[str, ...]) -> str:
    return f"{plural(len(nodes), 'Pod')} on nodes that are not ready ({cap(', '.join(dict.fromkeys(nodes)), 300)})"


def _unreachable_advice(rollout: RolloutState) -> str:
    nodes = rollout.shortfall.unreachable if rollout.shortfall and not rollout.done else ()
    return f": it lacks only {_unreachable(nodes)}, which {_MAX_UNREACHABLE} can leave out" if nodes else ""


def _checks(rollout: RolloutState, result: str) -> list[str]:
    checks = rollout.verification.checks if rollout.verification else ()
    return [check.name for check in checks if check.result == result]
