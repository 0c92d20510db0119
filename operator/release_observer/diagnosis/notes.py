"""What `preflight` reports."""

from enum import StrEnum
from typing import NamedTuple

from release_observer.diagnosis.findings import Finding


class Level(StrEnum):
    """The result of one of preflight's checks, the worst first."""

    REFUSED = "Refused"
    UNCHECKED = "Unchecked"
    WARNING = "Warning"
    PASSED = "Passed"


class Note(NamedTuple):
    """One line of preflight's report."""

    level: Level
    # What was tried: object, record, pod, claim, quota or resources.
    check: str
    gate: Finding | None = None
    # For a note that names no gate.
    remark: str = ""


def worst(notes: list[Note]) -> Level:
    return min((note.level for note in notes), key=list(Level).index, default=Level.PASSED)
