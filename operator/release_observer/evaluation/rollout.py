"""The facts about a bound release that is still the workload's own: its Pods, clocks, pause, checks and blockers."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from release_observer.api.base import whole_second
from release_observer.api.record import Record
from release_observer.api.status import Baseline, Binding, Blocker, Clocks, Pause, Replicas, Verification
from release_observer.diagnosis.blockers import deactivate, diagnose
from release_observer.diagnosis.observations import Observations
from release_observer.evaluation import clocks, pauses
from release_observer.evaluation.acceptance import track_verification
from release_observer.evaluation.artifact import verify_artifact
from release_observer.evaluation.verdict import Claim, Evidence
from release_observer.workloads.snapshot import Snapshot


@dataclass(frozen=True, slots=True, kw_only=True)
class Rollout:
    record: Record
    binding: Binding
    baseline: Baseline | None
    snapshot: Snapshot
    replicas: Replicas
    artifact: Claim
    # Complete, with enough Pods and the right images.
    rolled_out: bool
    # The hold that keeps it from finishing.
    hold: str | None
    pause: Pause | None
    clocks: Clocks
    verification: Verification | None
    blockers: tuple[Blocker, ...]
    settle_deadline: datetime | None
    stall_deadline: datetime | None
    budget_deadline: datetime | None
    diagnosis_deadline: datetime | None

    def passed(self, deadline: datetime | None) -> bool:
        return deadline is not None and deadline <= self.snapshot.time

    @property
    def settled(self) -> bool:
        return self.rolled_out and (self.settle_deadline is None or self.passed(self.settle_deadline))

    @property
    def next_deadline(self) -> datetime | None:
        deadlines = (
            self.settle_deadline,
            self.stall_deadline,
            self.budget_deadline,
            self.diagnosis_deadline,
            self.pause.expiry_time if self.hold and self.pause else None,
            self.snapshot.changes_at,
        )
        return min((deadline for deadline in deadlines if deadline and not self.passed(deadline)), default=None)


def examine(
    record: Record, binding: Binding, baseline: Baseline | None, snapshot: Snapshot, evidence: Evidence
) -> Rollout:
    spec, status, workload, now = record.spec, record.status, snapshot.workload, snapshot.time
    earlier = status.clocks or Clocks()
    replicas = count_replicas(snapshot)
    artifact = verify_artifact(spec.intent, snapshot)
    complete = snapshot.complete and binding.revision is not None
    rolled_out = complete and workload.desired >= spec.min_available_replicas and artifact.holds is not False

    must_settle = rolled_out and spec.settle_seconds > 0 and status.verification is None
    settling = clocks.track_settling(earlier.settling, snapshot) if must_settle else None
    settle_deadline = settling.start_time + timedelta(seconds=spec.settle_seconds) if settling else None
    settled = rolled_out and (settle_deadline is None or settle_deadline <= now)

    # A check that ran while old Pods still answer could pass on the previous release.
    draining = spec.acceptance is not None and status.verification is None and replicas.old_terminating > 0
    verifying = status.verification is not None or (spec.acceptance is not None and settled and not draining)
    verification = track_verification(record, binding, now) if verifying else None

    hold = None if rolled_out else snapshot.hold
    if hold:
        pause: Pause | None = pauses.present_pause(record, snapshot, evidence.hold_start)
    else:
        pause = pauses.end_if_over(status.pause, snapshot, now)

    idle = (complete and not must_settle and not draining) or (workload.desired == 0 and workload.observed)
    progress = None if hold or idle else clocks.track_progress(earlier.progress, snapshot)
    unobserved = None if workload.observed else earlier.unobserved_time or whole_second(now)
    running = clocks.track_pause(earlier, hold is not None, now).model_copy(
        update={"progress": progress, "settling": settling, "unobserved_time": unobserved}
    )

    if complete and not draining:
        blockers, diagnosis_deadline = deactivate(status.blockers, now), None
    else:
        scene = Observations(snapshot, binding.time, unobserved, evidence.warnings, evidence.unready_nodes)
        blockers, diagnosis_deadline = diagnose(scene, status.blockers)

    return Rollout(
        record=record,
        binding=binding,
        baseline=baseline,
        snapshot=snapshot,
        replicas=replicas,
        artifact=artifact,
        rolled_out=rolled_out,
        hold=hold,
        pause=pause,
        clocks=running,
        verification=verification,
        blockers=blockers,
        settle_deadline=settle_deadline,
        stall_deadline=clocks.stall_deadline(spec, workload, progress) if progress else None,
        budget_deadline=None if hold else _budget_deadline(record, running, verification),
        diagnosis_deadline=diagnosis_deadline,
    )


def count_replicas(snapshot: Snapshot) -> Replicas:
    return Replicas(
        desired=snapshot.workload.desired,
        updated=sum(pod.active for pod in snapshot.pods),
        available=sum(map(snapshot.is_available, snapshot.pods)),
        old_available=sum(map(snapshot.is_available, snapshot.old_pods)),
        old_terminating=sum(pod.terminating for pod in snapshot.old_pods),
    )


def _budget_deadline(record: Record, running: Clocks, verification: Verification | None) -> datetime:
    deadline = clocks.budget_deadline(record, running)
    if verification and verification.start_time >= deadline:
        # A rollout that finished late still gets its turn at Verifying.
        return verification.start_time + timedelta(seconds=record.spec.timeout_seconds)
    return deadline
