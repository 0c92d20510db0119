"""A wait's progress as lines for a log: each fact once, and one line for the members that share it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from rich.text import Text

from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.cli.views.standing import Standing
from release_observer.cli.views.states import state_style
from release_observer.cli.views.terminal import line
from release_observer.sets.verdict import listed, severity

# A long wait shows that it is alive, ever more rarely. CI systems end a job that is silent for ten minutes.
_FIRST_SILENCE_SECONDS = 30
_LONGEST_SILENCE_SECONDS = 240


class ProgressLog:
    """It is asked about once a second, so a state that passes sooner leaves no line."""

    def __init__(self) -> None:
        self._told: set[tuple[Hashable, Hashable]] = set()
        self._spoke, self._silence = 0.0, _FIRST_SILENCE_SECONDS
        self._all_finished = self._ending_told = False

    def blockers(self, members: Mapping[Hashable, Standing]) -> Iterator[Text]:
        groups: dict[tuple[str, str], list[Standing]] = {}
        for key, each in members.items():
            for gate, message in each.blockers:
                if self._is_news(key, gate):
                    groups.setdefault((gate, message), []).append(each)
        for (gate, message), group in groups.items():
            verb = "is" if len(_names(group)) == 1 else "are"
            yield line(listed(_names(group)), (f"{verb} blocked by {gate}{':' * bool(message)}", "yellow"), message)

    def news(self, members: Mapping[Hashable, Standing], seconds: float) -> list[Text]:
        """`seconds` have passed since the command began."""
        lines = [*self._states(members), *self.blockers(members)]
        ending = next((each.ending for each in members.values() if each.ending), None)
        if ending and not self._ending_told:
            self._ending_told = True
            lines.append(line((ending, "dim")))
        if not lines and members and seconds - self._spoke >= self._silence:
            self._silence = min(2 * self._silence, _LONGEST_SILENCE_SECONDS)
            awaited = [each for each in members.values() if not each.finished] or list(members.values())
            lines.append(line("Still waiting for", listed(_names(awaited))))
        self._spoke = seconds if lines else self._spoke
        return lines

    def _states(self, members: Mapping[Hashable, Standing]) -> Iterator[Text]:
        # The summary tells of a success, unless the wait goes on after the last one.
        finished = all(each.finished for each in members.values())
        lingering, self._all_finished = finished and self._all_finished, finished
        groups: dict[Hashable, list[Standing]] = {}
        for key, each in members.items():
            phase = each.member.phase
            topic = each.state, each.member.reason == VerdictReason.SETTLING
            # A blocker has a line of its own.
            blocked = each.blockers and phase in (Phase.PROGRESSING, Phase.STALLED)
            silent = phase is None or blocked or (each.finished and not lingering)
            if not silent and self._is_news(key, topic):
                groups.setdefault(topic, []).append(each)
        for group in groups.values():
            first, names = min(group, key=lambda each: severity(each.member)), _names(group)
            alike = all(each.message == first.message for each in group)
            who = listed(names) if alike or len(names) == 1 else f"{first.name} and {len(names) - 1} more"
            yield line((first.state, state_style(first.state)), f"{who}:", first.message)

    def _is_news(self, member: Hashable, topic: Hashable) -> bool:
        news = (member, topic) not in self._told
        self._told.add((member, topic))
        return news


def _names(members: Iterable[Standing]) -> Sequence[str]:
    return list(dict.fromkeys(each.name for each in members))
