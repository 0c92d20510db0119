"""Warning Events, watched only in namespaces that have a release in trouble or in flight."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import EVENTS, WORKLOADS
from release_observer.workloads.objects import Json, WarningEvent, WorkloadKey, project_warning
from release_observer.workloads.snapshot import Snapshot

log = logging.getLogger(__name__)

_ONLY_WARNINGS = {"fieldSelector": "type=Warning"}
_KINDS = frozenset({"Pod", "ReplicaSet", *WORKLOADS})
_MOST_OBJECTS = 2000
_MOST_PER_OBJECT = 8
_WATCH_SECONDS = 120
_LINGER_SECONDS = 30
_FIRST_LIST_SECONDS = 5
_RETRY_SECONDS = 2


@dataclass(slots=True)
class _Feed:
    task: asyncio.Task[None] = field(init=False)
    keys: set[WorkloadKey] = field(default_factory=set)
    listed: asyncio.Event = field(default_factory=asyncio.Event)
    closing: asyncio.TimerHandle | None = None
    # By the UID of the object that they are about, then by their own. The least recent come first.
    events: dict[str, dict[str, WarningEvent]] = field(default_factory=dict)


class WarningEvents:
    def __init__(
        self, client: Client, key_of: Callable[[str, str], WorkloadKey | None], on_change: Callable[[WorkloadKey], None]
    ) -> None:
        """`key_of` finds the workload behind a namespace and an object's UID."""
        self._client = client
        self._key_of = key_of
        self._on_change = on_change
        self._feeds: dict[str, _Feed] = {}

    def follow(self, key: WorkloadKey) -> None:
        feed = self._feeds.get(key.namespace)
        if feed is None:
            feed = self._feeds[key.namespace] = _Feed()
            feed.task = asyncio.create_task(self._run(key.namespace, feed))
        if feed.closing:
            feed.closing.cancel()
            feed.closing = None
        feed.keys.add(key)

    def unfollow(self, key: WorkloadKey) -> None:
        feed = self._feeds.get(key.namespace)
        if feed and key in feed.keys:
            feed.keys.remove(key)
            if not feed.keys:
                feed.closing = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._close, key.namespace)

    def is_followed(self, key: WorkloadKey) -> bool:
        return key.namespace in self._feeds and key in self._feeds[key.namespace].keys

    async def catch_up(self, key: WorkloadKey) -> None:
        """Follow, and wait for the Events so far: without them a stored blocker would seem to have cleared."""
        self.follow(key)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LIST_SECONDS):
                await self._feeds[key.namespace].listed.wait()

    def about(self, snapshot: Snapshot) -> list[WarningEvent]:
        feed = self._feeds.get(snapshot.workload.key.namespace)
        if feed is None or not feed.events:
            return []
        uids = [snapshot.workload.uid, *(revision.uid for revision in snapshot.revisions)]
        uids += (pod.uid for pod in (*snapshot.pods, *snapshot.old_pods))
        found = (event for uid in uids for event in feed.events.get(uid, {}).values())
        return sorted(found, key=lambda event: (event.last_time, event.sequence))

    def close(self) -> None:
        for namespace in list(self._feeds):
            self._close(namespace)

    def _close(self, namespace: str) -> None:
        feed = self._feeds.pop(namespace)
        feed.task.cancel()
        if feed.closing:
            feed.closing.cancel()

    async def _run(self, namespace: str, feed: _Feed) -> None:
        path, problem = EVENTS.path(namespace), None
        version: str | None = None
        while True:
            try:
                if version is None:
                    async for page in self._client.pages(path, _ONLY_WARNINGS):
                        for body in page["items"] or ():
                            self._keep(namespace, feed, body)
                    version = str(page["metadata"]["resourceVersion"])
                    feed.listed.set()
                async for kind, body in self._client.watch(path, version, _ONLY_WARNINGS, seconds=_WATCH_SECONDS):
                    version = body["metadata"]["resourceVersion"]
                    # An Event that expires is still true, so its deletion is ignored.
                    if kind in ("ADDED", "MODIFIED"):
                        self._keep(namespace, feed, body)
                problem = None
            except ExplainedError as error:
                version = None
                expired = isinstance(error, ApiError) and error.code == 410
                if not expired and str(error) != problem:
                    problem = str(error)
                    log.warning("cannot read Events in %s, so some blockers will be missed: %s", namespace, error)
                await asyncio.sleep(_RETRY_SECONDS)

    def _keep(self, namespace: str, feed: _Feed, body: Json) -> None:
        try:
            event = project_warning(body)
        except (KeyError, TypeError, ValueError):
            return
        if event.object_kind not in _KINDS:
            return
        events = feed.events[event.object_uid] = feed.events.pop(event.object_uid, {})
        events[body["metadata"]["uid"]] = event
        if len(events) > _MOST_PER_OBJECT:
            del events[min(events, key=lambda uid: events[uid].sequence)]
        if len(feed.events) > _MOST_OBJECTS:
            del feed.events[next(iter(feed.events))]
        key = self._key_of(namespace, event.object_uid)
        if key is not None and key in feed.keys:
            self._on_change(key)
