"""The word, tone and icon that stand for a state on every page."""

from typing import NamedTuple

from release_observer.api.phases import PAUSE_PHASES, WAITING_PHASES, Phase
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.history.attention import Concern, Need
from release_observer.history.releases import Release

_DOUBTFUL = (Phase.INCONCLUSIVE, Phase.TIMED_OUT, Need.BLOCKED, Need.SUSPECT)
_OVER = (Phase.SUPERSEDED, Phase.TARGET_LOST, Phase.NOT_OBSERVED, Phase.ABANDONED)


class Badge(NamedTuple):
    word: str
    # A class of the style sheet, and a symbol of shapes.html.
    tone: str
    icon: str


UNKNOWN = Badge("Unknown", "warn", "unknown")


def badge(state: str | None) -> Badge:
    """For a phase or a need."""
    if state is None:
        return Badge("Unanswered", "quiet", "unknown")
    if state == Phase.SUCCEEDED:
        return Badge(state, "good", "good")
    if state in PAUSE_PHASES:
        return Badge(state, "busy" if state == Phase.PAUSED else "warn", "pause")
    tones = {"busy": WAITING_PHASES, "warn": _DOUBTFUL, "quiet": _OVER}
    tone = next((tone for tone, states in tones.items() if state in states), "bad")
    return Badge(state, tone, tone)


def concern_badge(concern: Concern) -> Badge:
    return badge(Need.DOWN if concern.down else concern.need)


def workload_badge(state: WorkloadState) -> Badge:
    if state.cluster.problem:
        return UNKNOWN
    if state.concern:
        return concern_badge(state.concern)
    return badge(state.record.status.phase) if state.record else Badge("Deleted", "quiet", "quiet")


def release_badge(release: Release) -> Badge:
    """Its verdict, in the tone of what is known of it since."""
    verdict = badge(Need.REGRESSED if release.regressed else release.record.status.phase)
    return verdict._replace(tone="bad", icon="bad") if release.failed and verdict.tone in ("good", "quiet") else verdict
