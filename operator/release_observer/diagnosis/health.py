"""How a release that has rolled out is doing: what its own faults cost, and whether it is down."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from release_observer.api.phases import BlockerKind
from release_observer.api.status import Blocker
from release_observer.diagnosis.blockers import describe, diagnose
from release_observer.diagnosis.containers import RECOVERY, container_findings, restart_finding
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.faults import at_fault, is_own_fault, unready_containers, with_disruptions
from release_observer.diagnosis.findings import Finding, unchanged
from release_observer.diagnosis.merging import merge
from release_observer.diagnosis.observations import Observations, exited_pods
from release_observer.diagnosis.own_pods import between_crashes, eviction_finding, exit_findings
from release_observer.diagnosis.readiness_losses import ReadinessLoss
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

# An evicted Pod's replacement is ready until it has used as much, so its readiness does not end the fault.
_EVICTION_LASTS = timedelta(minutes=5)
_CONTAINER_KINDS = (BlockerKind.CRASH_LOOP, BlockerKind.OUT_OF_MEMORY, BlockerKind.PROBE)
_BRIEFLY = timedelta(seconds=5)
_LONGEST_BACK_OFF = timedelta(minutes=5) + _BRIEFLY


class Outage(NamedTuple):
    """A release that is down."""

    since: datetime
    # Such as "2 of 3 Pods are failing (CrashLoop app)".
    message: str
    blockers: tuple[Blocker, ...]
    # False if the cluster is to blame, as when every Pod's node is dead.
    own_fault: bool


def outage(
    snapshot: Snapshot, unready_nodes: Mapping[str, str] | None = None, warnings: Sequence[WarningEvent] = ()
) -> Outage | None:
    """Whether the present template's release is down now. Ask only about one that has rolled out.

    It is down if half its Pods fail by their own fault, or if no Pod is available and a blocker says why.
    """
    workload, nodes = snapshot.workload, unready_nodes or {}
    if workload.desired == 0 or workload.kind.runs_to_completion:
        return None
    snapshot = with_disruptions(snapshot, warnings)
    active = [pod for pod in snapshot.pods if pod.active]
    failing = [pod for pod in active if at_fault(pod, nodes) or _is_between_crashes(pod, snapshot.time)]
    widely = 2 * len(failing) >= workload.desired
    if not widely and any(pod.ready_since for pod in (*active, *snapshot.old_pods) if pod.active):
        return None
    found, _ = diagnose(
        Observations(snapshot, snapshot.time, None, warnings, nodes, exited=exited_pods(snapshot, ())), ()
    )
    if not (widely or found):
        return None
    state = f"{len(failing)} of {workload.desired} Pods are failing" if widely else "no Pod is available"
    return Outage(
        since=min((pod.trouble.since for pod in failing or active if pod.trouble), default=snapshot.time),
        message=state + (f" ({describe(found[0])})" if found else ""),
        blockers=found,
        own_fault=widely or any(map(is_own_fault, found)),
    )


def diagnose_own_faults(
    observations: Observations, previous: Sequence[Blocker], evicted: Sequence[Pod], losses: Sequence[ReadinessLoss]
) -> tuple[tuple[Blocker, ...], datetime | None]:
    """As `diagnose`, but only what is wrong inside the release's Pods. `evicted` were evicted for their own use."""
    context = Context(observations, previous)
    findings = [*_container_faults(context), *_between_losses(context, losses), *exit_findings(context)]
    for pod in evicted:
        if pod.trouble and not context.clock.reached(pod.trouble.since + _EVICTION_LASTS):
            findings.append(eviction_finding(context, pod, pod.trouble))
    return merge(findings, previous, context.clock.now), context.clock.next_change


def diagnose_probation(
    observations: Observations, previous: Sequence[Blocker], pods: Sequence[Pod]
) -> tuple[Blocker, ...]:
    """Why these Pods, which are ready again, have yet to show that they stay up."""
    context = Context(observations, previous)
    findings = [
        replace(restart_finding(context, pod, pod.restarted), object=f"Pod/{pod.name}")
        for pod in pods
        if pod.restarted and pod.restarted.exits[-1].time >= observations.bound_time
    ]
    earlier = (blocker for blocker in context.active if blocker.kind in _CONTAINER_KINDS and is_own_fault(blocker))
    return merge(findings or [*exit_findings(context), *map(unchanged, earlier)], previous, context.clock.now)


def _container_faults(context: Context) -> Iterator[Finding]:
    for pod in context.snapshot.pods:
        if pod.trouble and unready_containers(pod, context.observations.unready_nodes):
            found = container_findings(context, pod, pod.trouble)
            yield from (replace(finding, object=f"Pod/{pod.name}") for finding in found)
        elif pod.active and pod.last_crash:
            yield from between_crashes(context, pod)


def _between_losses(context: Context, losses: Sequence[ReadinessLoss]) -> Iterator[Finding]:
    """Keeps a failing probe active while a Pod that has lost readiness more than once is briefly ready."""
    counts = Counter(loss.pod_uid for loss in losses)
    for pod in context.snapshot.pods:
        if pod.active and pod.ready_since and counts[pod.uid] > 1:
            probes = context.blockers_from_events(pod, BlockerKind.PROBE)
            if probes and not context.clock.reached(pod.ready_since + RECOVERY):
                yield from map(unchanged, probes)


def _is_between_crashes(pod: Pod, now: datetime) -> bool:
    """Whether a Pod in a crash loop is briefly ready, as it is after each restart without a readiness probe."""
    looping = pod.last_crash is not None and pod.restarts > 1 and now - pod.last_crash.time <= _LONGEST_BACK_OFF
    return looping and pod.ready_since is not None and now - pod.ready_since < _BRIEFLY
