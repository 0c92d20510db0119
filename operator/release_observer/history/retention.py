"""When records are due to be deleted."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import TypeVar

from release_observer.api.record import Record
from release_observer.history.releases import Release, releases_of, restorable, rollback_target
from release_observer.history.stored import Stored, StoredRecord, age_order, load_recent

AnyRecord = TypeVar("AnyRecord", bound=StoredRecord)


@dataclass(frozen=True, slots=True)
class Retention:
    """How many of a workload's records are kept, and for how long after their verdicts."""

    count: int = 20
    age: timedelta = timedelta(days=90)
    # Whether it covers what every command makes, and not only what `run` and selector sets do.
    commands: bool = False

    def covers(self, stored: Stored) -> bool:
        """Whether it applies to a set or a declared record."""
        return stored.created_by is not None and (self.commands or stored.created_by in ("run", "set"))

    def life(self, stored: StoredRecord, newer: int) -> timedelta:
        if newer >= self.count:
            return timedelta()
        return self.age if stored.ttl_seconds is None else timedelta(seconds=stored.ttl_seconds)


def expiries(
    records: Iterable[AnyRecord], policy: Retention, *, live: bool, now: datetime
) -> list[tuple[datetime, AnyRecord]]:
    """When each of a workload's records falls due. `live` says whether the workload exists.

    No record is loaded unless one is due, so a time after `now` only says when to ask again.
    """
    newest_first = sorted(records, key=age_order, reverse=True)
    by_ttl: list[tuple[datetime, AnyRecord]] = []
    by_policy: list[tuple[datetime, AnyRecord]] = []
    # Automatic, declared and read-only records are counted apart, so that reruns never push history out.
    newer: Counter[tuple[bool, bool]] = Counter()
    for stored in newest_first:
        if not stored.automatic and (ttl := _ttl_expiry(stored)):
            by_ttl.append((ttl, stored))
        elif stored.automatic or policy.covers(stored):
            position = newer[stored.automatic, stored.read_only]
            newer[stored.automatic, stored.read_only] += 1
            # The latest automatic record would only be made again, and the latest declared one may still alert.
            if stored.finished and not (live and position == 0 and not stored.read_only):
                by_policy.append((stored.finished + policy.life(stored, position), stored))
    if live and any(moment <= now for moment, _ in by_policy):
        due = {stored.uid for moment, stored in by_policy if moment <= now}
        kept = _needed(load_recent(newest_first), due)
        by_policy = [(moment, stored) for moment, stored in by_policy if stored.uid not in kept]
    return by_ttl + by_policy


def _ttl_expiry(stored: StoredRecord) -> datetime | None:
    if stored.finished is None or stored.ttl_seconds is None:
        return None
    return stored.finished + timedelta(seconds=stored.ttl_seconds)


def _needed(records: Sequence[Record], due: Collection[str]) -> set[str]:
    """The UIDs of records that must stay, so that deleting those that are due changes no rollback target."""
    releases = releases_of(records)
    good = restorable(releases)
    # After a rollback the two last good releases have one template, and the release to return to is a third.
    target = good and good[0].success and rollback_target(good[0].success, releases)
    needed = {
        record.metadata.uid
        for release in good
        if release in good[:2] or any(record is target for record in release.records)
        for record in release.records
        if record is release.success or record.spec.origin == "Automatic"
    }
    while True:
        left = releases_of(each for each in records if each.metadata.uid not in due or each.metadata.uid in needed)
        evidence = _lost_evidence(left, releases)
        if evidence <= needed:
            return needed
        needed |= evidence


def _lost_evidence(left: Sequence[Release], releases: Sequence[Release]) -> set[str]:
    """The records behind each release that would be judged differently: its own, and those that show a rollback."""
    judged = {record.metadata.uid: (release.good, release.was_down) for release in left for record in release.records}
    numbered = [release for release in releases if release.revision]
    restored = {release: successor.template_digest for release, successor in pairwise(numbered)}
    return {
        record.metadata.uid
        for release in numbered
        if any(
            judged.get(each.metadata.uid) not in (None, (release.good, release.was_down)) for each in release.records
        )
        for other in numbered
        if other is release or other.template_digest == restored.get(release)
        for record in other.records
    }
