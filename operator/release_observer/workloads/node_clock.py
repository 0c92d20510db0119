"""Reads the times in a Pod's status, whatever its node's clock says."""

from datetime import UTC, datetime, timedelta

from release_observer.documents import Json
from release_observer.workloads.objects import find_condition, parse_time

# Leaves room to add any number of seconds that a spec can hold.
_LATEST_TIME = datetime(9000, 1, 1, tzinfo=UTC)
NO_SKEW = timedelta()
# Two timestamps in whole seconds can differ by this much although their clocks agree.
_ROUNDING = timedelta(seconds=1)


class NodeClock:
    """Converts the times in a Pod's status, which its node wrote, to the API server's clock.

    The kubelet takes up a Pod just after it is scheduled, so the gap between those two times is the skew. A kubelet
    can also be late, so a clock counts as fast only if it wrote a time that had not come yet.
    """

    def __init__(self, body: Json) -> None:
        metadata, status = body["metadata"], body.get("status", {})
        self.created = datetime.fromisoformat(metadata["creationTimestamp"])
        writes = (entry.get("time", "") for entry in metadata.get("managedFields") or () if "subresource" in entry)
        self.last_write = max(parse_time(max(writes, default=None)) or _LATEST_TIME, self.created)
        self.skew = NO_SKEW
        if started := _readable_time(status.get("startTime")):
            scheduled = self.transition(find_condition(body, "PodScheduled")) or self.created
            gap = started - scheduled
            if gap < -_ROUNDING or (gap > _ROUNDING and self._wrote_the_future(status)):
                self.skew = gap

    def read(self, text: str | None) -> datetime | None:
        """No time in a status can be before the Pod was created, or after the status was written."""
        moment = _readable_time(text)
        if moment is None:
            return None
        return self.created + min(max(moment - self.created - self.skew, NO_SKEW), self.last_write - self.created)

    def at_latest(self, moment: datetime) -> datetime:
        """A skew includes the time that the kubelet took to take up the Pod, so `read` can be early by that much."""
        return self.last_write if self.skew and self.last_write < _LATEST_TIME else moment

    def transition(self, condition: Json | None) -> datetime | None:
        return self.read(condition.get("lastTransitionTime")) if condition else None

    def _wrote_the_future(self, status: Json) -> bool:
        times = [entry.get("lastTransitionTime") for entry in status.get("conditions") or ()]
        for entry in container_statuses(status):
            for state in (*(entry.get("state") or {}).values(), *(entry.get("lastState") or {}).values()):
                times += (state.get("startedAt"), state.get("finishedAt"))
        latest = _readable_time(max(filter(None, (*times, status["startTime"]))))
        return latest is not None and latest > self.last_write + _ROUNDING


def _readable_time(text: str | None) -> datetime | None:
    """None also for the year 0, which Go accepts and Python does not."""
    return None if not text or text.startswith("0000") else datetime.fromisoformat(text)


def container_statuses(status: Json) -> list[Json]:
    return [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]
