"""`relobs completion`."""

import click
from click.shell_completion import get_completion_class

from release_observer.cli.main import COMPLETION_VARIABLE, relobs


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash  source <(relobs completion bash)
    zsh   source <(relobs completion zsh)
    fish  relobs completion fish | source

    `kubectl relobs` is completed by kubectl's own completion, through the program kubectl_complete-relobs.
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(relobs, {}, "relobs", COMPLETION_VARIABLE).source())
