"""The state that one diagnosis passes to each of its parts."""

from collections.abc import Sequence
from functools import cached_property

from release_observer.api.status import Blocker
from release_observer.diagnosis.findings import Clock
from release_observer.diagnosis.observations import Observations
from release_observer.suggestions import Suggestion
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod


class Context:
    """The observations, the record's earlier blockers, and the clock that notes when to look again."""

    def __init__(self, observations: Observations, previous: Sequence[Blocker]) -> None:
        self.observations = observations
        self.snapshot = observations.snapshot
        self.clock = Clock(observations.snapshot.time)
        self.kind = observations.snapshot.workload.kind
        self.previous = previous
        self.active = [blocker for blocker in previous if blocker.active]

    @cached_property
    def _events(self) -> dict[str, list[WarningEvent]]:
        by_uid: dict[str, list[WarningEvent]] = {}
        for event in self.observations.warnings:
            by_uid.setdefault(event.object_uid, []).append(event)
        return by_uid

    def events(self, pod: Pod) -> Sequence[WarningEvent]:
        """The Pod's Events, matched by UID: a StatefulSet gives a new Pod the name of the one before."""
        return self._events.get(pod.uid, ())

    def blockers_from_events(self, pod: Pod, kind: str, name: str | None = None) -> list[Blocker]:
        """The active blockers that this Pod's Events may have given before they expired."""
        return [
            blocker
            for blocker in self.active
            if blocker.kind == kind and name in (None, blocker.name) and pod.created <= blocker.last_seen_time
        ]

    def log_command(self, container: str, *, previous: bool = False) -> str:
        """The command that prints a container's log. It names no Pod, so that it works after one is replaced."""
        current, key = self.snapshot.current, self.snapshot.workload.key
        pods = [f"{key.kind.lower()}/{key.name}"]
        if current and self.kind.has_replica_sets:
            pods = [f"replicaset/{current.name}"]
        elif current and current.pod_label:
            pods = ["-l", f"controller-revision-hash={current.pod_label}"]
        logs = Suggestion.LAST_LOGS if previous else Suggestion.LOGS
        return logs.stored(key.namespace, pods=pods, container=container)
