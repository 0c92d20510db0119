"""The last look: just before a command says that a release succeeded, whether its members are still up."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from release_observer.api.phases import EXIT_CODES, EXIT_REGRESSED, Phase
from release_observer.api.record import Record
from release_observer.api.release_set import Member
from release_observer.client.session.live_workload import moved_on, read_if_allowed
from release_observer.diagnosis.health import outage
from release_observer.kube.client import ApiError, Client
from release_observer.kube.reads import read_workloads
from release_observer.sets.verdict import runs_to_completion
from release_observer.workloads.objects import Workload, WorkloadKey

_READS_AT_ONCE = 8


class Look(NamedTuple):
    exit_code: int
    note: str | None = None


async def last_look(
    client: Client, members: Sequence[tuple[str, Member, Record | None]], *, current: bool
) -> list[Look]:
    """For each succeeded member, given with its namespace. One that has been replaced since fails only `current`."""
    keys = [
        WorkloadKey(namespace, member.target.kind, member.target.name) if member.target else None
        for namespace, member, _ in members
    ]
    live, turns = await read_workloads(client, filter(None, keys)), asyncio.Semaphore(_READS_AT_ONCE)

    async def look(key: WorkloadKey | None, member: Member, record: Record | None) -> Look:
        # A finished Job is cleaned up, and its release is none the older for it.
        if key is None or runs_to_completion(member):
            return Look(0)
        if key in live and _is_plainly_up(live[key], member, record):
            return Look(0)
        try:
            async with turns:
                allowed, snapshot = await read_if_allowed(client, key) if key in live or current else (False, None)
        except ApiError:
            allowed, snapshot = False, None
        change = "it has moved on from this release" if member.current is False else None
        if allowed and record:
            change = moved_on(record, snapshot)
        if change:
            return Look(EXIT_CODES[Phase.SUPERSEDED] if current else 0, f"it is no longer current: {change}")
        if not allowed:
            return Look(0, "its workload could not be read, so it was not checked again")
        down = outage(snapshot) if snapshot else None
        return Look(EXIT_REGRESSED, f"it rolled out, and is down now: {down.message}") if down else Look(0)

    return await asyncio.gather(
        *(look(key, member, record) for key, (_, member, record) in zip(keys, members, strict=True))
    )


def _is_plainly_up(workload: Workload | None, member: Member, record: Record | None) -> bool:
    """Whether the workload alone shows it, which spares the lists of its revisions and Pods."""
    binding = record.status.binding if record else member.tracking.binding if member.tracking else None
    if workload is None or binding is None or member.blocker:
        return False
    return workload.reports_complete and (workload.uid, workload.generation) == (binding.uid, binding.generation)
