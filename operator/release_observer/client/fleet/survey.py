"""One consistent look at a scope: its deployers, workloads, records and sets."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from release_observer.client.fleet.deployers import Deployer, read_deployers
from release_observer.client.fleet.packed_sets import PackedSet
from release_observer.client.fleet.sought import Sought
from release_observer.client.session.connection import Connection
from release_observer.documents import Json, dig
from release_observer.engine.cached_record import CachedRecord, store
from release_observer.evaluation.status.change import COMMIT_ANNOTATIONS
from release_observer.history.releases import Release, release_of, releases_of
from release_observer.history.stored import load_all
from release_observer.kube.client import ApiError, Client
from release_observer.kube.informer import Informer
from release_observer.kube.reads import select_workloads
from release_observer.kube.resources import RECORDS, SETS, Resource
from release_observer.sets.members import first_record_of, is_selected, workload_members
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import Workload, WorkloadKey


@dataclass(kw_only=True)
class Survey:
    time: datetime
    # None for all.
    namespace: str | None
    selector: str | None
    deployers: list[Deployer]
    # The plurals that the user may not list.
    refused: list[str]
    bodies: dict[WorkloadKey, Json]
    record_bodies: dict[WorkloadKey, list[Json]]
    sets: list[PackedSet]
    _releases: dict[WorkloadKey, list[Release]] = field(default_factory=dict)

    @cached_property
    def workloads(self) -> dict[WorkloadKey, Workload]:
        """Each with the template that it runs. One that only lends its template is left out."""
        projected = [project_workload(key.kind, body) for key, body in self.bodies.items()]
        return {workload.key: workload for workload in workload_members(projected)}

    def covers(self, key: WorkloadKey) -> bool:
        return key in self.bodies or (self.selector is None and self.namespace in (None, key.namespace))

    def releases(self, key: WorkloadKey) -> list[Release]:
        if key not in self._releases:
            cached: Informer[CachedRecord] = Informer(store, kind=RECORDS.kind)
            for body in self.record_bodies.get(key, ()):
                cached.put(body, watched=False)
            self._releases[key] = releases_of(load_all(cached))
        return self._releases[key]

    def present(self, key: WorkloadKey) -> Release | None:
        """The release that is on the workload, if it has a record."""
        releases = self.releases(key)
        record = first_record_of(self.workloads[key], (each for release in releases for each in release.records))
        return release_of(record, releases) if record else None

    def claiming(self, sought: Sought) -> dict[WorkloadKey, Release]:
        """For each workload, its latest release whose records name the commit."""
        found = {}
        for key, bodies in self.record_bodies.items():
            uids = {body["metadata"]["uid"] for body in bodies if sought.is_commit(*_claims(body))}
            for release in self.releases(key) if uids and self.covers(key) else ():
                if any(record.metadata.uid in uids for record in release.records):
                    found[key] = release
        return found

    def marked(self, sought: Sought) -> set[WorkloadKey]:
        """The workloads that have the image, or an annotation with the commit."""
        if sought.image:
            return {key for key, each in self.workloads.items() if sought.is_image(dict(each.template.images).values())}
        return {key for key in self.workloads if sought.is_commit(*_annotated(self.bodies[key]))}


async def survey(connection: Connection, *, all_namespaces: bool, selector: str | None = None) -> Survey:
    client, namespace = connection.client, None if all_namespaces else connection.namespace
    before, refused = await read_deployers(client, connection.namespace)
    listed = await select_workloads(client, namespace, selector or "")
    # A deployer that has moved on since may have written some of those workloads, so it says nothing this time.
    after, _ = await read_deployers(client, connection.namespace) if before else ([], [])
    steady = set(before)
    deployers = [each if each in steady else each.in_motion() for each in after]
    records: dict[WorkloadKey, list[Json]] = defaultdict(list)
    for body in await _if_readable(client, RECORDS, namespace, refused):
        target = body["spec"]["target"]
        records[WorkloadKey(body["metadata"]["namespace"], target["kind"], target["name"])].append(body)
    return Survey(
        time=client.now(),
        namespace=namespace,
        selector=selector,
        deployers=deployers,
        refused=refused,
        bodies={_key(body): body for body in listed if is_selected(body)},
        record_bodies=dict(records),
        sets=sorted(map(PackedSet.of, await _if_readable(client, SETS, namespace, refused))),
    )


async def _if_readable(client: Client, resource: Resource, namespace: str | None, refused: list[str]) -> list[Json]:
    try:
        return await client.items(resource.path(namespace))
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        refused += [resource.plural] if error.code == 403 else []
        return []


def _key(body: Json) -> WorkloadKey:
    return WorkloadKey(body["metadata"]["namespace"], body["kind"], body["metadata"]["name"])


def _claims(record: Json) -> tuple[str | None, str | None]:
    return dig(record, "spec", "source", "commit"), dig(record, "status", "change", "commit")


def _annotated(workload: Json) -> list[str | None]:
    holders = (workload, dig(workload, "spec", "template"))
    return [dig(holder, "metadata", "annotations", name) for holder in holders for name in COMMIT_ANNOTATIONS]
