"""Following records and sets, across dropped connections, until they have something to say."""

import asyncio
import time
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar, cast

from release_observer.api.phases import WAITING_PHASES
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import Subject, is_answered, is_stored, subject_name
from release_observer.client.session.words import stable_reason
from release_observer.errors import ExplainedError
from release_observer.evaluation.progress.deadlines import deadline_time
from release_observer.kube.tasks import race

SILENCE_NOTICE_SECONDS = 10.0
# Without --timeout, nothing else would end a wait for an operator or an API server that is gone.
PATIENCE_SECONDS = 300.0
_TICK_SECONDS = 0.25
# A fault that is under way keeps the watch after success open a little longer.
_WATCH_OVERTIME = timedelta(minutes=2)

Followed = TypeVar("Followed", bound=Subject)


def has_verdict(subject: Subject) -> bool:
    return is_answered(subject) and subject.status.phase not in WAITING_PHASES


def is_overdue(subject: Subject, now: datetime) -> bool:
    """Whether a running operator would have written to it by now."""
    if not is_answered(subject):
        return True
    if not isinstance(subject, Record):
        return False
    stability, deadline = subject.status.stability, deadline_time(subject)
    if stable_reason(subject) == StableReason.WATCHING and stability and stability.end_time:
        deadline = stability.end_time + _WATCH_OVERTIME
    return deadline is not None and now > deadline


def _may_change(subject: Subject) -> bool:
    return not subject.status.final or stable_reason(subject) == StableReason.WATCHING


class Follower:
    """Holds the latest version of each record or set that it was given, and the error of each that it has lost.

    A set has no deadline, so its `members` are followed too, unseen, to tell when the operator has gone.
    """

    def __init__(self, connection: Connection, subjects: Sequence[Subject], members: Sequence[Record] = ()) -> None:
        self._connection = connection
        self._shown = {subject.metadata.uid for subject in subjects}
        self._latest: dict[str, Subject] = {each.metadata.uid: each for each in members}
        self._latest |= {subject.metadata.uid: subject for subject in subjects}
        self._errors: dict[str, ExplainedError] = {}
        self._outages: dict[Hashable, ExplainedError] = {}
        self._reached: Callable[[], bool] = bool
        self._done = asyncio.Event()

    def latest(self, subject: Followed) -> Followed:
        return cast(Followed, self._latest[subject.metadata.uid])

    def error(self, subject: Subject) -> ExplainedError | None:
        return self._errors.get(subject.metadata.uid)

    async def until(self, reached: Callable[[], bool], *, patient: bool) -> None:
        """Returns once `reached()` holds, or all are lost. Unless `patient`, a long silence loses them."""
        self._reached = reached
        with self._connection.listener.waiting():
            for subject in self._latest.values():
                self._show(subject)
            if reached():
                return
            try:
                following = self._connection.records.follow(list(filter(_may_change, self._latest.values())), self)
                await race(following, self._done.wait(), self._mind_time(patient))
            except ExplainedError as error:
                self._errors = dict.fromkeys(self._latest, error) | self._errors

    def changed(self, subject: Subject) -> None:
        # Events come in batches, and a later one must not take back what ended the wait.
        if not self._done.is_set():
            for source in list(self._outages):
                self.outage(source, None)
            self._latest[subject.metadata.uid] = subject
            self._show(subject)
            self._check()

    def lost(self, subject: Subject, error: ExplainedError) -> None:
        if not self._done.is_set():
            self._errors[subject.metadata.uid] = error
            self._check()

    def outage(self, source: Hashable, error: ExplainedError | None) -> None:
        if error:
            if not self._outages:
                self._connection.listener.notice(f"{error}; trying again")
            self._outages[source] = error
        elif self._outages.pop(source, None) and not self._outages:
            self._connection.listener.notice("the API server answers again")

    def _show(self, subject: Subject) -> None:
        if subject.metadata.uid in self._shown:
            self._connection.listener.progress(subject)

    def _check(self) -> None:
        if self._shown <= self._errors.keys() or self._reached():
            self._done.set()

    async def _mind_time(self, patient: bool) -> None:
        heard, said = time.monotonic(), False
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._check()
            trouble = next(iter(self._outages.values()), None) or self._silent_operator()
            if trouble is None:
                heard, said = time.monotonic(), False
            silence = time.monotonic() - heard
            if silence >= PATIENCE_SECONDS and not patient:
                raise ExplainedError(f"gave up after {silence:.0f}s: {trouble}")
            if silence >= SILENCE_NOTICE_SECONDS and not said and not self._outages:
                self._connection.listener.notice(str(trouble))
                said = True

    def _silent_operator(self) -> str | None:
        now = self._connection.now()
        for subject in filter(is_stored, self._latest.values()):
            if is_overdue(subject, now) and not self.error(subject):
                return (
                    f"no operator is answering for {subject_name(subject)};"
                    f" check that release-observer runs and watches namespace {subject.metadata.namespace}"
                )
        return None


async def follow_record(
    connection: Connection, record: Record, reached: Callable[[Record], bool], deadline: float | None
) -> Record:
    """The record once `reached` holds for it, or as it stands at the `deadline` on the event loop's clock."""
    follower = Follower(connection, [record])
    try:
        async with asyncio.timeout_at(deadline):
            await follower.until(lambda: reached(follower.latest(record)), patient=deadline is not None)
    except TimeoutError:
        pass
    if error := follower.error(record):
        raise error
    return follower.latest(record)


def deadline_after(timeout: int | None) -> float | None:
    return None if timeout is None else asyncio.get_running_loop().time() + timeout
