"""Waiting for verdicts, and the exit codes that carry them."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from release_observer.api.phases import EXIT_CODES
from release_observer.api.record import Record
from release_observer.client.connection import Connection
from release_observer.client.following import Follower, has_verdict
from release_observer.client.records import is_answered
from release_observer.errors import ExplainedError

EXIT_ERROR = 1
EXIT_CLIENT_TIMEOUT = 8


@dataclass(frozen=True, kw_only=True)
class Waiting:
    """The flags that say whether a command waits, and for what. Durations are seconds."""

    wait: bool = True
    timeout: int | None = None


@dataclass(frozen=True)
class Outcome:
    record: Record
    # None if the command did not wait.
    exit_code: int | None = None
    # What the command has to add to the record's own message.
    note: str | None = None


def verdict_of(record: Record) -> Outcome:
    """The outcome for a record that was waited for."""
    if has_verdict(record) and record.status.phase:
        return Outcome(record, EXIT_CODES[record.status.phase])
    return stopped_waiting(record)


def stopped_waiting(record: Record) -> Outcome:
    cause = "the record is still being observed" if is_answered(record) else "no operator is answering"
    return Outcome(record, EXIT_CLIENT_TIMEOUT, f"stopped waiting at --timeout; {cause}")


def exit_code_of(outcomes: Sequence[Outcome]) -> int:
    """The first failure. A verdict says more than an error or a timeout, so it goes first."""
    failures = [outcome.exit_code for outcome in outcomes if outcome.exit_code]
    return min(failures, key=lambda code: code in (EXIT_ERROR, EXIT_CLIENT_TIMEOUT), default=0)


async def await_verdicts(connection: Connection, records: Sequence[Record], timeout: int | None) -> list[Outcome]:
    async def one(record: Record) -> Outcome:
        follower = Follower(connection.client, record, connection.listener, patient=timeout is not None)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await follower.until(has_verdict)
        except ExplainedError as error:
            return Outcome(follower.record, EXIT_ERROR, str(error))
        return verdict_of(follower.record)

    with connection.listener.waiting():
        return list(await asyncio.gather(*(one(record) for record in records)))


async def outcomes_of(
    connection: Connection, records: Sequence[Record], wait: bool, timeout: int | None
) -> list[Outcome]:
    return await await_verdicts(connection, records, timeout) if wait else [Outcome(record) for record in records]
