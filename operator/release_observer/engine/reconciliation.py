"""One pass over a workload: its snapshot, from the cache or live, and when the next pass is due."""

from dataclasses import dataclass, field
from datetime import datetime

from release_observer.kube.reads import LiveReader
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot


@dataclass(slots=True)
class Reconciliation:
    key: WorkloadKey
    reader: LiveReader
    # Whether a watch is in trouble, so that nothing may rest on the cache.
    blind: bool
    # Since when this engine has led, and watched the Pods without a gap.
    watching_since: datetime
    # From the cache until `read_live` is called. None if the workload does not exist.
    snapshot: Snapshot | None = None
    live: bool = False
    # Whether something was put off until the cache has caught up.
    deferred: bool = False
    # Whether a change of counts alone waits for the rate limiter.
    rate_limited: bool = False
    wake_at: datetime | None = None
    # The result of `spot_check`, once it has been made.
    cache_holds: bool | None = None
    errors: list[Exception] = field(default_factory=list)

    def clock(self) -> datetime:
        return self.reader.clock()

    @property
    def now(self) -> datetime:
        return self.snapshot.time if self.snapshot else self.clock()

    async def read_live(self) -> None:
        """One read serves all the records that were taken from the cache before it."""
        if not self.live:
            self.snapshot = await self.reader.read(self.key)
            self.live = True

    async def spot_check(self) -> bool:
        """Whether the cached snapshot's identity is the live one. If so, it gains the bodies that were read."""
        if self.cache_holds is None and self.snapshot:
            confirmed = await self.reader.confirm(self.snapshot)
            self.snapshot, self.cache_holds = confirmed or self.snapshot, confirmed is not None
        return bool(self.cache_holds)

    def requeue_at(self, moment: datetime | None) -> None:
        if moment and (self.wake_at is None or moment < self.wake_at):
            self.wake_at = moment
