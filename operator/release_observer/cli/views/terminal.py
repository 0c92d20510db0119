"""The only way to the terminal. Every piece of text is cleaned, and none is read as markup."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.text import clean

# Text, or (text, style).
Part = str | tuple[str, str]

_MAX_PART_CHARS = 2000
_NARROWEST_TABLE = 80
_NARROWEST_COLUMN = 30
# GitHub Actions and Azure Pipelines obey these anywhere in a line of the log, and GitHub also a leading `::`.
_CI_COMMAND = re.compile(r"#(?=#(?:vso)?\[)")


def console(*, stderr: bool = False) -> Console:
    # Rich's own wrapping could begin a line of a CI log with text from the cluster, past the check in `show`.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def safe(text: str) -> str:
    return _CI_COMMAND.sub("# ", clean(text, _MAX_PART_CHARS))


def styled(part: Part) -> Text:
    text, style = (part, "") if isinstance(part, str) else part
    return Text(safe(text), style)


def line(*parts: Part, indent: int = 0) -> Text:
    """The parts that are not empty, with spaces between them."""
    return Text(" " * indent) + Text(" ").join(text for text in map(styled, parts) if text)


def columns(rows: Sequence[Sequence[Part]], *, indent: int = 0) -> list[Text]:
    """Aligned like kubectl's tables, with nothing cut.

    On a terminal, or with COLUMNS set, the last column is folded to fit. In a pipe, lines stay whole to be searched.
    """
    cells = [[styled(part) for part in row] for row in rows]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*cells, strict=True)]
    lines = []
    for *row, last in cells:
        text = Text(" " * indent)
        for cell, width in zip(row, widths, strict=False):
            text += cell + " " * (width - cell_len(cell.plain) + 2)
        lines += folded(last, after=text)
    return lines


def fitted(headings: Sequence[str], rows: Sequence[Sequence[Part]], least: Sequence[tuple[str, int]]) -> list[Text]:
    """A table of at most 80 cells. `least` has, in the order in which they give way, a column and its least width."""
    table = [[styled((heading, "bold")) for heading in headings], *([*map(styled, row)] for row in rows)]
    widths = {heading: max(row[place].cell_len for row in table) for place, heading in enumerate(headings)}
    for heading, width in least:
        excess = sum(widths.values()) + 2 * (len(widths) - 1) - _NARROWEST_TABLE
        widths[heading] -= max(0, min(excess, widths[heading] - width))
    return columns([[_cut(cell, *column) for cell, column in zip(row, widths.items(), strict=True)] for row in table])


def _cut(cell: Text, heading: str, width: int) -> Part:
    text = cell.plain
    if heading == "IMAGE" and cell.cell_len > width:
        text = text.partition(":")[2] or text
    if cell_len(text) > width:
        differs_at_end = heading in ("RECORD", "CLUSTER", "WORKLOAD")
        text = ".." + text[2 - width :] if differs_at_end else set_cell_size(text, width - 2) + ".."
    return text, str(cell.style)


def folded(text: Text, *, after: Text | None = None) -> list[Text]:
    """The text, folded as `columns` does, with its later lines under its first."""
    start, target = after or Text(), console()
    room = max(max(target.width, _NARROWEST_TABLE) - start.cell_len, _NARROWEST_COLUMN)
    fold = text.cell_len > room and (sys.stdout.isatty() or "COLUMNS" in os.environ)
    first, *rest = text.wrap(target, room) if fold else [text]
    lines = [start + first, *(Text(" " * start.cell_len) + part for part in rest)]
    for each in lines:
        each.rstrip()
    return lines


def difference_lines(difference: Iterable[str]) -> list[Text]:
    """A unified diff, with its indentation kept."""
    lines = []
    for text in difference:
        margin = text[: len(text) - len(text.lstrip("+- "))]
        style = {"+": "green", "-": "red", "@": "dim"}.get(text[:1], "")
        lines.append(Text(margin + safe(text.removeprefix(margin)), style))
    return lines


def show(lines: Iterable[Text], *, stderr: bool = False) -> None:
    target = console(stderr=stderr)
    # Rich would answer a closed pipe with exit 1, and a character that the stream lacks with a traceback.
    with target.capture() as captured:
        for text in lines:
            target.print(Text("> ") + text if text.plain.lstrip().startswith("::") else text)
    write(captured.get(), stderr=stderr)


def write(text: str, *, stderr: bool = False) -> None:
    """For text that is already safe."""
    stream = sys.stderr if stderr else sys.stdout
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


def show_json(value: object) -> None:
    write(_CI_COMMAND.sub(r"\\u0023", json.dumps(value, indent=2)) + "\n")


def tell(*parts: Part) -> None:
    """A step on the way to the result."""
    show([line(*parts)], stderr=True)


def warn(text: str) -> None:
    tell(("warning:", "yellow"), text)


def phase_style(phase: Phase | None) -> str:
    if phase == Phase.SUCCEEDED:
        return "bold green"
    if phase in (None, Phase.PAUSED, Phase.SUPERSEDED, Phase.INCONCLUSIVE, Phase.ABANDONED):
        return "bold yellow"
    return "bold cyan" if phase in WAITING_PHASES else "bold red"
