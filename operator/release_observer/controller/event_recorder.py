"""A Kubernetes Event for each change of phase, posted in the background so that no verdict waits for one."""

import asyncio
import contextlib
import logging
from datetime import datetime

from release_observer.api.base import format_time
from release_observer.api.names import API_VERSION, GROUP
from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.api.record import Metadata
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import EVENTS

log = logging.getLogger(__name__)

_MOST_WAITING = 5000
_RETRY_DELAYS = (0.5, 2, 5, None)
_LONGEST_NAME = 253


class EventRecorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: asyncio.Queue[Json] = asyncio.Queue(_MOST_WAITING)

    def record(self, kind: str, metadata: Metadata, phase: Phase, message: str | None, time: datetime) -> None:
        """`metadata` is that of the record or set after the write that changed its phase."""
        with contextlib.suppress(asyncio.QueueFull):
            self._waiting.put_nowait(_event_for(kind, metadata, phase, message, format_time(time)))

    async def run(self) -> None:
        while True:
            event = await self._waiting.get()
            await self._post(event)
            self._waiting.task_done()

    async def drain(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._waiting.join()

    async def _post(self, event: Json) -> None:
        namespace = event["metadata"]["namespace"]
        for delay in _RETRY_DELAYS:
            try:
                await self._client.request("POST", EVENTS.path(namespace), body=event, timeout=10, parse=bytes)
                return
            except ExplainedError as error:
                if delay is None or not (isinstance(error, ApiError) and error.transient):
                    log.info("no Event for %s/%s: %s", namespace, event["involvedObject"]["name"], error)
                    return
                await asyncio.sleep(delay)


def _event_for(kind: str, metadata: Metadata, phase: Phase, message: str | None, time: str) -> Json:
    # Named after the write, so that a retry cannot double it.
    suffix = f".{int(metadata.resource_version):x}"
    return {
        "metadata": {
            "name": metadata.name[: _LONGEST_NAME - len(suffix)].rstrip(".-") + suffix,
            "namespace": metadata.namespace,
        },
        "involvedObject": {
            "apiVersion": API_VERSION,
            "kind": kind,
            "namespace": metadata.namespace,
            "name": metadata.name,
            "uid": metadata.uid,
        },
        "type": "Normal" if phase in WAITING_PHASES or phase == Phase.SUCCEEDED else "Warning",
        "reason": phase,
        "message": message,
        "source": {"component": "release-observer"},
        "reportingComponent": f"{GROUP}/operator",
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    }
