"""`relobs verify`."""

from collections.abc import Awaitable
from typing import Any

import click

from release_observer.api.record import Record
from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.help import GroupedCommand
from release_observer.cli.parameters import Duration, Header, HttpUrl
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import tell
from release_observer.client.oncall import attestations
from release_observer.client.oncall.checks import (
    CheckRun,
    CommandCheck,
    HttpCheck,
    check_environment,
    check_tls,
    run_check,
)
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.records import read_record
from release_observer.client.waiting.following import deadline_after

_HTTP_RETRIES, _HTTP_SECONDS, _COMMAND_SECONDS = 5, 10, 600


@click.command(cls=GroupedCommand, own=["--check"])
@options.record
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@options.check
@click.option("--url", "urls", type=HttpUrl(), multiple=True, help="GET this. If repeated, every one must pass.")
@click.option(
    "--expect-status",
    "statuses",
    type=click.IntRange(100, 599),
    metavar="CODE",
    multiple=True,
    help="A status that passes.  [default: any 2xx]",
)
@click.option("--expect-text", "texts", multiple=True, help="Text that the body must contain.")
@click.option("--expect-header", "expected_headers", type=Header(), multiple=True, help="A header that it must have.")
@click.option("-H", "--header", "headers", type=Header(), multiple=True, help="A header to send.")
@click.option("--cacert", type=click.Path(exists=True, dir_okay=False), help="Trust these authorities for the URL.")
@click.option("--insecure", is_flag=True, help="Do not verify the URL's certificate.")
@click.option("--retries", type=click.IntRange(0), metavar="N", help="[default: 5 for a URL, 0 for a command]")
@click.option("--interval", type=Duration(0), default="2s", show_default=True, help="The pause before a retry.")
@click.option("--attempt-timeout", type=Duration(), help="[default: 10s for a URL, 10m for a command]")
@options.by
@options.timeout
@options.output()
@options.cluster
def verify(
    name: str,
    command: tuple[str, ...],
    check: str,
    retries: int | None,
    interval: int,
    attempt_timeout: int | None,
    by: str | None,
    timeout: int | None,
    output: str,
    cluster: Cluster,
    **http: Any,
) -> None:
    """Wait until the release has rolled out, run an acceptance check from here, and attest its result.

    Exits 0 if the check passed and counted, 9 if it failed, or with the code of a verdict that came first.

    \b
      relobs verify shop-x7k2qd --check smoke --url https://shop.example/version --expect-text 2.4.1
      relobs verify shop-x7k2qd --check e2e -- pytest tests/smoke
    """
    if bool(command) == bool(http["urls"]):
        raise click.UsageError("Pass either --url, or a command after --.")
    if command and any(http.values()):
        raise click.UsageError("The --expect flags, --header, --cacert and --insecure need --url.")
    if not all(http["texts"]):
        raise click.UsageError("--expect-text is empty, which any answer would pass.")
    tls = check_tls(http.pop("cacert"), http.pop("insecure"))
    request = None if command else HttpCheck(seconds=attempt_timeout or _HTTP_SECONDS, tls=tls, **http)
    count = retries if retries is not None else _HTTP_RETRIES if request else 0

    def run_for(record: Record) -> Awaitable[CheckRun]:
        seconds = attempt_timeout or _COMMAND_SECONDS
        attempt = request or CommandCheck(command=command, environment=check_environment(record), seconds=seconds)
        return run_check(attempt, count, interval, lambda message: tell(f"check {check}:", message))

    async def work(connection: Connection) -> int:
        deadline = deadline_after(timeout)
        record = await read_record(connection.client, connection.namespace, name)
        attestations.require_check(record, check)
        outcome = await attestations.verify(connection, record, check, run_for, by=by, deadline=deadline)
        return report([outcome], cluster, output)

    run(cluster, work)
