"""The `relobs` command. A subcommand's module is imported only when it runs, which keeps `--help` quick."""

import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import click
from click.shell_completion import CompletionItem

from release_observer import __version__
from release_observer.api.phases import EXIT_ERROR
from release_observer.cli.arguments import normalize, subcommand_first
from release_observer.errors import ExplainedError

# Each is the click command of that name in the module of that name under commands/.
SECTIONS = {
    "Start here": {
        "run": "Run any deploy command, and give one verdict on all that it released.",
        "status": "List what needs someone, most urgent first.",
        "explain": "Show how something is now, why, and what to do next.",
        "rollback": "Restore the last good release.",
        "wait": "Wait for the verdict on a release, a commit or an image.",
    },
    "Other ways to release": {
        "preflight": "Name what would refuse or break manifests, changing nothing.",
        "apply": "Apply manifests and record each workload's release.",
        "observe": "Record a release that another tool submitted.",
        "verify": "Run an acceptance check and report its result.",
        "attest": "Report the result of a check that ran elsewhere.",
    },
    "On call and afterwards": {
        "board": "Serve read-only web pages about the releases.",
        "history": "List the releases of a workload, a namespace or a cluster.",
        "report": "Sum up delivery figures by owner, namespace or workload.",
        "decide": "Record a decision: repair, hold, rollback or abandon.",
        "pause": "Set or extend the owner and expiry of a pause.",
    },
    "Run and try": {
        "operator": "Run the operator.",
        "notify": "Send one message for each release and outcome.",
        "demo": "Play a release story on a local control plane.",
        "sandbox": "Keep a local control plane and the operator running.",
        "completion": "Print the completion script for a shell.",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}

COMPLETION_VARIABLE = "_RELOBS_COMPLETE"
# What a shell reports for a process that the signal ended.
EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141

# Python's default of 700 spends much of a large list or release on looking through what has been parsed.
_ALLOCATIONS_PER_COLLECTION = 100_000
_MAX_ERROR_CHARS = 4000
# The others talk only to API servers, each with the authority that its kubeconfig names.
_USING_SYSTEM_TRUST = ("verify", *SECTIONS["Run and try"])


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        command: click.Command = getattr(_import(cmd_name), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, subcommand_first(args))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            words = normalize(click.Context(command, ctx, name, **command.context_settings), words)
        return name, command, words

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUMMARIES))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        commands = [CompletionItem(name, help=text) for name, text in SUMMARIES.items() if name.startswith(incomplete)]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        # Caught here because click would turn the last two into exit 1, which means an error of ours.
        try:
            return super().invoke(ctx)
        except ExplainedError as error:
            from release_observer.text import clean

            click.echo(f"error: {clean(str(error), _MAX_ERROR_CHARS)}", err=True)
            ctx.exit(EXIT_ERROR)
        except (KeyboardInterrupt, InterruptedError):
            click.echo("interrupted", err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            # Python flushes the stream again as it exits, and would complain of the same pipe.
            with contextlib.suppress(OSError, ValueError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(EXIT_CLOSED_PIPE)


def _import(command: str) -> ModuleType:
    name = f"release_observer.cli.commands.{command}"
    if name in sys.modules:
        return sys.modules[name]
    # The garbage collector would add a quarter to the time, and find nothing.
    gc.disable()
    try:
        with contextlib.nullcontext() if command in _USING_SYSTEM_TRUST else _no_system_trust():
            return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        gc.enable()


@contextlib.contextmanager
def _no_system_trust() -> Iterator[None]:
    """aiohttp parses the system's certificates as it is imported, which is a tenth of a command's start."""
    before = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        yield
    finally:
        del os.environ["SSL_CERT_FILE"]
        os.environ.update({} if before is None else {"SSL_CERT_FILE": before})


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="relobs %(version)s")
def relobs() -> None:
    """A true, lasting verdict on each release to Kubernetes."""


def program_name() -> str:
    """The command as the user typed it, for usage lines and suggested commands."""
    return "kubectl relobs" if Path(sys.argv[0]).stem == "kubectl-relobs" else "relobs"


def main(args: Sequence[str] | None = None) -> None:
    relobs.main(args, prog_name=program_name(), complete_var=COMPLETION_VARIABLE)
