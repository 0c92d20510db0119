"""The workers: each takes a workload from the queue and does all that is due for it."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from release_observer.controller.automatic_records import AutomaticRecords
from release_observer.controller.metrics import Metrics
from release_observer.controller.writer import NotLeadingError
from release_observer.engine import attempt_tracker
from release_observer.engine.cache import Cache
from release_observer.engine.queue import WorkQueue
from release_observer.engine.reconciliation import Reconciliation
from release_observer.engine.status_updater import StatusUpdater
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.text import clean
from release_observer.workloads.objects import WorkloadKey

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.2
_LONGEST_RETRY_SECONDS = 30.0
_LONGEST_OUTAGE_RETRY_SECONDS = 5.0
# Timers run on the monotonic clock and deadlines on the wall clock, which can be stepped.
_LONGEST_SLEEP_SECONDS = 3600.0


class Reconciler:
    def __init__(
        self,
        client: Client,
        cache: Cache,
        queue: WorkQueue,
        verdicts: StatusUpdater,
        history: AutomaticRecords,
        metrics: Metrics,
        may_act: Callable[[], bool],
    ) -> None:
        """Whoever makes `may_act` true again must queue every workload."""
        self._client = client
        self._cache = cache
        self._queue = queue
        self._verdicts = verdicts
        self._history = history
        self._metrics = metrics
        self._may_act = may_act
        self._retry_seconds: dict[WorkloadKey, float] = {}

    async def work(self) -> None:
        while True:
            key = await self._queue.take()
            try:
                await self._visit(key)
            finally:
                self._queue.done(key)
            # A visit that writes nothing never waits, and a long run of those would hold up the watches.
            await asyncio.sleep(0)

    async def _visit(self, key: WorkloadKey) -> None:
        visit, started = Reconciliation(key, self._client), time.monotonic()
        if self._may_act():
            try:
                await self._verdicts.update(visit)
                await self._history.record_next_attempt(visit)
                await self._history.delete_expired(visit)
            except NotLeadingError:
                pass
            except Exception as error:  # One bad workload must not stop the others.
                visit.errors.append(error)
            self._verdicts.finish(visit)
            self._metrics.reconciled(time.monotonic() - started)

        now = datetime.now(UTC)
        if visit.errors:
            self._queue.set_timer(key, self._note_failure(key, visit.errors[0]))
            return
        self._retry_seconds.pop(key, None)
        if self._cache.tidy(key, now - attempt_tracker.MEMORY):
            visit.come_back_at(now + attempt_tracker.MEMORY)
        seconds = min((visit.wake_at - now).total_seconds(), _LONGEST_SLEEP_SECONDS) if visit.wake_at else None
        self._queue.set_timer(key, seconds)

    def _note_failure(self, key: WorkloadKey, error: Exception) -> float:
        """Returns how long to wait before the next try."""
        self._metrics.reconcile_failed()
        if key not in self._retry_seconds:
            bug = None if isinstance(error, ExplainedError) else error
            log.warning("will retry %s: %s", key, clean(str(error), 500), exc_info=bug)
        outage = isinstance(error, ApiError) and (error.transient or error.code in (401, 403))
        longest = _LONGEST_OUTAGE_RETRY_SECONDS if outage else _LONGEST_RETRY_SECONDS
        self._retry_seconds[key] = min(self._retry_seconds.get(key, _FIRST_RETRY_SECONDS / 2) * 2, longest)
        return self._retry_seconds[key]
