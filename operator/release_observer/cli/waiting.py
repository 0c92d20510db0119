"""How every command that creates records ends."""

from collections.abc import Mapping, Sequence

from release_observer.api.record import Record
from release_observer.cli.views.results import report
from release_observer.client.connection import Connection
from release_observer.client.outcomes import Waiting, outcomes_of


async def wait_and_report(
    connection: Connection,
    records: Sequence[Record],
    waiting: Waiting,
    output: str,
    *,
    more: Mapping[str, object] | None = None,
) -> int:
    """Wait if the flags ask for it, print the summary and return the exit code. `more` is added to the JSON."""
    outcomes = await outcomes_of(connection, records, waiting.wait, waiting.timeout)
    return report(outcomes, connection.cluster, output, more=more)
