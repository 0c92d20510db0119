"""Phases, their exit codes, and the conditions and blocker kinds that go with them."""

from enum import StrEnum


class Phase(StrEnum):
    PENDING = "Pending"
    PROGRESSING = "Progressing"
    PAUSED = "Paused"
    VERIFYING = "Verifying"
    STALLED = "Stalled"
    PAUSE_EXPIRED = "PauseExpired"
    INCONCLUSIVE = "Inconclusive"
    TIMED_OUT = "TimedOut"
    SUCCEEDED = "Succeeded"
    SUPERSEDED = "Superseded"
    TARGET_LOST = "TargetLost"
    REJECTED = "Rejected"
    REFUSED = "Refused"
    NOT_OBSERVED = "NotObserved"
    ABANDONED = "Abandoned"
    FAILED = "Failed"


WAITING_PHASES = frozenset({Phase.PENDING, Phase.PROGRESSING, Phase.PAUSED, Phase.VERIFYING})
PAUSE_PHASES = frozenset({Phase.PAUSED, Phase.PAUSE_EXPIRED})
FINAL_PHASES = (
    frozenset(Phase)
    - WAITING_PHASES
    - {
        Phase.STALLED,
        Phase.PAUSE_EXPIRED,
        Phase.INCONCLUSIVE,
        Phase.TIMED_OUT,
    }
)

EXIT_CODES = {
    Phase.SUCCEEDED: 0,
    Phase.STALLED: 3,
    Phase.SUPERSEDED: 4,
    Phase.PAUSE_EXPIRED: 5,
    Phase.TARGET_LOST: 6,
    Phase.INCONCLUSIVE: 7,
    Phase.REJECTED: 9,
    Phase.REFUSED: 10,
    Phase.TIMED_OUT: 11,
    Phase.NOT_OBSERVED: 12,
    Phase.ABANDONED: 13,
    Phase.FAILED: 14,
}
# The exit codes that belong to no phase.
EXIT_ERROR = 1
EXIT_USAGE = 2
EXIT_WAIT_TIMEOUT = 8
EXIT_REGRESSED = 15
EXIT_BLOCKED = 16
EXIT_PAUSE_REACHED = 17


class ConditionType(StrEnum):
    SUCCEEDED = "Succeeded"
    FINISHED = "Finished"
    ROLLOUT_COMPLETE = "RolloutComplete"
    ARTIFACT_VERIFIED = "ArtifactVerified"
    CURRENT = "Current"
    STABLE = "Stable"
    READY = "Ready"
    RECONCILING = "Reconciling"
    STALLED = "Stalled"


class BlockerKind(StrEnum):
    """In order of precedence: a cause comes before what it causes."""

    RESOURCE_QUOTA = "ResourceQuota"
    LIMIT_RANGE = "LimitRange"
    POD_SECURITY = "PodSecurity"
    SECURITY_CONTEXT_CONSTRAINTS = "SecurityContextConstraints"
    ADMISSION_WEBHOOK = "AdmissionWebhook"
    WEBHOOK_UNAVAILABLE = "WebhookUnavailable"
    ADMISSION_POLICY = "AdmissionPolicy"
    RBAC = "RBAC"
    VALIDATION = "Validation"
    MISSING_REFERENCE = "MissingReference"
    CONTROLLER_SILENT = "ControllerSilent"
    CONTROLLER_IDLE = "ControllerIdle"
    IMAGE_PULL = "ImagePull"
    CONTAINER_CONFIG = "ContainerConfig"
    OUT_OF_MEMORY = "OutOfMemory"
    CRASH_LOOP = "CrashLoop"
    NODE_NOT_READY = "NodeNotReady"
    # A Pod of another revision that the controller will not replace by itself.
    STALE_POD = "StalePod"
    STUCK_TERMINATING = "StuckTerminating"
    VOLUME = "Volume"
    SANDBOX = "Sandbox"
    EVICTED = "Evicted"
    UNSCHEDULABLE = "Unschedulable"
    PROBE = "Probe"
    UNKNOWN = "Unknown"
