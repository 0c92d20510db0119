"""Making the automatic records that a workload lacks, and deleting those that have expired."""

import logging
from datetime import timedelta

from release_observer.api.spec import Intent
from release_observer.controller.provenance import FindSource
from release_observer.controller.writer import Writer
from release_observer.drafting.automatic import (
    automatic_record,
    departed_attempt,
    intent_of,
    is_current,
    missing_attempt,
)
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.rate_limiter import RateLimiter
from release_observer.engine.reconciliation import Reconciliation
from release_observer.engine.status_updater import StatusUpdater
from release_observer.history.retention import Retention, expiries
from release_observer.kube.client import ApiError
from release_observer.text import clean
from release_observer.workloads.objects import Workload, WorkloadKey
from release_observer.workloads.snapshot import Attempt

log = logging.getLogger(__name__)

ADOPTIONS_PER_SECOND = 20
# A Job that ended longer ago, unwatched, is not news, and its failure must not page anyone now.
_OLDEST_ENDING = timedelta(hours=1)


class AutomaticRecords:
    def __init__(
        self, cache: Cache, writer: Writer, updater: StatusUpdater, retention: Retention, find_source: FindSource | None
    ) -> None:
        self._find_source = find_source
        self._cache = cache
        self._writer = writer
        self._updater = updater
        self._retention = retention
        self._adoptions = RateLimiter(ADOPTIONS_PER_SECOND)

    async def record_next_attempt(self, sync: Reconciliation) -> None:
        """One at a time: the next follows once this one has a status."""
        await self._record_departed(sync)
        if self._missing(sync) is None:
            self._adoptions.release(sync.key)
            return
        if self._must_wait_its_turn(sync):
            return
        if attempt := self._plainly_next(sync):
            await self._create(sync, attempt.snapshot.workload, intent_of(attempt))
            return
        await sync.read_live()
        if sync.snapshot is None or self._updater.cache_lags(sync):
            return
        # The workload may have been recreated during the read.
        await self._record_departed(sync)
        if intent := self._missing(sync):
            await self._create(sync, sync.snapshot.workload, intent)

    async def delete_expired(self, sync: Reconciliation) -> None:
        # While records are missing, the existing ones are what tells which.
        if self._due(sync) and not self._is_catching_up(sync):
            # That the workload is gone must not rest on the cache, since it lifts the protection of its last success.
            if sync.snapshot is None:
                await sync.read_live()
            for cached in self._due(sync):
                await self._writer.delete(cached)

    async def _record_departed(self, sync: Reconciliation) -> None:
        """All at once: only the tracker knows of them, and not for long."""
        while attempt := self._departed(sync):
            workload = attempt.snapshot.workload
            try:
                await self._create(sync, workload, intent_of(attempt))
            except ApiError as error:
                if error.code not in (403, 404):
                    raise
                # As when its namespace is being deleted too.
                log.info("no record for a release of the deleted %s: %s", workload.key, clean(str(error), 300))
                if tracker := self._cache.tracker(sync.key):
                    tracker.waive(workload.uid, attempt.last_generation)
            sync.requeue_at(sync.now)

    async def _create(self, sync: Reconciliation, workload: Workload, intent: Intent) -> None:
        history = self._history(sync.key, workload.uid)
        number = history[-1].attempt + 1 if history else 1
        body = automatic_record(workload, self._cache.namespaces.get(sync.key.namespace), intent, number)
        if self._find_source and (source := await self._find_source(sync, workload, history)):
            body["spec"]["source"] = source.to_json()
        try:
            await self._writer.create(body)
        except ApiError as error:
            if error.code == 409:
                # The cache lacks a record that the previous leader made, or whose answer was lost.
                await self._writer.learn_automatic_records(sync.key.namespace, workload.uid)
            if not any(cached.attempt >= number for cached in self._history(sync.key, workload.uid)):
                raise
        sync.requeue_at(sync.now)

    def _plainly_next(self, sync: Reconciliation) -> Attempt | None:
        """The present attempt, if the watch saw it follow the last recorded one. Its record needs no live read."""
        attempts = self._cache.attempts(sync.key, sync.snapshot)
        if sync.blind or sync.snapshot is None or not attempts:
            return None
        present, uid = attempts[-1], sync.snapshot.workload.uid
        ongoing = not (present.replaced or present.deleted) and present.spans(uid, sync.snapshot.workload.generation)
        if not (ongoing and present.seen_to_begin):
            return None
        history = self._history(sync.key, uid)
        if not history:
            return present if present.first_generation == 1 else None
        before = attempts[-2] if len(attempts) > 1 and attempts[-2].replaced else None
        if before is None or not 0 < history[-1].generation <= before.last_generation:
            return None
        # A record older than that attempt's first generation is still its own if the watch began in mid-attempt.
        recorded = before.spans(uid, history[-1].generation) or (
            not before.seen_to_begin and history[-1].template == hash(before.snapshot.workload.template.digest)
        )
        return present if recorded else None

    def _departed(self, sync: Reconciliation) -> Attempt | None:
        key, tracker = sync.key, self._cache.tracker(sync.key)
        if tracker is None or self._cache.served_by(key) or not (ended := tracker.ended()):
            return None
        recorded = dict(tracker.waived)
        for cached in self._cache.records(key):
            if cached.attempt and cached.workload_uid:
                recorded[cached.workload_uid] = max(cached.generation, recorded.get(cached.workload_uid, 0))
        return departed_attempt(ended, self._cache.workload(key), recorded, self._cache.namespaces.get(key.namespace))

    def _is_catching_up(self, sync: Reconciliation) -> bool:
        unjudged = any(cached.automatic and cached.phase is None for cached in self._cache.records(sync.key))
        return unjudged or self._missing(sync) is not None

    def _due(self, sync: Reconciliation) -> list[CachedRecord]:
        now, due = sync.clock(), []
        records = (cached for cached in self._cache.records(sync.key) if not cached.deleting)
        for moment, cached in expiries(records, self._retention, live=sync.snapshot is not None, now=now):
            if moment <= now:
                due.append(cached)
            else:
                sync.requeue_at(moment)
        return due

    def _missing(self, sync: Reconciliation) -> Intent | None:
        snapshot = sync.snapshot
        if snapshot is None or not self._cache.is_automatic(snapshot.workload):
            return None
        history, ending = self._history(sync.key, snapshot.workload.uid), snapshot.workload.ending
        stale = ending and ending.time and ending.time < sync.now - _OLDEST_ENDING
        if stale or (history and history[-1].finished is None):
            return None
        if history and is_current(history[-1].load(), snapshot):
            return None
        records = [cached.load() for cached in history]
        return missing_attempt(records, snapshot, self._cache.attempts(sync.key, snapshot))

    def _history(self, key: WorkloadKey, uid: str) -> list[CachedRecord]:
        mine = (cached for cached in self._cache.records(key) if cached.attempt and cached.workload_uid == uid)
        return sorted(mine, key=lambda cached: cached.attempt)

    def _must_wait_its_turn(self, sync: Reconciliation) -> bool:
        """Adopting what was there before is paced. A new release never waits behind it."""
        assert sync.snapshot is not None
        attempts = self._cache.attempts(sync.key, sync.snapshot)
        if self._history(sync.key, sync.snapshot.workload.uid) or any(entry.seen_to_begin for entry in attempts):
            return False
        return self._adoptions.must_wait(sync)
