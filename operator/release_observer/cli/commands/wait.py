"""`relobs wait`."""

import click

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.cli import options
from release_observer.cli.completion import complete_records
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.parameters import ObjectName
from release_observer.cli.views.results import report
from release_observer.client.live_workload import read_moved_on
from release_observer.client.outcomes import Outcome, await_verdicts
from release_observer.client.records import read_record


@click.command()
@click.argument("names", metavar="NAME...", type=ObjectName(), nargs=-1, required=True, shell_complete=complete_records)
@options.timeout
@click.option("--current", is_flag=True, help="Exit 4 for a success that has since been replaced.")
@options.output()
@options.cluster
def wait(names: tuple[str, ...], timeout: int | None, current: bool, output: str, cluster: Cluster) -> None:
    """Wait for each record's verdict, and exit with its code.

    \b
    0 Succeeded     4 Superseded    8 this command's --timeout  12 NotObserved
    1 an error      5 PauseExpired  9 Rejected                  13 Abandoned
    2 wrong usage   6 TargetLost   10 Refused
    3 Stalled       7 Inconclusive 11 TimedOut
    """

    async def work(connection: Connection) -> int:
        records = [await read_record(connection.client, connection.namespace, name) for name in dict.fromkeys(names)]
        outcomes = await await_verdicts(connection, records, timeout)
        if current:
            outcomes = [await _if_still_current(connection, outcome) for outcome in outcomes]
        return report(outcomes, cluster, output)

    run(cluster, work)


async def _if_still_current(connection: Connection, outcome: Outcome) -> Outcome:
    if outcome.exit_code == 0 and (change := await read_moved_on(connection.client, outcome.record)):
        return Outcome(outcome.record, EXIT_CODES[Phase.SUPERSEDED], f"it is no longer current: {change}")
    return outcome
