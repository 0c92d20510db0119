"""The engine: watches fill the cache, changes queue their workload, and workers reconcile its records."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Generic, TypeVar

from release_observer.engine import attempt_tracker
from release_observer.engine.cache import Cache, Clock
from release_observer.engine.informers import Informers, OnInvalid, namespaced_informers
from release_observer.engine.queue import WorkQueue
from release_observer.engine.reconciliation import Reconciliation
from release_observer.engine.status_updater import StatusUpdater
from release_observer.engine.store import NotLeadingError, RecordStore
from release_observer.engine.warning_events import WarningEvents
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.reads import LiveReader
from release_observer.kube.resources import PODS
from release_observer.kube.tasks import race
from release_observer.text import clean
from release_observer.workloads.objects import WorkloadKey

log = logging.getLogger(__name__)

Store = TypeVar("Store", bound=RecordStore)
Step = Callable[[Reconciliation], Awaitable[None]]

_WORKERS = 16
# The rest are kept for the other namespaces.
_WORKERS_PER_NAMESPACE = 12
# A worker that waits longer holds up other workloads, while a later try costs nothing.
_READ_SECONDS = 10.0
_MERGE_SECONDS_PER_POD = 0.002
_FIRST_RETRY_SECONDS = 0.2
_LONGEST_RETRY_SECONDS = 30.0
_LONGEST_OUTAGE_RETRY_SECONDS = 5.0
# Timers run on the monotonic clock and deadlines on the wall clock, which can be stepped.
_LONGEST_SLEEP_SECONDS = 3600.0


class Engine(Generic[Store]):
    """The same for the operator and for a command. The caller runs the watches, and tells `require` of them."""

    def __init__(
        self,
        client: Client,
        clock: Clock,
        open_store: Callable[[Cache], Store],
        *,
        leading: Callable[[], bool] = lambda: True,
        track_all: bool = False,
    ) -> None:
        """Whoever changes the answer of `leading` must call `on_leadership`."""
        self.queue = WorkQueue[WorkloadKey](_WORKERS_PER_NAMESPACE)
        self.cache = Cache(self.queue.add, self._add_soon, clock, track_all=track_all)
        self.store = open_store(self.cache)
        self._warnings = WarningEvents(client, self.cache.key_of, self._add_soon)
        self.status_updater = StatusUpdater(self.cache, self.store, self._warnings)
        self._reader = LiveReader(client, clock, _READ_SECONDS)
        self._clock = clock
        self._leading = leading
        self._leading_since = 0.0
        # By namespace, and under None those of the whole cluster.
        self._watches: dict[str | None, list[ListWatch]] = {}
        self._retry_seconds: dict[WorkloadKey, float] = {}

    def informers(self, on_invalid: OnInvalid = lambda _: None) -> Informers:
        """New informers for the workloads, revisions and Pods of one namespace, or of all."""
        return namespaced_informers(self.cache, on_invalid)

    def require(self, watch: ListWatch) -> None:
        """Judge nothing in the watch's namespace while it is being listed. Its `on_listed` must call `resume`."""
        self._watches.setdefault(watch.namespace, []).append(watch)

    def may_act(self, namespace: str) -> bool:
        return self._leading() and self._is_listed(namespace)

    def resume(self, namespace: str | None = None) -> None:
        """Queue every workload of one namespace, or of all, if its lists are complete."""
        if self._is_listed(namespace):
            for key in self.cache.wanted_keys(namespace):
                self.queue.add(key)

    def on_leadership(self, leading: bool) -> None:
        if leading:
            self._leading_since = asyncio.get_running_loop().time()
            self.resume()
        else:
            self._warnings.close()

    async def run(
        self, steps: Sequence[Step] = (), on_done: Callable[[float, Exception | None], None] = lambda *_: None
    ) -> None:
        """Reconcile until cancelled. `steps` follow the statuses, and `on_done` gets each duration and error."""
        try:
            await race(*(self._work([self.status_updater.update, *steps], on_done) for _ in range(_WORKERS)))
        finally:
            self._warnings.close()

    def _add_soon(self, key: WorkloadKey) -> None:
        """A reconciliation takes time in step with the Pods, so a large workload's changes are merged for longer."""
        workload = self.cache.workload(key)
        self.queue.add_soon(key, workload.desired * _MERGE_SECONDS_PER_POD if workload else 0.0)

    def _watches_of(self, namespace: str | None) -> list[ListWatch]:
        return [watch for scope in {None, namespace} for watch in self._watches.get(scope, ())]

    def _is_listed(self, namespace: str | None) -> bool:
        return all(watch.listed.is_set() for watch in self._watches_of(namespace))

    async def _work(self, steps: Sequence[Step], on_done: Callable[[float, Exception | None], None]) -> None:
        loop = asyncio.get_running_loop()
        while True:
            key = await self.queue.take()
            try:
                started = loop.time()
                sync = self._begin(key, started)
                if self.may_act(key.namespace):
                    await self._reconcile(sync, steps)
                    on_done(loop.time() - started, next(iter(sync.errors), None))
                self.queue.set_timer(key, self._back_off(key, sync.errors[0]) if sync.errors else self._rest(sync))
            finally:
                self.queue.done(key)
            # A reconciliation that writes nothing never waits, and a long run of those would hold up the watches.
            await asyncio.sleep(0)

    def _begin(self, key: WorkloadKey, loop_time: float) -> Reconciliation:
        watches = self._watches_of(key.namespace)
        since = max([self._leading_since, *(watch.unbroken_since for watch in watches if watch.resource == PODS)])
        blind = any(watch.trouble or (watch.unavailable and watch.resource.kind == key.kind) for watch in watches)
        return Reconciliation(key, self._reader, blind, self._clock() - timedelta(seconds=loop_time - since))

    async def _reconcile(self, sync: Reconciliation, steps: Sequence[Step]) -> None:
        try:
            for step in steps:
                await step(sync)
        except NotLeadingError:
            pass
        except Exception as error:  # One bad workload must not stop the others.
            sync.errors.append(error)
        self.status_updater.finish(sync)

    def _rest(self, sync: Reconciliation) -> float | None:
        """The seconds until the workload needs another look, if it ever does."""
        self._retry_seconds.pop(sync.key, None)
        now = self._clock()
        if self.cache.tidy(sync.key, now - attempt_tracker.MEMORY):
            sync.requeue_at(now + attempt_tracker.MEMORY)
        return min((sync.wake_at - now).total_seconds(), _LONGEST_SLEEP_SECONDS) if sync.wake_at else None

    def _back_off(self, key: WorkloadKey, error: Exception) -> float:
        """The seconds until the next try."""
        if key not in self._retry_seconds:
            bug = None if isinstance(error, ExplainedError) else error
            log.warning("will retry %s: %s", key, clean(str(error), 500), exc_info=bug)
        outage = isinstance(error, ApiError) and (error.transient or error.code in (401, 403))
        longest = _LONGEST_OUTAGE_RETRY_SECONDS if outage else _LONGEST_RETRY_SECONDS
        self._retry_seconds[key] = min(self._retry_seconds.get(key, _FIRST_RETRY_SECONDS / 2) * 2, longest)
        return self._retry_seconds[key]
