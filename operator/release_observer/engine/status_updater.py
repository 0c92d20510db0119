"""Bringing the status of a workload's records up to date."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.rate_limiter import RateLimiter
from release_observer.engine.reconciliation import Reconciliation
from release_observer.engine.store import RecordStore
from release_observer.engine.warning_events import WarningEvents
from release_observer.evaluation import pauses
from release_observer.evaluation.confirmation import (
    is_cosmetic,
    needs_live_read,
    precedes_its_workload,
    spot_check_suffices,
)
from release_observer.evaluation.evaluate import Evaluation, evaluate
from release_observer.evaluation.verdict import Evidence
from release_observer.kube.client import ApiError
from release_observer.workloads.objects import WorkloadKey

# Counts change many times a second in a rollout, and nobody reads that fast.
_COSMETIC_INTERVAL_SECONDS = 1.0
# For all workloads together: in a burst of releases, the API server is needed for the verdicts.
_COSMETIC_TURNS_PER_SECOND = 10
_CACHE_LAG_SECONDS = 1.0
_RECORDS_PER_BREATH = 10


class StatusUpdater:
    def __init__(self, cache: Cache, store: RecordStore, warnings: WarningEvents, blind: Callable[[], bool]) -> None:
        self._cache = cache
        self._store = store
        self._warnings = warnings
        self._blind = blind
        self._cosmetic_turns = RateLimiter(_COSMETIC_TURNS_PER_SECOND)
        self._last_write: dict[WorkloadKey, float] = {}
        self._lagging_since: dict[WorkloadKey, float] = {}

    async def update(self, visit: Reconciliation) -> None:
        key = visit.key
        awake = [stored for stored in self._cache.records(key) if not stored.dormant]
        if not self._warnings.is_followed(key) and any(stored.blocked for stored in awake):
            await self._warnings.catch_up(key)
        visit.snapshot, visit.live = self._cache.snapshot(key), False

        quiet_for = self._last_write.get(key, 0.0) + _COSMETIC_INTERVAL_SECONDS - time.monotonic()
        evidence = self._evidence(visit, awake)
        in_flight = False
        for position, stored in enumerate(awake, start=1):
            try:
                # One at a time: a thousand loaded records would take 25 MiB.
                record = stored.load()
                if not visit.live and precedes_its_workload(record, visit.snapshot) and self._defer(visit):
                    continue
                outcome = evaluate(record, evidence, visit.now)
                if outcome.status != record.status and not await self._is_confirmed(visit, record, outcome):
                    await visit.read_live()
                    evidence = self._evidence(visit, awake)
                    outcome = evaluate(record, evidence, visit.now)
                in_flight |= _is_in_flight(outcome)
                await self._commit(visit, stored, record, outcome, quiet_for)
            except ApiError as error:
                if error.transient or error.code in (401, 403):
                    raise
                visit.errors.append(error)
            except (ArithmeticError, LookupError, ValueError) as error:  # One bad record must not stop the others.
                visit.errors.append(error)
            if position % _RECORDS_PER_BREATH == 0:
                await asyncio.sleep(0)

        if in_flight:
            self._warnings.follow(key)
        else:
            self._warnings.unfollow(key)
            self._last_write.pop(key, None)

    def cache_lags(self, visit: Reconciliation) -> bool:
        """Whether to give the watch a moment to deliver what a live read has shown, and the states on the way to it."""
        cached, live = self._cache.workload(visit.key), visit.snapshot.workload if visit.snapshot else None
        if cached is None:
            behind = live is not None
        else:
            behind = live is None or live.uid != cached.uid or live.generation > cached.generation
        return behind and self._defer(visit)

    def finish(self, visit: Reconciliation) -> None:
        if not visit.deferred:
            self._lagging_since.pop(visit.key, None)
        if not visit.awaits_turn:
            self._cosmetic_turns.release(visit.key)

    def _must_wait(self, visit: Reconciliation, quiet_for: float) -> bool:
        """Whether a change of counts alone is left for later."""
        if quiet_for > 0:
            visit.come_back_at(datetime.now(UTC) + timedelta(seconds=quiet_for))
            return True
        visit.awaits_turn = self._cosmetic_turns.must_wait(visit)
        return visit.awaits_turn

    def _defer(self, visit: Reconciliation) -> bool:
        """False once the cache has had its moment."""
        since = self._lagging_since.setdefault(visit.key, time.monotonic())
        remaining = since + _CACHE_LAG_SECONDS - time.monotonic()
        if remaining > 0:
            visit.come_back_at(datetime.now(UTC) + timedelta(seconds=remaining))
            visit.deferred = True
        return remaining > 0

    async def _is_confirmed(self, visit: Reconciliation, record: Record, outcome: Evaluation) -> bool:
        snapshot = visit.snapshot
        if visit.live or self._blind():
            return visit.live
        if not needs_live_read(record, outcome.status, snapshot):
            return True
        return bool(snapshot and spot_check_suffices(record, outcome.status, snapshot) and await visit.spot_check())

    def _evidence(self, visit: Reconciliation, records: list[CachedRecord]) -> Evidence:
        snapshot, tracker = visit.snapshot, self._cache.tracker(visit.key)
        attempts = self._cache.attempts(visit.key, snapshot)
        if snapshot is None:
            return Evidence(None, attempts)
        own = (stored for stored in records if stored.workload_uid == snapshot.workload.uid)
        start = pauses.hold_start((stored.held_since for stored in own if stored.held_since), snapshot)
        if tracker:
            if start is None and tracker.hold_start and pauses.is_unbroken(tracker.hold_start, snapshot):
                start = tracker.hold_start
            tracker.hold_start = start
        return Evidence(snapshot, attempts, start, self._warnings.about(snapshot), self._cache.unready_nodes)

    async def _commit(
        self, visit: Reconciliation, stored: CachedRecord, record: Record, outcome: Evaluation, quiet_for: float
    ) -> None:
        status = outcome.status
        visit.come_back_at(outcome.wake_at)
        if status == record.status:
            return
        if is_cosmetic(record.status, status) and self._must_wait(visit, quiet_for):
            return
        ends = not record.status.final and status.phase in (Phase.SUPERSEDED, Phase.TARGET_LOST)
        if ends and self.cache_lags(visit):
            return
        written = await self._store.write_status(stored, record, status)
        self._last_write[visit.key] = time.monotonic()
        # The next look hands a new pause's start to the tracker.
        if not written or status.pause != record.status.pause:
            visit.come_back_at(visit.now)


def _is_in_flight(outcome: Evaluation) -> bool:
    status = outcome.status
    idle = status.replicas is not None and status.replicas.desired == 0
    return not status.final and status.binding is not None and status.phase != Phase.VERIFYING and not idle
