"""Where records are created and followed: in the cluster, or inside the command when nothing is installed."""

import asyncio
import functools
from collections.abc import Hashable, Sequence, Set
from typing import Protocol

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.session.listener import Listener
from release_observer.client.session.records import GoneError, Subject, create_record, dry_run_record, parse_object
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import RECORDS, SETS, Resource
from release_observer.kube.tasks import race


class Updates(Protocol):
    """Receives what a backend learns of the records and sets that it follows."""

    def changed(self, subject: Subject) -> None: ...

    def lost(self, subject: Subject, error: ExplainedError) -> None:
        """It can no longer be followed, as when it was deleted."""

    def outage(self, source: Hashable, error: ExplainedError | None) -> None:
        """A watch is failing and will be retried or, with None, works again."""


class RecordBackend(Protocol):
    @property
    def stored(self) -> bool:
        """Whether the records outlive the command."""

    async def dry_run(self, draft: Json) -> None:
        """Fail now if the record could not be created after the release is under way."""

    async def create(self, draft: Json) -> Record: ...

    async def follow(self, subjects: Sequence[Subject], updates: Updates) -> None:
        """Report every change since the given versions, until cancelled. Raises if watching is refused."""


class ClusterBackend:
    """Records that the API server stores and the operator judges."""

    stored = True

    def __init__(self, client: Client, listener: Listener) -> None:
        self._client, self._listener = client, listener
        self._pruned: set[str] = set()

    async def dry_run(self, draft: Json) -> None:
        await dry_run_record(self._client, draft)

    async def create(self, draft: Json) -> Record:
        record = await create_record(self._client, draft)
        # An older CRD drops what it does not know. The source was not asked for, and decides nothing.
        for field in sorted(draft["spec"].keys() - record.spec.to_json().keys() - self._pruned - {"source"}):
            self._pruned.add(field)
            self._listener.notice(f"{field} has no effect: the installed release-observer is too old to know it")
        return record

    async def follow(self, subjects: Sequence[Subject], updates: Updates) -> None:
        groups: dict[tuple[Resource, str], list[Subject]] = {}
        for subject in subjects:
            resource = SETS if isinstance(subject, ReleaseSet) else RECORDS
            groups.setdefault((resource, subject.metadata.namespace), []).append(subject)
        await race(asyncio.Event().wait(), *(self._watch(*where, group, updates) for where, group in groups.items()))

    async def _watch(self, resource: Resource, namespace: str, subjects: Sequence[Subject], updates: Updates) -> None:
        named = {"fieldSelector": f"metadata.name={subjects[0].metadata.name}"} if len(subjects) == 1 else None
        handler = _SubjectHandler(subjects, updates)
        on_problem = functools.partial(updates.outage, handler)
        # Starting from their own versions also catches a verdict that a short TTL has deleted since.
        since = min((subject.metadata.resource_version for subject in subjects), key=int)
        await ListWatch(self._client, resource, namespace, handler, params=named, on_problem=on_problem).run(since)


class _SubjectHandler:
    """Picks the followed objects out of a watch, by UID, so that another of the same name never answers for one."""

    def __init__(self, subjects: Sequence[Subject], updates: Updates) -> None:
        self._subjects = {subject.metadata.uid: subject for subject in subjects}
        self._updates = updates

    def put(self, body: Json, *, watched: bool) -> None:
        first = self._subjects.get(body["metadata"]["uid"])
        if first is None or (
            watched and int(body["metadata"]["resourceVersion"]) <= int(first.metadata.resource_version)
        ):
            return
        try:
            latest: Subject = parse_object(type(first), body)
        except ExplainedError as error:
            self._updates.lost(first, error)
        else:
            self._updates.changed(latest)

    def delete(self, body: Json, *, watched: bool) -> None:
        self.put(body, watched=watched)
        self.sweep(self._subjects.keys() - {body["metadata"]["uid"]})

    def sweep(self, present: Set[str]) -> None:
        for uid in self._subjects.keys() - present:
            subject = self._subjects.pop(uid)
            self._updates.lost(subject, GoneError(subject))
