"""Why the Pods of a Job have failed. They are replaced and not restarted, so the cause is in Pods that have ended."""

from collections.abc import Iterator
from dataclasses import replace

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.containers import RECOVERY, container_findings
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.findings import Finding, unchanged
from release_observer.workloads.pods import Pod, Stage


def ended_pod_findings(context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    if snapshot.hold:
        return
    for pod in snapshot.pods:
        if not pod.active and (snapshot.failure or not _is_made_good(context, pod)):
            yield from (replace(finding, object=f"Pod/{pod.name}") for finding in _cause(context, pod))


def last_known_causes(context: Context) -> Iterator[Finding]:
    """What was wrong last. A Job that fails deletes the Pods that were still running, and the evidence with them."""
    latest = max((blocker.last_seen_time for blocker in context.previous), default=None)
    for blocker in context.active or [blocker for blocker in context.previous if blocker.last_seen_time == latest]:
        if blocker.active or context.snapshot.time - blocker.last_seen_time <= RECOVERY * 2:
            yield unchanged(blocker)


def _cause(context: Context, pod: Pod) -> Iterator[Finding]:
    if pod.trouble and pod.trouble.stage is Stage.FAILED:
        # The node's eviction or rejection is diagnosed as for any other kind.
        return
    if pod.disruption:
        yield Finding(
            BlockerKind.EVICTED,
            pod.disruption,
            f"the cluster ended the Pod ({pod.disruption}) before its work was done",
            "Run the Job again. A podFailurePolicy that ignores DisruptionTarget keeps this from using up its retries.",
        )
    elif pod.trouble:
        yield from container_findings(context, pod, pod.trouble)


def _is_made_good(context: Context, failed: Pod) -> bool:
    """Whether a later Pod has succeeded, or has run for long enough to have got past the same failure."""
    for pod in context.snapshot.pods:
        if pod.created > failed.created and not pod.disruption:
            succeeded = pod.finished and pod.trouble is None
            if succeeded or (pod.active and pod.ready_since and context.clock.reached(pod.ready_since + RECOVERY)):
                return True
    return False
