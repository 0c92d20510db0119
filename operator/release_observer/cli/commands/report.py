"""`relobs report`."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import get_args

import click

from release_observer.api.phases import EXIT_ERROR
from release_observer.cli import options
from release_observer.cli.parameters import PastTime
from release_observer.cli.views.report import report_csv, report_json, report_lines
from release_observer.cli.views.terminal import show, show_json, warn, write
from release_observer.client.fleet.fleet import open_fleet
from release_observer.client.fleet.watched_cluster import WatchedRecords
from release_observer.client.session.connection import Cluster
from release_observer.history.report import DeliveryReport, Grouping

_DEFAULT_PERIOD = timedelta(days=30)


@click.command()
@click.option(
    "--since", type=PastTime(), help="The period's start: a time, or this long ago.  [default: 30d before its end]"
)
@click.option("--until", type=PastTime(), help="The period's end.  [default: now]")
@click.option("--by", type=click.Choice(get_args(Grouping)), default="owner", show_default=True, help="What a row is.")
@options.output("wide", "csv", "html")
@options.clusters
def report(
    since: datetime | None,
    until: datetime | None,
    by: Grouping,
    output: str,
    clusters: Sequence[Cluster],
    all_namespaces: bool,
) -> None:
    """Sum up frequency, failure rate, rollout time and time to recover. Exits 1 if a cluster's records are unknown.

    \b
      relobs report -A --since 90d --by namespace
      relobs report -A --context staging --context production -o html > delivery.html
    """
    if since and until and since >= until:
        raise click.UsageError("--since must be before --until.")

    async def read() -> DeliveryReport:
        async with open_fleet(clusters, all_namespaces=all_namespaces, model=WatchedRecords) as fleet:
            return fleet.report(by, since=since or (until or fleet.clusters[0].now()) - _DEFAULT_PERIOD, until=until)

    result = asyncio.run(read())
    if output in ("text", "wide"):
        show(report_lines(result, wide=output == "wide"))
    else:
        _write_file(result, output)
    raise click.exceptions.Exit(EXIT_ERROR if result.unknown else 0)


def _write_file(result: DeliveryReport, output: str) -> None:
    if output == "json":
        show_json(report_json(result))
    elif output == "csv":
        write(report_csv(result))
    else:
        # The templates take a while to load, which the other forms are spared.
        from release_observer.board.report import report_html

        write(report_html(result))
    # The output probably goes to a file, which nobody may read in time.
    for name, problem in result.unknown.items():
        warn(f"cluster {name} is unknown: {problem}")
