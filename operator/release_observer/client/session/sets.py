"""Creating and reading release sets."""

import asyncio
import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from release_observer.api.base import whole_second
from release_observer.api.record import Record
from release_observer.api.release_set import (
    MAX_MEMBER_TEXT,
    MAX_REFUSAL,
    MAX_UNRECORDED,
    MemberReference,
    ReleaseSet,
    SetSpec,
    SubmissionResult,
    Witnessed,
    set_manifest,
)
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import (
    INSTALL_ADVICE,
    LOCAL_ANNOTATION,
    create_object,
    parse_object,
    parse_record,
)
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import RECORDS, SETS
from release_observer.suggestions import Suggestion
from release_observer.text import clean

_MOST_SINGLE_READS = 50


def submission_result(exit_code: int, unrecorded: Sequence[str] = (), refusal: str | None = None) -> SubmissionResult:
    """How a command ended, within the limits of the schema."""
    writes = tuple(clean(write, MAX_MEMBER_TEXT) for write in unrecorded[:MAX_UNRECORDED])
    return SubmissionResult(exit_code=exit_code, unrecorded=writes, refusal=refusal and clean(refusal, MAX_REFUSAL))


async def create_set(connection: Connection, spec: SetSpec, *, storable: bool, **metadata: Any) -> ReleaseSet:
    """One that cannot be stored is kept in memory, and gets the same verdict there."""
    if storable:
        try:
            return parse_set(await create_object(connection.client, SETS, set_manifest(spec, **metadata)))
        except ExplainedError as error:
            connection.listener.notice(f"no ReleaseSet was made in {metadata['namespace']}, only records: {error}")
    return set_in_memory(spec, metadata["namespace"], connection.now(), metadata["name"])


def set_in_memory(spec: SetSpec, namespace: str, now: datetime, name: str = "") -> ReleaseSet:
    identity = {"name": name, "namespace": namespace, "uid": str(uuid.uuid4()), "resourceVersion": "1", "generation": 1}
    stamps = {"creationTimestamp": whole_second(now), "annotations": {LOCAL_ANNOTATION: "true"}}
    return ReleaseSet.model_validate({"metadata": identity | stamps, "spec": spec})


def reference_to(record: Record, witnessed: Witnessed | None = None) -> MemberReference:
    return MemberReference(name=record.metadata.name, uid=record.metadata.uid, witnessed=witnessed)


async def require_free_name(connection: Connection, namespace: str, name: str) -> None:
    """Fail before anything is written if a set already has the name."""
    try:
        taken = await connection.records.stores(namespace) and await connection.client.find(SETS.path(namespace, name))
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
            raise ExplainedError(f"this cluster has no ReleaseSet resource; {INSTALL_ADVICE}") from None
        raise
    if body is None:
        listing = Suggestion.LIST_SETS.stored(namespace)
        raise ExplainedError(f"no set {name} in namespace {namespace}; `{listing}` lists them")
    return parse_set(body)


async def member_records(client: Client, release_set: ReleaseSet, *, afresh: bool = False) -> list[Record]:
    """The members' records that still exist. With `afresh`, also those of members that the set judges itself."""
    status, namespace = release_set.status, release_set.metadata.namespace
    wanted: dict[str, str | None] = {member.name: member.uid for member in release_set.spec.members}
    wanted |= {member.name: member.uid for member in status.members if member.name and (member.uid or afresh)}
    if len(wanted) > _MOST_SINGLE_READS:
        bodies: Sequence[Json | None] = await client.items(RECORDS.path(namespace))
    else:
        bodies = await asyncio.gather(*(client.find(RECORDS.path(namespace, name)) for name in wanted))
    named = (body for body in bodies if body and body["metadata"]["name"] in wanted)
    return [parse_record(body) for body in named if wanted[body["metadata"]["name"]] in (None, body["metadata"]["uid"])]
