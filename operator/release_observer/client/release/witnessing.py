"""What a command sees of its members as it ends. Their records can miss it: a verdict is final, or nobody watched."""

import asyncio
import contextlib
from collections.abc import Sequence

from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.release_set import SetReason, Witnessed
from release_observer.client.release.handling import Handling
from release_observer.client.session.connection import Connection
from release_observer.kube.reads import read_workloads
from release_observer.sets.verdict import member_of
from release_observer.text import clean
from release_observer.workloads.objects import Workload

# The engine in the command hears of a Job's end a moment after the tool that deleted it.
_JUDGING_SECONDS = 3


def undoing(handling: Handling) -> Witnessed | None:
    """Why the command's own writes to a workload do not amount to a release."""
    if handling.put_back:
        message = "the command put back the template from before it"
        return Witnessed(phase=Phase.SUPERSEDED, reason=SetReason.ROLLED_BACK_BY_COMMAND, message=message)
    if handling.interrupted:
        return _superseded("someone else's template came between two of the command's writes")
    return None


async def witness(connection: Connection, members: Sequence[tuple[Workload, Record]]) -> dict[str, Witnessed]:
    """By their records' UIDs, the members that were replaced or deleted, and the ends of the Jobs that are gone."""
    keys = (key for workload, _ in members for key in (workload.key, workload.template_source) if key)
    live, seen = await read_workloads(connection.client, keys), {}
    for workload, record in members:
        present = live.get(workload.key, workload)
        gone = present is None or present.deleting or present.uid != workload.uid
        holder = live.get(workload.template_source) if workload.template_source else present
        if workload.kind.runs_to_completion:
            found = await _ending(connection, record) if gone else None
        elif gone:
            message = "it was deleted while the command ran"
            found = Witnessed(phase=Phase.TARGET_LOST, reason=VerdictReason.DELETED, message=message)
        elif holder and holder.template.unstamped != workload.template.unstamped:
            image = clean(next((image for _, image in holder.template.images), ""), 200)
            found = _superseded(f"someone else replaced it ({image}) while the command ran")
        else:
            found = None
        if found:
            seen[record.metadata.uid] = found
    return seen


def _superseded(message: str) -> Witnessed:
    return Witnessed(phase=Phase.SUPERSEDED, reason=VerdictReason.TEMPLATE_CHANGED, message=message)


async def _ending(connection: Connection, record: Record) -> Witnessed | None:
    own, uid = connection.records.own, record.metadata.uid
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_JUDGING_SECONDS):
            while uid in own and not own[uid].status.final:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    member = member_of(own.get(uid, record))
    if member.phase not in (Phase.SUCCEEDED, Phase.FAILED):
        return None
    return Witnessed.model_validate(member, from_attributes=True)
