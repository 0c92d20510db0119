"""Warning Events, watched only in namespaces that have a release in trouble or in flight."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence, Set

from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client, Params
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import EVENTS, PODS, REVISIONS, WORKLOADS
from release_observer.workloads.objects import WarningEvent, WorkloadKey, project_warning
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

log = logging.getLogger(__name__)

ONLY_WARNINGS = {"fieldSelector": "type=Warning"}
# Before Kubernetes 1.36, only this Event shows that a Pod which could not be set up has since been.
ONLY_PULLS = {"fieldSelector": "reason=Pulling"}
_KINDS = frozenset(resource.kind for resource in (PODS, *REVISIONS.values(), *WORKLOADS.values()))
_MOST_OBJECTS = 2000
_MOST_PER_OBJECT = 8
_WATCH_SECONDS = 120
_LINGER_SECONDS = 30
_FIRST_LIST_SECONDS = 5


class WarningIndex:
    """The latest Warning Events of each object. As a handler it ignores deletions: an expired Event is still true."""

    def __init__(self, on_event: Callable[[WarningEvent], None] = lambda _: None) -> None:
        self._on_event = on_event
        # By the UID of the object that they are about, then by their own. The least recent come first.
        self._events: dict[str, dict[str, WarningEvent]] = {}

    def about(self, snapshot: Snapshot | None, other_pods: Sequence[Pod] = ()) -> list[WarningEvent]:
        if not self._events:
            return []
        uids = [pod.uid for pod in other_pods]
        if snapshot:
            uids += (snapshot.workload.uid, *(revision.uid for revision in snapshot.revisions))
            uids += (pod.uid for pod in (*snapshot.pods, *snapshot.old_pods))
        # A kind without revisions stands in for its own.
        found = (event for uid in dict.fromkeys(uids) for event in self._events.get(uid, {}).values())
        return sorted(found, key=lambda event: (event.last_time, event.sequence))

    def put(self, body: Json, *, watched: bool = False) -> None:
        try:
            event = project_warning(body)
        except (KeyError, TypeError, ValueError):
            return
        if event.object_kind not in _KINDS:
            return
        events = self._events[event.object_uid] = self._events.pop(event.object_uid, {})
        events[body["metadata"]["uid"]] = event
        if len(events) > _MOST_PER_OBJECT:
            del events[min(events, key=lambda uid: events[uid].sequence)]
        if len(self._events) > _MOST_OBJECTS:
            del self._events[next(iter(self._events))]
        self._on_event(event)

    def delete(self, body: Json, *, watched: bool) -> None:
        pass

    def sweep(self, present: Set[str]) -> None:
        pass


class _Feed:
    """One namespace's watches of Events, and the workloads that need them."""

    def __init__(self, client: Client, namespace: str, on_event: Callable[[WarningEvent], None]) -> None:
        self.index = WarningIndex(on_event)
        self.keys: set[WorkloadKey] = set()
        self.watches: dict[str, ListWatch] = {}
        self.tasks: list[asyncio.Task[None]] = []
        # How many of the watches have been waited for.
        self.caught_up = 0
        self.closing: asyncio.TimerHandle | None = None
        self._client = client
        self._namespace = namespace
        self.watch(ONLY_WARNINGS)

    def watch(self, selector: Params) -> None:
        if selector["fieldSelector"] not in self.watches:
            watch = self.watches[selector["fieldSelector"]] = ListWatch(
                self._client,
                EVENTS,
                self._namespace,
                self.index,
                params=selector,
                persistent=True,
                on_problem=self._report,
                watch_seconds=_WATCH_SECONDS,
            )
            self.tasks.append(asyncio.create_task(watch.run()))

    def _report(self, problem: ExplainedError | None) -> None:
        if problem:
            log.warning("cannot read Events in %s, so some blockers will be missed: %s", self._namespace, problem)


class WarningEvents:
    def __init__(
        self, client: Client, key_of: Callable[[str], WorkloadKey | None], on_change: Callable[[WorkloadKey], None]
    ) -> None:
        """`key_of` finds the workload behind an object's UID."""
        self._client = client
        self._key_of = key_of
        self._on_change = on_change
        self._feeds: dict[str, _Feed] = {}

    def follow(self, key: WorkloadKey, *, blocked: bool) -> None:
        """Pulls are many, and matter only as the end of a blocker."""
        feed = self._feeds.get(key.namespace)
        if feed is None:
            feed = self._feeds[key.namespace] = _Feed(self._client, key.namespace, self._notify)
        if feed.closing:
            feed.closing.cancel()
            feed.closing = None
        feed.keys.add(key)
        if blocked:
            feed.watch(ONLY_PULLS)

    def unfollow(self, key: WorkloadKey) -> None:
        feed = self._feeds.get(key.namespace)
        if feed and key in feed.keys:
            feed.keys.remove(key)
            if not feed.keys:
                feed.closing = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._close, key.namespace)

    async def catch_up(self, key: WorkloadKey, *, blocked: bool) -> None:
        """Follow, and wait for the Events so far: without them a stored blocker would seem to have cleared."""
        self.follow(key, blocked=blocked)
        feed = self._feeds[key.namespace]
        if feed.caught_up == len(feed.watches):
            return
        watches = list(feed.watches.values())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LIST_SECONDS):
                for watch in watches:
                    await watch.listed.wait()
        feed.caught_up = max(feed.caught_up, len(watches))

    def about(self, key: WorkloadKey, snapshot: Snapshot | None, other_pods: Sequence[Pod]) -> list[WarningEvent]:
        feed = self._feeds.get(key.namespace)
        return feed.index.about(snapshot, other_pods) if feed else []

    def close(self) -> None:
        for namespace in list(self._feeds):
            self._close(namespace)

    def _close(self, namespace: str) -> None:
        feed = self._feeds.pop(namespace)
        for task in feed.tasks:
            task.cancel()
        if feed.closing:
            feed.closing.cancel()

    def _notify(self, event: WarningEvent) -> None:
        key = self._key_of(event.object_uid)
        if key is not None and key.namespace in self._feeds and key in self._feeds[key.namespace].keys:
            self._on_change(key)
