"""Time that a Pod template grants for starting and stopping. While it runs, waiting is no fault."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from release_observer.api.base import format_time
from release_observer.diagnosis.external import awaited_exits
from release_observer.workloads.snapshot import Snapshot


class GracePeriod(NamedTuple):
    """A Pod that the rollout waits for, and how long its template lets it take."""

    until: datetime
    pod: str
    # "start" or "stop".
    action: str

    @property
    def message(self) -> str:
        return f"waits for Pod {self.pod} to {self.action}, which its template allows until {format_time(self.until)}"


def grace_period(snapshot: Snapshot) -> GracePeriod | None:
    """The grace period that ends last. It may be over already: compare `until` with the time."""
    return max((*_starts(snapshot), *_stops(snapshot)), default=None)


def _starts(snapshot: Snapshot) -> Iterator[GracePeriod]:
    for pod in snapshot.pods:
        # Only a first run counts, or a container that its startup probe keeps killing would never stall.
        if pod.active and pod.trouble and pod.last_crash is None:
            for container in pod.trouble.containers:
                if container.running_since and container.startup_seconds and not container.ready:
                    until = container.running_since + timedelta(seconds=container.startup_seconds)
                    yield GracePeriod(until, pod.name, "start")


def _stops(snapshot: Snapshot) -> Iterator[GracePeriod]:
    for pod in awaited_exits(snapshot):
        if pod.deletion_deadline and not pod.finished:
            yield GracePeriod(pod.deletion_deadline, pod.name, "stop")
