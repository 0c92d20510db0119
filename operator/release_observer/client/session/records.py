"""Reading and writing records."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from pydantic import ValidationError

from release_observer.api.base import Model
from release_observer.api.names import GROUP
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.api.spec import Target
from release_observer.client.session.listener import Listener
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.history.releases import Release, releases_of
from release_observer.kube.client import MERGE_PATCH, ApiError, Client
from release_observer.kube.resources import RECORDS, Resource
from release_observer.suggestions import Suggestion

_CREATE_PAUSES_SECONDS = (0.5, 1, 2, 4, 8, 15)
_AMEND_ATTEMPTS = 20
_IDENTIFYING_FIELDS = ("target", "intent", "members")

LOCAL_ANNOTATION = f"{GROUP}/local"
INSTALL_ADVICE = (
    "install release-observer first. Without it, `run`, `apply --wait`, `observe --wait`, `explain KIND/NAME` and"
    " `status` still work"
)

Parsed = TypeVar("Parsed", bound=Model)


# What a command can wait for.
Subject = Record | ReleaseSet


class GoneError(ExplainedError):
    def __init__(self, subject: Subject, *, recreated: bool = False) -> None:
        fate = "deleted, and another was created under its name" if recreated else "deleted"
        super().__init__(f"{subject_name(subject)} in namespace {subject.metadata.namespace} was {fate}")


def is_stored(subject: Subject) -> bool:
    """False for a record or set that exists only inside this command."""
    return LOCAL_ANNOTATION not in subject.metadata.annotations


def as_local(record: Record) -> Record:
    """The record, marked as one that is stored nowhere."""
    annotations = record.metadata.annotations | {LOCAL_ANNOTATION: "true"}
    return record.model_copy(update={"metadata": record.metadata.model_copy(update={"annotations": annotations})})


def subject_name(subject: Subject) -> str:
    return f"{'record' if isinstance(subject, Record) else 'set'} {subject.metadata.name}"


def parse_record(body: Json) -> Record:
    return parse_object(Record, body)


def parse_object(model: type[Parsed], body: Json) -> Parsed:
    try:
        return model.model_validate(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise ExplainedError(
            f"cannot read {body['metadata']['name']}: {'.'.join(map(str, first['loc']))}: {first['msg']};"
            " is relobs older than the operator?"
        ) from None


def is_answered(subject: Subject) -> bool:
    """Whether the status describes the present spec. A final verdict holds whatever is edited later."""
    status = subject.status
    return status.final or (status.phase is not None and status.observed_generation == subject.metadata.generation)


async def read_record(client: Client, namespace: str, name: str) -> Record:
    try:
        return parse_record(await client.request("GET", RECORDS.path(namespace, name)))
    except ApiError as error:
        if error.code == 404 and not lacks_definition(error):
            raise ExplainedError(
                f"no record {name} in namespace {namespace}; `{Suggestion.LIST_RECORDS.stored(namespace)}` lists them"
            ) from None
        raise _explained(error) from None


async def list_records(client: Client, namespace: str, target: Target, listener: Listener) -> list[Record]:
    """One workload's records. One that cannot be read is left out, with a warning."""
    try:
        bodies = await client.items(RECORDS.path(namespace), {"fieldSelector": f"spec.target.name={target.name}"})
    except ApiError as error:
        if error.code != 400:
            raise _explained(error) from None
        # Kubernetes 1.30 has no selectable fields.
        bodies = await client.items(RECORDS.path(namespace))
    records = []
    for body in bodies:
        if (body["spec"]["target"]["kind"], body["spec"]["target"]["name"]) == (target.kind, target.name):
            try:
                records.append(parse_record(body))
            except ExplainedError as error:
                listener.notice(str(error))
    return records


async def related_releases(client: Client, record: Record, listener: Listener) -> list[Release]:
    """The releases of the record's workload; none for a user who may not list records."""
    try:
        return releases_of(await list_records(client, record.metadata.namespace, record.spec.target, listener))
    except ApiError as error:
        if error.code != 403:
            raise
        return []


async def dry_run_record(client: Client, draft: Json) -> None:
    """Fail now if the record could not be created after the release is under way."""
    try:
        await client.request("POST", RECORDS.path(draft["metadata"]["namespace"]), params={"dryRun": "All"}, body=draft)
    except ApiError as error:
        raise _explained(error) from None


async def create_record(client: Client, draft: Json) -> Record:
    try:
        return parse_record(await create_object(client, RECORDS, draft))
    except ApiError as error:
        raise _explained(error) from None


async def create_object(client: Client, resource: Resource, draft: Json) -> Json:
    """Create a record or a set. It outlasts a short outage, because the release is already under way."""
    namespace, name = draft["metadata"]["namespace"], draft["metadata"]["name"]
    pauses, retried = list(_CREATE_PAUSES_SECONDS), False
    while True:
        try:
            return await client.request("POST", resource.path(namespace), body=draft)
        except ApiError as error:
            # An earlier try may have been stored, with only its answer lost.
            stored = error.code == 409 and retried and await client.find(resource.path(namespace, name))
            if stored and all(stored["spec"].get(field) == draft["spec"].get(field) for field in _IDENTIFYING_FIELDS):
                return stored
            if not error.transient or not pauses:
                raise
        await asyncio.sleep(pauses.pop(0))
        retried = True


async def amend_record(client: Client, record: Record, change: Callable[[Record], Json | None]) -> Record:
    """Merge `change(latest)` into the spec of this very record. If it returns None, nothing is written."""
    path = RECORDS.path(record.metadata.namespace, record.metadata.name)
    for _ in range(_AMEND_ATTEMPTS):
        latest = await read_again(client, record)
        spec = change(latest)
        if spec is None:
            return latest
        patch = {"metadata": {"resourceVersion": latest.metadata.resource_version}, "spec": spec}
        try:
            return parse_record(await client.request("PATCH", path, body=patch, content_type=MERGE_PATCH))
        except ApiError as error:
            if error.code not in (404, 409):
                raise
    raise ExplainedError(f"record {record.metadata.name} keeps changing; try again")


async def label_record(client: Client, record: Record, label: str) -> None:
    patch = {"metadata": {"uid": record.metadata.uid, "labels": {label: "true"}}}
    path = RECORDS.path(record.metadata.namespace, record.metadata.name)
    await client.request("PATCH", path, body=patch, content_type=MERGE_PATCH)


async def read_again(client: Client, record: Record) -> Record:
    """What is now stored under the record's name, provided that it is still the same object."""
    body = await client.find(RECORDS.path(record.metadata.namespace, record.metadata.name))
    if body is None or body["metadata"]["uid"] != record.metadata.uid:
        raise GoneError(record, recreated=body is not None)
    return parse_record(body)


def lacks_definition(error: ApiError) -> bool:
    """Whether a 404 is about the CRD. The answer for a missing object names it."""
    return error.code == 404 and not (error.status.get("details") or {}).get("name")


def _explained(error: ApiError) -> ApiError:
    if lacks_definition(error):
        return ApiError(404, f"this cluster has no ReleaseObservation resource; {INSTALL_ADVICE}")
    if error.code == 409:
        return ApiError(409, f"{error.message}; a record is one attempt, so give this one another --name")
    return error
