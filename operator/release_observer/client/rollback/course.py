"""The course of `rollback`, for one record or a whole set: plan, write, record the recovery, note the decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from release_observer.api.names import GROUP
from release_observer.api.phases import EXIT_ERROR
from release_observer.api.record import Record
from release_observer.api.release_set import MAX_UNRECORDED, ReleaseSet, SubmissionResult
from release_observer.api.spec import Decision
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.apply.refusals import RefusedObject, refusal_of
from release_observer.client.oncall.amendments import record_decision
from release_observer.client.release.maker import RecordMaker
from release_observer.client.rollback.earlier import replicas_before
from release_observer.client.rollback.plan import (
    RollbackPlan,
    hand_back,
    plan_rollback,
    write_template,
)
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.interruptions import interruption_deferred
from release_observer.client.session.records import read_record, related_releases
from release_observer.client.session.sets import require_free_name, submission_result
from release_observer.documents import Json
from release_observer.drafting.options import RecordOptions
from release_observer.errors import ExplainedError
from release_observer.evaluation.wording import plural
from release_observer.history.releases import Release, release_of, rollback_target
from release_observer.kube.client import ApiError, Client
from release_observer.suggestions import Suggestion
from release_observer.workloads.snapshot import Snapshot

_ONLY_TEMPLATES = (
    "only the Pod template is restored: ConfigMaps, Secrets, data and other external configuration are not"
)
_WRITES = 5


@dataclass(frozen=True)
class Restoration:
    """One workload's way from a record's release to an earlier record's, or to a revision."""

    record: Record
    target: Record | int
    plan: RollbackPlan


@dataclass
class Rollback:
    """What is to be restored and, once `run` has been called, what came of it."""

    options: RecordOptions
    restorations: list[Restoration]
    # For a set: its name, the recovery's, and a sentence for each member that stays as it is.
    set_name: str | None = None
    new_set_name: str | None = None
    not_restored: list[str] = field(default_factory=list)
    # Those of them, as Kind/name, without which the rollback is only half of one.
    left_out: list[str] = field(default_factory=list)
    # A sentence for each thing other than a template that the release changed.
    lasting: list[str] = field(default_factory=list)

    records: list[Record] = field(default_factory=list)
    sets: list[ReleaseSet] = field(default_factory=list)
    refusals: list[RefusedObject] = field(default_factory=list)
    refusal_records: list[Record] = field(default_factory=list)
    error: ExplainedError | None = None

    @property
    def cautions(self) -> list[str]:
        own = [
            f"{words.workload(each.record.spec.target)}: {caution}" if self.set_name else caution
            for each in self.restorations
            for caution in each.plan.cautions
        ]
        staying = (f"not restored: {sentence}" for sentence in (*self.not_restored, *self.lasting))
        return [*own, *staying, _ONLY_TEMPLATES]

    @property
    def submission(self) -> SubmissionResult:
        """How the writes went, for the recovery's set and so for the exit code."""
        unwritten = [words.workload(each.record.spec.target) for each in self.restorations[len(self.records) :]]
        left_out = [*self.left_out, *unwritten]
        refusal = self.refusals[0].text if self.refusals and not self.refusal_records else None
        result = submission_result(EXIT_ERROR if left_out else 0, refusal=refusal)
        return result.model_copy(update={"not_restored": tuple(left_out[:MAX_UNRECORDED])})

    async def check(self, connection: Connection) -> None:
        """Fail before the question is asked if the recovery could not be recorded."""
        for each in self.restorations:
            await RecordMaker(connection, self.options, "rollback").check(each.plan.restored)
        if self.new_set_name:
            await require_free_name(connection, connection.namespace, self.new_set_name)

    async def run(self, connection: Connection, reason: str, by: str | None) -> None:
        maker = RecordMaker.of(connection, self.options, "rollback", set_name=self.new_set_name)
        decision = Decision(action="Rollback", by=by or await connection.user(), reason=reason)
        try:
            # A gate that would stop a set halfway is found before the first write.
            for dry_run in (True, False) if len(self.restorations) > 1 else (False,):
                for each in self.restorations:
                    if not self.refusals:
                        await self._restore(maker, each, decision, dry_run=dry_run)
        except ExplainedError as error:
            if not self.records:
                raise
            self.error = error
        links = {f"{GROUP}/rollback-of": self.set_name or "", f"{GROUP}/rollback-reason": reason}
        self.sets = await maker.make_sets([*self.records, *self.refusal_records], self.submission, links)

    async def _restore(self, maker: RecordMaker, each: Restoration, decision: Decision, *, dry_run: bool) -> None:
        client, listener, name = maker.connection.client, maker.connection.listener, each.record.metadata.name
        with interruption_deferred(listener):
            written = await _write(client, each, dry_run=dry_run)
            if isinstance(written, RefusedObject):
                self.refusals.append(written)
                self.refusal_records += filter(None, [await maker.record_refusal(each.plan.restored, written.text)])
                return
            if dry_run:
                return
            # Before the record is bound, since it names the field manager that it finds then.
            try:
                await hand_back(client, each.plan, written)
            except ApiError as error:
                listener.notice(f"the next server-side apply may conflict with the restored fields: {error}")
            links = {f"{GROUP}/rollback-of": name, f"{GROUP}/rollback-reason": decision.reason or ""}
            if isinstance(each.target, Record):
                links[f"{GROUP}/rollback-to"] = each.target.metadata.name
            snapshot = each.plan.snapshot
            subject = snapshot.bodies[snapshot.workload.uid] if snapshot.workload.template_source else written
            self.records.append(await maker.record_write(subject, source=written, annotations=links))
        try:
            await record_decision(client, each.record, decision)
        except ExplainedError as error:
            listener.notice(f"the decision is not noted in record {name}: {error}")


