"""The gauges about records and sets, and their lines in the Prometheus text format."""

from enum import Enum


class Gauge(Enum):
    PHASE = "observation_phase", "1 for each open record. In the pause phases, owner is the pause's owner."
    CREATED = "observation_created_timestamp_seconds", "When an open record was created."
    TIMEOUT = "observation_timeout_timestamp_seconds", "When an open record's budget runs out. Absent in a pause."
    PAUSE_EXPIRY = "observation_pause_expiry_timestamp_seconds", "When a paused record's pause runs out."
    HOLD_EXPIRY = "observation_hold_expiry_timestamp_seconds", "When the last Hold on the record's attempt ends."
    BLOCKER = "observation_blocker_since_timestamp_seconds", "When an open record's active blocker was first seen."
    ATTEMPT = "attempt_phase_since_timestamp_seconds", "When an attempt that may need its owner entered its phase."
    REGRESSED = "attempt_regressed_since_timestamp_seconds", "When a release regressed, while that lasts."
    INFO = "attempt_info", "1 for an attempt in trouble, with a sentence on what changed and who shipped it."
    COVERED = "attempt_covered", "1 for an attempt in trouble that need not alert, because of the set that it is in."
    LATEST = "workload_latest_phase", "1 for the record of each workload's latest attempt, final phases too."
    BLOCKED = "blocked_attempts", "Open attempts that have an active blocker of this kind."
    SET = "set_phase_timestamp_seconds", "When a recent release set that none has followed was created, or finished."

    def __init__(self, suffix: str, description: str) -> None:
        self.metric = f"relobs_{suffix}"
        self.header = f"# HELP {self.metric} {description}\n# TYPE {self.metric} gauge\n".encode()

    def line(self, value: float, **labels: str) -> "Line":
        pairs = ",".join(f'{label}="{_escape(text)}"' for label, text in labels.items())
        return self.metric, f"{self.metric}{{{pairs}}} {value}\n".encode(errors="replace")


# With its metric's name, because an Enum member hashes slowly.
Line = tuple[str, bytes]


def _escape(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
