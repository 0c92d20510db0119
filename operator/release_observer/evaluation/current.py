"""Whether a record's release is still the one on its workload."""

from release_observer.api.phases import ConditionType
from release_observer.api.record import Record
from release_observer.evaluation.binding import replacement, superseded, target_absent
from release_observer.evaluation.verdict import Verdict
from release_observer.workloads.snapshot import Snapshot


def is_replaced(record: Record) -> bool:
    """Whether the record says that its release was replaced or its workload lost. It is as fresh as the operator."""
    return record.status.holds(ConditionType.CURRENT) is False


def departure(record: Record, snapshot: Snapshot | None) -> Verdict | None:
    """Why the workload no longer has the record's release; None while it does, or may yet get it."""
    binding = record.status.binding
    if (absence := target_absent(record, snapshot)) or snapshot is None:
        return absence
    reason = (binding and replacement(binding, snapshot)) or (is_replaced(record) and "TemplateChanged")
    return superseded(binding, snapshot, reason) if reason else None
