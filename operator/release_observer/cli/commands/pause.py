"""`relobs pause`."""

from datetime import datetime

import click

from release_observer.api.phases import PAUSE_PHASES
from release_observer.api.record import Record
from release_observer.api.spec import PausePolicy
from release_observer.cli import options
from release_observer.cli.amendments import report_amendment
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.parameters import OWNER, TEXT
from release_observer.cli.views.terminal import warn
from release_observer.client import words
from release_observer.client.records import amend_record, read_record
from release_observer.errors import ExplainedError
from release_observer.kube.client import Json


@click.command()
@options.record
@click.option("--owner", type=OWNER, help="Who answers for the pause.")
@click.option("--reason", type=TEXT, help="Why the release is paused.")
@options.expiry
@options.output()
@options.cluster
def pause(
    name: str, owner: str | None, reason: str | None, expiry: datetime | None, output: str, cluster: Cluster
) -> None:
    """Set or extend the owner, reason and expiry of a record's pause.

    This changes only the record. The workload is paused by `kubectl rollout pause`, a partition or OnDelete.

    \b
      relobs pause shop-x7k2qd --owner dba-on-call --for 4h --reason "schema migration"
    """
    policy = PausePolicy(owner=owner, reason=reason, expiry_time=expiry).to_json()
    if not policy:
        raise click.UsageError("Pass --owner, --reason, --for or --until.")

    def change(latest: Record) -> Json:
        if latest.status.final:
            raise ExplainedError(f"record {name} is already final as {latest.status.phase}")
        return {"pause": policy}

    async def work(connection: Connection) -> int:
        record = await read_record(connection.client, connection.namespace, name)
        record = await amend_record(connection.client, record, change)
        if record.status.phase not in PAUSE_PHASES:
            warn(f"{words.workload(record.spec.target)} is not paused now, and this command does not pause it")
        note = "pause set" + (f" for {owner}" if owner else "") + (f" until {words.moment(expiry)}" if expiry else "")
        return await report_amendment(connection, record, note, output)

    run(cluster, work)
