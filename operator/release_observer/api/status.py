"""What the operator answers. Every clock lives here, so that it survives a restart."""

from typing import Annotated, Literal

from pydantic import Field

from release_observer.api.base import Count, Digest, Model, Name, Reason, Text, Time, Uid, keyed_by, schema
from release_observer.api.phases import FINAL_PHASES, ConditionType, Phase
from release_observer.api.spec import MAX_IMAGE_LENGTH, MAX_IMAGES, CheckName, ContainerImage, ContainerName

MAX_COHORT_DIGITS = 1024
MAX_BLOCKERS = 8
MAX_TIMELINE_ENTRIES = 20
MAX_IMAGE_IDS = 8
MAX_LAPSES = 8
MAX_CHANGED_FIELDS = 20
MAX_CHANGE_TEXT = 200

Images = Annotated[tuple[ContainerImage, ...], Field(max_length=MAX_IMAGES), schema(list_type="atomic")]


class Binding(Model):
    uid: Uid
    """The workload's UID."""
    generation: int
    """The workload's generation when the record was bound."""
    template_digest: Digest
    """The digest of the Pod template at that generation."""
    revision: int | None = None
    """The revision's number. Unset until the controller has numbered the template."""
    revision_name: Name | None = None
    """The name of the ReplicaSet or ControllerRevision."""
    revision_uid: Uid | None = None
    """The UID of the ReplicaSet or ControllerRevision."""
    images: Images = ()
    """The template's images."""
    time: Time
    """When the intent was first found on the workload."""
    already_rolled_out: bool | None = None
    """True if the rollout was over before the record was created."""
    restarts_followed: Count | None = None
    """How often spec.followRestarts has moved the binding to a template with another restart stamp."""


class Baseline(Model):
    uid: Uid
    """The workload's UID."""
    revision: int
    """Its highest revision number then, or 0 if it had none."""


class Replicas(Model):
    desired: Count = 0
    """Pods that the workload asks for."""
    updated: Count = 0
    """Pods of this revision."""
    available: Count = 0
    """Available Pods of this revision."""
    old_available: Count = 0
    """Available Pods of other revisions."""
    old_terminating: Count = 0
    """Pods of other revisions that are still shutting down."""


class Failure(Model):
    exit_code: int
    """The container's exit code."""
    reason: Reason | None = None
    """The kubelet's reason, such as Error or OOMKilled."""
    message: Annotated[str, Field(max_length=256)] | None = None
    """Why the runtime could not start the container. What a container wrote itself is not stored."""


class Blocker(Model):
    kind: Reason
    """The kind of gate, such as ResourceQuota or ImagePull. More kinds may be added."""
    name: Name | None = None
    """The quota, webhook, policy, missing object or container."""
    message: Annotated[str, Field(max_length=512)]
    """What the cluster reported, redacted and capped."""
    object: Annotated[str, Field(max_length=320)] | None = None
    """Where it was reported, as Kind/name."""
    hint: Annotated[str, Field(max_length=512)] | None = None
    """What to do about it."""
    active: bool
    """False once it has cleared, or the record is final."""
    first_seen_time: Time
    """When it was first seen."""
    last_seen_time: Time
    """When it last changed or, if it is not active, when it ended."""
    first_failure: Failure | None = None
    """For a crash, the first exit that was seen. Later ones are often only its consequence."""
    last_failure: Failure | None = None
    """For a crash, the latest exit."""


class Pause(Model):
    owner: Name
    """Who answers for the pause."""
    reason: Text | None = None
    """Why the release is paused."""
    start_time: Time
    """When the workload's unbroken hold was first seen, by this record or an earlier one."""
    expiry_time: Time
    """When the pause runs out."""
    end_time: Time | None = None
    """When the hold was seen to be over."""


class FieldChange(Model):
    path: Annotated[str, Field(max_length=MAX_CHANGE_TEXT)]
    """The field, within the Pod template."""
    from_: Annotated[str | None, Field(max_length=MAX_CHANGE_TEXT, alias="from")] = None
    """Its earlier value. Unset if it had none. Values of env, args, command and annotations are never kept."""
    to: Annotated[str | None, Field(max_length=MAX_CHANGE_TEXT)] = None
    """Its new value. Unset if it has none."""


