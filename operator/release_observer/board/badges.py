"""The word, tone and icon that stand for a state on every page."""

from typing import NamedTuple

from release_observer.api.objects import State
from release_observer.api.phases import PAUSE_PHASES, WAITING_PHASES, Phase
from release_observer.client.fleet.set_state import Row
from release_observer.client.fleet.workload_state import Place
from release_observer.client.oncall.present import DELETED, IDLE, MENDED, REPLACED, UNANSWERED
from release_observer.history.attention import Need
from release_observer.history.releases import Release

_TONES = {
    "good": (Phase.SUCCEEDED, State.WORKING, MENDED),
    "busy": (*WAITING_PHASES, State.WAITING),
    "warn": (Phase.INCONCLUSIVE, Phase.TIMED_OUT, Need.BLOCKED, Need.SUSPECT),
    "quiet": (Phase.SUPERSEDED, Phase.TARGET_LOST, Phase.NOT_OBSERVED, Phase.ABANDONED, IDLE, REPLACED, DELETED),
}


class Badge(NamedTuple):
    word: str
    # A class of the style sheet, and a symbol of shapes.html.
    tone: str
    icon: str


UNKNOWN = Badge("Unknown", "warn", "unknown")


def badge(state: str | None, place: Place | None = None) -> Badge:
    """For a phase, a need, or an object's state. With `place`, only if that cluster's state is known."""
    if place and place.problem:
        return UNKNOWN
    if state is None or state in (UNANSWERED, State.UNVERIFIED):
        return Badge(state or UNANSWERED, "quiet", "unknown")
    if state in PAUSE_PHASES:
        return Badge(state, "busy" if state == Phase.PAUSED else "warn", "pause")
    tone = next((tone for tone, states in _TONES.items() if state in states), "bad")
    return Badge(state, tone, tone)


def row_badge(state: Row) -> Badge:
    own = badge(state.label, state.cluster)
    return own._replace(tone="bad", icon="bad") if own != UNKNOWN and state.concern and state.concern.down else own


def release_badge(release: Release) -> Badge:
    """Its verdict, in the tone of what is known of it since."""
    verdict = badge(Need.REGRESSED if release.regressed else release.record.status.phase)
    return verdict._replace(tone="bad", icon="bad") if release.failed and verdict.tone in ("good", "quiet") else verdict
