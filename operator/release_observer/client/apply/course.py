"""The course of `apply`: dry-run everything, then write, and record each workload at once."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from release_observer.api.phases import EXIT_CODES, EXIT_ERROR, Phase
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.client.apply.applier import Applier, ApplyResult
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.apply.refusals import RefusedObject
from release_observer.client.apply.resolving import Item, resolve
from release_observer.client.apply.surprises import surprises
from release_observer.client.objects.selecting import KindAndName
from release_observer.client.release.handling import ObjectRef
from release_observer.client.release.maker import RecordMaker
from release_observer.client.release.recorder import Recorder
from release_observer.client.session.connection import Connection
from release_observer.client.session.interruptions import interruption_deferred
from release_observer.client.session.sets import submission_result
from release_observer.documents import Json
from release_observer.drafting.builder import fresh_name
from release_observer.drafting.options import RecordOptions
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError
from release_observer.workloads.kinds import project_workload, take_snapshot
from release_observer.workloads.snapshot import Snapshot

# A new definition is served, and a new namespace gets its ServiceAccount, a moment after they are written.
_SETTLE_PAUSES_SECONDS = (0.2, 0.5, 1, 2, 3, 5)


@dataclass
class Submission:
    """One run of `apply`, and what has happened in it so far."""

    recorder: Recorder
    items: Sequence[Item]
    # The items that get a record.
    workloads: list[Item]
    # For a workload of the input: the one of the input whose template it borrows.
    sources: dict[Item, Item]
    applied: dict[Item, ApplyResult] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    refusals: list[RefusedObject] = field(default_factory=list)
    refusal_records: list[Record] = field(default_factory=list)
    sets: list[ReleaseSet] = field(default_factory=list)
    # What stopped it, if no refusal did.
    error: ExplainedError | None = None

    @classmethod
    async def prepare(
        cls,
        connection: Connection,
        manifests: Sequence[Manifest],
        flags: RecordOptions,
        *,
        jobs: bool,
        skipped: Collection[KindAndName] = (),
    ) -> "Submission":
        items = await resolve(connection, manifests)
        workloads = [item for item in items if item.kind and (jobs or not item.kind.runs_to_completion)]
        named = {(item.manifest.namespace, item.manifest.kind, item.manifest.name): item for item in workloads}
        lenders = ((item, item.kind.lender(item.manifest.body)) for item in workloads if item.kind)
        keys = ((item, (item.manifest.namespace, *lender)) for item, lender in lenders if lender)
        sources = {item: named[key] for item, key in keys if key in named}
        workloads = [item for item in workloads if item not in sources.values()]
        stem = workloads[0].manifest.name if len(workloads) == 1 else "apply"
        name = fresh_name(flags.record_name or stem)
        maker = RecordMaker.of(connection, flags, "apply", set_name=name)
        return cls(Recorder(maker, skipped), items, workloads, sources)

    @property
    def maker(self) -> RecordMaker:
        return self.recorder.maker

    @property
    def stop_code(self) -> int | None:
        """The exit code if not everything was applied and recorded."""
        if any(refusal.gated for refusal in self.refusals):
            return EXIT_CODES[Phase.REFUSED]
        return EXIT_ERROR if self.error or self.refusals else None

    @property
    def outcome(self) -> SubmissionResult:
        failed = any(_judged(result.after).failure for result in self._unrecorded_jobs)
        gate = next((refusal.text for refusal in self.refusals if refusal.gated), None)
        code = self.stop_code or (EXIT_CODES[Phase.FAILED] if failed else 0)
        return submission_result(code, list(self.recorder.recording.unrecorded), None if self.refusal_records else gate)

    async def run(self, *, force: bool, strict: bool = False, waits: bool = False) -> None:
        connection = self.maker.connection
        try:
            await self._submit(Applier(connection.client, self.items, force=force))
        except ExplainedError as error:
            self.error = error
        recording = await self.recorder.finish(command_failed=False)
        self.records, self.error = recording.records, self.error or next(iter(recording.unrecorded.values()), None)
        await self._record_refusals()
        members = [*self.records, *self.refusal_records]
        contents = replace(recording.contents, strict=strict, reporting=waits and not self.stop_code)
        self.sets = await self.maker.make_sets(members, self.outcome, witnessed=recording.witnessed, contents=contents)
        for result in self._unrecorded_jobs:
            if _judged(result.after).workload.ending is None:
                connection.listener.notice(f"{result.item.manifest} is not waited for; --wait-for-jobs does that")

    async def failed_jobs(self) -> list[str]:
        """A sentence for each Job that was not waited for, but has failed by now."""
        sentences = []
        for result in self._unrecorded_jobs:
            job = result.after or {}
            try:
                latest = await self.maker.connection.client.find(result.item.path)
            except ApiError:
                latest = None
            same = latest and latest["metadata"]["uid"] == job["metadata"]["uid"]
            if failure := _judged(latest if same else job).failure:
                sentences.append(f"{result.item.manifest} has failed: {failure.message or failure.reason}")
        return sentences

    @property
    def _unrecorded_jobs(self) -> list[ApplyResult]:
        jobs = (item for item in self.applied if item.kind and item.kind.runs_to_completion)
        return [self.applied[item] for item in jobs if item not in self.workloads]

    async def _submit(self, applier: Applier) -> None:
        results = await applier.dry_run_all(self.items)
        if not await self._passed(results):
            return
        for result in results:
            for sentence in surprises(result):
                self.maker.connection.listener.notice(f"{result.item.manifest}: {sentence}")
        if not await self._write(applier, [item for item in self.items if item.is_foundation]):
            return
        later = await self._dry_run_later(applier, [result.item for result in results if _awaits_foundation(result)])
        if await self._passed(later):
            latest = {result.item: result for result in (*results, *later)}
            # As in the input, except that an object comes after the one that it needs.
            chains = ((result.awaits, self.sources.get(item), item) for item, result in latest.items())
            ordered = dict.fromkeys(item for chain in chains for item in chain if item)
            await self._write(applier, [item for item in ordered if not item.is_foundation])

    async def _passed(self, results: Sequence[ApplyResult]) -> bool:
        self.refusals += [result.refusal for result in results if result.refusal and not result.awaits]
        for result in () if self.refusals else results:
            if result.item in self.workloads and result.after:
                try:
                    await self.maker.check(result.after)
                except ExplainedError as error:
                    raise ExplainedError(
                        f"the release of {result.item.manifest} cannot be recorded: {error}"
                    ) from error
        return not self.refusals

    async def _dry_run_later(self, applier: Applier, items: Sequence[Item]) -> list[ApplyResult]:
        results = {result.item: result for result in await applier.dry_run_all(items)}
        for pause in _SETTLE_PAUSES_SECONDS:
            if not (unsettled := [result.item for result in results.values() if _may_settle(result)]):
                break
            await asyncio.sleep(pause)
            results |= {result.item: result for result in await applier.dry_run_all(unsettled)}
        # The foundations exist now, so what is still refused does not wait for them.
        return [replace(result, awaits=None) if _awaits_foundation(result) else result for result in results.values()]

    async def _write(self, applier: Applier, items: Sequence[Item]) -> bool:
        listener = self.maker.connection.listener
        for item in items:
            with interruption_deferred(listener) if item in self.workloads else nullcontext():
                await self.recorder.prepare(_reference(item))
                result = await applier.apply(item)
                if result.refusal or result.after is None:
                    self.refusals += filter(None, [result.refusal])
                    return False
                self.applied[item] = result
                await self._record(result, result.after)
                listener.step(f"{item.manifest} {result.change}")
            for warning in result.warnings:
                listener.notice(f"{item.manifest}: {warning}")
        return True

    async def _record(self, result: ApplyResult, written: Json) -> None:
        ref, lends = _reference(result.item), result.item in self.sources.values()
        if ref.kind and not lends and result.item not in self.workloads:
            return
        handling = self.recorder.objects[ref]
        handling.fetched, handling.created = result.before, result.before is None
        handling.made = handling.created
        await self.recorder.wrote(ref, written, record_now=not lends)
        for error in self.recorder.recording.unrecorded.values():
            raise error

    async def _record_refusals(self) -> None:
        gates = [refusal for refusal in self.refusals if refusal.gated]
        for item in self.workloads if gates else ():
            if item not in self.applied:
                refusal = next((refusal for refusal in gates if refusal.manifest is item.manifest), gates[0])
                cause = "" if refusal.manifest is item.manifest else f" (for {refusal.manifest}, in the same input)"
                record = await self.maker.record_refusal(item.manifest.body, refusal.text + cause)
                self.refusal_records += filter(None, [record])


def _reference(item: Item) -> ObjectRef:
    assert item.resource is not None
    return ObjectRef(item.resource.group, item.resource.plural, item.manifest.namespace or "", item.manifest.name)


def _judged(job: Json | None) -> Snapshot:
    assert job is not None
    return take_snapshot(project_workload(job["kind"], job), (), (), datetime.now(UTC))


def _awaits_foundation(result: ApplyResult) -> bool:
    return result.awaits is not None and result.awaits.is_foundation


def _may_settle(result: ApplyResult) -> bool:
    return _awaits_foundation(result) or (result.refusal is not None and result.refusal.finding.name == "default")
