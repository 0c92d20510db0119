"""The wrapped command as a child process, which gets the terminal, standard input and signals as if it ran alone."""

import asyncio
import json
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from release_observer.client.run.proxy import HOST
from release_observer.client.session.interruptions import signals_handled
from release_observer.documents import Json
from release_observer.errors import ExplainedError

_STANDARD_ERROR = 2


@dataclass(frozen=True)
class CommandEnd:
    # As a shell reports it: 128 plus the number of a signal that ended the command.
    exit_code: int
    # The first signal that asked this process to stop.
    interruption: int | None


async def run_command(command: Sequence[str], kubeconfig: Json, *, stdout_to_stderr: bool) -> CommandEnd:
    """Run it with that kubeconfig, in a private folder that is gone when this returns."""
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
    with signals_handled(relay, *stopping), _temporary_kubeconfig(kubeconfig) as path:
        try:
            child = await asyncio.create_subprocess_exec(
                *command,
                env=_environment(path),
                stdout=_STANDARD_ERROR if stdout_to_stderr else None,
                # For `-f <(...)`. Our own descriptors are not inheritable.
                close_fds=False,
                process_group=0 if own_group else None,
            )
        except OSError as error:
            raise ExplainedError(f"cannot run {command[0]}: {error.strerror}") from error
        for number in unsent:
            child.send_signal(number)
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


@contextmanager
def _temporary_kubeconfig(kubeconfig: Json) -> Iterator[Path]:
    with ExitStack() as cleanup:
        try:
            # A process that the command left running may still be writing there.
            folder = cleanup.enter_context(TemporaryDirectory(prefix="relobs-run-", ignore_cleanup_errors=True))
            path = Path(folder, "kubeconfig").absolute()
            # Helm warns of a kubeconfig that others could read.
            path.touch(mode=0o600)
            path.write_text(json.dumps(kubeconfig))
        except OSError as error:
            raise ExplainedError(f"cannot write the command's kubeconfig: {error.strerror}; set TMPDIR") from error
        yield path


def _environment(kubeconfig: Path) -> dict[str, str]:
    # kubectl keeps a cache for each host and port, so every run would leave another one in the user's home.
    environment = {**os.environ, "KUBECONFIG": str(kubeconfig), "KUBECACHEDIR": str(kubeconfig.with_name("cache"))}
    if any(name.lower() in ("https_proxy", "all_proxy") for name in environment):
        # Go never uses a proxy for loopback, but other languages do.
        for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
            direct = os.environ.get(name) or os.environ.get(other)
            environment[name] = direct if direct == "*" else ",".join(filter(None, (direct, HOST)))
    return environment
