"""What a record asks: which workload, which release, and who answers for it."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, WithJsonSchema

from release_observer.api.base import (
    MAX_INT32,
    Count,
    Digest,
    Model,
    Name,
    Ordinal,
    Seconds,
    Text,
    Time,
    Uid,
    keyed_by,
    rule,
    schema,
    unchanged,
)

WorkloadKind = Literal["Deployment", "StatefulSet", "DaemonSet", "Job", "Rollout"]

MAX_IMAGES = 64
MAX_IMAGE_LENGTH = 512
MAX_ATTESTATIONS = 32
DEFAULT_TIMEOUT_SECONDS = 1800
DEFAULT_WATCH_SECONDS = 1800

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
ContainerName = Annotated[str, Field(pattern=f"^{_LABEL}$", max_length=63)]
CheckName = Annotated[str, Field(pattern=r"^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$", max_length=63)]
# It becomes a metric label and a table cell, so it is one line with something on it.
Owner = Annotated[str, Field(pattern=r"^[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$", max_length=253)]
_PERCENTAGE = r"^(100|[1-9]?[0-9])%$"
CountOrPercentage = Annotated[
    Count | Annotated[str, Field(pattern=_PERCENTAGE)],
    WithJsonSchema({"x-kubernetes-int-or-string": True, "pattern": _PERCENTAGE, "minimum": 0, "maximum": MAX_INT32}),
]
Expiry = Annotated[
    Time,
    schema(
        validations=[
            rule(
                "self >= timestamp('2000-01-01T00:00:00Z') && self < timestamp('3000-01-01T00:00:00Z')",
                "must be a time between the years 2000 and 2999",
            )
        ]
    ),
]


class Target(Model):
    kind: WorkloadKind = "Deployment"
    """The workload's kind."""
    name: Annotated[str, Field(pattern=rf"^{_LABEL}(\.{_LABEL})*$", max_length=253)]
    """The workload's name, in the record's own namespace."""
    uid: Uid | None = None
    """The workload's UID. Required with intent.revision or intent.generation. Without it, the record binds to the
    workload that first matches the intent."""


class ContainerImage(Model):
    container: ContainerName
    """The name of a container or init container."""
    image: Annotated[str, Field(min_length=1, max_length=MAX_IMAGE_LENGTH)]
    """Its image reference."""


class Intent(Model):
    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [
                rule(
                    "(has(self.images) && size(self.images) > 0)"
                    " || (has(self.templateAnnotations) && size(self.templateAnnotations) > 0)"
                    " || has(self.templateDigest) || has(self.revision)",
                    "intent needs at least one of images, templateAnnotations, templateDigest and revision",
                )
            ]
        }
    )

    images: Annotated[tuple[ContainerImage, ...], Field(max_length=MAX_IMAGES), keyed_by("container")] = ()
    """Images that the Pod template must carry, compared as references. Containers that are not listed are ignored."""
    template_annotations: Annotated[dict[str, Text], Field(max_length=16)] | None = None
    """Annotations that the Pod template must carry, such as a release id or a configuration checksum."""
    template_digest: Digest | None = None
    """The SHA-256 of the RFC 8785 JSON of spec.template in the API server's response to the write."""
    unstamped_digest: Digest | None = None
    """Written by the commands for followRestarts: the template's identity apart from its restart stamps."""
    revision: Ordinal | None = None
    """The revision number that the release has, or is waiting to get."""
    generation: Ordinal | None = None
    """The workload's metadata.generation in the API server's response to the write."""


class PausePolicy(Model):
    owner: Owner | None = None
    """Who answers for a pause. Else the workload's relobs.dev/pause-owner annotation, else spec.owner."""
    reason: Text | None = None
    """Why the release is paused. Else the workload's relobs.dev/pause-reason annotation."""
    max_seconds: Seconds | None = None
    """How long a pause may last from its start. Else the workload's relobs.dev/pause-expiry annotation, else 3600."""
    expiry_time: Expiry | None = None
    """When a pause runs out. It outranks maxSeconds, unless it is before the pause's start."""


class Check(Model):
    name: CheckName
    """The name under which the check's result is attested."""


class Acceptance(Model):
    checks: Annotated[tuple[Check, ...], Field(min_length=1, max_length=16), keyed_by("name")]
    """Every one must pass."""


class Attestation(Model):
    check: CheckName
    """The acceptance check that was run."""
    result: Literal["Passed", "Failed"]
    """Its result."""
    by: Name | None = None
    """Who ran it. This is a claim, not an authenticated identity."""
    message: Text | None = None
    """What the check found."""
    revision: Ordinal
    """The revision that was checked: status.binding.revision."""
    revision_uid: Uid
    """The revision object that was checked: status.binding.revisionUid."""


class Decision(Model):
    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [
                rule("self.action != 'Hold' || has(self.expiryTime)", "the decision Hold needs an expiryTime")
            ]
        }
    )

    action: Literal["Repair", "Hold", "Rollback", "Abandon"]
    """Hold silences the record's alerts until expiryTime, and Abandon closes the record. None acts on the workload."""
    by: Name | None = None
    """Who decided. This is a claim, not an authenticated identity."""
    reason: Text | None = None
    """Why."""
    expiry_time: Expiry | None = None
    """When a Hold ends."""


