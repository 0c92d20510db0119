"""Which automatic record a workload lacks."""

import hashlib
from collections.abc import Mapping, Sequence

from release_observer.api import names
from release_observer.api.record import Record
from release_observer.api.spec import Intent
from release_observer.documents import Json
from release_observer.drafting.builder import build_record, target_of
from release_observer.drafting.options import RecordOptions, resolve_options
from release_observer.evaluation.identity.current import is_replaced
from release_observer.evaluation.identity.intent import exact_intent, pinned_intent
from release_observer.workloads.objects import Revision, Settings, Workload
from release_observer.workloads.snapshot import Attempt, Snapshot

_LONGEST_NAME = 253


def is_observed(workload: Workload, namespace: Settings | None) -> bool:
    """Whether the workload gets automatic records."""
    inherited = namespace.labels.get(names.OBSERVE_LABEL, "") if namespace else ""
    wanted = workload.labels.get(names.OBSERVE_LABEL, inherited).lower() == "true"
    # Without images, it has yet to find the workload that holds its template.
    return wanted and not workload.deleting and not workload.recurring and bool(workload.template.images)


def missing_attempt(history: Sequence[Record], snapshot: Snapshot, attempts: Sequence[Attempt]) -> Intent | None:
    """The oldest attempt without a record. `history` is this workload's automatic records, oldest first."""
    if history and is_current(history[-1], snapshot):
        return None
    known_generation = max(map(recorded_generation, history), default=0)
    workload = snapshot.workload
    seen = [attempt for attempt in attempts if attempt.snapshot.workload.uid == workload.uid]
    watched = [
        attempt
        for attempt in seen
        if attempt.seen_to_begin and attempt.replaced and attempt.first_generation > known_generation
    ]
    # A watch that is behind may yet deliver attempts, which would get a second record, or none after a later one's.
    behind = seen[-1].last_generation < workload.generation if seen else bool(attempts)
    if revision := _unrecorded_revision(history, snapshot, watched):
        return None if behind else exact_intent(revision.template, revision=revision.number)
    if watched:
        return intent_of(watched[0])
    # The watch can also be ahead, and have ended the record of the attempt that the snapshot still shows.
    outdated = any(attempt.replaced and attempt.spans(workload.uid, workload.generation) for attempt in seen)
    return None if behind or (history and outdated) else pinned_intent(snapshot)


def recorded_generation(record: Record) -> int:
    """The generation of the last edit that an automatic record answers for."""
    binding = record.status.binding
    return binding.generation if binding and binding.restarts_followed else record.spec.intent.generation or 0


def departed_attempt(
    attempts: Sequence[Attempt], present: Workload | None, recorded: Mapping[str, int], namespace: Settings | None
) -> Attempt | None:
    """The oldest attempt whose workload was deleted before it got its record.

    `recorded` has, for each workload's UID, the highest generation that has had an automatic record.
    """
    living_uid = present.uid if present and not present.deleting else None
    # Records are made in the order of their attempts, or not at all.
    if living_uid in recorded:
        return None
    missing = None
    for attempt in attempts:
        workload = attempt.snapshot.workload
        if workload.uid == living_uid:
            break
        if attempt.first_generation <= recorded.get(workload.uid, 0):
            missing = None
        elif missing is None and attempt.seen_to_begin and is_observed(workload, namespace):
            missing = attempt
    return missing


def intent_of(attempt: Attempt) -> Intent:
    return exact_intent(attempt.snapshot.workload.template, generation=attempt.first_generation)


def automatic_record(workload: Workload, namespace: Settings | None, intent: Intent, attempt: int) -> Json:
    labels = {names.WORKLOAD_UID_LABEL: workload.uid, names.ATTEMPT_LABEL: str(attempt)}
    options = RecordOptions(record_name=record_name(workload, attempt), labels=labels)
    options = resolve_options(options, workload, namespace)
    return build_record(workload.key.namespace, target_of(workload), intent, options, origin="Automatic")


def record_name(workload: Workload, attempt: int) -> str:
    """Two operators that race for the next attempt choose the same name, so the API server lets only one win."""
    suffix = f"-{hashlib.sha256(workload.uid.encode()).hexdigest()[:6]}-{attempt}"
    return workload.key.name[: _LONGEST_NAME - len(suffix)].rstrip(".-") + suffix


def is_current(record: Record, snapshot: Snapshot) -> bool:
    status = record.status
    if is_replaced(record):
        return False
    # An open record that has been overtaken will say so, and then the next one follows.
    undecided = not status.final or status.binding is not None
    return undecided or snapshot.workload.template.has_digest(record.spec.intent.template_digest)


def _unrecorded_revision(history: Sequence[Record], snapshot: Snapshot, watched: Sequence[Attempt]) -> Revision | None:
    """One that came and went while no operator was watching."""
    floor = max((_own_number(record) or _number_before(record) for record in history), default=0)
    # A release that was last seen without a number may have got one since.
    recent = (record for record in history if record is history[-1] or _number_before(record) in (0, floor))
    unnumbered = (record for record in recent if not _own_number(record))
    accounted = {(record.status.binding or record.spec.intent).template_digest for record in unnumbered}
    accounted |= {attempt.snapshot.workload.template.digest for attempt in watched}
    for revision in snapshot.revisions if history else ():
        is_known = revision is snapshot.current or any(map(revision.template.has_digest, accounted))
        if revision.number > floor and not is_known:
            return revision
    return None


def _own_number(record: Record) -> int | None:
    return (record.status.binding.revision if record.status.binding else None) or record.spec.intent.revision


def _number_before(record: Record) -> int:
    return record.status.baseline.revision if record.status.baseline else 0
