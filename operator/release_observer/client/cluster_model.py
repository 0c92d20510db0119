"""A live model of one cluster's workloads, records and sets."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.connection import Cluster, Connection, connect
from release_observer.client.listener import Listener
from release_observer.client.workload_state import WorkloadState
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.engine.informers import cluster_informers, namespaced_informers, project_settings
from release_observer.engine.warning_events import ONLY_WARNINGS, WarningIndex
from release_observer.errors import ExplainedError
from release_observer.history.figures import Tally, tallies_of
from release_observer.history.releases import Release, releases_of
from release_observer.history.stored import load_all
from release_observer.kube.client import ApiError, Params
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.list_watch import Handler, ListWatch
from release_observer.kube.resources import EVENTS, NAMESPACES, NODES, RECORDS, SETS, Resource
from release_observer.kube.shapes import projected_shape
from release_observer.kube.tasks import cancel
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import Revision, Settings, WorkloadKey
from release_observer.workloads.pods import Pod, project_pod

_PATIENCE_SECONDS = 10
_RETRY_SECONDS = 20
# What is in trouble also depends on the time, on Events and on nodes, so it is judged again this often.
_TROUBLE_LIFE = timedelta(seconds=2)


class _WatchedCache(Cache):
    """Tells of every change to a workload, its revisions or its Pods."""

    def __init__(self, on_change: Callable[[WorkloadKey | None], None], clock: Callable[[], datetime]) -> None:
        super().__init__(lambda _: None, lambda _: None, clock)
        self._tell = on_change
        self.workload_listeners.append(on_change)
        self.settings: dict[str, Settings | None] = {}

    def set_namespace(self, name: str, settings: Settings | None) -> None:
        """Kept apart: the base class would track the attempts in an observed namespace, for records never made here."""
        self.settings[name] = settings

    def set_revision(self, delta: Delta[Revision]) -> None:
        super().set_revision(delta)
        for revision in filter(None, (delta.old, delta.new)):
            self._tell(revision.workload)

    def set_pod(self, delta: Delta[Pod]) -> None:
        super().set_pod(delta)
        for pod in filter(None, (delta.old, delta.new)):
            self._tell(self.key_of(pod.owner_uid))


@dataclass
class _ResourceFeed:
    watch: ListWatch
    required: bool
    # What ended the watch. It is tried again, since a right or a CRD may yet be added.
    refusal: ExplainedError | None = None

    @property
    def settled(self) -> bool:
        return self.watch.listed.is_set() or bool(self.refusal or self.watch.problem)


class ClusterModel:
    """One cluster, in one namespace or in all. Show `problem` and `notes` beside whatever it says."""

    def __init__(self, flags: Cluster, on_change: Callable[[], None]) -> None:
        self.flags = flags
        # The context's name.
        self.name = flags.context or ""
        # None for all.
        self.namespace: str | None = None
        self.connection: Connection | None = None
        self.cache = _WatchedCache(self._changed, self.now)
        self.warnings = WarningIndex(lambda event: self._changed(self.cache.key_of(event.object_uid)))
        # By workload, then UID.
        self.records: dict[WorkloadKey, dict[str, CachedRecord]] = {}
        self._sets: Informer[tuple[str, str, bytes]] = Informer(_pack_set, lambda _: on_change(), kind=SETS.kind)
        self._on_change = on_change
        self._feeds: dict[Resource, _ResourceFeed] = {}
        self._failure: str | None = "it has not answered yet"
        self._loaded = False
        self._states: dict[WorkloadKey, WorkloadState] = {}
        self._tallies: dict[WorkloadKey, list[Tally]] = {}
        self._releases: dict[WorkloadKey, list[Release]] = {}

    def now(self) -> datetime:
        return self.connection.now() if self.connection else datetime.now(UTC)

    @property
    def problem(self) -> str | None:
        """Why the cluster's state is unknown. What the model holds is then out of date, and must not pass for true."""
        for resource, feed in self._feeds.items():
            error = feed.refusal or feed.watch.problem
            if feed.required and error:
                return _explained(resource, error)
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
        """Why it has no records: the CRD is missing, or the user may not read them."""
        feed = self._feeds.get(RECORDS)
        return _explained(RECORDS, feed.refusal) if feed and feed.refusal else None

    @property
    def notes(self) -> list[str]:
        """What limits an answer that is otherwise true."""
        notes = []
        if self.records_problem:
            notes.append(f"{self.records_problem}, so workloads are judged as they stand, and nothing is stored")
        if any(state.overdue for state in self.workloads()):
            notes.append("no operator has answered lately, so some verdicts may be out of date")
        return notes

    def workloads(self) -> list[WorkloadState]:
        """Those that exist, without a CronJob's Jobs, and the names of which only records are left. In order."""
        if not self._loaded:
            return []
        live = (key for key, each in self.cache.subjects.items() if each.workload and not each.workload.recurring)
        return [self.workload(key) for key in sorted({*live, *self.records})]

    def workload(self, key: WorkloadKey) -> WorkloadState:
        state = self._states.get(key)
        if state is None or (state.concern and self.now() - state.time > _TROUBLE_LIFE):
            self.cache.tidy(key, self.now())
            state = WorkloadState(self, key)
            if key in self.records or self.cache.workload(key):
                self._states[key] = state
        return state

    def releases(self, key: WorkloadKey) -> list[Release]:
        if key in self.records and key not in self._releases:
            self._releases[key] = releases_of(load_all(self.records[key].values()))
        return self._releases.get(key, [])

    def tallies(self) -> list[list[Tally]]:
        """What each workload adds to the figures."""
        for key in self.records.keys() - self._tallies.keys():
            self._tallies[key] = tallies_of(self.releases(key))
        return list(self._tallies.values())

    def record(self, namespace: str, name: str) -> Record | None:
        mine = (records for key, records in self.records.items() if key.namespace == namespace)
        return next(iter(load_all(each for records in mine for each in records.values() if each.name == name)), None)

    def release_set(self, namespace: str, name: str) -> ReleaseSet | None:
        for *key, text in self._sets:
            if key == [namespace, name]:
                with contextlib.suppress(ValueError):
                    return ReleaseSet.model_validate_json(text)
        return None

    def sets_of(self, record: Record) -> list[ReleaseSet]:
        """The sets of which the record is a member."""
        uid = record.metadata.uid.encode()
        found = (self.release_set(namespace, name) for namespace, name, text in self._sets if uid in text)
        return sorted(filter(None, found), key=lambda each: each.metadata.creation_timestamp)

    async def run(self, settled: asyncio.Event, *, all_namespaces: bool, records_only: bool) -> None:
        """Keeps the model up to date until cancelled. Sets `settled` once it is loaded, or has a problem."""
        try:
            async with connect(self.flags, Listener()) as connection:
                self.connection, self.namespace = connection, None if all_namespaces else connection.namespace
                self.name = self.name or connection.client.credentials.context.name
                self._add_feeds(records_only=records_only)
                tasks = [asyncio.create_task(self._follow(feed)) for feed in self._feeds.values()]
                try:
                    await asyncio.gather(self._load(settled, records_only=records_only), *tasks)
                finally:
                    await cancel(*tasks)
        except ExplainedError as error:
            self._failure = str(error)
        finally:
            settled.set()

    def _add_feeds(self, *, records_only: bool) -> None:
        def add(resource: Resource, handler: Handler, *, required: bool = False, params: Params | None = None) -> None:
            assert self.connection is not None
            namespace = self.namespace if resource.namespaced else None
            tell: dict[str, Any] = {"on_problem": lambda _: self._on_change(), "on_listed": lambda: listed(resource)}
            watch = ListWatch(
                self.connection.client,
                resource,
                namespace,
                handler,
                params=params,
                shape=projected_shape(resource),
                **tell,
            )
            self._feeds[resource] = _ResourceFeed(watch, required)

        def listed(resource: Resource) -> None:
            self._feeds[resource].refusal = None
            self._states.clear()
            self._on_change()

        add(RECORDS, Informer(store, self._set_record, kind=RECORDS.kind), required=records_only)
        if records_only:
            return
        optional = {kind.resource for kind in KINDS.values() if kind.optional}
        for resource, informer in namespaced_informers(self.cache, lambda _: None, project_pod).items():
            add(resource, informer, required=resource not in optional)
        add(SETS, self._sets)
        add(EVENTS, self.warnings, params=ONLY_WARNINGS)
        informers = cluster_informers(self.cache)
        for resource in (NODES,) if self.namespace else (NODES, NAMESPACES):
            add(resource, informers[resource])

    async def _follow(self, feed: _ResourceFeed) -> None:
        while True:
            try:
                await feed.watch.run()
            except ExplainedError as error:
                feed.refusal = error
                self._on_change()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _load(self, settled: asyncio.Event, *, records_only: bool) -> None:
        loop, feeds = asyncio.get_running_loop(), self._feeds.values()
        started = loop.time()
        while not all(feed.settled and (feed.watch.listed.is_set() or not feed.required) for feed in feeds):
            silent = loop.time() - max(started, *(feed.watch.last_contact for feed in feeds)) > _PATIENCE_SECONDS
            if silent:
                self._failure = f"it has not answered for {_PATIENCE_SECONDS} s"
            if silent or all(feed.settled for feed in feeds):
                settled.set()
            await asyncio.sleep(0.2 if settled.is_set() else 0.01)
        if self.connection and self.namespace and not records_only:
            # The role view allows this, but no list of namespaces.
            with contextlib.suppress(ApiError):
                body = await self.connection.client.find(
                    NAMESPACES.path(name=self.namespace), timeout=_PATIENCE_SECONDS
                )
                self.cache.set_namespace(self.namespace, project_settings(body) if body else None)
        self._loaded, self._failure = True, None
        settled.set()
        self._on_change()

    def _set_record(self, delta: Delta[CachedRecord]) -> None:
        if old := delta.old:
            del self.records[old.workload][old.uid]
            if not self.records[old.workload]:
                del self.records[old.workload]
        if new := delta.new:
            self.records.setdefault(new.workload, {})[new.uid] = new
        for stored in filter(None, (old, new)):
            self._releases.pop(stored.workload, None)
            self._tallies.pop(stored.workload, None)
            self._changed(stored.workload)

    def _changed(self, key: WorkloadKey | None) -> None:
        if key:
            self._states.pop(key, None)
            self._on_change()


def _pack_set(body: dict[str, Any]) -> tuple[str, str, bytes]:
    return body["metadata"]["namespace"], body["metadata"]["name"], orjson.dumps(body)


def _explained(resource: Resource, error: ExplainedError) -> str:
    code = error.code if isinstance(error, ApiError) else None
    if code == 404 and resource == RECORDS:
        return "release-observer is not installed"
    return f"you may not list and watch {resource.plural} here, as the role view may" if code == 403 else str(error)
