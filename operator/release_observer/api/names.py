"""The group's names, labels and annotations."""

GROUP = "relobs.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
KIND = "ReleaseObservation"
PLURAL = "releaseobservations"
SET_KIND = "ReleaseSet"
SET_PLURAL = "releasesets"
# It rises whenever a CRD gains a field. Each CRD names it in a category, which every user may read through discovery.
SCHEMA_VERSION = 3
SCHEMA_CATEGORY = "relobs-schema-"

# On a workload or a namespace.
OBSERVE_LABEL = f"{GROUP}/observe"
OWNER_ANNOTATION = f"{GROUP}/owner"
TIMEOUT_ANNOTATION = f"{GROUP}/timeout-seconds"
STALL_ANNOTATION = f"{GROUP}/stall-seconds"
SETTLE_ANNOTATION = f"{GROUP}/settle-seconds"
WATCH_ANNOTATION = f"{GROUP}/watch-seconds"
MIN_AVAILABLE_ANNOTATION = f"{GROUP}/min-available"
MAX_UNREACHABLE_ANNOTATION = f"{GROUP}/max-unreachable"
FOLLOW_RESTARTS_ANNOTATION = f"{GROUP}/follow-restarts"

# On a workload.
PAUSE_OWNER_ANNOTATION = f"{GROUP}/pause-owner"
PAUSE_REASON_ANNOTATION = f"{GROUP}/pause-reason"
PAUSE_EXPIRY_ANNOTATION = f"{GROUP}/pause-expiry"
COMMIT_ANNOTATION = f"{GROUP}/commit"

# On a record: the labels and annotations that could not be used when it was made, one sentence to a line.
WARNINGS_ANNOTATION = f"{GROUP}/warnings"

# On a record whose command left the workload's template as it was. Rolling its set back leaves that workload alone.
UNCHANGED_ANNOTATION = f"{GROUP}/unchanged"

# On a record or set: the command that made it, and the set that a record was made for.
CREATED_BY_LABEL = f"{GROUP}/created-by"
SET_LABEL = f"{GROUP}/set"

# On a record: its command only read the workload, or went on to write it again.
READ_ONLY_LABEL = f"{GROUP}/read-only"
STEP_LABEL = f"{GROUP}/step"
# On a record whose write was seen in a watch, and so may have been another pipeline's.
UNPROVEN_LABEL = f"{GROUP}/unproven"

# On an automatic record.
WORKLOAD_UID_LABEL = f"{GROUP}/workload-uid"
ATTEMPT_LABEL = f"{GROUP}/attempt"

UNASSIGNED_OWNER = "unassigned"
