"""The little that the metrics need of a record. Times are Unix times."""

from collections.abc import Hashable
from dataclasses import dataclass

from release_observer.api.phases import FINAL_PHASES, PAUSE_PHASES, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.status import Status

FAILURE_PHASES = frozenset({Phase.STALLED, Phase.TIMED_OUT, Phase.REJECTED})
ADOPTED = "AlreadyRolledOut"


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    name: str
    owner: str
    automatic: bool
    # Equal for records of one attempt.
    attempt: Hashable
    workload_uid: str | None
    phase: Phase
    reason: str
    replaced: bool
    no_replicas: bool
    abandoned: bool
    checks: tuple[str, ...]
    # Creation times are whole seconds, so the resource version breaks ties.
    age_order: tuple[float, int]
    phase_since: float
    first_failure: float | None
    timeout: float | None
    pause_expiry: float | None
    hold_expiry: float | None
    # Each active kind and when it was first seen, the foremost first.
    blockers: tuple[tuple[str, float], ...]

    @property
    def created(self) -> float:
        return self.age_order[0]

    @property
    def final(self) -> bool:
        return self.phase in FINAL_PHASES


def facts_of(record: Record) -> Facts:
    metadata, spec, status = record.metadata, record.spec, record.status
    phase = status.phase or Phase.PENDING
    created = metadata.creation_timestamp.timestamp()
    replaced = phase in (Phase.SUPERSEDED, Phase.TARGET_LOST) or status.holds(ConditionType.CURRENT) is False
    pause = status.pause if phase in PAUSE_PHASES else None
    decision = spec.decision
    hold_expiry = decision.expiry_time if decision and decision.action == "Hold" else None
    paused_seconds = status.clocks.paused_seconds if status.clocks else 0
    return Facts(
        name=metadata.name,
        owner=pause.owner if pause else spec.owner,
        automatic=spec.origin == "Automatic",
        attempt=_attempt(record, replaced),
        workload_uid=status.binding.uid if status.binding else spec.target.uid,
        phase=phase,
        reason=status.reason or "",
        replaced=replaced,
        no_replicas=status.replicas is not None and status.replicas.desired == 0,
        abandoned=decision is not None and decision.action == "Abandon",
        checks=tuple(check.name for check in spec.acceptance.checks) if spec.acceptance else (),
        age_order=(created, int(metadata.resource_version)),
        phase_since=_phase_since(status) or created,
        first_failure=next((step.time.timestamp() for step in status.timeline if step.phase in FAILURE_PHASES), None),
        timeout=None if status.final or pause else created + spec.timeout_seconds + paused_seconds,
        pause_expiry=pause.expiry_time.timestamp() if pause else None,
        hold_expiry=hold_expiry.timestamp() if hold_expiry else None,
        blockers=_blockers(status),
    )


def _attempt(record: Record, replaced: bool) -> Hashable:
    binding = record.status.binding
    if binding is None:
        return record.metadata.uid
    if binding.revision is None:
        # A template can come back, and is then another attempt.
        return (binding.uid, binding.template_digest, replaced)
    return (binding.uid, binding.revision_uid, binding.revision)


def _phase_since(status: Status) -> float | None:
    since = status.finish_time
    for step in reversed(status.timeline):
        if step.phase != status.phase:
            break
        since = step.time
    return since.timestamp() if since else None


def _blockers(status: Status) -> tuple[tuple[str, float], ...]:
    # Nothing is active on a final record, but a refusal's gate is still its cause.
    refused = status.phase == Phase.REFUSED
    first_seen: dict[str, float] = {}
    for blocker in status.blockers:
        if blocker.active or refused:
            seen = blocker.first_seen_time.timestamp()
            first_seen[blocker.kind] = min(seen, first_seen.get(blocker.kind, seen))
    return tuple(first_seen.items())
