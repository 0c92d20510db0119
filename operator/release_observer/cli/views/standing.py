"""Where one member of a release stands while a command waits, in the words that are shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.api.release_set import Member
from release_observer.client.session import words
from release_observer.client.session.records import Subject
from release_observer.history.attention import Need
from release_observer.sets.verdict import is_object, member_name


@dataclass(frozen=True)
class Standing:
    name: str
    member: Member
    # Its phase, or Blocked or Regressed.
    state: str
    message: str
    # Available Pods out of those desired, if known.
    pods: str = ""
    # Each active blocker's gate and message.
    blockers: Sequence[tuple[str, str]] = ()
    # When a blocked wait will give up.
    ending: str | None = None

    @property
    def finished(self) -> bool:
        return self.state == Phase.SUCCEEDED

    @property
    def stuck(self) -> bool:
        return self.member.blocker is not None or self.member.phase not in (None, *WAITING_PHASES)


def standing_of(member: Member, subject: Subject) -> Standing:
    """`subject` is the member's record, or its set."""
    name = member_name(member)
    if member.phase is None:
        return Standing(name, member, "", "waiting for the operator")
    state, message, pods, ending = str(member.phase), member.message or "", "", None
    blockers = [(member.blocker, "")] if member.blocker and not is_object(member) else []
    if isinstance(subject, Record):
        status, message = subject.status, subject.status.message or ""
        pods = f"{status.replicas.available}/{status.replicas.desired}" if status.replicas else ""
        blockers = [(words.gate(each.kind, each.name), each.message) for each in status.blockers if each.active]
        if blockers and status.deadline_time and member.phase == Phase.PROGRESSING:
            ending = f"unless that clears, the wait ends at {words.moment(status.deadline_time)}"
            ending += "; --fail-fast or --stall ends it sooner"
    if member.stable == StableReason.REGRESSED:
        state, message = StableReason.REGRESSED, "it rolled out, then lost availability"
    elif member.phase == Phase.PROGRESSING and member.blocker:
        state = Need.BLOCKED
    elif member.phase == Phase.PAUSED and "--until-pause" not in message:
        message += "; --until-pause ends a wait here"
    return Standing(name, member, state, message, pods, blockers, ending)
