"""Whether a record's release is still the one on its workload."""

from release_observer.api.phases import ConditionType
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.evaluation.identity.binding import target_absent
from release_observer.evaluation.identity.candidate import Candidate
from release_observer.evaluation.identity.supersession import NUMBERED_RULES, is_edited, superseded
from release_observer.evaluation.verdict import Verdict, first_verdict
from release_observer.workloads.snapshot import Attempt, Snapshot


def is_replaced(record: Record) -> bool:
    """Whether the record says that its release was replaced or its workload lost. It is as fresh as the operator."""
    return record.status.holds(ConditionType.CURRENT) is False


def is_retried(record: Record, snapshot: Snapshot) -> bool:
    """A progressive rollout that was aborted can be started again, with the same revision."""
    is_aborted = record.status.reason == VerdictReason.ROLLOUT_ABORTED
    return is_aborted and snapshot.workload.observed and snapshot.failure is None


def departure(record: Record, snapshot: Snapshot | None, attempt: Attempt | None = None) -> Verdict | None:
    """Why the workload no longer has the record's release; None while it does, or may yet get it."""
    if (absence := target_absent(record, snapshot)) or snapshot is None:
        return absence
    candidate, binding = Candidate(record, snapshot, attempt), record.status.binding
    if binding and binding.revision is not None and (verdict := first_verdict(NUMBERED_RULES, candidate)):
        return verdict
    edited = binding is not None and binding.revision is None and is_edited(candidate)
    if edited or is_replaced(record) or (attempt and attempt.replaced):
        return superseded(candidate, VerdictReason.TEMPLATE_CHANGED)
    return None