FieldChanges = Annotated[tuple[FieldChange, ...], Field(max_length=MAX_CHANGED_FIELDS), schema(list_type="atomic")]


class SupersededBy(Model):
    revision: int | None = None
    """The workload's revision when the replacement was seen. Unset until the controller has numbered it."""
    generation: int
    """The workload's generation then."""
    images: Images = ()
    """The images of its template."""
    manager: Name | None = None
    """The field manager that wrote that template. This is a claim."""
    fields: FieldChanges = ()
    """The first few ways in which that template differs from this release's."""


class Change(Model):
    previous_revision: int | None = None
    """The revision that this release replaced."""
    fields: FieldChanges = ()
    """How the Pod template differs from that revision's."""
    omitted_fields: Count | None = None
    """How many more fields differ than are listed."""
    manager: Name | None = None
    """The field manager that made the edit."""
    cause: Annotated[str, Field(max_length=512)] | None = None
    """The annotation kubernetes.io/change-cause, unless it was left from an earlier release."""
    application: Name | None = None
    """The Helm release, Argo CD Application or Flux object that the workload says it belongs to."""
    commit: Name | None = None
    """The commit that an annotation names, unless it was left from an earlier release."""
    rollback_to: int | None = None
    """The earlier revision whose template this release puts back."""


class Stability(Model):
    start_time: Time | None = None
    """When the window began. Unset until the release has a Pod."""
    end_time: Time | None = None
    """When the window ends, or ended."""
    restarts: Count = 0
    """The sum of the containers' restart counts when it began."""
    failing_before: Annotated[tuple[Reason, ...], Field(max_length=MAX_BLOCKERS), schema(list_type="atomic")] = ()
    """The kinds of blocker with which the previous release was failing."""
    regressed: bool | None = None
    """Whether the condition Stable is False, which a field selector cannot ask of a condition."""
    down_when_replaced: bool | None = None
    """Whether the release was down when the next one replaced it."""


class ImageId(Model):
    container: ContainerName
    """The container's name."""
    image_id: Annotated[str, Field(max_length=MAX_IMAGE_LENGTH, alias="imageID")]
    """The image as the container runtime reported it."""


class CheckResult(Model):
    name: CheckName
    """The check's name."""
    result: Literal["Open", "Passed", "Failed"]
    """What the attestations that count say."""


class Verification(Model):
    start_time: Time
    """When Verifying began."""
    early_attestations: Count = 0
    """How many attestations existed by then. They do not count."""
    checks: Annotated[tuple[CheckResult, ...], Field(max_length=16), keyed_by("name")] = ()
    """The state of each check."""


class Progress(Model):
    time: Time
    """When a mark last moved, or the stall clock restarted."""
    granted_time: Time | None = None
    """Until when a Pod's slow start or stop, which its template allows, keeps the release from stalling."""
    updated: Count = 0
    """The most Pods of this revision that have existed."""
    ready: Count = 0
    """The most that have been ready."""
    available: Count = 0
    """The most that have been available."""
    old: Count = 0
    """The fewest Pods of other revisions that have remained."""


class Settling(Model):
    start_time: Time
    """Since when completion has held."""
    restarts: Count = 0
    """The sum of the containers' restart counts then."""
    end_time: Time | None = None
    """Without settleSeconds, when the Pods will have shown that they stay up."""


class Lapse(Model):
    pod_uid: Uid
    """The Pod's UID."""
    time: Time
    """When it last crashed or lost readiness by its own fault."""
    up_seconds: Count
    """The longest that it had stayed up before."""


class Cohort(Model):
    time: Time
    """When every node first had its Pod of this revision."""
    size: Count
    """How many nodes that was."""
    nodes: Annotated[str, Field(pattern="^[0-9a-f]+$", max_length=MAX_COHORT_DIGITS)] | None = None
    """A Bloom filter of their names."""


class Clocks(Model):
    paused_seconds: Count = 0
    """Time spent in earlier pauses, which timeoutSeconds does not count."""
    paused_time: Time | None = None
    """When this record entered its present pause."""
    unobserved_time: Time | None = None
    """Since when the controller has not observed the workload's generation."""
    unobserved_generation: int | None = None
    """The workload's generation at that time."""
    progress: Progress | None = None
    """The stall clock and its high-water marks. Unset while it is stopped."""
    settling: Settling | None = None
    """The clock of settleSeconds or of the automatic proof, while it runs."""
    lapses: Annotated[tuple[Lapse, ...], Field(max_length=MAX_LAPSES), schema(list_type="atomic")] = ()
    """For the automatic proof, the Pods that have failed most recently."""
    cohort: Cohort | None = None
    """For a DaemonSet, the nodes that the rollout waits for. Those that join later count only if their Pod fails."""


