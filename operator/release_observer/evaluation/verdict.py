"""What the rules read, and what they answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeVarTuple

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.diagnosis.readiness_losses import ReadinessLoss
from release_observer.workloads.objects import WarningEvent, WorkloadKey
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Attempt, Snapshot

Subjects = TypeVarTuple("Subjects")


@dataclass(frozen=True, slots=True)
class Evidence:
    # None if the workload does not exist.
    snapshot: Snapshot | None
    # The templates that the operator has lately watched on this workload, oldest first.
    attempts: Sequence[Attempt] = ()
    # When another record first saw the workload's present hold.
    hold_start: datetime | None = None
    warnings: Sequence[WarningEvent] = ()
    unready_nodes: Mapping[str, str] = field(default_factory=dict)
    # Since when the engine has watched without a gap.
    watching_since: datetime | None = None
    # When it last saw one of the workload's Pods come or go.
    last_turnover: datetime | None = None
    # The workload's other records, and its Pods that have lately ended by their own fault and may be gone by now.
    other_records: Sequence[Record] = ()
    evicted_pods: Sequence[Pod] = ()
    readiness_losses: Sequence[ReadinessLoss] = ()
    # The workload that serves in this one's place.
    served_by: WorkloadKey | None = None
    # The autoscaler that can wake a workload without Pods. Only a live read looks for one.
    waker: str | None = None


class Verdict(NamedTuple):
    phase: Phase
    # For a record, a VerdictReason.
    reason: str
    # Without what is serving, which is added to every message.
    message: str


class Claim(NamedTuple):
    """A condition, before it gets its type and time. Its message is stored as it is."""

    holds: bool | None
    reason: str
    message: str


def first_verdict(rules: Iterable[Callable[[*Subjects], Verdict | None]], *subjects: *Subjects) -> Verdict | None:
    return next(filter(None, (rule(*subjects) for rule in rules)), None)
