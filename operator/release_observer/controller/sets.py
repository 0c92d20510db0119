"""The controller of release sets."""

import asyncio
import functools
import itertools
import logging
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from release_observer.api.base import whole_second
from release_observer.api.names import API_VERSION, SET_KIND
from release_observer.api.release_set import ReleaseSet, SetStatus
from release_observer.controller.event_recorder import EventRecorder
from release_observer.controller.metrics import Metrics
from release_observer.controller.set_cache import CachedSet, SetInformer, SetKey, pack_set
from release_observer.controller.set_members import SetMembers
from release_observer.controller.writer import Writer
from release_observer.documents import Json
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.feeds import MOST_WATCHES, Feeds
from release_observer.engine.queue import WorkQueue
from release_observer.engine.store import NotLeadingError
from release_observer.errors import ExplainedError
from release_observer.history.retention import Retention
from release_observer.kube.client import MERGE_PATCH, ApiError, Client
from release_observer.kube.informer import Delta
from release_observer.kube.resources import SETS
from release_observer.kube.tasks import race
from release_observer.sets.verdict import has_failed, is_pruned, next_deadline, set_status
from release_observer.text import clean

log = logging.getLogger(__name__)

_WORKERS = 4
_RETRY_SECONDS = 2.0
_LONGEST_SLEEP_SECONDS = 3600.0
# The watch on records may be behind, and a new set's records only seem to be gone.
_SHORTEST_LIFE = timedelta(minutes=1)
# A release with no workload has only its set to tell of it, and no count of records limits such sets.
_UNRECORDED_LIFE = timedelta(days=1)
# A set that has failed can stay open for ever. After a while its objects are only looked at now and then.
_WATCHED_FOR = timedelta(hours=1)
_LOOK_AGAIN = timedelta(minutes=5)


