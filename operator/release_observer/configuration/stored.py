"""The changes of configuration that release sets hold, for reruns and for a workload's history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from release_observer.api.configuration import ConfigurationChange, Reach
from release_observer.api.phases import Phase
from release_observer.api.release_set import ReleaseSet
from release_observer.configuration.changes import UNFINISHED
from release_observer.configuration.contents import Source
from release_observer.configuration.result import listed


@dataclass(frozen=True, slots=True)
class StoredChange:
    release_set: ReleaseSet
    source: Source
    change: ConfigurationChange

    @property
    def time(self) -> datetime:
        return self.change.time

    @property
    def unfinished(self) -> bool:
        """Whether the release ended before the change had reached every workload."""
        return any(each.result in UNFINISHED for each in self.change.users)

    @property
    def failed_restarts(self) -> list[tuple[str, str]]:
        """The workloads that a controller restarted for the change, unless the release succeeded."""
        if self.release_set.status.phase == Phase.SUCCEEDED:
            return []
        return [(each.kind, each.name) for each in self.change.users if each.result == Reach.RESTARTED]

    @property
    def in_brief(self) -> str:
        """As in "ConfigMap/settings: LEVEL, URL"."""
        keys = listed([*self.change.keys, *[""] * (self.change.omitted_keys or 0)])
        return f"{self.source}: {keys}" if keys else str(self.source)

    @property
    def set_name(self) -> str:
        """As commands take it."""
        return f"releaseset/{self.release_set.metadata.name}"

    def result_for(self, workload: tuple[str, str]) -> str | None:
        """None if the workload, given by kind and name, used no changed key."""
        return next((each.result for each in self.change.users if (each.kind, each.name) == workload), None)


def changes_in(sets: Iterable[ReleaseSet]) -> list[StoredChange]:
    """Newest first, without the entries by which a rerun repeats them."""
    found = [
        StoredChange(each, Source(entry.kind, entry.name), entry.configuration)
        for each in sets
        for entry in (*each.spec.objects, *each.spec.deleted)
        if entry.configuration and not entry.configuration.carried_over
    ]
    return sorted(found, key=lambda each: each.time, reverse=True)


def changes_for(workload: tuple[str, str], changes: Sequence[StoredChange]) -> list[StoredChange]:
    return [each for each in changes if each.result_for(workload)]
