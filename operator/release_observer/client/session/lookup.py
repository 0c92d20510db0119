"""Finding the record that a user means by a workload's name."""

from collections.abc import Sequence
from dataclasses import dataclass

from release_observer.api.record import Record
from release_observer.api.spec import Target
from release_observer.client.session import words
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import moved_on
from release_observer.client.session.records import list_records, read_record
from release_observer.errors import ExplainedError
from release_observer.history.releases import Release, releases_of
from release_observer.kube.reads import read_snapshot
from release_observer.suggestions import Suggestion
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot


@dataclass(frozen=True)
class SetName:
    """What `releaseset/NAME` stands for on a command line. A record's name is a string, and a workload a Target."""

    name: str


class NoWorkloadError(ExplainedError):
    def __init__(self, target: Target, namespace: str) -> None:
        super().__init__(f"no {words.workload(target)} in namespace {namespace}")


async def read_workload(connection: Connection, target: Target) -> Snapshot:
    snapshot = await read_snapshot(connection.client, WorkloadKey(connection.namespace, target.kind, target.name))
    if snapshot is None:
        raise NoWorkloadError(target, connection.namespace)
    return snapshot


def present_release(releases: Sequence[Release], snapshot: Snapshot) -> Release | None:
    """The release that is on the workload now. The newest on record may well be an earlier one."""
    present = (release for release in reversed(releases) if _is_present(release.record, snapshot))
    return max(present, key=lambda release: release.reached_workload, default=None)


async def find_release(connection: Connection, target: Target) -> Release:
    snapshot = await read_workload(connection, target)
    records = await list_records(connection.client, connection.namespace, target, connection.listener)
    if release := present_release(releases_of(records), snapshot):
        return release
    name = words.workload(target)
    observe = Suggestion.OBSERVE.command(connection.cluster, connection.namespace, name=name.lower())
    raise ExplainedError(f"the present release of {name} has no record; this makes one: {observe}")


async def find_record(connection: Connection, name: str | Target) -> Record:
    """The record of that name or, for a workload, the one that speaks for its present release."""
    if isinstance(name, Target):
        return (await find_release(connection, name)).record
    return await read_record(connection.client, connection.namespace, name)


def _is_present(record: Record, snapshot: Snapshot) -> bool:
    if record.status.binding:
        return moved_on(record, snapshot) is None
    # No operator has bound it yet, but it is pinned to exactly this write.
    pinned, workload = (record.spec.target.uid, record.spec.intent.generation), snapshot.workload
    return not record.status.final and pinned == (workload.uid, workload.generation)
