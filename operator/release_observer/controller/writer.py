"""Every write to a record, and what follows a successful one."""

import logging
from collections.abc import Callable, Mapping

from release_observer.api.names import API_VERSION, KIND, WORKLOAD_UID_LABEL
from release_observer.api.record import Record
from release_observer.api.status import Status
from release_observer.controller.event_recorder import EventRecorder
from release_observer.controller.metrics import Metrics
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.informers import RecordInformer
from release_observer.kube.client import ApiError, Client, Json
from release_observer.kube.resources import RECORDS

log = logging.getLogger(__name__)

# Shorter than the margin between a leader's last valid moment and a standby's takeover.
_WRITE_SECONDS = 5.0


class NotLeadingError(Exception):
    """Another replica may be writing by now."""


class Writer:
    def __init__(
        self,
        client: Client,
        cache: Cache,
        informers: Mapping[str | None, RecordInformer],
        event_recorder: EventRecorder,
        metrics: Metrics,
        leading: Callable[[], bool],
    ) -> None:
        self._client = client
        self._cache = cache
        self._informers = informers
        self._event_recorder = event_recorder
        self._metrics = metrics
        self._leading = leading

    async def write_status(self, stored: CachedRecord, record: Record, status: Status) -> bool:
        """False if the record has changed or gone since it was read. The cache then knows, and it needs a new look."""
        metadata = record.metadata
        path = RECORDS.path(metadata.namespace, metadata.name)
        body = {
            "apiVersion": API_VERSION,
            "kind": KIND,
            "metadata": {"name": metadata.name, "uid": metadata.uid, "resourceVersion": metadata.resource_version},
            "status": status.to_json(),
        }
        try:
            answer = await self._write("PUT", f"{path}/status", body, expected=(404, 409))
        except ApiError as error:
            if error.code not in (404, 409):
                raise
            await self._refresh(stored, path)
            return False
        written = self._informer(metadata.namespace).remember(answer).load()
        self._metrics.status_written(record, written, self._cache.records(stored.workload))
        if status.phase != record.status.phase:
            self._event_recorder.announce(written)
            fields = {"record": f"{metadata.namespace}/{metadata.name}", "phase": status.phase, "reason": status.reason}
            log.info("%s", status.message, extra={"fields": fields})
        return True

    async def create(self, body: Json) -> None:
        namespace = body["metadata"]["namespace"]
        answer = await self._write("POST", RECORDS.path(namespace), body, expected=(409,))
        self._informer(namespace).remember(answer, may_be_new=True)
        self._metrics.record_created()

    async def delete(self, stored: CachedRecord) -> None:
        namespace = stored.workload.namespace
        path = RECORDS.path(namespace, stored.name)
        preconditions = {"uid": stored.uid, "resourceVersion": str(stored.resource_version)}
        try:
            await self._write("DELETE", path, {"preconditions": preconditions}, expected=(404, 409))
        except ApiError as error:
            if error.code not in (404, 409):
                raise
        else:
            self._metrics.record_deleted()
            log.info("deleted an expired record", extra={"fields": {"record": f"{namespace}/{stored.name}"}})
        await self._refresh(stored, path)

    async def learn_automatic_records(self, namespace: str, workload_uid: str) -> None:
        """Read them live: one that the previous leader has just made may not be in the cache yet."""
        selector = {"labelSelector": f"{WORKLOAD_UID_LABEL}={workload_uid}"}
        for body in await self._client.items(RECORDS.path(namespace), selector):
            self._informer(namespace).remember(body, may_be_new=True)

    async def _refresh(self, stored: CachedRecord, path: str) -> None:
        informer, body = (
            self._informer(stored.workload.namespace),
            await self._client.find(path, timeout=_WRITE_SECONDS),
        )
        if body is None or body["metadata"]["uid"] != stored.uid:
            informer.forget(stored)
        else:
            informer.remember(body)

    async def _write(self, method: str, path: str, body: Json, *, expected: tuple[int, ...]) -> Json:
        if not self._leading():
            raise NotLeadingError
        try:
            return await self._client.request(method, path, body=body, timeout=_WRITE_SECONDS)
        except ApiError as error:
            if error.code not in expected:
                self._metrics.write_failed(error.code)
            raise

    def _informer(self, namespace: str) -> RecordInformer:
        return self._informers[None] if None in self._informers else self._informers[namespace]
