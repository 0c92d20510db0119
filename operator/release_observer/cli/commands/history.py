"""`relobs history`."""

from datetime import UTC, datetime, timedelta

import click

from release_observer.api.phases import ConditionType
from release_observer.api.spec import Target
from release_observer.cli import options
from release_observer.cli.completion import complete_workloads
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.parameters import Duration, WorkloadName
from release_observer.cli.views.history import History, history_json, history_lines
from release_observer.cli.views.terminal import show, show_json
from release_observer.client.live_workload import moved_on, read_if_allowed
from release_observer.client.records import list_records
from release_observer.history.figures import figures_of
from release_observer.history.releases import Release, last_good, releases_of
from release_observer.workloads.objects import WorkloadKey


@click.command()
@click.argument("target", metavar="KIND/NAME", type=WorkloadName(), shell_complete=complete_workloads)
@click.option("--since", type=Duration(), help="List and sum up only the releases of this last period.")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", default=20, show_default=True, help="How many to list; 0 lists all."
)
@options.output()
@options.cluster
def history(target: Target, since: int | None, limit: int, output: str, cluster: Cluster) -> None:
    """List a workload's releases, newest first, with frequency, failure rate, rollout time and time to recover.

    \b
      relobs history deployment/shop --since 30d
    """

    async def work(connection: Connection) -> int:
        client, namespace, now = connection.client, connection.namespace, datetime.now(UTC)
        releases = releases_of(await list_records(client, namespace, target))
        allowed, snapshot = await read_if_allowed(client, WorkloadKey(namespace, target.kind, target.name))

        def is_current(release: Release) -> bool:
            record = release.record
            return not moved_on(record, snapshot) if allowed else record.status.holds(ConditionType.CURRENT) is True

        recent = [release for release in releases if since is None or now - release.start <= timedelta(seconds=since)]
        listed = recent[::-1][: limit or None]
        result = History(
            namespace=namespace,
            target=target,
            releases=listed,
            omitted=len(recent) - len(listed),
            current=next(filter(is_current, reversed(releases)), None),
            last_good=last_good(releases),
            summary=figures_of([releases], until=now, since=now - timedelta(seconds=since) if since else None),
        )
        if output == "json":
            show_json(history_json(result))
        else:
            show(history_lines(result))
        return 0

    run(cluster, work)
