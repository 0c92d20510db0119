"""Objects of any kind, watched only while somebody needs them. The rules say what that is, by asking for it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Hashable, Mapping, Set
from typing import NamedTuple, TypeVar

from release_observer.documents import Json
from release_observer.engine.answers import AnswerBudget, Answers, NotedListing, Read
from release_observer.engine.packing import PackedBodies
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.shapes import WHOLE, WITHOUT_MANAGERS, Shape
from release_observer.kube.shared_watch import SharedWatch
from release_observer.kube.tasks import cancel
from release_observer.readiness.fields import group_of, name_of, namespace_of
from release_observer.readiness.resources import DEFINITIONS, PODS, SECRETS, WORKLOADS, is_configuration
from release_observer.readiness.scene import Cluster, Listing, Objects, UnreadableError
from release_observer.readiness.slim import slim
from release_observer.workloads.resources import Resource

T = TypeVar("T")
# The resources of the objects that are being judged, by group and kind.
Kinds = Mapping[tuple[str, str], Resource]

_POLL_SECONDS = 1
_RETRY_SECONDS = 10
_SAMPLE_SIZE = 250
# Definitions are huge, and Secrets are secret, so a few of them are asked for by name.
_BY_NAME = (DEFINITIONS, SECRETS)
_MOST_BY_NAME = 8
# Further feeds share one watch for each resource, which has the price of hearing of every namespace.
MOST_WATCHES = 64


class Source(NamedTuple):
    resource: Resource
    namespace: str | None
    name: str | None = None
    # One page from all namespaces, read once.
    sample: bool = False


class Feed:
    """One source, kept up to date."""

    def __init__(self, client: Client, source: Source, follow: Callable[[ListWatch], Awaitable[None]]) -> None:
        self.objects = Objects(holder=PackedBodies)
        self.error: ExplainedError | None = None
        # On the event loop's clock: when the last reading that is complete began, and when the present one did.
        self.as_of = self.begun = 0.0
        # They hear in the order in which they joined.
        self.listeners: dict[Callable[[], None], Answers] = {}
        self.task: asyncio.Task[None] | None = None
        self._client = client
        self._source = source
        self._follow = follow
        self._params = {"fieldSelector": f"metadata.name={source.name}"} if source.name else {}

    def read_anew(self) -> None:
        if self.task:
            self.task.cancel()
        self.begun = _loop_time()
        self.task = asyncio.create_task(self._run())

    def put(self, body: Json, *, watched: bool) -> None:
        old, new = self.objects.get(name_of(body)), slim(body, self._source.resource)
        if old != new:
            self.objects.put(new)
            self._note_change([old, new] if old else [new])
            if watched:
                self._tell()

    def delete(self, body: Json, *, watched: bool) -> None:
        if (old := self.objects.get(name_of(body))) and old["metadata"]["uid"] == body["metadata"]["uid"]:
            self.objects.remove(name_of(body))
            self._note_change([old])
            self._tell()

    def sweep(self, present: Set[str]) -> None:
        for body in [each for each in self.objects if each["metadata"]["uid"] not in present]:
            self.objects.remove(name_of(body))
        self._complete(None)

    async def _run(self) -> None:
        resource, namespace, _, sample = self._source
        while True:
            # A user who may not watch may still list or get, and an aggregated API may not number its versions.
            with contextlib.suppress(ExplainedError, KeyError, ValueError):
                if not sample:
                    await self._follow(
                        ListWatch(self._client, resource, namespace, self, params=self._params, shape=_shape(resource))
                    )
            try:
                while True:
                    await self._poll()
                    if sample:
                        return
                    await asyncio.sleep(_POLL_SECONDS)
            except ExplainedError as error:
                if sample or not (isinstance(error, ApiError) and error.transient):
                    self._complete(error)
            if sample:
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _poll(self) -> None:
        resource, namespace, name, sample = self._source
        if sample:
            page = await self._client.request("GET", resource.path(), params={"limit": str(_SAMPLE_SIZE)})
            # Names repeat from one namespace to the next.
            bodies = [
                each | {"metadata": each["metadata"] | {"name": f"{namespace_of(each)}/{name_of(each)}"}}
                for each in page["items"] or ()
            ]
        elif name:
            bodies = list(filter(None, [await self._client.find(resource.path(namespace, name))]))
        else:
            bodies = await self._client.items(resource.path(namespace))
        self.objects = Objects((slim(each, resource) for each in bodies), PackedBodies)
        self._complete(None)

    def _complete(self, error: ExplainedError | None) -> None:
        # A kind that is absent or forbidden is tried again and again, and the same answer is no news.
        if error and (str(error), self.begun) == (str(self.error), self.as_of):
            return
        self.error, self.as_of = error, self.begun
        for answers in self.listeners.values():
            answers.forget()
        self._tell()

    def _note_change(self, versions: list[Json]) -> None:
        for answers in self.listeners.values():
            answers.note_change(self, versions)

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()


class Feeds:
    """Those of one process, shared by all its sets. The operator's never read ConfigMaps or Secrets."""

    def __init__(self, client: Client, *, operator: bool = False, most_watches: int | None = None) -> None:
        """Without `most_watches`, nothing is ever watched in all namespaces."""
        self.client = client
        self.operator = operator
        self.budget = AnswerBudget()
        self._most_watches = most_watches
        self._feeds: dict[Source, Feed] = {}
        self._shared: dict[Resource, SharedWatch] = {}

    def __len__(self) -> int:
        return len(self._feeds)

    def join(self, source: Source, listener: Callable[[], None], answers: Answers, since: float) -> Feed:
        """A watch may lag, so one that began before `since` is begun again."""
        if (feed := self._feeds.get(source)) is None:
            feed = self._feeds[source] = Feed(self.client, source, ListWatch.run if source.name else self._follow)
        feed.listeners[listener] = answers
        if feed.begun < since:
            feed.read_anew()
        return feed

    def leave(self, source: Source, listener: Callable[[], None]) -> None:
        feed = self._feeds[source]
        feed.listeners.pop(listener, None)
        if not feed.listeners and self._feeds.pop(source).task:
            assert feed.task
            feed.task.cancel()

    async def close(self) -> None:
        await cancel(*(feed.task for feed in self._feeds.values() if feed.task))

    async def _follow(self, watch: ListWatch) -> None:
        if watch.namespace and self._most_watches is not None and len(self) > self._most_watches:
            shared = SharedWatch(self.client, watch.resource, _shape(watch.resource))
            await self._shared.setdefault(watch.resource, shared).follow(watch)
        await watch.run()


