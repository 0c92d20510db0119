"""Recording releases that another tool submitted."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from release_observer.api.phases import EXIT_CODES, EXIT_ERROR, Phase
from release_observer.api.record import Record
from release_observer.api.spec import Intent, Target
from release_observer.client.release.maker import RecordMaker
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import read_if_allowed
from release_observer.client.session.lookup import NoWorkloadError
from release_observer.documents import Json, dig
from release_observer.drafting.builder import pinned_record
from release_observer.errors import ExplainedError
from release_observer.evaluation.identity.intent import mismatch
from release_observer.kube.client import Client
from release_observer.kube.reads import Neighbours, select_workloads
from release_observer.sets.members import is_selected, workload_members
from release_observer.workloads.kinds import KINDS, join, project_workload
from release_observer.workloads.mirrors import is_or_mirrors
from release_observer.workloads.objects import Workload, template_edited
from release_observer.workloads.snapshot import Snapshot
from release_observer.workloads.templates import Template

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

    workload: Workload
    snapshot: Snapshot | None

    @property
    def name(self) -> str:
        return f"{self.workload.key.kind}/{self.workload.key.name}"


async def read_named(connection: Connection, target: Target) -> Workload:
    body = await connection.client.find(KINDS[target.kind].resource.path(connection.namespace, target.name))
    if body is None:
        raise NoWorkloadError(target, connection.namespace)
    workload = project_workload(target.kind, body)
    lenders = await Neighbours(connection.client).of([workload]) if workload.template_source else []
    return join(workload, next(map(_projected, lenders), None))


async def read_helm_release(client: Client, namespace: str, name: str, selector: str | None = None) -> list[Json]:
    """The workloads and Jobs of a Helm release in its own namespace."""
    bodies = await select_workloads(client, namespace, ",".join(filter(None, (selector, _HELM_SELECTOR))))
    return [body for body in bodies if dig(body, "metadata", "annotations", _HELM_RELEASE) == name]


async def read_selected(connection: Connection, selector: str | None, helm_release: str | None) -> list[Workload]:
    """The members of the release whose workloads and Jobs match both."""
    client, namespace = connection.client, connection.namespace
    if helm_release:
        bodies = await read_helm_release(client, namespace, helm_release, selector)
    else:
        bodies = await select_workloads(client, namespace, selector or "")
    found = [_projected(body) for body in bodies if is_selected(body)]
    if not found:
        wanted = " and ".join(filter(None, (selector, helm_release and f"the Helm release {helm_release}")))
        raise NotObservableError(
            f"no workload in namespace {namespace} matches {wanted}", EXIT_CODES[Phase.INCONCLUSIVE]
        )
    return workload_members(found, map(_projected, await Neighbours(client).of(found)))


async def observe(maker: RecordMaker, workloads: Sequence[Workload], meant: Intent) -> list[Record]:
    """Record each workload's present template, provided that the release is the one meant."""
    await asyncio.gather(*(maker.connection.records.dry_run(pinned_record(each, maker.options)) for each in workloads))
    sightings = await asyncio.gather(*(_sight(maker.connection, workload) for workload in workloads))
    for part in [meant] if len(sightings) == 1 else _parts(meant):
        _require(part, sightings)
    return [await _record(maker, sighting) for sighting in sightings]


def _projected(body: Json) -> Workload:
    return project_workload(body["kind"], body)


async def _sight(connection: Connection, workload: Workload) -> Sighting:
    for pause in (*_NUMBERING_PAUSES_SECONDS, 0):
        _, snapshot = await read_if_allowed(connection.client, workload.key)
        if snapshot is None or snapshot.workload.observed:
            break
        await asyncio.sleep(pause)
    return Sighting(workload, snapshot)


def _parts(meant: Intent) -> list[Intent]:
    """Of a set's members, each image or annotation may be on another."""
    annotations = (meant.template_annotations or {}).items()
    return [Intent(images=(image,)) for image in meant.images] + [
        Intent(template_annotations={key: value}) for key, value in annotations
    ]


def _require(meant: Intent, sightings: Sequence[Sighting]) -> None:
    differences = {each.name: _mismatch(meant, each.workload.template) for each in sightings}
    if not all(differences.values()):
        return
    for each in sightings:
        if each.snapshot and any(not _mismatch(meant, revision.template) for revision in each.snapshot.revisions):
            problem = f"{each.name} has moved on from the release you mean: {differences[each.name]}"
            raise NotObservableError(problem, EXIT_CODES[Phase.SUPERSEDED])
    name, difference = next(iter(differences.items()))
    others = ", nor does any other workload" if len(sightings) > 1 else ""
    raise NotObservableError(f"{name} does not have the release you mean{others}: {difference}", EXIT_ERROR)


def _mismatch(meant: Intent, template: Template) -> str | None:
    """The user names an image as it was submitted, and admission may have given it a mirror's prefix since."""
    found = dict(template.images)
    others = tuple(each for each in meant.images if not is_or_mirrors(each.image, found.get(each.container, "")))
    return mismatch(meant.model_copy(update={"images": others}), template)


async def _record(maker: RecordMaker, sighting: Sighting) -> Record:
    first, snapshot = sighting.workload, sighting.snapshot
    # The number of another template would be another attempt's. Scaling moves only the generation.
    if snapshot is None or snapshot.workload.uid != first.uid or template_edited(first, snapshot.workload):
        return await maker.record(first)
    scaled = replace(first, generation=snapshot.workload.generation)
    return await maker.record(scaled, revision=snapshot.numbered.number if snapshot.numbered else None)
