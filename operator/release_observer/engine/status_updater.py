"""The step of a reconciliation that evaluates a workload's records, confirms the results and writes them."""

import asyncio
import contextlib
import heapq
from dataclasses import replace
from datetime import datetime, timedelta

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.confirmation import (
    is_cosmetic,
    is_early,
    needs_live_nodes,
    needs_live_read,
    needs_working_watch,
    spot_check_suffices,
    watch_may_know_better,
)
from release_observer.engine.informers import node_trouble
from release_observer.engine.rate_limiter import RateLimiter
from release_observer.engine.reconciliation import Reconciliation
from release_observer.engine.store import RecordStore
from release_observer.engine.warning_events import WarningEvents
from release_observer.evaluation.after.stability import needs_watching
from release_observer.evaluation.evaluate import Evaluation, evaluate
from release_observer.evaluation.progress import pauses
from release_observer.evaluation.verdict import Evidence
from release_observer.kube.client import ApiError
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot

# Counts change many times a second in a rollout, and nobody reads that fast.
_COSMETIC_INTERVAL = timedelta(seconds=1)
# For all workloads together: in a burst of releases, the API server is needed for the verdicts.
_COSMETIC_TURNS_PER_SECOND = 10
_CACHE_LAG = timedelta(seconds=1)
_BLIND_RETRY = timedelta(seconds=2)
_RECORDS_PER_YIELD = 10
_MOST_EARLIER_RECORDS = 3
_MOST_NODES = 10


