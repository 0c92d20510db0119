"""Recording releases that another tool submitted."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from release_observer.api.phases import EXIT_CODES, EXIT_ERROR, Phase
from release_observer.api.record import Record
from release_observer.api.spec import Intent, Target
from release_observer.client.release.maker import RecordMaker
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import read_if_allowed
from release_observer.client.session.lookup import NoWorkloadError
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.evaluation.identity.intent import mismatch
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds import KINDS, project_workload
from release_observer.workloads.objects import Workload, template_edited
from release_observer.workloads.snapshot import Snapshot

_HELM_SELECTOR = "app.kubernetes.io/managed-by=Helm"
_HELM_RELEASE = "meta.helm.sh/release-name"
# After an autoscaler's write, the controller takes a moment to confirm the revision's number.
_NUMBERING_PAUSES_SECONDS = (0.05, 0.1, 0.2)


class NotObservableError(ExplainedError):
    """The cluster does not have the release that the user means."""

    def __init__(self, problem: str, exit_code: int) -> None:
        super().__init__(f"{problem}; nothing was recorded")
        self.exit_code = exit_code


@dataclass(frozen=True)
class Sighting:
    """A workload as it was read, with the view that was taken just after, if the user may take one."""

    body: Json
    workload: Workload
    snapshot: Snapshot | None

    @property
    def name(self) -> str:
        return f"{self.workload.key.kind}/{self.workload.key.name}"


async def read_named(connection: Connection, target: Target) -> Json:
    body = await connection.client.find(KINDS[target.kind].resource.path(connection.namespace, target.name))
    if body is None:
        raise NoWorkloadError(target, connection.namespace)
    return body


async def read_selected(connection: Connection, selector: str | None, helm_release: str | None) -> list[Json]:
    """The workloads and Jobs that match both, without those that are being deleted or that a CronJob made."""
    labels = ",".join(filter(None, (selector, helm_release and _HELM_SELECTOR)))

    async def of_kind(kind: Kind) -> list[Json]:
        if kind.custom and not await connection.serves(kind.resource):
            return []
        items = await connection.client.items(kind.resource.path(connection.namespace), {"labelSelector": labels})
        return [{"apiVersion": kind.resource.api_version, "kind": kind.name, **item} for item in items]

    def is_member(body: Json) -> bool:
        workload, annotations = project_workload(body["kind"], body), body["metadata"].get("annotations") or {}
        return helm_release in (None, annotations.get(_HELM_RELEASE)) and not (workload.deleting or workload.recurring)

    bodies = [body for kind in KINDS.values() for body in await of_kind(kind) if is_member(body)]
    if not bodies:
        wanted = " and ".join(filter(None, (selector, helm_release and f"the Helm release {helm_release}")))
        raise NotObservableError(
            f"no workload in namespace {connection.namespace} matches {wanted}", EXIT_CODES[Phase.INCONCLUSIVE]
        )
    return bodies


async def observe(maker: RecordMaker, bodies: Sequence[Json], meant: Intent) -> list[Record]:
    """Record each workload's present template, provided that the release is the one meant."""
    await asyncio.gather(*map(maker.check, bodies))
    sightings = await asyncio.gather(*(_sight(maker.connection, body) for body in bodies))
    for part in [meant] if len(sightings) == 1 else _parts(meant):
        _require(part, sightings)
    return [await _record(maker, sighting) for sighting in sightings]


async def _sight(connection: Connection, body: Json) -> Sighting:
    workload = project_workload(body["kind"], body)
    for pause in (*_NUMBERING_PAUSES_SECONDS, 0):
        _, snapshot = await read_if_allowed(connection.client, workload.key)
        if snapshot is None or snapshot.workload.observed:
            break
        await asyncio.sleep(pause)
    return Sighting(body, workload, snapshot)


def _parts(meant: Intent) -> list[Intent]:
    """Of a set's members, each image or annotation may be on another."""
    annotations = (meant.template_annotations or {}).items()
    return [Intent(images=(image,)) for image in meant.images] + [
        Intent(template_annotations={key: value}) for key, value in annotations
    ]


def _require(meant: Intent, sightings: Sequence[Sighting]) -> None:
    differences = {each.name: mismatch(meant, each.workload.template) for each in sightings}
    if not all(differences.values()):
        return
    for each in sightings:
        if each.snapshot and any(not mismatch(meant, revision.template) for revision in each.snapshot.revisions):
            problem = f"{each.name} has moved on from the release you mean: {differences[each.name]}"
            raise NotObservableError(problem, EXIT_CODES[Phase.SUPERSEDED])
    name, difference = next(iter(differences.items()))
    others = ", nor does any other workload" if len(sightings) > 1 else ""
    raise NotObservableError(f"{name} does not have the release you mean{others}: {difference}", EXIT_ERROR)


async def _record(maker: RecordMaker, sighting: Sighting) -> Record:
    body, first, snapshot = sighting.body, sighting.workload, sighting.snapshot
    # The number of another template would be another attempt's. Scaling moves only the generation.
    if snapshot is None or snapshot.workload.uid != first.uid or template_edited(first, snapshot.workload):
        return await maker.record(body)
    scaled = body | {"metadata": body["metadata"] | {"generation": snapshot.workload.generation}}
    return await maker.record(scaled, revision=snapshot.numbered.number if snapshot.numbered else None)
