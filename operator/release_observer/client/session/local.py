"""The mode with nothing installed: records that the operator's engine judges inside the command."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from release_observer.api.record import Record
from release_observer.client.session.backend import RecordBackend, Updates
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import LOCAL_ANNOTATION, Subject, UnknownKindError, is_stored
from release_observer.documents import Json
from release_observer.engine.local import LocalEngine
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.kube.resources import RECORDS
from release_observer.kube.tasks import race


class LocalBackend:
    """Records that exist only in this process. The engine starts with the first of them, and ends with `stack`."""

    stored = False

    def __init__(self, client: Client, stack: AsyncExitStack) -> None:
        self._engine = LocalEngine(client, self._on_change, self._on_problem)
        self._stack: AsyncExitStack | None = stack
        self._latest: dict[str, Record] = {}
        self._updates: Updates | None = None

    async def dry_run(self, draft: Json) -> None:
        """Also starts watching the namespace, so that the engine sees the write that follows."""
        if "acceptance" in draft["spec"]:
            raise ExplainedError("--check needs release-observer installed: a result can only go into a stored record")
        if stack := self._stack:
            self._stack = None
            await stack.enter_async_context(self._engine)
        await self._engine.watch(draft["metadata"]["namespace"])

    async def create(self, draft: Json) -> Record:
        await self.dry_run(draft)
        annotations = draft["metadata"].get("annotations", {}) | {LOCAL_ANNOTATION: "true"}
        return self._engine.create(draft | {"metadata": draft["metadata"] | {"annotations": annotations}})

    async def follow(self, subjects: Sequence[Subject], updates: Updates) -> None:
        self._updates = updates
        try:
            for subject in subjects:
                updates.changed(self._latest.get(subject.metadata.uid, subject))
            await self._engine.run_until(asyncio.Event().wait())
        finally:
            self._updates = None

    def _on_change(self, record: Record) -> None:
        self._latest[record.metadata.uid] = record
        if self._updates:
            self._updates.changed(record)

    def _on_problem(self, error: ExplainedError | None) -> None:
        if self._updates:
            self._updates.outage(self, error)


class FallbackBackend:
    """Stores what the installed CRD takes, and judges locally the kinds that it is too old for, such as Job."""

    stored = True

    def __init__(self, cluster: RecordBackend, local: RecordBackend) -> None:
        self._cluster, self._local = cluster, local

    async def dry_run(self, draft: Json) -> None:
        try:
            await self._cluster.dry_run(draft)
        except UnknownKindError:
            await self._local.dry_run(draft)

    async def create(self, draft: Json) -> Record:
        try:
            return await self._cluster.create(draft)
        except UnknownKindError:
            return await self._local.create(draft)

    async def follow(self, subjects: Sequence[Subject], updates: Updates) -> None:
        local = [subject for subject in subjects if not is_stored(subject)]
        stored = list(filter(is_stored, subjects))
        await race(self._cluster.follow(stored, updates), *([self._local.follow(local, updates)] if local else []))


@asynccontextmanager
async def judging_anywhere(connection: Connection, *, local: bool) -> AsyncIterator[Connection]:
    """For a command that waits: a connection whose records get a verdict, whatever is installed."""
    async with AsyncExitStack() as stack:
        backend: RecordBackend = LocalBackend(connection.client, stack)
        if not local and await connection.serves(RECORDS):
            backend = FallbackBackend(connection.records, backend)
        else:
            why = "with --local" if local else "as release-observer is not installed in this cluster"
            connection.listener.step(f"Judging inside this command, {why}. No record is stored.")
        yield replace(connection, records=backend)