class StatusUpdater:
    def __init__(self, cache: Cache, store: RecordStore, warnings: WarningEvents) -> None:
        self._cache = cache
        self._store = store
        self._warnings = warnings
        self._cosmetic_turns = RateLimiter(_COSMETIC_TURNS_PER_SECOND)
        self._quiet_until: dict[WorkloadKey, datetime] = {}
        self._lagging_since: dict[WorkloadKey, datetime] = {}

    async def update(self, sync: Reconciliation) -> None:
        key = sync.key
        awake = [cached for cached in self._cache.all_records(key) if not cached.dormant]
        await self._await_events(key, awake)
        sync.snapshot, sync.live = self._cache.snapshot(key), False

        quiet_until = self._quiet_until.get(key)
        evidence = self._evidence(sync, awake)
        # Otherwise each new record of a workload would have all its final ones evaluated again.
        up_to_date = self._cache.up_to_date(key) if len(awake) > 1 and sync.snapshot else {}
        needs_events = blocked = False
        for position, cached in enumerate(awake, start=1):
            if cached in up_to_date and ((wake_at := up_to_date[cached]) is None or wake_at > sync.now):
                sync.requeue_at(wake_at)
                continue
            try:
                # One at a time: a thousand loaded records would take 25 MiB.
                record = cached.load()
                if is_early(record, sync.snapshot) and not sync.live and self._defer(sync):
                    continue
                outcome = evaluate(record, evidence, sync.now)
                if outcome.status != record.status:
                    await self._confirm(sync, record, outcome)
                if sync.snapshot is not evidence.snapshot:
                    # A spot check confirms the evidence as it was, while the tracker may have moved on since.
                    evidence = self._evidence(sync, awake) if sync.live else replace(evidence, snapshot=sync.snapshot)
                    outcome = evaluate(record, evidence, sync.now)
                if needs_live_nodes(record, outcome.status) and (recovered := await _recovered_nodes(sync, evidence)):
                    unready = {name: why for name, why in evidence.unready_nodes.items() if name not in recovered}
                    evidence = replace(evidence, unready_nodes=unready)
                    outcome = evaluate(record, evidence, sync.now)
                ailing = _is_ailing(outcome, sync.snapshot)
                needs_events |= ailing or _is_in_flight(outcome)
                blocked |= any(blocker.active for blocker in outcome.status.blockers)
                if cached.finished and not (ailing or sync.live) and outcome.status == record.status:
                    up_to_date[cached] = outcome.wake_at
                await self._commit(sync, cached, record, outcome, quiet_until)
            except ApiError as error:
                if error.transient or error.code in (401, 403):
                    raise
                sync.errors.append(error)
            except (ArithmeticError, LookupError, ValueError) as error:  # One bad record must not stop the others.
                sync.errors.append(error)
            if position % _RECORDS_PER_YIELD == 0:
                await asyncio.sleep(0)

        if needs_events:
            self._warnings.follow(key, blocked=blocked)
        else:
            self._warnings.unfollow(key)
            self._quiet_until.pop(key, None)

    def cache_lags(self, sync: Reconciliation) -> bool:
        """Whether to give the watch a moment to deliver what a live read has shown, and the states on the way to it."""
        cached, live = self._cache.workload(sync.key), sync.snapshot.workload if sync.snapshot else None
        if cached is None:
            behind = live is not None
        else:
            behind = live is None or live.uid != cached.uid or live.generation > cached.generation
        return behind and self._defer(sync)

    def finish(self, sync: Reconciliation) -> None:
        if not sync.deferred:
            self._lagging_since.pop(sync.key, None)
        if not sync.rate_limited:
            self._cosmetic_turns.release(sync.key)

    async def _await_events(self, key: WorkloadKey, records: list[CachedRecord]) -> None:
        """Only Events show that a blocker still stands, or that a liveness probe is about to kill a ready Pod."""
        workload, blocked = self._cache.workload(key), any(cached.blocked for cached in records)
        probed = workload and workload.template.liveness and any(cached.finished is None for cached in records)
        if blocked or probed:
            await self._warnings.catch_up(key, blocked=blocked)

    def _must_wait(self, sync: Reconciliation, quiet_until: datetime | None) -> bool:
        """Whether a change of counts alone is left for later."""
        if quiet_until and quiet_until > sync.clock():
            sync.requeue_at(quiet_until)
            return True
        sync.rate_limited = self._cosmetic_turns.must_wait(sync)
        return sync.rate_limited

    def _defer(self, sync: Reconciliation) -> bool:
        """Put the work off until the cache has caught up. False once it has been waited for long enough."""
        now = sync.clock()
        deadline = self._lagging_since.setdefault(sync.key, now) + _CACHE_LAG
        if deadline > now:
            sync.requeue_at(deadline)
            sync.deferred = True
        return deadline > now

    async def _confirm(self, sync: Reconciliation, record: Record, outcome: Evaluation) -> None:
        """Read as much live as this result needs. It replaces `sync.snapshot` if it reads anything."""
        snapshot = sync.snapshot
        if sync.live or not (sync.blind or needs_live_read(record, outcome.status, snapshot)):
            return
        cheap = snapshot is not None and not sync.blind and spot_check_suffices(record, outcome.status, snapshot)
        if not (cheap and await sync.spot_check()):
            await sync.read_live()

    def _evidence(self, sync: Reconciliation, records: list[CachedRecord]) -> Evidence:
        snapshot, tracker = sync.snapshot, self._cache.tracker(sync.key)
        attempts = self._cache.attempts(sync.key, snapshot)
        served_by = self._cache.served_by(sync.key)
        # The Pods of an attempt that has ended may be gone, and their Events still count against its proof.
        earlier = [pod for each in attempts if each.snapshot.workload.template.liveness for pod in each.snapshot.pods]
        warnings = self._warnings.about(sync.key, snapshot, earlier)
        losses = tracker.readiness_losses if tracker else ()
        if snapshot is None:
            return Evidence(
                None,
                attempts,
                warnings=warnings,
                watching_since=sync.watching_since,
                served_by=served_by,
                readiness_losses=losses,
            )
        own = (cached for cached in records if cached.workload_uid == snapshot.workload.uid)
        start = pauses.hold_start((cached.held_since for cached in own if cached.held_since), snapshot)
        if tracker:
            if start is None and tracker.hold_start and pauses.is_unbroken(tracker.hold_start, snapshot):
                start = tracker.hold_start
            tracker.hold_start = start
        return Evidence(
            snapshot,
            attempts,
            start,
            warnings,
            self._cache.unready_nodes,
            watching_since=sync.watching_since,
            last_turnover=tracker.last_turnover if tracker else None,
            other_records=self._earlier_records(snapshot) if any(map(_may_bind, records)) else (),
            served_by=served_by,
            waker=sync.waker,
            evicted_pods=tracker.evicted_pods if tracker else (),
            readiness_losses=losses,
        )

    def _earlier_records(self, snapshot: Snapshot) -> list[Record]:
        """The latest records of the release before the present one."""
        present = hash(snapshot.workload.template.digest)
        others = (
            cached for cached in self._cache.records(snapshot.workload.key) if cached.template not in (None, present)
        )
        latest = heapq.nlargest(_MOST_EARLIER_RECORDS, others, key=lambda cached: (cached.created, cached.generation))
        records = []
        for cached in latest:
            with contextlib.suppress(ValueError):
                records += [cached.load()] if cached.template == latest[0].template else []
        return records

    async def _commit(
        self,
        sync: Reconciliation,
        cached: CachedRecord,
        record: Record,
        outcome: Evaluation,
        quiet_until: datetime | None,
    ) -> None:
        status = outcome.status
        sync.requeue_at(outcome.wake_at)
        if status == record.status:
            return
        if sync.blind and needs_working_watch(record, status):
            sync.requeue_at(sync.now + _BLIND_RETRY)
            return
        if is_cosmetic(record.status, status) and self._must_wait(sync, quiet_until):
            return
        if watch_may_know_better(record, status) and self.cache_lags(sync):
            return
        written = await self._store.write_status(cached, record, status)
        self._quiet_until[sync.key] = sync.clock() + _COSMETIC_INTERVAL
        # The next reconciliation hands a new pause's start to the tracker.
        if not written or status.pause != record.status.pause:
            sync.requeue_at(sync.now)


async def _recovered_nodes(sync: Reconciliation, evidence: Evidence) -> set[str]:
    """The Pods' nodes that only the cache still takes for not ready."""
    pods = (*sync.snapshot.pods, *sync.snapshot.old_pods) if sync.snapshot else ()
    suspects = sorted({pod.node for pod in pods if pod.node and pod.node in evidence.unready_nodes})[:_MOST_NODES]
    bodies = await asyncio.gather(*map(sync.reader.node, suspects))
    return {name for name, body in zip(suspects, bodies, strict=True) if not (body and node_trouble(body))}


def _is_in_flight(outcome: Evaluation) -> bool:
    status = outcome.status
    idle = status.replicas is not None and status.replicas.desired == 0
    return not status.final and status.binding is not None and status.phase != Phase.VERIFYING and not idle


def _is_ailing(outcome: Evaluation, snapshot: Snapshot | None) -> bool:
    """Whether a release that is watched after its success has a Pod in trouble."""
    return snapshot is not None and needs_watching(outcome.status) and any(pod.trouble for pod in snapshot.pods)


def _may_bind(cached: CachedRecord) -> bool:
    return cached.phase in (None, Phase.PENDING)
