"""How every command that creates or waits for records ends."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict, Unpack

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.cli.views.results import report_summary
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.logs import last_output
from release_observer.client.waiting.course import await_release, nothing_released
from release_observer.client.waiting.outcomes import Waiting
from release_observer.client.waiting.part import Part
from release_observer.client.waiting.summary import ReleaseSummary

_MOST_LOGS = 3


class Extras(TypedDict, total=False):
    """What a command adds to its summary. See ReleaseSummary."""

    submission: SubmissionResult | None
    remarks: Sequence[str]
    # It is asked after the wait.
    failures: Callable[[], Awaitable[Sequence[str]]]
    # Further fields for the JSON.
    more: Mapping[str, object]


async def report_release(
    parts: Sequence[Part], cluster: Cluster, waiting: Waiting, output: str, **extras: Unpack[Extras]
) -> int:
    """Wait if the flags ask for it, print the summary and return the exit code."""
    outcomes, sets = await await_release(parts, waiting)
    if not sets and (submission := extras.get("submission")):
        sets = [nothing_released(submission)]
    summary = ReleaseSummary(
        outcomes=outcomes,
        sets=sets,
        submission=extras.get("submission"),
        remarks=extras.get("remarks", ()),
        other_failures=await extras["failures"]() if "failures" in extras else (),
    )
    return await conclude(parts, summary, cluster, waiting, output, extras.get("more"))


async def conclude(
    parts: Sequence[Part],
    summary: ReleaseSummary,
    cluster: Cluster,
    waiting: Waiting,
    output: str,
    more: Mapping[str, object] | None = None,
) -> int:
    """Print the summary, with the failing containers' last lines where they may be shown."""
    if waiting.wait and (waiting.logs or (output == "text" and sys.stdout.isatty())):
        summary = replace(summary, logs=await _logs(parts, summary))
    return report_summary(summary, cluster, output, more)


async def _logs(parts: Sequence[Part], summary: ReleaseSummary) -> dict[str | None, Sequence[str]]:
    failures = summary.failures[:_MOST_LOGS]
    failing = [(part, record) for each in failures for part in parts if (record := part.record_of(each.member))]
    outputs = await asyncio.gather(*(last_output(part.connection, record) for part, record in failing))
    return {record.metadata.uid: lines for (_, record), lines in zip(failing, outputs, strict=True)}


async def wait_and_report(
    connection: Connection,
    records: Sequence[Record],
    waiting: Waiting,
    output: str,
    *,
    sets: Sequence[ReleaseSet] = (),
    **extras: Unpack[Extras],
) -> int:
    """As `report_release`, for a release to one cluster."""
    return await report_release([Part(connection, records, sets)], connection.cluster, waiting, output, **extras)
