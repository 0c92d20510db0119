"""The engine inside a command, which so needs no operator."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Self, TypeVar

from release_observer.api.record import Record
from release_observer.engine.engine import Engine
from release_observer.engine.informers import cluster_informers
from release_observer.engine.store import MemoryStore
from release_observer.engine.tracked_members import TrackedMembers
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import NODES, OPTIONAL
from release_observer.kube.shapes import projected_shape
from release_observer.kube.tasks import cancel, race
from release_observer.workloads.objects import Settings

T = TypeVar("T")


class LocalEngine:
    """Judges records that it keeps in memory. It needs the role `view` in each namespace, and writes nothing.

    Use as `async with LocalEngine(...) as engine`. `on_change` gets a record after each change of its status.
    `on_problem` gets the first error of an outage, and None at its end.
    """

    def __init__(
        self,
        client: Client,
        on_change: Callable[[Record], None],
        on_problem: Callable[[ExplainedError | None], None] = lambda _: None,
    ) -> None:
        self._client = client
        self._on_change = on_change
        self._on_problem = on_problem
        self._engine = Engine(client, client.now, MemoryStore, track_all=True)
        self._watches: dict[str, list[ListWatch]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._failure: BaseException | None = None
        self._failed = asyncio.Event()
        self._in_outage = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel(*self._tasks)

    async def watch(self, namespace: str) -> None:
        """Returns once the namespace is cached. Call it before a write, so that no attempt passes unseen."""
        if not self._tasks:
            self._spawn(self._engine.run())
            self._spawn(self._watch_nodes())
        if namespace not in self._watches:
            resume = functools.partial(self._engine.resume, namespace)
            self._watches[namespace] = [
                ListWatch(
                    self._client,
                    resource,
                    namespace,
                    informer,
                    shape=projected_shape(resource),
                    optional=resource in OPTIONAL,
                    on_problem=self._report,
                    on_listed=resume,
                )
                for resource, informer in self._engine.informers().items()
            ]
            for watch in self._watches[namespace]:
                self._engine.require(watch)
                self._spawn(watch.run())
        for watch in self._watches[namespace]:
            if not watch.listed.is_set():
                await self.run_until(watch.listed.wait())

    def add(self, record: Record) -> None:
        """Start judging a record, in a namespace that is being watched."""
        for watch in self._watches[record.metadata.namespace]:
            if watch.resource.kind == record.spec.target.kind and watch.unavailable and watch.unavailable.code == 403:
                raise watch.unavailable
        self._engine.store.add(record, self._on_change)

    def tracked(self, namespace: str, settings: Settings | None, on_change: Callable[[], None]) -> TrackedMembers:
        """For one set, in a namespace that is being watched and has those settings."""
        self._engine.cache.set_namespace(namespace, settings)
        return TrackedMembers(self._engine.cache, self._engine.store, on_change)

    async def run_until(self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work`. Raises instead if the engine stops first, as when a watch is refused."""
        return await race(work, self._raise_failure())

    async def _raise_failure(self) -> Any:
        await self._failed.wait()
        error = self._failure
        if isinstance(error, ApiError) and error.code == 403:
            raise ApiError(403, f"{error}; judging a release inside the command needs the role view", error.status)
        raise error or AssertionError("a task that runs for ever has ended")

    async def _watch_nodes(self) -> None:
        """Few users may read nodes. Without them, a dead node is not known as the cause."""
        with contextlib.suppress(ExplainedError):
            await ListWatch(self._client, NODES, None, cluster_informers(self._engine.cache)[NODES]).run()

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        def note_end(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and task.exception() and self._failure is None:
                self._failure = task.exception()
                self._failed.set()

        self._tasks.append(asyncio.create_task(coroutine))
        self._tasks[-1].add_done_callback(note_end)

    def _report(self, problem: ExplainedError | None) -> None:
        in_outage = any(watch.problem for watches in self._watches.values() for watch in watches)
        if in_outage != self._in_outage:
            self._in_outage = in_outage
            self._on_problem(problem)
