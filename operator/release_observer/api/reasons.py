"""The reasons that this version writes. The stored fields are free strings, because later versions may add more."""

from enum import StrEnum


class VerdictReason(StrEnum):
    """The values of status.reason, grouped by the phase that they explain."""

    # Pending
    TARGET_NOT_FOUND = "TargetNotFound"
    INTENT_NOT_APPLIED = "IntentNotApplied"
    AMBIGUOUS_INTENT = "AmbiguousIntent"
    # Progressing
    AWAITING_REVISION = "AwaitingRevision"
    ROLLING_OUT = "RollingOut"
    SETTLING = "Settling"
    OLD_PODS_TERMINATING = "OldPodsTerminating"
    # Paused and PauseExpired
    PAUSED = "Paused"
    PARTITIONED = "Partitioned"
    ON_DELETE = "OnDelete"
    SUSPENDED = "Suspended"
    # Verifying
    CHECKS_OPEN = "ChecksOpen"
    # Stalled
    PROGRESS_DEADLINE_EXCEEDED = "ProgressDeadlineExceeded"
    NO_PROGRESS = "NoProgress"
    # Inconclusive
    NO_REPLICAS = "NoReplicas"
    TOO_FEW_REPLICAS = "TooFewReplicas"
    ARTIFACT_MISMATCH = "ArtifactMismatch"
    GENERATION_PASSED = "GenerationPassed"
    PROGRESSIVE_DELIVERY = "ProgressiveDelivery"
    # TimedOut
    TIMEOUT_EXCEEDED = "TimeoutExceeded"
    CHECKS_MISSING = "ChecksMissing"
    # Succeeded
    ROLLED_OUT = "RolledOut"
    ALREADY_ROLLED_OUT = "AlreadyRolledOut"
    ROLLED_OUT_EXCEPT_UNREACHABLE = "RolledOutExceptUnreachable"
    SCALED_TO_ZERO = "ScaledToZero"
    AWAITING_DEMAND = "AwaitingDemand"
    # Failed
    JOB_FAILED = "JobFailed"
    ROLLOUT_ABORTED = "RolloutAborted"
    # Superseded
    TEMPLATE_CHANGED = "TemplateChanged"
    REVISION_PASSED = "RevisionPassed"
    REVISION_OVERTAKEN = "RevisionOvertaken"
    REVISION_RENUMBERED = "RevisionRenumbered"
    REVISION_DELETED = "RevisionDeleted"
    # TargetLost
    DELETED = "Deleted"
    REPLACED = "Replaced"
    # NotObserved
    NEVER_MATCHED = "NeverMatched"
    MATCHED_OLD_REVISION = "MatchedOldRevision"
    # Rejected, Refused and Abandoned
    CHECK_FAILED = "CheckFailed"
    SUBMISSION_REFUSED = "SubmissionRefused"
    OWNER_DECISION = "OwnerDecision"


# A success that no Pod has shown.
UNVERIFIED_REASONS = frozenset({VerdictReason.SCALED_TO_ZERO, VerdictReason.AWAITING_DEMAND})


class ConditionReason(StrEnum):
    """The reasons of RolloutComplete, ArtifactVerified and Current."""

    NOT_BOUND = "NotBound"
    # RolloutComplete
    ROLLED_OUT = "RolledOut"
    ALREADY_ROLLED_OUT = "AlreadyRolledOut"
    INCOMPLETE = "Incomplete"
    INCONCLUSIVE = "Inconclusive"
    NOT_WITNESSED = "NotWitnessed"
    # ArtifactVerified
    NO_PODS = "NoPods"
    IMAGES_MATCH = "ImagesMatch"
    ARTIFACT_MISMATCH = "ArtifactMismatch"
    # Current
    TEMPLATE_UNCHANGED = "TemplateUnchanged"
    REPLACED = "Replaced"
    RETRIED = "Retried"
    TARGET_LOST = "TargetLost"


class StableReason(StrEnum):
    """The reasons of the condition Stable. Held is True, Regressed is False, and the others are Unknown."""

    WATCHING = "Watching"
    HELD = "Held"
    REGRESSED = "Regressed"
    NOT_WATCHED = "NotWatched"
    REPLACED = "Replaced"
    FAILING_BEFORE = "FailingBefore"
