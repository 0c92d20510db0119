"""Delivery figures for any number of workloads, by DORA's definitions where records can give them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from release_observer.api.names import ATTEMPT_LABEL
from release_observer.api.phases import FINAL_PHASES, PAUSE_PHASES, ConditionType, Phase
from release_observer.api.reasons import ConditionReason
from release_observer.api.record import Record
from release_observer.history.failures import FailureCause, failures_in
from release_observer.history.releases import Release, finish_time, is_adoption
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WorkloadKey, shared_key

# From less, three releases in the first ten minutes would read as hundreds a day.
SHORTEST_PERIOD = timedelta(days=1)
_NOT_UNDER_WAY = FINAL_PHASES | {Phase.PENDING, Phase.VERIFYING}
_AFTER_SUCCESS = (FailureCause.REGRESSED, FailureCause.ROLLED_BACK)


@dataclass(frozen=True, kw_only=True)
class Figures:
    """docs/on-call.md defines each. None stands for too little evidence."""

    releases: int
    succeeded: int
    failed: int
    rolled_back: int
    refused: int
    # Of `releases`, those that had rolled out before they got a record.
    adopted: int
    per_day: float | None
    failure_rate: float | None
    median_rollout_seconds: float | None
    median_recovery_seconds: float | None
    recoveries: int
    # Releases that may be of this period and have no record, and how many of those retention is known to have pruned.
    missing: int
    pruned: int

    @property
    def other(self) -> int:
        """Releases that are neither good nor failed: still open, or replaced before they had a verdict."""
        return self.releases - self.succeeded - self.failed


@dataclass(frozen=True, slots=True)
class Recovery:
    """A release that ended a run of failures, and how long after the first of them."""

    release: Release
    seconds: float


@dataclass(frozen=True, slots=True)
class Gap:
    """Releases that numbering shows to be missing just before one that is on record."""

    before: Release
    count: int
    pruned: bool


class Tally(NamedTuple):
    """What one release adds to the figures. It does not hold the release, which takes a hundred times the memory."""

    workload: WorkloadKey
    # Its own, so a workload that changed hands counts for both.
    owner: str
    start: datetime
    made: bool
    good: bool
    failed: bool
    rolled_back: bool
    refused: bool
    adopted: bool
    rollout_seconds: float | None
    recovery_seconds: float | None
    # The releases that are missing just before it, and how many of those are known to have been pruned.
    missing: int
    pruned: int


def tallies_of(releases: Sequence[Release]) -> list[Tally]:
    """Of all the releases of one workload. Keep them to sum them up in several ways."""
    recoveries = {recovery.release: recovery.seconds for recovery in recoveries_in(releases)}
    gaps = {gap.before: gap for gap in gaps_in(releases)}
    return [_tally(release, recoveries.get(release), gaps.get(release)) for release in releases]


def _tally(release: Release, recovery_seconds: float | None, gap: Gap | None) -> Tally:
    record = release.record
    return Tally(
        workload=shared_key(record.metadata.namespace, record.spec.target.kind, record.spec.target.name),
        owner=record.spec.owner,
        start=release.start,
        made=release.reached_workload,
        good=release.good,
        failed=release.failed,
        rolled_back=release.rolled_back,
        refused=record.spec.refusal is not None,
        adopted=all(map(is_adoption, release.records)),
        rollout_seconds=release_rollout_seconds(release),
        recovery_seconds=recovery_seconds,
        missing=gap.count if gap else 0,
        pruned=gap.count if gap and gap.pruned else 0,
    )


def figures_of(histories: Iterable[Sequence[Release]], *, until: datetime, since: datetime | None = None) -> Figures:
    """Sums up the releases that began in a period. Each of `histories` is all the releases of one workload."""
    return sum_up(map(tallies_of, histories), until=until, since=since)


def sum_up(workloads: Iterable[Sequence[Tally]], *, until: datetime, since: datetime | None = None) -> Figures:
    chosen: list[Tally] = []
    periods: list[_Period] = []
    for tallies in workloads:
        own = [each for each in tallies if each.start <= until and (since is None or since <= each.start)]
        chosen += own
        if period := _period(tallies, own, since):
            periods.append(period)
    made = [each for each in chosen if each.made]
    succeeded, failed = sum(each.good for each in made), sum(each.failed for each in made)
    rollouts = [each.rollout_seconds for each in made if each.rollout_seconds is not None]
    recoveries = [each.recovery_seconds for each in made if each.recovery_seconds is not None]
    return Figures(
        releases=len(made),
        succeeded=succeeded,
        failed=failed,
        rolled_back=sum(each.rolled_back for each in made),
        refused=sum(each.refused for each in chosen),
        adopted=sum(each.adopted for each in made),
        per_day=_per_day(periods, until),
        failure_rate=failed / (failed + succeeded) if failed + succeeded else None,
        median_rollout_seconds=median(rollouts) if rollouts else None,
        median_recovery_seconds=median(recoveries) if recoveries else None,
        recoveries=len(recoveries),
        missing=sum(each.missing for each in chosen),
        pruned=sum(each.pruned for each in chosen),
    )


def rollout_seconds(record: Record) -> float | None:
    """From binding to completion, without pauses. None unless the rollout was seen both under way and complete."""
    status, complete = record.status, record.status.condition(ConditionType.ROLLOUT_COMPLETE)
    if status.binding is None or complete is None or complete.status != "True":
        return None
    end = complete.last_transition_time
    steps = [(step, following) for step, following in pairwise(status.timeline) if step.time < end]
    adopted = is_adoption(record) or complete.reason == ConditionReason.ALREADY_ROLLED_OUT
    if adopted or all(step.phase in _NOT_UNDER_WAY for step, _ in steps):
        return None
    paused = sum(
        (min(following.time, end) - step.time).total_seconds()
        for step, following in steps
        if step.phase in PAUSE_PHASES
    )
    return max(0, (end - status.binding.time).total_seconds() - paused)


def release_rollout_seconds(release: Release) -> float | None:
    """That of its first record to have one, which saw the most of the rollout."""
    return next((seconds for seconds in map(rollout_seconds, release.records) if seconds is not None), None)


def recoveries_in(releases: Sequence[Release]) -> Iterator[Recovery]:
    """A success ends a run of failures, or its own stall. If it turns bad later, that begins another run."""
    failing_since: dict[str | None, datetime] = {}
    for release in releases:
        # Every run of a Job is another object, but a recreated Deployment makes a fresh start.
        line = "" if KINDS[release.records[0].spec.target.kind].runs_to_completion else release.workload_uid
        if _served(release) and (start := failing_since.pop(line, None) or _first_repaired_failure(release)):
            success = next((each for each in release.successes if finish_time(each) >= start), release.successes[0])
            # An adoption says when somebody looked, not when the workload recovered. But a rollback may start no Pod.
            if release.is_rollback or not is_adoption(success):
                yield Recovery(release, max(0, (finish_time(success) - start).total_seconds()))
        if release.failure:
            failing_since.setdefault(line, release.failure.time)


def _served(release: Release) -> bool:
    """Whether it succeeded, and was not known to be bad until afterwards."""
    failure = release.failure
    if not release.successes:
        return False
    return failure is None or failure.cause in _AFTER_SUCCESS or failure.time > finish_time(release.successes[0])


def _first_repaired_failure(release: Release) -> datetime | None:
    last_success = finish_time(release.successes[-1])
    times = (failure.time for each in release.governing for failure in failures_in(each))
    return min((time for time in times if time <= last_success), default=None)


def gaps_in(releases: Sequence[Release]) -> Iterator[Gap]:
    """Automatic records are numbered without gaps. Revisions are too, but not every one was ever recorded."""
    attempts: dict[str | None, int] = {}
    revisions: dict[str | None, int] = {}
    for release in releases:
        uid = release.workload_uid or release.records[0].spec.target.uid
        labels = (each.metadata.labels.get(ATTEMPT_LABEL, "") for each in release.records)
        numbers = [int(label) for label in labels if label.isdecimal()]
        if numbers:
            count = min(numbers) - attempts.get(uid, 0) - 1
        else:
            count = (release.revision or 0) - revisions.get(uid, 0) - 1
        if count > 0:
            yield Gap(release, count, pruned=bool(numbers))
        # An automatic record that is gone leaves no gap if a declared record of its release is still there.
        attempts[uid] = max(numbers, default=attempts.get(uid, 0) + max(0, count + 1))
        revisions[uid] = max(revisions.get(uid, 0), release.revision or 0)


class _Period(NamedTuple):
    """The time for which one workload's releases are all on record, and how many it holds."""

    start: datetime
    releases: int
    cut_by_retention: bool


def _period(tallies: Sequence[Tally], chosen: Sequence[Tally], since: datetime | None) -> _Period | None:
    starts = [each.start for each in chosen if each.made]
    if cuts := [each.start for each in chosen if each.pruned]:
        cut = max(cuts)
        return _Period(cut, sum(start >= cut for start in starts), cut_by_retention=True)
    if since and any(each.made and each.start < since for each in tallies):
        return _Period(since, len(starts), cut_by_retention=False)
    return _Period(min(starts), len(starts), cut_by_retention=False) if starts else None


def _per_day(periods: Sequence[_Period], until: datetime) -> float | None:
    """A workload whose earlier records were pruned adds the rate of the time that is left, if that is long enough."""
    whole = until - min((period.start for period in periods), default=until)
    if whole < SHORTEST_PERIOD:
        return None
    rate = 0.0
    for period in periods:
        own = until - period.start
        span = own if period.cut_by_retention and own >= SHORTEST_PERIOD else whole
        rate += period.releases / (span / timedelta(days=1))
    return rate
