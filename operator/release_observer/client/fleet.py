"""A live model of the workloads, records and sets of one or more clusters, for `status`, `report` and the board."""

import asyncio
import contextlib
import gc
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import orjson

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.connection import Cluster, Connection, connect
from release_observer.client.following import is_overdue
from release_observer.client.listener import Listener
from release_observer.client.lookup import present_release
from release_observer.client.records import as_local, is_stored
from release_observer.diagnosis.health import Outage, outage
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.engine.informers import cluster_informers, namespaced_informers, project_settings
from release_observer.engine.one_shot import judge_snapshot
from release_observer.engine.warning_events import ONLY_WARNINGS, WarningIndex
from release_observer.errors import ExplainedError
from release_observer.history.attention import Concern, leftover_concern, owner_of, present_concern
from release_observer.history.figures import Tally, tallies_of
from release_observer.history.releases import Release, latest_release, releases_of
from release_observer.history.report import ClusterHistory, Grouping, Report
from release_observer.history.stored import load_all, load_present
from release_observer.kube.client import ApiError, Params
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.list_watch import Handler, ListWatch
from release_observer.kube.resources import EVENTS, NAMESPACES, NODES, RECORDS, SETS, Resource
from release_observer.kube.tasks import cancel
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import Revision, Settings, WorkloadKey
from release_observer.workloads.pods import Pod, project_pod
from release_observer.workloads.snapshot import Snapshot

_PATIENCE_SECONDS = 10
_RETRY_SECONDS = 20
# Python's default of 700 spends much of a large list on looking through what has been parsed.
_ALLOCATIONS_PER_COLLECTION = 100_000
# What is in trouble also depends on the time, on Events and on nodes, so it is judged again this often.
_TROUBLE_LIFE = timedelta(seconds=2)
# The operator takes a moment to answer.
_OPERATOR_LAG = timedelta(seconds=30)


class WorkloadState:
    """One workload's name at one moment. Each part is worked out when it is first asked for."""

    def __init__(self, cluster: "ClusterModel", key: WorkloadKey) -> None:
        self.cluster = cluster
        self.key = key
        self.time = cluster.now()
        self._stored = list(cluster.records.get(key, {}).values())

    @cached_property
    def snapshot(self) -> Snapshot | None:
        """None if only its records are left."""
        return self.cluster.cache.snapshot(self.key)

    @property
    def releases(self) -> list[Release]:
        """Its whole history, oldest first."""
        return self.cluster.releases(self.key)

    @cached_property
    def _recent(self) -> list[Release]:
        return releases_of(load_present(self._stored))

    @cached_property
    def _recorded(self) -> Release | None:
        return present_release(self._recent, self.snapshot) if self.snapshot else None

    @cached_property
    def present(self) -> Release | None:
        """The release on the workload. If no operator has judged it, it is judged here, and `is_stored` says so."""
        snapshot, release, cache = self.snapshot, self._recorded, self.cluster.cache
        if snapshot is None or (release and release.record.status.phase):
            return release
        warnings, namespace = self.cluster.warnings.about(snapshot), cache.settings.get(self.key.namespace)
        record = as_local(judge_snapshot(snapshot, warnings, cache.unready_nodes, namespace))
        spec = record.spec.model_copy(update={"owner": release.record.spec.owner}) if release else record.spec
        return Release((record.model_copy(update={"spec": spec}),))

    @property
    def record(self) -> Record | None:
        """The record that speaks for the present release."""
        return self.present.record if self.present else None

    @property
    def owner(self) -> str | None:
        return self.concern.owner if self.concern else owner_of(self.record) if self.record else None

    @cached_property
    def outage(self) -> Outage | None:
        snapshot = self.snapshot
        # While an earlier release still serves, the new one's failing Pods are no outage.
        if snapshot is None or any(pod.active and pod.ready_since for pod in snapshot.old_pods):
            return None
        return outage(snapshot, self.cluster.cache.unready_nodes, self.cluster.warnings.about(snapshot))

    @cached_property
    def concern(self) -> Concern | None:
        """None if it needs nobody."""
        snapshot, found = self.snapshot, []
        if snapshot and (snapshot.workload.desired or snapshot.workload.kind.runs_to_completion):
            # Most workloads that have no record are plainly well, and need not be judged.
            doubtful = self._recorded or self.outage or snapshot.withholding or not snapshot.complete
            if doubtful and (release := self.present):
                found.append(present_concern(release, self.outage, self.time, stored=is_stored(release.record)))
        if self._recent:
            found.append(leftover_concern(latest_release(self._recent), self.time, workload_exists=bool(snapshot)))
        return min(filter(None, found), key=lambda concern: concern.urgency, default=None)

    @property
    def label(self) -> str:
        """One word: what it needs, or else its verdict. A workload that asks for no Pods is Idle."""
        if self.concern:
            return self.concern.need
        if self.snapshot and not (self.snapshot.workload.desired or self.snapshot.workload.kind.runs_to_completion):
            return "Idle"
        return (self.record.status.phase or "") if self.record else "Gone"

    @property
    def next_command(self) -> str:
        """The `explain` line for what it needs, or else for its present release."""
        record = self.concern.record if self.concern else self.record
        name = (
            f"{self.key.kind.lower()}/{self.key.name}"
            if record is None or record is self.record
            else record.metadata.name
        )
        return self.cluster.flags.command(self.key.namespace, "explain", name)

    @property
    def overdue(self) -> bool:
        """Whether a running operator would have written to one of its records by now."""
        if all(stored.finished for stored in self._stored):
            return False
        records = (record for release in self._recent for record in release.records)
        then = self.time - _OPERATOR_LAG
        return any(record.metadata.creation_timestamp < then and is_overdue(record, then) for record in records)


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
class _Feed:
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
        self._feeds: dict[Resource, _Feed] = {}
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
            watch = ListWatch(self.connection.client, resource, namespace, handler, params=params, **tell)
            self._feeds[resource] = _Feed(watch, required)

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

    async def _follow(self, feed: _Feed) -> None:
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


