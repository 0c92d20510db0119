"""Commands run against the sandbox and shown as someone would type them."""

import itertools
import os
import select
import shlex
import subprocess
import sys
import textwrap

from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.operator_process import RELOBS
from release_observer.sandbox.processes import child_environment
from release_observer.sandbox.programs import SandboxError

_WIDTH = 100
_INDENT = "  "
# ANSI styles.
_BOLD, _HEADING, _GREEN, _YELLOW = "1", "1;36", "32", "33"


class Terminal:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        path = os.pathsep.join([str(sandbox.kubectl.parent), *os.get_exec_path()])
        self._environment = child_environment(sandbox.environment | {"PATH": path})
        # The story's failures are not those of the CI job that may be playing it.
        self._environment.pop("GITHUB_ACTIONS", None)
        self._environment.pop("GITHUB_STEP_SUMMARY", None)

    def heading(self, text: str) -> None:
        _show(f"\n{text}", _HEADING)

    def say(self, text: str) -> None:
        _show("\n" + textwrap.fill(text, _WIDTH))

    def run(self, line: str, *, expect: int = 0, show: bool = True) -> None:
        self.finish(self._start(line), line, expect=expect, show=show)

    def background(self, line: str) -> subprocess.Popen[str]:
        """Returns once the command has printed something. `finish` shows all of it."""
        command = self._start(line)
        assert command.stdout
        select.select([command.stdout], [], [])
        return command

    def _start(self, line: str) -> subprocess.Popen[str]:
        name, *arguments = shlex.split(line)
        return subprocess.Popen(
            [*(RELOBS if name == "relobs" else [name]), *arguments],
            cwd=self._sandbox.group.directory,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=self._sandbox.group.id,
        )

    def finish(self, command: subprocess.Popen[str], line: str, *, expect: int = 0, show: bool = True) -> None:
        """Show a started command's output as it comes. Another exit code than `expect` is an error."""
        if show:
            _show(f"\n{_INDENT}$ {line}", _BOLD)
        last = ""
        with command:
            try:
                # kubectl repeats itself on every change to the object.
                for last, _ in itertools.groupby(command.stdout or ()):
                    if show:
                        _show(f"{_INDENT}{last}".rstrip())
            except BaseException:
                # It is not in the terminal's process group, so Ctrl-C has not reached it.
                command.kill()
                raise
        if command.returncode != expect:
            raise SandboxError(f"`{line}` exited with {command.returncode}, not {expect}: {last.strip()}")
        if show and any(words in line for words in ("wait", "relobs run", "rollout status")):
            _show(f"{_INDENT}(exit code {expect})", _YELLOW if expect else _GREEN)


def _show(text: str, style: str | None = None) -> None:
    print(f"\x1b[{style}m{text}\x1b[0m" if style and sys.stdout.isatty() else text, flush=True)
