"""History from records and sets that are stored compactly: a few plain fields, and a model that is costly to load."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from typing import Protocol
from weakref import WeakKeyDictionary

from release_observer.api.names import READ_ONLY_LABEL, STEP_LABEL
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.evaluation.identity.current import is_replaced
from release_observer.history.failures import failures_in, regression_in
from release_observer.history.releases import releases_of, restorable

# Two releases, each with a declared and an automatic record.
_FIRST_BATCH = 4
_NEVER = datetime.max.replace(tzinfo=UTC)
_gists: "WeakKeyDictionary[StoredRecord, int]" = WeakKeyDictionary()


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
    def read_only(self) -> bool:
        """Whether its command only read the workload, so that it is no part of the history."""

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


def without_repeats(records: Iterable[StoredRecord]) -> list[StoredRecord]:
    """The same history from fewer records, since any number can watch one release.

    Of records that say the same, and ended with no other verdict between them, only the first and the last matter.
    """
    kept: list[StoredRecord] = []
    by_template: dict[Hashable, list[StoredRecord]] = defaultdict(list)
    for stored in records:
        by_template[stored.template].append(stored)
    for group in by_template.values():
        if len(group) <= _FIRST_BATCH:
            kept += group
            continue
        group.sort(key=lambda each: (each.finished or _NEVER, _gist(each), each.created, each.uid))
        for _, alike in groupby(group, _gist):
            first, *others = alike
            kept += [first, *others[-1:]]
    return kept


def _gist(stored: StoredRecord) -> int:
    """Equal for records that differ only in their names and times."""
    if stored not in _gists:
        _gists[stored] = hash(tuple(map(_facts, load_all([stored]))))
    return _gists[stored]


def _facts(record: Record) -> Hashable:
    spec, status, binding = record.spec, record.status, record.status.binding
    attempt = binding and (binding.uid, binding.revision, binding.revision_uid, is_replaced(record))
    asked = spec.model_dump_json(include={"origin", "settle_seconds", "acceptance", "decision"})
    failures = tuple(failure.cause for failure in failures_in(record))
    marks = (READ_ONLY_LABEL in record.metadata.labels, STEP_LABEL in record.metadata.labels)
    return attempt, asked, status.phase, status.reason, failures, bool(regression_in(record)), marks


def load_all(records: Iterable[StoredRecord]) -> list[Record]:
    """One that cannot be read is left out, so that it stops no other."""
    loaded = []
    for stored in records:
        with suppress(ValueError):
            loaded.append(stored.load())
    return loaded


def load_present(records: Collection[StoredRecord]) -> list[Record]:
    """The records of a workload's present and latest attempts. Most of the rest is history, and is not loaded."""
    records = [each for each in records if not each.read_only]
    history = heapq.nlargest(_FIRST_BATCH, (each for each in records if each.dormant), key=age_order)
    live = [each for each in records if not each.dormant]
    # What was over before every live record began cannot be later than they are.
    oldest = min((each.created for each in live), default=None)
    return load_all(live + [each for each in history if oldest is None or each.created >= oldest])


def load_recent(records: Iterable[StoredRecord]) -> list[Record]:
    """A workload's newest records, as far back as it takes to know its last good release and the one to return to."""
    rest, size = sorted((each for each in records if not each.read_only), key=age_order), _FIRST_BATCH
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
