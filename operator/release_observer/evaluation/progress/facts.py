"""The facts about a bound release that is still the workload's own: its Pods, clocks, pause, checks and blockers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from release_observer.api.phases import BlockerKind, Phase
from release_observer.api.record import Record
from release_observer.api.status import (
    MAX_LAPSES,
    Baseline,
    Binding,
    Blocker,
    Clocks,
    Cohort,
    Pause,
    Replicas,
    Settling,
    Verification,
)
from release_observer.diagnosis.blockers import deactivate, diagnose
from release_observer.diagnosis.faults import obstacles
from release_observer.diagnosis.grace import GracePeriod
from release_observer.diagnosis.health import diagnose_probation
from release_observer.diagnosis.observations import Observations, exited_pods
from release_observer.evaluation.progress import clocks, pauses, proof, stall_clock
from release_observer.evaluation.progress.acceptance import track_verification
from release_observer.evaluation.progress.artifact import verify_artifact
from release_observer.evaluation.progress.completion import Shortfall, is_allowed, shortfall, track_cohort
from release_observer.evaluation.progress.deadlines import Deadlines, compute_deadlines
from release_observer.evaluation.progress.no_replicas import MeantZero, meant_zero
from release_observer.evaluation.progress.proof import Wait
from release_observer.evaluation.verdict import Claim, Evidence
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot


@dataclass(frozen=True, slots=True, kw_only=True)
class RolloutState:
    record: Record
    binding: Binding
    baseline: Baseline | None
    snapshot: Snapshot
    # The workload that serves in this one's place.
    served_by: WorkloadKey | None
    replicas: Replicas
    artifact: Claim
    # What it lacks, if only nodes are to blame for that. The record may not allow it.
    shortfall: Shortfall | None
    # Complete, or lacking no more than the record allows.
    done: bool
    # Why it may succeed without a Pod.
    meant_zero: MeantZero | None
    # Done, with enough Pods and the right images.
    rolled_out: bool
    # The deliberate pause that keeps it from finishing, as the reason of the phase Paused.
    hold: str | None
    pause: Pause | None
    # The slow start or stop that it waits for, if no more than the weather blocks it.
    grace: GracePeriod | None
    # What the automatic proof waits for longest, once it has rolled out.
    proof: Wait | None
    clocks: Clocks
    deadlines: Deadlines
    verification: Verification | None
    blockers: tuple[Blocker, ...]
    # When time alone could change anything else.
    changes_at: tuple[datetime | None, ...]

    def passed(self, deadline: datetime | None) -> bool:
        return deadline is not None and deadline <= self.snapshot.time

    @property
    def settled(self) -> bool:
        return self.rolled_out and (self.deadlines.settle is None or self.passed(self.deadlines.settle))

    @property
    def keeps_failing(self) -> bool:
        """Whether a Pod that is on probation has run the release out of time. Its moments of readiness lift nothing."""
        lapse = self.proof.lapse if self.proof else None
        overdue = self.record.status.phase in (Phase.STALLED, Phase.TIMED_OUT)
        ends = (end for end in (self.deadlines.stall, self.deadlines.budget) if end and self.passed(end))
        return lapse is not None and any(overdue or end <= lapse for end in ends)

    @property
    def wake_at(self) -> datetime | None:
        moments = (*self.deadlines, *self.changes_at)
        return min((moment for moment in moments if moment and not self.passed(moment)), default=None)


def examine(
    record: Record, binding: Binding, baseline: Baseline | None, snapshot: Snapshot, evidence: Evidence
) -> RolloutState:
    spec, status, workload, now = record.spec, record.status, snapshot.workload, snapshot.time
    earlier, replicas = status.clocks or Clocks(), count_replicas(snapshot)
    artifact = verify_artifact(spec.intent, snapshot)
    earlier = clocks.track_observation(earlier, workload, now)
    # A check that ran while old Pods still answer could pass on the previous release.
    needs_checks = spec.acceptance is not None and status.verification is None
    draining = [pod for pod in snapshot.old_pods if needs_checks and _may_still_serve(pod, now)]

    observations = Observations(
        snapshot,
        binding.time,
        earlier.unobserved_time,
        evidence.warnings,
        evidence.unready_nodes,
        earlier.progress.time if earlier.progress else None,
        exited_pods(snapshot, evidence.evicted_pods),
    )
    complete = snapshot.complete and binding.revision is not None
    if complete and not draining:
        blockers, diagnosis_time = deactivate(status.blockers, now), None
    else:
        blockers, diagnosis_time = diagnose(observations, status.blockers)

    cohort = track_cohort(earlier.cohort, snapshot, evidence.unready_nodes)
    lacking = shortfall(snapshot, None if _newcomer_may_be_broken(blockers) else cohort, evidence.unready_nodes)
    done = complete or (binding.revision is not None and is_allowed(lacking, spec, snapshot))
    serving = workload.desired if complete else replicas.available
    zero = meant_zero(record, snapshot, evidence)
    enough = serving >= spec.min_available_replicas or workload.kind.runs_to_completion or zero is not None
    sound = artifact.holds is not False
    settling, interrupted = _track_settling(record, snapshot, evidence, blockers, cohort, done and enough and sound)
    lapses = proof.track_lapses(earlier, snapshot, evidence) if _needs_proof(record, snapshot) else ()
    wait = None
    if settling and _needs_proof(record, snapshot):
        wait, suspects = proof.prove(lapses, snapshot, evidence, settling.start_time)
        settling = settling.model_copy(update={"end_time": wait.until if wait else settling.start_time})
        if suspects and complete and not draining:
            blockers = diagnose_probation(observations, status.blockers, suspects)
    rolled_out = sound and ((done and enough) or settling is not None) and evidence.served_by is None

    hold = None if rolled_out else snapshot.hold
    if hold:
        pause: Pause | None = pauses.present_pause(record, snapshot, evidence.hold_start)
    else:
        pause = pauses.end_if_over(status.pause, snapshot, now)

    grace = stall_clock.granted_wait(record, snapshot, blockers)
    idle = (done and not settling and not draining) or (workload.desired == 0 and workload.observed)
    idle |= evidence.served_by is not None or (snapshot.step is not None and not obstacles(blockers))
    progress = None
    if not hold and not idle:
        last = None if interrupted else earlier.progress
        quiet_since = max(filter(None, (evidence.watching_since, evidence.last_turnover)), default=None)
        progress = stall_clock.track_progress(record, last, snapshot, blockers, grace, quiet_since)
    running = clocks.track_pause(earlier, bool(hold or (snapshot.step and snapshot.step.is_timed)), now).model_copy(
        update={"progress": progress, "settling": settling, "lapses": lapses[:MAX_LAPSES], "cohort": cohort}
    )

    settle_deadline = compute_deadlines(record, running).settle
    checks_begin = needs_checks and rolled_out and not draining and (settle_deadline or now) <= now
    if checks_begin:
        running = running.model_copy(update={"settling": None, "lapses": (), "progress": None if done else progress})
    verification = track_verification(record, binding, now) if status.verification or checks_begin else None
    return RolloutState(
        record=record,
        binding=binding,
        baseline=baseline,
        snapshot=snapshot,
        served_by=evidence.served_by,
        replicas=replicas,
        artifact=artifact,
        shortfall=lacking,
        done=done,
        meant_zero=zero,
        rolled_out=rolled_out,
        hold=hold,
        pause=pause,
        grace=grace,
        proof=wait,
        clocks=running,
        deadlines=compute_deadlines(record, running, pause if hold else None, verification, workload),
        verification=verification,
        blockers=blockers,
        changes_at=(
            snapshot.changes_at,
            diagnosis_time,
            progress.granted_time if progress else None,
            *(pod.deletion_deadline for pod in draining),
        ),
    )


def count_replicas(snapshot: Snapshot) -> Replicas:
    workload, available = snapshot.workload, sum(map(snapshot.is_available, snapshot.pods))
    return Replicas(
        desired=workload.desired,
        updated=sum(pod.active for pod in snapshot.pods),
        # For a Job, the Pods that have succeeded.
        available=workload.available if workload.kind.runs_to_completion else available,
        old_available=sum(map(snapshot.is_available, snapshot.old_pods)),
        old_terminating=sum(pod.terminating for pod in snapshot.old_pods),
    )


def _may_still_serve(pod: Pod, now: datetime) -> bool:
    """On a dead node a Pod stays terminating for ever, long after it has left its Services."""
    return pod.terminating and (pod.ready_since is not None or now < (pod.deletion_deadline or now))


def _newcomer_may_be_broken(blockers: Sequence[Blocker]) -> bool:
    # A node is not Ready for a while after it joins.
    return any(blocker.active and blocker.kind != BlockerKind.NODE_NOT_READY for blocker in blockers)


def _needs_proof(record: Record, snapshot: Snapshot) -> bool:
    begun_checks = record.status.verification is not None
    return record.spec.settle_seconds is None and not begun_checks and not snapshot.workload.kind.runs_to_completion


def _track_settling(
    record: Record,
    snapshot: Snapshot,
    evidence: Evidence,
    blockers: Sequence[Blocker],
    cohort: Cohort | None,
    rolled_out: bool,
) -> tuple[Settling | None, bool]:
    """The settle clock, and whether it has just stopped with nothing of the release's own in the way."""
    spec, status = record.spec, record.status
    if spec.settle_seconds == 0 or status.verification or snapshot.workload.kind.runs_to_completion:
        return None, False
    fresh = clocks.start_settling(snapshot) if rolled_out else None
    earlier = status.clocks.settling if status.clocks else None
    if earlier is None or verify_artifact(spec.intent, snapshot).holds is False:
        return fresh, False
    if clocks.is_upset(earlier, cohort.time if cohort else earlier.start_time, snapshot, evidence, blockers):
        # Pods that are all back lack only the controller's count of them, which needs a moment.
        back = count_replicas(snapshot).available >= snapshot.workload.desired
        return fresh, fresh is None and back and not obstacles(blockers)
    continued = clocks.continue_settling(earlier, snapshot, spec.min_available_replicas)
    return continued or fresh, continued is None
