"""Progress while waiting, on standard error: a live display on a terminal, and one line per change elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from release_observer.api.record import Record
from release_observer.cli.views.terminal import console, line, phase_style, show
from release_observer.client import words
from release_observer.client.listener import Listener
from release_observer.client.records import is_answered


class TerminalListener(Listener):
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._records: dict[str, Record] = {}
        self._printed: dict[str, set[str]] = {}
        self._spinner = Spinner("dots")
        self._live: Live | None = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        target = console(stderr=True)
        # CI systems force colour, but would keep every frame in their logs.
        if target.file.isatty() and target.is_interactive:
            target.soft_wrap = False
            self._live = Live(
                console=target,
                get_renderable=self._frame,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        try:
            yield
        finally:
            if self._live:
                self._live.stop()
            self._live = None

    def step(self, message: str) -> None:
        show([line(message)], stderr=True)

    def progress(self, record: Record) -> None:
        uid = record.metadata.uid
        self._records[uid] = record
        if self._live is None and is_answered(record):
            lines = [_headline(record), *_blockers(record)]
            stamp = line((f"[{self._elapsed()}]", "dim"), record.metadata.name) + " "
            show((stamp + text for text in lines if text.plain not in self._printed.get(uid, ())), stderr=True)
            self._printed[uid] = {text.plain for text in lines}

    def notice(self, message: str) -> None:
        text = line(("warning:", "yellow"), message)
        if self._live:
            self._live.console.print(text)
        else:
            show([text], stderr=True)

    def _elapsed(self) -> str:
        return words.span(time.monotonic() - self._start)

    def _frame(self) -> RenderableType:
        rows: list[RenderableType] = []
        # A copy, because Rich draws from a thread of its own.
        for record in list(self._records.values()):
            replicas = record.status.replicas
            available, desired = (replicas.available, replicas.desired) if replicas else (0, 0)
            title = Table.grid(padding=(0, 1))
            title.add_row(
                self._spinner,
                line((record.metadata.name, "bold"), words.workload(record.spec.target)),
                ProgressBar(total=desired or 1, completed=available, width=20),
                line(f"{available}/{desired}", (self._elapsed(), "dim")),
            )
            details = (
                [_headline(record), *_blockers(record)] if is_answered(record) else [line("waiting for the operator")]
            )
            rows += [title, *(Text("  ") + text for text in details)]
        return Group(*rows)


def _headline(record: Record) -> Text:
    return line((words.verdict(record) + ":", phase_style(record.status.phase)), record.status.message or "")


def _blockers(record: Record) -> list[Text]:
    return [
        line((f"blocked by {words.gate(blocker.kind, blocker.name)}:", "yellow"), blocker.message)
        for blocker in record.status.blockers
        if blocker.active
    ]
