"""`relobs wait`."""

import click

from release_observer.cli import options
from release_observer.cli.completion import complete_records
from release_observer.cli.connection import run
from release_observer.cli.parameters import ReleaseName
from release_observer.cli.waiting import report_release
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.lookup import SetName
from release_observer.client.waiting.course import read_part
from release_observer.client.waiting.outcomes import Waiting


@click.command()
@click.argument(
    "names", metavar="NAME...", type=ReleaseName(sets=True), nargs=-1, required=True, shell_complete=complete_records
)
@click.option("--current", is_flag=True, help="Exit 4 for a success that has since been replaced.")
@options.wait_limits
@options.output()
@options.cluster
def wait(names: tuple[str | SetName, ...], waiting: Waiting, output: str, cluster: Cluster) -> None:
    """Wait for the verdict of each record or releaseset/NAME, and exit with its code.

    \b
    0 Succeeded     5 PauseExpired  10 Refused      15 regressed, or down
    1 an error      6 TargetLost    11 TimedOut     16 blocked (--fail-fast)
    2 wrong usage   7 Inconclusive  12 NotObserved  17 held (--until-pause)
    3 Stalled       8 --timeout     13 Abandoned
    4 Superseded    9 Rejected      14 Failed
    """

    async def work(connection: Connection) -> int:
        return await report_release([await read_part(connection, names)], cluster, waiting, output)

    run(cluster, work)
