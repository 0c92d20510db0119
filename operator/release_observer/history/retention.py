"""Which of a workload's records are due to be deleted."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from release_observer.api.phases import Phase


@dataclass(frozen=True, slots=True)
class Retention:
    count: int = 20
    age: timedelta = timedelta(days=90)


class Entry(Protocol):
    @property
    def automatic(self) -> bool: ...
    @property
    def created(self) -> datetime: ...
    @property
    def attempt(self) -> int: ...
    @property
    def phase(self) -> Phase | None: ...
    @property
    def finished(self) -> datetime | None: ...
    @property
    def ttl_seconds(self) -> int | None: ...


AnyEntry = TypeVar("AnyEntry", bound=Entry)


def expiries(records: Iterable[AnyEntry], policy: Retention, *, live: bool) -> list[tuple[datetime, AnyEntry]]:
    """When each record that will ever be deleted falls due. `live` says whether the workload exists."""
    newest_first = sorted(records, key=lambda record: (record.created, record.attempt), reverse=True)
    history = [record for record in newest_first if record.automatic]
    last_good = next((record for record in history if record.phase == Phase.SUCCEEDED), None)
    due = [
        (record.finished + timedelta(seconds=record.ttl_seconds), record)
        for record in newest_first
        if not record.automatic and record.finished and record.ttl_seconds is not None
    ]
    for position, record in enumerate(history):
        # The latest record would only be made again.
        if record.finished is None or (live and (position == 0 or record is last_good)):
            continue
        life = policy.age if record.ttl_seconds is None else timedelta(seconds=record.ttl_seconds)
        due.append((record.finished + (life if position < policy.count else timedelta()), record))
    return due
