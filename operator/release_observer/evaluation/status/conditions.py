"""The conditions of a status."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from release_observer.api.base import whole_second
from release_observer.api.phases import WAITING_PHASES, ConditionType, Phase
from release_observer.api.reasons import ConditionReason
from release_observer.api.record import Record
from release_observer.api.status import BaseStatus, Condition, Status
from release_observer.evaluation.progress.artifact import NO_PODS
from release_observer.evaluation.verdict import Claim

_UNBOUND = Claim(None, ConditionReason.NOT_BOUND, "the release has not been found on the workload")
_UNTIL_KNOWN = {
    ConditionType.ROLLOUT_COMPLETE: _UNBOUND,
    ConditionType.ARTIFACT_VERIFIED: NO_PODS,
    ConditionType.CURRENT: _UNBOUND,
}


def conditions_for(
    record: Record, status: Status, claims: Mapping[ConditionType, Claim], now: datetime
) -> tuple[Condition, ...]:
    """The claims, what the record already had where there is none, and those that follow from the phase."""
    own = {kind: claims.get(kind) or _stored(record.status, kind) or unknown for kind, unknown in _UNTIL_KNOWN.items()}
    if stable := claims.get(ConditionType.STABLE) or _stored(record.status, ConditionType.STABLE):
        own[ConditionType.STABLE] = stable
    blocking, generation = record.spec.blocking, record.metadata.generation
    return build_conditions(record.status, status, own, blocking=blocking, generation=generation, now=now)


def build_conditions(
    before: BaseStatus,
    after: BaseStatus,
    claims: Mapping[ConditionType, Claim],
    *,
    blocking: bool,
    generation: int,
    now: datetime,
) -> tuple[Condition, ...]:
    """The claims and the conditions that follow from the phase, for a record or a set."""
    phase, message = str(after.phase), after.message or ""
    succeeded = after.phase == Phase.SUCCEEDED
    chosen = {
        ConditionType.SUCCEEDED: Claim(succeeded if after.final else None, phase, message),
        ConditionType.FINISHED: Claim(after.final, phase, ""),
        **claims,
    }
    if blocking:
        # Helm and Flux stop at the first of these that is True, and print its message.
        waiting = after.phase in WAITING_PHASES or after.phase == Phase.TIMED_OUT
        stalled = not waiting and not succeeded
        chosen[ConditionType.READY] = Claim(succeeded, phase, message)
        chosen[ConditionType.RECONCILING] = Claim(waiting, phase, message if waiting else "")
        chosen[ConditionType.STALLED] = Claim(stalled, phase, message if stalled else "")
    return tuple(_condition(before, kind, claim, generation, now) for kind, claim in chosen.items())


def _stored(status: BaseStatus, kind: ConditionType) -> Claim | None:
    condition = status.condition(kind)
    return Claim(status.holds(kind), condition.reason, condition.message) if condition else None


def _condition(before: BaseStatus, kind: ConditionType, claim: Claim, generation: int, now: datetime) -> Condition:
    earlier = before.condition(kind)
    status: Literal["True", "False", "Unknown"] = (
        "Unknown" if claim.holds is None else "True" if claim.holds else "False"
    )
    unchanged = earlier if earlier and earlier.status == status else None
    said = claim.reason, claim.message, generation
    if unchanged and (unchanged.reason, unchanged.message, unchanged.observed_generation) == said:
        return unchanged
    return Condition(
        type=kind.value,
        status=status,
        reason=claim.reason,
        message=claim.message,
        last_transition_time=unchanged.last_transition_time if unchanged else whole_second(now),
        observed_generation=generation,
    )