class SetController:
    """Writes each set's status from its members' verdicts, and deletes sets that have expired."""

    def __init__(
        self,
        client: Client,
        cache: Cache,
        writer: Writer,
        event_recorder: EventRecorder,
        metrics: Metrics,
        retention: Retention,
        may_act: Callable[[str], bool],
    ) -> None:
        """`may_act` takes a namespace. Whoever makes it true again must call `resume`."""
        self._client = client
        self._cache = cache
        self._writer = writer
        self._event_recorder = event_recorder
        self._metrics = metrics
        self._retention = retention
        self._may_act = may_act
        self._feeds = Feeds(client, operator=True, most_watches=MOST_WATCHES if None in writer.informers else None)
        self._queue = WorkQueue[SetKey](_WORKERS - 1)
        self._informers: dict[str | None, SetInformer] = {}
        self._members: dict[SetKey, SetMembers] = {}
        self._by_record: dict[str, set[SetKey]] = {}
        self._failing: set[SetKey] = set()
        cache.record_listeners.append(self._on_record)

    def new_informer(self, scope: str | None, on_invalid: Callable[[], None]) -> SetInformer:
        self._informers[scope] = SetInformer(pack_set, self._on_set, on_invalid)
        return self._informers[scope]

    def sets(self) -> Iterable[CachedSet]:
        return itertools.chain.from_iterable(self._informers.values())

    def resume(self, namespace: str | None = None) -> None:
        for cached in self.sets():
            if namespace in (None, cached.namespace):
                self._queue.add(cached.key)

    def suspend(self) -> None:
        """Forget the working state, which another leader will move on."""
        for key in list(self._members):
            self._members.pop(key).close()

    async def run(self) -> None:
        try:
            await race(*(self._work() for _ in range(_WORKERS)))
        finally:
            await self._feeds.close()

    def _on_set(self, delta: Delta[CachedSet]) -> None:
        old, new = delta.old, delta.new
        if old:
            for uid in old.record_uids:
                self._by_record.get(uid, set()).discard(old.key)
                if not self._by_record.get(uid):
                    self._by_record.pop(uid, None)
        if new:
            for uid in new.record_uids:
                self._by_record.setdefault(uid, set()).add(new.key)
        for cached in filter(None, (old, new)):
            self._queue.add(cached.key)

    def _on_record(self, old: CachedRecord | None, new: CachedRecord | None) -> None:
        record = new or old
        for key in self._by_record.get(record.uid, ()) if record else ():
            assert record is not None
            if self._may_act(key.namespace):
                self._members_of(key).see(record)
            self._queue.add_promptly(key)

    def _members_of(self, key: SetKey) -> SetMembers:
        if key not in self._members:
            on_change = functools.partial(self._queue.add_promptly, key)
            self._members[key] = SetMembers(self._client, self._cache, self._writer, self._feeds, on_change)
        return self._members[key]

    def _informer(self, namespace: str) -> SetInformer:
        return self._informers[None if None in self._informers else namespace]

    async def _work(self) -> None:
        while True:
            key = await self._queue.take()
            try:
                self._queue.set_timer(key, await self._reconcile(key))
            finally:
                self._queue.done(key)
            await asyncio.sleep(0)

    async def _reconcile(self, key: SetKey) -> float | None:
        """Returns the seconds until the key needs another look, if it does."""
        if not self._may_act(key.namespace):
            return None
        try:
            wake_at = await self._update(key)
        except NotLeadingError:
            return None
        except Exception as error:  # One bad set must not stop the others.
            # The watch brings the write that won a race, and that is no news for the log.
            raced = isinstance(error, ApiError) and error.code in (404, 409)
            if not raced and key not in self._failing:
                self._failing.add(key)
                bug = None if isinstance(error, ExplainedError) else error
                log.warning("will retry a set in %s: %s", key.namespace, clean(str(error), 500), exc_info=bug)
            return _RETRY_SECONDS
        self._failing.discard(key)
        return min((wake_at - self._client.now()).total_seconds(), _LONGEST_SLEEP_SECONDS) if wake_at else None

    async def _update(self, key: SetKey) -> datetime | None:
        cached = self._informer(key.namespace).get(*key)
        if cached is None or cached.dormant:
            self._forget(key)
            return await self._delete_if_expired(cached) if cached else None
        release_set, source = cached.load(), self._members_of(key)
        if release_set.spec.claimed is False:
            await self._write(release_set, "PATCH", {"spec": {"claimed": True}})
            return None
        before = release_set.status
        found, verdict = (before.members, None) if before.phase else await source.find(release_set)
        members = [await source.refresh(release_set, member) for member in found]
        results, wake_at = None, None
        if not before.final:
            members = [member for member in members if not is_pruned(member)]
            members, results, wake_at = await source.objects.judge(
                release_set, members, None if before.phase else source.selected
            )
        now = self._client.now()
        status = set_status(release_set, members, now, verdict, results)
        if status.final or (results and has_failed(status) and now - cached.created > _WATCHED_FOR):
            source.objects.rest()
            wake_at = None if status.final else now + _LOOK_AGAIN
        if status != before:
            await self._write_status(release_set, status, now)
            return None
        if status.final and not any(member.tracking or not member.final for member in members):
            self._forget(key)
        soonest = min(filter(None, (next_deadline(release_set, now), wake_at)), default=None)
        return soonest or await self._delete_if_expired(cached)

    def _forget(self, key: SetKey) -> None:
        if members := self._members.pop(key, None):
            members.close()

    async def _write_status(self, release_set: ReleaseSet, status: SetStatus, now: datetime) -> None:
        body = {"apiVersion": API_VERSION, "kind": SET_KIND, "status": status.to_json()}
        version = await self._write(release_set, "PUT", body, "status")
        self._metrics.set_status_written(release_set, release_set.model_copy(update={"status": status}))
        if status.phase and status.phase != release_set.status.phase:
            metadata = release_set.metadata.model_copy(update={"resource_version": version})
            self._event_recorder.record(SET_KIND, metadata, status.phase, status.message, whole_second(now))
            fields = {"set": f"{metadata.namespace}/{metadata.name}", "phase": status.phase, "reason": status.reason}
            log.info("%s", status.message, extra={"fields": fields})

    async def _write(self, release_set: ReleaseSet, method: str, body: Json, subresource: str | None = None) -> str:
        """Writes to this very version of the set, and returns the new one."""
        metadata = release_set.metadata
        identity = {"name": metadata.name, "uid": metadata.uid, "resourceVersion": metadata.resource_version}
        answer = await self._writer.request(
            method,
            SETS.path(metadata.namespace, metadata.name, subresource),
            body | {"metadata": identity},
            content_type=MERGE_PATCH if method == "PATCH" else "application/json",
        )
        self._informer(metadata.namespace).remember(answer)
        return str(answer["metadata"]["resourceVersion"])

    async def _delete_if_expired(self, cached: CachedSet) -> datetime | None:
        """Returns when it will expire, if it has not."""
        expiry = self._expiry(cached)
        if expiry is None or expiry > self._client.now():
            return expiry
        options = {"preconditions": {"uid": cached.uid, "resourceVersion": str(cached.resource_version)}}
        await self._writer.request("DELETE", SETS.path(cached.namespace, cached.name), options)
        return None

    def _expiry(self, cached: CachedSet) -> datetime | None:
        """Under retention, a set goes with the last of its members' records."""
        if cached.finished is None:
            return None
        if cached.ttl_seconds is not None:
            return cached.finished + timedelta(seconds=cached.ttl_seconds)
        if not self._retention.covers(cached):
            return None
        if not cached.record_uids:
            return cached.finished + min(self._retention.age, _UNRECORDED_LIFE)
        recorded = any(self._writer.cached(cached.namespace, uid) for uid in cached.record_uids)
        return cached.finished + (self._retention.age if recorded else _SHORTEST_LIFE)
