"""A rate limiter for work that can wait, so that much of it at once does not crowd out verdicts."""

from datetime import datetime, timedelta

from release_observer.engine.reconciliation import Reconciliation
from release_observer.workloads.objects import WorkloadKey


class RateLimiter:
    def __init__(self, turns_per_second: float) -> None:
        self._interval = timedelta(seconds=1 / turns_per_second)
        self._turns: dict[WorkloadKey, datetime] = {}
        self._next_turn: datetime | None = None

    def must_wait(self, sync: Reconciliation) -> bool:
        """Whether its turn is still to come. It is then queued for that turn, which it keeps until `release`."""
        now = sync.clock()
        if sync.key not in self._turns:
            # Turns that were given back must not push later ones ever further out.
            latest = now + self._interval * (len(self._turns) + 1)
            self._turns[sync.key] = min(max(now, self._next_turn or now), latest)
            self._next_turn = self._turns[sync.key] + self._interval
        if self._turns[sync.key] <= now:
            return False
        sync.requeue_at(self._turns[sync.key])
        return True

    def release(self, key: WorkloadKey) -> None:
        self._turns.pop(key, None)
