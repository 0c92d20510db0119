"""One visit to a workload: its views from the cache and live, and when to come back."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from release_observer.kube.client import Client
from release_observer.kube.reads import read_snapshot, still_holds
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot

_READ_SECONDS = 10.0


@dataclass(slots=True)
class Reconciliation:
    key: WorkloadKey
    client: Client
    # From the cache until `read_live` is called. None if the workload does not exist.
    snapshot: Snapshot | None = None
    live: bool = False
    # Whether something was put off until the cache has caught up.
    deferred: bool = False
    # Whether a change of counts alone waits for its turn.
    awaits_turn: bool = False
    wake_at: datetime | None = None
    # The result of `spot_check`, once it has been made.
    cache_holds: bool | None = None
    errors: list[Exception] = field(default_factory=list)

    @property
    def now(self) -> datetime:
        return self.snapshot.time if self.snapshot else datetime.now(UTC)

    async def read_live(self) -> None:
        """One read serves all the records that were taken from the cache before it."""
        if not self.live:
            self.snapshot = await read_snapshot(self.client, self.key, timeout=_READ_SECONDS)
            self.live = True

    async def spot_check(self) -> bool:
        if self.cache_holds is None and self.snapshot:
            self.cache_holds = await still_holds(self.client, self.snapshot, timeout=_READ_SECONDS)
        return bool(self.cache_holds)

    def come_back_at(self, moment: datetime | None) -> None:
        if moment and (self.wake_at is None or moment < self.wake_at):
            self.wake_at = moment
