"""`relobs wait`."""

import asyncio
from collections.abc import Sequence

import click

from release_observer.cli import options
from release_observer.cli.completion import complete_records
from release_observer.cli.connection import run
from release_observer.cli.help import GroupedCommand
from release_observer.cli.parameters import SELECTOR, ReleaseName
from release_observer.cli.sought import sought_by, sought_flags
from release_observer.cli.views.progress import TerminalListener
from release_observer.cli.views.terminal import line, show
from release_observer.cli.waiting import conclude, report_release
from release_observer.client.fleet.sought import Sought
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.lookup import SetName
from release_observer.client.waiting.course import read_part
from release_observer.client.waiting.outcomes import Waiting


@click.command(cls=GroupedCommand, own=["--commit"])
@click.argument("names", metavar="[NAME]...", type=ReleaseName(sets=True), nargs=-1, shell_complete=complete_records)
@sought_flags
@click.option("-l", "--selector", type=SELECTOR, help="With --commit or --image: only workloads with these labels.")
@click.option("--current", is_flag=True, help="Exit 4 for a success that has since been replaced.")
@options.wait_limits
@options.output()
@options.clusters
def wait(
    names: tuple[str | SetName, ...],
    commit: str | None,
    image: str | None,
    selector: str | None,
    waiting: Waiting,
    output: str,
    clusters: Sequence[Cluster],
    all_namespaces: bool,
) -> None:
    """Wait for the verdict of each record or releaseset/NAME, and exit with its code.

    With --commit or --image, wait until a release of it appears, and then for the verdict on all of it.

    \b
    0 Succeeded     5 PauseExpired  10 Refused      15 regressed, or down
    1 an error      6 TargetLost    11 TimedOut     16 blocked (--fail-fast)
    2 wrong usage   7 Inconclusive  12 NotObserved  17 held (--until-pause)
    3 Stalled       8 --timeout     13 Abandoned
    4 Superseded    9 Rejected      14 Failed
    """
    sought, cluster = sought_by(commit, image), clusters[0]
    if bool(sought) == bool(names):
        raise click.UsageError("Pass either the names of records or sets, or --commit or --image.")
    if sought:
        raise click.exceptions.Exit(
            asyncio.run(_await_arrival(sought, clusters, all_namespaces, selector, waiting, output))
        )
    if all_namespaces or selector or len(clusters) > 1:
        raise click.UsageError("-A, -l and a second --context need --commit or --image.")

    async def work(connection: Connection) -> int:
        return await report_release([await read_part(connection, names)], cluster, waiting, output)

    run(cluster, work)


async def _await_arrival(
    sought: Sought,
    clusters: Sequence[Cluster],
    all_namespaces: bool,
    selector: str | None,
    waiting: Waiting,
    output: str,
) -> int:
    # The engine takes a while to load, which a wait for names is spared.
    from release_observer.client.fleet.arrival import Arrival, open_scopes

    async with open_scopes(
        clusters, TerminalListener(), sought, all_namespaces=all_namespaces, selector=selector
    ) as scopes:
        arrival = Arrival(scopes, waiting)
        summary = await arrival.run()
        if summary.outcomes or summary.sets or output == "json":
            return await conclude(arrival.parts, summary, clusters[0], waiting, output, {"notes": summary.notes})
    state = summary.state if summary.exit_code else "Succeeded"
    show(
        [
            line((f"{state}:", "bold red" if summary.exit_code else "bold green"), str(sought)),
            *(line(note, indent=2) for note in summary.notes),
        ]
    )
    return summary.exit_code
