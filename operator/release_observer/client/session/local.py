"""Judging inside the command, with the operator's own engine: in place of the operator, or beside it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import replace

from release_observer.api.record import Record
from release_observer.api.spec import Spec
from release_observer.client.session.backend import ClusterBackend, Updates
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import Subject, as_local, is_stored
from release_observer.documents import Json
from release_observer.engine.local import LocalEngine
from release_observer.engine.store import as_created
from release_observer.engine.tracked_members import TrackedMembers
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.workloads.objects import Settings

# The deploy tool waits meanwhile for the answer to its write.
_LISTING_SECONDS = 10


class JudgingBackend(ClusterBackend):
    """Gives every record a verdict. It stores those that it can, and judges them too, in case no operator answers."""

    judges = True

    def __init__(self, connection: Connection, *, local: bool) -> None:
        super().__init__(connection.client, connection.listener)
        self.engine = LocalEngine(connection.client, self._on_change, self._on_problem)
        self._local = local
        self._updates: Updates | None = None
        self._said: set[str] = set()
        # The namespaces in which the user may not create records.
        self._forbidden: set[str] = set()

    async def stores(self, namespace: str) -> bool:
        if why := "--local was given" if self._local else await self._installation_problem():
            self._say(why)
        return not why and namespace not in self._forbidden

    async def dry_run(self, draft: Json) -> None:
        """Also starts watching the namespace, so that the engine sees the write that follows."""
        namespace = draft["metadata"]["namespace"]
        if await self.stores(namespace):
            with self._unless_forbidden(namespace):
                await super().dry_run(draft)
                return
        if "acceptance" in draft["spec"]:
            raise ExplainedError("--check needs a stored record, since a result can go into no other")
        await self.engine.watch(namespace)

    async def create(self, draft: Json) -> Record:
        namespace = draft["metadata"]["namespace"]
        if await self.stores(namespace):
            with self._unless_forbidden(namespace):
                record = await super().create(draft)
                await self._judge_too(record)
                return record
        await self.dry_run(draft)
        record = as_local(as_created(draft, self._client.now()))
        self._judge(record)
        return record

    async def follow(self, subjects: Sequence[Subject], updates: Updates) -> None:
        following = super().follow(subjects, updates)
        if not all(map(is_stored, subjects)):
            self._updates, following = updates, self.engine.run_until(following)
        await following

    async def amend(self, record: Record, spec: Json) -> Record:
        if (own := self.own.get(record.metadata.uid)) and not own.status.final:
            self._judge(own.model_copy(update={"spec": Spec.model_validate(own.spec.to_json() | spec)}))
        return await super().amend(record, spec) if is_stored(record) else self.own[record.metadata.uid]

    async def tracked(
        self, namespace: str, settings: Settings | None, on_change: Callable[[], None]
    ) -> TrackedMembers | None:
        try:
            await self.engine.watch(namespace)
        except ExplainedError as error:
            self._listener.notice(f"workloads that the release's custom resources own are not checked: {error}")
            return None
        return self.engine.tracked(namespace, settings, on_change)

    async def _judge_too(self, record: Record) -> None:
        """A user who may not watch the workloads depends on the operator, and so does a record with checks."""
        with contextlib.suppress(ExplainedError, TimeoutError):
            if record.spec.acceptance is None:
                async with asyncio.timeout(_LISTING_SECONDS):
                    await self.engine.watch(record.metadata.namespace)
                self._judge(record)

    def _judge(self, record: Record) -> None:
        self.engine.add(record)
        self.own[record.metadata.uid] = record

    @contextlib.contextmanager
    def _unless_forbidden(self, namespace: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.code != 403 or "cannot create resource" not in error.message:
                raise
            self._forbidden.add(namespace)
            self._say(error.message.partition("forbidden: ")[2])

    def _say(self, why: str) -> None:
        if why not in self._said:
            self._said.add(why)
            self._listener.step(f"Judging inside this command, as {why}. No record is stored.")

    def _on_change(self, record: Record) -> None:
        self.own[record.metadata.uid] = record
        self.on_judged(record)

    def _on_problem(self, error: ExplainedError | None) -> None:
        if self._updates:
            self._updates.outage(self, error)


@contextlib.asynccontextmanager
async def judging_anywhere(connection: Connection, *, local: bool) -> AsyncIterator[Connection]:
    """For a command that waits: a connection whose records get a verdict, whatever is installed."""
    backend = JudgingBackend(connection, local=local)
    async with backend.engine:
        yield replace(connection, records=backend)
