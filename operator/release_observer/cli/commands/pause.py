"""`relobs pause`."""

from datetime import datetime, timedelta

import click

from release_observer.api.spec import PausePolicy, Target
from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.parameters import OWNER, TEXT, Duration
from release_observer.cli.views.results import report
from release_observer.client.oncall import amendments
from release_observer.client.session.connection import Cluster, Connection


@click.command()
@options.release()
@click.option("--owner", type=OWNER, help="Who answers for the pause.")
@click.option("--reason", type=TEXT, help="Why the release is paused.")
@options.expiry
@click.option("--extend", type=Duration(), help="Add this to the expiry, or to now if the pause has expired.")
@options.output()
@options.cluster
def pause(
    name: str | Target,
    owner: str | None,
    reason: str | None,
    expiry: datetime | None,
    extend: int | None,
    output: str,
    cluster: Cluster,
) -> None:
    """Set or extend the owner, reason and expiry of a record's pause.

    NAME is a record, or a workload such as statefulset/db. This changes only records: the workload is paused by
    `kubectl rollout pause`, a partition or OnDelete.

    \b
      relobs pause shop-x7k2qd --owner dba-on-call --for 4h --reason "schema migration"
      relobs pause shop-x7k2qd --extend 1h
    """
    policy = PausePolicy(owner=owner, reason=reason, expiry_time=expiry)
    if not (policy.to_json() or extend):
        raise click.UsageError("Pass --owner, --reason, --for, --until or --extend.")
    if extend and expiry:
        raise click.UsageError("--extend adds to the present expiry, so it takes no --for or --until.")
    extension = timedelta(seconds=extend) if extend else None

    async def work(connection: Connection) -> int:
        return report(await amendments.set_pause(connection, name, policy, extension), cluster, output)

    run(cluster, work)
