"""Which attestations count."""

from datetime import datetime
from typing import Literal

from release_observer.api.base import whole_second
from release_observer.api.record import Record
from release_observer.api.spec import Attestation
from release_observer.api.status import Binding, CheckResult, Verification


def counted_attestations(record: Record, binding: Binding, verification: Verification) -> list[Attestation]:
    """The list is append-only, so its length when Verifying began tells the early ones without trusting any clock."""
    return [
        attestation
        for attestation in record.spec.attestations[verification.early_attestations :]
        if (attestation.revision, attestation.revision_uid) == (binding.revision, binding.revision_uid)
    ]


def track_verification(record: Record, binding: Binding, now: datetime) -> Verification:
    verification = record.status.verification or Verification(
        start_time=whole_second(now), early_attestations=len(record.spec.attestations)
    )
    counted = counted_attestations(record, binding, verification)

    def result(name: str) -> Literal["Open", "Passed", "Failed"]:
        results = {attestation.result for attestation in counted if attestation.check == name}
        return "Failed" if "Failed" in results else "Passed" if results else "Open"

    wanted = record.spec.acceptance.checks if record.spec.acceptance else ()
    checks = tuple(CheckResult(name=check.name, result=result(check.name)) for check in wanted)
    return verification.model_copy(update={"checks": checks})
