"""The ReleaseSet resource: one release of a whole application, with one verdict over its members."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from release_observer.api.base import Count, Model, Name, Reason, Seconds, Text, Time, Uid, rule, schema, unchanged
from release_observer.api.names import API_VERSION, SET_KIND
from release_observer.api.objects import MAX_OBJECTS, ObjectReference, Reports, Result
from release_observer.api.phases import FINAL_PHASES, Phase
from release_observer.api.record import Metadata
from release_observer.api.spec import CountOrPercentage, Intent, Owner, Source, Target, immutable
from release_observer.api.status import Baseline, BaseStatus, Binding, Clocks, Pause, Summary

MAX_MEMBERS = 2000
# A selected member can carry its working state in the set's status, and so takes more room.
MAX_SELECTED = 500
MAX_UNRECORDED = 32
MAX_SKIPPED = 256
MAX_MEMBER_TEXT = 320
MAX_REFUSAL = 4096

_ATOMIC = schema(list_type="atomic")
_MemberText = Annotated[str, Field(max_length=MAX_MEMBER_TEXT)]
_LABEL_KEY = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"
_LabelValue = Annotated[str, Field(pattern=r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$", max_length=63)]


class SetReason(StrEnum):
    """The reasons that only a set or its members have. Otherwise a set has the reason of its worst member."""

    # Pending
    AWAITING_MEMBERS = "AwaitingMembers"
    # Progressing
    AWAITING_PRUNE = "AwaitingPrune"
    OBJECT_WAITING = "ObjectWaiting"
    # Progressing, and then Stalled
    OBJECT_FAILING = "ObjectFailing"
    # Succeeded
    REMOVED = "Removed"
    # Inconclusive
    NO_MEMBERS = "NoMembers"
    ONLY_DELETIONS = "OnlyDeletions"
    UNVERIFIED = "Unverified"
    CONFIGURATION_NOT_LOADED = "ConfigurationNotLoaded"
    TOO_MANY_MEMBERS = "TooManyMembers"
    INVALID_SELECTOR = "InvalidSelector"
    WRITTEN_AFTER_SET = "WrittenAfterSet"
    # Superseded
    ROLLED_BACK_BY_COMMAND = "RolledBackByCommand"
    # TargetLost
    RECORD_DELETED = "RecordDeleted"
    # Refused
    WRITE_REFUSED = "WriteRefused"
    # Failed
    COMMAND_FAILED = "CommandFailed"
    WRITE_NOT_RECORDED = "WriteNotRecorded"


class Witnessed(Model):
    phase: Phase
    """Superseded or TargetLost or, for a Job, Succeeded or Failed."""
    reason: Reason
    """Why, in CamelCase."""
    message: _MemberText
    """Why, in a sentence."""


class MemberReference(Model):
    name: Name
    """The record's name, in the set's own namespace."""
    uid: Uid
    """The record's UID, so that another record of that name cannot answer for it."""
    witnessed: Witnessed | None = None
    """What the command saw before it ended, and the record may miss: that the release was replaced or deleted, or how
    a Job ended that is gone."""


class LabelRequirement(Model):
    key: Annotated[str, Field(pattern=_LABEL_KEY, max_length=317)]
    """The label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How it must relate to the values."""
    values: Annotated[tuple[_LabelValue, ...], Field(max_length=64), _ATOMIC] = ()
    """The values, for In and NotIn."""


class Selector(Model):
    match_labels: Annotated[dict[str, _LabelValue], Field(max_length=32)] | None = None
    """Labels that a member must have."""
    match_expressions: Annotated[tuple[LabelRequirement, ...], Field(max_length=32), _ATOMIC] = ()
    """Further requirements, all of which must hold."""


class SubmissionResult(Model):
    exit_code: int = 0
    """The exit code of the command that made the release."""
    unrecorded: Annotated[tuple[_MemberText, ...], Field(max_length=MAX_UNRECORDED), _ATOMIC] = ()
    """Its writes that got no record, as Kind/name."""
    refusal: Annotated[str, Field(min_length=1, max_length=MAX_REFUSAL)] | None = None
    """The API server's answer to a write that it refused, where no member's record could hold that."""
    not_restored: Annotated[tuple[_MemberText, ...], Field(max_length=MAX_UNRECORDED), _ATOMIC] = ()
    """For a rollback, the workloads that it should have restored and did not, as Kind/name."""
    meant_to_delete: bool | None = None
    """True if deleting was the command's purpose, as it is of kubectl delete and helm uninstall."""


class MemberPause(Model):
    owner: Owner | None = None
    """Who answers for a pause."""
    reason: Text | None = None
    """Why a member may be paused."""
    max_seconds: Seconds | None = None
    """How long a pause may last from its start."""


_SPEC_RULES = [
    *(immutable(field, "set") for field in ("selector", "submission", "source")),
    rule("!(has(self.members) && has(self.selector))", "spec takes members or a selector, not both"),
    rule("!(has(self.objects) && has(self.selector))", "spec takes objects or a selector, not both"),
    rule(
        "!(has(oldSelf.claimed) && oldSelf.claimed) || (has(self.claimed) && self.claimed)",
        "spec.claimed is immutable once it is true: a set is one release, so delete it and create a new one",
    ),
]

# The API server checks every rule at every write, and comparing a long list is half of what storing a status takes.
# No write changes both the spec and the status, so one that changes the status need not be compared.
_STATUS_WRITE = " || ".join(f"!({unchanged(path)})" for path in (".status.message", ".status.summary"))
SET_RULES = [
    {**each, "rule": f"{_STATUS_WRITE} || {each['rule']}", "fieldPath": ".spec"}
    for each in (immutable(field, "set", within=".spec") for field in ("members", "objects", "deleted"))
]


