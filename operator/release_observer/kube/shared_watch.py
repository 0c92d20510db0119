"""One watch of a resource in all namespaces, in place of one in each of many.

A watch holds a connection, which takes 70 KB and a file descriptor, and is renewed four times a minute.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Set

from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import Resource
from release_observer.kube.shapes import Shape

_RESTART_SECONDS = 1
# When its version expires, all the followers list again.
_LISTS_AT_ONCE = 2


class SharedWatch:
    """It runs only while it is followed. Each follower makes its own list, so nothing is kept of other namespaces."""

    def __init__(self, client: Client, resource: Resource, shape: Shape) -> None:
        self._client = client
        self._watch = ListWatch(client, resource, None, self, shape=shape)
        self._turn = asyncio.Semaphore(_LISTS_AT_ONCE)
        self._followers: dict[str | None, set[ListWatch]] = {}
        # The events that came while a follower was listing.
        self._backlogs: dict[ListWatch, list[tuple[str, Json]]] = {}
        self._task: asyncio.Task[bool] | None = None
        # Set once the watch has its first version, or has ended.
        self._begun = asyncio.Event()

    async def follow(self, watch: ListWatch) -> None:
        """Does the work of `watch.run`. Returns if the resource cannot be watched in all namespaces."""
        watch.turn = self._turn
        while True:
            with self._joined(watch) as task:
                # So the list is no older than the watch, and no change falls between them.
                await self._begun.wait()
                if not task.done():
                    await watch.finish_list(await watch.begin_list())
                    for change, body in self._backlogs.pop(watch):
                        watch.deliver(change, body)
                if not await asyncio.shield(task):
                    return
            await asyncio.sleep(_RESTART_SECONDS)

    def put(self, body: Json, *, watched: bool) -> None:
        self._pass_on("MODIFIED", body)

    def delete(self, body: Json, *, watched: bool) -> None:
        self._pass_on("DELETED", body)

    def sweep(self, present: Set[str]) -> None:
        """It never lists."""

    def _pass_on(self, change: str, body: Json) -> None:
        for watch in self._followers.get(body["metadata"]["namespace"], ()):
            if watch in self._backlogs:
                self._backlogs[watch].append((change, body))
            else:
                watch.deliver(change, body)

    @contextlib.contextmanager
    def _joined(self, watch: ListWatch) -> Iterator[asyncio.Task[bool]]:
        if self._task is None or self._task.done():
            self._begun = asyncio.Event()
            self._task = asyncio.create_task(self._run(self._begun))
        self._followers.setdefault(watch.namespace, set()).add(watch)
        self._backlogs[watch] = []
        try:
            yield self._task
        finally:
            self._backlogs.pop(watch, None)
            self._followers[watch.namespace].remove(watch)
            if not self._followers[watch.namespace]:
                del self._followers[watch.namespace]
            if not self._followers:
                self._task.cancel()
                self._task = None

    async def _run(self, begun: asyncio.Event) -> bool:
        """Whether it is worth beginning again."""
        watch = self._watch
        try:
            page = await watch.retrying(lambda: self._client.request("GET", watch.path, params={"limit": "1"}))
            begun.set()
            await watch.watch_from(page["metadata"]["resourceVersion"])
        except (ExplainedError, KeyError, ValueError):  # An aggregated API may not number its versions.
            return False
        finally:
            begun.set()
        return True
