"""One view of a workload, in the same shape for every kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from release_observer.documents import Json
from release_observer.workloads.objects import Report, Revision, Workload
from release_observer.workloads.pods import Pod


class DeliveryStep(NamedTuple):
    """A part of a progressive rollout during which no Pod is meant to change."""

    # Such as "the AnalysisRun web-2".
    description: str
    # Whether its length is part of the plan, so that it does not count against the record's budget.
    is_timed: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    time: datetime
    workload: Workload
    revisions: tuple[Revision, ...]
    # The revision that the controller uses for the present template, once there is one.
    current: Revision | None
    # Pods of that revision and of the others. Both include terminating and finished ones.
    pods: tuple[Pod, ...]
    old_pods: tuple[Pod, ...]
    # Whether the workload, the revision and the Pods all agree that the present template has rolled out.
    complete: bool
    # How many of the Pods that the workload counts as available may be terminating.
    overcounted: int = 0
    # The deliberate pause that the rollout has reached, as the reason of the phase Paused.
    hold: str | None = None
    # Whether the spec keeps the release from some Pods. While it does, a hold counts as unbroken.
    withholding: bool = False
    # When the controller last noted a pause or a resume, which may have happened while nobody watched.
    hold_changed: datetime | None = None
    # The controller's own reports, if they name the current revision. They may be left from an earlier use of it.
    deadline_exceeded: Report | None = None
    completion_reported: datetime | None = None
    # Whether the controller says that the current revision has not been complete since its rollout began.
    reports_unfinished: bool = False
    # A broken Pod of another revision that the controller waits for and will not replace.
    stale_pod: Pod | None = None
    # For a progressive rollout: whether it has passed all its steps, and the one that it waits for.
    promoted: bool = True
    step: DeliveryStep | None = None
    # Why the controller will not act on the spec.
    objection: str | None = None
    # Why it failed, as a Job or a progressive rollout can.
    failure: Report | None = None
    # When time alone will change this snapshot.
    changes_at: datetime | None = None
    # By UID, the workload and its revisions as a live read returned them. Empty in a snapshot from the cache.
    bodies: Mapping[str, Json] = field(default_factory=dict, compare=False, repr=False)

    @property
    def previous(self) -> Revision | None:
        """The newest revision other than the current one."""
        return next((revision for revision in reversed(self.revisions) if revision is not self.current), None)

    @property
    def newest_number(self) -> int:
        return max((revision.number for revision in self.revisions), default=0)

    @property
    def awaits_number(self) -> bool:
        """Whether the template has no revision yet, or an old one that a rollback is about to renumber."""
        return self.current is None or not 0 < self.current.number == self.newest_number

    @property
    def present_number(self) -> int:
        """The number that the present template has, or is about to get."""
        return self.newest_number + self.awaits_number

    @property
    def numbered(self) -> Revision | None:
        """The current revision, once its number is certain to be this attempt's."""
        return self.current if self.workload.observed and not self.awaits_number else None

    @property
    def may_be_reused(self) -> bool:
        """Whether the current revision may have served an earlier attempt."""
        current = self.current
        if current is None:
            return False
        if self.awaits_number or self.was_reused(current):
            return True
        # Where no history is kept, revisions created in one second could have come in either order.
        tied = any(other is not current and other.created == current.created for other in self.revisions)
        return tied and current.pod_label is not None and self._has_vacant_number()

    def _has_vacant_number(self) -> bool:
        """A revision that is renumbered leaves one behind."""
        taken = {each.number for revision in self.revisions for each in (revision, *revision.twins)}
        return len(taken) < max(taken)

    @property
    def pods_postdate_template(self) -> bool:
        """Whether the Pods were seen after this attempt began, which a view from the caches has to show.

        After A, B, A a lagging cache still has the first A's healthy Pods, while a DaemonSet counts the ones that B
        is terminating as updated and available.
        """
        if self.workload.kind.revisions is None:
            return True
        workload = self.workload
        # Versions of different kinds compare only while they share one etcd, so the timestamps must agree.
        later = (pod for pod in (*self.pods, *self.old_pods) if pod.version > workload.template_version)
        times = (time for pod in later for time in (pod.created, pod.ready_since, pod.deletion_deadline) if time)
        return workload.desired == 0 or any(time >= (workload.template_time or time) for time in times)

    def revision_of(self, pod: Pod) -> Revision | None:
        return next((revision for revision in self.revisions if belongs_to(pod, revision)), None)

    def is_own(self, pod: Pod) -> bool:
        return self.current is not None and belongs_to(pod, self.current)

    def available_time(self, pod: Pod) -> datetime | None:
        return available_time(pod, self.workload)

    def is_available(self, pod: Pod) -> bool:
        return is_available(pod, self.workload, self.time)

    def was_reused(self, revision: Revision) -> bool:
        """Whether it was renumbered. Of a ControllerRevision, only being older than a lower number shows that."""
        return bool(revision.former_numbers) or any(
            other.number < revision.number and other.created > revision.created for other in self.revisions
        )


@dataclass(frozen=True, slots=True)
class Attempt:
    """One template, watched without a gap from `first_generation` on."""

    first_generation: int
    # The view in which it was complete or, if there was none, the last one.
    snapshot: Snapshot
    last_generation: int
    # Whether the controller called it complete at any time.
    reported_complete: bool = False
    # Whether the edit that brought the template was seen.
    seen_to_begin: bool = False
    # Whether another template was seen to follow, or the workload to go.
    replaced: bool = False
    deleted: bool = False
    # The last view before it ended, even if it had been complete.
    last_snapshot: Snapshot | None = None

    def spans(self, uid: str | None, generation: int | None) -> bool:
        workload = self.snapshot.workload
        within = generation is not None and self.first_generation <= generation <= self.last_generation
        return uid == workload.uid and (within or workload.kind.revisions is None)


def belongs_to(pod: Pod, revision: Revision) -> bool:
    if revision.pod_label is None:
        return pod.owner_uid == revision.uid
    return pod.revision_label == revision.pod_label or any(belongs_to(pod, twin) for twin in revision.twins)


def available_time(pod: Pod, workload: Workload) -> datetime | None:
    if not pod.active or pod.ready_since is None:
        return None
    return pod.ready_since + timedelta(seconds=workload.min_ready_seconds)


def is_available(pod: Pod, workload: Workload, now: datetime) -> bool:
    moment = available_time(pod, workload)
    # Without minReadySeconds a node's clock must not matter.
    return moment is not None and (workload.min_ready_seconds == 0 or moment <= now)
