"""The operator's store of records: their informers, every write, and what follows a successful one."""

import logging
from collections.abc import Callable, Sequence

from release_observer.api.names import API_VERSION, KIND, WORKLOAD_UID_LABEL
from release_observer.api.record import Record
from release_observer.api.status import Status
from release_observer.controller.event_recorder import EventRecorder
from release_observer.controller.metrics import Metrics
from release_observer.documents import Json
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.engine.store import MemoryStore, NotLeadingError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.resources import RECORDS

log = logging.getLogger(__name__)

# Shorter than the margin between a leader's last valid moment and a standby's takeover.
_WRITE_SECONDS = 5.0


class RecordInformer(Informer[CachedRecord]):
    """It also takes the answers to the operator's own requests, which are ahead of the watch."""

    def __init__(self, cache: Cache, on_invalid: Callable[[], None]) -> None:
        super().__init__(store, self._apply, on_invalid, KIND)
        self._cache = cache

    def put(self, body: Json, *, watched: bool) -> None:
        metadata = body["metadata"]
        known, version = self.get(metadata["namespace"], metadata["uid"]), int(metadata["resourceVersion"])
        # A list is believed even if it is older: etcd may have been restored.
        if known is None or known.resource_version < version or (not watched and known.resource_version != version):
            super().put(body, watched=watched)

    def remember(self, body: Json, *, may_be_new: bool = False) -> CachedRecord:
        metadata = body["metadata"]
        old = self.get(metadata["namespace"], metadata["uid"])
        if old and old.resource_version == int(metadata["resourceVersion"]):
            return old
        new = store(body)
        # If it is missing, its deletion overtook this answer.
        if (old and old.resource_version < new.resource_version) or (old is None and may_be_new):
            # A new record must be queued: the watch's report of it will be no news.
            self._set(new.workload.namespace, new.uid, new, watched=old is None)
        return new

    def forget(self, record: CachedRecord) -> None:
        self._set(record.workload.namespace, record.uid, None, watched=True)

    def _apply(self, delta: Delta[CachedRecord]) -> None:
        self._cache.set_record(delta.old, delta.new, notify=delta.watched)


class Writer:
    def __init__(
        self,
        client: Client,
        cache: Cache,
        scopes: Sequence[str | None],
        event_recorder: EventRecorder,
        metrics: Metrics,
        leading: Callable[[], bool],
    ) -> None:
        """`scopes` are the watched namespaces, or None alone for the whole cluster."""
        self.informers = {
            scope: RecordInformer(cache, lambda: metrics.invalid_object(RECORDS.plural)) for scope in scopes
        }
        self.memory = MemoryStore(cache)
        self._client = client
        self._cache = cache
        self._event_recorder = event_recorder
        self._metrics = metrics
        self._leading = leading

    def cached(self, namespace: str, uid: str) -> CachedRecord | None:
        return self._informer(namespace).get(namespace, uid)

    async def write_status(self, cached: CachedRecord, record: Record, status: Status) -> bool:
        if cached.in_memory:
            return await self.memory.write_status(cached, record, status)
        metadata = record.metadata
        path = RECORDS.path(metadata.namespace, metadata.name)
        body = {
            "apiVersion": API_VERSION,
            "kind": KIND,
            "metadata": {"name": metadata.name, "uid": metadata.uid, "resourceVersion": metadata.resource_version},
            "status": status.to_json(),
        }
        try:
            answer = await self.request("PUT", f"{path}/status", body)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
            await self._refresh(cached, path)
            return False
        self._informer(metadata.namespace).remember(answer)
        metadata = metadata.model_copy(update={"resource_version": answer["metadata"]["resourceVersion"]})
        written = record.model_copy(update={"metadata": metadata, "status": status})
        self._metrics.status_written(record, written, self._cache.records(cached.workload))
        if status.phase and status.phase != record.status.phase:
            self._event_recorder.record(KIND, metadata, status.phase, status.message, status.timeline[-1].time)
            fields = {"record": f"{metadata.namespace}/{metadata.name}", "phase": status.phase, "reason": status.reason}
            log.info("%s", status.message, extra={"fields": fields})
        return True

    async def create(self, body: Json) -> CachedRecord:
        namespace = body["metadata"]["namespace"]
        answer = await self.request("POST", RECORDS.path(namespace), body)
        self._metrics.record_created()
        return self._informer(namespace).remember(answer, may_be_new=True)

    async def delete(self, cached: CachedRecord) -> None:
        namespace = cached.workload.namespace
        path = RECORDS.path(namespace, cached.name)
        preconditions = {"uid": cached.uid, "resourceVersion": str(cached.resource_version)}
        try:
            await self.request("DELETE", path, {"preconditions": preconditions})
        except ApiError as error:
            if error.code not in (404, 409):
                raise
        else:
            self._metrics.record_deleted()
            log.info("deleted an expired record", extra={"fields": {"record": f"{namespace}/{cached.name}"}})
        await self._refresh(cached, path)

    async def learn_automatic_records(self, namespace: str, workload_uid: str) -> None:
        """Read a workload's automatic records live, into the cache."""
        selector = {"labelSelector": f"{WORKLOAD_UID_LABEL}={workload_uid}"}
        for body in await self._client.items(RECORDS.path(namespace), selector):
            self._informer(namespace).remember(body, may_be_new=True)

    async def request(self, method: str, path: str, body: Json, *, content_type: str = "application/json") -> Json:
        """Any write. Raises NotLeadingError on a standby, and counts every failure but a lost race."""
        if not self._leading():
            raise NotLeadingError
        try:
            return await self._client.request(
                method, path, body=body, content_type=content_type, timeout=_WRITE_SECONDS
            )
        except ApiError as error:
            if error.code != 409 and (error.code != 404 or method == "POST"):
                self._metrics.write_failed(error.code)
            raise

    async def _refresh(self, cached: CachedRecord, path: str) -> None:
        informer = self._informer(cached.workload.namespace)
        body = await self._client.find(path, timeout=_WRITE_SECONDS)
        if body is None or body["metadata"]["uid"] != cached.uid:
            informer.forget(cached)
        else:
            informer.remember(body)

    def _informer(self, namespace: str) -> RecordInformer:
        return self.informers[None if None in self.informers else namespace]
