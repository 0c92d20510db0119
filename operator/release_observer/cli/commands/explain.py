"""`relobs explain`."""

import click

from release_observer.api.spec import Target
from release_observer.cli import options
from release_observer.cli.connection import run
from release_observer.cli.views.explanation import explanation_json, explanation_lines, explanation_markdown
from release_observer.cli.views.terminal import show, show_json, write
from release_observer.client.oncall.explanation import Explanation, explain_record, explain_workload
from release_observer.client.oncall.set_explanation import SetExplanation, explain_set
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.lookup import SetName
from release_observer.client.session.records import read_record
from release_observer.client.session.sets import read_set


@click.command()
@options.release(sets=True)
@click.option("--local", is_flag=True, help="Judge the workload as it stands, and read no record.")
@options.output("markdown")
@options.cluster
def explain(name: str | Target | SetName, local: bool, output: str, cluster: Cluster) -> None:
    """Show a verdict, its evidence, what changed, what is serving and what to do next. Exits 0 whatever the verdict.

    NAME is a record, releaseset/NAME, or a workload such as deployment/web. A workload needs no record, and nothing
    installed.

    \b
      relobs explain deployment/shop
      relobs explain shop-x7k2qd -o markdown >> "$GITHUB_STEP_SUMMARY"
    """
    if local and not isinstance(name, Target):
        raise click.UsageError("--local reads no record, so it takes a workload, such as deployment/NAME.")

    async def work(connection: Connection) -> int:
        client, namespace = connection.client, connection.namespace
        explanation: Explanation | SetExplanation
        if isinstance(name, Target):
            explanation = await explain_workload(connection, name, local=local)
        elif isinstance(name, SetName):
            explanation = await explain_set(connection, await read_set(client, namespace, name.name))
        else:
            explanation = await explain_record(connection, await read_record(client, namespace, name))
        if output == "json":
            show_json(explanation_json(explanation))
        elif output == "markdown":
            write(explanation_markdown(explanation))
        else:
            show(explanation_lines(explanation))
        return 0

    run(cluster, work)
