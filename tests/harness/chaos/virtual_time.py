"""An event loop whose clock jumps to the next timer."""

import asyncio
import selectors
from datetime import UTC, datetime

_EPOCH = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
# Even a loop that never waits must see time pass.
_TURN_SECONDS = 2e-5


class _NeverWaiting(selectors.SelectSelector):
    elapsed = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting for another"
        self.elapsed += timeout + _TURN_SECONDS
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._timekeeper = _NeverWaiting()
        super().__init__(self._timekeeper)

    def time(self):
        return self._timekeeper.elapsed

    def add_signal_handler(self, *_):
        """Ctrl-C is for the tests, not for a simulated operator."""


def unix_time():
    return _EPOCH + asyncio.get_running_loop().time()


def timestamp():
    return datetime.fromtimestamp(unix_time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
