"""`relobs run`."""

import re
from dataclasses import replace

import click

from release_observer.api.spec import Target
from release_observer.cli import connection as session
from release_observer.cli import options
from release_observer.cli.parameters import WorkloadName
from release_observer.cli.waiting import wait_and_report
from release_observer.client.run.course import record_command
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.options import RecordOptions

# Also within one argument, as in `sh -c '...'`.
_DRY_RUN = re.compile(r"(?<![\w-])--dry-run(?![\w-]|=(?:none|false)\b)")


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND [ARGUMENT]...")
@click.option("--skip", "skipped", type=WorkloadName(), multiple=True, help="Leave this workload or Job out.")
@options.terms(owner_required=False, named="set")
@options.wait_flags(default=True)
@options.output("name")
@options.cluster
def run(
    command: tuple[str, ...],
    skipped: tuple[Target, ...],
    terms: RecordOptions,
    waiting: Waiting,
    output: str,
    cluster: Cluster,
) -> None:
    """Run any deploy command, and give one verdict on every workload and Job that it released.

    The command reaches the cluster through a proxy on loopback, so each record is pinned to the server's response
    to the command's own write. Exit 0 needs the command's exit 0 and every member's success.

    \b
      relobs run --owner shop -- helm upgrade --install shop ./chart
      relobs run --owner shop -n shop -- kubectl apply -k overlays/prod
    """
    if any(map(_DRY_RUN.search, command)):
        raise click.UsageError(
            "The command has --dry-run. A dry run releases nothing, but its reads look like a release's, so run it"
            " without relobs. If it only makes a manifest for a later step, do that first, or in a script."
        )

    async def work(connection: Connection) -> int:
        done = await record_command(connection, command, terms, skipped=skipped, stdout_to_stderr=output != "text")
        exit_code = await wait_and_report(
            connection,
            done.recording.records,
            replace(waiting, wait=False) if done.interruption else waiting,
            output,
            sets=done.sets,
            submission=done.submission,
            remarks=done.recording.remarks,
            read_only=done.recording.read_only,
            more={
                "submission": done.submission.model_dump(mode="json", by_alias=True),
                "readOnly": [record.metadata.name for record in done.recording.read_only],
                "remarks": done.recording.remarks,
            },
        )
        return 128 + done.interruption if done.interruption else exit_code

    session.run(cluster, work, waiting)
