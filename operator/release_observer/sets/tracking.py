"""A member that is judged afresh: the in-memory record that the rules see, and what the set keeps of it."""

from dataclasses import replace
from uuid import NAMESPACE_OID, uuid5

from release_observer.api.record import Record
from release_observer.api.release_set import Member, MemberPause, ReleaseSet, SetSpec
from release_observer.api.status import Status
from release_observer.drafting.builder import build_record
from release_observer.drafting.options import RecordOptions
from release_observer.evaluation.identity.current import is_replaced
from release_observer.sets.verdict import member_of


def member_options(spec: SetSpec) -> RecordOptions:
    """What a set says about its selected members, which outranks their annotations as a flag does."""
    pause = spec.pause or MemberPause()
    return RecordOptions(
        owner=spec.owner,
        record_timeout=spec.timeout_seconds,
        stall=spec.stall_seconds,
        settle=spec.settle_seconds,
        watch_for=spec.watch_seconds,
        min_available=spec.min_available_replicas,
        max_unreachable=spec.max_unreachable,
        follow_restarts=spec.follow_restarts,
        pause_owner=pause.owner,
        pause_reason=pause.reason,
        pause_max=pause.max_seconds,
        source=spec.source,
    )


def tracked_record(release_set: ReleaseSet, member: Member, options: RecordOptions) -> Record:
    """A record as old as the set, which goes on from the member's stored state."""
    assert member.target and member.tracking
    metadata, tracking = release_set.metadata, member.tracking
    if member.owned_by:
        # How many Pods it has is its owner's business.
        options = replace(options, min_available=0)
    # The attempt's own record has the watch after success.
    body = build_record(metadata.namespace, member.target, tracking.intent, replace(options, watch_for=0))
    identity = {
        "uid": str(uuid5(NAMESPACE_OID, f"{metadata.uid}/{member.target.uid}")),
        "labels": {},
        "annotations": {},
    }
    status = Status(
        phase=member.phase,
        reason=member.reason,
        binding=tracking.binding,
        baseline=tracking.baseline,
        pause=tracking.pause,
        clocks=tracking.clocks,
    )
    return Record(metadata=metadata.model_copy(update=identity), spec=body["spec"], status=status)


def tracked_member(member: Member, record: Record) -> Member:
    """The member with its in-memory record's latest verdict."""
    assert member.tracking
    status = record.status
    if member.final:
        # Nothing more can happen to it once it has been replaced.
        return member.model_copy(update={"current": False, "tracking": None}) if is_replaced(record) else member
    if status.observed_generation < 0:
        return member
    binding = status.binding and status.binding.model_copy(update={"images": ()})
    state = {"binding": binding, "baseline": status.baseline, "pause": status.pause, "clocks": status.clocks}
    kept = {"name": member.name, "uid": None, "carried_over": member.carried_over, "owned_by": member.owned_by}
    return member_of(record).model_copy(update=kept | {"tracking": member.tracking.model_copy(update=state)})
