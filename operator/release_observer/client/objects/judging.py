"""A waiting command's part in judging a set's objects: those that no operator judges, or may read."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from datetime import datetime

from release_observer.api.base import whole_second
from release_observer.api.objects import Reports, Result, State
from release_observer.api.release_set import Member, ReleaseSet
from release_observer.client.objects.contents import REPORT_DEADLINE
from release_observer.client.session.connection import Connection
from release_observer.engine.feeds import Feeds
from release_observer.engine.informers import project_settings
from release_observer.engine.set_objects import SetObjects
from release_observer.kube.client import MERGE_PATCH, ApiError, Client
from release_observer.kube.resources import NAMESPACES, SETS
from release_observer.readiness.resources import is_built_in
from release_observer.sets.verdict import set_status

_RENEW_BEFORE = REPORT_DEADLINE * 2 / 3
_LONGEST_SLEEP_SECONDS = 1.0


def has_objects(release_set: ReleaseSet) -> bool:
    return bool(release_set.spec.objects or release_set.spec.deleted or release_set.status.objects)


class ObjectJudge:
    """For one set. It is shown the set's latest state, works in `run`, and calls `on_news` when `own` has changed."""

    def __init__(self, connection: Connection, feeds: Feeds, on_news: Callable[[], None]) -> None:
        # The set with the command's own verdict, once it has been asked for one.
        self.own: ReleaseSet | None = None
        # Why the command cannot report.
        self.refusal: ApiError | None = None
        self._connection, self._feeds, self._on_news = connection, feeds, on_news
        self._changed = asyncio.Event()
        self._shown: tuple[ReleaseSet, Sequence[Member] | None] | None = None
        self._reporter = SetObjects(feeds, None, self._changed.set)
        self._judge: SetObjects | None = None

    def show(self, release_set: ReleaseSet, members: Sequence[Member] | None = None) -> None:
        """With `members`, the command gives the verdict itself."""
        if self._shown is None or self._shown[0] is not release_set or self._shown[1] != members:
            self._shown = release_set, members
            self._changed.set()

    async def run(self) -> None:
        """Until cancelled."""
        loop = asyncio.get_running_loop()
        while True:
            self._changed.clear()
            started, wake_at = loop.time(), None
            if self._shown:
                release_set, members = self._shown
                wake_at = await (self._report(release_set) if members is None else self._decide(release_set, members))
            # In a large release, a look after every event would leave no time to read the events.
            await asyncio.sleep(min(loop.time() - started, 0.05))
            seconds = (wake_at - self._connection.now()).total_seconds() if wake_at else _LONGEST_SLEEP_SECONDS
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, _LONGEST_SLEEP_SECONDS)):
                    await self._changed.wait()

    async def _decide(self, first: ReleaseSet, recorded: Sequence[Member]) -> datetime | None:
        before = self.own or _unreported(first)
        members = [*recorded, *(each for each in before.status.members if each.owned_by)]
        results, wake_at = None, None
        if self._judge is None:
            owners = any(not is_built_in(each.key.group) for each in first.spec.objects)
            namespace, settings = first.metadata.namespace, None
            with contextlib.suppress(ApiError):
                settings = project_settings(
                    await self._connection.client.request("GET", NAMESPACES.path(name=namespace))
                )
            tracked = await self._connection.records.tracked(namespace, settings, self._changed.set) if owners else None
            self._judge = SetObjects(self._feeds, tracked, self._changed.set, settings)
        if before.status.final:
            self._judge.rest()
        else:
            members, results, wake_at = await self._judge.judge(before, members)
        status = set_status(before, members, self._connection.now(), objects=results)
        if status != before.status or self.own is None:
            self.own = before.model_copy(update={"status": status})
            self._on_news()
        return wake_at

    async def _report(self, stored: ReleaseSet) -> datetime | None:
        status, reports, now = stored.status, stored.spec.reports or Reports(), self._connection.now()
        unread = {each.key for each in status.objects if each.unread}
        if status.final or self.refusal or (status.phase and not unread):
            self._reporter.rest()
            return None
        told, wake_at = {each.key: each for each in reports.objects}, None
        if unread:
            _, results, wake_at = await self._reporter.judge(_unreported(stored), status.members)
            told |= {each.key: _report_of(each) for each in results if each.key in unread}
        if (
            tuple(told.values()) != reports.objects
            or reports.deadline is None
            or reports.deadline - now < _RENEW_BEFORE
        ):
            await self._write(
                stored, Reports(deadline=whole_second(now) + REPORT_DEADLINE, objects=tuple(told.values()))
            )
        return wake_at

    async def _write(self, stored: ReleaseSet, reports: Reports) -> None:
        metadata = stored.metadata
        body = {"metadata": {"uid": metadata.uid}, "spec": {"reports": reports.to_json()}}
        try:
            path = SETS.path(metadata.namespace, metadata.name)
            await self._connection.client.request("PATCH", path, body=body, content_type=MERGE_PATCH)
        except ApiError as error:
            if not error.transient:
                self.refusal = error
                self._on_news()


async def failing_now(client: Client, release_set: ReleaseSet) -> list[Result]:
    """The last look at the objects of a set that has succeeded."""
    feeds = Feeds(client)
    try:
        judged = await SetObjects(feeds, None, lambda: None).judge(_unreported(release_set), release_set.status.members)
    finally:
        await feeds.close()
    return [each for each in judged.results if each.state == State.FAILING]


def _unreported(release_set: ReleaseSet) -> ReleaseSet:
    return release_set.model_copy(update={"spec": release_set.spec.model_copy(update={"reports": None})})


def _report_of(result: Result) -> Result:
    """The clocks are the operator's."""
    return Result.model_validate(
        result.model_dump(include={"api_version", "kind", "name", "state", "reason", "message", "unread"})
    )
