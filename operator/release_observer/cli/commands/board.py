"""`relobs board`."""

import asyncio
import contextlib
import re

import click

from release_observer.board.access import is_loopback
from release_observer.board.server import serving
from release_observer.cli import options
from release_observer.cli.parameters import Parsed
from release_observer.cli.views.terminal import tell, warn, write
from release_observer.client.fleet.fleet import open_fleet
from release_observer.client.session.connection import Cluster
from release_observer.client.session.interruptions import termination_as_interrupt
from release_observer.errors import ExplainedError


def _parse_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[?(.*?)\]?:)?([0-9]{1,5})", text)
    if match is None or int(match[2]) > 65535:
        raise ValueError("is not an address such as 127.0.0.1:8080")
    host = match[1] if match[1] not in (None, "", "localhost") else "127.0.0.1"
    if not is_loopback(host):
        raise ValueError("is not on loopback. The board reads with your rights; from elsewhere, use an SSH tunnel")
    return host, int(match[2])


@click.command()
@click.option(
    "--listen",
    type=Parsed("host:port", _parse_address),
    default="127.0.0.1:0",
    help="A loopback address.  [default: 127.0.0.1 and a free port]",
)
@options.clusters
def board(listen: tuple[str, int], clusters: list[Cluster], all_namespaces: bool) -> None:
    """Serve read-only web pages: who must act, each workload's releases, and delivery figures.

    It reads with your own rights, and prints a URL that holds a random token. Ctrl-C stops it.

    \b
      relobs board -A --context staging --context production
    """

    async def serve() -> None:
        with termination_as_interrupt():
            async with open_fleet(clusters, all_namespaces=all_namespaces) as fleet:
                if not any(cluster.connection for cluster in fleet.clusters):
                    raise ExplainedError(str(fleet.clusters[0].problem))
                for cluster in fleet.clusters:
                    if cluster.problem:
                        warn(f"{cluster.name}: {cluster.problem}")
                async with serving(fleet, *listen) as url:
                    tell("The board is at this URL, which holds its token. Ctrl-C stops it.")
                    write(f"{url}\n")
                    await asyncio.Event().wait()

    with contextlib.suppress(KeyboardInterrupt, InterruptedError):
        asyncio.run(serve())