class Reader:
    """One user of the feeds. It sees nothing older than itself, and `on_change` is called when what it read changes."""

    def __init__(self, feeds: Feeds, on_change: Callable[[], None] = lambda: None) -> None:
        self.feeds = feeds
        self.answers = Answers()
        self._on_change = on_change
        self._changed = asyncio.Event()
        self._settling = False
        self._start = _loop_time()
        self._since: dict[Resource, float] = {}
        self._joined: dict[Source, Feed] = {}

    def feed(self, source: Source) -> Feed | None:
        """None until it has been read."""
        since = self._since.get(source.resource, self._start)
        feed = self._joined.get(source)
        if feed is None or feed.begun < since:
            feed = self._joined[source] = self.feeds.join(source, self._hear, self.answers, since)
        return feed if feed.as_of >= since else None

    def names_asked(self, resource: Resource) -> list[str]:
        return [source.name for source in self._joined if source.resource == resource and source.name]

    def read_anew(self, *resources: Resource) -> None:
        self._since |= dict.fromkeys(resources, _loop_time())
        self.answers.forget()

    async def settled(self, ask: Callable[["LiveCluster"], T], kinds: Kinds, seconds: float) -> T:
        """What `ask` answers once all that it asks for has been read, or when the time is up."""
        deadline = _loop_time() + seconds
        while True:
            answer = ask(cluster := LiveCluster(self, kinds))
            self.feeds.budget.used(self.answers)
            if not cluster.awaited or _loop_time() >= deadline:
                return answer
            self._settling = True
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        while not all(map(self.feed, cluster.awaited)):
                            self._changed.clear()
                            await self._changed.wait()
            finally:
                self._settling = False

    def close(self) -> None:
        for source in self._joined:
            self.feeds.leave(source, self._hear)
        self._joined.clear()
        self.answers.forget()
        self.feeds.budget.used(self.answers)

    def _hear(self) -> None:
        self._changed.set()
        # `settled` is about to ask again.
        if not self._settling:
            self._on_change()