class Refusal(Model):
    message: Annotated[str, Field(min_length=1, max_length=4096)]
    """The API server's answer."""


class Source(Model):
    commit: Name | None = None
    """The commit that was released."""
    repository: Annotated[str, Field(min_length=1, max_length=512)] | None = None
    """The repository that it is in."""
    url: Annotated[str, Field(min_length=1, max_length=1024)] | None = None
    """A link to the pipeline run or the change."""
    actor: Name | None = None
    """Who shipped it."""
    tool: Name | None = None
    """What shipped it, such as helm or kubectl."""


def immutable(field: str, noun: str = "record", within: str = "") -> dict[str, Any]:
    # On the parent, because a rule on the field itself does not run when the field is added or removed.
    return rule(
        unchanged(f"{within}.{field}"),
        f"spec.{field} is immutable: a {noun} is one attempt, so create a new {noun} under another name",
    )


_SPEC_RULES = [
    *map(immutable, ("target", "intent", "origin", "acceptance", "refusal", "source")),
    rule(
        "has(self.target.uid) || !(has(self.intent.revision) || has(self.intent.generation))",
        "spec.target.uid is required with intent.revision or intent.generation: a recreated workload repeats both",
    ),
    rule(
        "!has(oldSelf.attestations) || size(oldSelf.attestations) == 0 || has(self.attestations)",
        "spec.attestations is append-only",
    ),
]
# The indexes are spelled out because the CEL of older API servers has no indexed macros.
_APPEND_ONLY = rule(
    "size(self) >= size(oldSelf)"
    f" && {list(range(MAX_ATTESTATIONS))}.all(i, i >= size(oldSelf) || self[i] == oldSelf[i])",
    "spec.attestations is append-only",
)


class Spec(Model):
    model_config = ConfigDict(json_schema_extra={"x-kubernetes-validations": [*_SPEC_RULES]})

    target: Target
    """The workload. Immutable."""
    intent: Intent
    """The release that is meant. All that is given must hold. Immutable."""
    owner: Owner
    """Who chooses repair, hold or rollback. Alerts carry it as a label."""
    origin: Literal["Declared", "Automatic"] = "Declared"
    """Automatic records are made by the operator, and are subject to retention. Immutable."""
    blocking: bool = True
    """If false, the record never holds up or fails Helm, Flux or Argo CD."""
    accept_existing: bool = False
    """Let an intent of images alone bind to a rollout that finished before the record was created."""
    timeout_seconds: Seconds = DEFAULT_TIMEOUT_SECONDS
    """The observer's budget from the record's creation, not counting time in Paused or PauseExpired."""
    stall_seconds: Seconds | None = None
    """How long the rollout may make no progress. Unset, it is the Deployment's progress deadline, or else 600 plus
    the workload's minReadySeconds, and at least as long as a starting Pod's probes allow."""
    settle_seconds: Count | None = None
    """How long completion must hold without a container restart; 0 succeeds at completion. Unset, one Pod must have
    been ready for 10 seconds and passed its liveness probes, and each Pod that has failed must have stayed up since."""
    min_available_replicas: Count = 1
    """The fewest available Pods that prove the release. 0 accepts a workload that is scaled to zero."""
    accept_scaled_to_zero: bool | None = None
    """If true, a workload succeeds with no Pod if the tool that wrote its template also wrote replicas: 0, or if an
    autoscaler can wake it. Unset means false."""
    max_unreachable: CountOrPercentage | None = None
    """How many Pods on nodes that are not ready success may leave out: a number, or a percentage of the desired Pods,
    rounded down. Unset means 0."""
    follow_restarts: bool | None = None
    """If true, an edit that changes only a known restart stamp, as kubectl rollout restart does, continues this
    attempt. Unset means false."""
    watch_seconds: Count | None = None
    """How long after success the release's Pods are watched, for the condition Stable. Unset means 1800, and 0 turns
    it off."""
    source: Source | None = None
    """Where the release came from and who shipped it. These are claims, and nothing checks them. Immutable."""
    pause: PausePolicy | None = None
    """Who answers for a pause of this release, and how long it may last."""
    acceptance: Acceptance | None = None
    """Checks that must pass after the rollout. Immutable."""
    attestations: Annotated[
        tuple[Attestation, ...],
        Field(max_length=MAX_ATTESTATIONS),
        schema(list_type="atomic", validations=[_APPEND_ONLY]),
    ] = ()
    """Results of checks. One counts only if it names the bound revision and was added after Verifying began.
    Append-only."""
    decision: Decision | None = None
    """What the owner chose to do."""
    refusal: Refusal | None = None
    """Set when the API server refused the submission itself. Immutable."""
    ttl_seconds_after_finished: Count | None = None
    """Delete the record this long after its final verdict. Unset keeps it."""
