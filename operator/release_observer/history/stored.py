"""History from records and sets that are stored compactly: a few plain fields, and a model that is costly to load."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.history.releases import releases_of, restorable

# Two releases, each with a declared and an automatic record.
_FIRST_BATCH = 4
_KEPT_AT_EACH_END = 10


class Stored(Protocol):
    @property
    def uid(self) -> str: ...
    @property
    def resource_version(self) -> int: ...
    @property
    def created(self) -> datetime: ...
    @property
    def finished(self) -> datetime | None:
        """None while it is open."""

    @property
    def created_by(self) -> str | None:
        """The command that made it."""


class StoredRecord(Stored, Protocol):
    @property
    def automatic(self) -> bool: ...
    @property
    def ttl_seconds(self) -> int | None: ...
    @property
    def attempt(self) -> int:
        """An automatic record's place in its workload's history."""

    @property
    def dormant(self) -> bool:
        """Whether no change to the workload can change its status any more."""

    @property
    def template(self) -> Hashable | None:
        """Equal for records of the same Pod template."""

    def load(self) -> Record: ...


class StoredSet(Stored, Protocol):
    def load(self) -> ReleaseSet: ...


def age_order(stored: StoredRecord) -> tuple[datetime, int, int]:
    # Creation times are whole seconds.
    return stored.created, stored.attempt, stored.resource_version


def thinned(records: Iterable[StoredRecord]) -> list[StoredRecord]:
    """Of each template's declared records, only the first and the last few. Any number can watch one release."""
    kept: list[StoredRecord] = []
    declared: dict[Hashable, list[StoredRecord]] = defaultdict(list)
    for stored in records:
        (kept if stored.automatic else declared[stored.template]).append(stored)
    for group in declared.values():
        # Not by age_order, which a write can change.
        group.sort(key=lambda stored: (stored.created, stored.uid))
        kept += group[:_KEPT_AT_EACH_END] + group[_KEPT_AT_EACH_END:][-_KEPT_AT_EACH_END:]
    return kept


def load_all(records: Iterable[StoredRecord]) -> list[Record]:
    """One that cannot be read is left out, so that it stops no other."""
    loaded = []
    for stored in records:
        with suppress(ValueError):
            loaded.append(stored.load())
    return loaded


def load_present(records: Collection[StoredRecord]) -> list[Record]:
    """The records of a workload's present and latest attempts. Most of the rest is history, and is not loaded."""
    history = heapq.nlargest(_FIRST_BATCH, (each for each in records if each.dormant), key=age_order)
    live = [each for each in records if not each.dormant]
    # What was over before every live record began cannot be later than they are.
    oldest = min((each.created for each in live), default=None)
    return load_all(live + [each for each in history if oldest is None or each.created >= oldest])


def load_recent(records: Iterable[StoredRecord]) -> list[Record]:
    """A workload's newest records, as far back as it takes to know its last good release and the one to return to."""
    rest, size = sorted(records, key=age_order), _FIRST_BATCH
    loaded: list[Record] = []
    templates: set[Hashable] = set()
    while rest:
        rest, batch = rest[:-size], rest[-size:]
        loaded += load_all(batch)
        templates |= {stored.template for stored in batch} - {None}
        # An older record of the same template is either of the same attempt, or may make this one a rollback.
        if rest and not any(stored.template in templates for stored in rest):
            good = restorable(releases_of(loaded))
            if len({release.template_digest for release in good if release.workload_uid == good[0].workload_uid}) > 1:
                break
        size = len(loaded) or size
    return loaded
