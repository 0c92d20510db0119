"""List a resource, then watch it, through outages and expired versions.

The watch starts at the first page, and the later pages are read beside it. Started after the last page, it would
never start at all where a list takes longer than the API server keeps its history.
"""

import asyncio
import contextlib
import functools
import zlib
from collections.abc import Awaitable, Callable, Set
from typing import Protocol, TypeVar

from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import PAGE_SIZE, ApiError, Client, Params
from release_observer.kube.resources import Resource
from release_observer.kube.shapes import WHOLE, Shape
from release_observer.kube.tasks import cancel

T = TypeVar("T")

# Short, because only its end shows that a watch has not hung.
WATCH_SECONDS = 15
_SILENCE_MARGIN_SECONDS = 10
_FIRST_RETRY_SECONDS = 0.2
_RETRIES_PER_WATCH = 15
_POLLS_PER_WATCH = 3
_LONGEST_RETRY_SECONDS = 15
_ITEMS_PER_YIELD = 20


class Handler(Protocol):
    """Receives the objects. No method may block, and an exception ends `ListWatch.run`."""

    def put(self, body: Json, *, watched: bool) -> None:
        """`watched` is false if changes before this one may have been missed, as for an item of a list."""

    def delete(self, body: Json, *, watched: bool) -> None:
        """`body` is the object's last state."""

    def sweep(self, present: Set[str]) -> None:
        """A list is complete. Any object whose UID is not in `present` was deleted while no watch ran."""


