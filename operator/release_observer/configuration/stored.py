"""The changes of configuration that release sets hold, for reruns and for a workload's history."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from release_observer.api.configuration import ConfigurationChange, Reach
from release_observer.api.objects import State
from release_observer.api.phases import Phase
from release_observer.api.release_set import ReleaseSet, SetReason
from release_observer.configuration.changes import UNFINISHED
from release_observer.configuration.contents import Source
from release_observer.configuration.result import listed
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WorkloadKey
from release_observer.workloads.snapshot import Snapshot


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


def lacking_configuration(
    release_set: ReleaseSet, results: Collection[Reach] = (Reach.MISSING, Reach.NOT_LOADED)
) -> list[WorkloadKey]:
    """The workloads that the set's changes had not reached when its command ended."""
    spec, namespace = release_set.spec, release_set.metadata.namespace
    changes = (each.configuration for each in (*spec.objects, *spec.deleted) if each.configuration)
    users = (user for change in changes for user in change.users if user.result in results)
    return sorted({WorkloadKey(namespace, user.kind, user.name) for user in users if user.kind in KINDS})


def is_mended(release_set: ReleaseSet, snapshot_of: Callable[[WorkloadKey], Snapshot | None]) -> bool:
    """Whether a set that failed over its configuration needs nobody any more, as after a plain `rollout restart`.

    Its verdict stays: only a command can read what the object now holds.
    """
    spec, status, namespace = release_set.spec, release_set.status, release_set.metadata.namespace
    changes = {entry.key: entry.configuration for entry in (*spec.objects, *spec.deleted) if entry.configuration}
    failing = [each.key for each in status.objects if each.state == State.FAILING]
    if status.reason not in (SetReason.CONFIGURATION_NOT_LOADED, SetReason.OBJECT_FAILING):
        return False
    if not changes or not changes.keys() >= set(failing):
        return False
    for change in changes.values():
        for user in (each for each in change.users if each.result in (Reach.MISSING, Reach.NOT_LOADED)):
            if user.kind not in KINDS:
                return False
            snapshot = snapshot_of(WorkloadKey(namespace, user.kind, user.name))
            pods = [pod for pod in (*snapshot.pods, *snapshot.old_pods) if pod.active] if snapshot else []
            newer = [pod for pod in pods if pod.created > change.time]
            started = snapshot is None or any(pod.ready_since for pod in newer)
            if not (started if user.result == Reach.MISSING else len(newer) == len(pods)):
                return False
    return True
