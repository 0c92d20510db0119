"""`relobs decide`."""

from datetime import datetime

import click

from release_observer.api.spec import Decision, Target
from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.parameters import TEXT
from release_observer.cli.views.results import report
from release_observer.client.oncall import amendments
from release_observer.client.session.connection import Cluster, Connection


@click.command()
@options.release()
@click.argument("action", type=click.Choice(["Repair", "Hold", "Rollback", "Abandon"], case_sensitive=False))
@click.option("--reason", type=TEXT, required=True, help="Why.")
@options.expiry
@options.by
@options.output()
@options.cluster
def decide(
    name: str | Target, action: str, reason: str, expiry: datetime | None, by: str | None, output: str, cluster: Cluster
) -> None:
    """Record what the owner chose to do. No decision acts on the workload.

    NAME is a record, or a workload such as deployment/web. `hold` silences the alerts, and needs --for or --until.
    `abandon` closes the record for good.

    \b
      relobs decide deployment/shop hold --for 2h --reason "waiting for more quota"
    """
    if action == "Hold" and expiry is None:
        raise click.UsageError("A hold needs an end: pass --for or --until.")
    if action != "Hold" and expiry is not None:
        raise click.UsageError("Only a hold takes --for or --until.")

    async def work(connection: Connection) -> int:
        decision = Decision.model_validate(
            {"action": action, "by": by or await connection.user(), "reason": reason, "expiry_time": expiry}
        )
        return report(await amendments.decide(connection, name, decision), cluster, output)

    run(cluster, work)
