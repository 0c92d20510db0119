"""The wrapped command as a child process, which gets the terminal, standard input and signals as if it ran alone."""

import asyncio
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from release_observer.client.run.tools import Tools
from release_observer.client.session.interruptions import signals_handled
from release_observer.errors import ExplainedError

_STANDARD_ERROR = 2


@dataclass(frozen=True)
class CommandEnd:
    # As a shell reports it: 128 plus the number of a signal that ended the command.
    exit_code: int
    # The first signal that asked this process to stop.
    interruption: int | None


async def run_command(
    command: Sequence[str],
    environment: Mapping[str, str],
    tools: Tools,
    meanwhile: Callable[[], object],
    *,
    stdout_to_stderr: bool,
) -> CommandEnd:
    """`meanwhile` is called while the command starts."""
    received: list[int] = []
    unsent: list[int] = []
    child = None
    # On a terminal the command must stay in our process group, or it could not read from it. Elsewhere it gets a
    # group of its own, so that a signal reaches it and its children once, whether we or our group were signalled.
    own_group = _foreground_group() is None

    def relay(number: int, _: object = None) -> None:
        received.append(number)
        # The terminal has signalled the command itself, and many tools take a second Ctrl-C for "abort".
        typed = number in (signal.SIGINT, signal.SIGQUIT) and _foreground_group() == os.getpgrp()
        if child is None:
            unsent.append(number)
        elif child.returncode is None and not typed:
            with suppress(ProcessLookupError, PermissionError):
                (os.killpg if own_group else os.kill)(child.pid, number)

    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    with signals_handled(relay, *stopping):
        try:
            child = await asyncio.create_subprocess_exec(
                *command,
                env=environment,
                stdout=_STANDARD_ERROR if stdout_to_stderr else None,
                # For `-f <(...)`. Our own descriptors are not inheritable.
                close_fds=False,
                process_group=0 if own_group else None,
            )
        except OSError as error:
            raise ExplainedError(f"cannot run {command[0]}: {error.strerror}") from error
        for number in unsent:
            child.send_signal(number)
        with tools.watching(child.pid, command):
            meanwhile()
            code = await child.wait()
    interruption = received[0] if received else None
    # A command that was told to stop may not have finished its release, even if it says 0.
    return CommandEnd(128 - code if code < 0 else code or (128 + interruption if interruption else 0), interruption)


def _foreground_group() -> int | None:
    """That of the controlling terminal, or None if there is no terminal."""
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno())
    except OSError:
        return None
