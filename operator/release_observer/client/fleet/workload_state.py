"""What `status` and the board know of one workload at one moment."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Protocol

from release_observer.api.names import UNASSIGNED_OWNER
from release_observer.api.record import Record
from release_observer.client.fleet.packed_sets import PackedSet, SetIndex
from release_observer.client.oncall.present import DELETED, IDLE, UNANSWERED
from release_observer.client.session.connection import Cluster
from release_observer.client.session.lookup import present_release
from release_observer.client.session.records import as_local, is_stored
from release_observer.client.waiting.following import is_overdue
from release_observer.diagnosis.health import Outage, outage
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.one_shot import judge_snapshot
from release_observer.engine.warning_events import WarningIndex
from release_observer.history.attention import Concern, Need, leftover_concern, owner_of, present_concern
from release_observer.history.releases import Release, latest_release, release_of, releases_of
from release_observer.history.stored import load_present
from release_observer.suggestions import Suggestion
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import Settings, WorkloadKey
from release_observer.workloads.snapshot import Snapshot

# The operator takes a moment to answer.
_OPERATOR_LAG = timedelta(seconds=30)


class Place(Protocol):
    """The cluster that a row belongs to. It has a `problem` while its state is unknown."""

    name: str
    flags: Cluster

    @property
    def problem(self) -> str | None: ...
    @property
    def sets(self) -> SetIndex: ...
    def now(self) -> datetime: ...


@dataclass(eq=False, kw_only=True)
class WorkloadState:
    """One workload's name at one moment. Each part is worked out when it is first asked for."""

    cluster: Place
    key: WorkloadKey
    time: datetime
    cache: Cache
    warnings: WarningIndex
    namespace_settings: Settings | None
    stored: Collection[CachedRecord]
    load_history: Callable[[WorkloadKey], list[Release]]

    @cached_property
    def snapshot(self) -> Snapshot | None:
        """None if only its records are left."""
        return self.cache.snapshot(self.key)

    @property
    def releases(self) -> list[Release]:
        """Its whole history, oldest first."""
        return self.load_history(self.key)

    @cached_property
    def _recent(self) -> list[Release]:
        return releases_of(load_present(self.stored))

    @cached_property
    def recorded(self) -> Release | None:
        """The release on the workload, if it has a record."""
        return present_release(self._recent, self.snapshot) if self.snapshot else None

    @cached_property
    def present(self) -> Release | None:
        """The release on the workload. If no operator has judged it, it is judged here, and `is_stored` says so."""
        snapshot, release, cache = self.snapshot, self.recorded, self.cache
        if snapshot is None or (release and release.record.status.phase):
            return release
        warnings, namespace = self.warnings.about(snapshot), self.namespace_settings
        record = as_local(judge_snapshot(snapshot, warnings, cache.unready_nodes, namespace, cache.served_by(self.key)))
        spec = record.spec.model_copy(update={"owner": release.record.spec.owner}) if release else record.spec
        return Release((record.model_copy(update={"spec": spec}),))

    @property
    def record(self) -> Record | None:
        """The record that speaks for the present release."""
        return self.present.record if self.present else None

    @property
    def owner(self) -> str | None:
        """Who must act now: in a pause, the pause's owner."""
        record = self.subject
        return owner_of(record) if record and owner_of(record) != UNASSIGNED_OWNER else self._lasting_owner

    @property
    def owners(self) -> set[str]:
        """Who finds it among their own."""
        return {each for each in (self.owner, self._lasting_owner) if each}

    @cached_property
    def _lasting_owner(self) -> str | None:
        """A change with plain kubectl names no owner, and leaves the workload with the last one that was named."""
        if self.record and self.record.spec.owner != UNASSIGNED_OWNER:
            return self.record.spec.owner
        named = (each.spec.owner for release in reversed(self.releases) for each in release.records)
        return next((each for each in named if each != UNASSIGNED_OWNER), UNASSIGNED_OWNER)

    @property
    def subject(self) -> Record | None:
        """The record of what it needs, or else of its present release."""
        return self.concern.record if self.concern else self.record

    @property
    def release_set(self) -> PackedSet | None:
        """The latest set of which that release is a part."""
        return self._set_of(self.subject)

    def _set_of(self, record: Record | None) -> PackedSet | None:
        return max(self.cluster.sets.holding(release_of(record, self._recent)), default=None) if record else None

    @property
    def images(self) -> Sequence[tuple[str, str]]:
        """Each container's name and image."""
        return self.snapshot.workload.template.images if self.snapshot else ()

    @cached_property
    def running_images(self) -> Sequence[tuple[str, str]]:
        """Those that Pods of earlier revisions still run, as in a rollout that is paused or stuck."""
        snapshot = self.snapshot
        revisions = [snapshot.revision_of(pod) for pod in snapshot.old_pods if pod.active] if snapshot else []
        return sorted({image for each in revisions if each for image in each.template.images} - set(self.images))

    @property
    def names(self) -> list[str]:
        """What a search finds it by, besides its kind, name and images."""
        names = [f"{short}/{self.key.name}" for short in KINDS[self.key.kind].short_names]
        names += [stored.name for stored in self.stored if not stored.read_only]
        return names + ([whole.name] if self.stored and (whole := self.release_set) else [])

    @cached_property
    def outage(self) -> Outage | None:
        snapshot = self.snapshot
        # While an earlier release still serves, the new one's failing Pods are no outage.
        if snapshot is None or any(pod.active and pod.ready_since for pod in snapshot.old_pods):
            return None
        return outage(snapshot, self.cache.unready_nodes, self.warnings.about(snapshot))

    @cached_property
    def concern(self) -> Concern | None:
        """None if it needs nobody."""
        snapshot, found = self.snapshot, []
        if snapshot and (snapshot.workload.desired or snapshot.workload.kind.runs_to_completion):
            # Most workloads that have no record are plainly well, and need not be judged.
            doubtful = self.recorded or self.outage or snapshot.withholding or not snapshot.complete
            if doubtful and (release := self.present):
                found.append(present_concern(release, self.outage, self.time, stored=is_stored(release.record)))
        if self._recent:
            found.append(leftover_concern(latest_release(self._recent), self.time, workload_exists=bool(snapshot)))
        standing = (concern for concern in found if concern and not self._is_overtaken(concern))
        return min(standing, key=lambda concern: concern.urgency, default=None)

    def _is_overtaken(self, concern: Concern) -> bool:
        """The next release's Job often has another name, so only their sets show that it took this one's place."""
        failed_job = concern.need == Need.FAILED and KINDS[self.key.kind].runs_to_completion
        return failed_job and self._set_of(concern.record) in self.cluster.sets.overtaken

    @property
    def label(self) -> str:
        """One word: what it needs, or else its verdict. A workload that asks for no Pods is Idle."""
        if self.concern:
            return self.concern.need
        if self.snapshot and not (self.snapshot.workload.desired or self.snapshot.workload.kind.runs_to_completion):
            return IDLE
        return (self.record.status.phase or UNANSWERED) if self.record else DELETED

    @property
    def next_command(self) -> str:
        """The `explain` line for what it needs, or else for its present release."""
        record = self.subject
        name = (
            f"{self.key.kind.lower()}/{self.key.name}"
            if record is None or record is self.record
            else record.metadata.name
        )
        return Suggestion.EXPLAIN.command(self.cluster.flags, self.key.namespace, name=name)

    @property
    def overdue(self) -> bool:
        """Whether a running operator would have written to one of its records by now."""
        if all(stored.finished for stored in self.stored):
            return False
        records = (record for release in self._recent for record in release.records)
        then = self.time - _OPERATOR_LAG
        return any(record.metadata.creation_timestamp < then and is_overdue(record, then) for record in records)
