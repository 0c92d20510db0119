"""A model of one cluster that lists everything once, and then follows it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from release_observer.client.fleet.cluster_model import PATIENCE_SECONDS, SILENT, ClusterModel, explained
from release_observer.client.session.connection import Cluster
from release_observer.engine.warning_events import ONLY_WARNINGS
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import EVENTS, RECORDS, Resource
from release_observer.kube.shapes import projected_shape
from release_observer.kube.tasks import cancel

_RETRY_SECONDS = 20


@dataclass
class _ResourceFeed:
    watch: ListWatch
    required: bool
    # What ended the watch. It is tried again, since a right or a CRD may yet be added.
    refusal: ExplainedError | None = None

    @property
    def settled(self) -> bool:
        return self.watch.listed.is_set() or bool(self.refusal or self.watch.problem)


class WatchedCluster(ClusterModel):
    def __init__(self, flags: Cluster, on_change: Callable[[], None]) -> None:
        super().__init__(flags, on_change)
        self._feeds: dict[Resource, _ResourceFeed] = {}

    @property
    def problem(self) -> str | None:
        for resource, feed in self._feeds.items():
            error = feed.refusal or feed.watch.problem
            if feed.required and error:
                return explained(resource, error)
            if (
                (feed.required or resource == RECORDS)
                and not feed.refusal
                and (error or self._loaded)
                and feed.watch.trouble
            ):
                return f"{resource.plural}: {feed.watch.trouble}"
        return self._failure

    @property
    def records_problem(self) -> str | None:
        feed = self._feeds.get(RECORDS)
        return explained(RECORDS, feed.refusal) if feed and feed.refusal else None

    async def _read(self, client: Client, settled: asyncio.Event) -> None:
        self._feeds = {resource: self._feed(client, resource) for resource in self._resources()}
        tasks = [asyncio.create_task(self._follow(feed)) for feed in self._feeds.values()]
        try:
            await asyncio.gather(self._load(client, settled), *tasks)
        finally:
            await cancel(*tasks)

    def _feed(self, client: Client, resource: Resource) -> _ResourceFeed:
        def listed() -> None:
            self._feeds[resource].refusal = None
            self._states.clear()
            self._on_change()

        namespace = self.namespace if resource.namespaced else None
        options: dict[str, Any] = {"on_problem": lambda _: self._on_change(), "on_listed": listed}
        options |= {"params": ONLY_WARNINGS if resource == EVENTS else None, "shape": projected_shape(resource)}
        watch = ListWatch(client, resource, namespace, self._handlers[resource], **options)
        return _ResourceFeed(watch, self._requires(resource))

    async def _follow(self, feed: _ResourceFeed) -> None:
        while True:
            try:
                await feed.watch.run()
            except ExplainedError as error:
                feed.refusal = error
                self._on_change()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _load(self, client: Client, settled: asyncio.Event) -> None:
        loop, feeds = asyncio.get_running_loop(), self._feeds.values()
        started = loop.time()
        while not all(feed.settled and (feed.watch.listed.is_set() or not feed.required) for feed in feeds):
            silent = loop.time() - max(started, *(feed.watch.last_contact for feed in feeds)) > PATIENCE_SECONDS
            if silent:
                self._failure = SILENT
            if silent or all(feed.settled for feed in feeds):
                settled.set()
            await asyncio.sleep(0.2 if settled.is_set() else 0.01)
        await self._finish_loading(client)
        settled.set()
        self._on_change()


class WatchedRecords(WatchedCluster):
    """Only the history, which needs no right on workloads."""

    def _resources(self) -> list[Resource]:
        return [RECORDS]

    def _requires(self, resource: Resource) -> bool:
        return True
