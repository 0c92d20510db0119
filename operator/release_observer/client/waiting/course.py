"""Waiting for the verdicts of records and sets, for as long as the flags ask."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from release_observer.api.phases import (
    EXIT_BLOCKED,
    EXIT_CODES,
    EXIT_ERROR,
    EXIT_PAUSE_REACHED,
    EXIT_REGRESSED,
    EXIT_WAIT_TIMEOUT,
    ConditionType,
    Phase,
)
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet, SubmissionResult
from release_observer.client.session.connection import Connection
from release_observer.client.session.listener import Listener
from release_observer.client.session.live_workload import read_moved_on
from release_observer.client.session.lookup import SetName
from release_observer.client.session.records import Subject, is_answered, is_stored, read_record
from release_observer.client.session.sets import member_records, read_set
from release_observer.client.waiting.following import Follower, has_verdict
from release_observer.client.waiting.outcomes import ExitCodes, Outcome, SetOutcome, Waiting, is_failure
from release_observer.workloads.kinds import KINDS, kind_spelled

# How long the operator gets to carry the members' verdicts over to their set.
_SET_SECONDS = 3

Concluded = TypeVar("Concluded", Outcome, SetOutcome)


async def _await_outcomes(
    connection: Connection, records: Sequence[Record], sets: Sequence[ReleaseSet], waiting: Waiting
) -> tuple[list[Outcome], list[SetOutcome]]:
    """Wait for them all, with one watch for each namespace."""
    subjects: list[Subject] = [*records, *sets]
    members = [
        record for each in sets if not each.status.final for record in await member_records(connection.client, each)
    ]
    follower, judge, timed_out = Follower(connection, subjects, members), ExitCodes(waiting), False

    def conclude(subject: Subject, now: datetime) -> tuple[int | None, str | None]:
        if (code := judge.of(subject, now)) is not None:
            return code, _note(subject, code)
        if error := follower.error(subject):
            return EXIT_ERROR, str(error)
        if timed_out:
            return EXIT_WAIT_TIMEOUT, _timeout_note(subject, waiting)
        return None, "not waited for, since another has failed"

    def is_over() -> bool:
        now, latest = connection.now(), [follower.latest(subject) for subject in subjects]
        codes = [conclude(subject, now)[0] for subject in latest]
        # Once one has failed, nothing is gained by sitting out the others' windows for --stable.
        decided = waiting.fail_fast is not None or all(map(has_verdict, latest))
        return None not in codes or (decided and any(map(is_failure, codes)))

    try:
        async with asyncio.timeout(waiting.timeout):
            await follower.until(is_over, patient=waiting.timeout is not None)
    except TimeoutError:
        timed_out = True
    now = connection.now()
    return (
        [Outcome(record, *conclude(record, now)) for record in map(follower.latest, records)],
        [SetOutcome(each, *conclude(each, now), judge.of_members(each, now)) for each in map(follower.latest, sets)],
    )


async def await_release(
    connection: Connection,
    records: Sequence[Record],
    sets: Sequence[ReleaseSet],
    waiting: Waiting,
    submission: SubmissionResult | None = None,
) -> tuple[list[Outcome], list[SetOutcome]]:
    """For records that this command has just created. They decide, so the answer is the same with no set stored."""
    if not waiting.wait:
        refused = EXIT_CODES[Phase.REFUSED]
        outcomes = [
            Outcome(record, refused, record.spec.refusal.message) if record.spec.refusal else Outcome(record)
            for record in records
        ]
        return outcomes, [SetOutcome(each) for each in sets]
    if submission and (submission.exit_code or submission.unrecorded):
        waiting = replace(waiting, stable=False)
    outcomes, _ = await _await_outcomes(connection, records, (), waiting)
    # Whoever reads a set just after the command should find its verdict there.
    follower = Follower(replace(connection, listener=Listener()), sets)
    if all(has_verdict(outcome.record) for outcome in outcomes):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SET_SECONDS):
                await follower.until(lambda: all(has_verdict(follower.latest(each)) for each in sets), patient=True)
    return outcomes, [SetOutcome(follower.latest(each)) for each in sets]


async def await_named(
    connection: Connection, names: Sequence[str | SetName], waiting: Waiting, *, current: bool
) -> tuple[list[Outcome], list[SetOutcome]]:
    """For stored records and sets."""
    client, namespace, unique = connection.client, connection.namespace, dict.fromkeys(names)
    if len(names) > 1 and isinstance(names[0], str) and kind_spelled(names[0]):
        connection.listener.notice(f"{names[0]} is taken as a record's name; `relobs observe` and `run` take workloads")
    records = [await read_record(client, namespace, name) for name in unique if isinstance(name, str)]
    sets = [await read_set(client, namespace, each.name) for each in unique if isinstance(each, SetName)]
    outcomes, set_outcomes = await _await_outcomes(connection, records, sets, waiting)
    if current:
        outcomes = [await _unless_replaced(connection, outcome) for outcome in outcomes]
        set_outcomes = [await _unless_replaced(connection, outcome) for outcome in set_outcomes]
    return outcomes, set_outcomes


async def _unless_replaced(connection: Connection, outcome: Concluded) -> Concluded:
    """For --current: a success counts only while its release is still on the workload."""
    if outcome.exit_code != 0:
        return outcome
    change = None
    if isinstance(outcome, SetOutcome):
        records = await member_records(connection.client, outcome.release_set)
        current = outcome.release_set.status.condition(ConditionType.CURRENT)
        change = current.message if current and current.status == "False" else None
    else:
        records = [outcome.record]
    for record in records:
        # A finished Job is cleaned up, and its release is none the older for it.
        if not KINDS[record.spec.target.kind].runs_to_completion or isinstance(outcome, Outcome):
            change = change or await read_moved_on(connection.client, record)
    if change is None:
        return outcome
    return replace(outcome, exit_code=EXIT_CODES[Phase.SUPERSEDED], note=f"it is no longer current: {change}")


def _note(subject: Subject, code: int) -> str | None:
    """What a flag added to the phase."""
    if code == EXIT_BLOCKED:
        return "stopped at --fail-fast: the blocker will not clear by itself, and the release is still open"
    if code == EXIT_PAUSE_REACHED:
        return "stopped at --until-pause: the rollout has reached its hold"
    if code == 0 or subject.status.phase != Phase.SUCCEEDED:
        return None
    stable = subject.status.condition(ConditionType.STABLE)
    if code == EXIT_REGRESSED and stable:
        return f"it rolled out, then regressed: {stable.message}"
    why = (
        f"{stable.reason}: {stable.message}" if stable else "its watchSeconds is 0, or the operator is too old to watch"
    )
    return f"it rolled out, but nothing shows that it held ({why})"


def _timeout_note(subject: Subject, waiting: Waiting) -> str:
    if not is_stored(subject):
        state = "nothing observes the release from here on"
    elif not is_answered(subject):
        state = "no operator is answering"
    else:
        state = "it rolled out, and is still being watched" if has_verdict(subject) else "it is still being observed"
    one_look = ". --timeout 0 takes one look; leave the flag out to wait with no limit" if waiting.timeout == 0 else ""
    return f"stopped waiting at --timeout; {state}{one_look}"
