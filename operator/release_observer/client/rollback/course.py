"""The course of `rollback`, for one record or a whole set: plan, write, record the recovery, note the decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from release_observer.api.names import CREATED_BY_LABEL, GROUP, UNCHANGED_ANNOTATION
from release_observer.api.phases import EXIT_CODES, EXIT_ERROR, ConditionType, Phase
from release_observer.api.reasons import ConditionReason
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.api.spec import Decision
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.apply.refusals import RefusedObject, refusal_of
from release_observer.client.oncall.amendments import record_decision
from release_observer.client.release.maker import RecordMaker
from release_observer.client.rollback.plan import (
    NotRestorableError,
    RollbackPlan,
    hand_back,
    plan_rollback,
    write_template,
)
from release_observer.client.session import words
from release_observer.client.session.connection import Connection
from release_observer.client.session.interruptions import interruption_deferred
from release_observer.client.session.live_workload import workload_key
from release_observer.client.session.records import read_record, related_releases
from release_observer.client.session.sets import member_records, read_set, require_free_name, submission_result
from release_observer.documents import Json
from release_observer.drafting.builder import fresh_name
from release_observer.drafting.options import RecordOptions
from release_observer.errors import ExplainedError
from release_observer.history.releases import release_of, rollback_target
from release_observer.kube.client import ApiError, Client
from release_observer.workloads.kinds import KINDS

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
        return [*own, *(f"not restored: {sentence}" for sentence in self.not_restored), _ONLY_TEMPLATES]

    @property
    def stop_code(self) -> int | None:
        """The exit code if not everything was restored and recorded."""
        return EXIT_CODES[Phase.REFUSED] if self.refusals else EXIT_ERROR if self.error else None

    async def check(self, connection: Connection) -> None:
        """Fail before the question is asked if the recovery could not be recorded."""
        for each in self.restorations:
            await RecordMaker(connection, self.options, "rollback").check(each.plan.restored)
        if self.new_set_name:
            await require_free_name(connection, connection.namespace, self.new_set_name)

    async def run(self, connection: Connection, reason: str, by: str | None) -> None:
        maker = await RecordMaker.start(connection, self.options, "rollback", set_name=self.new_set_name)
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
        submission = submission_result(self.stop_code or 0)
        self.sets = await maker.make_sets([*self.records, *self.refusal_records], submission, links)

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
            links = {f"{GROUP}/rollback-of": name, f"{GROUP}/rollback-reason": decision.reason or ""}
            if isinstance(each.target, Record):
                links[f"{GROUP}/rollback-to"] = each.target.metadata.name
            snapshot = each.plan.snapshot
            subject = snapshot.bodies[snapshot.workload.uid] if snapshot.workload.template_source else written
            self.records.append(await maker.record_write(subject, source=written, annotations=links))
            try:
                await hand_back(client, each.plan, written)
            except ApiError as error:
                listener.notice(f"the next server-side apply may conflict with the restored fields: {error}")
        try:
            await record_decision(client, each.record, decision)
        except ExplainedError as error:
            listener.notice(f"the decision is not noted in record {name}: {error}")


async def last_good_record(connection: Connection, record: Record) -> Record | None:
    return rollback_target(record, await related_releases(connection.client, record, connection.listener))


async def prepare_rollback(connection: Connection, record: Record, to: str, flags: RecordOptions) -> Rollback:
    """From the release of `record` to that of the record named `to`."""
    good = await read_record(connection.client, connection.namespace, to)
    release = release_of(good, await related_releases(connection.client, record, connection.listener))
    if not release.good or release.was_down:
        fate = "went down" if release.regressed or release.was_down else f"is {words.verdict(release.record)}"
        fate = "was rolled back" if release.rolled_back else fate
        connection.listener.notice(
            f"the release to restore is not known to be good: record {release.record.metadata.name} {fate}"
        )
    restoration = Restoration(record, good, await plan_rollback(connection.client, record, good))
    return Rollback(replace(flags, owner=flags.owner or record.spec.owner), [restoration])


async def prepare_set_rollback(connection: Connection, name: str, flags: RecordOptions) -> Rollback:
    """Each workload that the set changed goes back to the revision that it had before the set."""
    release_set = await read_set(connection.client, connection.namespace, name)
    records = await member_records(connection.client, release_set)
    options = replace(flags, owner=flags.owner or release_set.spec.owner, record_name=None)
    rollback = Rollback(options, [], name, flags.record_name or fresh_name("rollback"))
    members = [member for member in release_set.status.members if member.tracking is None]
    afresh = [member for member in release_set.status.members if member.tracking]
    records = [record for record in records if all(member.uid != record.metadata.uid for member in afresh)]
    rollback.not_restored += [
        f"{words.workload(member.target)}: this release did not change it" for member in afresh if member.target
    ]
    rollback.not_restored += [
        f"{words.workload(member.target) if member.target else member.name}: its record is gone"
        for member in members
        if all(member.uid != record.metadata.uid for record in records)
    ]
    for key in dict.fromkeys(map(workload_key, records)):
        # A command can write a workload twice, as Helm does when it rolls back by itself.
        attempts = sorted((each for each in records if workload_key(each) == key), key=_generation)
        try:
            rollback.restorations.append(await _restoration(connection, attempts))
        except NotRestorableError as error:
            rollback.not_restored.append(f"{key.kind}/{key.name}: {error}")
    if not rollback.restorations:
        raise ExplainedError("; ".join([f"set {name} has nothing to restore", *rollback.not_restored]))
    return rollback


async def _restoration(connection: Connection, attempts: Sequence[Record]) -> Restoration:
    if KINDS[attempts[0].spec.target.kind].runs_to_completion:
        raise NotRestorableError("what a Job has done cannot be undone")
    changing = [record for record in attempts if _changed_template(record)]
    if not changing:
        raise NotRestorableError("this release did not change it")
    change = changing[0].status.change
    if change is None or change.previous_revision is None:
        raise NotRestorableError("no earlier revision is on record; if this release created it, it stays")
    latest, previous = [record for record in attempts if not record.spec.refusal][-1], change.previous_revision
    for release in await related_releases(connection.client, latest, connection.listener):
        is_previous = (release.workload_uid, release.revision) == (latest.spec.target.uid, previous)
        if is_previous and (release.failed or release.was_down):
            connection.listener.notice(
                f"{words.workload(latest.spec.target)}: revision {previous}, which is to be restored, had failed"
            )
    return Restoration(latest, previous, await plan_rollback(connection.client, latest, previous))


def _changed_template(record: Record) -> bool:
    if record.spec.refusal or UNCHANGED_ANNOTATION in record.metadata.annotations:
        return False
    # Only a command that saw the write knows. Of any other record, a rollout that was already over says no.
    saw_write = record.metadata.labels.get(CREATED_BY_LABEL) in ("apply", "run", "rollback")
    complete = record.status.condition(ConditionType.ROLLOUT_COMPLETE)
    return saw_write or complete is None or complete.reason != ConditionReason.ALREADY_ROLLED_OUT


def _generation(record: Record) -> int:
    return record.spec.intent.generation or 0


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