class ListWatch:
    """Keeps a handler up to date with one resource in one namespace or, for None, in all.

    Transient errors are retried for ever, and a watch resumes where it broke off. Any other error ends `run`, unless
    it is `persistent`. `on_problem` is told of each new error that will be retried, and of None once it is over.

    An `optional` resource may be absent, or forbidden from the start. It then counts as listed and empty, and is
    tried again now and then.
    """

    def __init__(
        self,
        client: Client,
        resource: Resource,
        namespace: str | None,
        handler: Handler,
        *,
        params: Params | None = None,
        shape: Shape = WHOLE,
        persistent: bool = False,
        optional: bool = False,
        on_problem: Callable[[ExplainedError | None], None] = lambda _: None,
        on_listed: Callable[[], None] = lambda: None,
        watch_seconds: int = WATCH_SECONDS,
        turn: contextlib.AbstractAsyncContextManager[object] | None = None,
    ) -> None:
        """Many watches can share a semaphore as `turn`, which is held for each page."""
        self.turn = turn or contextlib.nullcontext()
        self.resource = resource
        self.namespace = namespace
        self.path = resource.path(namespace)
        # Cleared while the resource is being listed again.
        self.listed = asyncio.Event()
        self.problem: ExplainedError | None = None
        self.optional = optional
        # Why an optional resource is not being watched.
        self.unavailable: ApiError | None = None
        # On the event loop's clock, and 0 before the first.
        self.last_attempt = self.last_contact = self.unbroken_since = 0.0
        # Spread by path, so that many watches do not all reconnect at once.
        spread = zlib.crc32(self.path.encode()) % (watch_seconds // 2 + 1)
        self.watch_seconds = max(watch_seconds - spread, min(watch_seconds, WATCH_SECONDS))
        self._client = client
        self._handler = handler
        self._params = params or {}
        self._shape = shape
        self._persistent = persistent
        self._on_problem = on_problem
        self._on_listed = on_listed
        self.list_version = 0
        # The UIDs that the list under way, or the watch beside it, has reported.
        self._reported: set[str] | None = None

    def __str__(self) -> str:
        return self.resource.plural + (f" in {self.namespace}" if self.namespace else "")

    @property
    def trouble(self) -> str | None:
        """Why the handler may be out of date."""
        if self.unavailable:
            return None
        if self.problem:
            return str(self.problem)
        if not self.listed.is_set():
            return "it is being listed"
        silent = _loop_time() - self.last_contact > self.watch_seconds + _SILENCE_MARGIN_SECONDS
        return "the watch has gone silent" if silent else None

    async def run(self, since: str | None = None) -> None:
        """Run until cancelled. With the resourceVersion `since`, no list is made unless that version has expired."""
        if since:
            self.listed.set()
            self.note_contact()
            await self.watch_from(since)
        while True:
            first_page = await self.begin_list()
            listing = asyncio.create_task(self.finish_list(first_page))
            watching = asyncio.create_task(self.watch_from(first_page["metadata"]["resourceVersion"]))
            try:
                await asyncio.wait([listing, watching], return_when=asyncio.FIRST_COMPLETED)
                if listing.done():
                    listing.result()
                await watching
            finally:
                await cancel(listing, watching)
            await asyncio.sleep(_FIRST_RETRY_SECONDS)

    # The steps of `run`, which are public for a caller that opens the watches itself.

    async def begin_list(self) -> Json:
        """Read the first page. Events may be delivered from then on."""
        self.listed.clear()
        page = await self.retrying(lambda: self._read_page(None))
        self.listed.clear()
        self.list_version, self._reported = int(page["metadata"]["resourceVersion"]), set()
        return page

    async def finish_list(self, page: Json) -> None:
        reported = self._reported
        assert reported is not None
        while True:
            token = page["metadata"].get("continue")
            # The server prepares the next page while this one is worked on.
            following = asyncio.create_task(self._next_page(token)) if token else None
            try:
                await self._put_listed(page.pop("items") or [], reported)
                if following is None:
                    break
                page = await following
            finally:
                await cancel(*filter(None, [following]))
        self._reported = None
        self.unbroken_since = _loop_time()
        self._handler.sweep(reported)
        self.listed.set()
        self._on_listed()

    async def watch_from(self, version: str) -> None:
        """Returns when the version has expired."""

        async def watch_once() -> None:
            nonlocal version
            # After a failure, a watch that ends on time is the proof that watching works again.
            seconds = 1 if self.problem or self.unavailable else self.watch_seconds
            events = self._client.watch(self.path, version, self._params, seconds=seconds, shape=self._shape)
            async with contextlib.aclosing(events):  # type: ignore[type-var]
                async for change, body in events:
                    version = body["metadata"]["resourceVersion"]
                    self.deliver(change, body)
            self.note_contact()

        try:
            while True:
                started = _loop_time()
                await self.retrying(watch_once)
                # A proxy may end every watch at once.
                await asyncio.sleep(started + _FIRST_RETRY_SECONDS - _loop_time())
        except ApiError as error:
            if not is_expired(error):
                raise

    def deliver(self, change: str, body: Json) -> None:
        self.last_contact = _loop_time()
        metadata = body["metadata"]
        if change == "BOOKMARK" or int(metadata["resourceVersion"]) <= self.list_version:
            return
        watched = True
        if self._reported is not None:
            watched = change == "ADDED" or metadata["uid"] in self._reported
            self._reported.add(metadata["uid"])
        (self._handler.delete if change == "DELETED" else self._handler.put)(body, watched=watched)

    async def retrying(self, request: Callable[[], Awaitable[T]]) -> T:
        """The one retry policy. An expired version is raised, since only a new list cures it."""
        delay = _FIRST_RETRY_SECONDS
        while True:
            self.last_attempt = _loop_time()
            try:
                answer = await request()
            except ExplainedError as error:
                if isinstance(error, ApiError) and self._means_unavailable(error):
                    self.mark_unavailable(error)
                    await asyncio.sleep(self.watch_seconds / _POLLS_PER_WATCH)
                    continue
                if is_expired(error) or not self._may_pass(error):
                    raise
                self._set_problem(error)
                await asyncio.sleep(max(delay, _retry_after(error)))
            else:
                self.unavailable = None
                self._set_problem(None)
                return answer
            delay = min(delay * 2, max(self.watch_seconds / _RETRIES_PER_WATCH, 1), _LONGEST_RETRY_SECONDS)

    def mark_unavailable(self, error: ApiError) -> None:
        before, self.unavailable, self.last_attempt = self.unavailable, error, _loop_time()
        self._set_problem(None)
        if before is None or not self.listed.is_set():
            self.listed.set()
            self._on_listed()

    def note_contact(self) -> None:
        self.last_contact = _loop_time()

    async def _put_listed(self, items: list[Json], reported: set[str]) -> None:
        for position, body in enumerate(items, start=1):
            metadata = body["metadata"]
            # What has changed since the first page is the watch's to report.
            if metadata["uid"] not in reported and int(metadata["resourceVersion"]) <= self.list_version:
                self._handler.put(body, watched=False)
            reported.add(metadata["uid"])
            if position % _ITEMS_PER_YIELD == 0:
                await asyncio.sleep(0)

    async def _next_page(self, token: str) -> Json:
        while True:
            try:
                return await self.retrying(functools.partial(self._read_page, token))
            except ApiError as error:
                if not is_expired(error):
                    raise
                # The server offers to go on from a newer version. Failing that, start over: no item is put twice.
                token = (error.status.get("metadata") or {}).get("continue") or ""
                await asyncio.sleep(_FIRST_RETRY_SECONDS)

    async def _read_page(self, token: str | None) -> Json:
        query = {**self._params, "limit": str(PAGE_SIZE), **({"continue": token} if token else {})}
        async with self.turn:
            page = await self._client.request("GET", self.path, params=query, parse=self._shape.parse_page)
        self.note_contact()
        return page

    def _means_unavailable(self, error: ApiError) -> bool:
        # A right that is lost later is a fault.
        return self.optional and (error.code == 404 or (error.code == 403 and not self.list_version))

    def _may_pass(self, error: ExplainedError) -> bool:
        if self._persistent or not isinstance(error, ApiError):
            return self._persistent
        # An API server that is starting up answers 403 or 404 until it has loaded its roles and definitions.
        return error.transient or (self.problem is not None and error.code in (403, 404))

    def _set_problem(self, problem: ExplainedError | None) -> None:
        before, self.problem = self.problem, problem
        if str(before) != str(problem):
            self.unbroken_since = _loop_time()
            self._on_problem(problem)


def is_expired(error: ExplainedError) -> bool:
    """Whether the server no longer has the version asked for or, as after a restore of etcd, has not reached it."""
    return isinstance(error, ApiError) and (error.code == 410 or "Too large resource version" in error.message)


def _retry_after(error: ExplainedError) -> float:
    details = error.status.get("details") if isinstance(error, ApiError) else None
    return float((details or {}).get("retryAfterSeconds", 0))


def _loop_time() -> float:
    return asyncio.get_running_loop().time()
