"""Reporting a check's result, and learning whether it counted."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from release_observer.api.phases import EXIT_CODES, EXIT_WAIT_TIMEOUT, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.spec import MAX_ATTESTATIONS, Attestation
from release_observer.client.oncall.checks import CheckRun
from release_observer.client.session.connection import Connection
from release_observer.client.session.live_workload import moved_on, read_if_allowed, workload_key
from release_observer.client.session.records import amend_record, is_answered, read_again
from release_observer.client.waiting.following import follow_record, has_verdict
from release_observer.client.waiting.outcomes import Outcome
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.evaluation.identity.current import departure
from release_observer.text import clean


def require_check(record: Record, check: str) -> None:
    names = [entry.name for entry in record.spec.acceptance.checks] if record.spec.acceptance else []
    if check not in names:
        known = f"its checks are {', '.join(names)}" if names else "checks are declared at its creation, with --check"
        raise ExplainedError(f"record {record.metadata.name} has no check {check}; {known}")


def check_state(record: Record, check: str) -> str | None:
    checks = record.status.verification.checks if record.status.verification else ()
    return next((entry.result for entry in checks if entry.name == check), None)


def awaits_checks(record: Record) -> bool:
    status = record.status
    return is_answered(record) and (status.phase == Phase.VERIFYING or status.reason == VerdictReason.CHECKS_MISSING)


def attestation_for(record: Record, check: str, *, passed: bool, message: str | None, by: str | None) -> Attestation:
    """Raises if the operator would not count it."""
    binding = record.status.binding
    if record.status.verification is None or binding is None or not binding.revision or not binding.revision_uid:
        raise ExplainedError(
            f"record {record.metadata.name} is {record.status.phase or 'unanswered'}, and a result from before"
            " Verifying does not count; `relobs verify` waits for that phase and then runs the check"
        )
    return Attestation(
        check=check,
        result="Passed" if passed else "Failed",
        by=by,
        message=message,
        revision=binding.revision,
        revision_uid=binding.revision_uid,
    )


async def attest(
    connection: Connection,
    record: Record,
    check: str,
    *,
    passed: bool,
    message: str | None,
    by: str | None,
    deadline: float | None,
    revision: int | None = None,
) -> Outcome:
    """Report a check's result, and wait until the operator has weighed it. `deadline` is on the event loop's clock."""
    if record.status.final and record.status.verification is None:
        return Outcome(record, EXIT_CODES[record.status.phase or Phase.REJECTED])
    by, message = by or await connection.user(), message and clean(message, 1024)
    attestation = attestation_for(record, check, passed=passed, message=message, by=by)
    if revision not in (None, attestation.revision):
        raise ExplainedError(
            f"record {record.metadata.name} is about revision {attestation.revision}, not {revision};"
            " nothing was attested"
        )
    return await _submit(connection, record, attestation, deadline)


async def verify(
    connection: Connection,
    record: Record,
    check: str,
    run: Callable[[Record], Awaitable[CheckRun]],
    *,
    by: str | None,
    deadline: float | None,
) -> Outcome:
    """Wait until the record takes results, then run the check and attest what it found."""
    record = await follow_record(connection, record, lambda each: awaits_checks(each) or has_verdict(each), deadline)
    if record.status.phase and has_verdict(record) and not awaits_checks(record):
        return Outcome(record, EXIT_CODES[record.status.phase], f"check {check} was not run")
    result = None
    if awaits_checks(record):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                result = await run(record)
    if result is None:
        return Outcome(record, EXIT_WAIT_TIMEOUT, "stopped at --timeout; nothing was attested")
    connection.listener.step(f"check {check} {'passed' if result.passed else 'failed'}: {result.message}")
    return await attest(
        connection, record, check, passed=result.passed, message=result.message, by=by, deadline=deadline
    )


def too_late(record: Record, attestation: Attestation) -> Outcome:
    """The outcome for a result that a final record can no longer take."""
    note = "the verdict was already final, so this result is not recorded"
    if record.status.phase == Phase.SUCCEEDED and attestation.result == "Failed":
        raise ExplainedError(
            f"check {attestation.check} failed, but record {record.metadata.name} had already succeeded"
        )
    return Outcome(record, EXIT_CODES[record.status.phase or Phase.REJECTED], note)


async def _submit(connection: Connection, record: Record, attestation: Attestation, deadline: float | None) -> Outcome:
    """Append it to this very record, unless its release has been replaced."""
    client = connection.client
    record = await read_again(client, record)
    if record.status.final:
        return too_late(record, attestation)
    # The operator may be away, and a check that ran against the next release says nothing about this one.
    allowed, snapshot = await read_if_allowed(client, workload_key(record))
    if allowed and (change := moved_on(record, snapshot)):
        left = departure(record, snapshot)
        code = EXIT_CODES.get(left.phase if left else Phase.SUPERSEDED, EXIT_CODES[Phase.TARGET_LOST])
        return Outcome(record, code, f"the result is not recorded: {change}")

    def appended(latest: Record) -> Json | None:
        if latest.status.final:
            return None
        if len(latest.spec.attestations) >= MAX_ATTESTATIONS:
            raise ExplainedError(f"record {latest.metadata.name} holds its limit of {MAX_ATTESTATIONS} attestations")
        return {"attestations": [entry.to_json() for entry in (*latest.spec.attestations, attestation)]}

    record = await amend_record(client, record, appended)
    if record.status.final:
        return too_late(record, attestation)
    record = await follow_record(connection, record, is_answered, deadline)
    if is_answered(record):
        return weighed(record, attestation)
    return Outcome(record, EXIT_WAIT_TIMEOUT, "the result is stored, but no operator weighed it before --timeout")


def weighed(record: Record, attestation: Attestation) -> Outcome:
    phase = record.status.phase
    if phase == Phase.SUCCEEDED and attestation.result == "Failed":
        return too_late(record, attestation)
    if phase and record.status.final:
        return Outcome(record, EXIT_CODES[phase])
    if attestation.result == "Passed" and check_state(record, attestation.check) == "Passed":
        return Outcome(record, 0, f"check {attestation.check} passed; the record is still open")
    raise ExplainedError(f"the result of check {attestation.check} is stored, but the operator did not count it")
