"""Slim, immutable projections of workloads, their revisions and Events. Pods are in pods.py."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from release_observer.api.names import GROUP
from release_observer.documents import Json
from release_observer.workloads.kind import Kind
from release_observer.workloads.templates import Template

_POD_CONTROLLER_VERSIONS = ("apps/v1", "batch/v1")
# Far enough from the limits of datetime that adding any number of seconds in an int32 cannot overflow.
_EARLIEST, _LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)


class WorkloadKey(NamedTuple):
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.kind}/{self.name}"


# A list is sorted by name, so the revisions and the records of one workload come together.
shared_key = lru_cache(maxsize=256)(WorkloadKey)


@dataclass(frozen=True, slots=True)
class Report:
    """A status condition of a workload or ReplicaSet."""

    reason: str
    message: str
    time: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Workload:
    kind: Kind = field(repr=False)
    key: WorkloadKey
    uid: str
    created: datetime | None
    generation: int
    observed_generation: int
    deleting: bool
    template: Template
    # A resourceVersion at which this attempt had begun. The cache keeps the earliest that it has seen.
    template_version: int = field(compare=False)
    # Likewise the time of a write, where the API server notes one.
    template_time: datetime | None = field(default=None, compare=False)
    selector: str
    # Only the project's own labels and annotations.
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    min_ready_seconds: int
    # The controller's counters. Only `updated` is limited to the present template.
    desired: int
    total: int
    updated: int
    available: int
    # A DaemonSet's Pods on nodes that it no longer counts as desired.
    misscheduled: int = 0

    # RollingUpdate, Recreate or OnDelete. Surge and unavailability are numbers of Pods.
    strategy: str
    max_surge: int = 0
    max_unavailable: int = 1
    paused: bool = False
    partition: int = 0
    first_ordinal: int = 0
    # Whether one unready Pod stops the controller from touching any other.
    ordered: bool = False
    progress_deadline_seconds: int | None = None
    progressing: Report | None = None
    # The revision that the workload itself names: a Deployment's number, a StatefulSet's revision name.
    revision_marker: str | None = None
    # The revision that a StatefulSet last rolled out whole.
    completed_revision: str | None = None
    # How a workload that runs to completion ended, once it has.
    ending: Report | None = None
    # Whether it is one run of a schedule, as a CronJob's Job is, and so no release.
    recurring: bool = False
    # The workload in whose place this one serves: a Rollout's workloadRef, or the target of Flagger's primary.
    takes_over: WorkloadKey | None = None
    # The workload that holds its template, and which generation of that the controller has seen. See `kinds.join`.
    template_source: WorkloadKey | None = None
    observed_source_generation: str | None = None
    # What only its own kind's snapshot reads.
    details: object = None

    @property
    def observed(self) -> bool:
        return self.observed_generation >= self.generation

    @property
    def reports_complete(self) -> bool:
        """The controller's claim, which is necessary and never enough."""
        return self.observed and not self.deleting and self.desired == self.total == self.updated == self.available


def template_edited(before: Workload, after: Workload) -> bool:
    """Whether a new attempt began between two states of one workload.

    An upgrade of Kubernetes can change a template, but not the generation. A kind without revisions has one attempt.
    """
    changed = after.generation != before.generation and not after.template.same_as(before.template)
    return changed and after.kind.revisions is not None


def same_attempt(before: Workload, after: Workload) -> bool:
    """Whether two states are certainly of one attempt. Across a missed generation, a template may leave and return."""
    gap = after.generation - before.generation
    adjacent = gap in (0, 1) or after.kind.revisions is None
    return after.uid == before.uid and adjacent and not template_edited(before, after)


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """A ReplicaSet or ControllerRevision."""

    kind: str
    name: str
    uid: str
    workload: WorkloadKey
    workload_uid: str
    created: datetime
    number: int
    template: Template
    # Its Pods' value of the label controller-revision-hash.
    pod_label: str | None = None
    # A DaemonSet's count of template edits when it made this revision.
    template_generation: str | None = None
    # Later revisions of the same attempt, which an upgrade of Kubernetes made the controller write.
    twins: tuple["Revision", ...] = ()

    # The rest is known only of a ReplicaSet.
    former_numbers: tuple[int, ...] = ()
    # For an owner whose own template gets no defaults from the API server.
    undefaulted_template: Template | None = None
    observed: bool = True
    desired: int = 0
    total: int = 0
    available: int = 0
    create_failure: Report | None = None


@dataclass(frozen=True, slots=True)
class WarningEvent:
    object_kind: str
    object_name: str
    object_uid: str
    reason: str
    message: str
    first_time: datetime
    last_time: datetime
    # The container, as in "spec.containers{app}".
    field_path: str = ""
    # Orders Events within one second.
    sequence: int = 0


@dataclass(frozen=True, slots=True)
class Settings:
    """The project's own labels and annotations on a namespace."""

    labels: Mapping[str, str]
    annotations: Mapping[str, str]


def parse_time(text: str | None) -> datetime | None:
    return min(max(datetime.fromisoformat(text), _EARLIEST), _LATEST) if text else None


def version_of(metadata: Json) -> int:
    """0 for an object that has not been stored, as in a dry run."""
    return int(metadata.get("resourceVersion") or 0)


def own_keys(mapping: Mapping[str, str] | None) -> dict[str, str]:
    return {key: value for key, value in (mapping or {}).items() if key.startswith(f"{GROUP}/")}


def controller_reference(metadata: Json) -> Json | None:
    return next((owner for owner in metadata.get("ownerReferences") or () if owner.get("controller")), None)


def controller_of(metadata: Json) -> Json | None:
    """A Pod's controlling owner, if it is a built-in one: other projects have kinds named StatefulSet too."""
    owner = controller_reference(metadata)
    return owner if owner and owner["apiVersion"] in _POD_CONTROLLER_VERSIONS else None


def find_condition(body: Json, kind: str) -> Json | None:
    return next((entry for entry in body.get("status", {}).get("conditions") or () if entry["type"] == kind), None)


def project_warning(body: Json) -> WarningEvent:
    involved, metadata = body["involvedObject"], body["metadata"]
    first = body.get("firstTimestamp") or body.get("eventTime") or metadata["creationTimestamp"]
    last = (body.get("series") or {}).get("lastObservedTime") or body.get("lastTimestamp") or first
    return WarningEvent(
        object_kind=involved.get("kind", ""),
        object_name=involved.get("name", ""),
        object_uid=involved.get("uid", ""),
        reason=body.get("reason", ""),
        message=body.get("message", "")[:4096],
        first_time=datetime.fromisoformat(first),
        last_time=datetime.fromisoformat(last),
        field_path=involved.get("fieldPath", ""),
        sequence=int(metadata["resourceVersion"]),
    )
