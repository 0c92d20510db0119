"""Following records and sets, across dropped connections, until they have something to say."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar, cast

from release_observer.api.phases import WAITING_PHASES
from release_observer.api.reasons import StableReason
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SetStatus
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import Subject, is_answered, is_stored, subject_name
from release_observer.client.session.words import stable_reason
from release_observer.errors import ExplainedError
from release_observer.evaluation.progress.deadlines import deadline_time
from release_observer.kube.tasks import race

SILENCE_NOTICE_SECONDS = 10.0
# Without --timeout, nothing else would end a wait for an operator or an API server that is gone.
PATIENCE_SECONDS = 300.0
# After this long without a word from the operator, a command that has judged for itself gives that verdict.
OPERATOR_SECONDS = 5.0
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

    It sets `news` after every change, and a few times a second. `unseen` are followed, but not shown.
    """

    def __init__(
        self, connection: Connection, subjects: Sequence[Subject], news: asyncio.Event, unseen: Sequence[Subject] = ()
    ) -> None:
        # Whether the command's own verdicts stand in for those of an operator that does not answer.
        self.alone = False
        self._connection, self._own, self._news = connection, connection.records.own, news
        self._shown = {subject.metadata.uid for subject in subjects}
        self._latest: dict[str, Subject] = {each.metadata.uid: each for each in (*unseen, *subjects)}
        self._errors: dict[str, ExplainedError] = {}
        self._outages: dict[Hashable, ExplainedError] = {}
        self._objects_shown: dict[str, SetStatus] = {}
        self._heard = time.monotonic()

    def latest(self, subject: Followed) -> Followed:
        latest = self._latest[subject.metadata.uid]
        unanswered = self.alone and not (latest.status.final and stable_reason(latest) != StableReason.WATCHING)
        return cast(
            Followed, self._own.get(subject.metadata.uid, latest) if unanswered or not is_stored(latest) else latest
        )

    def error(self, subject: Subject) -> ExplainedError | None:
        return self._errors.get(subject.metadata.uid)

    def show(self) -> None:
        for subject in self._latest.values():
            self._show(subject)

    def show_objects(self, release_set: ReleaseSet) -> None:
        """For a set that is not shown whole: those of its members that have no record to show them."""
        uid, status = release_set.metadata.uid, release_set.status
        if uid not in self._shown and status.objects and self._objects_shown.get(uid) is not status:
            self._objects_shown[uid] = status
            owned = status.model_copy(update={"members": tuple(each for each in status.members if each.owned_by)})
            self._connection.listener.progress(release_set.model_copy(update={"status": owned}))

    async def run(self, *, patient: bool) -> None:
        """Until cancelled. Unless `patient`, a long silence loses them all."""
        self._connection.records.on_judged = self._show
        subjects = [subject for subject in self._latest.values() if _may_change(subject)]
        try:
            await race(self._connection.records.follow(subjects, self), self._mind_time(patient))
        except ExplainedError as error:
            if not (all(map(is_stored, subjects)) and self.go_on_alone(str(error))):
                self._errors = dict.fromkeys(self._latest, error) | self._errors
        while True:
            self._news.set()
            await asyncio.sleep(_TICK_SECONDS)

    def changed(self, subject: Subject) -> None:
        for source in list(self._outages):
            self.outage(source, None)
        self._latest[subject.metadata.uid], self._heard = subject, time.monotonic()
        self._show(subject)

    def lost(self, subject: Subject, error: ExplainedError) -> None:
        self._errors[subject.metadata.uid] = error
        self._news.set()

    def outage(self, source: Hashable, error: ExplainedError | None) -> None:
        if error:
            if not self._outages:
                self._connection.listener.notice(f"{error}; trying again")
            self._outages[source] = error
        elif self._outages.pop(source, None) and not self._outages:
            self._connection.listener.notice("the API server answers again")

    def _show(self, subject: Subject) -> None:
        self._news.set()
        if subject.metadata.uid in self._shown:
            self._connection.listener.progress(self.latest(subject))

    async def _mind_time(self, patient: bool) -> None:
        well, said = time.monotonic(), False
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._news.set()
            now, outage = time.monotonic(), next(iter(self._outages.values()), None)
            trouble = outage or (None if self.alone else self._silent_operator())
            if trouble is None:
                well, said = now, False
            elif not outage and now - max(well, self._heard) >= OPERATOR_SECONDS and self.go_on_alone(str(trouble)):
                continue
            if now - well >= PATIENCE_SECONDS and not patient:
                raise ExplainedError(f"gave up after {now - well:.0f}s: {trouble}")
            if now - well >= SILENCE_NOTICE_SECONDS and not said and not outage:
                self._connection.listener.notice(str(trouble))
                said = True

    def _silent_operator(self) -> str | None:
        now = self._connection.now()
        for subject in filter(is_stored, self._latest.values()):
            own = self._own.get(subject.metadata.uid)
            behind = own is not None and own.status.final and not subject.status.final
            if (behind or is_overdue(subject, now)) and not self.error(subject):
                return (
                    f"no operator is answering for {subject_name(subject)};"
                    f" check that release-observer runs and watches namespace {subject.metadata.namespace}"
                )
        return None

    def go_on_alone(self, why: str) -> bool:
        records = (each for each in self._latest.values() if isinstance(each, Record) and not each.status.final)
        sets = [each for each in self._latest.values() if not isinstance(each, Record)]
        able = self._connection.records.judges and (
            self._own or any(each.spec.objects or each.spec.deleted for each in sets)
        )
        if not self.alone and able and all(record.metadata.uid in self._own for record in records):
            self.alone = True
            self._connection.listener.notice(f"judging inside this command, as {why}")
            self.show()
        return self.alone


async def until(reached: Callable[[], bool], news: asyncio.Event) -> None:
    while True:
        news.clear()
        started = time.monotonic()
        if reached():
            return
        # Looking at a large release after each of its events would take the square of its size.
        await asyncio.sleep((time.monotonic() - started) * 3)
        await news.wait()


async def follow_record(
    connection: Connection, record: Record, reached: Callable[[Record], bool], deadline: float | None
) -> Record:
    """The record once `reached` holds for it, or as it stands at the `deadline` on the event loop's clock."""
    follower = Follower(connection, [record], news := asyncio.Event())
    with connection.listener.waiting(), contextlib.suppress(TimeoutError):
        follower.show()
        async with asyncio.timeout_at(deadline):
            done = until(lambda: reached(follower.latest(record)) or follower.error(record) is not None, news)
            await race(done, follower.run(patient=deadline is not None))
    if (error := follower.error(record)) and not reached(follower.latest(record)):
        raise error
    return follower.latest(record)


def deadline_after(timeout: int | None) -> float | None:
    return None if timeout is None else asyncio.get_running_loop().time() + timeout
