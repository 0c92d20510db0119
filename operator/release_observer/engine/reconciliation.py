"""One pass over a workload: its snapshot, from the cache or live, and when the next pass is due."""

from dataclasses import dataclass, field
from datetime import datetime

from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import LiveReader
from release_observer.workloads.autoscalers import AUTOSCALERS, waker_of
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot


async def find_waker(client: Client, snapshot: Snapshot | None, timeout: float | None = None) -> str | None:
    """The autoscaler that can wake a workload that a live read found without Pods. It need not be readable."""
    if snapshot is None or snapshot.workload.desired or snapshot.workload.kind.one_pod_per_node:
        return None
    key, body = snapshot.workload.key, snapshot.bodies[snapshot.workload.uid]
    try:
        autoscalers = await client.items(AUTOSCALERS.path(key.namespace), timeout=timeout)
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        autoscalers = []
    return waker_of(key.kind, body, autoscalers)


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
    # See `Evidence.waker`.
    waker: str | None = None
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
            self.waker = await find_waker(self.reader.client, self.snapshot, self.reader.timeout)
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
