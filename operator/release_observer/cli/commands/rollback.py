"""`relobs rollback`."""

import sys

import click

from release_observer.api.spec import Target
from release_observer.cli import options
from release_observer.cli.completion import complete_records
from release_observer.cli.connection import connected, run
from release_observer.cli.help import GroupedCommand
from release_observer.cli.parameters import TEXT, ObjectName
from release_observer.cli.views.results import report
from release_observer.cli.views.rollback import rollback_json, show_plan, show_stop
from release_observer.cli.waiting import wait_and_report
from release_observer.client.rollback.course import Rollback, last_good_record, prepare_rollback
from release_observer.client.rollback.whole_set import prepare_set_rollback
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.lookup import SetName, find_record
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.options import RecordOptions


@click.command(cls=GroupedCommand)
@options.release(sets=True)
@click.option(
    "--to",
    type=ObjectName(),
    metavar="RECORD",
    shell_complete=complete_records,
    help="The release to restore.  [required, except for a set]",
)
@click.option("--reason", type=TEXT, help="Why.  [required]")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@click.option("--dry-run", is_flag=True, help="Show the difference and the warnings, and stop.")
@click.option("--partial", is_flag=True, help="Restore what can be, though not all of the set can. Never exits 0.")
@options.by
@options.terms(named="record or set")
@options.wait_flags(local=False)
@options.output("name")
@options.cluster
def rollback(
    name: str | Target | SetName,
    to: str | None,
    reason: str | None,
    yes: bool,
    dry_run: bool,
    partial: bool,
    by: str | None,
    terms: RecordOptions,
    waiting: Waiting,
    output: str,
    cluster: Cluster,
) -> None:
    """Replace a release with the Pod template of an earlier one, and record the recovery.

    NAME is a record, KIND/NAME for a workload's present release, or releaseset/NAME for each workload that a set
    changed. It writes with your own rights, and only while that release is still the workload's current one.
    Without --to, it names the last good release. The recovery's owner is NAME's, unless you pass --owner.

    \b
      relobs rollback deployment/shop --to shop-m4zp8c --reason "checkout fails" --wait
      relobs rollback releaseset/shop-x7k2qd --reason "checkout fails" --wait
    """
    if isinstance(name, SetName) and to:
        raise click.UsageError("A set goes back to what was there before it, so it takes no --to.")
    if partial and not isinstance(name, SetName):
        raise click.UsageError("--partial is for a set, as in releaseset/NAME.")

    async def prepare(connection: Connection) -> Rollback:
        if isinstance(name, SetName):
            prepared = await prepare_set_rollback(connection, name.name, terms, partial=partial)
        else:
            record = await find_record(connection, name)
            if to is None:
                good = await last_good_record(connection, record)
                advice = (
                    f"The last good release is: --to {good.metadata.name}" if good else "No good release is on record."
                )
                raise click.UsageError(f"Missing option '--to'. {advice}")
            prepared = await prepare_rollback(connection, record, to, terms)
        if reason is None:
            raise click.UsageError("Missing option '--reason'.")
        if not dry_run:
            await prepared.check(connection)
        return prepared

    planned = connected(cluster, prepare)
    show_plan(planned, as_result=dry_run and output == "text")
    if dry_run:
        report([], cluster, output, more=rollback_json(planned))
        return
    # Asked between two connections, because Ctrl-C cannot interrupt a prompt inside an event loop.
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("There is no terminal to confirm on: pass --yes. Nothing was changed.")
    if not yes:
        targets = ", ".join(words.workload(each.record.spec.target) for each in planned.restorations)
        click.confirm(f"Roll back {targets}?", err=True, abort=True)

    async def work(connection: Connection) -> int:
        await planned.run(connection, reason or "", by)
        show_stop(planned, cluster, output)
        submission = planned.submission
        return await wait_and_report(
            connection,
            [*planned.records, *planned.refusal_records],
            waiting,
            output,
            sets=planned.sets,
            submission=submission if submission.exit_code else None,
            more=rollback_json(planned),
        )

    run(cluster, work, waiting)
