"""`relobs verify`."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from typing import Any

import click

from release_observer.api.record import Record
from release_observer.cli import options
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.parameters import Duration, Header, HttpUrl
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import tell
from release_observer.client.attestations import (
    attestation_for,
    awaits_checks,
    deadline_after,
    require_check,
    submit,
)
from release_observer.client.checks import CommandCheck, HttpCheck, Result, run_check
from release_observer.client.following import Follower, has_verdict
from release_observer.client.outcomes import EXIT_CLIENT_TIMEOUT, Outcome, verdict_of
from release_observer.client.records import read_record
from release_observer.errors import ExplainedError
from release_observer.text import clean

_HTTP_RETRIES, _HTTP_SECONDS, _COMMAND_SECONDS = 5, 10, 600


@click.command()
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
    request = None if command else _http_check(attempt_timeout or _HTTP_SECONDS, **http)

    def run_for(record: Record) -> Awaitable[Result]:
        seconds = attempt_timeout or _COMMAND_SECONDS
        attempt = request or CommandCheck(command=command, environment=_environment(record), seconds=seconds)
        count = retries if retries is not None else _HTTP_RETRIES if request else 0
        return run_check(attempt, count, interval, lambda message: tell(f"check {check}:", message))

    async def work(connection: Connection) -> int:
        return report([await _verify(connection, name, check, run_for, by, timeout)], cluster, output)

    run(cluster, work)


async def _verify(
    connection: Connection,
    name: str,
    check: str,
    run_for: Callable[[Record], Awaitable[Result]],
    by: str | None,
    timeout: int | None,
) -> Outcome:
    deadline = deadline_after(timeout)
    record = await read_record(connection.client, connection.namespace, name)
    require_check(record, check)
    follower = Follower(connection.client, record, connection.listener, patient=deadline is not None)
    try:
        async with asyncio.timeout_at(deadline):
            with connection.listener.waiting():
                record = await follower.until(lambda latest: awaits_checks(latest) or has_verdict(latest))
            if not awaits_checks(record):
                return Outcome(record, verdict_of(record).exit_code, f"check {check} was not run")
            result = await run_for(record)
    except TimeoutError:
        return Outcome(follower.record, EXIT_CLIENT_TIMEOUT, "stopped at --timeout; nothing was attested")
    tell(f"check {check}", ("passed:", "green") if result.passed else ("failed:", "red"), result.message)
    message, by = clean(result.message, 1024), by or await connection.user()
    attestation = attestation_for(record, check, passed=result.passed, message=message, by=by)
    return await submit(connection, record, attestation, deadline)


def _http_check(seconds: int, cacert: str | None, insecure: bool, **expectations: Any) -> HttpCheck:
    try:
        tls = not insecure and (ssl.create_default_context(cafile=cacert) if cacert else True)
    except OSError as error:
        raise ExplainedError(f"{cacert} holds no PEM certificates: {error.strerror}") from None
    return HttpCheck(seconds=seconds, tls=tls, **expectations)


def _environment(record: Record) -> dict[str, str]:
    return {
        "RELOBS_RECORD": record.metadata.name,
        "RELOBS_NAMESPACE": record.metadata.namespace,
        "RELOBS_KIND": record.spec.target.kind,
        "RELOBS_TARGET": record.spec.target.name,
        "RELOBS_REVISION": str(record.status.binding and record.status.binding.revision),
    }
