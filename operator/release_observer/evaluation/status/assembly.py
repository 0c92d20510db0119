"""A verdict and its facts, assembled into the next status."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypedDict

from release_observer.api.base import whole_second
from release_observer.api.phases import FINAL_PHASES, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.spec import MAX_IMAGE_LENGTH
from release_observer.api.status import (
    MAX_TIMELINE_ENTRIES,
    Baseline,
    Binding,
    Blocker,
    Clocks,
    ImageId,
    Pause,
    Replicas,
    Status,
    Summary,
    SupersededBy,
    TimelineEntry,
    Verification,
)
from release_observer.diagnosis.blockers import deactivate, describe
from release_observer.evaluation.progress.artifact import image_ids
from release_observer.evaluation.progress.deadlines import Deadlines
from release_observer.evaluation.progress.facts import RolloutState
from release_observer.evaluation.status.conditions import conditions_for
from release_observer.evaluation.verdict import Claim, Verdict
from release_observer.evaluation.wording import serving
from release_observer.text import cap, clean
from release_observer.workloads.snapshot import Snapshot

_FIRST_ENTRIES_KEPT = 5


class StatusFields(TypedDict, total=False):
    """The fields of a status that hold evidence. Those left out stay as they were."""

    binding: Binding | None
    baseline: Baseline | None
    replicas: Replicas
    blockers: tuple[Blocker, ...]
    pause: Pause | None
    superseded_by: SupersededBy
    image_ids: tuple[ImageId, ...]
    verification: Verification | None
    clocks: Clocks


def fields_of(rollout: RolloutState) -> StatusFields:
    return StatusFields(
        binding=rollout.binding,
        baseline=rollout.baseline,
        replicas=rollout.replicas,
        blockers=rollout.blockers,
        pause=rollout.pause,
        image_ids=image_ids(rollout.record.status.image_ids, rollout.snapshot),
        verification=rollout.verification,
        clocks=rollout.clocks,
    )


def next_status(
    record: Record,
    verdict: Verdict,
    snapshot: Snapshot | None,
    now: datetime,
    claims: Mapping[ConditionType, Claim],
    fields: StatusFields,
    deadlines: Deadlines | None = None,
) -> Status:
    update = {
        **fields,
        "observed_generation": record.metadata.generation,
        "phase": verdict.phase,
        "reason": verdict.reason,
        "message": _message(record, verdict, snapshot),
        "deadline_time": deadlines.ending(verdict.phase, verdict.reason) if deadlines else None,
        "timeline": _timeline(record.status, verdict, now),
    }
    if verdict.phase in FINAL_PHASES:
        blockers = deactivate(fields.get("blockers", record.status.blockers), now)
        update |= {"finish_time": whole_second(now), "blockers": blockers, "clocks": None, "deadline_time": None}
    status = record.status.model_copy(update=update)
    return status.model_copy(
        update={"summary": _summary(record, status), "conditions": conditions_for(record, status, claims, now)}
    )


def _message(record: Record, verdict: Verdict, snapshot: Snapshot | None) -> str:
    message = clean(" ".join([verdict.message, *(f"({warning})" for warning in record.warnings[:2])]), 850)
    serves = snapshot is not None and not snapshot.workload.kind.runs_to_completion
    return f"{message}; {serving(snapshot)}" if snapshot and serves else message


def _timeline(earlier: Status, verdict: Verdict, now: datetime) -> tuple[TimelineEntry, ...]:
    if (earlier.phase, earlier.reason) == (verdict.phase, verdict.reason):
        return earlier.timeline
    entries = [*earlier.timeline, TimelineEntry(time=whole_second(now), phase=verdict.phase, reason=verdict.reason)]
    if len(entries) > MAX_TIMELINE_ENTRIES:
        del entries[_FIRST_ENTRIES_KEPT]
    return tuple(entries)


def _summary(record: Record, status: Status) -> Summary:
    images = record.spec.intent.images or (status.binding.images if status.binding else ())
    # Nothing is active on a final record, but the blocker of a refusal or a failure is its cause.
    is_cause = status.phase in (Phase.REFUSED, Phase.FAILED)
    shown = (blocker for blocker in status.blockers if blocker.active or is_cause)
    return Summary(
        ready=f"{status.replicas.available}/{status.replicas.desired}" if status.replicas else None,
        blocker=next((cap(describe(blocker), 320) for blocker in shown), None),
        image=clean(images[0].image, MAX_IMAGE_LENGTH) if images else None,
    )
