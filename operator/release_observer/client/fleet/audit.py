"""Every release in a namespace or a cluster, in memory that does not grow with their number.

The API server lists records by name, and a release is known only from all of its workload's records. So they are
sorted in a temporary SQLite database, which also lets the list finish before anything is printed.
"""

import contextlib
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import groupby

import orjson

from release_observer.api.base import format_time
from release_observer.api.names import SET_LABEL
from release_observer.api.spec import Source
from release_observer.client.fleet.cluster_model import explained
from release_observer.client.session import words
from release_observer.client.session.connection import Connection
from release_observer.client.session.records import parse_record
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.history.figures import release_rollout_seconds
from release_observer.history.releases import Release, releases_of
from release_observer.history.wording import change_in_brief
from release_observer.kube.client import ApiError
from release_observer.kube.resources import RECORDS
from release_observer.kube.shapes import projected_shape

COLUMNS = (
    *("startTime", "cluster", "namespace", "kind", "workload", "revision", "record", "set", "owner", "phase", "reason"),
    *("good", "failed", "failureCause", "regressed", "rolledBack", "rollback", "finishTime", "rolloutSeconds"),
    *("images", "change", "commit", "repository", "actor", "tool", "url"),
)


@contextlib.asynccontextmanager
async def release_rows(
    connection: Connection, namespace: str | None, admit: Callable[[Release], bool]
) -> AsyncIterator[Iterator[Json]]:
    """A row with the COLUMNS for each release, newest first. The namespace None is all."""
    try:
        with contextlib.closing(sqlite3.connect("")) as database:
            database.execute("create table records (workload, body)")
            database.execute("create table releases (start, row)")
            await _read(connection, namespace, database)
            for row in _rows(connection, database, admit):
                database.execute("insert into releases values (?, ?)", (row["startTime"], orjson.dumps(row)))
            ordered = database.execute("select row from releases order by start desc, rowid desc")
            yield (orjson.loads(row) for (row,) in ordered)
    except sqlite3.Error as error:
        raise ExplainedError(f"cannot sort the records in a temporary file: {error}; set TMPDIR") from error


async def _read(connection: Connection, namespace: str | None, database: sqlite3.Connection) -> None:
    try:
        async for page in connection.client.pages(RECORDS.path(namespace), shape=projected_shape(RECORDS)):
            for body in page["items"] or ():
                target = body["spec"]["target"]
                workload = f"{body['metadata']['namespace']}/{target['kind']}/{target['name']}"
                database.execute("insert into records values (?, ?)", (workload, orjson.dumps(body)))
    except ApiError as error:
        raise ExplainedError(explained(RECORDS, error)) from error


def _rows(connection: Connection, database: sqlite3.Connection, admit: Callable[[Release], bool]) -> Iterator[Json]:
    cluster = connection.client.credentials.context.name
    stored = database.execute("select workload, body from records order by workload")
    for _, group in groupby(stored, lambda pair: pair[0]):
        records = []
        for _, body in group:
            try:
                records.append(parse_record(orjson.loads(body)))
            except ExplainedError as error:
                connection.listener.notice(str(error))
        yield from (_row(cluster, release) for release in releases_of(records) if admit(release))


def _row(cluster: str, release: Release) -> Json:
    record, source, change = release.record, release.source or Source(), release.change
    return {
        "startTime": format_time(release.start),
        "cluster": cluster,
        "namespace": record.metadata.namespace,
        "kind": record.spec.target.kind,
        "workload": record.spec.target.name,
        "revision": release.revision,
        "record": record.metadata.name,
        "set": next(filter(None, (each.metadata.labels.get(SET_LABEL) for each in release.records)), None),
        "owner": record.spec.owner,
        "phase": record.status.phase,
        "reason": record.status.reason,
        "good": release.good,
        "failed": release.failed,
        "failureCause": release.failure and release.failure.cause,
        "regressed": release.regressed,
        "rolledBack": release.rolled_back,
        "rollback": release.is_rollback,
        "finishTime": record.status.finish_time and format_time(record.status.finish_time),
        "rolloutSeconds": release_rollout_seconds(release),
        "images": [image.to_json() for image in words.release_images(record)],
        "change": change_in_brief(change) or None,
        "commit": source.commit or (change and change.commit),
        "repository": source.repository,
        "actor": source.actor,
        "tool": source.tool or (change and change.manager),
        "url": source.url,
    }
