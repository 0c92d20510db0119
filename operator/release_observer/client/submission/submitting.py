"""The course of `apply`: dry-run everything, then write, and record each workload at once."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from release_observer.api.record import Record
from release_observer.cli.connection import Connection
from release_observer.cli.views.terminal import tell, warn
from release_observer.client.drafts import Terms, refusal_draft, release_draft
from release_observer.client.interruptions import interruption_deferred
from release_observer.client.records import create_record, dry_run_record
from release_observer.client.submission.applier import Applier, ApplyResult
from release_observer.client.submission.refusals import RefusedObject
from release_observer.client.submission.resolving import Item
from release_observer.errors import ExplainedError
from release_observer.kube.client import Json

# A new definition is served, and a new namespace gets its ServiceAccount, a moment after they are written.
_SETTLE_PAUSES_SECONDS = (0.2, 0.5, 1, 2, 3, 5)


@dataclass
class Submission:
    """What has happened so far; still true if `run` raises."""

    connection: Connection
    items: Sequence[Item]
    terms: Terms
    applied: dict[Item, str] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    refusals: list[RefusedObject] = field(default_factory=list)
    refusal_records: list[Record] = field(default_factory=list)

    @property
    def gated(self) -> bool:
        """A conflict is no verdict on the release: the same input passes with --force-conflicts."""
        return any(refusal.gated for refusal in self.refusals)

    async def run(self, *, force: bool) -> None:
        await self._submit(Applier(self.connection.client, self.items, force=force))
        if self.gated:
            await self._record_refusals()

    async def _submit(self, applier: Applier) -> None:
        results = await applier.dry_run_all(self.items)
        if not await self._passed(results):
            return
        if not await self._write(applier, [item for item in self.items if item.is_foundation]):
            return
        later = await self._dry_run_later(applier, [result.item for result in results if _awaits_foundation(result)])
        if await self._passed(later):
            latest = {result.item: result for result in (*results, *later)}
            await self._write(applier, self._in_order(list(latest.values())))

    def _in_order(self, results: Sequence[ApplyResult]) -> list[Item]:
        """As in the input, except that an object comes after the one that it was found to need."""
        ordered = [item for result in results for item in (result.awaits, result.item) if item]
        return [item for item in dict.fromkeys(ordered) if not item.is_foundation]

    async def _passed(self, results: Sequence[ApplyResult]) -> bool:
        self.refusals += [result.refusal for result in results if result.refusal and not result.awaits]
        if self.refusals:
            return False
        for result in results:
            if result.item.is_workload and result.after:
                try:
                    await dry_run_record(self.connection.client, release_draft(result.after, self.terms))
                except ExplainedError as error:
                    raise ExplainedError(
                        f"the release of {result.item.manifest} cannot be recorded: {error}"
                    ) from error
        return True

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
        for item in items:
            with interruption_deferred() if item.is_workload else nullcontext():
                result = await applier.apply(item)
                if result.refusal or result.after is None:
                    self.refusals += filter(None, [result.refusal])
                    return False
                self.applied[item] = result.change
                # First, so that a closed pipe cannot leave a release without its record.
                if item.is_workload:
                    self.records.append(await record_release(self.connection, result.after, self.terms))
                tell(str(item.manifest), result.change)
            for warning in result.warnings:
                warn(f"{item.manifest}: {warning}")
        return True

    async def _record_refusals(self) -> None:
        gates = [refusal for refusal in self.refusals if refusal.gated]
        for item in self.items:
            if item.is_workload and item not in self.applied:
                refusal = next((refusal for refusal in gates if refusal.manifest is item.manifest), gates[0])
                cause = "" if refusal.manifest is item.manifest else f" (for {refusal.manifest}, in the same input)"
                record = await record_refusal(self.connection, item.manifest.body, refusal.text + cause, self.terms)
                self.refusal_records += filter(None, [record])


async def record_release(connection: Connection, written: Json, terms: Terms, **metadata: object) -> Record:
    """Record the release that the response to a write describes."""
    draft = release_draft(written, terms)
    try:
        return await create_record(connection.client, draft | {"metadata": draft["metadata"] | metadata})
    except ExplainedError as error:
        target, namespace = f"{written['kind']}/{written['metadata']['name']}", written["metadata"]["namespace"]
        remedy = connection.cluster.command(namespace, "observe", target, "--owner", terms.owner or "")
        raise ExplainedError(f"{target} was changed, but has no record: {error}; make one with `{remedy}`") from error


async def record_refusal(connection: Connection, submitted: Json, text: str, terms: Terms) -> Record | None:
    """None if the record may not be stored. The refusal is the news then, so this only warns."""
    target = f"{submitted['kind']}/{submitted['metadata']['name']}"
    try:
        return await create_record(connection.client, refusal_draft(submitted, text, terms))
    except ValidationError:
        warn(f"the refusal of {target} is not recorded, as that is no valid name")
    except ExplainedError as error:
        warn(f"the refusal of {target} is not recorded: {error}")
    return None


def _awaits_foundation(result: ApplyResult) -> bool:
    return result.awaits is not None and result.awaits.is_foundation


def _may_settle(result: ApplyResult) -> bool:
    return _awaits_foundation(result) or (result.refusal is not None and result.refusal.finding.name == "default")
