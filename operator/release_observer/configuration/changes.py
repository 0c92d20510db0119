"""A change of one ConfigMap or Secret, and which containers are older than it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from release_observer.api.base import whole_second
from release_observer.api.configuration import ConfigurationChange, Reach
from release_observer.configuration.contents import Content, Source
from release_observer.configuration.users import User
from release_observer.documents import Json
from release_observer.workloads.node_clock import NodeClock, container_statuses

# A start is in whole seconds, and a node's clock is known only to a second.
_DOUBT = timedelta(seconds=2)
# The results of a workload that a later release looks at again.
UNFINISHED = (Reach.MISSING, Reach.NOT_LOADED, Reach.RESTART_LATER)


class Run(NamedTuple):
    """One start of one container."""

    pod_uid: str
    container: str
    restarts: int


def runs_of(pod: Json) -> Iterator[tuple[Run, datetime]]:
    """The containers that have read their configuration and will not read it again, with when they started."""
    clock, status = NodeClock(pod), pod.get("status", {})
    run_once = {each["name"] for each in pod["spec"].get("initContainers") or () if not each.get("restartPolicy")}
    for entry in container_statuses(status):
        state = entry.get("state") or {}
        done = entry["name"] in run_once and (state.get("terminated") or {}).get("exitCode") == 0
        if (run := state.get("terminated" if done else "running")) is not None:
            started = clock.read(run.get("startedAt")) or clock.created
            yield Run(pod["metadata"]["uid"], entry["name"], entry.get("restartCount", 0)), started


@dataclass(frozen=True, slots=True)
class Write:
    """How things stood just before a command wrote or deleted the object."""

    time: datetime
    # None if it may not be read.
    content: Content | None
    # The containers that had started, which no clock is needed to tell.
    running: frozenset[Run]
    # The namespace's workloads, by kind and name.
    users: Mapping[tuple[str, str], User]

    def came_after(self, run: Run, started: datetime) -> bool:
        return run in self.running or started <= self.time - _DOUBT


@dataclass(frozen=True)
class Change:
    source: Source
    # As it is now. None if it may not be read.
    content: Content | None
    # This command's, oldest first.
    writes: Sequence[Write] = ()
    # What earlier releases stored about the object.
    earlier: Sequence[ConfigurationChange] = ()
    # When the command began.
    began: datetime | None = None

    @property
    def unreadable(self) -> bool:
        return self.content is None or any(write.content is None for write in self.writes)

    @cached_property
    def effective(self) -> list[Write]:
        """The writes before which the object's data was not what it is now, or may not have been."""
        return [write for write in self.writes if self.unreadable or self._differs(write)]

    @cached_property
    def keys(self) -> frozenset[str]:
        """Those that this command has left different."""
        return self._keys_since(self.writes[0]) if self.writes else frozenset()

    @property
    def created(self) -> bool:
        first = self.writes[0].content if self.writes else None
        return first is not None and not first.exists

    @property
    def was_immutable(self) -> bool:
        """A kubelet stops watching such an object, so it misses one that takes its place."""
        return any(write.content and write.content.immutable for write in self.effective)

    def keys_for(self, user: tuple[str, str]) -> frozenset[str]:
        """Every key of which one of the workload's containers may have another value."""
        own = (key for write in self.writes for key in self._keys_since(write))
        return frozenset({*own, *(key for each in self.unfinished_for(user) for key in self._stored_keys(each))})

    def unfinished_for(self, user: tuple[str, str]) -> list[ConfigurationChange]:
        """The earlier changes that had not reached the workload."""
        return [
            each
            for each in self.earlier
            if any((entry.kind, entry.name) == user and entry.result in UNFINISHED for entry in each.users)
        ]

    def missed_now(self, run: Run, started: datetime) -> frozenset[str]:
        """The keys that this command has changed since the container started."""
        first = next((write for write in self.writes if write.came_after(run, started)), None)
        return self._keys_since(first) if first else frozenset()

    def had_to_await(self, started: datetime) -> bool:
        """Whether a container that requires the object has waited for this command to create it."""
        return self.created and len(self.writes) == 1 and self.began is not None and started >= whole_second(self.began)

    def missed_earlier(self, user: tuple[str, str], run: Run, started: datetime) -> frozenset[str]:
        # A start in the very second of an earlier change is after it, if it is after this command's write.
        if self.writes and not self.writes[0].came_after(run, started):
            return frozenset()
        later = (each for each in self.unfinished_for(user) if started <= each.time)
        return frozenset(key for each in later for key in self._stored_keys(each))

    def _differs(self, write: Write) -> bool:
        before, now = write.content, self.content
        return bool(before and now and (before.exists != now.exists or before.differing_keys(now)))

    def _keys_since(self, write: Write) -> frozenset[str]:
        return write.content.differing_keys(self.content) if write.content and self.content else frozenset()

    def _stored_keys(self, stored: ConfigurationChange) -> frozenset[str]:
        unlisted = self.content.keys if stored.omitted_keys and self.content else ()
        return frozenset({*stored.keys, *unlisted})
