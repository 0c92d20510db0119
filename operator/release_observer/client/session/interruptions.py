"""What a command finishes or cleans up when its job is cancelled."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from release_observer.client.session.listener import Listener


@contextmanager
def signals_handled(handler: Callable[[int, object], None], *numbers: int) -> Iterator[None]:
    """Handle the signals within the block, except those that the command's caller chose to ignore."""
    # Only the main thread may set a handler.
    in_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in numbers if in_main and signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)


@contextmanager
def interruption_deferred(listener: Listener) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM takes effect when the block ends, and a second one at once."""
    loop = asyncio.get_running_loop()
    deferred: list[int] = []

    def defer(number: int, _: object) -> None:
        handling.close()
        deferred.append(number)
        loop.call_soon_threadsafe(listener.notice, "stopping once this write is recorded; interrupt again to stop now")

    with ExitStack() as handling:
        handling.enter_context(signals_handled(defer, signal.SIGINT, signal.SIGTERM))
        yield
    # Not after an error, which ends the command too and says what state it left.
    if deferred:
        signal.raise_signal(deferred[0])


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """SIGTERM unwinds the block and raises InterruptedError. Passing it on as SIGINT would fail in a background job."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    terminated = False

    def cancel(*_: object) -> None:
        nonlocal terminated
        assert task is not None
        terminated = True
        loop.call_soon_threadsafe(task.cancel)

    try:
        with signals_handled(cancel, signal.SIGTERM):
            yield
    except asyncio.CancelledError:
        if not terminated:
            raise
    if terminated:
        raise InterruptedError
