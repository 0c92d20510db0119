"""Every deadline of a record. The rules, the commands and the metrics all ask here."""

from datetime import datetime, timedelta
from typing import NamedTuple

from release_observer.api.phases import PAUSE_PHASES, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.spec import Spec
from release_observer.api.status import Clocks, Pause, Settling, Verification
from release_observer.workloads.objects import Workload

_DEFAULT_STALL_SECONDS = 600
# The controller's own report is the better evidence, so it gets a moment to arrive.
_CONTROLLER_GRACE_SECONDS = 5


class Deadlines(NamedTuple):
    """Each is None while its clock is stopped."""

    # The end of timeoutSeconds.
    budget: datetime | None = None
    stall: datetime | None = None
    settle: datetime | None = None
    pause: datetime | None = None

    def ending(self, phase: Phase | None, reason: str | None) -> datetime | None:
        """The one at which a record leaves this phase if nothing else happens."""
        if reason == VerdictReason.SETTLING:
            return self.settle
        if phase == Phase.PAUSED:
            return self.pause
        if phase == Phase.TIMED_OUT:
            return self.stall
        if phase == Phase.PROGRESSING:
            return min(filter(None, (self.stall, self.budget)), default=None)
        unbound = phase in (None, Phase.PENDING) or reason == VerdictReason.GENERATION_PASSED
        return self.budget if unbound or phase == Phase.VERIFYING else None


def compute_deadlines(
    record: Record,
    clocks: Clocks,
    pause: Pause | None = None,
    verification: Verification | None = None,
    workload: Workload | None = None,
) -> Deadlines:
    """`pause` is the one in force, if any. The stall deadline needs the workload."""
    spec = record.spec
    budget = record.metadata.creation_timestamp + timedelta(seconds=spec.timeout_seconds + clocks.paused_seconds)
    if verification and verification.start_time >= budget:
        # A rollout that finished late still gets its turn at Verifying.
        budget = verification.start_time + timedelta(seconds=spec.timeout_seconds)
    stall = None
    if (progress := clocks.progress) and workload:
        seconds = stall_seconds(spec, workload)
        seconds += _CONTROLLER_GRACE_SECONDS if seconds == workload.progress_deadline_seconds else 0
        stall = max(progress.time + timedelta(seconds=seconds), progress.granted_time or progress.time)
    return Deadlines(
        budget=None if pause or clocks.paused_time else budget,
        stall=stall,
        settle=_settled_time(spec, clocks.settling) if clocks.settling else None,
        pause=pause.expiry_time if pause else None,
    )


def stored_deadlines(record: Record) -> Deadlines:
    """What the record alone tells. That leaves out the stall, whose length depends on the workload."""
    status = record.status
    if status.final:
        return Deadlines()
    pause = status.pause if status.phase in PAUSE_PHASES else None
    return compute_deadlines(record, status.clocks or Clocks(), pause, status.verification)


def deadline_time(record: Record) -> datetime | None:
    """status.deadlineTime or, for a record that was stored without it, the latest that it can be."""
    status = record.status
    return status.deadline_time or stored_deadlines(record).ending(status.phase, status.reason)


def stall_seconds(spec: Spec, workload: Workload) -> int:
    return (
        spec.stall_seconds or workload.progress_deadline_seconds or _DEFAULT_STALL_SECONDS + workload.min_ready_seconds
    )


def _settled_time(spec: Spec, settling: Settling) -> datetime | None:
    if spec.settle_seconds is None:
        return settling.end_time
    return settling.start_time + timedelta(seconds=spec.settle_seconds)
