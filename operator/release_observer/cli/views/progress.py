"""Progress while waiting, on standard error: a live display on a terminal, and one line per change elsewhere."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.api.release_set import Member
from release_observer.cli.views.terminal import console, line, phase_style, show
from release_observer.client.session import words
from release_observer.client.session.listener import Listener
from release_observer.client.session.records import Subject
from release_observer.client.waiting.outcomes import members_of
from release_observer.sets.verdict import is_object, member_name, severity

_MAX_LINES_PER_MEMBER = 6


@dataclass(frozen=True)
class MemberProgress:
    """Where one workload stands, as it is shown."""

    name: str
    member: Member
    # Available Pods out of those desired, if known.
    pods: str
    # The phase with its message, then each active blocker.
    lines: Sequence[Text]

    @property
    def finished(self) -> bool:
        return self.member.phase == Phase.SUCCEEDED and self.member.stable != StableReason.REGRESSED

    @property
    def stuck(self) -> bool:
        return self.member.blocker is not None or self.member.phase not in (None, *WAITING_PHASES)


class TerminalListener(Listener):
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._members: dict[str, list[MemberProgress]] = {}
        self._printed: dict[str, set[str]] = {}
        self._told: set[tuple[str, str, str | None]] = set()
        self._spinner = Spinner("dots")
        self._live: Live | None = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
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
        members = [_progress_of(member, subject) for member in members_of(subject)]
        self._members[subject.metadata.uid] = members
        for each in members if self._live is None else ():
            if each.member.phase:
                key = subject.metadata.uid + each.name
                stamp = line((f"[{self._elapsed()}]", "dim"), each.name) + " "
                show((stamp + text for text in each.lines if text.plain not in self._printed.get(key, ())), stderr=True)
                self._printed[key] = {text.plain for text in each.lines}

    def blockers(self, record: Record) -> None:
        """Only whole lines, each once, between those of the command."""
        for blocker in record.status.blockers:
            if blocker.active and (key := (record.metadata.uid, blocker.kind, blocker.name)) not in self._told:
                self._told.add(key)
                gate = (f"is blocked by {words.gate(blocker.kind, blocker.name)}:", "yellow")
                show([line(("relobs:", "dim"), words.workload(record.spec.target), gate, blocker.message)], stderr=True)

    def frame(self, target: Console) -> RenderableType:
        """One screen at most. What is stuck comes first and gets the spare lines, and the finished are only counted."""
        # A copy, because Rich draws from a thread of its own.
        members = [each for group in list(self._members.values()) for each in group]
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

    def _print(self, text: Text) -> None:
        if self._live:
            self._live.console.print(text)
        else:
            show([text], stderr=True)

    def _elapsed(self) -> str:
        return words.span(time.monotonic() - self._start)


def _block(progress: MemberProgress, target: Console, height: int) -> list[Text]:
    """A member in at most `height` lines. Its blockers go before the phase's message, which says less."""
    member = progress.member
    title = line((member_name(member), "bold"), progress.pods) + " "
    if height == 1:
        return [title + progress.lines[0]]
    details = [*progress.lines[1:], progress.lines[0]]
    wrapped = [Text("  ") + part for text in details for part in text.wrap(target, target.width - 2)]
    return [title + line((member.phase or "", phase_style(member.phase))), *wrapped[: height - 1]]


def _progress_of(member: Member, subject: Subject) -> MemberProgress:
    if member.phase is None:
        return MemberProgress(member.name or member_name(member), member, "", [line("waiting for the operator")])
    name, pods, message = member_name(member), "", member.message
    blockers = [line((f"blocked by {member.blocker}", "yellow"))] if member.blocker and not is_object(member) else []
    if isinstance(subject, Record):
        status = subject.status
        name, message = subject.metadata.name, status.message
        pods = f"{status.replicas.available}/{status.replicas.desired}" if status.replicas else ""
        blockers = [
            line((f"blocked by {words.gate(blocker.kind, blocker.name)}:", "yellow"), blocker.message)
            for blocker in status.blockers
            if blocker.active
        ]
        if blockers and status.deadline_time and member.phase == Phase.PROGRESSING:
            ending = f"unless that clears, the wait ends at {words.moment(status.deadline_time)}"
            blockers.append(line((f"{ending}; --fail-fast or --stall ends it sooner", "dim")))
    headline = line((words.phase(member.phase, member.reason) + ":", phase_style(member.phase)), message or "")
    if member.stable == StableReason.REGRESSED:
        headline = line(("Regressed:", "bold red"), "it rolled out, then lost availability")
    elif member.phase == Phase.PAUSED:
        headline += line(("; --until-pause ends a wait here", "dim"))
    return MemberProgress(name, member, pods, [headline, *blockers])
