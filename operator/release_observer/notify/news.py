"""The records and sets that are watched, and the messages that they amount to."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from release_observer.api.release_set import ReleaseSet
from release_observer.client.fleet.packed_sets import PackedSet
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.history.releases import releases_of
from release_observer.history.stored import load_all
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.list_watch import Handler
from release_observer.kube.resources import RECORDS, SETS, Resource
from release_observer.notify.messages import Message, messages_of
from release_observer.notify.outcomes import Attempt, attempts_of
from release_observer.workloads.objects import WorkloadKey

log = logging.getLogger(__name__)

# For about this long after its verdict, a release can regress or be rolled back.
_AFTERMATH = timedelta(days=1)


class _Namespace:
    def __init__(self) -> None:
        self.records: dict[WorkloadKey, dict[str, CachedRecord]] = {}
        # Those that are missing here are worked out at the next look.
        self.attempts: dict[WorkloadKey, list[Attempt]] = {}
        self.sets: dict[PackedSet, ReleaseSet | None] = {}


class News:
    def __init__(self) -> None:
        self._namespaces: dict[str, _Namespace] = defaultdict(_Namespace)
        # When each namespace next needs a look. None is at once.
        self._looks: dict[str, datetime | None] = {}
        self.changed = asyncio.Event()

    def handlers(self) -> dict[Resource, Handler]:
        """For the watches of one namespace, or of all."""
        return {
            RECORDS: Informer(store, self._set_record, kind=RECORDS.kind),
            SETS: Informer(PackedSet.of, self._set_set, kind=SETS.kind),
        }

    def next_look(self) -> datetime | None:
        return min(filter(None, self._looks.values()), default=None)

    def look(self, since: datetime, clock: Callable[[], datetime]) -> Iterator[list[Message]]:
        """The messages that are due, for each namespace in which some may be new."""
        self.changed.clear()
        for name in [name for name, time in self._looks.items() if time is None or time <= clock()]:
            del self._looks[name]
            try:
                messages = self._messages(name, since)
            except Exception:  # One bad object must not silence the other namespaces.
                log.exception("cannot work out the messages of namespace %s", name)
                continue
            now = clock()
            if later := [each.due for each in messages if each.due > now]:
                self._looks[name] = min(later)
            yield [each for each in messages if each.due <= now]

    def _messages(self, name: str, since: datetime) -> list[Message]:
        namespace, horizon = self._namespaces[name], since - _AFTERMATH
        if not (namespace.records or namespace.sets):
            del self._namespaces[name]
        for key in namespace.records.keys() - namespace.attempts.keys():
            records = namespace.records[key].values()
            recent = any(each.active or each.blocked or (each.finished or since) >= horizon for each in records)
            found = attempts_of(releases_of(load_all(records))) if recent else []
            namespace.attempts[key] = [each for each in found if _matters(each, horizon)]
        attempts = [each for found in namespace.attempts.values() for each in found]
        promised = {each.set_name for each in attempts}
        for packed, loaded in namespace.sets.items():
            matters = packed.name in promised or not packed.final or datetime.fromisoformat(packed.created) >= horizon
            namespace.sets[packed] = (loaded or packed.load()) if matters else None
        messages = messages_of(name, attempts, filter(None, namespace.sets.values()))
        return [each for each in messages if each.event.time >= since]

    def _set_record(self, delta: Delta[CachedRecord]) -> None:
        namespace, record = self._touch(delta.namespace), delta.new or delta.old
        assert record is not None
        records = namespace.records.setdefault(record.workload, {})
        records[record.uid] = record
        namespace.attempts.pop(record.workload, None)
        if delta.new is None:
            del records[record.uid]
        if not records:
            del namespace.records[record.workload]

    def _set_set(self, delta: Delta[PackedSet]) -> None:
        sets = self._touch(delta.namespace).sets
        if delta.old:
            del sets[delta.old]
        if delta.new:
            sets[delta.new] = None

    def _touch(self, name: str) -> _Namespace:
        self._looks[name] = None
        self.changed.set()
        return self._namespaces[name]


def _matters(attempt: Attempt, horizon: datetime) -> bool:
    return max([attempt.start, *(event.time for event in attempt.events.values())]) >= horizon
