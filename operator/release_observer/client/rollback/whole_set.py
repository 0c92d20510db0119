"""The rollback of a set: which of its workloads go back, to what, and what stays."""

from collections.abc import Sequence
from dataclasses import replace

from release_observer.api.names import SET_LABEL, STEP_LABEL
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.oncall.undoing import changed_template
from release_observer.client.rollback.course import Restoration, Rollback, scaling
from release_observer.client.rollback.earlier import last_good_revision
from release_observer.client.rollback.errors import NothingToRestoreError, NotRestorableError
from release_observer.client.rollback.plan import plan_rollback
from release_observer.client.session import words
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import workload_key
from release_observer.client.session.records import related_releases
from release_observer.client.session.sets import member_records, read_set
from release_observer.configuration.stored import changes_in
from release_observer.drafting.builder import fresh_name
from release_observer.drafting.options import RecordOptions
from release_observer.errors import ExplainedError
from release_observer.history.releases import Release
from release_observer.kube.reads import read_snapshot
from release_observer.sets.verdict import member_name
from release_observer.suggestions import naming_cluster
from release_observer.text import cap
from release_observer.workloads.kinds import KINDS

_NAMES_CHARS = 600


async def prepare_set_rollback(connection: Connection, name: str, flags: RecordOptions, *, partial: bool) -> Rollback:
    """Each workload that the set changed goes back to the last good revision that it had before the set.

    Unless `partial` allows it, this raises if one of them cannot.
    """
    release_set = await read_set(connection.client, connection.namespace, name)
    records = await member_records(connection.client, release_set)
    options = replace(flags, owner=flags.owner or release_set.spec.owner, record_name=None)
    rollback = Rollback(options, [], name, flags.record_name or fresh_name("rollback"))
    rollback.lasting += _other_changes(release_set)
    obstacles = []

    def leave(workload: str, error: NotRestorableError) -> None:
        rollback.not_restored.append(naming_cluster(f"{workload}: {error}", connection.cluster, connection.namespace))
        if not isinstance(error, NothingToRestoreError):
            rollback.left_out.append(workload)
            obstacles.append(rollback.not_restored[-1])

    for member in release_set.status.members:
        if member.tracking:
            records = [record for record in records if record.metadata.uid != member.uid]
            leave(member_name(member), NothingToRestoreError("this release did not change it"))
        elif all(member.uid != record.metadata.uid for record in records):
            is_job = member.target is not None and KINDS[member.target.kind].runs_to_completion
            leave(member_name(member), (NothingToRestoreError if is_job else NotRestorableError)("its record is gone"))
    known = {member.uid for member in release_set.status.members} | {record.metadata.uid for record in records}
    for reference in release_set.spec.members:
        if reference.uid not in known:
            leave(f"record {reference.name}", NotRestorableError("it is gone"))
    for key in dict.fromkeys(map(workload_key, records)):
        try:
            await _plan(connection, rollback, release_set, [each for each in records if workload_key(each) == key])
        except NotRestorableError as error:
            leave(f"{key.kind}/{key.name}", error)
    if not rollback.restorations:
        reasons = [*rollback.not_restored, *rollback.lasting]
        raise ExplainedError("; ".join([f"set {name} has nothing to restore", *reasons]))
    if obstacles and not partial:
        others = ", ".join(words.workload(each.record.spec.target) for each in rollback.restorations)
        head = f"set {name} cannot be rolled back whole, so nothing was changed (--partial restores only {others})"
        raise ExplainedError("; ".join([head, *obstacles]))
    return rollback


async def _plan(connection: Connection, rollback: Rollback, release_set: ReleaseSet, members: Sequence[Record]) -> None:
    """Adds the restoration of one workload."""
    key = workload_key(members[0])
    if KINDS[key.kind].runs_to_completion:
        raise NothingToRestoreError("what a Job has done cannot be undone")
    releases = await related_releases(connection.client, members[0], connection.listener)
    attempts = _attempts(release_set, members, releases)
    snapshot = await read_snapshot(connection.client, key)
    if snapshot and attempts:
        rollback.lasting += scaling(connection.cluster, attempts[0], snapshot, releases)
    first = next(filter(changed_template, attempts), None)
    if first is None:
        raise NothingToRestoreError("this release did not change its template")
    binding, change = first.status.binding, first.status.change
    if first.spec.intent.generation == 1 or (binding and binding.revision == 1):
        raise NothingToRestoreError("this release created it, and it stays")
    previous = (change and change.previous_revision) or (binding and binding.revision and binding.revision - 1)
    if not previous:
        raise NotRestorableError("no earlier revision is on record")
    if snapshot is None or (binding and snapshot.workload.uid != binding.uid):
        raise NotRestorableError("it has been deleted since")
    number = last_good_revision(previous, snapshot, releases)
    plan = await plan_rollback(connection.client, attempts[-1], number)
    rollback.restorations.append(Restoration(attempts[-1], number, plan))
    if number != previous:
        connection.listener.notice(
            f"{key.kind}/{key.name}: revision {previous} was not good either, so it goes back to revision {number}"
        )


def _other_changes(release_set: ReleaseSet) -> list[str]:
    """What else the release changed or deleted, which no template brings back."""
    spec = release_set.spec
    gone = {(each.kind, each.name) for each in spec.deleted}
    settings = [
        f"{each.in_brief} changed with this release" for each in changes_in([release_set]) if each.source not in gone
    ]
    written = [str(each) for each in spec.objects if not (each.unchanged or each.configuration)]
    lists = {"wrote": written, "deleted": [str(each) for each in spec.deleted]}
    return [
        *settings,
        *(f"this release {verb} {cap(', '.join(names), _NAMES_CHARS)}" for verb, names in lists.items() if names),
    ]


def _attempts(release_set: ReleaseSet, members: Sequence[Record], releases: Sequence[Release]) -> list[Record]:
    """The records of each write by the set's command, oldest first. Only the last is sure to be a member."""
    last = max(members, key=_generation)
    steps = [
        record
        for release in releases
        for record in release.records
        if STEP_LABEL in record.metadata.labels and record.metadata.labels.get(SET_LABEL) == release_set.metadata.name
        if record.spec.target.uid == last.spec.target.uid and _generation(record) < _generation(last)
    ]
    by_uid = {record.metadata.uid: record for record in (*steps, *members) if not record.spec.refusal}
    return sorted(by_uid.values(), key=_generation)


def _generation(record: Record) -> int:
    return record.spec.intent.generation or 0
