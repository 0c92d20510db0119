"""`relobs run`."""

import asyncio
import importlib
from contextlib import AsyncExitStack
from dataclasses import replace

import click

from release_observer.api.names import READ_ONLY_LABEL, UNPROVEN_LABEL
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SetSpec
from release_observer.api.spec import Spec
from release_observer.cli import options
from release_observer.cli.help import GroupedCommand
from release_observer.cli.parameters import SELECTOR
from release_observer.cli.views.progress import TerminalListener
from release_observer.client.objects.selecting import KindAndName
from release_observer.client.run.course import Run, RunFlags
from release_observer.client.run.lookout import Scope
from release_observer.client.session.connection import Cluster
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.options import RecordOptions


@click.command(cls=GroupedCommand, context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND [ARGUMENT]...")
@options.skip
@click.option("--no-proxy", is_flag=True, help="Leave the command's environment alone, and only watch the cluster.")
@click.option("-A", "--all-namespaces", is_flag=True, help="Watch every namespace for what goes around the proxy.")
@click.option("-l", "--selector", type=SELECTOR, help="Watch only the workloads with these labels.")
@options.terms(named="set")
@options.wait_flags(default=True)
@options.output("name")
@options.cluster
def run(
    command: tuple[str, ...],
    skipped: tuple[KindAndName, ...],
    no_proxy: bool,
    all_namespaces: bool,
    selector: str | None,
    terms: RecordOptions,
    waiting: Waiting,
    output: str,
    cluster: Cluster,
) -> None:
    """Run any deploy command, and give one verdict on everything that it released.

    Exit 0 means that the command succeeded, and that every object it released works and stayed up. No flag is needed.
    The command reaches its clusters through a proxy on loopback, which is how its own writes are known.

    \b
      relobs run -- helm upgrade --install shop ./chart
      relobs run --owner shop -n shop -- kubectl apply -k overlays/prod
    """
    flags = RunFlags(
        cluster=cluster,
        options=terms,
        waiting=waiting,
        scope=Scope(all_namespaces=all_namespaces, selector=selector, explicit=bool(cluster.namespace or selector)),
        skipped=skipped,
        proxy=not no_proxy,
        stdout_to_stderr=output != "text",
    )

    async def work() -> int:
        async with AsyncExitStack() as stack:
            done = await Run(command, flags, TerminalListener(), stack).record(_load_the_rest)
            from release_observer.cli.waiting import report_release
            from release_observer.client.waiting.part import Part

            parts = [Part(*each) for each in done.parts]
            made = [record.metadata for part in parts for record in part.records]
            exit_code = await report_release(
                parts,
                cluster,
                replace(waiting, wait=False) if done.interruption else waiting,
                output,
                submission=done.submission,
                remarks=done.remarks,
                more={
                    "submission": done.submission.model_dump(mode="json", by_alias=True),
                    "readOnly": [each.name for each in made if READ_ONLY_LABEL in each.labels],
                    "unproven": [each.name for each in made if UNPROVEN_LABEL in each.labels],
                    "remarks": done.remarks,
                },
            )
        return 128 + done.interruption if done.interruption else exit_code

    raise click.exceptions.Exit(asyncio.run(work()))


def _load_the_rest() -> None:
    """What only the records and the verdict need, so that the command does not wait for it."""
    importlib.import_module("release_observer.cli.waiting")
    for model in (Spec, Record, SetSpec, ReleaseSet):
        model.model_rebuild()
