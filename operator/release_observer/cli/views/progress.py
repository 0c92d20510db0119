"""Progress while waiting, on standard error: a live display on a terminal, and lines for a log elsewhere."""

import asyncio
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.cli.views.log import ProgressLog
from release_observer.cli.views.standing import Standing, standing_of
from release_observer.cli.views.states import state_style
from release_observer.cli.views.terminal import console, line, show
from release_observer.client.session import words
from release_observer.client.session.listener import Listener
from release_observer.client.session.records import Subject
from release_observer.client.waiting.outcomes import members_of
from release_observer.sets.verdict import severity

_MAX_LINES_PER_MEMBER = 6
# How long the log collects news, so that members with one cause share a line.
_LOG_SECONDS = 1.0


class TerminalListener(Listener):
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._subjects: dict[str, Subject] = {}
        self._log, self._waiting = ProgressLog(), False
        self._timer: asyncio.TimerHandle | None = None
        self._spinner = Spinner("dots")
        self._live: Live | None = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._subjects, self._waiting = {}, True
        try:
            with self._displayed():
                yield
        finally:
            # The summary follows, and has whatever is left to say.
            self._subjects, self._waiting = {}, False

    @contextmanager
    def _displayed(self) -> Iterator[None]:
        target = console(stderr=True)
        # CI systems force colour, but would keep every frame in their logs.
        if not (target.file.isatty() and target.is_interactive):
            yield
            return
        target.soft_wrap = False
        self._live = Live(
            console=target,
            get_renderable=lambda: self.frame(target),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        try:
            with self._live:
                yield
        finally:
            self._live = None

    def step(self, message: str) -> None:
        self._print(line(message))

    def notice(self, message: str) -> None:
        self._print(line(("warning:", "yellow"), message))

    def progress(self, subject: Subject) -> None:
        self._subjects[subject.metadata.uid] = subject
        if self._timer is None and self._live is None:
            self._timer = asyncio.get_running_loop().call_later(_LOG_SECONDS, self._write_log)

    def blockers(self, record: Record) -> None:
        self.progress(record)

    def frame(self, target: Console) -> RenderableType:
        """One screen at most. What is stuck comes first and gets the spare lines, and the finished are only counted."""
        members = self._members().values()
        shown = sorted(
            (each for each in members if not each.finished), key=lambda each: (not each.stuck, severity(each.member))
        )
        stuck = [each for each in shown if each.stuck]
        counts = {
            "stuck": len(stuck),
            "under way": len(shown) - len(stuck),
            "succeeded": len(members) - len(shown),
            "being watched": sum(each.member.stable == StableReason.WATCHING for each in members),
        }
        tally = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        self._spinner.text = line((tally or "waiting for the operator", "bold"), (self._elapsed(), "dim"))
        # Less the heading, the count of those left out, and the cursor's line.
        room, rows = target.height - 3, list[Text]()
        share = min(max(room // max(len(stuck) + 1, 2), 2), _MAX_LINES_PER_MEMBER)
        for position, each in enumerate(shown):
            block = _block(each, target, share if each.stuck or len(shown) == 1 else 1)
            if len(rows) + len(block) > room:
                rows.append(line((f"and {len(shown) - position} more", "dim")))
                break
            rows += block
        for row in rows:
            row.truncate(target.width, overflow="ellipsis")
        return Group(self._spinner, *rows)

    def _members(self) -> dict[Hashable, Standing]:
        # A copy, because Rich draws from a thread of its own.
        subjects = list(self._subjects.values())
        standings = ((each, standing_of(member, each)) for each in subjects for member in members_of(each))
        return {(subject.metadata.uid, standing.name): standing for subject, standing in standings}

    def _write_log(self) -> None:
        self._timer = None
        if not self._waiting:
            # The deploy command has the terminal, so these are whole lines between its own.
            show((line(("relobs:", "dim")) + " " + text for text in self._log.blockers(self._members())), stderr=True)
        elif self._live is None:
            news = self._log.news(self._members(), time.monotonic() - self._start)
            show((line((f"[{self._elapsed()}]", "dim")) + " " + text for text in news), stderr=True)
            self._timer = asyncio.get_running_loop().call_later(_LOG_SECONDS, self._write_log)

    def _print(self, text: Text) -> None:
        if self._live:
            self._live.console.print(text)
        else:
            show([text], stderr=True)

    def _elapsed(self) -> str:
        return words.span(time.monotonic() - self._start)


def _block(standing: Standing, target: Console, height: int) -> list[Text]:
    """A member in at most `height` lines. Its blockers go before the phase's message, which says less."""
    title = line((standing.name, "bold"), standing.pods, (standing.state, state_style(standing.state)))
    if height == 1:
        return [title + line(":" * bool(standing.state)) + " " + line(standing.message)]
    details = [line((f"blocked by {gate}{':' * bool(text)}", "yellow"), text) for gate, text in standing.blockers]
    details += [line((standing.ending, "dim"))] if standing.ending else [line(standing.message)]
    wrapped = [Text("  ") + part for text in details for part in text.wrap(target, target.width - 2)]
    return [title, *wrapped[: height - 1]]
