"""Turns what a command read, wrote and deleted in one cluster into the records of its release."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from release_observer.api.configuration import ConfigurationChange
from release_observer.api.names import READ_ONLY_LABEL, STEP_LABEL, UNCHANGED_ANNOTATION, UNPROVEN_LABEL
from release_observer.api.objects import ObjectReference
from release_observer.api.record import Record
from release_observer.api.release_set import Witnessed
from release_observer.client.objects.contents import Contents
from release_observer.client.objects.selecting import KindAndName
from release_observer.client.release.configuration import ConfigurationChanges
from release_observer.client.release.entries import Entries
from release_observer.client.release.handling import Handling, ObjectRef, RefusedWrite
from release_observer.client.release.maker import RecordMaker
from release_observer.client.release.witnessing import undoing, witness
from release_observer.client.session.records import is_stored, label_record
from release_observer.documents import Json, dig
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.kube.reads import Neighbours
from release_observer.readiness.fields import asks_to_be_skipped
from release_observer.sets.members import is_selected, workload_members
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import Workload, WorkloadKey

_CONCURRENT_RECORDS = 8


@dataclass
class Recording:
    """What a command released in one cluster."""

    # One for each member.
    records: list[Record] = field(default_factory=list)
    # By the records' UIDs.
    witnessed: dict[str, Witnessed] = field(default_factory=dict)
    # The workloads that should have a record and have none, as Kind/name, each with the cause.
    unrecorded: dict[str, ExplainedError] = field(default_factory=dict)
    # A refusal that no record holds.
    refusal: str | None = None
    remarks: list[str] = field(default_factory=list)
    contents: Contents = field(default_factory=Contents)
    # What came of each changed ConfigMap and Secret.
    configuration: dict[ObjectRef, ConfigurationChange] = field(default_factory=dict)


class Recorder:
    """Call `prepare` before a write or a deletion, and `wrote` after a write. The rest is noted in `objects`."""

    def __init__(self, maker: RecordMaker, skipped: Collection[KindAndName] = ()) -> None:
        self.maker = maker
        self.connection = maker.connection
        self.objects: dict[ObjectRef, Handling] = defaultdict(Handling)
        self.recording = Recording()
        self._skipped = {(target.kind, target.name) for target in skipped}
        self._configuration = ConfigurationChanges(maker.connection, maker.options.stall)
        self._entries = Entries(maker.connection.client, self.objects)
        self._neighbours = Neighbours(maker.connection.client)
        # For each workload, the records of the attempts that the command began, oldest first.
        self._made: dict[WorkloadKey, list[Record]] = defaultdict(list)
        # The workloads among `objects` that borrow their template.
        self._borrowers: set[ObjectRef] = set()
        self._steps: set[str] = set()
        # The records that are being made while the command goes on.
        self._making: dict[ObjectRef, asyncio.Task[None]] = {}
        self._turns = asyncio.Semaphore(_CONCURRENT_RECORDS)

    async def prepare(self, ref: ObjectRef) -> None:
        await self._made_already(ref)
        await self._entries.prepare(ref)
        if self._configuration.concerns(ref):
            await self._configuration.remember(ref, self.objects.get(ref))

    def found(self, body: Json, *, proven: bool = True) -> None:
        """Take a workload that the command left alone as a part of its release, unless it is one already."""
        handling = self.objects[ObjectRef.of(project_workload(body["kind"], body).key)]
        if is_selected(body) and not (handling.standing or handling.written or handling.deleted):
            handling.standing, handling.proven = body, proven

    def also_found(self, namespace: str, entries: Iterable[ObjectReference]) -> None:
        """The same for objects that are not workloads."""
        self._entries.found += [(namespace, entry) for entry in entries]

    async def wrote(self, ref: ObjectRef, body: Json, *, record_now: bool = True, waits: bool = True) -> None:
        """`body` is the server's response. For a workload, the handling's `fetched` must have the state before it.

        Without `waits`, the record is made meanwhile. Only the next write to that workload, and `finish`, await it.
        """
        await self._made_already(ref)
        handling = self.objects[ref]
        if not handling.write(body, is_workload=ref.kind is not None):
            return
        workload = handling.attempts[-1]
        if workload.template_source:
            # The workload that has its template may be still to come.
            self._borrowers.add(ref)
        elif record_now and (waits or workload.kind.runs_to_completion):
            # A Job can end, and be deleted by its TTL, before a late record has found it.
            await self._record_attempt(handling, workload)
        elif record_now:
            self._making[ref] = asyncio.create_task(self._record_meanwhile(ref, workload))

    async def finish(self, *, command_failed: bool) -> Recording:
        """Make the records that had to wait for the command's end."""
        recording, found = self.recording, []
        await asyncio.gather(*self._making.values())
        await self._follow_configuration()
        refused = await self._record_refusals(command_failed)
        for ref, handling in self.objects.items():
            if handling.doubt and ref.kind:
                self.not_recorded(ref, handling.doubt)
            elif ref.kind and ref not in refused and (workload := handling.workload):
                found.append(workload)

        async def conclude(member: Workload) -> tuple[Workload, Record | None]:
            async with self._turns:
                record = await self._record_of(member)
                if record and self._handling(member.key).scaled_to_zero and self.maker.options.min_available is None:
                    # Only the command knows that it meant this: `kubectl scale` is not the template's field manager.
                    with suppress(ExplainedError):
                        record = await self.connection.records.amend(record, {"minAvailableReplicas": 0})
                return member, record

        concluded = await asyncio.gather(*map(conclude, await self._members(found)))
        members = [(member, record) for member, record in concluded if record]
        recording.records += [record for _, record in members]
        recording.witnessed = await witness(self.connection, members) | recording.witnessed
        keys = {member.key for member, _ in members}
        await self._mark_steps(record for key, made in self._made.items() if key not in keys for record in made)
        recording.contents = await self._entries.finish(self._skipped, recording.configuration)
        recording.remarks += [
            f"{ref} was only tried in a dry run, and not released"
            for ref, handling in self.objects.items()
            if handling.would_change and not handling.written
        ]
        return recording

    def is_member(self, ref: ObjectRef) -> bool:
        return ref in self.objects and self.objects[ref].workload is not None

    def not_recorded(self, ref: ObjectRef, cause: object) -> None:
        assert ref.kind
        if (ref.kind.name, ref.name) not in self._skipped:
            key = WorkloadKey(ref.namespace, ref.kind.name, ref.name or "NAME")
            self.recording.unrecorded[str(ref)] = self.maker.missing_record(key, cause)

    async def _made_already(self, ref: ObjectRef) -> None:
        if ref in self._making:
            await asyncio.shield(self._making[ref])

    async def _record_attempt(self, handling: Handling, workload: Workload) -> None:
        for member in await self._members([workload]):
            made = self._made[member.key]
            await self._mark_steps(() if handling.put_back else made)
            made += filter(None, [await self._record(member)])

    async def _record_meanwhile(self, ref: ObjectRef, workload: Workload) -> None:
        try:
            async with self._turns:
                await self._record_attempt(self.objects[ref], workload)
        except Exception as error:  # Whatever it was, the release must not pass.
            self.not_recorded(ref, error)

    async def _follow_configuration(self) -> None:
        """A restart that the command's change brought about counts as its own last write."""
        results = await self._configuration.finish(self.objects, self._skipped)
        self.recording.configuration = results.changes
        for body, before in results.restarted:
            ref = ObjectRef.of(project_workload(body["kind"], body).key)
            self.objects[ref].fetched = before
            await self.wrote(ref, body)
        for body in results.retried:
            self.found(body)

    async def _members(self, found: Collection[Workload]) -> list[Workload]:
        """A borrower counts as the command has left it, or else as it first stood."""
        neighbours = []
        with suppress(ApiError):
            neighbours = [project_workload(body["kind"], body) for body in await self._neighbours.of(found)]
        untouched = [each for each in neighbours if not self._handling(each.key).deleted]
        own = filter(None, (self.objects[ref].workload for ref in self._borrowers))
        members = workload_members(found, [*untouched, *own])
        kept = (member for member in members if (member.key.kind, member.key.name) not in self._skipped)
        return [member for member in kept if not asks_to_be_skipped({"metadata": {"annotations": member.annotations}})]

    async def _record_of(self, member: Workload) -> Record | None:
        made, holder = self._made[member.key], self._handling(member.template_source or member.key)
        if not made or made[-1].spec.target.uid != member.uid or not member.template.has_digest(_digest(made[-1])):
            return None if str(ObjectRef.of(member.key)) in self.recording.unrecorded else await self._record(member)
        # Of a release that the command rolled back, the member is what was tried and not what came back.
        record = made[-2] if holder.put_back and len(made) > 1 else made[-1]
        if seen := undoing(holder):
            self.recording.witnessed[record.metadata.uid] = seen
        return record

    async def _record(self, member: Workload) -> Record | None:
        handlings = [self._handling(key) for key in (member.key, member.template_source) if key]
        labels = [READ_ONLY_LABEL] * (not any(each.written for each in handlings))
        labels += [UNPROVEN_LABEL] * (not all(each.proven for each in handlings))
        annotations = {} if any(each.attempts for each in handlings) else {UNCHANGED_ANNOTATION: "true"}
        try:
            return await self.maker.record(member, labels=labels, annotations=annotations)
        except ExplainedError as error:
            self.not_recorded(ObjectRef.of(member.key), error)
            return None

    async def _record_refusals(self, command_failed: bool) -> set[ObjectRef]:
        """Returns the workloads that were refused."""
        refused = set()
        used = {ref.namespace for ref, handling in self.objects.items() if handling.written}
        for ref, handling in self.objects.items():
            refusal = handling.final_refusal(command_failed=command_failed)
            # Scripts try to create a namespace that is already there, with rights that end at its border.
            # kubectl sends that in protobuf, and so its name is not known.
            if refusal is None or (ref.plural == "namespaces" and used and ref.name in (*used, "")):
                continue
            if ref.kind and ref.name:
                refused.add(ref)
                if (ref.kind.name, ref.name) in self._skipped or await self._record_refusal(ref, refusal):
                    continue
            # What refused a workload, such as a missing namespace or an invalid name, often refuses its record too.
            self.recording.refusal = f"{refusal.text} (for {ref})"
        return refused

    async def _record_refusal(self, ref: ObjectRef, refusal: RefusedWrite) -> bool:
        assert ref.kind
        annotations = dig(refusal.sent, "metadata", "annotations")
        metadata = {"name": ref.name, "namespace": ref.namespace, "annotations": annotations}
        submitted = (refusal.sent or {}) | {"kind": ref.kind.name, "metadata": metadata}
        record = await self.maker.record_refusal(submitted, refusal.text)
        self.recording.records += filter(None, [record])
        return record is not None

    async def _mark_steps(self, records: Iterable[Record]) -> None:
        """So that the history does not take a step on the way for a failed release."""
        for record in filter(is_stored, list(records)):
            if record.metadata.uid not in self._steps:
                self._steps.add(record.metadata.uid)
                with suppress(ApiError):
                    await label_record(self.connection.client, record, STEP_LABEL)

    def _handling(self, key: WorkloadKey) -> Handling:
        return self.objects.get(ObjectRef.of(key)) or Handling()


def _digest(record: Record) -> str | None:
    return record.spec.intent.template_digest
