"""The times at which Pods lost readiness by their own fault. A Pod that is ready again shows no trace of them."""

from collections.abc import Container
from datetime import datetime, timedelta
from typing import NamedTuple

from release_observer.diagnosis.faults import unready_containers
from release_observer.workloads.pods import Pod

# For how long losses add up.
MEMORY = timedelta(minutes=5)
_MOST_LOSSES = 512


class ReadinessLoss(NamedTuple):
    pod_uid: str
    ready_since: datetime
    start: datetime
    # None until the Pod is ready again.
    end: datetime | None = None


def note_change(
    losses: tuple[ReadinessLoss, ...], old: Pod, new: Pod, unready_nodes: Container[str]
) -> tuple[ReadinessLoss, ...]:
    """The losses after one change of a Pod. A crash is none: the Pod's status keeps that."""
    if old.up_since and new.trouble and old.restarts == new.restarts:
        containers = unready_containers(new, unready_nodes)
        if containers and all(container.running_since for container in containers):
            start = new.trouble.since
            recent = (loss for loss in losses if (loss.end or loss.start) > start - MEMORY)
            return (*recent, ReadinessLoss(new.uid, old.up_since, start))[-_MOST_LOSSES:]
    if losses and new.ready_since and not old.ready_since:
        # What began as its own fault may have ended as its node's.
        end = new.ready_since if unready_containers(old, unready_nodes) else None
        return tuple(
            loss._replace(end=end or loss.start) if loss.pod_uid == new.uid and loss.end is None else loss
            for loss in losses
        )
    return losses
