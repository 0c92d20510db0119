"""`relobs apply`."""

import click

from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.help import GroupedCommand
from release_observer.cli.views.refusals import report_stop, submission_json
from release_observer.cli.views.terminal import warn
from release_observer.cli.waiting import wait_and_report
from release_observer.client.apply.course import Submission
from release_observer.client.apply.manifests.reading import read_manifests
from release_observer.client.objects.selecting import KindAndName
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.options import RecordOptions
from release_observer.errors import ExplainedError
from release_observer.suggestions import Suggestion


@click.command(cls=GroupedCommand)
@options.files
@options.skip
@options.terms()
@options.wait_flags(jobs=True)
@options.output("name")
@options.cluster
def apply(
    filenames: tuple[str, ...],
    recursive: bool,
    force_conflicts: bool,
    skipped: tuple[KindAndName, ...],
    terms: RecordOptions,
    waiting: Waiting,
    output: str,
    cluster: Cluster,
) -> None:
    """Dry-run the manifests, apply them, and record each Deployment, StatefulSet, DaemonSet and Argo Rollout.

    A record is pinned to the server's response to this command's own write, so its verdict is never about
    someone else's release. If a gate refuses the dry run, nothing is applied and the exit code is 10.

    \b
      relobs apply -f app.yaml --owner billing-on-call --wait
      kustomize build prod | relobs apply -f - --owner shop --check smoke -o name
    """
    manifests = read_manifests(filenames, warn, recursive=recursive)
    arguments = [*(word for name in filenames for word in ("-f", name)), *["-R"] * recursive]
    arguments += ["-n", cluster.namespace] if cluster.namespace else []

    async def work(connection: Connection) -> int:
        submission = await Submission.prepare(connection, manifests, terms, jobs=waiting.jobs, skipped=skipped)
        workloads = len(submission.workloads)
        if terms.record_name and workloads > 1:
            raise click.UsageError(f"--name names one record, but the input has {workloads} workloads.")
        if waiting.wait and not workloads and all(item.kind for item in submission.items):
            raise ExplainedError("the input has only Jobs, which --wait-for-jobs waits for; nothing was applied")
        await submission.run(force=force_conflicts, strict=waiting.strict, waits=waiting.wait)
        if submission.stop_code:
            owner = ("--owner", terms.owner) if terms.owner else ()
            instead = Suggestion.APPLY_WITH_KUBECTL.command(
                cluster, connection.namespace, flags=owner, arguments=arguments
            )
            return report_stop(submission, output, instead=instead)
        return await wait_and_report(
            connection,
            submission.records,
            waiting,
            output,
            sets=submission.sets,
            remarks=submission.recorder.recording.remarks,
            failures=submission.failed_jobs,
            more=submission_json(submission),
        )

    run(cluster, work, waiting)