class SetSpec(Model):
    model_config = ConfigDict(json_schema_extra={"x-kubernetes-validations": [*_SPEC_RULES]})

    owner: Owner
    """Who answers for the release. It is also the owner of the records that a selector leads to."""
    members: Annotated[tuple[MemberReference, ...], Field(max_length=MAX_MEMBERS), _ATOMIC] = ()
    """The records that make up the release. Immutable."""
    objects: Annotated[tuple[ObjectReference, ...], Field(max_length=MAX_OBJECTS), _ATOMIC] = ()
    """The release's objects that are not workloads, and so have no record. Immutable."""
    deleted: Annotated[tuple[ObjectReference, ...], Field(max_length=MAX_OBJECTS), _ATOMIC] = ()
    """What the release deleted, workloads included. Immutable."""
    selector: Selector | None = None
    """In place of members and objects: the labels of the workloads, Jobs and other objects that make up the release,
    as they stand when the operator first sees the set. {} selects all in the namespace. Immutable."""
    skipped: Annotated[tuple[_MemberText, ...], Field(max_length=MAX_SKIPPED), _ATOMIC] = ()
    """What is left out, as Kind/name, though the selector matches it or a member owns it."""
    strict: bool | None = None
    """If true, a release with a member that could not be verified is Inconclusive."""
    reports: Reports | None = None
    """What a waiting command has found with its user's rights. It alone should write this."""
    submission: SubmissionResult | None = None
    """How the command that made the release ended. Immutable."""
    source: Source | None = None
    """Where the release came from and who shipped it. These are claims, and nothing checks them. Immutable."""
    blocking: bool = True
    """If false, the set never holds up or fails Helm, Flux or Argo CD."""
    claimed: bool | None = None
    """If false, the operator switches it on, and nobody can switch it off. Flux with force enabled then makes the set
    anew at every reconciliation."""
    timeout_seconds: Seconds | None = None
    """The timeoutSeconds of selected members. Like the next seven, it outranks their annotations."""
    stall_seconds: Seconds | None = None
    """The stallSeconds of selected members, and how long an object may be Waiting."""
    settle_seconds: Count | None = None
    """The settleSeconds of selected members."""
    watch_seconds: Count | None = None
    """The watchSeconds of selected members."""
    min_available_replicas: Count | None = None
    """The minAvailableReplicas of selected members."""
    max_unreachable: CountOrPercentage | None = None
    """The maxUnreachable of selected members."""
    follow_restarts: bool | None = None
    """The followRestarts of selected members."""
    pause: MemberPause | None = None
    """Who answers for a pause of a selected member, and how long it may last."""
    ttl_seconds_after_finished: Count | None = None
    """Delete the set this long after its final verdict. Unset keeps it."""


class Tracking(Model):
    intent: Intent
    """The attempt that the set found on the workload."""
    binding: Binding | None = None
    """As in a record."""
    baseline: Baseline | None = None
    """As in a record."""
    pause: Pause | None = None
    """As in a record."""
    clocks: Clocks | None = None
    """As in a record."""


class Member(Model):
    name: Name | None = None
    """The member's record or, if it is judged afresh, the record that its attempt already had."""
    uid: Uid | None = None
    """That record's UID. Unset if the member is judged afresh."""
    target: Target | None = None
    """The workload. Unset if the record was gone before it was seen."""
    phase: Phase | None = None
    """The member's verdict. Unset until it has been judged."""
    reason: Reason | None = None
    """Why, in CamelCase."""
    message: _MemberText | None = None
    """Why, in a sentence."""
    blocker: _MemberText | None = None
    """The foremost blocker that holds it up or, if it has failed, that did."""
    stuck_time: Time | None = None
    """Since when it has had a blocker that will not clear by itself."""
    current: bool | None = None
    """Whether its attempt is still the workload's template."""
    stable: Reason | None = None
    """The reason of its condition Stable."""
    carried_over: bool | None = None
    """True if a selector found an attempt from before this release. Deleting its workload does not fail the set."""
    new_template: bool | None = None
    """True if it was scaled to zero with a template that no Pod has ever run."""
    owned_by: _MemberText | None = None
    """Set for a workload that is a member because this object of the release, as Kind/name, owns it."""
    tracking: Tracking | None = None
    """Set if the attempt already had a record. It is then judged afresh, and this is the operator's working state."""

    @property
    def final(self) -> bool:
        return self.phase in FINAL_PHASES


class SetStatus(BaseStatus):
    members: Annotated[tuple[Member, ...], Field(max_length=MAX_MEMBERS), _ATOMIC] = ()
    """Each member's verdict. It stays here after the member's record is gone."""
    objects: Annotated[tuple[Result, ...], Field(max_length=2 * MAX_OBJECTS), _ATOMIC] = ()
    """The result of each object that is no workload, and of each deletion that had to be awaited."""
    summary: Summary | None = None
    """Text for the columns of kubectl get. Programs should read the other fields."""


class ReleaseSet(Model):
    metadata: Metadata
    spec: SetSpec
    status: Annotated[SetStatus, Field(default_factory=SetStatus)]


def set_manifest(spec: SetSpec, **metadata: Any) -> dict[str, Any]:
    """The body that creates a set."""
    return {"apiVersion": API_VERSION, "kind": SET_KIND, "metadata": metadata, "spec": spec.to_json()}
