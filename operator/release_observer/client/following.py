"""Watching one record, across dropped connections, until it has something to say."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.api.record import Record
from release_observer.client.listener import Listener
from release_observer.client.records import RecordGoneError, is_answered, same_record
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import RECORDS

# Short, because only its end shows that a connection has hung.
_WATCH_SECONDS = 20
_RETRY_SECONDS = 1.0
SILENCE_NOTICE_SECONDS = 10.0
# Without --timeout, nothing else would end a wait for an operator or an API server that is gone.
PATIENCE_SECONDS = 300.0


def has_verdict(record: Record) -> bool:
    return is_answered(record) and record.status.phase not in WAITING_PHASES


def is_overdue(record: Record, now: datetime) -> bool:
    """Whether a running operator would have written to the record by now."""
    status = record.status
    if not is_answered(record):
        return True
    if status.phase == Phase.PAUSED:
        return status.pause is not None and now > status.pause.expiry_time
    budget = record.spec.timeout_seconds + (status.clocks.paused_seconds if status.clocks else 0)
    return status.phase in WAITING_PHASES and now > record.metadata.creation_timestamp + timedelta(seconds=budget)


class Follower:
    """`record` is always the latest version seen of the object that it started with."""

    def __init__(self, client: Client, record: Record, listener: Listener, *, patient: bool) -> None:
        self.record = record
        self._client, self._listener, self._patient = client, listener, patient
        self._outage: ApiError | None = None

    async def until(self, reached: Callable[[Record], bool]) -> Record:
        self._listener.progress(self.record)
        if not reached(self.record):
            tasks = [asyncio.create_task(self._follow(reached)), asyncio.create_task(self._mind_silence())]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        return self.record

    async def _follow(self, reached: Callable[[Record], bool]) -> None:
        metadata = self.record.metadata
        path, selector = RECORDS.path(metadata.namespace), {"fieldSelector": f"metadata.name={metadata.name}"}
        # Starting from the record's own version also catches a verdict that a short TTL has deleted since.
        version: str | None = metadata.resource_version
        while True:
            try:
                if version is None:
                    listed = await self._client.request("GET", path, params=selector, timeout=_WATCH_SECONDS)
                    version = listed["metadata"]["resourceVersion"]
                    self._reconnected()
                    if reached(self._see(same_record(self.record, next(iter(listed["items"]), None)))):
                        return
                events = self._client.watch(path, version, selector, seconds=_WATCH_SECONDS)
                async with contextlib.aclosing(events):  # type: ignore[type-var]
                    async for change, body in events:
                        if change != "BOOKMARK" and reached(self._see(same_record(self.record, body))):
                            return
                        if change == "DELETED":
                            raise RecordGoneError(self.record, recreated=False)
            except ApiError as error:
                self._survive(error)
            version = None
            await asyncio.sleep(_RETRY_SECONDS if self._outage else 0.1)

    def _see(self, record: Record) -> Record:
        self.record = record
        self._listener.progress(record)
        return record

    def _survive(self, error: ApiError) -> None:
        if error.code == 410:
            return
        # An API server that is starting up answers 403 or 404 until it has loaded its roles and definitions.
        starting = self._outage is not None and error.code in (403, 404)
        if not error.transient and not starting:
            raise error
        if self._outage is None:
            self._listener.notice(f"{error}; trying again")
        self._outage = error

    def _reconnected(self) -> None:
        if self._outage:
            self._listener.notice("the API server answers again")
        self._outage = None

    async def _mind_silence(self) -> None:
        heard, said = time.monotonic(), False
        while True:
            await asyncio.sleep(0.25)
            if not self._outage and not is_overdue(self.record, datetime.now(UTC)):
                heard, said = time.monotonic(), False
            silence = time.monotonic() - heard
            if silence >= PATIENCE_SECONDS and not self._patient:
                raise ExplainedError(f"gave up after {silence:.0f}s: {self._outage or self._no_operator()}")
            if silence >= SILENCE_NOTICE_SECONDS and not said and not self._outage:
                self._listener.notice(self._no_operator())
                said = True

    def _no_operator(self) -> str:
        metadata = self.record.metadata
        return (
            f"no operator is answering for record {metadata.name};"
            f" check that release-observer runs and watches namespace {metadata.namespace}"
        )
