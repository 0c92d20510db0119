"""Everything that a diagnosis may look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Observations:
    """The inputs of a diagnosis. The snapshot's present template is the record's release, and its time is now."""

    snapshot: Snapshot
    # When the record was bound. The release itself can be older than that.
    bound_time: datetime
    # When the record was first seen waiting for the controller to observe the workload, if it still is.
    unobserved_since: datetime | None
    # Warning Events about the workload, its revisions and its Pods, oldest first.
    warnings: Sequence[WarningEvent]
    # Nodes that are not Ready, with the reason. Empty when the operator may not read nodes.
    unready_nodes: Mapping[str, str]
    # When the rollout last made progress, if that is known.
    progress_time: datetime | None = None
    # The result of `exited_pods`.
    exited: Sequence[Pod] = ()


def exited_pods(snapshot: Snapshot, gone: Sequence[Pod]) -> list[Pod]:
    """The release's Pods that were meant to serve, and ended by themselves. Some controllers delete those at once."""
    if snapshot.workload.kind.runs_to_completion:
        return []
    pods = {pod.uid: pod for pod in (*gone, *snapshot.pods) if pod.finished and pod.own_exit}
    return [pod for pod in pods.values() if snapshot.is_own(pod)]