async def last_good_record(connection: Connection, record: Record) -> Record | None:
    return rollback_target(record, await related_releases(connection.client, record, connection.listener))


async def prepare_rollback(connection: Connection, record: Record, to: str, flags: RecordOptions) -> Rollback:
    """From the release of `record` to that of the record named `to`."""
    good = await read_record(connection.client, connection.namespace, to)
    releases = await related_releases(connection.client, record, connection.listener)
    release = release_of(good, releases)
    if not release.good or release.was_down:
        fate = "went down" if release.regressed or release.was_down else f"is {words.verdict(release.record)}"
        fate = "was rolled back" if release.rolled_back else fate
        connection.listener.notice(
            f"the release to restore is not known to be good: record {release.record.metadata.name} {fate}"
        )
    plan = await plan_rollback(connection.client, record, good)
    lasting = scaling(connection.cluster, record, plan.snapshot, releases)
    options = replace(flags, owner=flags.owner or record.spec.owner)
    return Rollback(options, [Restoration(record, good, plan)], lasting=lasting)


def scaling(cluster: Cluster, first: Record, snapshot: Snapshot, releases: Sequence[Release]) -> list[str]:
    """A sentence, if the workload wanted another number of Pods before the release that began with `first`."""
    workload, before = snapshot.workload, replicas_before(first, releases)
    if before in (None, workload.desired) or workload.kind.one_pod_per_node:
        return []
    name = words.workload(first.spec.target)
    command = Suggestion.SCALE.command(cluster, workload.key.namespace, name=name.lower(), replicas=str(before))
    return [f"{name} had {plural(before or 0, 'replica')} before this release and keeps {workload.desired}: {command}"]


async def _write(client: Client, restoration: Restoration, *, dry_run: bool) -> Json | RefusedObject:
    plan, record = restoration.plan, restoration.record
    for _ in range(_WRITES):
        try:
            return await write_template(client, plan, dry_run=dry_run)
        except ApiError as error:
            manifest = Manifest(plan.restored, f"the rollback of record {record.metadata.name}")
            refusal = refusal_of(manifest, error)
            if refusal is None:
                fate = "was not" if dry_run else "may or may not have been"
                raise ExplainedError(f"{manifest} {fate} rolled back: {error}") from error
        # A failed precondition looks like any refusal. Scaling causes one too, and is no reason to stop.
        earlier, plan = plan, await plan_rollback(client, record, restoration.target)
        if plan.snapshot.workload.generation == earlier.snapshot.workload.generation:
            return refusal
    raise ExplainedError(f"{words.workload(record.spec.target)} keeps changing, and was not rolled back")
