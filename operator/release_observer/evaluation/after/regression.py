"""When a release's own faults have cost enough availability to count as a regression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from release_observer.diagnosis import readiness_losses
from release_observer.diagnosis.faults import unready_containers
from release_observer.diagnosis.observations import exited_pods
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.containers import ContainerStatus
from release_observer.workloads.pods import Pod, Trouble
from release_observer.workloads.snapshot import Snapshot, belongs_to

# For how many seconds all the Pods may be out. A third of them may be out for three times as long.
_CRASHED_SECONDS = 8
_UNREADY_SECONDS = 20
# What a new Pod may take to start, unless its probes allow more.
_LONGEST_START = timedelta(minutes=5)
_FEWEST_RESTARTS = 3
# The engine keeps no more evicted Pods than this.
_MOST_EVICTIONS = 16


@dataclass(frozen=True, slots=True)
class Window:
    """A release's Pods, seen from within the time after its success."""

    snapshot: Snapshot
    evidence: Evidence
    start: datetime
    # The sum of the restart counts at the start.
    restarts: int
    # Whether it succeeded without Pods, so that none has yet shown that it can start.
    untried: bool

    @property
    def evicted(self) -> list[Pod]:
        """The Pods that were evicted for their own use since the start."""
        revision = self.snapshot.current
        pods = {pod.uid: pod for pod in (*self.evidence.evicted_pods, *self.snapshot.pods) if pod.evicted_for_own_use}
        return [
            pod
            for pod in pods.values()
            if revision and belongs_to(pod, revision) and pod.trouble and pod.trouble.since >= self.start
        ]

    @property
    def exited(self) -> list[Pod]:
        pods = exited_pods(self.snapshot, self.evidence.evicted_pods)
        return [pod for pod in pods if pod.own_exit and pod.own_exit.time >= self.start]

    def restarts_until(self, end: datetime) -> int:
        """At most how many restarts since the start were of Pods whose last crash was before `end`."""
        active = [pod for pod in self.snapshot.pods if pod.active]
        crashed = (pod for pod in active if pod.last_crash and self.start <= pod.last_crash.time <= end)
        return min(sum(pod.restarts for pod in active) - self.restarts, sum(pod.restarts for pod in crashed))


def regression_time(window: Window) -> datetime | None:
    """When the faults that the Pods show now were, or will be, a regression. None if they show none."""
    desired = window.snapshot.workload.desired
    if desired == 0:
        return None
    moments = list(_budget_spent(window, desired))
    # A Pod that exits and is replaced counts as a restart.
    exits = [pod.own_exit.time for pod in window.exited if pod.own_exit]
    restarts = max(window.restarts_until(window.snapshot.time), 0) + len(exits)
    if restarts >= max(desired + 1, _FEWEST_RESTARTS) or len(exits) >= _MOST_EVICTIONS:
        moments.append(max([*exits, *(pod.last_crash.time for pod in window.snapshot.pods if pod.last_crash)]))
    evictions = sorted(pod.trouble.since for pod in window.evicted if pod.trouble)
    needed = min(math.ceil(desired / 3), _MOST_EVICTIONS)
    return min([*moments, *evictions[needed - 1 : needed]], default=None)


def _budget_spent(window: Window, desired: int) -> Iterator[datetime]:
    """Each Pod that is out spends a budget of `desired`, at its own rate. The earliest result is when it runs out."""
    outages = []
    for pod in window.snapshot.pods:
        containers = unready_containers(pod, window.evidence.unready_nodes)
        costs = [cost for entry in containers if pod.trouble and (cost := _cost(window, pod, pod.trouble, entry))]
        if costs:
            since, seconds = min(costs)
            outages.append((max((since - window.start).total_seconds(), 0), 1 / seconds))
    rate, offset = 0.0, -_spent_earlier(window) if outages else 0.0
    for began, pace in sorted(outages):
        rate, offset = rate + pace, offset + began * pace
        yield window.start + timedelta(seconds=max((desired + offset) / rate, began))


def _spent_earlier(window: Window) -> float:
    """What the recent losses of readiness that are over have spent of that budget."""
    own = {pod.uid for pod in window.snapshot.pods}
    since = max(window.start, window.snapshot.time - readiness_losses.MEMORY)
    ended = ((loss.start, loss.end) for loss in window.evidence.readiness_losses if loss.end and loss.pod_uid in own)
    return sum(max((end - max(start, since)).total_seconds(), 0) for start, end in ended) / _UNREADY_SECONDS


def _cost(window: Window, pod: Pod, trouble: Trouble, container: ContainerStatus) -> tuple[datetime, int] | None:
    """Since when the container's own fault has kept its Pod out, and how many seconds of that are tolerated."""
    running = container.running_since
    if container.exits:
        since = trouble.since if pod.restarts > 1 else max(trouble.since, container.exits[0].time)
        return since, _UNREADY_SECONDS if running else _CRASHED_SECONDS
    if running is None:
        # Where the same template has started before, a failing pull or a missing Secret is the cluster's doing.
        blocked = window.untried and container.reason not in ("ContainerCreating", "PodInitializing")
        return (trouble.since, _UNREADY_SECONDS) if blocked else None
    if trouble.lost_readiness(container):
        return trouble.since, _UNREADY_SECONDS
    allowed, revision = _LONGEST_START, window.snapshot.current
    if revision and running <= window.start and not window.untried:
        # Whole seconds do not show whether it was ready at the success. If not, it needs no longer than the rollout.
        allowed = min(allowed, window.start - revision.created)
    return running + max(allowed, timedelta(seconds=container.patience)), _UNREADY_SECONDS
