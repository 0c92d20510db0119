"""Whether a release meant its workload to have no Pods. Only a live read shows who wrote the count."""

from typing import NamedTuple

from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.diagnosis.faults import is_own_fault
from release_observer.evaluation.verdict import Evidence
from release_observer.text import clean
from release_observer.workloads.managed_fields import TEMPLATE, entries_of, owns_within
from release_observer.workloads.snapshot import Snapshot


class MeantZero(NamedTuple):
    reason: VerdictReason
    # Such as "helm wrote replicas: 0".
    why: str


def meant_zero(record: Record, snapshot: Snapshot, evidence: Evidence) -> MeantZero | None:
    """None if the workload has Pods, if the record does not accept that it has none, or if nobody meant that."""
    workload = snapshot.workload
    if not record.spec.accept_scaled_to_zero or workload.desired or workload.kind.runs_to_completion:
        return None
    if record.spec.min_available_replicas and any(map(is_own_fault, record.status.blockers)):
        # Taking its Pods away does not mend a release that was seen to fail.
        return None
    if evidence.waker:
        return MeantZero(VerdictReason.AWAITING_DEMAND, f"{clean(evidence.waker, 300)} can wake it")
    if manager := _writer_of_both(snapshot):
        return MeantZero(VerdictReason.SCALED_TO_ZERO, f"{clean(manager, 128)} wrote replicas: 0")
    if record.spec.min_available_replicas == 0:
        return MeantZero(VerdictReason.SCALED_TO_ZERO, "it was scaled to zero")
    return None


def _writer_of_both(snapshot: Snapshot) -> str | None:
    """The field manager that owns the count and was the last to write the template, but for a restart."""
    body, previous, template = snapshot.bodies.get(snapshot.workload.uid), snapshot.previous, snapshot.workload.template
    entries = entries_of(body) if body else []
    counters = {entry.get("manager", "") for entry in entries if owns_within(entry, ("f:spec", "f:replicas"))}
    writers = [entry for entry in entries if owns_within(entry, TEMPLATE)]
    if previous is None or previous.template.unstamped != template.unstamped:
        latest = max((entry.get("time", "") for entry in writers), default="")
        writers = [entry for entry in writers if entry.get("time", "") == latest]
        if any(entry.get("manager", "") not in counters for entry in writers):
            return None
    return min(counters & {entry.get("manager", "") for entry in writers}, default=None)
