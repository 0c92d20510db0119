"""A model of one cluster's workloads, records and sets."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SetReason
from release_observer.client.fleet.packed_sets import PackedSet, SetIndex, standing_failures
from release_observer.client.fleet.set_state import SetState
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.client.session.connection import Cluster, Connection, connect
from release_observer.client.session.listener import Listener
from release_observer.configuration.stored import StoredChange, changes_in, is_mended, lacking_configuration
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.engine.informers import cluster_informers, namespaced_informers, project_settings
from release_observer.engine.warning_events import WarningIndex
from release_observer.errors import ExplainedError
from release_observer.history.attention import set_concern
from release_observer.history.figures import Tally, tallies_of
from release_observer.history.releases import Release, releases_of
from release_observer.history.stored import load_all
from release_observer.kube.client import ApiError, Client
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.list_watch import Handler
from release_observer.kube.resources import EVENTS, NAMESPACES, PODS, RECORDS, REVISIONS, SETS, Resource
from release_observer.suggestions import naming_cluster
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import Revision, Settings, WorkloadKey
from release_observer.workloads.pods import Pod

PATIENCE_SECONDS = 10
SILENT = f"it has not answered for {PATIENCE_SECONDS} s"
_REQUIRED = frozenset({PODS, *REVISIONS.values(), *(kind.resource for kind in KINDS.values() if not kind.custom)})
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


class ClusterModel(ABC):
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
        self._sets: Informer[PackedSet] = Informer(PackedSet.of, self._set_set, kind=SETS.kind)
        self._index: SetIndex | None = None
        self._on_change = on_change
        self._handlers: dict[Resource, Handler] = {
            RECORDS: Informer(store, self._set_record, kind=RECORDS.kind),
            **namespaced_informers(self.cache, lambda _: None),
            SETS: self._sets,
            EVENTS: self.warnings,
            **cluster_informers(self.cache),
        }
        self._failure: str | None = "it has not answered yet"
        self._loaded = False
        self._states: dict[WorkloadKey, WorkloadState] = {}
        self._tallies: dict[WorkloadKey, list[Tally]] = {}
        self._releases: dict[WorkloadKey, list[Release]] = {}

    def now(self) -> datetime:
        return self.connection.now() if self.connection else datetime.now(UTC)

    @property
    @abstractmethod
    def problem(self) -> str | None:
        """Why the cluster's state is unknown. What the model holds is then out of date, and must not pass for true."""

    @property
    @abstractmethod
    def records_problem(self) -> str | None:
        """Why it has no records: the CRD is missing, or the user may not read them."""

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

    @property
    def workload_count(self) -> int:
        return sum(1 for each in self.cache.subjects.values() if each.workload and not each.workload.recurring)

    def workload(self, key: WorkloadKey) -> WorkloadState:
        state = self._states.get(key)
        if state is None or (state.concern and self.now() - state.time > _TROUBLE_LIFE):
            self.cache.tidy(key, self.now())
            state = WorkloadState(
                cluster=self,
                key=key,
                time=self.now(),
                cache=self.cache,
                warnings=self.warnings,
                namespace_settings=self.cache.settings.get(key.namespace),
                stored=list(self.records.get(key, {}).values()),
                load_history=self.releases,
            )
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
            # Not through `releases`, which would keep every record loaded.
            self._tallies[key] = tallies_of(releases_of(load_all(self.records[key].values())))
        return list(self._tallies.values())

    def record(self, namespace: str, name: str) -> Record | None:
        mine = (records for key, records in self.records.items() if key.namespace == namespace)
        return next(iter(load_all(each for records in mine for each in records.values() if each.name == name)), None)

    @property
    def sets(self) -> SetIndex:
        if self._index is None:
            self._index = SetIndex(self._sets)
        return self._index

    def release_set(self, namespace: str, name: str) -> ReleaseSet | None:
        return next((each.load() for each in self._sets if (each.namespace, each.name) == (namespace, name)), None)

    def configuration(self, namespace: str) -> list[StoredChange]:
        """The changes of configuration that the namespace's sets hold, newest first."""
        holding = (each for each in self._sets if each.namespace == namespace and b'"configuration"' in each.text)
        return changes_in(filter(None, (each.load() for each in holding)))

    def failed_sets(self) -> list[SetState]:
        """Those that need someone, for a reason that no workload's row shows."""
        rows = []
        for packed in standing_failures(self._sets):
            found = packed.load()
            if found is None or (concern := set_concern(found, self.now())) is None or self.is_mended(found):
                continue
            # A command that waits fails with its workload, which has the cause.
            suspects = (
                WorkloadKey(packed.namespace, member.target.kind, member.target.name)
                for member in found.status.members
                if member.target
                and (
                    concern.cause == member.reason
                    or (concern.cause == SetReason.COMMAND_FAILED and member.phase != Phase.SUCCEEDED)
                )
            )
            if not any(self.workload(key).concern for key in suspects):
                message = naming_cluster(concern.message, self.flags, packed.namespace)
                rows.append(SetState(self, packed, replace(concern, message=message)))
        return rows

    def is_mended(self, release_set: ReleaseSet) -> bool:
        return is_mended(release_set, lambda key: self.workload(key).snapshot)

    def _lacking_configuration(self) -> set[WorkloadKey]:
        """The workloads whose Pods show whether a failed set is mended."""
        failed = filter(None, (each.load() for each in standing_failures(self._sets)))
        return {key for each in failed for key in lacking_configuration(each)}

    async def run(self, settled: asyncio.Event, *, all_namespaces: bool) -> None:
        """Sets `settled` once the model is loaded, or has a problem."""
        try:
            async with connect(self.flags, Listener()) as connection:
                self.connection, self.namespace = connection, None if all_namespaces else connection.namespace
                self.name = self.name or connection.client.credentials.context.name
                await self._read(connection.client, settled)
        except ExplainedError as error:
            self._failure = str(error)
        finally:
            settled.set()

    @abstractmethod
    async def _read(self, client: Client, settled: asyncio.Event) -> None:
        """Fills the handlers and calls `_finish_loading`. If it goes on after that, it sets `settled` itself."""

    def _resources(self) -> list[Resource]:
        # The role view allows no list of namespaces.
        return [resource for resource in self._handlers if not (self.namespace and resource == NAMESPACES)]

    def _requires(self, resource: Resource) -> bool:
        """Whether the cluster's state is unknown without it."""
        return resource in _REQUIRED

    async def _finish_loading(self, client: Client) -> None:
        if self.namespace and PODS in self._resources():
            with contextlib.suppress(ApiError):
                body = await client.find(NAMESPACES.path(name=self.namespace), timeout=PATIENCE_SECONDS)
                self.cache.set_namespace(self.namespace, project_settings(body) if body else None)
        self._loaded, self._failure = True, None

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

    def _set_set(self, delta: Delta[PackedSet]) -> None:
        self._index = None
        for key in (key for each in (delta.old, delta.new) if each for key in each.workloads):
            self._states.pop(key, None)
        self._on_change()

    def _changed(self, key: WorkloadKey | None) -> None:
        if key:
            self._states.pop(key, None)
            self._on_change()


def explained(resource: Resource, error: ExplainedError) -> str:
    code = error.code if isinstance(error, ApiError) else None
    if code == 404 and resource == RECORDS:
        return "release-observer is not installed"
    return f"you may not list and watch {resource.plural} here, as the role view may" if code == 403 else str(error)