class Fleet:
    """Several clusters side by side. Get one from `open_fleet`."""

    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self.clusters = [ClusterModel(flags, self._changed) for flags in clusters]
        # It grows with every change.
        self.version = 0
        self._change = asyncio.Event()

    def needing_someone(self) -> list[WorkloadState]:
        """Most urgent first, without the clusters whose state is unknown."""
        states = (state for cluster in self.clusters if not cluster.problem for state in cluster.workloads())
        ranked = [(state.concern.urgency, state) for state in states if state.concern]
        return [state for _, state in sorted(ranked, key=lambda pair: pair[0])]

    def report(self, by: Grouping, *, since: datetime, until: datetime | None = None) -> Report:
        """Until now, if not otherwise. A cluster whose records cannot be read is unknown."""
        clusters = []
        for cluster in self.clusters:
            problem = cluster.problem or cluster.records_problem
            clusters.append(ClusterHistory(cluster.name, problem, [] if problem else cluster.tallies()))
        # A cluster's clock is known to within a second, and its newest release must not fall outside.
        now = max(cluster.now() for cluster in self.clusters) + timedelta(seconds=1)
        return Report(clusters, by, since, until or now)

    async def wait_for_change(self, version: int, seconds: float) -> None:
        """Returns once `version` is out of date, or after `seconds`: a watch can go silent, and ages move on."""
        if version == self.version:
            self._change.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._change.wait(), seconds)

    def _changed(self) -> None:
        self.version += 1
        self._change.set()


@contextlib.asynccontextmanager
async def open_fleet(
    clusters: Sequence[Cluster], *, all_namespaces: bool, records_only: bool = False
) -> AsyncIterator[Fleet]:
    """Yields once each cluster is loaded or has a problem, and keeps all up to date. It only reads."""
    fleet, thresholds = Fleet(clusters), gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    settled = [asyncio.Event() for _ in clusters]
    tasks = [
        asyncio.create_task(cluster.run(event, all_namespaces=all_namespaces, records_only=records_only))
        for cluster, event in zip(fleet.clusters, settled, strict=True)
    ]
    try:
        for event, task in zip(settled, tasks, strict=True):
            await event.wait()
            if task.done():
                task.result()
        yield fleet
    finally:
        gc.set_threshold(*thresholds)
        await cancel(*tasks)


def _pack_set(body: dict[str, Any]) -> tuple[str, str, bytes]:
    return body["metadata"]["namespace"], body["metadata"]["name"], orjson.dumps(body)


def _explained(resource: Resource, error: ExplainedError) -> str:
    code = error.code if isinstance(error, ApiError) else None
    if code == 404 and resource == RECORDS:
        return "release-observer is not installed"
    return f"you may not list and watch {resource.plural} here, as the role view may" if code == 403 else str(error)
