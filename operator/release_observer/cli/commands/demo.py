"""`relobs demo`."""

import click

from release_observer.cli.commands.sandbox import kubernetes_version
from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.operator_process import OperatorProcess
from release_observer.sandbox.story import play
from release_observer.sandbox.terminal import Terminal


@click.command()
@kubernetes_version
def demo(kubernetes_version: str | None) -> None:
    """Play a release story on a local control plane.

    Every command in it is really run, and the demo fails if one ends otherwise than the story says.
    """
    click.echo("Starting a local control plane and the operator...")
    with Sandbox(version=kubernetes_version, nodes=1) as sandbox:
        OperatorProcess(sandbox.group, sandbox.kubeconfig).start()
        click.echo(sandbox.description)
        play(sandbox, Terminal(sandbox))
