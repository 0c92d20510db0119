"""A de-duplicating work queue with one timer for each key, in which namespaces take turns."""

import asyncio
from collections import Counter
from typing import Generic, Protocol, TypeVar

_SHORTEST_MERGE_SECONDS = 0.05
_MERGE_SECONDS_PER_KEY = 0.025
_LONGEST_MERGE_SECONDS = 5.0
# One change of a Pod is several events: its own, its EndpointSlice's, its budget's and its record's.
_PROMPT_BURST = 4
_PROMPT_SECONDS = 0.5


class Namespaced(Protocol):
    @property
    def namespace(self) -> str: ...


Key = TypeVar("Key", bound=Namespaced)


class WorkQueue(Generic[Key]):
    """A key is never handed to two workers at once. One that is added meanwhile is handed out again afterwards."""

    def __init__(self, most_per_namespace: int) -> None:
        self._most_per_namespace = most_per_namespace
        # Dictionaries as ordered sets: namespaces in the order of their turns, keys in the order of arrival.
        self._waiting: dict[str, dict[Key, None]] = {}
        self._running: set[Key] = set()
        self._running_in: Counter[str] = Counter()
        self._again: set[Key] = set()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._merging: dict[Key, asyncio.TimerHandle] = {}
        self._slots = asyncio.Semaphore(0)
        self._idle_workers = 0
        # When every turn that `add_promptly` has taken will have been earned again.
        self._calm_at = 0.0

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def add(self, key: Key) -> None:
        if merging := self._merging.pop(key, None):
            merging.cancel()
        if key in self._running:
            self._again.add(key)
            return
        self._waiting.setdefault(key.namespace, {})[key] = None
        self._wake_one()

    def add_soon(self, key: Key, extra_seconds: float = 0.0) -> None:
        """Add the key after a short delay that merges its changes. The more keys are changing, the longer it is."""
        if key not in self._merging:
            seconds = _SHORTEST_MERGE_SECONDS + len(self._merging) * _MERGE_SECONDS_PER_KEY + extra_seconds
            seconds = min(seconds, _LONGEST_MERGE_SECONDS)
            self._merging[key] = asyncio.get_running_loop().call_later(seconds, self.add, key)

    def add_promptly(self, key: Key) -> None:
        """As `add`, for the first few changes after a calm. In a stream of them, as `add_soon`."""
        if key in self._again or key in self._waiting.get(key.namespace, ()):
            return
        now = asyncio.get_running_loop().time()
        if self._calm_at - now > (_PROMPT_BURST - 1) * _PROMPT_SECONDS:
            self.add_soon(key)
        else:
            self._calm_at = max(self._calm_at, now) + _PROMPT_SECONDS
            self.add(key)

    def set_timer(self, key: Key, seconds: float | None) -> None:
        """Replaces the key's timer. None only cancels it."""
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if seconds is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(max(seconds, 0), self._fire, key)

    async def take(self) -> Key:
        while (key := self._next()) is None:
            self._idle_workers += 1
            await self._slots.acquire()
        self._running.add(key)
        self._running_in[key.namespace] += 1
        return key

    def done(self, key: Key) -> None:
        self._running.remove(key)
        self._running_in -= Counter([key.namespace])
        if key in self._again:
            self._again.remove(key)
            self.add(key)
        elif key.namespace in self._waiting:
            self._wake_one()

    def _next(self) -> Key | None:
        namespace = next((name for name in self._waiting if self._running_in[name] < self._most_per_namespace), None)
        if namespace is None:
            return None
        keys = self._waiting.pop(namespace)
        key = next(iter(keys))
        del keys[key]
        if keys:
            self._waiting[namespace] = keys
        return key

    def _wake_one(self) -> None:
        if self._idle_workers:
            self._idle_workers -= 1
            self._slots.release()

    def _fire(self, key: Key) -> None:
        del self._timers[key]
        self.add(key)
