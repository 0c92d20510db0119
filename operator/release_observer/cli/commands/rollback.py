"""`relobs rollback`."""

import sys
from dataclasses import replace

import click

from release_observer.api.names import GROUP
from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.api.record import Record
from release_observer.api.spec import Decision
from release_observer.cli import options
from release_observer.cli.commands.decide import record_decision
from release_observer.cli.completion import complete_records
from release_observer.cli.connection import Cluster, Connection, connected, run
from release_observer.cli.parameters import TEXT, ObjectName
from release_observer.cli.views import words
from release_observer.cli.views.refusals import refusal_json, refusal_lines
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import difference_lines, show, tell, warn
from release_observer.client.drafts import RecordMaker, Terms, release_draft
from release_observer.client.interruptions import interruption_deferred
from release_observer.client.manifests.reading import Manifest
from release_observer.client.outcomes import Outcome, outcomes_of
from release_observer.client.records import dry_run_record, read_record, related_releases
from release_observer.client.rollback import Plan, plan_rollback, write_template
from release_observer.client.submission.refusals import RefusedObject, refusal_of
from release_observer.errors import ExplainedError
from release_observer.history.releases import release_of, rollback_target
from release_observer.kube.client import ApiError, Json

_WRITES = 5


@click.command()
@options.record
@click.option(
    "--to",
    type=ObjectName(),
    metavar="RECORD",
    shell_complete=complete_records,
    help="The release to restore.  [required]",
)
@click.option("--reason", type=TEXT, help="Why.  [required]")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@click.option("--dry-run", is_flag=True, help="Show the difference and the warnings, and stop.")
@options.by
@options.terms(owner_required=False)
@options.waiting
@options.output("name")
@options.cluster
def rollback(
    name: str,
    to: str | None,
    reason: str | None,
    yes: bool,
    dry_run: bool,
    by: str | None,
    terms: Terms,
    wait: bool,
    timeout: int | None,
    output: str,
    cluster: Cluster,
) -> None:
    """Replace the release of record NAME with the Pod template of an earlier one, and record the recovery.

    It writes with your own rights, and only while NAME's release is still the workload's current one.
    Without --to, it names the last good release. The new record's owner is NAME's, unless you pass --owner.

    \b
      relobs rollback shop-x7k2qd --to shop-m4zp8c --reason "checkout fails" --wait
    """

    async def prepare(connection: Connection) -> tuple[Record, Record, Plan, Terms]:
        record, good = await _choose(connection, name, to, reason)
        plan = await plan_rollback(connection.client, record, good)
        recovery = replace(terms, owner=terms.owner or record.spec.owner)
        if not dry_run:
            await dry_run_record(connection.client, release_draft(plan.restored, recovery))
        return record, good, plan, recovery

    record, good, plan, recovery = connected(cluster, prepare)
    target = words.workload(record.spec.target)
    tell("Rolling back", (target, "bold"), f"from record {name} to record {to}:")
    show(difference_lines(plan.difference), stderr=not dry_run or output != "text")
    for caution in plan.cautions:
        warn(caution)
    details: dict[str, object] = {"warnings": plan.cautions, "refusals": []}
    if dry_run:
        report([], cluster, output, more=details)
        return
    # Asked between two connections, because Ctrl-C cannot interrupt a prompt inside an event loop.
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("There is no terminal to confirm on: pass --yes. Nothing was changed.")
    if not yes:
        click.confirm(f"Roll back {target}?", err=True, abort=True)

    async def work(connection: Connection) -> int:
        maker = await RecordMaker.start(connection, recovery, "rollback")
        with interruption_deferred():
            written = await _write(connection, record, good, plan)
            if isinstance(written, RefusedObject):
                show(refusal_lines(written), stderr=output != "text")
                stored = await maker.record_refusal(plan.restored, written.text)
                outcomes = [Outcome(stored, note="the refusal is recorded")] if stored else []
                more = details | {"refusals": [refusal_json(written)]}
                return report(outcomes, cluster, output, exit_code=EXIT_CODES[Phase.REFUSED], more=more)
            links = {f"{GROUP}/rollback-of": name, f"{GROUP}/rollback-to": to, f"{GROUP}/rollback-reason": reason}
            created = await maker.record_write(written, annotations=links)
        try:
            decision = Decision(action="Rollback", by=by or await connection.user(), reason=reason)
            await record_decision(connection.client, record, decision)
        except ExplainedError as error:
            warn(f"the decision is not noted in record {name}: {error}")
        return report(await outcomes_of(connection, [created], wait, timeout), cluster, output, more=details)

    run(cluster, work)


async def _choose(connection: Connection, name: str, to: str | None, reason: str | None) -> tuple[Record, Record]:
    record = await read_record(connection.client, connection.namespace, name)
    releases = await related_releases(connection.client, record)
    if to is None:
        suggestion = rollback_target(record, releases)
        advice = (
            f"The last good release is: --to {suggestion.metadata.name}"
            if suggestion
            else "No good release is on record."
        )
        raise click.UsageError(f"Missing option '--to'. {advice}")
    if reason is None:
        raise click.UsageError("Missing option '--reason'.")
    good = await read_record(connection.client, connection.namespace, to)
    release = release_of(good, releases)
    if not release.good:
        fate = "was rolled back" if release.rolled_back else f"is {words.verdict(release.record)}"
        warn(f"the release to restore is not known to be good: record {release.record.metadata.name} {fate}")
    return record, good


async def _write(connection: Connection, record: Record, good: Record, plan: Plan) -> Json | RefusedObject:
    for _ in range(_WRITES):
        try:
            return await write_template(connection.client, plan)
        except ApiError as error:
            manifest = Manifest(plan.restored, f"record {good.metadata.name}")
            refusal = refusal_of(manifest, error)
            if refusal is None:
                raise ExplainedError(f"{manifest} may or may not have been rolled back: {error}") from error
        # A failed precondition looks like any refusal. Scaling causes one too, and is no reason to stop.
        earlier, plan = plan, await plan_rollback(connection.client, record, good)
        if plan.snapshot.workload.generation == earlier.snapshot.workload.generation:
            return refusal
    raise ExplainedError(f"{words.workload(record.spec.target)} keeps changing; nothing was rolled back")
