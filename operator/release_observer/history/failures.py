"""The evidence of failure in the records of one attempt, and whether a success has cleared it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from release_observer.api.phases import ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.diagnosis.faults import is_own_fault

FAILURE_PHASES = frozenset({Phase.STALLED, Phase.TIMED_OUT, Phase.REJECTED, Phase.ABANDONED, Phase.FAILED})


class FailureCause(StrEnum):
    """Why a release counts as failed. The first five are the phases of the same names."""

    STALLED = "Stalled"
    TIMED_OUT = "TimedOut"
    REJECTED = "Rejected"
    ABANDONED = "Abandoned"
    FAILED = "Failed"
    REGRESSED = "Regressed"
    REPLACED_WHILE_BLOCKED = "ReplacedWhileBlocked"
    ROLLED_BACK = "RolledBack"


@dataclass(frozen=True, slots=True)
class ReleaseFailure:
    """When a release was first known to be bad, why, and the record that says so."""

    time: datetime
    cause: FailureCause
    record: Record


def failures_in(record: Record) -> list[ReleaseFailure]:
    """What went wrong before the record's verdict, in order, even if the record then succeeded."""
    status = record.status
    found = [
        ReleaseFailure(entry.time, FailureCause(entry.phase), record)
        for entry in status.timeline
        if entry.phase in FAILURE_PHASES
    ]
    if not found and status.phase in (Phase.SUPERSEDED, Phase.TARGET_LOST) and status.finish_time:
        # A final verdict ends the blockers that were still active, at its own time.
        standing = (blocker for blocker in status.blockers if blocker.last_seen_time >= status.finish_time)
        if times := [blocker.first_seen_time for blocker in standing if is_own_fault(blocker)]:
            return [ReleaseFailure(min(times), FailureCause.REPLACED_WHILE_BLOCKED, record)]
    return found


def regression_in(record: Record) -> ReleaseFailure | None:
    stable = record.status.condition(ConditionType.STABLE)
    if stable is None or stable.status != "False":
        return None
    return ReleaseFailure(stable.last_transition_time, FailureCause.REGRESSED, record)


def standing_failures(records: Sequence[Record]) -> list[ReleaseFailure]:
    """The first failure of each record that no success has cleared, and every regression. Earliest first."""
    successes = [record for record in records if record.status.phase == Phase.SUCCEEDED]
    standing = [regression for record in records if (regression := regression_in(record))]
    declared = next((record for record in reversed(records) if record.spec.origin == "Declared"), None)
    for record in records:
        if record.status.phase == Phase.SUCCEEDED or not (failures := failures_in(record)):
            continue
        if not _is_overruled(record, declared) and not any(_clears(other, failures[-1]) for other in successes):
            standing.append(failures[0])
    return sorted(standing, key=lambda failure: failure.time)


def _is_overruled(record: Record, latest_declared: Record | None) -> bool:
    """A declared record has the owner's own budgets, so an automatic one yields to it until it has succeeded."""
    if record.spec.origin == "Declared" or latest_declared is None:
        return False
    if latest_declared.status.reason == VerdictReason.ROLLED_OUT_EXCEPT_UNREACHABLE:
        # The automatic record still waits for the nodes that the owner chose to leave out.
        return not any(map(is_own_fault, record.status.blockers))
    return latest_declared.status.phase != Phase.SUCCEEDED


def _clears(success: Record, failure: ReleaseFailure) -> bool:
    """Only a later success that asked at least as much does. Giving up on a record undoes no success."""
    record = failure.record
    if not _checks(record) <= _checks(success) or _settle_time(record) > _settle_time(success):
        return False
    if not record.status.final and record.status.phase in FAILURE_PHASES:
        return False
    if failure.cause == FailureCause.ABANDONED:
        return all(_clears(success, earlier) for earlier in failures_in(record)[-2:-1])
    # Times are whole seconds, so the records' own ages break a tie.
    passed = success.status.finish_time or success.metadata.creation_timestamp
    return (passed, success.metadata.creation_timestamp) > (failure.time, record.metadata.creation_timestamp)


def _checks(record: Record) -> set[str]:
    return {check.name for check in record.spec.acceptance.checks} if record.spec.acceptance else set()


def _settle_time(record: Record) -> float:
    """The automatic proof asks for more than 0 does, and is taken to ask for less than any other number."""
    return 0.5 if record.spec.settle_seconds is None else record.spec.settle_seconds
