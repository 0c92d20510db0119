"""Snapshots of a workload that are read live, past every cache."""

import asyncio
from collections.abc import Callable, Collection, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from release_observer.documents import Json
from release_observer.kube.client import ApiError, Client, Params
from release_observer.kube.discovery import is_served
from release_observer.kube.resources import NODES, OPTIONAL, PODS, REVISIONS, WORKLOADS, Resource
from release_observer.kube.shapes import WHOLE, projected_shape
from release_observer.workloads.kinds import KINDS, join, project_revision, project_workload, take_snapshot
from release_observer.workloads.objects import Workload, WorkloadKey
from release_observer.workloads.pods import project_pod
from release_observer.workloads.snapshot import Snapshot

_TRIES = 10
_READS_AT_ONCE = 8


async def read_snapshot(client: Client, key: WorkloadKey, *, timeout: float | None = None) -> Snapshot | None:
    """None if the workload does not exist."""
    return await LiveReader(client, client.now, timeout).read(key)


async def list_workloads(
    client: Client, kind: str, namespace: str | None, selector: Params | None = None, *, ignore: Container[int] = ()
) -> list[Json]:
    """Each with its kind. There are none if the cluster lacks that custom kind, or answers with a code in `ignore`."""
    resource = WORKLOADS[kind]
    try:
        bodies = await client.items(resource.path(namespace), selector)
    except ApiError as error:
        if error.code in ignore or (error.code == 404 and resource in OPTIONAL):
            return []
        raise
    return [body | {"apiVersion": resource.api_version, "kind": kind} for body in bodies]


async def select_workloads(
    client: Client, namespace: str | None, labels: str, *, ignore: Container[int] = ()
) -> list[Json]:
    """Those of every kind that have these labels."""
    lists = (list_workloads(client, kind, namespace, {"labelSelector": labels}, ignore=ignore) for kind in KINDS)
    return [body for bodies in await asyncio.gather(*lists) for body in bodies]


async def read_workloads(client: Client, keys: Iterable[WorkloadKey]) -> dict[WorkloadKey, Workload | None]:
    """None for one that does not exist. One that cannot be read is left out."""
    groups: dict[tuple[str, str], list[WorkloadKey]] = {}
    for key in dict.fromkeys(keys):
        groups.setdefault((key.kind, key.namespace), []).append(key)
    found: dict[WorkloadKey, Workload | None] = {}
    turns = asyncio.Semaphore(_READS_AT_ONCE)

    async def read_one(key: WorkloadKey) -> None:
        with suppress(ApiError):
            async with turns:
                body = await client.find(WORKLOADS[key.kind].path(key.namespace, key.name))
            found[key] = project_workload(key.kind, body) if body else None

    async def read_group(kind: str, namespace: str, group: list[WorkloadKey]) -> None:
        with suppress(ApiError):
            if len(group) > _READS_AT_ONCE:
                listed = {body["metadata"]["name"]: body for body in await list_workloads(client, kind, namespace)}
                found.update(
                    {key: project_workload(kind, listed[key.name]) if key.name in listed else None for key in group}
                )
                return
        await asyncio.gather(*map(read_one, group))

    await asyncio.gather(*(read_group(*place, group) for place, group in groups.items()))
    return found


class Neighbours:
    """Finds the workloads that borrow a release's templates, or lend theirs to it. It lists each namespace once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._borrowers: dict[str, list[Json]] = {}

    async def of(self, found: Collection[Workload]) -> list[Json]:
        namespaces, keys = {workload.key.namespace for workload in found}, {workload.key for workload in found}
        for namespace in namespaces - self._borrowers.keys():
            kinds = (name for name, kind in KINDS.items() if kind.template_reference)
            lists = [await list_workloads(self._client, kind, namespace, ignore=(403,)) for kind in kinds]
            self._borrowers[namespace] = [body for bodies in lists for body in bodies]
        borrowers = [
            body
            for namespace in namespaces
            for body in self._borrowers[namespace]
            if (namespace, *(KINDS[body["kind"]].lender(body) or ())) in keys
        ]
        wanted = {workload.template_source for workload in found if workload.template_source} - keys
        lenders = [await self._client.find(WORKLOADS[key.kind].path(key.namespace, key.name)) for key in wanted]
        return [*borrowers, *filter(None, lenders)]


async def find_server(client: Client, key: WorkloadKey) -> WorkloadKey | None:
    """The workload that serves in this one's place, among the kinds that the user may read."""
    places = [(key.kind, {"fieldSelector": f"metadata.name={key.name}-primary"})]
    places += [(name, {}) for name, kind in KINDS.items() if kind.template_reference]
    for kind, selector in places:
        for body in await list_workloads(client, kind, key.namespace, selector, ignore=(403,)):
            if (candidate := project_workload(kind, body)).takes_over == key:
                return candidate.key
    return None


