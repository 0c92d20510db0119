"""What is wrong with the Pods of the release."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.containers import RECOVERY, container_findings
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.creation import attempt_start
from release_observer.diagnosis.external import node_finding
from release_observer.diagnosis.findings import Finding, unchanged
from release_observer.diagnosis.preparation import preparation_findings
from release_observer.diagnosis.scheduling import scheduling_findings
from release_observer.suggestions import Suggestion
from release_observer.workloads.pods import Pod, Stage, Trouble

# Load balancers take a while to admit a new Pod.
_GATE_PATIENCE = timedelta(seconds=30)
_EXIT_LASTS = timedelta(minutes=5)
_NODE_SILENCE = timedelta(seconds=60)


def own_pod_findings(context: Context) -> Iterator[Finding]:
    # Until a reused revision has its new number, its Pods are those of the earlier attempt.
    if context.snapshot.awaits_number:
        return
    for pod in context.snapshot.pods:
        if pod.active and pod.trouble:
            yield from (replace(found, object=f"Pod/{pod.name}") for found in _diagnose(context, pod, pod.trouble))
        elif pod.active and pod.restarts:
            yield from between_crashes(context, pod)
    yield from _evictions(context)
    yield from exit_findings(context)


def stale_pod_findings(context: Context) -> Iterator[Finding]:
    """A broken Pod of an earlier revision that the controller waits for. Its own fault is not this release's."""
    pod = context.snapshot.stale_pod
    if pod is None or pod.trouble is None or pod.node in context.observations.unready_nodes:
        return
    known = any((blocker.kind, blocker.name) == (BlockerKind.STALE_POD, pod.name) for blocker in context.active)
    # One that is only starting will be replaced as soon as it is ready.
    if known or any(_diagnose(context, pod, pod.trouble)):
        yield Finding(
            BlockerKind.STALE_POD,
            pod.name,
            f"Pod {pod.name} of an earlier revision is not ready; "
            f"the {context.kind.name} waits for it and will not replace it",
            f"Delete it: {Suggestion.DELETE_POD.stored(context.snapshot.workload.key.namespace, name=pod.name)}",
            f"Pod/{pod.name}",
        )


def _diagnose(context: Context, pod: Pod, trouble: Trouble) -> Iterator[Finding]:
    if pod.node and pod.node in context.observations.unready_nodes:
        # The Pod's status is as old as the node's last word.
        yield node_finding(context, pod.node)
    elif trouble.stage is Stage.UNSCHEDULED:
        yield from scheduling_findings(context, trouble)
    elif trouble.stage is Stage.STARTING:
        # One that the cluster is ending fails its probes through no fault of its own.
        yield from () if pod.disruption else container_findings(context, pod, trouble)
    elif trouble.stage is Stage.WITHHELD and trouble.awaited:
        yield from _readiness_gates(context, trouble)
    elif trouble.stage is Stage.PREPARING:
        yield from preparation_findings(context, pod, trouble)
    elif pod.node and context.clock.reached(trouble.since + _NODE_SILENCE):
        # Its kubelet has never spoken of it, or the node controller has overruled a kubelet that has gone quiet.
        yield node_finding(context, pod.node)


def _readiness_gates(context: Context, trouble: Trouble) -> Iterator[Finding]:
    if context.clock.reached(trouble.since + _GATE_PATIENCE):
        for gate in trouble.awaited:
            yield Finding(
                BlockerKind.PROBE,
                gate,
                f"the containers are ready, but the readiness gate {gate} is not True",
                "Check the controller that sets this condition, often a load balancer's, and its health check.",
            )


def between_crashes(context: Context, pod: Pod) -> Iterator[Finding]:
    """Keeps a crash active while its Pod is briefly ready, as it is between restarts without a readiness probe."""
    crashes = [blocker for blocker in context.active if blocker.last_failure]
    if crashes and pod.ready_since and not context.clock.reached(pod.ready_since + RECOVERY):
        yield from map(unchanged, crashes)


def exit_findings(context: Context) -> Iterator[Finding]:
    """Pods that ended by themselves. Each is a crash until a Pod that came later has stayed up."""
    for pod in context.observations.exited:
        if pod.trouble and (ended := pod.own_exit):
            later = (other for other in context.snapshot.pods if other.active and other.created >= ended.time)
            up = min((other.up_since for other in later if other.up_since), default=ended.time + _EXIT_LASTS)
            if not context.clock.reached(min(up, ended.time + _EXIT_LASTS) + RECOVERY):
                found = container_findings(context, pod, pod.trouble)
                yield from (replace(finding, object=f"Pod/{pod.name}") for finding in found if finding.exits)


def _evictions(context: Context) -> Iterator[Finding]:
    """Pods that their node evicted or rejected. Each is a blocker until a replacement is ready."""
    snapshot = context.snapshot
    failed = [(pod, pod.trouble) for pod in snapshot.pods if pod.trouble and pod.trouble.stage is Stage.FAILED]
    known = [blocker for blocker in context.active if blocker.kind == BlockerKind.EVICTED]
    if snapshot.current is None or not (failed or known):
        return
    active = [pod for pod in snapshot.pods if pod.active]
    wanted = snapshot.current.desired if context.kind.has_replica_sets else 1
    if len(active) >= wanted and all(pod.ready_since for pod in active):
        return
    made_good = max((pod.created for pod in active if pod.ready_since), default=None)
    start = attempt_start(context.observations, snapshot.current)
    for pod, trouble in failed:
        if trouble.since >= start and (made_good is None or made_good < trouble.since):
            yield eviction_finding(context, pod, trouble)
    if not failed:
        # StatefulSets and DaemonSets delete a failed Pod at once.
        yield from (unchanged(blocker) for blocker in known if made_good is None or made_good < blocker.last_seen_time)


def eviction_finding(context: Context, pod: Pod, trouble: Trouble) -> Finding:
    name, hint = None if trouble.reason == "Evicted" else trouble.reason, _eviction_hint(context, pod, trouble)
    return Finding(BlockerKind.EVICTED, name, trouble.message or trouble.reason, hint, f"Pod/{pod.name}")


def _eviction_hint(context: Context, pod: Pod, trouble: Trouble) -> str:
    if trouble.reason == "DeadlineExceeded":
        return "The Pod ran for longer than its activeDeadlineSeconds. Raise that, or find out what it waited for."
    if pod.evicted_for_own_use:
        return (
            "The Pod used more memory or disk than it asks for. Raise its requests and limits, or lower what it uses."
        )
    if trouble.reason != "Evicted":
        return "The node rejected or ended the Pod. Check its free resources, and that the template does not pin it."
    template = context.snapshot.workload.template
    hint = "Relieve the node, or set requests and limits that cover what the Pod uses."
    if trouble.shared_resources:
        return hint
    if template.without_requests:
        hint += (
            f" No requests or limits are set for {', '.join(template.without_requests)}: such Pods are evicted first."
        )
    elif template.without_memory_limit:
        hint += f" No memory limit is set for {', '.join(template.without_memory_limit)}."
    return hint
