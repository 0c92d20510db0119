"""Making the automatic records that a workload lacks, and deleting those that have expired."""

import logging
from datetime import UTC, datetime

from release_observer.api.spec import Intent
from release_observer.controller.writer import Writer
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.rate_limiter import RateLimiter
from release_observer.engine.reconciliation import Reconciliation
from release_observer.engine.status_updater import StatusUpdater
from release_observer.evaluation.automatic import (
    departed_attempt,
    draft_record,
    intent_of,
    is_current,
    is_observed,
    missing_attempt,
)
from release_observer.history.retention import Retention, expiries
from release_observer.kube.client import ApiError
from release_observer.text import clean
from release_observer.workloads.objects import Workload, WorkloadKey
from release_observer.workloads.snapshot import Attempt

log = logging.getLogger(__name__)

ADOPTIONS_PER_SECOND = 20


class AutomaticRecords:
    def __init__(self, cache: Cache, writer: Writer, verdicts: StatusUpdater, retention: Retention) -> None:
        self._cache = cache
        self._writer = writer
        self._verdicts = verdicts
        self._retention = retention
        self._adoptions = RateLimiter(ADOPTIONS_PER_SECOND)

    async def record_next_attempt(self, visit: Reconciliation) -> None:
        """One at a time: the next follows once this one has a status."""
        await self._record_departed(visit)
        if self._missing(visit) is None:
            self._adoptions.release(visit.key)
            return
        if self._must_wait_its_turn(visit):
            return
        await visit.read_live()
        if visit.snapshot is None or self._verdicts.cache_lags(visit):
            return
        workload = visit.snapshot.workload
        known = self._history(visit.key, workload.uid)
        await self._writer.learn_automatic_records(workload.key.namespace, workload.uid)
        if self._history(visit.key, workload.uid) != known:
            visit.come_back_at(visit.now)
        # The workload may have been recreated during these reads.
        await self._record_departed(visit)
        if intent := self._missing(visit):
            await self._create(visit, workload, intent)

    async def delete_expired(self, visit: Reconciliation) -> None:
        # While records are missing, the existing ones are what tells which.
        if self._due(visit) and not self._is_catching_up(visit):
            # That the workload is gone must not rest on the cache, since it lifts the protection of its last success.
            await visit.read_live()
            for stored in self._due(visit):
                await self._writer.delete(stored)

    async def _record_departed(self, visit: Reconciliation) -> None:
        """All at once: only the tracker knows of them, and not for long."""
        while attempt := self._departed(visit):
            workload = attempt.snapshot.workload
            try:
                await self._writer.learn_automatic_records(workload.key.namespace, workload.uid)
                if (latest := self._departed(visit)) and latest.spans(workload.uid, attempt.first_generation):
                    await self._create(visit, workload, intent_of(attempt))
            except ApiError as error:
                if error.code not in (403, 404):
                    raise
                # As when its namespace is being deleted too.
                log.info("no record for a release of the deleted %s: %s", workload.key, clean(str(error), 300))
                if tracker := self._cache.tracker(visit.key):
                    tracker.waive(workload.uid, attempt.last_generation)
            visit.come_back_at(visit.now)

    async def _create(self, visit: Reconciliation, workload: Workload, intent: Intent) -> None:
        attempt = max((stored.attempt for stored in self._history(visit.key, workload.uid)), default=0) + 1
        draft = draft_record(workload, self._cache.namespaces.get(workload.key.namespace), intent, attempt)
        for annotation in draft.ignored:
            log.warning("ignoring %s for %s: it must be a whole number of seconds above 0", annotation, workload.key)
        await self._writer.create(draft.body)
        visit.come_back_at(visit.now)

    def _departed(self, visit: Reconciliation) -> Attempt | None:
        key, tracker = visit.key, self._cache.tracker(visit.key)
        if tracker is None or not (ended := tracker.ended()):
            return None
        recorded = dict(tracker.waived)
        for stored in self._cache.records(key):
            if stored.attempt and stored.workload_uid:
                recorded[stored.workload_uid] = max(stored.generation, recorded.get(stored.workload_uid, 0))
        return departed_attempt(ended, self._cache.workload(key), recorded, self._cache.namespaces.get(key.namespace))

    def _is_catching_up(self, visit: Reconciliation) -> bool:
        unjudged = any(stored.automatic and stored.phase is None for stored in self._cache.records(visit.key))
        return unjudged or self._missing(visit) is not None

    def _due(self, visit: Reconciliation) -> list[CachedRecord]:
        now, due = datetime.now(UTC), []
        records = (stored for stored in self._cache.records(visit.key) if not stored.deleting)
        for moment, stored in expiries(records, self._retention, live=visit.snapshot is not None):
            if moment <= now:
                due.append(stored)
            else:
                visit.come_back_at(moment)
        return due

    def _missing(self, visit: Reconciliation) -> Intent | None:
        snapshot = visit.snapshot
        if snapshot is None or not is_observed(snapshot.workload, self._cache.namespaces.get(visit.key.namespace)):
            return None
        history = self._history(visit.key, snapshot.workload.uid)
        if history and history[-1].finished is None:
            return None
        if history and is_current(history[-1].load(), snapshot):
            return None
        records = [stored.load() for stored in history]
        return missing_attempt(records, snapshot, self._cache.attempts(visit.key, snapshot))

    def _history(self, key: WorkloadKey, uid: str) -> list[CachedRecord]:
        mine = (stored for stored in self._cache.records(key) if stored.attempt and stored.workload_uid == uid)
        return sorted(mine, key=lambda stored: stored.attempt)

    def _must_wait_its_turn(self, visit: Reconciliation) -> bool:
        """Adopting what was there before is paced. A new release never waits behind it."""
        assert visit.snapshot is not None
        attempts = self._cache.attempts(visit.key, visit.snapshot)
        if self._history(visit.key, visit.snapshot.workload.uid) or any(entry.seen_to_begin for entry in attempts):
            return False
        return self._adoptions.must_wait(visit)
