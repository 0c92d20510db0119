"""Finding a set's members, and keeping their verdicts up to date."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from release_observer.api.names import CREATED_BY_LABEL
from release_observer.api.objects import MAX_OBJECTS, ObjectReference
from release_observer.api.phases import Phase
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.api.release_set import MAX_SELECTED, Member, ReleaseSet, SetReason, Tracking
from release_observer.controller.writer import Writer
from release_observer.documents import Json
from release_observer.drafting.builder import pinned_record, target_of
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.feeds import Feeds
from release_observer.engine.set_objects import SetObjects, select_objects
from release_observer.engine.tracked_members import TrackedMembers
from release_observer.evaluation.identity.intent import exact_intent
from release_observer.evaluation.verdict import Verdict
from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import Neighbours, select_workloads
from release_observer.kube.resources import RECORDS
from release_observer.sets.members import (
    first_record_of,
    is_carried_over,
    is_selected,
    selected_objects,
    workload_members,
    written_after,
)
from release_observer.sets.verdict import member_of, without_record
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.kinds.common import selector_text
from release_observer.workloads.managed_fields import template_write_time
from release_observer.workloads.objects import Workload


class SetMembers:
    """The members of one set, for as long as this replica leads. `on_change` is called when one has news."""

    def __init__(
        self, client: Client, cache: Cache, writer: Writer, feeds: Feeds, on_change: Callable[[], None]
    ) -> None:
        self._client = client
        self._cache = cache
        self._writer = writer
        self._tracked = TrackedMembers(cache, writer.memory, on_change)
        self.objects = SetObjects(feeds, self._tracked, on_change)
        # What the selector took, until the set's status has it.
        self.selected: list[ObjectReference] | None = None
        # By UID, each member's record as last seen. It outlives a record that a short TTL deletes.
        self._seen: dict[str, CachedRecord] = {}
        self._parsed: dict[str, tuple[CachedRecord, Member]] = {}
        self._found: tuple[list[Member], Verdict | None] | None = None

    def see(self, record: CachedRecord) -> None:
        self._seen[record.uid] = record

    def close(self) -> None:
        self._tracked.keep_only(())
        self.objects.rest()

    async def find(self, release_set: ReleaseSet) -> tuple[list[Member], Verdict | None]:
        """The members of a set that is seen for the first time or, for a selector that cannot be used, why not."""
        # If the first status write fails, a second look would take this one's records for an earlier release's.
        self._found = self._found or await self._find(release_set)
        return self._found

    async def _find(self, release_set: ReleaseSet) -> tuple[list[Member], Verdict | None]:
        selector = release_set.spec.selector
        if selector is None:
            return [Member(name=each.name, uid=each.uid) for each in release_set.spec.members], None
        try:
            # Live: the tool wrote the workloads a moment ago, and the cache may still have their previous releases.
            text = selector_text(selector.to_json())
            listed = await select_workloads(self._client, release_set.metadata.namespace, text)
            labelled = await select_objects(self._client, release_set.metadata.namespace, text)
        except ApiError as error:
            if error.code != 400:
                raise
            return [], Verdict(Phase.INCONCLUSIVE, SetReason.INVALID_SELECTOR, f"the selector is invalid: {error}")
        selected = _with_write_times(body for body in listed if is_selected(body, release_set))
        found = [workload for workload, _ in selected]
        neighbours = _with_write_times(await Neighbours(self._client).of(found))
        members = workload_members(found, (workload for workload, _ in neighbours))
        if len(members) > MAX_SELECTED:
            message = f"the selector matches {len(members)} workloads and Jobs, and a set takes at most {MAX_SELECTED}"
            return [], Verdict(Phase.INCONCLUSIVE, SetReason.TOO_MANY_MEMBERS, message)
        objects = selected_objects(labelled, release_set.metadata.creation_timestamp, release_set)
        if len(objects) > MAX_OBJECTS:
            message = f"the selector matches {len(objects)} other objects, and a set takes at most {MAX_OBJECTS}"
            return [], Verdict(Phase.INCONCLUSIVE, SetReason.TOO_MANY_MEMBERS, message)
        self.selected = objects
        times = {workload.key: time for workload, time in (*neighbours, *selected)}
        written = (max(times[key] for key in (each.key, each.template_source) if key in times) for each in members)
        return [await self._admit(release_set, *pair) for pair in zip(members, written, strict=True)], None

    async def refresh(self, release_set: ReleaseSet, member: Member) -> Member:
        if member.tracking:
            return self._tracked.refresh(release_set, member)
        if member.name is None or member.uid is None:
            return member
        latest = await self._read_member(release_set.metadata.namespace, member)
        return latest.model_copy(update={"carried_over": member.carried_over})

    async def _admit(self, release_set: ReleaseSet, workload: Workload, written: datetime) -> Member:
        """Freezes the attempt that a workload has now. A new one gets a record, and any other is judged afresh."""
        target = target_of(workload)
        if late := written_after(target, written, release_set):
            return late
        awake = (cached.load() for cached in self._cache.records(workload.key) if not cached.dormant)
        first = first_record_of(workload, awake) or self._record_if_pruned(workload)
        member = Member(target=target, carried_over=is_carried_over(written, first, release_set) or None)
        name = first.metadata.name if first else _record_name(workload)
        if first is None and (uid := await self._create_record(release_set, workload, name)):
            return member.model_copy(update={"name": name, "uid": uid})
        tracking = Tracking(intent=exact_intent(workload.template, generation=workload.generation))
        member = member.model_copy(update={"name": name, "tracking": tracking})
        self._tracked.refresh(release_set, member, workload)
        return member

    def _record_if_pruned(self, workload: Workload) -> Record | None:
        """A tool can prune a workload just after it was listed. Its record still tells whose release it was."""
        live = self._cache.workload(workload.key)
        if live and not live.deleting:
            return None
        attempt = workload.uid, hash(workload.template.digest)
        own = (each for each in self._cache.records(workload.key) if (each.workload_uid, each.template) == attempt)
        first = min(own, key=lambda each: each.created, default=None)
        return first.load() if first else None

    async def _create_record(self, release_set: ReleaseSet, workload: Workload, name: str) -> str | None:
        """Its UID; None if another set, or an earlier try, has just made it."""
        options = replace(
            self._tracked.options(release_set, workload), record_name=name, labels={CREATED_BY_LABEL: "set"}
        )
        try:
            return (await self._writer.create(pinned_record(workload, options))).uid
        except ApiError as error:
            if error.code != 409:
                raise
            return None

    async def _read_member(self, namespace: str, member: Member) -> Member:
        assert member.name and member.uid
        if cached := self._writer.cached(namespace, member.uid):
            known = self._parsed.get(member.uid)
            if known is None or known[0] is not cached:
                known = self._parsed[member.uid] = cached, member_of(cached.load())
            return known[1]
        if deleted := self._seen.get(member.uid):
            return without_record(member_of(deleted.load()))
        if member.final and member.stable != StableReason.WATCHING:
            return member
        # The watch on records may be behind the one on sets.
        body = await self._client.find(RECORDS.path(namespace, member.name))
        if body is None or body["metadata"]["uid"] != member.uid:
            return without_record(member)
        return member_of(Record.model_validate(body))


def _with_write_times(bodies: Iterable[Json]) -> list[tuple[Workload, datetime]]:
    return [(project_workload(body["kind"], body), template_write_time(body)) for body in bodies]


def _record_name(workload: Workload) -> str:
    """Two sets that find the same new attempt choose the same name, so that it gets one record."""
    attempt = hashlib.sha256(f"{workload.uid}/{workload.generation}".encode()).hexdigest()[:8]
    return f"{workload.key.name[:200].rstrip('.-')}-{attempt}"
