"""`relobs attest`."""

import click

from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.parameters import TEXT
from release_observer.cli.views.results import report
from release_observer.client.oncall import attestations
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.records import read_record
from release_observer.client.waiting.following import deadline_after
from release_observer.errors import ExplainedError


@click.command()
@options.record
@options.check
@click.option("--result", type=click.Choice(["Passed", "Failed"], case_sensitive=False), required=True)
@click.option("--message", type=TEXT, help="What the check found.")
@click.option(
    "--revision", type=click.IntRange(1), metavar="N", help="Refuse unless the record is about this revision."
)
@click.option("--uid", help="Refuse unless the record has this UID, and so was not recreated.")
@options.by
@options.timeout
@options.output()
@options.cluster
def attest(
    name: str,
    check: str,
    result: str,
    message: str | None,
    revision: int | None,
    uid: str | None,
    by: str | None,
    timeout: int | None,
    output: str,
    cluster: Cluster,
) -> None:
    """Report the result of an acceptance check that ran elsewhere, after the record became Verifying.

    Exits 0 if the result is a pass that counted, and 9 if it made the record Rejected.

    \b
      relobs attest shop-x7k2qd --check load-test --result passed --revision 7
    """

    async def work(connection: Connection) -> int:
        deadline = deadline_after(timeout)
        record = await read_record(connection.client, connection.namespace, name)
        attestations.require_check(record, check)
        if uid not in (None, record.metadata.uid):
            raise ExplainedError(f"record {name} has UID {record.metadata.uid}, not {uid}; nothing was attested")
        outcome = await attestations.attest(
            connection,
            record,
            check,
            passed=result == "Passed",
            message=message,
            by=by,
            deadline=deadline,
            revision=revision,
        )
        return report([outcome], cluster, output)

    run(cluster, work)
