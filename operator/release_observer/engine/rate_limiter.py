"""Turns for work that can wait, so that much of it at once does not crowd out verdicts."""

from datetime import UTC, datetime, timedelta

from release_observer.engine.reconciliation import Reconciliation
from release_observer.workloads.objects import WorkloadKey


class RateLimiter:
    def __init__(self, turns_per_second: float) -> None:
        self._interval = timedelta(seconds=1 / turns_per_second)
        self._turns: dict[WorkloadKey, datetime] = {}
        self._next_turn = datetime.now(UTC)

    def must_wait(self, visit: Reconciliation) -> bool:
        """If so, the workload is visited again at its turn, which it keeps until `release`."""
        now = datetime.now(UTC)
        if visit.key not in self._turns:
            # Turns that were given back must not push later ones ever further out.
            latest = now + self._interval * (len(self._turns) + 1)
            self._turns[visit.key] = min(max(now, self._next_turn), latest)
            self._next_turn = self._turns[visit.key] + self._interval
        if self._turns[visit.key] <= now:
            return False
        visit.come_back_at(self._turns[visit.key])
        return True

    def release(self, key: WorkloadKey) -> None:
        self._turns.pop(key, None)
