"""What `decide` and `pause` share."""

from release_observer.api.record import Record
from release_observer.cli.connection import Connection
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import warn
from release_observer.client.outcomes import Outcome
from release_observer.client.records import related_releases
from release_observer.history.releases import release_of


async def report_amendment(connection: Connection, record: Record, note: str, output: str) -> int:
    """Each record alerts by itself, so name the others that are open on the same release."""
    for other in release_of(record, await related_releases(connection.client, record)).records:
        if other.metadata.uid != record.metadata.uid and not other.status.final:
            warn(f"record {other.metadata.name} is open on the same release, and this did not change it")
    return report([Outcome(record, note=note)], connection.cluster, output)
