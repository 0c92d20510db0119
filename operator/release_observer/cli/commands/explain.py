"""`relobs explain`."""

import sys
from typing import Any

import click

from release_observer.api.spec import Target
from release_observer.cli import options
from release_observer.cli.completion import complete_records
from release_observer.cli.connection import run
from release_observer.cli.parameters import ReleaseName, is_kind
from release_observer.cli.views.explanation import explanation_json, explanation_lines, explanation_markdown
from release_observer.cli.views.objects import show_objects
from release_observer.cli.views.terminal import show, show_json, warn, write
from release_observer.client.apply.manifests.reading import read_manifests
from release_observer.client.objects.looking import KindAndName, look_at_object
from release_observer.client.oncall.explanation import Explanation, explain_record, explain_workload
from release_observer.client.oncall.set_explanation import SetExplanation, explain_set
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.lookup import SetName
from release_observer.client.session.records import read_record
from release_observer.client.session.sets import read_set
from release_observer.readiness.saved import judge_saved


class _AnyName(ReleaseName):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        kind, slash, name = str(value).partition("/")
        ours = is_kind(kind)
        return KindAndName(kind, name) if slash and kind and name and not ours else super().convert(value, param, ctx)


@click.command()
@click.argument("name", type=_AnyName(workloads=True, sets=True), required=False, shell_complete=complete_records)
@click.option(
    "-f",
    "--filename",
    "filenames",
    type=click.Path(allow_dash=True, readable=False),
    multiple=True,
    help="Judge the saved objects in a file, a folder or -, with no cluster. May be repeated.",
)
@click.option("--local", is_flag=True, help="Judge the workload as it stands, and read no record.")
@click.option("--logs/--no-logs", default=None, help="Show a failing container's last lines.  [default: on a terminal]")
@options.output("markdown")
@options.cluster
def explain(
    name: str | Target | SetName | KindAndName | None,
    filenames: tuple[str, ...],
    local: bool,
    logs: bool | None,
    output: str,
    cluster: Cluster,
) -> None:
    """Show a verdict, its evidence, what changed, what is serving and what to do next. Exits 0 whatever the verdict.

    NAME is a record, releaseset/NAME, or KIND/NAME of any kind, such as deployment/web or svc/web. That needs no
    record, and nothing installed.

    \b
      relobs explain deployment/shop
      kubectl get certificates -o yaml | relobs explain -f -
      relobs explain shop-x7k2qd -o markdown >> "$GITHUB_STEP_SUMMARY"
    """
    if (name is None) == (not filenames):
        raise click.UsageError("Pass NAME or -f FILE, and not both.")
    if name is None:
        bodies = [manifest.body for manifest in read_manifests(filenames, warn)]
        show_objects(list(zip(bodies, judge_saved(bodies), strict=True)), output)
        return
    if local and not isinstance(name, Target):
        raise click.UsageError("--local reads no record, so it takes a workload, such as deployment/NAME.")

    async def work(connection: Connection) -> int:
        client, namespace = connection.client, connection.namespace
        if isinstance(name, KindAndName):
            show_objects([await look_at_object(client, namespace, name)], output)
            return 0
        explanation: Explanation | SetExplanation
        with_logs = (output == "text" and sys.stdout.isatty()) if logs is None else logs
        if isinstance(name, Target):
            explanation = await explain_workload(connection, name, local=local, logs=with_logs)
        elif isinstance(name, SetName):
            explanation = await explain_set(connection, await read_set(client, namespace, name.name), logs=with_logs)
        else:
            explanation = await explain_record(connection, await read_record(client, namespace, name), logs=with_logs)
        if output == "json":
            show_json(explanation_json(explanation))
        elif output == "markdown":
            write(explanation_markdown(explanation))
        else:
            show(explanation_lines(explanation))
        return 0

    run(cluster, work)
