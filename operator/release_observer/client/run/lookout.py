"""The watch beside the proxy, for what a tool writes without going through it."""

import asyncio
from collections.abc import Awaitable, Callable, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from release_observer.api.base import whole_second
from release_observer.client.release.handling import ObjectRef
from release_observer.client.release.recorder import Recorder
from release_observer.client.run.tools import Tool, Tools, is_deploy_tool
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.reads import select_workloads
from release_observer.kube.tasks import cancel, race
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds import KINDS, project_workload
from release_observer.workloads.managed_fields import (
    TEMPLATE,
    entries_of,
    owned_paths,
    owns_within,
    template_write_time,
)
from release_observer.workloads.objects import controller_reference, template_edited

# A cluster that does not answer must not hold up a command that may never use it.
_FIRST_LIST_SECONDS = 3
_MOST_WARNINGS = 10


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The flags that say where to watch."""

    all_namespaces: bool = False
    selector: str | None = None
    # Whether -n or -l was given, so that whatever the command's tools manage there is its own.
    explicit: bool = False


class _Change(NamedTuple):
    before: Json | None
    after: Json


class Lookout:
    """Watches one cluster's workloads. A new template is the command's if its writer is a tool that went around."""

    def __init__(
        self, recorder: Recorder, tools: Tools, scope: Scope, is_proxied: Callable[[str, int], Awaitable[bool]]
    ) -> None:
        """`is_proxied` takes a UID and a generation."""
        self._recorder, self._tools, self._scope, self._is_proxied = recorder, tools, scope, is_proxied
        self._client, self._started = recorder.connection.client, recorder.connection.now()
        self._watches: dict[str | None, list[ListWatch]] = {}
        # By UID, each workload's generation and its JSON at that generation.
        self._known: dict[str, tuple[int, bytes]] = {}
        self._changes: asyncio.Queue[_Change] = asyncio.Queue()
        self._tasks = [asyncio.create_task(self._attribute_changes())]
        # New templates that are not known to be the command's, oldest first.
        self._strangers: list[tuple[ObjectRef, _Change]] = []
        self.problem: ExplainedError | None = None
        # The tools of which something was seen.
        self.seen: set[Tool] = set()

    @property
    def answers(self) -> bool:
        """Whether the API server has answered, if only with a refusal."""
        return self.problem is not None or any(each.last_contact for group in self._watches.values() for each in group)

    def watch(self, namespace: str | None) -> None:
        namespace = None if self._scope.all_namespaces else namespace
        if namespace not in self._watches:
            selector = {"labelSelector": self._scope.selector} if self._scope.selector else None
            self._watches[namespace] = [
                ListWatch(
                    self._client,
                    kind.resource,
                    namespace,
                    _Feed(kind, self._see),
                    params=selector,
                    optional=kind.custom,
                )
                for kind in KINDS.values()
            ]
            self._tasks += [asyncio.create_task(self._run(watch)) for watch in self._watches[namespace]]

    async def listed(self) -> None:
        """Returns once what was there before the command is known, or has been waited for long enough."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LIST_SECONDS):
                for watch in (watch for watches in self._watches.values() for watch in watches):
                    while not (watch.listed.is_set() or watch.problem):  # noqa: ASYNC110
                        await asyncio.sleep(0.002)

    async def finish(self) -> None:
        """Hands the recorder what the command's tools changed, and warns of what others did."""
        around, present = self._tools.around_proxy(), []
        if any(map(is_deploy_tool, around)) or self._strangers or not self._recorder.objects:
            present = await self._catch_up()
        await race(self._changes.join(), asyncio.wait(self._tasks[:1]))
        undecided, self._strangers = self._strangers, []
        for _, change in undecided:
            await self._attribute(change)
        for body in present if self._scope.explicit else ():
            if tool := next(filter(None, map(self._tools.writer, _template_managers(body))), None):
                self.seen.add(tool)
                self._recorder.found(body, proven=False)
        others = [(ref, change) for ref, change in dict(self._strangers).items() if not self._recorder.is_member(ref)]
        self._recorder.recording.remarks += [
            f"{ref} in {ref.namespace} got a new template from {_writer(change) or 'an unknown writer'} meanwhile,"
            " which is not part of this verdict"
            for ref, change in others[:_MOST_WARNINGS]
        ]

    async def close(self) -> None:
        await cancel(*self._tasks)

    async def _run(self, watch: ListWatch) -> None:
        try:
            await watch.run()
        except ExplainedError as error:
            self.problem = watch.problem = error

    async def _catch_up(self) -> list[Json]:
        """The workloads as they are now, which the watches may be a moment behind."""
        present = []
        for namespace, watches in self._watches.items():
            if failing := next((each for each in watches if not each.listed.is_set()), None):
                self.problem = self.problem or failing.problem
            if failing is None or (failing.problem is None and failing.last_contact):
                with suppress(ExplainedError):
                    present += await select_workloads(
                        self._client, namespace, self._scope.selector or "", ignore=(403,)
                    )
        for body in present:
            self._see(body, True)
        return present

    def _see(self, body: Json, is_news: bool) -> None:
        metadata = body["metadata"]
        generation, earlier = self._known.get(metadata["uid"], (0, b""))
        if metadata["generation"] <= generation:
            return
        self._known[metadata["uid"]] = metadata["generation"], orjson.dumps(body)
        if controller_reference(metadata):
            return
        if earlier:
            self._changes.put_nowait(_Change(orjson.loads(earlier), body))
        # A first list shows only when a template was written, and that in whole seconds.
        elif template_write_time(body) >= (whole_second(self._started) if is_news else self._started):
            self._changes.put_nowait(_Change(None, body))

    async def _attribute_changes(self) -> None:
        while True:
            change = await self._changes.get()
            with suppress(LookupError, ValueError):  # One bad object must not stop the others.
                await self._attribute(change)
            self._changes.task_done()

    async def _attribute(self, change: _Change) -> None:
        after = project_workload(change.after["kind"], change.after)
        before = project_workload(after.key.kind, change.before) if change.before else None
        if (before and not template_edited(before, after)) or await self._is_proxied(after.uid, after.generation):
            return
        ref, tool = ObjectRef.of(after.key), self._tools.writer(_writer(change))
        handling = self._recorder.objects.get(ref)
        if handling and any(
            each.uid == after.uid and each.generation >= after.generation for each in handling.attempts
        ):
            return
        if tool:
            self.seen.add(tool)
            handling = self._recorder.objects[ref]
            handling.fetched, handling.proven = change.before, False
            await self._recorder.wrote(ref, change.after)
        elif before is None or before.template.unstamped != after.template.unstamped:
            self._strangers.append((ref, change))


