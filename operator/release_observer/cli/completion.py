"""Shell completion: the entry point for kubectl, and the names that come from the cluster."""

import contextlib
import sys
from collections.abc import Iterable

import click
from click.shell_completion import ShellComplete

from release_observer.cli.main import COMPLETION_VARIABLE, relobs
from release_observer.errors import ExplainedError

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


def complete_records(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    return _starting(incomplete, _names(ctx, None))


def complete_workloads(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    kinds = [kind for kind in ("Deployment", "StatefulSet", "DaemonSet") if _overlap(f"{kind.lower()}/", incomplete)]
    return _starting(incomplete, (f"{kind.lower()}/{name}" for kind in kinds for name in _names(ctx, kind)))


def _overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _starting(prefix: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(prefix)]


def _names(ctx: click.Context, kind: str | None) -> list[str]:
    """Of workloads of that kind, or of records. An error would only garble the prompt, so it yields none."""
    import asyncio

    from release_observer.kube.client import Client
    from release_observer.kube.credentials import load_credentials
    from release_observer.kube.resources import RECORDS, WORKLOADS

    async def look_up() -> list[str]:
        credentials = load_credentials(ctx.params.get("kubeconfig"), ctx.params.get("context"))
        path = (WORKLOADS[kind] if kind else RECORDS).path(ctx.params.get("namespace") or credentials.namespace)
        async with Client(credentials) as client:
            return [item["metadata"]["name"] for item in await client.items(path, timeout=_LOOKUP_SECONDS)]

    with contextlib.suppress(ExplainedError):
        return asyncio.run(look_up())
    return []
