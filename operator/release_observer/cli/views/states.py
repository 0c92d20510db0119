"""The colour of a release's present state in the terminal."""

from release_observer.api.phases import Phase
from release_observer.cli.views.terminal import phase_style
from release_observer.history.attention import Need


def state_style(state: str) -> str:
    if state in set(Phase):
        return phase_style(Phase(state))
    return "bold red" if state in (Need.DOWN, Need.REGRESSED, Need.BLOCKED) else "bold yellow"
