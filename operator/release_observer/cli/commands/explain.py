"""`relobs explain`."""

import click

from release_observer.cli import options
from release_observer.cli.connection import Cluster, Connection, run
from release_observer.cli.views.explanation import explanation_json, explanation_lines, explanation_markdown
from release_observer.cli.views.terminal import show, show_json, write
from release_observer.client.explanation import explain_record
from release_observer.client.records import read_record


@click.command()
@options.record
@options.output("markdown")
@options.cluster
def explain(name: str, output: str, cluster: Cluster) -> None:
    """Show a record's verdict, its evidence, what is serving and what to do next. Exits 0 whatever the verdict.

    \b
      relobs explain shop-x7k2qd -o markdown >> "$GITHUB_STEP_SUMMARY"
    """

    async def work(connection: Connection) -> int:
        record = await read_record(connection.client, connection.namespace, name)
        explanation = await explain_record(connection, record)
        if output == "json":
            show_json(explanation_json(explanation))
        elif output == "markdown":
            write(explanation_markdown(explanation))
        else:
            show(explanation_lines(explanation))
        return 0

    run(cluster, work)