@dataclass(frozen=True, slots=True)
class LiveReader:
    client: Client
    clock: Callable[[], datetime]
    timeout: float | None = None

    async def read(self, key: WorkloadKey) -> Snapshot | None:
        """A snapshot whose revisions and Pods were all read while the workload had one generation."""
        latest = await self._workload(key)
        for _ in range(_TRIES):
            if latest is None:
                return None
            # The earlier read is the one to keep: what its status reports is already in the lists.
            workload, body = latest
            selector = {"labelSelector": workload.selector}
            revisions, pods = await asyncio.gather(
                self._list(REVISIONS.get(key.kind), key, selector), self._list(PODS, key, selector)
            )
            latest = await self._workload(key)
            if latest and _is_unedited(workload, latest[0]):
                snapshot = take_snapshot(
                    workload,
                    filter(None, map(project_revision, revisions)),
                    filter(None, map(project_pod, pods)),
                    self.clock(),
                )
                return _with_bodies(snapshot, [body, *revisions])
        raise ApiError(
            409, f"{key.kind} {key.name} changed during each of {_TRIES} reads; try again when it is quieter"
        )

    async def confirm(self, snapshot: Snapshot) -> Snapshot | None:
        """The snapshot with its bodies, if its generation and the number of its revision are still the live ones.

        These are reads of single keys, while a list by label makes etcd hand over the whole namespace.
        """
        workload, resource = snapshot.workload, REVISIONS.get(snapshot.workload.key.kind)
        revision = snapshot.numbered if resource else None
        named = ({"fieldSelector": f"metadata.name={each.name}"} for each in (revision, snapshot.previous) if each)
        lists = await asyncio.gather(*(self._list(resource, workload.key, selector) for selector in named))
        if revision:
            found = [
                (live.uid, live.number, live.workload_uid) for live in filter(None, map(project_revision, lists[0]))
            ]
            if found != [(revision.uid, revision.number, workload.uid)]:
                return None
        # Read last, so that the generation is known to have held while the revision was read.
        latest = await self._workload(workload.key)
        if latest is None or not _is_unedited(workload, latest[0]):
            return None
        return _with_bodies(snapshot, [latest[1], *(item for items in lists for item in items)])

    async def node(self, name: str) -> Json | None:
        """By a list, which is the right that a watch of the nodes has."""
        found = await self.client.items(NODES.path(), {"fieldSelector": f"metadata.name={name}"}, timeout=self.timeout)
        return next(iter(found), None)

    async def _workload(self, key: WorkloadKey) -> tuple[Workload, Json] | None:
        """With its body. Both have the template of its source, if it takes that from another workload."""
        body = await self._find(key)
        if body is None:
            return None
        workload = project_workload(key.kind, body)
        if workload.template_source and (source := await self._find(workload.template_source)):
            body = {**body, "spec": {**body["spec"], "template": source["spec"]["template"]}}
            workload = join(workload, project_workload(workload.template_source.kind, source))
        return workload, body

    async def _find(self, key: WorkloadKey) -> Json | None:
        resource = WORKLOADS[key.kind]
        try:
            return await self.client.find(resource.path(key.namespace, key.name), timeout=self.timeout)
        except ApiError as error:
            if error.code == 404 and resource in OPTIONAL and not await is_served(self.client, resource):
                return None
            raise

    async def _list(self, resource: Resource | None, key: WorkloadKey, selector: Params) -> list[Json]:
        if resource is None:
            return []
        # A revision's body is kept, to tell what changed and who did it.
        shape = projected_shape(PODS) if resource == PODS else WHOLE
        return await self.client.items(resource.path(key.namespace), selector, timeout=self.timeout, shape=shape)


def _with_bodies(snapshot: Snapshot, bodies: list[Json]) -> Snapshot:
    return replace(snapshot, bodies={body["metadata"]["uid"]: body for body in bodies})


def _is_unedited(before: Workload, after: Workload) -> bool:
    # A generation that is the sum of two objects' does not tell which of them was edited.
    same_template = before.template_source is None or before.template.same_as(after.template)
    return (before.uid, before.generation) == (after.uid, after.generation) and same_template
