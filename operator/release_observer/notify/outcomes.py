"""What has come of one workload's release, as far as its records show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import pairwise

from release_observer.api.names import ATTEMPT_LABEL, SET_LABEL
from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.spec import Source
from release_observer.client.session import words
from release_observer.diagnosis.blockers import describe
from release_observer.history.attention import is_judged_elsewhere, owner_of, phase_since
from release_observer.history.failures import FailureCause, regression_in
from release_observer.history.releases import Release, finish_time, is_adoption
from release_observer.history.wording import change_in_brief

# Between two crashes a Pod can be ready, which is no recovery.
_RECOVERY_PROOF = timedelta(minutes=1)


class Outcome(StrEnum):
    """In the order in which those of one moment are told."""

    PAUSE_EXPIRED = "pause-expired"
    FAILED = "failed"
    SUCCEEDED = "succeeded"
    REGRESSED = "regressed"
    RECOVERED = "recovered"
    ROLLED_BACK = "rolled-back"

    @property
    def good(self) -> bool:
        return self in (Outcome.SUCCEEDED, Outcome.RECOVERED)


@dataclass(frozen=True, slots=True)
class Event:
    """It has no `message` of a status or a blocker, since those can quote a container."""

    time: datetime
    phase: str | None
    reason: str | None
    # As in "CrashLoop app".
    cause: str | None
    owner: str
    # The name of the record or set that shows it.
    name: str


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Attempt:
    """What a message needs of a `Release`, which is too large to keep."""

    # As Kind/name.
    workload: str
    start: datetime
    # The UIDs and the names of its records, oldest first.
    uids: tuple[str, ...]
    names: frozenset[str]
    # The set that the command which shipped it has promised.
    set_name: str | None
    automatic: bool
    # Whether its records only found it there.
    unchanged: bool
    images: tuple[str, ...]
    change: str
    source: Source
    events: dict[Outcome, Event]


def attempts_of(releases: Sequence[Release]) -> list[Attempt]:
    successors = dict(pairwise(release for release in releases if release.revision))
    return [_attempt(each, successors.get(each)) for each in releases if not is_judged_elsewhere(each.record)]


def _attempt(release: Release, successor: Release | None) -> Attempt:
    records = release.records
    shipping = list(filter(_shipped, records))
    source = release.source or next((each.spec.source for each in records if each.spec.source), Source())
    if source.commit is None and release.change:
        source = source.model_copy(update={"commit": release.change.commit})
    return Attempt(
        workload=words.workload(release.record.spec.target),
        start=release.start,
        uids=tuple(each.metadata.uid for each in records),
        names=frozenset(each.metadata.name for each in records),
        set_name=next(filter(None, (each.metadata.labels.get(SET_LABEL) for each in shipping)), None),
        automatic=all(each.spec.origin == "Automatic" for each in records),
        unchanged=not shipping,
        images=tuple(entry.image for entry in words.release_images(release.record)),
        change=change_in_brief(release.change),
        source=source,
        events=dict(_events(release, successor)),
    )


def _shipped(record: Record) -> bool:
    """An automatic record after a workload's first is a new template, even if the operator came too late to see it."""
    return not is_adoption(record) or record.metadata.labels.get(ATTEMPT_LABEL, "1") != "1"


def _events(release: Release, successor: Release | None) -> Iterator[tuple[Outcome, Event]]:
    speaker, failure = release.record, release.failure
    if speaker.status.phase == Phase.PAUSE_EXPIRED:
        yield Outcome.PAUSE_EXPIRED, _event(speaker, phase_since(speaker))
    if failure and failure.cause not in (FailureCause.REGRESSED, FailureCause.ROLLED_BACK):
        yield Outcome.FAILED, _event(failure.record, failure.time)
    elif speaker.status.phase in (Phase.REFUSED, Phase.NOT_OBSERVED) or _gave_up_unbound(release):
        yield Outcome.FAILED, _event(speaker, phase_since(speaker))
    elif success := _success(release):
        yield Outcome.SUCCEEDED, _event(success, finish_time(success), well=True)
    if regression := next(filter(None, map(regression_in, release.records)), None):
        record = release.lasting_regression or regression.record
        yield Outcome.REGRESSED, _event(record, regression.time)
        if not (release.lasting_regression or release.replaced):
            cleared = max([regression.time, *(blocker.last_seen_time for blocker in record.status.blockers)])
            yield Outcome.RECOVERED, _event(record, cleared + _RECOVERY_PROOF, well=True)
    if release.undone and successor:
        yield Outcome.ROLLED_BACK, _event(speaker, successor.start)


def _gave_up_unbound(release: Release) -> bool:
    return not release.reached_workload and release.record.status.phase == Phase.TIMED_OUT


def _success(release: Release) -> Record | None:
    """The declared record that followed the rollout has the say. One that came afterwards only found it done."""
    first = next(iter(release.successes), None)
    followers = [each for each in release.governing if first and each.metadata.creation_timestamp <= finish_time(first)]
    passed = next((each for each in release.successes if each in followers), None)
    return passed or (first if all(each.status.final for each in followers) else None)


def _event(record: Record, time: datetime, *, well: bool = False) -> Event:
    status = record.status
    cause = describe(status.blockers[0]) if status.blockers and not well else None
    return Event(time, status.phase, status.reason, cause, owner_of(record), record.metadata.name)
