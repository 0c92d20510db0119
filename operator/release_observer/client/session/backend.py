"""Creating and following the records that the cluster stores."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence, Set
from typing import TYPE_CHECKING, Protocol

from release_observer.api.names import SET_LABEL
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.session.listener import Listener
from release_observer.client.session.records import (
    INSTALL_ADVICE,
    GoneError,
    Subject,
    amend_record,
    create_record,
    dry_run_record,
    is_stored,
    parse_object,
)
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client, Params
from release_observer.kube.discovery import installation_problem
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import RECORDS, SETS, Resource
from release_observer.kube.tasks import race
from release_observer.workloads.objects import Settings

if TYPE_CHECKING:
    from release_observer.engine.tracked_members import TrackedMembers


class Updates(Protocol):
    """Receives what a backend learns of the records and sets that it follows."""

    def changed(self, subject: Subject) -> None: ...

    def lost(self, subject: Subject, error: ExplainedError) -> None:
        """It can no longer be followed, as when it was deleted."""

    def outage(self, source: Hashable, error: ExplainedError | None) -> None:
        """A watch is failing and will be retried or, with None, works again."""


class ClusterBackend:
    """Records that the API server stores and the operator judges."""

    # Whether it can give verdicts without an operator.
    judges = False

    def __init__(self, client: Client, listener: Listener) -> None:
        self._client, self._listener = client, listener
        self._asking = asyncio.Lock()
        self._problems: list[str | None] = []
        # By UID, the records as this command has judged them for itself, if it does.
        self.own: dict[str, Record] = {}
        self.on_judged: Callable[[Record], None] = lambda _: None

    async def stores(self, namespace: str) -> bool:
        """Whether what is made in that namespace outlives the command."""
        return True

    async def dry_run(self, draft: Json) -> None:
        """Fail now if the record could not be created after the release is under way."""
        await self._require_installation()
        await dry_run_record(self._client, draft)

    async def create(self, draft: Json) -> Record:
        await self._require_installation()
        return await create_record(self._client, draft)

    async def amend(self, record: Record, spec: Json) -> Record:
        """Merge those fields into the spec of a record that is still open."""
        return await amend_record(self._client, record, lambda latest: None if latest.status.final else spec)

    async def tracked(
        self, namespace: str, settings: Settings | None, on_change: Callable[[], None]
    ) -> "TrackedMembers | None":
        """What judges the workloads that a set's objects own; None if this command cannot."""
        return None

    async def _require_installation(self) -> None:
        if problem := await self._installation_problem():
            raise ApiError(404, f"{problem}; {INSTALL_ADVICE}")

    async def follow(self, subjects: Sequence[Subject], updates: Updates) -> None:
        """Report every change since the given versions, until cancelled. Raises if watching is refused."""
        groups: dict[tuple[Resource, str], list[Subject]] = {}
        for subject in filter(is_stored, subjects):
            resource = SETS if isinstance(subject, ReleaseSet) else RECORDS
            groups.setdefault((resource, subject.metadata.namespace), []).append(subject)
        await race(asyncio.Event().wait(), *(self._watch(*where, group, updates) for where, group in groups.items()))

    async def _installation_problem(self) -> str | None:
        async with self._asking:
            self._problems = self._problems or [await installation_problem(self._client)]
        return self._problems[0]

    async def _watch(self, resource: Resource, namespace: str, subjects: Sequence[Subject], updates: Updates) -> None:
        handler, selector = _SubjectHandler(subjects, updates), _selector_of(subjects)
        if selector:
            # The present comes first, so that the states since their creation are not played again.
            with contextlib.suppress(ApiError):
                for body in await self._client.items(resource.path(namespace), selector):
                    handler.put(body, watched=True)
        on_problem = functools.partial(updates.outage, handler)
        # Starting from their own versions also catches a verdict that a short TTL has deleted since.
        since = min((subject.metadata.resource_version for subject in subjects), key=int)
        await ListWatch(self._client, resource, namespace, handler, params=selector, on_problem=on_problem).run(since)


def _selector_of(subjects: Sequence[Subject]) -> Params | None:
    if len(subjects) == 1:
        return {"fieldSelector": f"metadata.name={subjects[0].metadata.name}"}
    name, *others = {subject.metadata.labels.get(SET_LABEL) for subject in subjects}
    return {"labelSelector": f"{SET_LABEL}={name}"} if name and not others else None


class _SubjectHandler:
    """Picks the followed objects out of a watch, by UID, so that another of the same name never answers for one."""

    def __init__(self, subjects: Sequence[Subject], updates: Updates) -> None:
        self._subjects = {subject.metadata.uid: subject for subject in subjects}
        self._updates = updates

    def put(self, body: Json, *, watched: bool) -> None:
        known = self._subjects.get(body["metadata"]["uid"])
        if known is None or (
            watched and int(body["metadata"]["resourceVersion"]) <= int(known.metadata.resource_version)
        ):
            return
        try:
            latest: Subject = parse_object(type(known), body)
        except ExplainedError as error:
            self._updates.lost(known, error)
        else:
            self._subjects[latest.metadata.uid] = latest
            self._updates.changed(latest)

    def delete(self, body: Json, *, watched: bool) -> None:
        self.put(body, watched=watched)
        self.sweep(self._subjects.keys() - {body["metadata"]["uid"]})

    def sweep(self, present: Set[str]) -> None:
        for uid in self._subjects.keys() - present:
            subject = self._subjects.pop(uid)
            self._updates.lost(subject, GoneError(subject))