class LiveCluster(Cluster):
    """The look-ups of one moment. It notes those that it could not answer."""

    def __init__(self, reader: Reader, kinds: Kinds) -> None:
        super().__init__()
        self.awaited: set[Source] = set()
        # Counts of the look-ups that were refused, and of those that came too soon.
        self.refusals = self.delays = 0
        self._reads: list[Read] = []
        self._reader = reader
        self._kinds = kinds

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        answer, refusals, delays, reads = super().once(key, lambda: self._traced(compute))
        self.refusals += refusals
        self.delays += delays
        self._reads += reads
        return answer

    def lasting(self, key: Hashable, compute: Callable[[], T]) -> T:
        """An answer for later moments too, until something that it read changes. It must depend on nothing else."""
        answer: T | None = self._reader.answers.get(key)
        if answer is None:
            answer, _, delays, reads = self._traced(compute)
            if not delays:
                self._reader.answers.keep(key, answer, reads)
        return answer

    def all(self, resource: Resource, namespace: str | None) -> Listing:
        return self._objects(Source(resource, namespace if resource.namespaced else None))

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        source = Source(resource, namespace if resource.namespaced else None)
        if resource in _BY_NAME and (
            name in (asked := self._reader.names_asked(resource)) or len(asked) < _MOST_BY_NAME
        ):
            source = source._replace(name=name)
        elif not self._reader.feeds.operator and (whole := self._reader.feed(source)) and _code(whole.error) == 403:
            # Many roles for deploying may get an object, and not list its kind.
            source = source._replace(name=name)
        return self._objects(source).get(name)

    def peers(self, body: Json) -> list[Json]:
        resource = self._kinds.get((group_of(body), body["kind"]))
        if resource is None:
            return []
        refusals, peers = self.refusals, []
        near = Source(resource, namespace_of(body))
        for source in (near, Source(resource, None, sample=True)) if resource.namespaced else (near,):
            with contextlib.suppress(UnreadableError):
                peers += [
                    each for each in self._objects(source) if source is near or namespace_of(each) != near.namespace
                ]
        # They only say how long to wait.
        self.refusals = refusals
        return peers

    def definition(self, body: Json) -> Json | None:
        with contextlib.suppress(UnreadableError):
            if resource := self._kinds.get((group_of(body), body["kind"])):
                return self.get(DEFINITIONS, None, f"{resource.plural}.{resource.group}")
        return None

    def _traced(self, compute: Callable[[], T]) -> tuple[T, int, int, list[Read]]:
        refusals, delays, reads = self.refusals, self.delays, len(self._reads)
        return compute(), self.refusals - refusals, self.delays - delays, self._reads[reads:]

    def _objects(self, source: Source) -> Listing:
        if self._reader.feeds.operator and is_configuration(source.resource):
            self.refusals += 1
            raise UnreadableError(source.resource, "the operator never reads them")
        if (feed := self._reader.feed(source)) is None:
            self.awaited.add(source)
            self.delays += 1
            raise UnreadableError(source.resource, "the API server has not answered")
        if feed.error is None:
            return NotedListing(feed, feed.objects, self._reads)
        if _code(feed.error) == 404:
            raise UnreadableError(source.resource, f"{source.resource.api_version} does not serve them", unserved=True)
        self.refusals += 1
        raise UnreadableError(source.resource, "that is forbidden" if _code(feed.error) == 403 else str(feed.error))


def _shape(resource: Resource) -> Shape:
    return WITHOUT_MANAGERS if resource in (PODS, *WORKLOADS) else WHOLE


def _code(error: ExplainedError | None) -> int | None:
    return error.code if isinstance(error, ApiError) else None


def _loop_time() -> float:
    return asyncio.get_running_loop().time()
