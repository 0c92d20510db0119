"""The ConfigMaps and Secrets that a command changes, and whether the changes reach the Pods."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from release_observer.api.configuration import ConfigurationChange, Reach
from release_observer.api.objects import SKIP_ANNOTATION
from release_observer.client.release.handling import Handling, ObjectRef
from release_observer.client.release.reloads import Reloads
from release_observer.client.session.configuration import Surroundings, stored_changes
from release_observer.client.session.connection import Connection
from release_observer.configuration.changes import Change, Run, Write
from release_observer.configuration.contents import Source, content_of
from release_observer.configuration.restarters import asks_wave
from release_observer.configuration.stored import StoredChange
from release_observer.configuration.users import User, annotations_of, key_of
from release_observer.documents import Json

_KINDS = {"configmaps": "ConfigMap", "secrets": "Secret"}
_HELM_STORAGE = "sh.helm.release."
# Writes that follow each other this closely share one look at the namespace.
_FRESH_SECONDS = 1


@dataclass
class ConfigurationResults:
    # An object about which there is nothing to tell is left out.
    changes: dict[ObjectRef, ConfigurationChange] = field(default_factory=dict)
    # The workloads that Reloader or Wave restarted for this release, each as (it is now, it was before).
    restarted: list[tuple[Json, Json]] = field(default_factory=list)
    # Those that were restarted for an earlier try, which failed. They are this one's members too, as they stand.
    retried: list[Json] = field(default_factory=list)


class ConfigurationChanges:
    """Call `remember` before each write or deletion of an object that it concerns, and `finish` at the end.

    `patience` shortens the wait for a restart, in seconds.
    """

    def __init__(self, connection: Connection, patience: int | None = None) -> None:
        self._connection, self._patience = connection, patience
        self._began = connection.now()
        self._namespaces: dict[str, _Namespace] = {}

    @staticmethod
    def concerns(ref: ObjectRef) -> bool:
        return not ref.group and ref.plural in _KINDS and bool(ref.namespace) and not ref.name.startswith(_HELM_STORAGE)

    async def remember(self, ref: ObjectRef, handling: Handling | None) -> None:
        """The name may be empty before a creation."""
        await self._in(ref.namespace).remember(ref, handling or Handling())

    async def finish(
        self, objects: Mapping[ObjectRef, Handling], skipped: Container[tuple[str, str]]
    ) -> ConfigurationResults:
        """`objects` has all that the command did. `skipped` has kinds and names."""
        results = ConfigurationResults()
        by_namespace: dict[str, dict[ObjectRef, Handling]] = defaultdict(dict)
        for ref, handling in objects.items():
            if ref.name and (ref.kind or self.concerns(ref)):
                by_namespace[ref.namespace][ref] = handling
        await asyncio.gather(
            *(self._in(name).finish(results, own, skipped, self._patience) for name, own in by_namespace.items())
        )
        return results

    def _in(self, namespace: str) -> "_Namespace":
        return self._namespaces.setdefault(namespace, _Namespace(self._connection, namespace, self._began))


class _Namespace:
    def __init__(self, connection: Connection, name: str, began: datetime) -> None:
        self._connection, self._name, self._began = connection, name, began
        self._around = Surroundings(connection.client, name)
        self._writes: dict[Source, list[Write]] = defaultdict(list)
        self._looking = asyncio.Lock()
        self._look: tuple[frozenset[Run], Mapping[tuple[str, str], User]] = frozenset(), {}
        self._fresh_until = 0.0

    async def remember(self, ref: ObjectRef, handling: Handling) -> None:
        async with self._looking:
            if time.monotonic() >= self._fresh_until:
                running, (users, _) = await asyncio.gather(self._around.running(), self._around.users())
                self._look = running, {user.key: user for user in users}
                self._fresh_until = time.monotonic() + _FRESH_SECONDS
        source, fetched = _source(ref), handling.fetched
        # Most tools read an object just before they write it, which spares a request.
        known = not ref.name or (handling.just_fetched and (fetched is None or fetched.get("kind") == source.kind))
        content = content_of(fetched) if known else await self._around.content(source)
        self._writes[source].append(Write(self._connection.now(), content, *self._look))

    async def finish(
        self,
        results: ConfigurationResults,
        objects: Mapping[ObjectRef, Handling],
        skipped: Container[tuple[str, str]],
        patience: int | None,
    ) -> None:
        def is_skipped(key: tuple[str, str], body: Json | None) -> bool:
            return key in skipped or annotations_of(body or {}).get(SKIP_ANNOTATION) == "true"

        bodies = (each.written or each.standing for ref, each in objects.items() if ref.kind and each.workload)
        released = {key_of(body): body for body in bodies if body}
        handled = {_source(ref): each for ref, each in objects.items() if not ref.kind}
        members = {source for source, each in handled.items() if each.written or each.standing or each.deleted}
        if not (members or released):
            return
        earlier: dict[Source, list[StoredChange]] = defaultdict(list)
        for stored in await stored_changes(self._connection, self._name):
            # What an earlier release deleted is no member of its rerun, and is missed all the same.
            if stored.source in members or any(stored.result_for(key) == Reach.MISSING for key in released):
                earlier[stored.source].append(stored)
        wanted = ((source, handled.get(source) or Handling()) for source in sorted({*members, *earlier}))
        found = await asyncio.gather(
            *(
                self._change(source, each, earlier.get(source, ()))
                for source, each in wanted
                if not is_skipped(source, each.written or each.standing)
            )
        )
        changes = [change for change in found if change]
        retried = {key for latest, *_ in earlier.values() for key in latest.failed_restarts}
        if not (changes or retried or any(asks_wave(User(body, body)) for body in released.values())):
            return

        users, unlisted = await self._around.users()
        reloads = Reloads(self._connection, changes, released)
        users = await reloads.follow([user for user in users if not is_skipped(user.key, user.body)], patience)
        # What the command rolled back by itself stays rolled back, whoever restarts it.
        undone = {(ref.kind.name, ref.name) for ref, each in objects.items() if ref.kind and each.put_back}
        results.restarted += [pair for pair in reloads.restarted if key_of(pair[0]) not in undone]
        awaited = {*released, *(key_of(body) for body, _ in reloads.restarted)}
        results.retried += [user.holder for user in users if user.key in retried and key_of(user.holder) not in awaited]
        for change in changes:
            if result := await self._around.judge(change, users, unlisted, awaited | retried, reloads.restart_for):
                results.changes[ObjectRef("", f"{change.source.kind.lower()}s", self._name, change.source.name)] = (
                    result
                )

    async def _change(self, source: Source, handling: Handling, earlier: Sequence[StoredChange]) -> Change | None:
        """None if the object is as it was, and no earlier change of it is outstanding."""
        answer, unfinished = handling.written, [each.change for each in earlier if each.unfinished]
        writes = self._writes.get(source) or (self._creation(answer) if answer and handling.created else [])
        if not writes and not unfinished:
            return None
        # What others wrote afterwards, as a controller that fills a Secret does, is not this command's change.
        is_whole = answer is not None and answer.get("kind") == source.kind and not handling.doubt
        content = content_of(answer) if is_whole else await self._around.content(source)
        change = Change(source, content, writes, unfinished, self._began)
        return change if change.effective or unfinished else None

    def _creation(self, answer: Json) -> list[Write]:
        """Of the writes that named no object, the first that may have been this one's."""
        earliest = datetime.fromisoformat(answer["metadata"]["creationTimestamp"]) - timedelta(seconds=1)
        return [write for write in self._writes.get(Source(answer["kind"], ""), ()) if write.time >= earliest][:1]


def _source(ref: ObjectRef) -> Source:
    return Source(_KINDS[ref.plural], ref.name)
