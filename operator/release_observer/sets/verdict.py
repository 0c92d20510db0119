"""A release set's verdict, which follows from those of its members."""

import heapq
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from release_observer.api.base import whole_second
from release_observer.api.objects import ObjectReference, Result, State
from release_observer.api.phases import FINAL_PHASES, WAITING_PHASES, ConditionType, Phase
from release_observer.api.reasons import UNVERIFIED_REASONS, ConditionReason, StableReason, VerdictReason
from release_observer.api.record import Record
from release_observer.api.release_set import (
    MAX_MEMBER_TEXT,
    MAX_SELECTED,
    Member,
    ReleaseSet,
    SetReason,
    SetStatus,
    SubmissionResult,
    Witnessed,
)
from release_observer.api.status import Summary
from release_observer.diagnosis.blockers import describe
from release_observer.diagnosis.faults import will_not_clear
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.evaluation.status.conditions import build_conditions
from release_observer.evaluation.verdict import Claim, Verdict, first_verdict
from release_observer.evaluation.wording import plural
from release_observer.text import cap, clean
from release_observer.workloads.kinds import KINDS

# A member's verdict outranks the command's failure, and may be a moment behind it.
_MEMBER_GRACE = timedelta(seconds=3)
# Tools prune just after they apply, so what is left from an earlier release may be about to go.
PRUNE_GRACE = timedelta(seconds=10)

# What is serving changes with every Pod, and the set need not be written for that.
_SERVING = re.compile(r"; [^;]* available$")
# The worst first. A cause comes before what it leads to, and a pause shows only once nothing else is under way.
_SEVERITY = (
    *(Phase.REFUSED, Phase.FAILED, Phase.REJECTED, Phase.SUPERSEDED, Phase.TARGET_LOST),
    *(Phase.ABANDONED, Phase.NOT_OBSERVED),
    *(Phase.STALLED, Phase.PAUSE_EXPIRED, Phase.TIMED_OUT, Phase.INCONCLUSIVE),
    *(Phase.PROGRESSING, Phase.PENDING, None, Phase.VERIFYING, Phase.PAUSED, Phase.SUCCEEDED),
)
_SUBMISSION_REASONS = (SetReason.WRITE_REFUSED, SetReason.COMMAND_FAILED, SetReason.WRITE_NOT_RECORDED)
_MOST_TOLD = 100
_STABLE_ORDER = (StableReason.REGRESSED, StableReason.WATCHING)


@dataclass(frozen=True)
class Membership:
    """What the rules for a set read."""

    members: Sequence[Member]
    submission: SubmissionResult
    # How long ago the set was created.
    age: timedelta = timedelta.max
    # None while the set's objects have not been judged.
    objects: Sequence[Result] | None = ()
    deleted: Sequence[ObjectReference] = ()
    strict: bool = False

    @cached_property
    def everyone(self) -> list[Member]:
        """The workloads, and then the objects that do not pass."""
        return [*self.members, *open_objects(self.objects or ())]

    @property
    def worst(self) -> Member:
        return min(self.everyone, key=severity)

    @property
    def failed(self) -> list[Member]:
        return [member for member in self.everyone if has_failed(member)]


def member_of(record: Record) -> Member:
    """A record's verdict, in the form that a set keeps."""
    status = record.status
    # A final record has no active blocker, but one that failed still has its cause.
    failed = status.final and status.phase != Phase.SUCCEEDED
    blocker = next((each for each in status.blockers if each.active or failed), None)
    verdict = _SERVING.sub("", status.message or "")
    if blocker and blocker.message not in verdict:
        verdict += f" ({blocker.message})"
    stable, binding = status.condition(ConditionType.STABLE), status.binding
    stuck = (each.last_seen_time for each in status.blockers if each.active and will_not_clear(each))
    return Member(
        name=record.metadata.name,
        uid=record.metadata.uid,
        target=record.spec.target,
        phase=status.phase,
        reason=status.reason,
        message=cap(verdict, MAX_MEMBER_TEXT) or None,
        blocker=blocker and cap(describe(blocker), MAX_MEMBER_TEXT),
        stuck_time=min(stuck, default=None),
        current=status.holds(ConditionType.CURRENT),
        stable=stable and stable.reason,
        new_template=(status.reason == VerdictReason.SCALED_TO_ZERO and not (binding and binding.already_rolled_out))
        or None,
    )


def open_objects(results: Iterable[Result]) -> list[Member]:
    """The objects that are Waiting or Failing, in the form of members. Each one's name is Kind/name."""
    return [_as_member(each) for each in results if each.state in (State.WAITING, State.FAILING)]


