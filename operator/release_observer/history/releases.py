"""Pure: a workload's records as releases, and the figures that sum them up."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from release_observer.api.phases import ConditionType, Phase
from release_observer.api.record import Record

_FAILURE_PHASES = (Phase.STALLED, Phase.TIMED_OUT, Phase.REJECTED, Phase.ABANDONED)
_DAY_SECONDS = 86400


@dataclass(frozen=True)
class Release:
    """One attempt, with every record of it, oldest first."""

    records: tuple[Record, ...]

    @property
    def record(self) -> Record:
        """The one that speaks for the release. An automatic record's success does not answer for declared checks."""
        checked = [record for record in self.records if record.spec.acceptance]
        settled = [record for record in self.records if record.spec.settle_seconds]
        return min(
            checked or settled or self.records,
            key=lambda record: (
                record.status.phase != Phase.REJECTED,
                record.status.phase != Phase.SUCCEEDED,
                record.spec.origin != "Declared",
            ),
        )

    @property
    def start(self) -> datetime:
        return self.records[0].metadata.creation_timestamp

    @property
    def revision(self) -> int | None:
        return self.record.status.binding.revision if self.record.status.binding else None

    @property
    def reached_workload(self) -> bool:
        return self.record.status.binding is not None

    @property
    def rolled_back(self) -> bool:
        return any(record.spec.decision and record.spec.decision.action == "Rollback" for record in self.records)

    @property
    def good(self) -> bool:
        return self.record.status.phase == Phase.SUCCEEDED and not self.rolled_back

    @property
    def failure_time(self) -> datetime | None:
        """When it was first known to be bad; None for a release that is good, or of which nothing bad is known."""
        if self.good or not self.reached_workload:
            return None
        status = self.record.status
        first = next((entry.time for entry in status.timeline if entry.phase in _FAILURE_PHASES), None)
        # A decision carries no time, and what was rolled back did harm from when it was out.
        return first or (
            (status.finish_time if status.phase == Phase.SUCCEEDED else self.start) if self.rolled_back else None
        )

    @property
    def rollout_seconds(self) -> float | None:
        """Until completion. Unknown if the rollout was over before any record of it existed."""
        times = [
            (condition.last_transition_time - self.start).total_seconds()
            for record in self.records
            if (condition := record.status.condition(ConditionType.ROLLOUT_COMPLETE))
            and condition.status == "True"
            and "AlreadyRolledOut" not in (record.status.reason, condition.reason)
        ]
        return max(0, min(times)) if times else None


@dataclass(frozen=True, kw_only=True)
class Summary:
    releases: int
    succeeded: int
    failed: int
    refused: int
    per_day: float | None
    failure_rate: float | None
    median_rollout_seconds: float | None
    median_recovery_seconds: float | None
    recoveries: int


def releases_of(records: Iterable[Record]) -> list[Release]:
    """Oldest first."""
    attempts: dict[Hashable, list[Record]] = defaultdict(list)
    for record in sorted(records, key=_age):
        attempts[_attempt(record)].append(record)
    releases = [Release(tuple(group)) for group in attempts.values()]
    # A release may be recorded only after its successor was, so where numbers can tell the order, they do.
    places: dict[str, list[int]] = defaultdict(list)
    for place, release in enumerate(releases):
        if release.revision and release.record.status.binding:
            places[release.record.status.binding.uid].append(place)
    for taken in places.values():
        by_number = sorted((releases[place] for place in taken), key=lambda release: release.revision or 0)
        for place, release in zip(taken, by_number, strict=True):
            releases[place] = release
    return releases


def release_of(record: Record, releases: Sequence[Release]) -> Release:
    uid = record.metadata.uid
    found = (release for release in releases if any(other.metadata.uid == uid for other in release.records))
    return next(found, Release((record,)))


def last_good(releases: Sequence[Release]) -> Release | None:
    return next((release for release in reversed(releases) if release.good), None)


def rollback_target(record: Record, releases: Sequence[Release]) -> Record | None:
    """The last good release that the record's workload could return to."""
    binding = record.status.binding
    for release in reversed(releases):
        other = release.record.status.binding
        if binding and other and release.good and other.uid == binding.uid:
            earlier = binding.revision is None or (other.revision or 0) < binding.revision
            if earlier and other.template_digest != binding.template_digest:
                return release.record
    return None


def summarise(releases: Sequence[Release], now: datetime) -> Summary:
    made = [release for release in releases if release.reached_workload]
    succeeded = sum(release.good for release in made)
    failed = sum(release.failure_time is not None for release in made)
    rollouts = [seconds for release in made if (seconds := release.rollout_seconds) is not None]
    recoveries = _recoveries(made)
    # At least a day, or three releases in the first ten minutes would read as hundreds a day.
    days = max(1, (now - min(release.start for release in made)).total_seconds() / _DAY_SECONDS) if made else 1
    return Summary(
        releases=len(made),
        succeeded=succeeded,
        failed=failed,
        refused=sum(release.record.spec.refusal is not None for release in releases),
        per_day=len(made) / days if made else None,
        failure_rate=failed / (failed + succeeded) if failed + succeeded else None,
        median_rollout_seconds=median(rollouts) if rollouts else None,
        median_recovery_seconds=median(recoveries) if recoveries else None,
        recoveries=len(recoveries),
    )


def _recoveries(releases: Sequence[Release]) -> list[float]:
    """From the first of a run of failures to the next good release."""
    seconds, broken_since = [], None
    for release in releases:
        broken_since = broken_since or release.failure_time
        if broken_since and release.good and (finish := release.record.status.finish_time):
            seconds.append(max(0, (finish - broken_since).total_seconds()))
            broken_since = None
    return seconds


def _age(record: Record) -> tuple[datetime, int, str]:
    binding = record.status.binding
    generation = binding.generation if binding else record.spec.intent.generation
    return record.metadata.creation_timestamp, generation or 0, record.metadata.name


def _attempt(record: Record) -> Hashable:
    binding = record.status.binding
    if binding is None:
        return record.metadata.uid
    if binding.revision_uid is None:
        return binding.uid, binding.template_digest
    return binding.uid, binding.revision_uid, binding.revision
