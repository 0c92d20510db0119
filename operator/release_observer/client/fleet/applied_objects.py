"""The objects other than workloads that Argo CD or Flux has applied, which `wait --commit` judges itself."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from release_observer.api.names import UNASSIGNED_OWNER
from release_observer.api.objects import ObjectReference
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SetSpec
from release_observer.client.fleet.search import Finding
from release_observer.client.fleet.survey import Survey
from release_observer.client.session.sets import reference_to, set_in_memory
from release_observer.documents import Json
from release_observer.engine.set_objects import select_objects
from release_observer.kube.client import Client
from release_observer.readiness.fields import write_time
from release_observer.sets.members import selected_objects
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.resources import Resource

_NAMESPACES_AT_ONCE = 4

_Objects = dict[WorkloadKey, tuple[Resource, Json]]


class AppliedObjects:
    """They are read once the release is all there. It takes the kinds that a set's selector does."""

    def __init__(self, client: Client) -> None:
        self._client = client
        # The deployers whose objects these are, by title.
        self.titles: frozenset[str] = frozenset()
        self._objects: _Objects = {}
        self._skipped: dict[str, tuple[str, ...]] = {}

    async def look(self, survey: Survey, finding: Finding) -> list[str]:
        """Returns what has overtaken the release. An object that the next commit mends must not pass for this one."""
        titles = frozenset(each.title for each in finding.done)
        if finding.whole and not finding.failures and titles != self.titles:
            self._skipped = _skipped_by_gates(survey)
            self._objects, self.titles = await self._read(survey, finding), titles
        if not (finding.gone_on and self._objects):
            return []
        now = await self._read(survey, finding)
        changed = [key for key, (_, body) in self._objects.items() if key not in now or _differs(body, now[key][1])]
        return [
            f"{each.title} has gone on, and {key.kind}/{key.name} in {key.namespace} has changed"
            for each in finding.gone_on
            for key in changed
            if each.owns(key, self._objects[key][1])
        ]

    def sets(self, records: Sequence[Record], now: datetime) -> Iterator[ReleaseSet]:
        """One in memory for each namespace. It holds the workloads too, since a Service is judged by them."""
        entries: dict[str, list[ObjectReference]] = {}
        for key, pair in self._objects.items():
            entries.setdefault(key.namespace, []).extend(selected_objects([pair], now))
        for namespace, objects in sorted(entries.items()):
            members = tuple(reference_to(each) for each in records if each.metadata.namespace == namespace)
            # In memory, a set has no limit on its size.
            fields = {"members": members, "objects": tuple(objects), "skipped": self._skipped.get(namespace, ())}
            yield set_in_memory(SetSpec(owner=UNASSIGNED_OWNER).model_copy(update=fields), namespace, now)

    async def _read(self, survey: Survey, finding: Finding) -> _Objects:
        turns = asyncio.Semaphore(_NAMESPACES_AT_ONCE)

        async def read(namespace: str) -> _Objects:
            async with turns:
                found = await select_objects(self._client, namespace, survey.selector or "")
            keyed = {WorkloadKey(namespace, pair[0].kind, pair[1]["metadata"]["name"]): pair for pair in found}
            return {
                key: pair
                for key, pair in keyed.items()
                if any(each.owns(key, pair[1]) for each in finding.done)
                and f"{key.kind}/{key.name}" not in self._skipped.get(namespace, ())
                and selected_objects([pair], survey.time)
            }

        parts = await asyncio.gather(*map(read, _namespaces(survey, finding)))
        return {key: pair for part in parts for key, pair in part.items()}


def _namespaces(survey: Survey, finding: Finding) -> Iterable[str]:
    """A HelmRelease lists nothing, so its objects are looked for beside its workloads."""
    named = {key.namespace for each in finding.done for key in each.others}
    for each in finding.done:
        if not (each.listed or each.others):
            named |= {key.namespace for key in finding.members} | {each.destination or ""}
    return sorted(each for each in named if each and survey.namespace in (None, each))


def _skipped_by_gates(survey: Survey) -> dict[str, tuple[str, ...]]:
    skipped: dict[str, tuple[str, ...]] = {}
    for packed in survey.sets:
        if b'"skipped"' in packed.text and (found := packed.load()) and found.spec.selector:
            skipped[packed.namespace] = (*skipped.get(packed.namespace, ()), *found.spec.skipped)
    return skipped


def _differs(before: Json, after: Json) -> bool:
    return (before["metadata"]["uid"], write_time(before)) != (after["metadata"]["uid"], write_time(after))
