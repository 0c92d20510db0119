"""Where the engine keeps the verdicts that it reaches."""

from typing import Protocol

from release_observer.api.record import Record
from release_observer.api.status import Status
from release_observer.engine.cached_record import CachedRecord


class RecordStore(Protocol):
    async def write_status(self, stored: CachedRecord, record: Record, status: Status) -> bool:
        """Store the status. False if the record has changed or gone since it was read."""
