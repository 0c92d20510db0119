"""`relobs notify`."""

import asyncio
import re
from typing import Any

import click

from release_observer.api.phases import EXIT_ERROR
from release_observer.cli.commands.operator import listen_address
from release_observer.cli.parameters import COMMIT, ObjectName
from release_observer.cli.views.terminal import line, show
from release_observer.controller.logs import configure_logging
from release_observer.kube.credentials import load_credentials
from release_observer.notify.app import Options, check_targets, run_notifier, send_samples
from release_observer.notify.targets import TargetError, parse_targets


def _listen(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[str | None, int] | None:
    return None if text is None else listen_address(context, parameter, text)


@click.command(context_settings={"show_default": True})
@click.option("--to", "texts", metavar="URL", multiple=True, required=True, help="A target. May be repeated.")
@click.option("--test", is_flag=True, help="Send a sample to each target, and end. It needs no cluster.")
@click.option("--commit", type=COMMIT, help="With --test, the commit that gets the sample status.")
@click.option("--cluster-name", metavar="NAME", default="", help="What messages call this cluster.")
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    type=ObjectName(),
    multiple=True,
    help="Only this namespace. May be repeated.  [default: all]",
)
@click.option(
    "--state-namespace",
    type=ObjectName(),
    help="Where it keeps what it has sent.  [default: the context's, or the Pod's]",
)
@click.option("--state-name", type=ObjectName(), default="release-observer-notify", help="The name of that ConfigMap.")
@click.option("--listen", metavar="HOST:PORT", callback=_listen, help="Serve /metrics, /healthz and /readyz there.")
@click.option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", help="What to log."
)
@click.option("--log-format", type=click.Choice(["json", "text"]), default="json", help="How to log it.")
@click.option("--context", help="The kubeconfig context.")
@click.option("--kubeconfig", type=click.Path(), help="The kubeconfig file.")
def notify(texts: tuple[str, ...], test: bool, commit: str | None, cluster_name: str, **flags: Any) -> None:
    """Send one message for each release and outcome, until stopped.

    A target's options follow a #. Its URL and its secret can come from env:NAME or file:PATH.

    \b
      relobs notify --to 'https://hooks.example/relobs#secret=env:HOOK_SECRET'
      relobs notify --to 'slack+file:/etc/relobs/slack-url#owner=billing&outcome=failed'
      relobs notify --to github://acme/shop --to grafana+https://grafana.example --test
    """
    if commit and not test:
        raise click.UsageError("--commit is only for --test.")
    if not re.fullmatch(r"[\w.:/-]{0,100}", cluster_name, re.ASCII):
        raise click.UsageError("--cluster-name takes at most 100 letters, digits and any of . : / _ -")
    try:
        targets = parse_targets(texts)
        check_targets(targets)
    except TargetError as error:
        raise click.UsageError(f"{error}.") from None
    if test:
        problems = asyncio.run(send_samples(targets, cluster_name, commit))
        for target, problem in zip(targets, problems, strict=True):
            show(
                [
                    line(
                        ("Failed", "bold red") if problem else ("Sent", "bold green"),
                        target.name,
                        f"({problem})" if problem else "",
                    )
                ]
            )
        raise click.exceptions.Exit(EXIT_ERROR if any(problems) else 0)
    configure_logging(flags["log_level"], as_json=flags["log_format"] == "json")
    credentials = load_credentials(flags["kubeconfig"], flags["context"])
    options = Options(
        targets=targets,
        namespaces=sorted(set(flags["namespaces"])),
        cluster=cluster_name,
        state=(flags["state_namespace"] or credentials.namespace, flags["state_name"]),
        listen=flags["listen"],
    )
    asyncio.run(run_notifier(credentials, options))