class _Feed:
    """Passes one kind's objects on, and says whether each came after the first list."""

    def __init__(self, kind: Kind, see: Callable[[Json, bool], None]) -> None:
        self._head, self._see = {"apiVersion": kind.resource.api_version, "kind": kind.name}, see
        self._listed = False

    def put(self, body: Json, *, watched: bool) -> None:
        self._see(body | self._head, watched or self._listed)

    def delete(self, body: Json, *, watched: bool) -> None:
        """Nobody's name is on a deletion. A member's own record notices it."""

    def sweep(self, present: Set[str]) -> None:
        self._listed = True


def _template_managers(body: Json) -> list[str]:
    return [entry.get("manager", "") for entry in entries_of(body) if owns_within(entry, TEMPLATE)]


def _writer(change: _Change) -> str:
    """The field manager behind a change: the latest to own a part of the template, and of those one that gained."""
    earlier = {entry.get("manager"): owned_paths(entry) for entry in entries_of(change.before)} if change.before else {}

    def likelihood(entry: Json) -> tuple[str, bool, bool]:
        owned, had = owned_paths(entry), earlier.get(entry.get("manager"), set())
        return entry.get("time", ""), bool(owned - had), not had - owned

    owners = (entry for entry in entries_of(change.after) if owns_within(entry, TEMPLATE))
    return str(max(owners, key=likelihood, default={}).get("manager", ""))
