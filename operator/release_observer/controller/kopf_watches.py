"""Kopf's watches, feeding the informers, and the truth about whether each one is alive.

Kopf has no signal for "the list is complete", never reports what was deleted between two lists, and spends about a
millisecond on each listed object. So its list request is narrowed to match nothing, and while that answer is held
back the informer is filled from a list of our own. Kopf then watches from its own, earlier version.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import kopf
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory
from yarl import URL

from release_observer.api.names import GROUP
from release_observer.controller.rbac_check import explain_refusal
from release_observer.engine.informers import Informer
from release_observer.kube.client import ApiError, Client, raise_for_status
from release_observer.text import clean

log = logging.getLogger(__name__)

_WATCH_SECONDS = 15
# The server ends a healthy watch on time, so one that lasts this long has hung.
_HUNG_SECONDS = 20
_STALE_SECONDS = 25
_ANSWER_SECONDS = 10
_STUCK_SECONDS = 180
_RETRY_SECONDS = 1.0
_ITEMS_PER_BREATH = 20
_MATCH_NOTHING = {"fieldSelector": "metadata.name=-", "resourceVersion": "0"}


@dataclass(slots=True)
class Watch:
    informer: Informer[Any]
    problem: str | None = "it has not been listed yet"
    # Monotonic times.
    last_attempt: float = field(default_factory=time.monotonic)
    last_contact: float = 0.0
    opened: float | None = None

    def __str__(self) -> str:
        namespace = self.informer.namespace
        return self.informer.resource.plural + (f" in {namespace}" if namespace else "")

    @property
    def trouble(self) -> str | None:
        if self.problem is None and time.monotonic() - self.last_contact > _STALE_SECONDS:
            return "the watch has gone silent"
        return self.problem


class Watches:
    def __init__(self, client: Client, informers: Sequence[Informer[Any]], on_listed: Callable[[], None]) -> None:
        self.all = [Watch(informer) for informer in informers]
        self._client = client
        self._on_listed = on_listed
        self._prefix = URL(client.credentials.server).path.rstrip("/")
        self._by_path = {watch.informer.resource.path(watch.informer.namespace): watch for watch in self.all}
        self._by_scope = {(watch.informer.resource.plural, watch.informer.namespace): watch for watch in self.all}

    @property
    def listed(self) -> bool:
        return all(watch.informer.listed for watch in self.all)

    def troubles(self) -> list[str]:
        return [f"{watch}: {trouble}" for watch in self.all if (trouble := watch.trouble)]

    def stuck(self) -> list[str]:
        """Watches that are not even retrying. Unlike an outage, a restart cures this."""
        now = time.monotonic()
        return [f"{watch}: no request is being made" for watch in self.all if now - watch.last_attempt > _STUCK_SECONDS]

    async def run(self, after_spawn: Callable[[], None]) -> None:
        """Kopf takes over the signals whenever it starts, and `after_spawn` takes them back."""
        namespaces = sorted({watch.informer.namespace for watch in self.all if watch.informer.namespace})
        while True:
            # Not kopf.operator(), which on any error cancels every task of the process.
            tasks = await kopf.spawn_tasks(
                registry=self._registry(),
                settings=_settings(),
                memories=_NoMemories(),
                standalone=True,
                identity="release-observer",  # type: ignore[arg-type]
                clusterwide=not namespaces,
                namespaces=namespaces,
            )
            after_spawn()
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                results = await asyncio.gather(*tasks, return_exceptions=True)
            cause = next((result for result in results if isinstance(result, Exception)), None)
            log.warning("restarting all watches after an error: %s", clean(repr(cause), 300))
            for watch in self.all:
                watch.problem = "the watches are restarting"
            await asyncio.sleep(_RETRY_SECONDS)

    def _registry(self) -> kopf.OperatorRegistry:
        registry = kopf.OperatorRegistry()

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            session = self._client.new_session([self._intercept])
            return kopf.AiohttpSession(server=self._client.credentials.server, aiohttp_session=session)

        # It must return None: Kopf patches any other result into the object's status.
        async def deliver(event: kopf.RawEvent, resource: kopf.Resource, **_: Any) -> None:
            body: Any = event["object"]
            namespace = body["metadata"].get("namespace")
            watch = self._by_scope.get((resource.plural, None)) or self._by_scope[resource.plural, namespace]
            watch.last_contact = time.monotonic()
            watch.informer.receive(str(event["type"]), body)
            # Kopf holds the body in a reference cycle, where it would wait for the garbage collector.
            identity = {field: body["metadata"].get(field) for field in ("uid", "name", "namespace")}
            body.clear()
            body["metadata"] = identity

        for resource in {watch.informer.resource for watch in self.all}:
            kopf.on.event(resource.group, resource.version, resource.plural, registry=registry)(deliver)
        return registry

    async def _intercept(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        watch = self._by_path.get(request.url.path.removeprefix(self._prefix))
        if watch is None:
            async with asyncio.timeout(_ANSWER_SECONDS):
                response = await send(request)
                await response.read()
                return response
        watch.last_attempt = time.monotonic()
        try:
            if "watch" in request.url.query:
                return await self._open(watch, request, send)
            return await self._list(watch, request, send)
        except Exception as error:
            self._fail(watch, error)
            if isinstance(error, ApiError) and error.code == 410 and "watch" in request.url.query:
                raise
            # The one kind of error that Kopf retries without limit.
            raise aiohttp.ClientConnectionError(watch.problem) from error

    async def _open(
        self, watch: Watch, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        hung = watch.opened is not None and time.monotonic() - watch.opened >= _HUNG_SECONDS - 1
        watch.opened = None
        response = await _answer(request, send)
        watch.opened = time.monotonic()
        # After a hang, headers prove nothing: it takes an event, or a watch that ends on time.
        if not hung:
            watch.last_contact = watch.opened
        if watch.problem and watch.informer.listed:
            log.info("watching %s", watch)
            watch.problem = None
        return response

    async def _list(
        self, watch: Watch, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        informer = watch.informer
        informer.begin_list()
        watch.opened, watch.problem = None, watch.problem or "it is being listed again"
        request.url = request.url.with_query(_MATCH_NOTHING)
        response = await _answer(request, send)
        async with asyncio.timeout(_ANSWER_SECONDS):
            await response.read()
        async for page in self._client.pages(informer.resource.path(informer.namespace)):
            watch.last_attempt = time.monotonic()
            items = page.pop("items") or []
            for start in range(0, max(len(items), 1), _ITEMS_PER_BREATH):
                await asyncio.sleep(0)
                informer.add_listed(items[start : start + _ITEMS_PER_BREATH], int(page["metadata"]["resourceVersion"]))
        informer.end_list()
        if self.listed:
            self._on_listed()
        return response

    def _fail(self, watch: Watch, error: Exception) -> None:
        problem = explain_refusal(error) if isinstance(error, ApiError) else str(error) or "the request timed out"
        problem = clean(problem, 500)
        if problem != watch.problem:
            log.warning("cannot watch %s: %s", watch, problem)
        watch.problem = problem


def report_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """When Kopf stops, it leaves its generators half-closed and an error that `run` has reported unretrieved."""
    if "asyncgen" in context or isinstance(context.get("exception"), ApiError):
        log.debug("%s: %r", context["message"], context.get("exception"))
    else:
        loop.default_exception_handler(context)


async def _answer(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    async with asyncio.timeout(_ANSWER_SECONDS):
        response = await send(request)
        await raise_for_status(response)
        return response


class _NoDiffBase(kopf.DiffBaseStorage):
    """The default copies every body, and hides an object whose last-handled annotation is malformed."""

    def build(self, *, body: kopf.Body, extra_fields: Any = None) -> kopf.BodyEssence:
        return kopf.BodyEssence()

    def fetch(self, *, body: kopf.Body) -> None:
        return None

    def store(self, *, body: kopf.Body, patch: kopf.Patch, essence: kopf.BodyEssence) -> None:
        """Nothing is ever written to a watched object."""


class _NoMemories(ResourceMemories):
    """Event handlers need none, and Kopf would keep one for every Pod, for ever if its deletion is missed."""

    async def recall(self, raw_body: kopf.RawBody, **options: Any) -> ResourceMemory:
        return await super().recall(raw_body, **{**options, "ephemeral": True})


class _EndlessRetries:
    def __iter__(self) -> Iterator[float]:
        yield 0.2
        while True:
            yield _RETRY_SECONDS


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    # With the default name, Kopf strips other Kopf operators' finalizers from the objects that it watches.
    settings.persistence.finalizer = f"{GROUP}/never-added"
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.queueing.idle_timeout = 0.5
    settings.process.ultimate_exiting_timeout = None
    settings.watching.server_timeout = _WATCH_SECONDS
    settings.watching.client_timeout = _HUNG_SECONDS
    settings.networking.error_backoffs = _EndlessRetries()
    # It would have to cover the whole of our own list. Each request has its own limit instead.
    settings.networking.request_timeout = None
    return settings
