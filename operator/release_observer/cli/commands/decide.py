"""`relobs decide`."""

from datetime import datetime

import click

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.spec import Decision
from release_observer.cli import options
from release_observer.cli.amendments import report_amendment
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.parameters import TEXT
from release_observer.client import words
from release_observer.client.records import amend_record, read_record
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client, Json


@click.command()
@options.record
@click.argument("action", type=click.Choice(["Repair", "Hold", "Rollback", "Abandon"], case_sensitive=False))
@click.option("--reason", type=TEXT, required=True, help="Why.")
@options.expiry
@options.by
@options.output()
@options.cluster
def decide(
    name: str, action: str, reason: str, expiry: datetime | None, by: str | None, output: str, cluster: Cluster
) -> None:
    """Record what the owner chose to do. No decision acts on the workload.

    `hold` silences the record's alerts, and needs --for or --until. `abandon` closes the record for good.

    \b
      relobs decide shop-x7k2qd hold --for 2h --reason "waiting for more quota"
    """
    if action == "Hold" and expiry is None:
        raise click.UsageError("A hold needs an end: pass --for or --until.")
    if action != "Hold" and expiry is not None:
        raise click.UsageError("Only a hold takes --for or --until.")

    async def work(connection: Connection) -> int:
        record = await read_record(connection.client, connection.namespace, name)
        decision = Decision.model_validate(
            {"action": action, "by": by or await connection.user(), "reason": reason, "expiry_time": expiry}
        )
        record = await record_decision(connection.client, record, decision)
        verdict = f"; the verdict stays {record.status.phase}" if record.status.final else ""
        return await report_amendment(connection, record, f"decided {words.decision(decision)}{verdict}", output)

    run(cluster, work)


async def record_decision(client: Client, record: Record, decision: Decision) -> Record:
    def change(latest: Record) -> Json:
        if decision.action == "Abandon" and latest.status.phase == Phase.SUCCEEDED:
            raise ExplainedError(f"record {latest.metadata.name} has already succeeded, so it cannot be abandoned")
        # Nulls, so that nothing of an earlier decision is merged into this one.
        return {"decision": dict.fromkeys(("by", "reason", "expiryTime")) | decision.to_json()}

    return await amend_record(client, record, change)
