"""Whether a record's release is still the one on its workload."""

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.evaluation.identity.current import departure
from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import read_snapshot
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot


def workload_key(record: Record) -> WorkloadKey:
    return WorkloadKey(record.metadata.namespace, record.spec.target.kind, record.spec.target.name)


def moved_on(record: Record, snapshot: Snapshot | None) -> str | None:
    """How the live workload has left the record's release behind; None if it has not."""
    target, left = f"{record.spec.target.kind}/{record.spec.target.name}", departure(record, snapshot)
    if left is None:
        return None if record.status.binding else f"the record's release was never seen on {target}"
    if snapshot is None or left.phase != Phase.SUPERSEDED:
        return left.message
    numbered = snapshot.numbered
    return f"{target} has moved on to {f'revision {numbered.number}' if numbered else 'another template'}"


async def read_moved_on(client: Client, record: Record) -> str | None:
    """From a live read, because the condition `Current` is only as fresh as the operator."""
    return moved_on(record, await read_snapshot(client, workload_key(record)))


async def read_if_allowed(client: Client, key: WorkloadKey) -> tuple[bool, Snapshot | None]:
    """(whether the user may read the workload, its snapshot if it exists)."""
    try:
        return True, await read_snapshot(client, key)
    except ApiError as error:
        if error.code != 403:
            raise
        return False, None
