"""Creating and reading release sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from release_observer.api.names import CREATED_BY_LABEL
from release_observer.api.record import Record
from release_observer.api.release_set import (
    MAX_MEMBER_TEXT,
    MAX_MEMBERS,
    MAX_REFUSAL,
    MAX_UNRECORDED,
    MemberReference,
    ReleaseSet,
    SetSpec,
    SubmissionResult,
    set_manifest,
)
from release_observer.api.spec import Source
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import create_object, parse_object, parse_record
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import RECORDS, SETS
from release_observer.text import clean


@dataclass(frozen=True, kw_only=True)
class SetDraft:
    """What the sets of one command share."""

    name: str
    owner: str
    # The command's name, such as run.
    created_by: str
    submission: SubmissionResult | None = None
    source: Source | None = None
    ttl_seconds: int | None = None
    annotations: Mapping[str, str] | None = None


def submission_result(exit_code: int, unrecorded: Sequence[str] = (), refusal: str | None = None) -> SubmissionResult:
    """How a command ended, within the limits of the schema."""
    writes = tuple(clean(write, MAX_MEMBER_TEXT) for write in unrecorded[:MAX_UNRECORDED])
    return SubmissionResult(exit_code=exit_code, unrecorded=writes, refusal=refusal and clean(refusal, MAX_REFUSAL))


async def create_sets(connection: Connection, records: Sequence[Record], draft: SetDraft) -> list[ReleaseSet]:
    """One set for each namespace of the records. One that cannot be stored is left out, with a notice."""
    if not connection.records.stored:
        return []
    by_namespace: dict[str, list[Record]] = {}
    for record in records:
        by_namespace.setdefault(record.metadata.namespace, []).append(record)
    created = []
    for namespace, members in by_namespace.items():
        try:
            body = await create_object(connection.client, SETS, _manifest(namespace, members, draft))
            created.append(parse_set(body))
        except ExplainedError as error:
            # Before the operator is upgraded there is no such resource, and that is nothing to mend.
            if not (isinstance(error, ApiError) and error.code == 404):
                connection.listener.notice(f"no ReleaseSet was made in {namespace}, only records: {error}")
    return created


async def require_free_name(connection: Connection, namespace: str, name: str) -> None:
    """Fail before anything is written if a set already has the name."""
    try:
        taken = connection.records.stored and await connection.client.find(SETS.path(namespace, name))
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return
    if taken:
        raise ExplainedError(f"ReleaseSet {namespace}/{name} exists; a set is one release, so choose another --name")


def parse_set(body: Json) -> ReleaseSet:
    return parse_object(ReleaseSet, body)


async def read_set(client: Client, namespace: str, name: str) -> ReleaseSet:
    try:
        body = await client.find(SETS.path(namespace, name))
    except ApiError as error:
        if error.code == 404:
            raise ExplainedError(
                "this cluster has no ReleaseSet resource; install or upgrade release-observer"
            ) from None
        raise
    if body is None:
        raise ExplainedError(f"no set {name} in namespace {namespace}; `kubectl get relset -n {namespace}` lists them")
    return parse_set(body)


async def member_records(client: Client, release_set: ReleaseSet) -> list[Record]:
    """The records of the set's members that still exist. A member that is judged in the set's status has none."""
    status, namespace = release_set.status, release_set.metadata.namespace
    wanted = {member.name: member.uid for member in release_set.spec.members}
    wanted |= {member.name: member.uid for member in status.members if member.name and member.uid}
    bodies = [await client.find(RECORDS.path(namespace, name)) for name in wanted]
    return [parse_record(body) for body in bodies if body and body["metadata"]["uid"] in wanted.values()]


def _manifest(namespace: str, records: Sequence[Record], draft: SetDraft) -> Json:
    if len(records) > MAX_MEMBERS:
        raise ExplainedError(f"a set takes at most {MAX_MEMBERS} members, not {len(records)}")
    spec = SetSpec(
        owner=draft.owner,
        members=tuple(MemberReference(name=each.metadata.name, uid=each.metadata.uid) for each in records),
        submission=draft.submission,
        source=draft.source,
        ttl_seconds_after_finished=draft.ttl_seconds,
    )
    labels = {CREATED_BY_LABEL: draft.created_by}
    return set_manifest(
        spec, name=draft.name, namespace=namespace, labels=labels, annotations=dict(draft.annotations or {})
    )