class Summary(Model):
    ready: Reason | None = None
    """Available Pods of this revision, out of those desired."""
    blocker: Annotated[str, Field(max_length=320)] | None = None
    """The foremost active blocker."""
    image: Annotated[str, Field(max_length=MAX_IMAGE_LENGTH)] | None = None
    """The release's first image."""


class TimelineEntry(Model):
    time: Time
    """When the phase or reason changed."""
    phase: Phase
    """The new phase."""
    reason: Reason
    """The new reason."""


class Condition(Model):
    type: Reason
    """Succeeded, Finished, RolloutComplete, ArtifactVerified or Current; after success also Stable; on a blocking
    record also Ready, Reconciling and Stalled."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: Reason
    """Why, in CamelCase."""
    message: Text = ""
    """Why, for people."""
    last_transition_time: Time
    """When the status last changed."""
    observed_generation: int | None = None
    """The record's generation that the condition describes."""


class BaseStatus(Model):
    # What the statuses of records and sets share. A docstring would become a description in their CRDs.
    observed_generation: int = -1
    """The record's generation that this status describes; -1 until the operator has seen the record."""
    phase: Phase | None = None
    """The verdict. Succeeded, Failed, Superseded, TargetLost, Rejected, Refused, NotObserved and Abandoned are
    final."""
    reason: Reason | None = None
    """Why, in CamelCase. More reasons may be added."""
    message: Text | None = None
    """Why, in a sentence that also says what is serving."""
    finish_time: Time | None = None
    """When the verdict became final."""
    conditions: Annotated[tuple[Condition, ...], Field(max_length=16), keyed_by("type")] = ()
    """The verdict as standard conditions."""

    @property
    def final(self) -> bool:
        return self.phase in FINAL_PHASES

    def condition(self, kind: ConditionType) -> Condition | None:
        # A loop, since a generator takes three times as long and each evaluation asks some sixty times.
        for condition in self.conditions:
            if condition.type == kind:
                return condition
        return None

    def holds(self, kind: ConditionType) -> bool | None:
        """The condition's status; None if it is Unknown or absent."""
        condition = self.condition(kind)
        return None if condition is None or condition.status == "Unknown" else condition.status == "True"


class Status(BaseStatus):
    binding: Binding | None = None
    """The workload and revision that the record is about."""
    change: Change | None = None
    """What the release changed and who made the edit, as found at binding. Names and commits are claims."""
    baseline: Baseline | None = None
    """The workload before this release had a revision. It tells revisions that came later from those already there."""
    replicas: Replicas | None = None
    """Pod counts, as last seen while the record was open."""
    blockers: Annotated[tuple[Blocker, ...], Field(max_length=MAX_BLOCKERS), schema(list_type="atomic")] = ()
    """What holds the release up, or once did. Active ones come first."""
    pause: Pause | None = None
    """The latest pause."""
    superseded_by: SupersededBy | None = None
    """What replaced the release."""
    image_ids: Annotated[
        tuple[ImageId, ...], Field(max_length=MAX_IMAGE_IDS, alias="imageIDs"), schema(list_type="atomic")
    ] = ()
    """The images that ran. They are evidence, and never refute a release."""
    verification: Verification | None = None
    """The acceptance checks, from the moment they may be attested."""
    stability: Stability | None = None
    """The watch after success. The condition Stable has its result."""
    deadline_time: Time | None = None
    """When the operator will next change the phase unless something happens. Unset if time alone changes nothing."""
    clocks: Clocks | None = None
    """The operator's running clocks."""
    summary: Summary | None = None
    """Text for the columns of kubectl get. Programs should read the other fields."""
    timeline: Annotated[
        tuple[TimelineEntry, ...], Field(max_length=MAX_TIMELINE_ENTRIES), schema(list_type="atomic")
    ] = ()
    """Changes of phase and reason. When full, it keeps the first entries and the latest."""