def unverified_members(members: Iterable[Member], results: Iterable[Result]) -> list[tuple[str, str]]:
    """Each that passes with nothing to show that it works, and why."""
    workloads = [(member_name(each), each.message or "") for each in members if each.reason in UNVERIFIED_REASONS]
    return workloads + [(str(each), each.message or each.reason) for each in results if each.state == State.UNVERIFIED]


def is_under_way(member: Member) -> bool:
    """Whether its Pods may still come."""
    return member.phase in (None, Phase.PENDING, Phase.PROGRESSING, Phase.STALLED, Phase.TIMED_OUT)


def without_record(member: Member) -> Member:
    """A member whose record is gone. A final verdict stays, and an open one can no longer end well."""
    if member.final:
        unwatched = member.stable == StableReason.WATCHING
        return member.model_copy(update={"stable": StableReason.NOT_WATCHED}) if unwatched else member
    message = f"record {member.name} was deleted before it had a verdict"
    return member.model_copy(
        update={"phase": Phase.TARGET_LOST, "reason": SetReason.RECORD_DELETED, "message": message}
    )


def as_witnessed(member: Member, seen: Witnessed) -> Member:
    """A member with what its command saw. A record's own failure says more, and only a Job can be seen to succeed."""
    lost = member.phase == Phase.TARGET_LOST
    if seen.phase == Phase.SUCCEEDED:
        applies = lost and runs_to_completion(member)
    else:
        applies = seen.phase in FINAL_PHASES and member.phase is not None
        applies &= lost or not (member.final and has_failed(member))
    return member.model_copy(update=dict(seen)) if applies else member


def has_failed(member: Member | SetStatus) -> bool:
    """Whether it has a verdict other than success, final or not."""
    return member.phase not in (None, Phase.SUCCEEDED, *WAITING_PHASES)


def is_pruned(member: Member) -> bool:
    """Whether it is left from an earlier release and its workload has been deleted, which is no failure of this one."""
    deleted = member.reason == VerdictReason.DELETED or (member.phase == Phase.FAILED and member.current is False)
    return bool(member.carried_over) and deleted


def severity(member: Member) -> tuple[int, bool]:
    """Sorts the worst member first and, within a phase, one with a known cause."""
    return _SEVERITY.index(member.phase), member.blocker is None


def is_object(member: Member) -> bool:
    """Whether it comes from `open_objects`. No record's name has a slash."""
    return "/" in (member.name or "")


def member_name(member: Member) -> str:
    if member.target:
        return f"{member.target.kind}/{member.target.name}"
    return str(member.name) if is_object(member) else f"record {member.name}"


def members_unjudged(membership: Membership) -> Verdict | None:
    waiting = sum(member.phase is None for member in membership.members) + (membership.objects is None)
    if not waiting:
        return None
    return Verdict(Phase.PENDING, SetReason.AWAITING_MEMBERS, f"{plural(waiting, 'member')} not judged yet")


def failure_may_be_pruned(membership: Membership) -> Verdict | None:
    failed = membership.failed
    if not failed or membership.age >= PRUNE_GRACE or not all(member.carried_over for member in failed):
        return None
    message = f"{member_name(failed[0])} is {failed[0].phase} from an earlier release, and this one may prune it"
    return Verdict(Phase.PROGRESSING, SetReason.AWAITING_PRUNE, message)


def member_failed(membership: Membership) -> Verdict | None:
    return _as_worst(membership) if membership.failed else None


def submission_failed(membership: Membership) -> Verdict | None:
    submission, members = membership.submission, membership.members
    if membership.age < _MEMBER_GRACE and not all(member.final for member in members):
        return None
    if submission.refusal:
        gate = classify_refusal(submission.refusal)
        message = f"the submission was refused by {gate.kind} {gate.name or ''} ({gate.message})"
        return Verdict(Phase.REFUSED, SetReason.WRITE_REFUSED, message)
    if submission.not_restored:
        reason, message = SetReason.COMMAND_FAILED, f"the rollback left out {', '.join(submission.not_restored)}"
    elif submission.exit_code:
        reason, message = SetReason.COMMAND_FAILED, f"the command exited with {submission.exit_code}"
    elif submission.unrecorded:
        writes = cap(", ".join(submission.unrecorded), 300)
        reason, message = SetReason.WRITE_NOT_RECORDED, f"the command wrote {writes}, which got no record"
    else:
        return None
    if membership.everyone and membership.worst.blocker:
        message += f", while {_as_worst(membership).message}"
    return Verdict(Phase.FAILED, reason, message)


