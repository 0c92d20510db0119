"""`relobs operator`."""

import asyncio
import sys
from datetime import timedelta
from typing import Any

import click

from release_observer.cli.parameters import ObjectName
from release_observer.history.retention import Retention
from release_observer.kube.credentials import load_credentials

_DEFAULTS = Retention()
_LAST_PORT = 65535


def listen_address(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[str | None, int]:
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or len(port) > len(str(_LAST_PORT)) or int(port) > _LAST_PORT:
        raise click.BadParameter("write it as HOST:PORT, or :PORT for every interface")
    return host.strip("[]") or None, int(port)


@click.command(context_settings={"show_default": True})
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    type=ObjectName(),
    multiple=True,
    help="Observe only this namespace. May be repeated.  [default: all]",
)
@click.option(
    "--listen",
    default="127.0.0.1:8080",
    metavar="HOST:PORT",
    callback=listen_address,
    help="Where to serve /metrics, /healthz and /readyz.",
)
@click.option("--leader-elect", is_flag=True, help="Write only while holding a Lease, so that replicas can stand by.")
@click.option("--lease-namespace", type=ObjectName(), help="The Lease's namespace.  [default: the operator's own]")
@click.option("--lease-name", type=ObjectName(), default="release-observer", help="The Lease's name.")
@click.option(
    "--retain-count",
    type=click.IntRange(1),
    default=_DEFAULTS.count,
    metavar="N",
    help="How many records to keep for each workload.",
)
@click.option(
    "--retain-days",
    type=click.IntRange(1, 36500),
    default=_DEFAULTS.age.days,
    metavar="N",
    help="How long to keep a final record.",
)
@click.option(
    "--retain-commands",
    is_flag=True,
    help="Apply retention to the records and sets of apply, observe and rollback too, as it does to those of run.",
)
# It does nothing, since no termination message is stored. An operator that is started with it must still start.
@click.option("--termination-messages/--no-termination-messages", default=True, hidden=True, expose_value=False)
@click.option("--gitops-source", is_flag=True, help="Ask Argo CD and Flux for the commit of each automatic record.")
@click.option("--argocd-namespace", type=ObjectName(), default="argocd", help="Where --gitops-source finds Argo CD.")
@click.option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", help="What to log."
)
@click.option("--log-format", type=click.Choice(["json", "text"]), default="json", help="How to log it.")
@click.option("--context", help="The kubeconfig context.")
@click.option(
    "--kubeconfig", type=click.Path(), help="The kubeconfig file.  [default: as kubectl, else the Pod's token]"
)
def operator(**flags: Any) -> None:
    """Run the operator, which gives every ReleaseObservation its verdict."""
    if flags["lease_namespace"] and not flags["leader_elect"]:
        raise click.UsageError("--lease-namespace has no effect without --leader-elect.")
    # Kopf loads the official client if it can, for types that are not used here, and that costs 10 MiB.
    sys.modules.setdefault("kubernetes.client", None)  # type: ignore[arg-type]
    # Imported here because it loads Kopf, which `--help` should not wait for.
    from release_observer.controller.app import Options, run_operator
    from release_observer.controller.logs import configure_logging

    configure_logging(flags["log_level"], as_json=flags["log_format"] == "json")
    credentials = load_credentials(flags["kubeconfig"], flags["context"])
    lease = (flags["lease_namespace"] or credentials.namespace, flags["lease_name"])
    options = Options(
        namespaces=sorted(set(flags["namespaces"])),
        host=flags["listen"][0],
        port=flags["listen"][1],
        lease=lease if flags["leader_elect"] else None,
        retention=Retention(flags["retain_count"], timedelta(days=flags["retain_days"]), flags["retain_commands"]),
        gitops_source=flags["argocd_namespace"] if flags["gitops_source"] else None,
    )
    asyncio.run(run_operator(credentials, options))
