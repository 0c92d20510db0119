"""`relobs observe`."""

from dataclasses import replace

import click
from pydantic import ValidationError

from release_observer.api.spec import Intent, Target
from release_observer.cli import options
from release_observer.cli.completion import complete_workloads
from release_observer.cli.connection import run
from release_observer.cli.help import GroupedCommand
from release_observer.cli.parameters import SELECTOR, ObjectName, Pair, WorkloadName
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import tell
from release_observer.cli.waiting import wait_and_report
from release_observer.client.release import observing
from release_observer.client.release.maker import RecordMaker
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.sets import require_free_name, submission_result
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.builder import fresh_name
from release_observer.drafting.options import RecordOptions

Pairs = tuple[tuple[str, str], ...]


@click.command(cls=GroupedCommand)
@click.argument("target", metavar="[KIND/NAME]", type=WorkloadName(), required=False, shell_complete=complete_workloads)
@click.option("-l", "--selector", type=SELECTOR, help="Record every workload and Job with these labels, as a set.")
@click.option("--helm-release", type=ObjectName(), help="Record the workloads and Jobs of this Helm release, as a set.")
@click.option(
    "--image", "images", type=Pair("container=image"), multiple=True, help="An image of the release you mean."
)
@click.option(
    "--annotation", "annotations", type=Pair("key=value"), multiple=True, help="A Pod template annotation that it has."
)
@options.terms(named="record or set")
@options.wait_flags()
@options.output("name")
@options.cluster
def observe(
    target: Target | None,
    selector: str | None,
    helm_release: str | None,
    images: Pairs,
    annotations: Pairs,
    terms: RecordOptions,
    waiting: Waiting,
    output: str,
    cluster: Cluster,
) -> None:
    """Record the present template of a workload, or of several, which another tool submitted.

    Another release may land between that tool's write and this command. In a pipeline, say which one you mean
    with --image or --annotation: if the workload has another, nothing is recorded and the command fails.

    \b
      helm upgrade shop ./chart --set tag="$TAG"
      relobs observe deployment/shop --image app="shop:$TAG" --wait
      relobs observe --helm-release shop --wait
    """
    if bool(target) == bool(selector or helm_release):
        raise click.UsageError("Pass either a workload, such as deployment/NAME, or -l or --helm-release.")
    meant = _meant(images, annotations)
    set_name = None if target else terms.record_name or fresh_name(helm_release or "release")

    async def work(connection: Connection) -> int:
        flags = replace(terms, record_name=None) if set_name else terms
        maker = RecordMaker.of(connection, flags, "observe", set_name=set_name, tool=helm_release and "helm")
        try:
            if target:
                workloads = [await observing.read_named(connection, target)]
            else:
                await require_free_name(connection, connection.namespace, str(set_name))
                workloads = await observing.read_selected(connection, selector, helm_release)
            records = await observing.observe(maker, workloads, meant)
        except observing.NotObservableError as error:
            tell("error:", str(error))
            return report([], cluster, output, exit_code=error.exit_code)
        sets = await maker.make_sets(records, submission_result(0))
        return await wait_and_report(connection, records, waiting, output, sets=sets)

    run(cluster, work, waiting)


def _meant(images: Pairs, annotations: Pairs) -> Intent:
    if len(dict(annotations)) != len(set(annotations)):
        raise click.UsageError("--annotation gives one key two values.")
    entries = [{"container": container, "image": image} for container, image in images]
    try:
        return Intent.model_validate({"images": entries, "template_annotations": dict(annotations)})
    except ValidationError as error:
        first = error.errors()[0]
        flag = "--image" if first["loc"][0] == "images" else "--annotation"
        raise click.BadParameter(f"{first['loc'][-1]}: {first['msg']}", param_hint=flag) from None
