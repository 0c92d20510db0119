"""Snapshots of a workload that are read live, past every cache."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from release_observer.kube.client import ApiError, Client, Json, Params
from release_observer.kube.discovery import is_served
from release_observer.kube.resources import OPTIONAL, PODS, REVISIONS, WORKLOADS, Resource
from release_observer.workloads.kinds import project_revision, project_workload, take_snapshot
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.pods import Pod, project_pod
from release_observer.workloads.snapshot import Snapshot

_TRIES = 10


async def read_snapshot(client: Client, key: WorkloadKey, *, timeout: float | None = None) -> Snapshot | None:
    """None if the workload does not exist."""
    return await LiveReader(client, client.now, timeout).read(key)


@dataclass(frozen=True, slots=True)
class LiveReader:
    client: Client
    clock: Callable[[], datetime]
    timeout: float | None = None
    project_pod: Callable[[Json], Pod | None] = project_pod

    async def read(self, key: WorkloadKey) -> Snapshot | None:
        """A snapshot whose revisions and Pods were all read while the workload had one generation."""
        body = await self._workload(key)
        for _ in range(_TRIES):
            if body is None:
                return None
            # The earlier read is the one to keep: what its status reports is already in the lists.
            workload = project_workload(key.kind, body)
            selector = {"labelSelector": workload.selector}
            revisions, pods = await asyncio.gather(
                self._list(REVISIONS.get(key.kind), key, selector), self._list(PODS, key, selector)
            )
            earlier, body = body, await self._workload(key)
            if body is not None and _identity(body) == _identity(earlier):
                snapshot = take_snapshot(
                    workload,
                    filter(None, map(project_revision, revisions)),
                    filter(None, map(self.project_pod, pods)),
                    self.clock(),
                )
                return _with_bodies(snapshot, [earlier, *revisions])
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
        body = await self._workload(workload.key)
        if body is None or _identity(body) != (workload.uid, workload.generation):
            return None
        return _with_bodies(snapshot, [body, *(item for items in lists for item in items)])

    async def _workload(self, key: WorkloadKey) -> Json | None:
        resource = WORKLOADS[key.kind]
        try:
            return await self.client.find(resource.path(key.namespace, key.name), timeout=self.timeout)
        except ApiError as error:
            if error.code == 404 and resource in OPTIONAL and not await is_served(self.client, resource):
                return None
            raise

    async def _list(self, resource: Resource | None, key: WorkloadKey, selector: Params) -> list[Json]:
        return await self.client.items(resource.path(key.namespace), selector, timeout=self.timeout) if resource else []


def _with_bodies(snapshot: Snapshot, bodies: list[Json]) -> Snapshot:
    return replace(snapshot, bodies={body["metadata"]["uid"]: body for body in bodies})


def _identity(body: Json) -> tuple[str, int]:
    return body["metadata"]["uid"], body["metadata"]["generation"]
