"""How every command that creates records ends."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.cli.views.results import report_summary
from release_observer.client.session.connection import Connection
from release_observer.client.waiting.course import await_release
from release_observer.client.waiting.outcomes import Waiting
from release_observer.client.waiting.summary import ReleaseSummary


async def wait_and_report(
    connection: Connection,
    records: Sequence[Record],
    waiting: Waiting,
    output: str,
    *,
    sets: Sequence[ReleaseSet] = (),
    submission: SubmissionResult | None = None,
    remarks: Sequence[str] = (),
    read_only: Iterable[Record] = (),
    failures: Callable[[], Awaitable[Sequence[str]]] | None = None,
    more: Mapping[str, object] | None = None,
) -> int:
    """Wait if the flags ask for it, print the summary and return the exit code. `more` is added to the JSON.

    `sets` are those of the records, and `failures` is asked after the wait. See ReleaseSummary for the rest.
    """
    outcomes, set_outcomes = await await_release(connection, records, sets, waiting, submission)
    summary = ReleaseSummary(
        outcomes=outcomes,
        sets=set_outcomes,
        submission=submission,
        remarks=remarks,
        other_failures=await failures() if failures else (),
        read_only=frozenset(record.metadata.uid for record in read_only),
    )
    return report_summary(summary, connection.cluster, output, more)
