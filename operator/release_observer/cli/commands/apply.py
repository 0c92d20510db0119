"""`relobs apply`."""

import click

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.cli import options
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.main import EXIT_ERROR
from release_observer.cli.views.refusals import object_json, refusal_json, refusal_lines
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import line, show, tell, warn
from release_observer.client.drafts import Terms
from release_observer.client.manifests.reading import read_manifests
from release_observer.client.outcomes import Outcome, outcomes_of
from release_observer.client.submission.resolving import resolve
from release_observer.client.submission.submitting import Submission
from release_observer.errors import ExplainedError


@click.command()
@options.files
@options.terms()
@options.waiting
@options.output("name")
@options.cluster
def apply(
    filenames: tuple[str, ...],
    recursive: bool,
    force_conflicts: bool,
    terms: Terms,
    wait: bool,
    timeout: int | None,
    output: str,
    cluster: Cluster,
) -> None:
    """Dry-run the manifests, apply them, and record the release of each Deployment, StatefulSet and DaemonSet.

    A record is pinned to the server's response to this command's own write, so its verdict is never about
    someone else's release. If a gate refuses the dry run, nothing is applied and the exit code is 10.

    \b
      relobs apply -f app.yaml --owner billing-on-call --wait
      helm template shop ./chart | relobs apply -f - --owner shop --check smoke -o name
    """
    manifests = read_manifests(filenames, warn, recursive=recursive)

    async def work(connection: Connection) -> int:
        items = await resolve(connection, manifests)
        workloads = sum(item.is_workload for item in items)
        if terms.record_name and workloads > 1:
            raise click.UsageError(f"--name names one record, but the input has {workloads} workloads.")
        if wait and not workloads and all(item.resource for item in items):
            raise ExplainedError(
                "the input has no Deployment, StatefulSet or DaemonSet to wait for; nothing was applied"
            )
        submission = Submission(connection, items, terms)
        try:
            await submission.run(force=force_conflicts)
        except ExplainedError as error:
            tell("error:", str(error))
            return _report_stop(submission, EXIT_ERROR, output)
        if submission.refusals:
            return _report_stop(submission, EXIT_CODES[Phase.REFUSED] if submission.gated else EXIT_ERROR, output)
        outcomes = await outcomes_of(connection, submission.records, wait, timeout)
        return report(outcomes, cluster, output, more=_details(submission))

    run(cluster, work)


def _report_stop(submission: Submission, exit_code: int, output: str) -> int:
    show((text for refusal in submission.refusals for text in refusal_lines(refusal)), stderr=output != "text")
    done, total = len(submission.applied), len(submission.items)
    if done or submission.refusals:
        summary = f"Only {done} of {total} objects were applied." if done else "Nothing was applied."
        show([line(summary if done < total else "Every object was applied.")], stderr=output != "text")
    outcomes = [
        *(Outcome(record) for record in submission.records),
        *(Outcome(record, note="the refusal is recorded") for record in submission.refusal_records),
    ]
    return report(outcomes, submission.connection.cluster, output, exit_code=exit_code, more=_details(submission))


def _details(submission: Submission) -> dict[str, object]:
    objects = [object_json(item.manifest) | {"result": submission.applied.get(item)} for item in submission.items]
    return {"objects": objects, "refusals": [refusal_json(refusal) for refusal in submission.refusals]}
