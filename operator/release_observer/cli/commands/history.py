"""`relobs history`."""

from datetime import UTC, datetime, timedelta

import click

from release_observer.api.spec import Target
from release_observer.cli import options
from release_observer.cli.completion import complete_workloads
from release_observer.cli.connection import run
from release_observer.cli.parameters import Duration, PastTime, WorkloadName
from release_observer.cli.views.history import HistoryPage, history_json, history_lines
from release_observer.cli.views.terminal import show, show_json
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.live_workload import read_if_allowed
from release_observer.client.session.records import list_records
from release_observer.evaluation.identity.current import departure
from release_observer.history.figures import figures_of
from release_observer.history.releases import Release, last_good, releases_of
from release_observer.history.timeline import running_at
from release_observer.workloads.objects import WorkloadKey


@click.command()
@click.argument("target", metavar="KIND/NAME", type=WorkloadName(), shell_complete=complete_workloads)
@click.option("--since", type=Duration(), help="List and sum up only the releases of this last period.")
@click.option("--at", type=PastTime(), help="Show what was running at this time, or this long ago.")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", default=20, show_default=True, help="How many to list; 0 lists all."
)
@options.output("wide")
@options.cluster
def history(target: Target, since: int | None, at: datetime | None, limit: int, output: str, cluster: Cluster) -> None:
    """List a workload's releases, newest first, with frequency, failure rate, rollout time and time to recover.

    \b
      relobs history deployment/shop --since 30d
      relobs history deployment/shop --at 2030-01-31T03:00:00Z
    """
    if at and since:
        raise click.UsageError("--at and --since cannot be combined.")

    async def work(connection: Connection) -> int:
        client, namespace = connection.client, connection.namespace
        releases = releases_of(await list_records(client, namespace, target, connection.listener))
        allowed, snapshot = await read_if_allowed(client, WorkloadKey(namespace, target.kind, target.name))

        def is_current(release: Release) -> bool:
            if release.record.status.binding is None or release.replaced:
                return False
            return not allowed or departure(release.record, snapshot) is None

        # The API server's clock, which dates the records, may be ahead of this one.
        now = max([datetime.now(UTC), *(release.start for release in releases)])
        start = now - timedelta(seconds=since) if since else None
        chosen = (
            running_at(releases, at) if at else [each for each in releases[::-1] if not start or each.start >= start]
        )
        listed = chosen[: limit or None]
        page = HistoryPage(
            namespace=namespace,
            target=target,
            now=now,
            at=at,
            releases=listed,
            omitted=len(chosen) - len(listed),
            current=next(filter(is_current, reversed(releases)), None),
            last_good=last_good(releases),
            figures=figures_of([releases], since=start, until=at or now),
        )
        if output == "json":
            show_json(history_json(page))
        else:
            show(history_lines(page, wide=output == "wide"))
        return 0

    run(cluster, work)
