"""What the metrics read from the running operator."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Protocol

from release_observer.engine.cached_record import CachedRecord
from release_observer.history.stored import StoredSet
from release_observer.workloads.objects import Workload, WorkloadKey


class MetricsSource(Protocol):
    def leading(self) -> bool: ...

    def ready(self) -> bool: ...

    def records_by_workload(self) -> Iterable[tuple[WorkloadKey, Collection[CachedRecord]]]: ...

    def sets(self) -> Iterable[StoredSet]: ...

    def now(self) -> datetime:
        """By the API server's clock."""

    def clock_skew(self) -> float:
        """The local clock minus the API server's, in seconds."""

    def workload(self, key: WorkloadKey, /) -> Workload | None: ...

    def queue_depth(self) -> int: ...

    def watch_states(self) -> Iterable[tuple[str, bool, float]]:
        """For each resource: its plural, whether its watch is healthy, and the Unix time of its last good contact."""

    def cache_sizes(self) -> Mapping[str, int]: ...
