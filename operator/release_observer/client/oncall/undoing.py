"""Whether a set's rollback has anything to restore, as far as its records tell."""

from collections.abc import Iterable

from release_observer.api.names import CREATED_BY_LABEL, READ_ONLY_LABEL, UNCHANGED_ANNOTATION
from release_observer.api.phases import ConditionType
from release_observer.api.reasons import ConditionReason
from release_observer.api.record import Record
from release_observer.workloads.kinds import KINDS


def changed_template(record: Record) -> bool:
    """Whether the record's own release changed the workload's Pod template."""
    if UNCHANGED_ANNOTATION in record.metadata.annotations or READ_ONLY_LABEL in record.metadata.labels:
        return False
    # Only a command that saw the write knows. Of any other record, a rollout that was already over says no.
    saw_write = record.metadata.labels.get(CREATED_BY_LABEL) in ("apply", "run", "rollback")
    complete = record.status.condition(ConditionType.ROLLOUT_COMPLETE)
    return saw_write or complete is None or complete.reason != ConditionReason.ALREADY_ROLLED_OUT


def can_be_undone(members: Iterable[Record]) -> bool:
    """True if the set replaced a workload's template, and every workload of which it did still has the set's."""
    replacing = [
        record
        for record in members
        if not KINDS[record.spec.target.kind].runs_to_completion and changed_template(record)
        if record.status.change and record.status.change.previous_revision
    ]
    return bool(replacing) and all(each.status.holds(ConditionType.CURRENT) is not False for each in replacing)
