"""One informer per watched resource and namespace: it turns lists and events into changes of the cache."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.kube import resources
from release_observer.kube.resources import Resource
from release_observer.text import clean
from release_observer.workloads.kinds import project_revision, project_workload
from release_observer.workloads.objects import Json, Settings, find_condition, own_keys
from release_observer.workloads.pods import project_pod

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Change(Generic[T]):
    namespace: str
    old: T | None
    new: T | None
    # False if it comes from a list, so that changes before it may have been missed.
    watched: bool


class Informer(Generic[T]):
    def __init__(
        self,
        resource: Resource,
        namespace: str | None,
        project: Callable[[Json], T | None],
        apply: Callable[[Change[T]], None],
        on_invalid: Callable[[str], None],
    ) -> None:
        self.resource = resource
        self.namespace = namespace
        self.listed = False
        self._project = project
        self._apply = apply
        self._on_invalid = on_invalid
        # By namespace, then UID.
        self._objects: dict[str, dict[str, T]] = {}
        self._list_version = 0
        self._listed_uids: set[str] = set()

    def __len__(self) -> int:
        return sum(map(len, self._objects.values()))

    def get(self, namespace: str, uid: str) -> T | None:
        return self._objects.get(namespace, {}).get(uid)

    def begin_list(self) -> None:
        self.listed = False
        self._listed_uids = set()

    def add_listed(self, bodies: Iterable[Json], version: int) -> None:
        self._list_version = version
        for body in bodies:
            self._listed_uids.add(body["metadata"]["uid"])
            self._take(body, watched=False)

    def end_list(self) -> None:
        """No watch ever reports what was deleted while there was none, so the list is the only word on it."""
        for namespace, objects in list(self._objects.items()):
            for uid in objects.keys() - self._listed_uids:
                self._set(namespace, uid, None, watched=False)
        self._listed_uids = set()
        self.listed = True

    def receive(self, kind: str, body: Json) -> None:
        metadata = body["metadata"]
        if not self.listed or int(metadata["resourceVersion"]) <= self._list_version:
            return
        if kind == "DELETED":
            self._set(metadata.get("namespace", ""), metadata["uid"], None, watched=True)
        else:
            self._take(body, watched=True)

    def _take(self, body: Json, *, watched: bool) -> None:
        metadata = body["metadata"]
        try:
            projection = self._project(body)
        except Exception as error:  # One malformed object must not stop the others.
            projection = None
            self._on_invalid(self.resource.plural)
            where = f"{metadata.get('namespace', '')}/{metadata['name']}"
            log.warning("ignoring %s %s: %s", self.resource.kind, where, clean(repr(error), 300))
        self._set(metadata.get("namespace", ""), metadata["uid"], projection, watched=watched)

    def _set(self, namespace: str, uid: str, new: T | None, *, watched: bool) -> None:
        old = self._swap(namespace, uid, new)
        if old != new:
            self._apply(Change(namespace, old, new, watched))

    def _swap(self, namespace: str, uid: str, new: T | None) -> T | None:
        objects = self._objects.setdefault(namespace, {})
        old = objects.get(uid)
        if new is None:
            objects.pop(uid, None)
        elif new != old:
            objects[uid] = new
        if not objects:
            del self._objects[namespace]
        return old


class RecordInformer(Informer[CachedRecord]):
    """It also takes the answers to the operator's own requests, which are ahead of the watch."""

    def __init__(self, namespace: str | None, cache: Cache, on_invalid: Callable[[str], None]) -> None:
        super().__init__(
            resources.RECORDS, namespace, store, lambda change: cache.set_record(change.old, change.new), on_invalid
        )
        self._cache = cache

    def remember(self, body: Json, *, may_be_new: bool = False) -> CachedRecord:
        new = store(body)
        old = self.get(new.workload.namespace, new.uid)
        # If it is missing, its deletion overtook this answer.
        if (old and old.resource_version < new.resource_version) or (old is None and may_be_new):
            self._swap(new.workload.namespace, new.uid, new)
            self._cache.set_record(old, new, notify=False)
        return new

    def forget(self, record: CachedRecord) -> None:
        self._set(record.workload.namespace, record.uid, None, watched=True)

    def _take(self, body: Json, *, watched: bool) -> None:
        metadata = body["metadata"]
        known, version = self.get(metadata["namespace"], metadata["uid"]), int(metadata["resourceVersion"])
        # A list is believed even if it is older: etcd may have been restored.
        if known is None or known.resource_version < version or (not watched and known.resource_version != version):
            super()._take(body, watched=watched)


def project_settings(body: Json) -> Settings | None:
    labels, annotations = own_keys(body["metadata"].get("labels")), own_keys(body["metadata"].get("annotations"))
    return Settings(labels, annotations) if labels or annotations else None


def make_informers(cache: Cache, namespace: str | None, on_invalid: Callable[[str], None]) -> list[Informer[Any]]:
    """All that is watched in one namespace or, for None, in the whole cluster."""

    def informer(resource: Resource, project: Callable[[Json], T | None], apply: Callable[[Change[T]], None]) -> Any:
        return Informer(resource, namespace, project, apply, on_invalid)

    def workloads(resource: Resource) -> Any:
        return informer(
            resource,
            lambda body: project_workload(resource.kind, body),
            lambda change: cache.set_workload(change.old, change.new, watched=change.watched),
        )

    def by_name(resource: Resource, project: Callable[[Json], T | None], put: Callable[[str, T | None], None]) -> Any:
        holders: dict[str, str] = {}

        def named(body: Json) -> tuple[str, str, T | None]:
            return body["metadata"]["name"], body["metadata"]["uid"], project(body)

        def apply(change: Change[tuple[str, str, T | None]]) -> None:
            # The end of an object can arrive after the start of its successor, which has the same name.
            if change.old and holders.get(change.old[0]) != change.old[1]:
                return
            if change.new:
                name, holders[name], value = change.new
                put(name, value)
            elif change.old:
                del holders[change.old[0]]
                put(change.old[0], None)

        return informer(resource, named, apply)

    informers: list[Informer[Any]] = [
        RecordInformer(namespace, cache, on_invalid),
        *map(workloads, resources.WORKLOADS.values()),
        *(
            informer(resource, project_revision, lambda change: cache.set_revision(change.old, change.new))
            for resource in (resources.REPLICA_SETS, resources.CONTROLLER_REVISIONS)
        ),
        informer(resources.PODS, project_pod, lambda change: cache.set_pod(change.namespace, change.old, change.new)),
    ]
    if namespace is None:
        informers.append(by_name(resources.NAMESPACES, project_settings, cache.set_namespace))
        informers.append(by_name(resources.NODES, _node_trouble, cache.set_node))
    return informers


def _node_trouble(body: Json) -> str | None:
    ready = find_condition(body, "Ready")
    if ready is None or ready["status"] == "True":
        return None
    return clean(ready.get("message") or ready.get("reason") or "NotReady", 200)
