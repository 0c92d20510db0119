"""Runs a command's work against the cluster, with the terminal as its listener."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

import click

from release_observer.cli.views.progress import TerminalListener
from release_observer.client.session.connection import Cluster, Connection, connect
from release_observer.client.waiting.outcomes import Waiting
from release_observer.errors import ExplainedError
from release_observer.suggestions import naming_cluster

Result = TypeVar("Result")


def connected(
    cluster: Cluster, work: Callable[[Connection], Awaitable[Result]], waiting: Waiting | None = None
) -> Result:
    async def session() -> Result:
        async with connect(cluster, TerminalListener()) as connection:
            try:
                return await do_work(connection)
            except ExplainedError as error:
                if (named := naming_cluster(str(error), cluster, connection.namespace)) != str(error):
                    raise ExplainedError(named) from error
                raise

    async def do_work(connection: Connection) -> Result:
        if waiting is None or not waiting.wait:
            return await work(connection)
        # The engine takes a while to load, which the other commands are spared.
        from release_observer.client.session.local import judging_anywhere

        async with judging_anywhere(connection, local=waiting.local) as judging:
            return await work(judging)

    return asyncio.run(session())


def run(cluster: Cluster, work: Callable[[Connection], Awaitable[int]], waiting: Waiting | None = None) -> NoReturn:
    """Do the work, and exit with the code that it returns. Pass `waiting` if the work creates records."""
    raise click.exceptions.Exit(connected(cluster, work, waiting))