def no_members(membership: Membership) -> Verdict | None:
    gone = {each.key for each in membership.deleted}
    if membership.everyone or any(each.key not in gone for each in membership.objects or ()):
        return None
    if not gone:
        return Verdict(
            Phase.INCONCLUSIVE, SetReason.NO_MEMBERS, "the set has no member, so nothing shows that it works"
        )
    names = listed([str(each) for each in membership.deleted])
    if membership.submission.meant_to_delete:
        return passes_unverified(membership) or Verdict(Phase.SUCCEEDED, SetReason.REMOVED, f"deleted {names}")
    return Verdict(Phase.INCONCLUSIVE, SetReason.ONLY_DELETIONS, f"the command released nothing, and deleted {names}")


def passes_unverified(membership: Membership) -> Verdict | None:
    """Only once all else has passed, so that it hides no worse result."""
    if any(member.phase != Phase.SUCCEEDED for member in membership.everyone):
        return None
    objects = membership.objects or ()
    if stale := next((each for each in objects if each.reason == SetReason.CONFIGURATION_NOT_LOADED), None):
        return Verdict(Phase.INCONCLUSIVE, stale.reason, f"{stale}: {stale.message}")
    members = membership.members
    serving = [each for each in members if not runs_to_completion(each) and not each.owned_by]
    untried = next((each for each in serving if each.new_template), None)
    if untried and all(each.reason == VerdictReason.SCALED_TO_ZERO for each in serving):
        message = f"{member_name(untried)} has a new template, and no workload of the release has a Pod to try it"
        return Verdict(Phase.INCONCLUSIVE, VerdictReason.NO_REPLICAS, message)
    if membership.strict and (doubts := unverified_members(members, objects)):
        name, why = doubts[0]
        others = f", and {len(doubts) - 1} more cannot" if len(doubts) > 1 else ""
        return Verdict(Phase.INCONCLUSIVE, SetReason.UNVERIFIED, f"{name} cannot be verified ({why}){others}")
    return None


def all_succeeded(membership: Membership) -> Verdict | None:
    members = membership.everyone
    if any(member.phase != Phase.SUCCEEDED for member in members):
        return None
    if not members:
        return Verdict(
            Phase.SUCCEEDED, VerdictReason.ROLLED_OUT, "the release has no workload, and every object passed"
        )
    if all(member.reason == VerdictReason.ALREADY_ROLLED_OUT for member in members):
        return Verdict(Phase.SUCCEEDED, VerdictReason.ALREADY_ROLLED_OUT, "every member had already rolled out")
    return Verdict(Phase.SUCCEEDED, VerdictReason.ROLLED_OUT, "every member rolled out")


RULES = (
    members_unjudged,
    failure_may_be_pruned,
    member_failed,
    submission_failed,
    no_members,
    passes_unverified,
    all_succeeded,
)


def judge_set(membership: Membership) -> Verdict:
    """The first rule that applies, or else the phase of the open member that is furthest from done."""
    return first_verdict(RULES, membership) or _as_worst(membership)


def set_status(
    release_set: ReleaseSet,
    members: Sequence[Member],
    now: datetime,
    verdict: Verdict | None = None,
    objects: Sequence[Result] | None = None,
) -> SetStatus:
    """The set's next status. `verdict` is for a selector that could not be used. A final verdict stays.

    Without `objects`, their results stay as they were.
    """
    spec, before, metadata = release_set.spec, release_set.status, release_set.metadata
    if objects is None and (before.objects or not spec.objects):
        objects = before.objects
    witnessed = {each.uid: each.witnessed for each in spec.members if each.witnessed}
    members = [as_witnessed(each, witnessed[each.uid]) if each.uid in witnessed else each for each in members]
    succeeded = sum(member.phase == Phase.SUCCEEDED for member in members)
    unpassed = open_objects(objects or ())
    ready = (
        f"{succeeded}/{len(members)}" if members or not objects else f"{len(objects) - len(unpassed)}/{len(objects)}"
    )
    blocked = [member for member in (*members, *unpassed) if member.blocker and member.phase != Phase.SUCCEEDED]
    worst = min(blocked, key=severity, default=None)
    status = before.model_copy(
        update={
            "observed_generation": metadata.generation,
            "members": _within_size(members),
            "objects": tuple(objects or ()),
            "summary": Summary(
                ready=ready,
                blocker=worst and cap(f"{member_name(worst)}: {worst.blocker}", MAX_MEMBER_TEXT),
            ),
        }
    )
    if not before.final and before.reason not in (SetReason.TOO_MANY_MEMBERS, SetReason.INVALID_SELECTOR):
        age = now - metadata.creation_timestamp
        submission = spec.submission or SubmissionResult()
        verdict = verdict or judge_set(Membership(members, submission, age, objects, spec.deleted, bool(spec.strict)))
        noun = "workloads " if unpassed else ""
        tally = f"; {succeeded} of {len(members)} {noun}succeeded" if members else ""
        status = status.model_copy(
            update={
                "phase": verdict.phase,
                "reason": verdict.reason,
                "message": clean(verdict.message, 900) + tally,
                "finish_time": whole_second(now) if verdict.phase in FINAL_PHASES else None,
            }
        )
    claims = {ConditionType.CURRENT: _current(members)}
    if status.phase == Phase.SUCCEEDED and (stable := _stable(members)):
        claims[ConditionType.STABLE] = stable
    conditions = build_conditions(
        before, status, claims, blocking=spec.blocking, generation=metadata.generation, now=now
    )
    return status.model_copy(update={"conditions": conditions})


