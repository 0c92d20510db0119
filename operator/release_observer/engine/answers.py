"""Answers about a cluster's objects, each kept until something that it read has changed."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from release_observer.documents import Json
from release_observer.readiness.fields import labels_of, name_of
from release_observer.readiness.scene import Listing

# Of all readers together. One takes about 2 KB, and the largest set needs 2,000.
MOST_ANSWERS = 3000


class Read(NamedTuple):
    """One look-up. Only an object of that feed that has all the terms, before or after a change, can alter it."""

    feed: Hashable
    # A name, or labels as pairs, or nothing for a look at every object.
    terms: tuple[Hashable, ...] = ()


class NotedListing:
    """A feed's objects. Each look-up is added to `reads`."""

    def __init__(self, feed: Hashable, objects: Listing, reads: list[Read]) -> None:
        self._feed, self._objects, self._reads = feed, objects, reads

    def __iter__(self) -> Iterator[Json]:
        self._reads.append(Read(self._feed))
        return iter(self._objects)

    def get(self, name: str) -> Json | None:
        self._reads.append(Read(self._feed, (name,)))
        return self._objects.get(name)

    def labelled(self, labels: Mapping[str, Any]) -> list[Json]:
        self._reads.append(Read(self._feed, _pairs(labels)))
        return self._objects.labelled(labels)


class Answers:
    """Those of one reader."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Any, tuple[Read, ...]]] = {}
        # By feed, the terms of the objects that have changed since the last `get`.
        self._changed: dict[Hashable, set[Hashable]] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def get(self, key: Hashable) -> Any:
        """None if there is none that still holds."""
        if self._changed:
            self._kept = {key: kept for key, kept in self._kept.items() if not self._is_stale(kept[1])}
            self._changed.clear()
        kept = self._kept.get(key)
        return kept[0] if kept else None

    def keep(self, key: Hashable, answer: object, reads: Iterable[Read]) -> None:
        self._kept[key] = answer, tuple(set(reads))

    def note_change(self, feed: Hashable, versions: Iterable[Json]) -> None:
        """`versions` are one object before and after, as far as it existed."""
        if self._kept:
            for body in versions:
                self._changed.setdefault(feed, set()).update((name_of(body), *_pairs(labels_of(body))))

    def forget(self) -> None:
        self._kept, self._changed = {}, {}

    def _is_stale(self, reads: tuple[Read, ...]) -> bool:
        changed = self._changed
        return any(feed in changed and changed[feed].issuperset(terms) for feed, terms in reads)


class AnswerBudget:
    """Bounds the memory of a process's answers. Those that have been unused for longest are forgotten."""

    def __init__(self, most: int = MOST_ANSWERS) -> None:
        self._most = most
        # The last used is last.
        self._sizes: dict[Answers, int] = {}

    def used(self, answers: Answers) -> None:
        self._sizes.pop(answers, None)
        if answers:
            self._sizes[answers] = len(answers)
        while sum(self._sizes.values()) > self._most:
            oldest = next(iter(self._sizes))
            oldest.forget()
            del self._sizes[oldest]


def _pairs(labels: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    return tuple((key, str(value)) for key, value in labels.items())
