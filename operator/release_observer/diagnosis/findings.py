"""What each part of the diagnosis returns, and the clock that they share."""

from dataclasses import dataclass
from datetime import datetime

from release_observer.api.status import Blocker
from release_observer.workloads.containers import Exit


@dataclass(frozen=True, slots=True)
class Finding:
    """One object's reason for being stuck. Findings of one kind and name are merged into one blocker."""

    kind: str
    name: str | None
    message: str
    hint: str | None = None
    object: str | None = None
    # It shows only that the cause persists, so a stored blocker's message is kept.
    vague: bool = False
    # A container's known exits, oldest first.
    exits: tuple[Exit, ...] = ()


def unchanged(blocker: Blocker) -> Finding:
    """The finding that leaves a blocker as it is."""
    return Finding(blocker.kind, blocker.name, blocker.message, blocker.hint, blocker.object, vague=True)


class Clock:
    """Answers whether a moment has come, and remembers the first one that has not."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.next_change: datetime | None = None

    def reached(self, moment: datetime) -> bool:
        if moment > self.now:
            self.next_change = min(moment, self.next_change or moment)
        return moment <= self.now
