"""What a command finishes or cleans up when its job is cancelled."""

import asyncio
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from release_observer.cli.views.terminal import warn
from release_observer.client.listener import Listener


@contextmanager
def interruption_deferred(listener: Listener | None = None) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM takes effect when the block ends, and a second one at once."""
    loop = asyncio.get_running_loop()
    handlers = _present_handlers(signal.SIGINT, signal.SIGTERM)
    deferred: list[int] = []

    def defer(number: int, _: object) -> None:
        _install(handlers)
        deferred.append(number)
        loop.call_soon_threadsafe(
            listener.notice if listener else warn, "stopping once this write is recorded; interrupt again to stop now"
        )

    _install(dict.fromkeys(handlers, defer))
    try:
        yield
    finally:
        _install(handlers)
    # Not after an error, which ends the command too and says what state it left.
    if deferred:
        signal.raise_signal(deferred[0])


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """SIGTERM unwinds the block and raises InterruptedError. Passing it on as SIGINT would fail in a background job."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    handlers = _present_handlers(signal.SIGTERM)
    terminated = False

    def cancel(*_: object) -> None:
        nonlocal terminated
        assert task is not None
        terminated = True
        loop.call_soon_threadsafe(task.cancel)

    _install(dict.fromkeys(handlers, cancel))
    try:
        yield
    except asyncio.CancelledError:
        if not terminated:
            raise
    finally:
        _install(handlers)
    if terminated:
        raise InterruptedError


def _present_handlers(*numbers: int) -> dict[int, Any]:
    """Without signals that the caller of the command chose to ignore. Only the main thread gets any."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    return {number: handler for number in numbers if (handler := signal.getsignal(number)) != signal.SIG_IGN}


def _install(handlers: Mapping[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)
