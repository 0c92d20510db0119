"""What is known about a record and its workload at one moment. The other parts of an explanation are worded from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from release_observer.api.base import whole_second
from release_observer.api.configuration import Reach
from release_observer.api.phases import BlockerKind, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.status import Blocker
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster
from release_observer.client.session.live_workload import moved_on
from release_observer.client.session.records import is_stored
from release_observer.configuration.stored import StoredChange, changes_for
from release_observer.diagnosis.health import Outage, outage
from release_observer.history.releases import Release, is_adoption, release_of, rollback_target
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

# The blockers that a ConfigMap or Secret can bring about.
_FROM_CONFIGURATION = (
    *(BlockerKind.CRASH_LOOP, BlockerKind.OUT_OF_MEMORY, BlockerKind.PROBE),
    *(BlockerKind.CONTAINER_CONFIG, BlockerKind.VOLUME),
)


class Serving(NamedTuple):
    """The available Pods of one revision."""

    revision: int | None
    available: int
    images: tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Facts:
    record: Record
    cluster: Cluster
    now: datetime
    # The workload's releases, oldest first.
    releases: Sequence[Release] = ()
    # Whether the user may read the workload. Its snapshot is None if not, or if it is gone.
    live: bool = False
    snapshot: Snapshot | None = None
    # The Events about its Pods, and why each node that is not Ready is not.
    warnings: Sequence[WarningEvent] = ()
    unready_nodes: Mapping[str, str] = field(default_factory=dict)
    # What its failing containers last wrote, if that was asked for.
    logs: Sequence[str] = ()
    # The changes of configuration in the workload's namespace, newest first.
    configuration: Sequence[StoredChange] = ()
    # The records of its set's members. Only a failed Job needs them.
    set_records: Sequence[Record] = ()

    @property
    def is_job(self) -> bool:
        return KINDS[self.record.spec.target.kind].runs_to_completion

    @cached_property
    def release(self) -> Release:
        return release_of(self.record, self.releases)

    @cached_property
    def current(self) -> bool | None:
        """Whether the workload still has this release. None if that is not known."""
        if self.live:
            return not moved_on(self.record, self.snapshot)
        return self.record.status.holds(ConditionType.CURRENT)

    @cached_property
    def outage(self) -> Outage | None:
        """Only if the release has rolled out, and is still the current one. Before that, its verdict says it."""
        snapshot = self.snapshot
        if snapshot is None or not self.current:
            return None
        # With no record, it has rolled out for all we know, unless an earlier release still serves.
        unrecorded = not is_stored(self.record) and not any(map(snapshot.is_available, snapshot.old_pods))
        if unrecorded or self.record.status.phase == Phase.SUCCEEDED:
            return outage(snapshot, self.unready_nodes, self.warnings)
        return None

    @property
    def down(self) -> str | None:
        return self.outage.message if self.outage else None

    @cached_property
    def blockers(self) -> list[Blocker]:
        """The record's blockers, and those of an outage that it does not know of. The active ones come first."""
        stored = self.record.status.blockers
        known = {(each.kind, each.name) for each in stored if each.active}
        # An outage is diagnosed afresh at each look, so its blockers have no past of their own.
        fresh = [
            each.model_copy(update={"first_seen_time": whole_second(self.outage.since)})
            for each in (self.outage.blockers if self.outage else ())
            if self.outage and (each.kind, each.name) not in known
        ]
        again = {(each.kind, each.name) for each in fresh}
        return [*fresh, *(each for each in stored if (each.kind, each.name) not in again)]

    @property
    def ailing_pods(self) -> list[Pod]:
        """The release's Pods that are not ready or keep restarting, the most restarted first."""
        if not (self.snapshot and self.current and (self.outage or any(each.active for each in self.blockers))):
            return []
        ailing = (pod for pod in self.snapshot.pods if pod.active and (pod.ready_since is None or pod.restarted))
        return sorted(ailing, key=lambda pod: (-pod.restarts, pod.name))

    @property
    def serving(self) -> list[Serving] | None:
        """The available Pods now, by revision, newest first."""
        if self.snapshot is None:
            return [] if self.live else None
        snapshot = self.snapshot
        pods = [pod for pod in (*snapshot.pods, *snapshot.old_pods) if snapshot.is_available(pod)]
        counts = [
            (revision, sum(snapshot.revision_of(pod) is revision for pod in pods)) for revision in snapshot.revisions
        ]
        known = [Serving(revision.number, count, revision.template.images) for revision, count in counts[::-1] if count]
        unknown = len(pods) - sum(entry.available for entry in known)
        return known + ([Serving(None, unknown, ())] if unknown else [])

    @property
    def rollback_target(self) -> Record | None:
        return rollback_target(self.record, self.releases)

    @property
    def changes(self) -> list[StoredChange]:
        """The changes of configuration that the workload used, up to the end of this release. Newest first."""
        target, later = self.record.spec.target, self.releases[::-1]
        own = release_of(self.record, self.releases)
        successors = [each for each in takewhile(lambda each: each is not own, later) if each.reached_workload]
        end = successors[-1].start if successors and self.current is False and own in later else None
        return [
            each
            for each in changes_for((target.kind, target.name), self.configuration)
            if end is None or each.release_set.metadata.creation_timestamp < end
        ]

    @property
    def suspect(self) -> StoredChange | None:
        """The change of configuration that may be why its Pods fail: the last, if no rollout has succeeded since."""
        pods = self.snapshot.pods if self.snapshot and self.current else ()
        containers = [each for pod in pods if pod.active and pod.trouble for each in pod.trouble.containers]
        crashing = any(each.exits or each.reason == "CreateContainerConfigError" for each in containers)
        blocked = any(each.kind in _FROM_CONFIGURATION for each in words.telling_blockers(self.record))
        if not (crashing or blocked or self.down) or not (changes := self.changes):
            return None
        last, start, target = changes[0], self.record.metadata.creation_timestamp, self.record.spec.target
        loaded = last.result_for((target.kind, target.name)) in (Reach.LOADED, Reach.RESTARTED)
        if (
            loaded
            and last.release_set.status.phase == Phase.SUCCEEDED
            and start > last.release_set.metadata.creation_timestamp
        ):
            return None
        proofs = (each for each in self.releases if each.good and not all(map(is_adoption, each.successes)))
        return None if any(whole_second(last.time) < each.start <= start for each in proofs) else last
