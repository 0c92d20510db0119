"""Where the engine keeps the verdicts that it reaches."""

import uuid
from collections.abc import Callable
from datetime import datetime
from typing import Protocol

from release_observer.api.base import whole_second
from release_observer.api.record import Record
from release_observer.api.status import Status
from release_observer.documents import Json
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord, store


class NotLeadingError(Exception):
    """A store refuses to write, because another replica may be writing by now."""


class RecordStore(Protocol):
    async def write_status(self, cached: CachedRecord, record: Record, status: Status) -> bool:
        """Store the status, and tell the cache. False if the record has changed or gone since it was read."""


class MemoryStore:
    """Records that exist only in this process. They are judged like any other, and are no part of history."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._entries: dict[str, tuple[CachedRecord, Record, Callable[[Record], None]]] = {}

    def add(self, record: Record, on_status: Callable[[Record], None]) -> None:
        """Replaces a record with the same UID. `on_status` gets the record after each change, and must not block."""
        self._put(record, on_status, notify=True)

    def remove(self, uid: str) -> None:
        if entry := self._entries.pop(uid, None):
            self._cache.set_record(entry[0], None)

    async def write_status(self, cached: CachedRecord, record: Record, status: Status) -> bool:
        entry = self._entries.get(cached.uid)
        if entry is None or entry[0] is not cached:
            return False
        # Not `record`, which came through the cache and so lacks most annotations.
        _, whole, on_status = entry
        written = whole.model_copy(update={"status": status})
        self._put(written, on_status, notify=False)
        on_status(written)
        return True

    def _put(self, record: Record, on_status: Callable[[Record], None], *, notify: bool) -> None:
        entry, new = self._entries.get(record.metadata.uid), store(record.to_json(), in_memory=True)
        self._entries[new.uid] = new, record, on_status
        self._cache.set_record(entry[0] if entry else None, new, notify=notify)


def as_created(draft: Json, now: datetime) -> Record:
    """The record that the API server would make of the draft."""
    uid, given = str(uuid.uuid4()), draft["metadata"]
    stamped = {"uid": uid, "resourceVersion": "1", "generation": 1, "creationTimestamp": whole_second(now)}
    name = given.get("name") or given["generateName"] + uid[:5]
    return Record.model_validate({**draft, "metadata": {**given, **stamped, "name": name}})
