"""The automatic proof: what a release's Pods must show, beyond being ready, for a record without settleSeconds."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from release_observer.api.base import whole_second
from release_observer.api.status import Clocks, Lapse
from release_observer.diagnosis.containers import liveness_failures
from release_observer.diagnosis.observations import exited_pods
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.liveness import LivenessProbe
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

UP_SECONDS = 10
LONGEST_PROBATION_SECONDS = 120
# A liveness probe that takes longer to run for the first time is left to the watch after success.
_LATEST_PROBE_SECONDS = 60
_REPLACED_WITHIN = timedelta(minutes=5)
# Timestamps are cut to whole seconds, so what they date may have happened this much later.
ROUNDING = timedelta(seconds=1)


class Wait(NamedTuple):
    """One thing that the proof waits for."""

    until: datetime
    # Such as "Pod web-1 to have been ready for 10 s".
    what: str
    # When a Pod that is on probation last failed.
    lapse: datetime | None = None


class Proof(NamedTuple):
    # What it waits for longest. None if there is no Pod.
    wait: Wait | None
    # The Pods that are still on probation.
    suspects: tuple[Pod, ...]


def prove(lapses: Sequence[Lapse], snapshot: Snapshot, evidence: Evidence, complete_since: datetime) -> Proof:
    waits = probation(lapses, snapshot)
    witness = first_witness(snapshot, evidence.warnings, complete_since)
    wait = max(filter(None, (witness, *waits.values())), key=lambda each: each.until, default=None)
    suspects = tuple(pod for pod in snapshot.pods if pod.uid in waits and waits[pod.uid].until > snapshot.time)
    latest = max(filter(None, (waits[pod.uid].lapse for pod in suspects)), default=None)
    return Proof(wait and wait._replace(lapse=latest), suspects)


def track_lapses(earlier: Clocks, snapshot: Snapshot, evidence: Evidence) -> tuple[Lapse, ...]:
    """For each of the release's Pods that has failed by its own fault: when last, and its longest run. Latest first."""
    active = {pod.uid: pod for pod in snapshot.pods if pod.active}
    falls = [(lapse.pod_uid, lapse.time, lapse.up_seconds) for lapse in earlier.lapses]
    falls += [(uid, crash.time, crash.seconds) for uid, pod in active.items() if (crash := pod.last_crash)]
    falls += [
        (loss.pod_uid, loss.start, int((loss.start - loss.ready_since).total_seconds()))
        for loss in evidence.readiness_losses
    ]
    for ended in filter(None, (pod.own_exit for pod in exited_pods(snapshot, evidence.evicted_pods))):
        # Its replacement answers for a Pod that is not restarted.
        heirs = (pod for pod in active.values() if ended.time <= pod.created <= ended.time + _REPLACED_WITHIN)
        falls += [(pod.uid, ended.time, ended.seconds) for pod in heirs]
    if earlier.settling:
        # Containers that were ready at completion, and have become so since, were unready while nobody saw it.
        start, known = earlier.settling.start_time, {uid for uid, _, _ in falls}
        counted = whole_second(earlier.cohort.time if earlier.cohort else start)
        for pod in active.values():
            since = pod.containers_since or pod.ready_since
            if pod.uid not in known and pod.created < counted and since and start < since:
                falls.append((pod.uid, since, 0))
    merged: dict[str, tuple[datetime, int]] = {}
    for uid, time, seconds in falls:
        if uid in active:
            latest, longest = merged.get(uid, (time, 0))
            merged[uid] = max(time, latest), min(max(seconds, longest), LONGEST_PROBATION_SECONDS)
    ordered = sorted(merged.items(), key=lambda item: (item[1], item[0]), reverse=True)
    return tuple(Lapse(pod_uid=uid, time=time, up_seconds=seconds) for uid, (time, seconds) in ordered)


def probation(lapses: Sequence[Lapse], snapshot: Snapshot) -> dict[str, Wait]:
    """By UID, the waits for the ready Pods that have failed. Each must stay up twice as long as it ever did."""
    pods = {pod.uid: pod for pod in snapshot.pods}
    waits = {}
    for lapse in lapses:
        pod = pods[lapse.pod_uid]
        if pod.up_since:
            seconds = min(max(2 * lapse.up_seconds, UP_SECONDS), LONGEST_PROBATION_SECONDS)
            crash = pod.last_crash
            fault = f"exited with code {crash.code}" if crash and crash.time >= lapse.time else "lost readiness"
            fault = "replaces one that exited" if lapse.time <= pod.created and not crash else fault
            until = max(pod.up_since, lapse.time) + ROUNDING + timedelta(seconds=seconds)
            waits[pod.uid] = Wait(
                until, f"Pod {pod.name}, which {fault}, to have stayed up for {seconds} s", lapse.time
            )
    return waits


def first_witness(snapshot: Snapshot, warnings: Sequence[WarningEvent], complete_since: datetime) -> Wait | None:
    """The wait for the Pod that will be the first to have stayed ready and passed its liveness probes."""
    best: Wait | None = None
    for since, pod in sorted(_ready_pods(snapshot), key=lambda entry: entry[0]):
        # A Pod that was seen ready within its timestamp's second was ready by then.
        ready = min(since + ROUNDING, complete_since) if since <= complete_since else since + ROUNDING
        wait = Wait(ready + timedelta(seconds=UP_SECONDS), f"Pod {pod.name} to have been ready for {UP_SECONDS} s")
        if best and best.until <= wait.until:
            break
        probes = snapshot.workload.template.liveness
        wait = max(
            [wait, *(each for probe in probes for each in _probe_waits(pod, since, probe, warnings, wait.until))]
        )
        best = min(best or wait, wait)
    return best


def _ready_pods(snapshot: Snapshot) -> Iterator[tuple[datetime, Pod]]:
    return ((pod.up_since, pod) for pod in snapshot.pods if pod.active and pod.up_since)


def _probe_waits(
    pod: Pod, up_since: datetime, probe: LivenessProbe, warnings: Sequence[WarningEvent], end: datetime
) -> Iterator[Wait]:
    """`end` is when the Pod's proof would end without the probe."""
    subject = f"the liveness probe of container {probe.container} in Pod {pod.name}"
    if probe.initial_delay + probe.period + probe.timeout <= _LATEST_PROBE_SECONDS:
        begins = (pod.started or up_since) + timedelta(seconds=probe.initial_delay)
        begins = max(begins, up_since) if probe.deferred else begins
        has_run = begins + ROUNDING + timedelta(seconds=probe.period + probe.timeout)
        end = max(end, has_run)
        yield Wait(has_run, f"{subject} to have run")
    if failures := liveness_failures(pod, probe.container, warnings):
        first, last = failures
        to_kill = max(probe.period, probe.timeout) * probe.failure_threshold + probe.timeout
        # A container that is being killed can stay ready for its grace period, and is not probed meanwhile.
        may_be_dying = (last - first + ROUNDING).total_seconds() >= probe.period * (probe.failure_threshold - 1)
        outlived = last + ROUNDING + _bounded(to_kill + may_be_dying * probe.grace)
        # A probe that fails now and then, and never kills, must not hold the release for ever.
        yield Wait(min(outlived, end + _bounded(to_kill + probe.grace)), f"{subject}, which has failed, to recover")


def _bounded(seconds: int) -> timedelta:
    return timedelta(seconds=min(seconds, LONGEST_PROBATION_SECONDS))
