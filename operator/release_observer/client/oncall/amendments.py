"""What an owner adds to a record: a decision, or the terms of a pause."""

from collections.abc import Sequence
from datetime import timedelta

from release_observer.api.base import whole_second
from release_observer.api.phases import PAUSE_PHASES, Phase
from release_observer.api.record import Record
from release_observer.api.spec import Decision, PausePolicy, Target
from release_observer.client.session import words
from release_observer.client.session.connection import Connection
from release_observer.client.session.lookup import find_release
from release_observer.client.session.records import amend_record, read_record, related_releases
from release_observer.client.waiting.outcomes import Outcome
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.history.releases import release_of
from release_observer.kube.client import Client


async def decide(connection: Connection, name: str | Target, decision: Decision) -> list[Outcome]:
    outcomes = []
    for record in await _records_meant(connection, name):
        decided = await record_decision(connection.client, record, decision)
        verdict = f"; the verdict stays {decided.status.phase}" if decided.status.final else ""
        outcomes.append(Outcome(decided, note=f"decided {words.decision(decision)}{verdict}"))
    return outcomes


async def record_decision(client: Client, record: Record, decision: Decision) -> Record:
    def change(latest: Record) -> Json:
        if decision.action == "Abandon" and latest.status.phase == Phase.SUCCEEDED:
            raise ExplainedError(f"record {latest.metadata.name} has already succeeded, so it cannot be abandoned")
        # Nulls, so that nothing of an earlier decision is merged into this one.
        return {"decision": dict.fromkeys(("by", "reason", "expiryTime")) | decision.to_json()}

    return await amend_record(client, record, change)


async def set_pause(
    connection: Connection, name: str | Target, policy: PausePolicy, extension: timedelta | None = None
) -> list[Outcome]:
    """`extension` is added to the pause's present expiry, or to now if that has passed."""

    def change(latest: Record) -> Json:
        if latest.status.final:
            raise ExplainedError(f"record {latest.metadata.name} is already final as {latest.status.phase}")
        if extension is None:
            return {"pause": policy.to_json()}
        if latest.status.phase not in PAUSE_PHASES:
            raise ExplainedError(f"record {latest.metadata.name} is not paused, so there is no pause to extend")
        # The spec may hold an extension that the operator has yet to copy to the status.
        expiries = (pause.expiry_time for pause in (latest.spec.pause, latest.status.pause) if pause)
        expiry = max([whole_second(connection.now()), *filter(None, expiries)]) + extension
        return {"pause": policy.model_copy(update={"expiry_time": expiry}).to_json()}

    records = [await amend_record(connection.client, each, change) for each in await _records_meant(connection, name)]
    if not any(record.status.phase in PAUSE_PHASES for record in records):
        workload = words.workload(records[0].spec.target)
        connection.listener.notice(f"{workload} is not paused now, and this command does not pause it")
    owner = f" for {policy.owner}" if policy.owner else ""
    outcomes = []
    for record in records:
        expiry = record.spec.pause.expiry_time if extension and record.spec.pause else policy.expiry_time
        until = f" until {words.moment(expiry)}" if expiry else ""
        outcomes.append(Outcome(record, note=f"pause {'extended' if extension else 'set'}{owner}{until}"))
    return outcomes


async def _records_meant(connection: Connection, name: str | Target) -> Sequence[Record]:
    """The named record or, for a workload, every open record of its present release."""
    if isinstance(name, Target):
        release = await find_release(connection, name)
        return [record for record in release.records if not record.status.final] or [release.record]
    record = await read_record(connection.client, connection.namespace, name)
    for other in release_of(record, await related_releases(connection.client, record, connection.listener)).records:
        if other.metadata.uid != record.metadata.uid and not other.status.final:
            connection.listener.notice(
                f"record {other.metadata.name} is open on the same release, and this does not change it"
            )
    return [record]
