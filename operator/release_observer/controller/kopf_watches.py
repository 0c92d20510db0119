"""Kopf's watches of records and sets, each feeding a `ListWatch` that does the listing.

Kopf has no signal for "the list is complete", never reports what was deleted between two lists, and spends about a
millisecond on each listed object. So a middleware narrows its list request to match nothing, and begins our own.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence
from typing import Any

import aiohttp
import kopf
from yarl import URL

from release_observer.api.names import GROUP
from release_observer.kube.client import ApiError, Client, raise_for_status
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.tasks import cancel
from release_observer.text import clean

log = logging.getLogger(__name__)

# The server ends a healthy watch on time, so one that outlasts this margin has hung.
_HUNG_MARGIN_SECONDS = 5
_ANSWER_SECONDS = 10
_RESTART_SECONDS = 1.0
_MATCH_NOTHING = {"fieldSelector": "metadata.name=-", "resourceVersion": "0"}


async def run_with_kopf(client: Client, watches: Sequence[ListWatch], after_spawn: Callable[[], None]) -> None:
    """Run the watches of one resource. Each resource has a Kopf of its own, since an error in a stream ends Kopf.

    Kopf takes over the signals whenever it starts, and `after_spawn` takes them back.
    """
    while True:
        cause = await _KopfRun(client, watches).run(after_spawn)
        log.warning("restarting the watch of %s: %s", watches[0].resource.plural, clean(repr(cause), 300))
        for watch in watches:
            watch.listed.clear()
        await asyncio.sleep(_RESTART_SECONDS)


class _KopfRun:
    def __init__(self, client: Client, watches: Sequence[ListWatch]) -> None:
        self._client = client
        self._first = watches[0]
        self._by_namespace = {watch.namespace: watch for watch in watches}
        prefix = URL(client.credentials.server).path.rstrip("/")
        self._by_path = {prefix + watch.path: watch for watch in watches}
        self._lists: dict[ListWatch, asyncio.Task[None]] = {}
        self._opened: dict[ListWatch, float] = {}
        self._failed: asyncio.Future[None] = asyncio.Future()

    async def run(self, after_spawn: Callable[[], None]) -> Exception | None:
        namespaces = sorted(filter(None, self._by_namespace))
        # Not kopf.operator(), which on any error cancels every task of the process.
        tasks = await kopf.spawn_tasks(
            registry=self._registry(),
            settings=_settings(max(watch.watch_seconds for watch in self._by_path.values())),
            standalone=True,
            identity="release-observer",  # type: ignore[arg-type]
            clusterwide=not namespaces,
            namespaces=namespaces,
        )
        after_spawn()
        try:
            await asyncio.wait([*tasks, self._failed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            results = await cancel(*tasks, *self._lists.values())
        return next((result for result in results if isinstance(result, Exception)), None)

    def _registry(self) -> kopf.OperatorRegistry:
        registry, resource = kopf.OperatorRegistry(), self._first.resource

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            session = self._client.new_session([self._intercept])
            return kopf.AiohttpSession(server=self._client.credentials.server, aiohttp_session=session)

        # It must return None: Kopf patches any other result into the object's status.
        @kopf.on.event(resource.group, resource.version, resource.plural, registry=registry)
        async def deliver(event: kopf.RawEvent, namespace: str | None, **_: Any) -> None:
            body: Any = event["object"]
            (self._by_namespace.get(None) or self._by_namespace[namespace]).deliver(str(event["type"]), body)

        return registry

    async def _intercept(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Failed requests are retried here, so that Kopf never sees an error, on which it would stop."""
        watch = self._by_path.get(request.url.path)
        if watch and "watch" in request.url.query:
            return await self._open(watch, request, send)
        if watch:
            watch.listed.clear()
            request.url = request.url.with_query(_MATCH_NOTHING)
        response = await (watch or self._first).retrying(lambda: self._read(request, send))
        if watch:
            await self._begin_list(watch)
        return response

    async def _read(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        async with self._first.turn:
            return await _send(request, send, read=True)

    async def _begin_list(self, watch: ListWatch) -> None:
        self._opened.pop(watch, None)
        if earlier := self._lists.pop(watch, None):
            earlier.cancel()
        listing = self._lists[watch] = asyncio.create_task(watch.finish_list(await watch.begin_list()))
        listing.add_done_callback(lambda task: not task.cancelled() and task.exception() and self._failed.cancel())

    async def _open(
        self, watch: ListWatch, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        now = asyncio.get_running_loop().time
        hung = now() - self._opened.pop(watch, now()) > watch.watch_seconds + _HUNG_MARGIN_SECONDS - 1
        while True:
            if watch not in self._lists:
                await self._begin_list(watch)
            version = max(int(request.url.query["resourceVersion"]), watch.list_version)
            request.url = request.url.update_query(resourceVersion=version, timeoutSeconds=watch.watch_seconds)
            with contextlib.suppress(ApiError):  # Only an expired version is not retried.
                response = await watch.retrying(lambda: _send(request, send))
                break
            self._lists.pop(watch).cancel()
            await asyncio.sleep(_RESTART_SECONDS)
        self._opened[watch] = now()
        # After a hang, headers prove nothing: it takes an event, or a watch that ends on time.
        if not hung:
            watch.note_contact()
        return response


async def _send(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType, *, read: bool = False
) -> aiohttp.ClientResponse:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            response = await send(request)
            await raise_for_status(response)
            if read:
                await response.read()
            return response
    except (aiohttp.ClientError, OSError) as error:
        raise ApiError(0, f"no answer from the API server: {str(error) or 'it timed out'}") from error


def report_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Kopf leaves its generators half-closed when it stops."""
    if "asyncgen" in context:
        log.debug("%s: %r", context["message"], context.get("exception"))
    else:
        loop.default_exception_handler(context)


class _NoDiffBase(kopf.DiffBaseStorage):
    """The default copies every body, and hides an object whose last-handled annotation is malformed."""

    def build(self, *, body: kopf.Body, extra_fields: Any = None) -> kopf.BodyEssence:
        return kopf.BodyEssence()

    def fetch(self, *, body: kopf.Body) -> None:
        return None

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        """Nothing is ever written to a watched object."""


def _settings(watch_seconds: int) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.persistence.diffbase_storage = _NoDiffBase()
    # With the default name, Kopf strips other Kopf operators' finalizers from the objects that it watches.
    settings.persistence.finalizer = f"{GROUP}/never-added"
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.queueing.idle_timeout = 0.5
    # Kopf would kill the process some minutes after it was restarted.
    settings.process.ultimate_exiting_timeout = None
    settings.watching.client_timeout = settings.watching.inactivity_timeout = watch_seconds + _HUNG_MARGIN_SECONDS
    # The middleware retries and times the requests.
    settings.networking.error_backoffs = ()
    settings.networking.request_timeout = None
    return settings
