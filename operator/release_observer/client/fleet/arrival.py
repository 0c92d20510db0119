"""Waiting for a commit's or an image's release to appear, and for the verdict on all of it.

What has appeared is judged while the rest is awaited, since a first wave that is stuck keeps the second from coming.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from dataclasses import replace

from release_observer.api.phases import EXIT_CODES, EXIT_WAIT_TIMEOUT, Phase
from release_observer.api.record import Record
from release_observer.client.fleet.applied_objects import AppliedObjects
from release_observer.client.fleet.search import Finding, Found, Search, what_is_there
from release_observer.client.fleet.sought import Sought
from release_observer.client.fleet.survey import Survey, survey
from release_observer.client.release.maker import RecordMaker
from release_observer.client.session.connection import Cluster, Connection, connect
from release_observer.client.session.listener import Listener
from release_observer.client.session.local import JudgingBackend
from release_observer.client.session.sets import member_records
from release_observer.client.waiting.course import await_release
from release_observer.client.waiting.following import PATIENCE_SECONDS
from release_observer.client.waiting.outcomes import Waiting
from release_observer.client.waiting.part import Part
from release_observer.client.waiting.summary import ReleaseSummary
from release_observer.drafting.options import RecordOptions
from release_observer.kube.client import ApiError
from release_observer.kube.tasks import cancel

# It looks less often as the wait grows long, and where a look is costly.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 5
_PAUSE_PER_LOOK = 4
# Once a deployer has failed, how long the members get to show why.
_COURTESY_SECONDS = 3
# CI systems end a job that is silent for ten minutes.
_SILENCE_SECONDS = 240


class _ReadingBackend(JudgingBackend):
    """Judges in memory what has no record, so that the command only reads."""

    async def stores(self, namespace: str) -> bool:
        return False


class Scope:
    """One cluster's part in the wait."""

    def __init__(self, connection: Connection, sought: Sought, all_namespaces: bool, selector: str | None) -> None:
        self.connection, self.sought = connection, sought
        self._all_namespaces, self._selector = all_namespaces, selector
        self._search, self._objects = Search(sought), AppliedObjects(connection.client)
        self._maker = RecordMaker(connection, RecordOptions(), "wait")
        self._judged: dict[Hashable, Record] = {}
        self._seen: Survey | None = None
        self._answered = time.monotonic()
        self.finding = Finding()
        # Why the last look failed.
        self.outage: ApiError | None = None

    async def look(self, *, patient: bool) -> None:
        try:
            self._seen = await survey(self.connection, all_namespaces=self._all_namespaces, selector=self._selector)
            finding = self._search.look(self._seen)
            finding.overtaken += await self._objects.look(self._seen, finding)
        except ApiError as error:
            # An API server that is starting up refuses requests until it has loaded its roles.
            passing = self._seen and (error.transient or self.outage)
            if not passing or (time.monotonic() - self._answered > PATIENCE_SECONDS and not patient):
                raise
            if not self.outage:
                self.connection.listener.notice(f"{error}; trying again")
            self.outage = error
        else:
            self.finding, self.outage, self._answered = finding, None, time.monotonic()

    @property
    def identity(self) -> Hashable:
        finding = self.finding
        sets = frozenset(each.metadata.uid for each in finding.sets)
        return frozenset(map(_identity, finding.members.values())), sets, self._objects.titles

    @property
    def awaited(self) -> list[str]:
        finding = self.finding
        return finding.awaited or ([] if finding.appeared else [f"no release of {self.sought} has appeared"])

    @property
    def surroundings(self) -> list[str]:
        if self.outage:
            return [str(self.outage)]
        return what_is_there(self._seen, self.sought) if self._seen and not self.finding.appeared else []

    async def part(self) -> Part:
        client, finding = self.connection.client, self.finding
        records = [found.record or await self._judge(found) for _, found in sorted(finding.members.items())]
        others = [record for each in finding.sets for record in await member_records(client, each)]
        sets = [*finding.sets, *self._objects.sets(records, self.connection.now())]
        return Part(self.connection, records, sets, others)

    async def _judge(self, found: Found) -> Record:
        assert found.workload is not None
        if _identity(found) not in self._judged:
            self._judged[_identity(found)] = await self._maker.record(found.workload)
        return self._judged[_identity(found)]


def _identity(found: Found) -> Hashable:
    return (
        found.record.metadata.uid
        if found.record
        else found.workload and (found.workload.uid, found.workload.generation)
    )


def _cut_short(summary: ReleaseSummary) -> ReleaseSummary:
    """The time that ran out was the courtesy, and not the user's --timeout."""
    outcomes = [replace(each, note=None) if each.exit_code == EXIT_WAIT_TIMEOUT else each for each in summary.outcomes]
    sets = [replace(each, note=None) if each.exit_code == EXIT_WAIT_TIMEOUT else each for each in summary.sets]
    return replace(summary, outcomes=outcomes, sets=sets)


