"""Acceptance checks: an HTTP request or a command, tried until it passes."""

import asyncio
import contextlib
import os
import signal
import ssl
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import aiohttp
from yarl import URL

from release_observer import __version__
from release_observer.api.record import Record
from release_observer.client.session.interruptions import termination_as_interrupt
from release_observer.errors import ExplainedError

MAX_BODY_BYTES = 2**20
_STDERR = 2


class CheckRun(NamedTuple):
    """What one run of a check found."""

    passed: bool
    # It is stored in the record, so it never quotes a body, a query or a command's arguments.
    message: str


@dataclass(frozen=True, kw_only=True)
class HttpCheck:
    urls: Sequence[URL]
    headers: Sequence[tuple[str, str]] = ()
    # Empty means any 2xx.
    statuses: Sequence[int] = ()
    texts: Sequence[str] = ()
    expected_headers: Sequence[tuple[str, str]] = ()
    tls: ssl.SSLContext | bool = True
    seconds: int

    async def __call__(self) -> CheckRun:
        # A session per attempt: a kept connection would lead to the same Pod again.
        async with aiohttp.ClientSession(
            headers={"User-Agent": f"release-observer/{__version__}"},
            timeout=aiohttp.ClientTimeout(total=self.seconds),
            trust_env=True,
        ) as session:
            results = [await self._get(session, url) for url in self.urls]
        failures = [result for result in results if not result.passed]
        return CheckRun(not failures, "; ".join(result.message for result in failures or results))

    async def _get(self, session: aiohttp.ClientSession, url: URL) -> CheckRun:
        shown = f"GET {url.with_user(None).with_query(None).with_fragment(None)}"
        try:
            # A redirect is not followed, or a login page would pass for the application.
            async with session.get(url, headers=list(self.headers), ssl=self.tls, allow_redirects=False) as response:
                problem = self._judge_head(response) or await self._judge_body(response)
                return CheckRun(
                    not problem, f"{shown} answered {response.status}" + (f", {problem}" if problem else "")
                )
        except TimeoutError:
            return CheckRun(False, f"{shown} gave no answer in {self.seconds}s")
        except aiohttp.ClientConnectorError as error:
            return CheckRun(False, f"{shown} failed: {error.os_error}")
        except aiohttp.ClientError as error:
            return CheckRun(False, f"{shown} failed: {type(error).__name__}")
        except ValueError as error:
            raise ExplainedError(f"cannot send {shown}: {error}") from None

    def _judge_head(self, response: aiohttp.ClientResponse) -> str | None:
        if response.status not in (self.statuses or range(200, 300)):
            return f"not {' or '.join(map(str, self.statuses)) or '2xx'}"
        for name, value in self.expected_headers:
            found = response.headers.getall(name, [])
            if value not in found:
                return f"but its header {name} is {', '.join(map(repr, found)) or 'missing'}, not {value!r}"
        return None

    async def _judge_body(self, response: aiohttp.ClientResponse) -> str | None:
        body = b""
        while self.texts and len(body) < MAX_BODY_BYTES and (chunk := await response.content.readany()):
            body += chunk
        try:
            text = body[:MAX_BODY_BYTES].decode(response.charset or "utf-8", errors="replace")
        except LookupError:
            text = body[:MAX_BODY_BYTES].decode(errors="replace")
        return next((f"but its body lacks {wanted!r}" for wanted in self.texts if wanted not in text), None)


@dataclass(frozen=True, kw_only=True)
class CommandCheck:
    command: Sequence[str]
    environment: Mapping[str, str]
    seconds: int

    async def __call__(self) -> CheckRun:
        # The command has a session of its own, so it would outlive a cancelled CI job.
        with termination_as_interrupt():
            return await self._run()

    async def _run(self) -> CheckRun:
        program = Path(self.command[0]).name
        try:
            # Its output goes to standard error, which leaves standard output to the result.
            process = await asyncio.create_subprocess_exec(
                *self.command,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=_STDERR,
                env={**os.environ, **self.environment},
                start_new_session=True,
            )
        except OSError as error:
            raise ExplainedError(f"cannot run {self.command[0]}: {error.strerror}; nothing was attested") from None
        try:
            async with asyncio.timeout(self.seconds):
                code = await process.wait()
        except TimeoutError:
            return CheckRun(False, f"{program} did not finish in {self.seconds}s")
        finally:
            if process.returncode is None:
                _kill(process)
                await process.wait()
        return CheckRun(
            code == 0, f"{program} exited with {code}" if code >= 0 else f"{program} died of signal {-code}"
        )


def check_environment(record: Record) -> dict[str, str]:
    return {
        "RELOBS_RECORD": record.metadata.name,
        "RELOBS_NAMESPACE": record.metadata.namespace,
        "RELOBS_KIND": record.spec.target.kind,
        "RELOBS_TARGET": record.spec.target.name,
        "RELOBS_REVISION": str(record.status.binding and record.status.binding.revision),
    }


def check_tls(cacert: str | None, insecure: bool) -> ssl.SSLContext | bool:
    try:
        return not insecure and (ssl.create_default_context(cafile=cacert) if cacert else True)
    except OSError as error:
        raise ExplainedError(f"{cacert} holds no PEM certificates: {error.strerror}") from None


async def run_check(
    attempt: Callable[[], Awaitable[CheckRun]], retries: int, interval: int, retrying: Callable[[str], None]
) -> CheckRun:
    number = 1
    while not (result := await attempt()).passed and number <= retries:
        retrying(f"attempt {number} of {retries + 1}: {result.message}")
        await asyncio.sleep(interval)
        number += 1
    return result if number == 1 else CheckRun(result.passed, f"{result.message} (attempt {number})")


def _kill(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
