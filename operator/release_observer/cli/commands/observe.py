"""`relobs observe`."""

import click
from pydantic import ValidationError

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.api.spec import Intent, Target
from release_observer.cli import options
from release_observer.cli.completion import complete_workloads
from release_observer.cli.connection import run
from release_observer.cli.main import EXIT_ERROR
from release_observer.cli.parameters import Pair, WorkloadName
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import tell
from release_observer.client import words
from release_observer.client.connection import Cluster, Connection
from release_observer.client.drafts import Terms, release_draft
from release_observer.client.live_workload import read_if_allowed
from release_observer.client.outcomes import outcomes_of
from release_observer.client.records import create_record
from release_observer.errors import ExplainedError
from release_observer.evaluation.intent import mismatch
from release_observer.kube.resources import WORKLOADS
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.templates import project_template

Pairs = tuple[tuple[str, str], ...]


@click.command()
@click.argument("target", metavar="KIND/NAME", type=WorkloadName(), shell_complete=complete_workloads)
@click.option(
    "--image", "images", type=Pair("container=image"), multiple=True, help="An image of the release you mean."
)
@click.option(
    "--annotation", "annotations", type=Pair("key=value"), multiple=True, help="A Pod template annotation that it has."
)
@options.terms()
@options.waiting
@options.output("name")
@options.cluster
def observe(
    target: Target,
    images: Pairs,
    annotations: Pairs,
    terms: Terms,
    wait: bool,
    timeout: int | None,
    output: str,
    cluster: Cluster,
) -> None:
    """Record the workload's present template, which another tool submitted.

    Another release may land between that tool's write and this command. In a pipeline, say which one you mean
    with --image or --annotation: if the workload has another, nothing is recorded and the command fails.

    \b
      helm upgrade shop ./chart --set tag="$TAG"
      relobs observe deployment/shop --image app="shop:$TAG" --owner shop --wait
    """
    meant = _meant(images, annotations)

    async def work(connection: Connection) -> int:
        client, namespace = connection.client, connection.namespace
        live = await client.find(WORKLOADS[target.kind].path(namespace, target.name))
        if live is None:
            raise ExplainedError(f"no {words.workload(target)} in namespace {namespace}")
        _, snapshot = await read_if_allowed(client, WorkloadKey(namespace, target.kind, target.name))
        if difference := mismatch(meant, project_template(live["spec"]["template"])):
            replaced = snapshot and any(not mismatch(meant, revision.template) for revision in snapshot.revisions)
            problem = "has moved on from the release you mean" if replaced else "does not have the release you mean"
            tell("error:", f"{words.workload(target)} {problem}: {difference}; nothing was recorded")
            return report([], cluster, output, exit_code=EXIT_CODES[Phase.SUPERSEDED] if replaced else EXIT_ERROR)
        # The first read is the nearer to the write; a number from a later generation might be another attempt's.
        identity = (live["metadata"]["uid"], live["metadata"]["generation"])
        same = snapshot is not None and (snapshot.workload.uid, snapshot.workload.generation) == identity
        revision = snapshot.numbered.number if same and snapshot and snapshot.numbered else None
        record = await create_record(client, release_draft(live, terms, revision=revision))
        return report(await outcomes_of(connection, [record], wait, timeout), cluster, output)

    run(cluster, work)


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
