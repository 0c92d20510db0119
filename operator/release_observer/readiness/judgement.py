"""What a rule answers."""

from collections.abc import Iterable
from typing import NamedTuple

from release_observer.api.objects import State

_ORDER = {state: place for place, state in enumerate(State)}


class Judgement(NamedTuple):
    state: State
    reason: str
    message: str
    # More may yet be heard, or never. A release waits briefly, and then takes Waiting for Unverified.
    provisional: bool = False
    # What is missing may come from another member of the release.
    suppliable: bool = False


def working(reason: str, message: str) -> Judgement:
    return Judgement(State.WORKING, reason, message)


def unverified(reason: str, message: str) -> Judgement:
    return Judgement(State.UNVERIFIED, reason, message)


def waiting(reason: str, message: str, *, briefly: bool = False) -> Judgement:
    return Judgement(State.WAITING, reason, message, provisional=briefly)


def failing(reason: str, message: str) -> Judgement:
    return Judgement(State.FAILING, reason, message)


def missing(message: str, reason: str = "MissingReference") -> Judgement:
    return Judgement(State.FAILING, reason, message, suppliable=True)


STORED = working("Stored", "storing it is all that it needs")


def worst(judgements: Iterable[Judgement | None]) -> Judgement | None:
    """Of equals, the first."""
    found = filter(None, judgements)
    return min(found, key=lambda each: (_ORDER[each.state], each.provisional, each.suppliable), default=None)