def next_deadline(release_set: ReleaseSet, now: datetime) -> datetime | None:
    """When time alone may next change an open set's verdict."""
    moments = (release_set.metadata.creation_timestamp + grace for grace in (_MEMBER_GRACE, PRUNE_GRACE))
    return None if release_set.status.final else next((moment for moment in moments if moment > now), None)


def set_severity(status: SetStatus) -> tuple[bool, int]:
    """Sorts the worst of a release's sets first. As within one set, a member's failure outranks the command's."""
    by_member = has_failed(status) and status.reason not in _SUBMISSION_REASONS
    return not by_member, _SEVERITY.index(status.phase)


def _within_size(members: Sequence[Member]) -> tuple[Member, ...]:
    """In a large set only the worst members keep their texts, or etcd would not take it."""
    if len(members) <= MAX_SELECTED:
        return tuple(members)
    told = {id(member) for member in heapq.nsmallest(_MOST_TOLD, members, key=severity)}
    return tuple(
        each if id(each) in told else each.model_copy(update={"message": None, "blocker": None}) for each in members
    )


def _as_member(result: Result) -> Member:
    failing, message = result.state == State.FAILING, result.message or result.reason
    phase, reason = Phase.PROGRESSING, str(SetReason.OBJECT_FAILING if failing else SetReason.OBJECT_WAITING)
    if failing and result.reason in (VerdictReason.DELETED, VerdictReason.REPLACED):
        phase, reason = Phase.TARGET_LOST, result.reason
    elif result.stalled:
        phase, reason = Phase.STALLED, reason if failing else VerdictReason.NO_PROGRESS
    return Member(
        name=cap(str(result), 253),
        phase=phase,
        reason=reason,
        message=message,
        blocker=message if failing or result.stalled else None,
        stuck_time=result.failing_time,
    )


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _as_worst(membership: Membership) -> Verdict:
    worst = membership.worst
    assert worst.phase is not None
    others = len(membership.failed) - 1
    message = f"{member_name(worst)}: {worst.message}" + (f", and {others} more failed" if others > 0 else "")
    return Verdict(worst.phase, worst.reason or worst.phase, message)


def _current(members: Sequence[Member]) -> Claim:
    for member in members:
        # A finished Job is cleaned up, and the release is none the older for it.
        if member.current is False and not (member.phase == Phase.SUCCEEDED and runs_to_completion(member)):
            return Claim(False, ConditionReason.REPLACED, f"{member_name(member)} has moved on from this release")
    if members and all(member.current is not None for member in members):
        return Claim(True, ConditionReason.TEMPLATE_UNCHANGED, "every member is still its workload's template")
    return Claim(None, ConditionReason.NOT_BOUND, "not every member has been found on its workload")


def _stable(members: Sequence[Member]) -> Claim | None:
    """None if no member is watched after its success."""
    watched = [member for member in members if member.stable]
    doubtful = [member for member in watched if member.stable != StableReason.HELD]
    if not doubtful:
        return Claim(True, StableReason.HELD, "every watched member held") if watched else None
    first = next((each for reason in _STABLE_ORDER for each in doubtful if each.stable == reason), doubtful[0])
    holds = False if first.stable == StableReason.REGRESSED else None
    cause = f" ({first.blocker})" if first.blocker else ""
    return Claim(holds, str(first.stable), f"{member_name(first)}: {first.stable}{cause}")


def runs_to_completion(member: Member) -> bool:
    return member.target is not None and KINDS[member.target.kind].runs_to_completion
