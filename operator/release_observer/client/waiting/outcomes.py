"""What a command has to report of each record and set, and the exit codes that carry it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from release_observer.api.phases import (
    EXIT_BLOCKED,
    EXIT_CODES,
    EXIT_ERROR,
    EXIT_PAUSE_REACHED,
    EXIT_REGRESSED,
    EXIT_WAIT_TIMEOUT,
    Phase,
)
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.client.session.connection import Cluster
from release_observer.client.session.records import Subject, is_answered
from release_observer.sets.verdict import member_name, member_of, open_objects, runs_to_completion, unverified_members

_STABLE_CODES: dict[str | None, int | None] = {StableReason.WATCHING: None, StableReason.HELD: 0}
# These say less than a verdict does, and the last is no failure at all.
_LESSER_CODES = {EXIT_ERROR: 1, EXIT_WAIT_TIMEOUT: 1, EXIT_PAUSE_REACHED: 2}


@dataclass(frozen=True, kw_only=True)
class Waiting:
    """The flags that say whether a command waits, and for what. Durations are seconds."""

    wait: bool = True
    timeout: int | None = None
    fail_fast: int | None = None
    until_pause: bool = False
    stable: bool = False
    strict: bool = False
    local: bool = False
    # Whether `apply` records Jobs, and so waits for them.
    jobs: bool = False
    # Whether a success counts only while its release is still on the workload.
    current: bool = False
    # Whether to show what failing containers last wrote, even off a terminal.
    logs: bool = False


@dataclass(frozen=True)
class Outcome:
    record: Record
    # None if the command did not wait for it.
    exit_code: int | None = None
    # What the command has to add to the record's own message.
    note: str | None = None
    # The record as its set has it, where that differs.
    member: Member | None = None
    # Its cluster, if the command can reach several.
    cluster: Cluster | None = None


@dataclass(frozen=True)
class SetOutcome:
    release_set: ReleaseSet
    exit_code: int | None = None
    note: str | None = None
    # The exit code that each member has earned, and a note on it, for those whose records are not reported.
    members: Sequence[tuple[Member, int | None, str | None]] = ()
    cluster: Cluster | None = None


def members_of(subject: Subject) -> Sequence[Member]:
    """A set's members and open objects, or a record as one. A phase from before its latest edit is left out."""
    if isinstance(subject, ReleaseSet):
        return [*subject.status.members, *open_objects(subject.status.objects)]
    member, replicas = member_of(subject), subject.status.replicas
    if member.stable == StableReason.WATCHING and replicas and not replicas.desired:
        # Its window opens with its first Pod, which may never come.
        member = member.model_copy(update={"stable": None})
    return [member if is_answered(subject) else Member(name=member.name, uid=member.uid, target=member.target)]


def unverified_in(subject: Subject) -> list[tuple[str, str]]:
    return unverified_members(members_of(subject), subject.status.objects if isinstance(subject, ReleaseSet) else ())


class ExitCodes:
    """Gives the code that a wait would end with now, or None if it would go on. It is shown every version."""

    def __init__(self, waiting: Waiting) -> None:
        self._waiting = waiting
        # Since when each member has been stuck without a break. Its blocker's own time moves with every change.
        self._stuck_since: dict[tuple[str, str], datetime] = {}

    def of(self, subject: Subject, now: datetime) -> int | None:
        if not is_answered(subject):
            return None
        phase = subject.status.phase
        if phase in EXIT_CODES and phase != Phase.SUCCEEDED:
            return EXIT_CODES[phase]
        codes = [code for _, code in self.of_members(subject, now)]
        if phase == Phase.SUCCEEDED:
            doubtful = self._waiting.strict and unverified_in(subject)
            return first_failure(codes) or (
                None if None in codes else EXIT_CODES[Phase.INCONCLUSIVE] if doubtful else 0
            )
        # Success and failure are a set's own to declare, whatever its members say.
        if EXIT_BLOCKED in codes:
            return EXIT_BLOCKED
        return EXIT_PAUSE_REACHED if EXIT_PAUSE_REACHED in codes and None not in codes else None

    def of_members(self, subject: Subject, now: datetime) -> list[tuple[Member, int | None]]:
        return [(member, self._of_member(subject.metadata.uid, member, now)) for member in members_of(subject)]

    def _of_member(self, uid: str, member: Member, now: datetime) -> int | None:
        waiting, key = self._waiting, (uid, member_name(member))
        if member.stuck_time is None:
            self._stuck_since.pop(key, None)
        if member.phase == Phase.SUCCEEDED and member.stable == StableReason.REGRESSED:
            return EXIT_REGRESSED
        if member.phase == Phase.SUCCEEDED and waiting.stable and not runs_to_completion(member):
            return _STABLE_CODES.get(member.stable, EXIT_CODES[Phase.INCONCLUSIVE])
        if member.phase in EXIT_CODES:
            return EXIT_CODES[member.phase]
        if waiting.fail_fast is not None and member.stuck_time:
            stood = now - self._stuck_since.setdefault(key, min(member.stuck_time, now))
            return EXIT_BLOCKED if stood >= timedelta(seconds=waiting.fail_fast) else None
        return EXIT_PAUSE_REACHED if waiting.until_pause and member.phase == Phase.PAUSED else None


def is_failure(code: int | None) -> bool:
    return code not in (None, 0, EXIT_PAUSE_REACHED)


def first_failure(codes: Iterable[int | None]) -> int:
    """The first code that is not 0. A verdict says more than an error or a timeout, so it goes first."""
    return min(filter(None, codes), key=lambda code: _LESSER_CODES.get(code, 0), default=0)
