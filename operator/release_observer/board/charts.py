"""The geometry of bar charts. It is in percent, so that a chart fits any width while its text keeps its size."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

_GRID_LINES = 4
# As many characters of labels fit below a chart on a phone.
_LABEL_ROOM = 26
_BAR_SHARE = 0.7
_WIDEST_BAR = 9.0


class Series(NamedTuple):
    name: str
    tone: str
    # None where there is no evidence, which is not the same as 0.
    values: Sequence[float | None]


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    tone: str
    title: str


@dataclass(frozen=True)
class BarChart:
    """One bar for each label, with the series stacked in it."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    spell: Callable[[float], str] = "{:.0f}".format
    # The round numbers of its unit, to try before 1, 2, 5, 10 and so on.
    steps: Sequence[int] = ()

    @property
    def empty(self) -> bool:
        return all(value is None for each in self.series for value in each.values)

    @property
    def grid(self) -> list[tuple[float, str]]:
        """(y, label) of each line, from the baseline up."""
        step, top = self._scale()
        return [(100 - 100 * value / top, self.spell(value)) for value in range(0, top + 1, step)]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """(x, label) of a few bars. None is so near an edge that its label would be cut."""
        stride = math.ceil(len(self.labels) / (_LABEL_ROOM // len(self.labels[0])))
        latest = len(self.labels) - 1 - stride // 2
        return [(self._middle(index), self.labels[index]) for index in range(latest, -1, -stride)]

    @property
    def table(self) -> list[tuple[str, list[str]]]:
        """The label and the values of each bar that is drawn, the latest first."""
        stacks = zip(self.labels, zip(*(each.values for each in self.series), strict=True), strict=True)
        return [
            (label, [self.spell(value or 0) for value in stack])
            for label, stack in stacks
            if any(stack) or stack == (0,)
        ][::-1]

    @property
    def bars(self) -> Iterator[Bar]:
        _, top = self._scale()
        width = min(100 / len(self.labels) * _BAR_SHARE, _WIDEST_BAR)
        for index, label in enumerate(self.labels):
            y = 100.0
            for each in self.series:
                value = each.values[index]
                if value is None or (value == 0 and len(self.series) > 1):
                    continue
                # A sliver tells a measured 0 from a gap.
                height = max(100 * value / top, 1)
                y -= height
                title = f"{label}: {self.spell(value)} {each.name}"
                yield Bar(self._middle(index) - width / 2, y, width, height, each.tone, title)

    def _middle(self, index: int) -> float:
        return 100 * (index + 0.5) / len(self.labels)

    def _scale(self) -> tuple[int, int]:
        """A round step between the lines, and the value of the highest."""
        stacks = zip(*(each.values for each in self.series), strict=True)
        highest = max((sum(filter(None, stack)) for stack in stacks), default=0)
        decimal = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(step for step in chain(self.steps, decimal) if step * _GRID_LINES >= highest)
        return step, step * max(math.ceil(highest / step), 1)