@contextlib.asynccontextmanager
async def open_scopes(
    clusters: Sequence[Cluster], listener: Listener, sought: Sought, *, all_namespaces: bool, selector: str | None
) -> AsyncIterator[list[Scope]]:
    async with contextlib.AsyncExitStack() as stack:
        scopes = []
        for cluster in clusters:
            connection = await stack.enter_async_context(connect(cluster, listener))
            backend = _ReadingBackend(connection, local=True)
            await stack.enter_async_context(backend.engine)
            scopes.append(Scope(replace(connection, records=backend), sought, all_namespaces, selector))
        yield scopes


class Arrival:
    """After `run`, `parts` has what its summary is about."""

    def __init__(self, scopes: Sequence[Scope], waiting: Waiting) -> None:
        self._scopes = scopes
        # A success that has been replaced since must not be promoted for what runs.
        self._waiting = replace(waiting, current=True)
        self._started = time.monotonic()
        self._deadline = self._started + (math.inf if waiting.timeout is None else waiting.timeout)
        self._judging: asyncio.Task[ReleaseSummary] | None = None
        self._identity: Hashable = None
        self._said: list[str] = []
        self._spoke = self._started
        self.parts: list[Part] = []

    async def run(self) -> ReleaseSummary:
        try:
            while True:
                began = time.monotonic()
                # A verdict counts only if a look that was taken after it finds the same release.
                verdict = self._judging.result() if self._judging and self._judging.done() else None
                await asyncio.gather(*(each.look(patient=self._deadline < math.inf) for each in self._scopes))
                if summary := await self._conclude(verdict):
                    return summary
                self._say_what_is_awaited(verdict)
                await self._pause(time.monotonic() - began)
        finally:
            await self._stop_judging()

    async def _conclude(self, verdict: ReleaseSummary | None) -> ReleaseSummary | None:
        whole = all(each.finding.whole and not each.outage for each in self._scopes)
        identity = whole, *(each.identity for each in self._scopes)
        changed, self._identity = identity != self._identity, identity
        verdict = None if changed else verdict
        failures, overtaken = self._sentences("failures"), self._sentences("overtaken")
        if overtaken:
            return ReleaseSummary(outcomes=(), remarks=overtaken, stopped_with=EXIT_CODES[Phase.SUPERSEDED])
        if failures:
            return replace(verdict or _cut_short(await self._judge_briefly(_COURTESY_SECONDS)), other_failures=failures)
        if verdict and (verdict.exit_code or whole):
            return replace(verdict, remarks=self._sentences("remarks") if whole else ())
        if time.monotonic() >= self._deadline:
            return await self._at_timeout(whole)
        if changed:
            await self._stop_judging()
            # The deadline is kept here. A wait that has one does not give up on an operator that is away.
            spare = None if self._deadline == math.inf else int(self._deadline - time.monotonic()) + 60
            self._judging = asyncio.create_task(self._judge(spare))
        return None

    async def _at_timeout(self, whole: bool) -> ReleaseSummary:
        summary = await self._judge_briefly(1)
        if whole:
            return replace(summary, remarks=self._sentences("remarks"))
        remarks = [*self._placed(lambda each: each.awaited), *self._placed(lambda each: each.surroundings)]
        return replace(summary, remarks=remarks, stopped_with=summary.exit_code or EXIT_WAIT_TIMEOUT)

    async def _judge_briefly(self, seconds: int) -> ReleaseSummary:
        await self._stop_judging()
        return await self._judge(seconds)

    async def _judge(self, timeout: int | None) -> ReleaseSummary:
        self.parts = [part for each in self._scopes if (part := await each.part()).sets]
        if not self.parts:
            return ReleaseSummary(outcomes=())
        outcomes, sets = await await_release(self.parts, replace(self._waiting, timeout=timeout))
        return ReleaseSummary(outcomes=outcomes, sets=sets)

    async def _stop_judging(self) -> None:
        await cancel(*filter(None, [self._judging]))
        self._judging = None

    async def _pause(self, look_seconds: float) -> None:
        now = time.monotonic()
        usual = min(max((now - self._started) / 60, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        seconds = max(0, min(max(usual, _PAUSE_PER_LOOK * look_seconds), self._deadline - now))
        if self._judging and not self._judging.done():
            await asyncio.wait([self._judging], timeout=seconds)
        else:
            await asyncio.sleep(seconds)

    def _say_what_is_awaited(self, verdict: ReleaseSummary | None) -> None:
        lines = [f"Waiting: {sentence}." for sentence in self._placed(lambda each: each.awaited)]
        # The judging leaves a success to the summary, which may be a long way off.
        if lines and verdict and verdict.sets and self._judging and self._judging.done():
            lines.append(f"Succeeded so far: {verdict.title}.")
        overdue = time.monotonic() - self._spoke > _SILENCE_SECONDS
        for text in lines:
            if overdue or text not in self._said:
                self._scopes[0].connection.listener.step(text)
                self._spoke = time.monotonic()
        self._said = lines

    def _sentences(self, name: str) -> list[str]:
        return self._placed(lambda each: getattr(each.finding, name))

    def _placed(self, sentences: Callable[[Scope], Sequence[str]]) -> list[str]:
        """Each with its context, if there are several."""
        several = len(self._scopes) > 1
        placed = (
            f"{each.connection.cluster.context}: " * several + text for each in self._scopes for text in sentences(each)
        )
        return list(dict.fromkeys(placed))
