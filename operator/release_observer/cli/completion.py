"""Shell completion: the entry point for kubectl, and the names that come from the cluster."""

import contextlib
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click
from click.shell_completion import ShellComplete

from release_observer.cli.main import COMPLETION_VARIABLE, relobs
from release_observer.errors import ExplainedError

if TYPE_CHECKING:
    from release_observer.workloads.resources import Resource

_LOOKUP_SECONDS = 3
# kubectl's directives: fall back to file names, or do not.
_WITH_FILES, _WITHOUT_FILES = ":0", ":4"


def complete_for_kubectl() -> None:
    """kubectl passes the words after `kubectl relobs`, the last being the one to complete."""
    *words, incomplete = sys.argv[1:] or [""]
    items = ShellComplete(relobs, {}, "relobs", COMPLETION_VARIABLE).get_completions(words, incomplete)
    for item in items:
        if item.type == "plain":
            click.echo(f"{item.value}\t{item.help}" if item.help else item.value)
    click.echo(_WITH_FILES if any(item.type != "plain" for item in items) else _WITHOUT_FILES)


def complete_records(ctx: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    """And sets and workloads, if the parameter takes them."""
    from release_observer.kube.resources import RECORDS, SETS

    names = _starting(incomplete, _names(ctx, RECORDS))
    names += _prefixed(ctx, incomplete, [SETS]) if getattr(parameter.type, "sets", False) else []
    return names + (
        complete_workloads(ctx, parameter, incomplete) if getattr(parameter.type, "workloads", False) else []
    )


def complete_workloads(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from release_observer.workloads.kinds import KINDS

    return _prefixed(ctx, incomplete, [kind.resource for kind in KINDS.values()])


def _prefixed(ctx: click.Context, incomplete: str, resources: Iterable["Resource"]) -> list[str]:
    wanted = [each for each in resources if _overlap(f"{each.kind.lower()}/", incomplete)]
    return _starting(incomplete, (f"{each.kind.lower()}/{name}" for each in wanted for name in _names(ctx, each)))


def _overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _starting(prefix: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(prefix)]


def _names(ctx: click.Context, resource: "Resource") -> list[str]:
    """An error would only garble the prompt, so it yields none."""
    import asyncio

    from release_observer.client.session.connection import Cluster, connect
    from release_observer.client.session.listener import Listener

    async def look_up() -> list[str]:
        cluster = Cluster(ctx.params.get("namespace"), ctx.params.get("context"), ctx.params.get("kubeconfig"))
        async with connect(cluster, Listener()) as connection:
            items = await connection.client.items(resource.path(connection.namespace), timeout=_LOOKUP_SECONDS)
            return [item["metadata"]["name"] for item in items]

    with contextlib.suppress(ExplainedError):
        return asyncio.run(look_up())
    return []
