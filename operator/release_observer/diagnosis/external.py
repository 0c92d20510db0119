"""What holds a release up from outside: old Pods, nodes and the controller itself."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.findings import Finding
from release_observer.suggestions import Suggestion
from release_observer.workloads.pods import Pod, Stage
from release_observer.workloads.snapshot import Snapshot

_CONTROLLER_PATIENCE = timedelta(seconds=10)
# The kubelet kills at the deadline, and needs a moment to clean up and say so.
_CLEAN_UP = timedelta(seconds=10)


def controller_findings(context: Context) -> Iterator[Finding]:
    since, key = context.observations.unobserved_since, context.snapshot.workload.key
    if since and context.clock.reached(since + _CONTROLLER_PATIENCE):
        controller = context.kind.custom_controller or "kube-controller-manager"
        yield Finding(
            BlockerKind.CONTROLLER_SILENT,
            None,
            f"the {key.kind} controller has not observed the change",
            f"Check that {controller} is running and has a leader, and read its log for this workload: "
            "a refused update of a revision is reported nowhere else.",
            f"{key.kind}/{key.name}",
        )
    elif _is_idle(context):
        leftover = next((pod.name for pod in context.snapshot.old_pods if pod.finished), None)
        yield Finding(
            BlockerKind.CONTROLLER_IDLE,
            None,
            "no old Pod is running, but the controller has not gone on to create the new ones"
            + (f"; the finished Pod {leftover} kept it from noticing" if leftover else ""),
            f"Any edit of the {key.kind} wakes the controller: "
            + Suggestion.WAKE.stored(key.namespace, name=f"{key.kind.lower()}/{key.name}"),
            f"{key.kind}/{key.name}",
        )


def _is_idle(context: Context) -> bool:
    """Whether a Recreate has stopped half-way. Any leftover Pod keeps the controller from noticing the last exit."""
    snapshot, observations = context.snapshot, context.observations
    workload, current = snapshot.workload, snapshot.current
    if workload.strategy != "Recreate" or not workload.observed or workload.paused or workload.deleting:
        return False
    waiting = workload.desired > 0 and (current is None or current.desired == 0)
    if not waiting or not all(pod.finished for pod in (*snapshot.pods, *snapshot.old_pods)):
        return False
    return context.clock.reached((observations.progress_time or observations.bound_time) + _CONTROLLER_PATIENCE)


def external_findings(context: Context) -> Iterator[Finding]:
    snapshot, unready_nodes = context.snapshot, context.observations.unready_nodes
    for pod in awaited_exits(snapshot):
        if pod.node and pod.node in unready_nodes:
            yield replace(node_finding(context, pod.node), object=f"Pod/{pod.name}")
        if pod.deletion_deadline and context.clock.reached(pod.deletion_deadline + _CLEAN_UP):
            yield _stuck(context, pod)
    if context.kind.replaces_in_place and snapshot.hold is None:
        for pod in snapshot.old_pods:
            if pod.active and pod.ready_since is None and pod.node and pod.node in unready_nodes:
                yield replace(node_finding(context, pod.node), object=f"Pod/{pod.name}")


def awaited_exits(snapshot: Snapshot) -> list[Pod]:
    """The terminating Pods that must be gone before the release can go on."""
    kind = snapshot.workload.kind
    if kind.replaces_in_place:
        pods = (*snapshot.pods, *snapshot.old_pods)
    else:
        pods = snapshot.old_pods if _waits_for_old_pods(snapshot) else ()
    return [pod for pod in pods if pod.deletion_deadline and (not pod.finished or kind.ordinal_names)]


def node_finding(context: Context, node: str) -> Finding:
    reason = context.observations.unready_nodes.get(node)
    message = f"node {node} does not report on the Pod"
    if reason is not None:
        message = f"node {node} is not Ready: {reason}" if reason else f"node {node} is not Ready"
    hint = "Bring the node back"
    if not context.kind.runs_to_completion:
        hint += ", or set maxUnreachable (--max-unreachable) to succeed without such nodes"
    hint += f". Only if the machine is gone for good, remove it: {Suggestion.DELETE_NODE.stored(name=node)}"
    return Finding(BlockerKind.NODE_NOT_READY, node, message, hint)


def _waits_for_old_pods(snapshot: Snapshot) -> bool:
    """Whether terminating Pods hold the release up: under Recreate, or before the acceptance checks."""
    draining = snapshot.workload.strategy == "Recreate" and not snapshot.pods and snapshot.hold is None
    return draining or snapshot.complete


def _stuck(context: Context, pod: Pod) -> Finding:
    namespace = context.snapshot.workload.key.namespace
    message = f"Pod {pod.name} is still terminating after its grace period"
    if pod.node:
        message += f", on node {pod.node}"
    if pod.trouble and pod.trouble.stage is Stage.FINALIZING:
        message += f", with the finalizers {', '.join(pod.trouble.awaited)}"
        hint = "Check the controller that owns the finalizer. Removing it by hand skips that controller's clean-up."
    else:
        hint = (
            "Check the node's kubelet and container runtime. Only once the containers are known to have stopped: "
            + Suggestion.FORCE_DELETE_POD.stored(namespace, name=pod.name)
        )
    return Finding(BlockerKind.STUCK_TERMINATING, pod.node, message, hint, f"Pod/{pod.name}")
