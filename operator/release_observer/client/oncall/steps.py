"""Which commands to suggest for a record, in the order in which to try them."""

from collections.abc import Iterator

from release_observer.api.names import SET_LABEL
from release_observer.api.phases import PAUSE_PHASES, WAITING_PHASES, ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.client.oncall.attestations import awaits_checks
from release_observer.client.oncall.facts import Facts
from release_observer.client.oncall.undoing import can_be_undone
from release_observer.client.session import words
from release_observer.client.session.records import is_stored
from release_observer.diagnosis.faults import is_own_fault
from release_observer.history.attention import fails_on_after_deletion, is_abandoned
from release_observer.suggestions import Step, Suggestion

_NEEDS_DECISION = (Phase.STALLED, Phase.TIMED_OUT, Phase.PAUSE_EXPIRED, Phase.INCONCLUSIVE)


def needs_undoing(facts: Facts) -> bool:
    """Whether the release is in trouble. A fault of its own, such as a crash loop, counts before any timer runs out."""
    status = facts.record.status
    failed = status.phase in (*_NEEDS_DECISION, Phase.REJECTED) or (facts.is_job and status.phase == Phase.FAILED)
    at_fault = status.phase != Phase.SUCCEEDED and any(each.active and is_own_fault(each) for each in status.blockers)
    return bool(failed or at_fault or facts.outage or status.holds(ConditionType.STABLE) is False)


def steps_of(facts: Facts) -> Iterator[Step]:
    record, status = facts.record, facts.record.status
    name, target = record.metadata.name, words.workload(record.spec.target).lower()

    def step(suggestion: Suggestion, **values: str) -> Step:
        return suggestion.step(facts.cluster, record.metadata.namespace, **values)

    if closer := _worth_describing(facts):
        yield step(Suggestion.DESCRIBE, name=closer)
    if is_stored(record) and needs_undoing(facts):
        if facts.current and (good := facts.rollback_target):
            yield step(Suggestion.ROLL_BACK, name=name, good=good.metadata.name)
        if facts.is_job and (whole := record.metadata.labels.get(SET_LABEL)) and can_be_undone(facts.set_records):
            yield step(Suggestion.ROLL_BACK_SET, name=whole)
    paused = status.phase in PAUSE_PHASES and facts.current is not False
    # kubectl can resume no other kind.
    if paused and status.reason == VerdictReason.PAUSED and record.spec.target.kind == "Deployment":
        yield step(Suggestion.RESUME, name=target)
    if not is_stored(record):
        if not status.final:
            yield step(Suggestion.OBSERVE, name=target)
        return
    for check in status.verification.checks if awaits_checks(record) and status.verification else ():
        if check.result == "Open":
            yield step(Suggestion.VERIFY, name=name, check=check.name)
    if paused:
        yield step(Suggestion.EXTEND_PAUSE, name=name)
    if status.phase is None or status.phase in WAITING_PHASES:
        yield step(Suggestion.WAIT, name=name)
    yield from (step(decision, name=name) for decision in _decisions(facts))
    # Neither leaves anything to repair, so nothing else would take it off the list.
    if (status.phase == Phase.REFUSED or fails_on_after_deletion(record)) and not is_abandoned(record):
        yield step(Suggestion.DISMISS, name=name)
    yield step(Suggestion.HISTORY, name=target)


def _decisions(facts: Facts) -> list[Suggestion]:
    decision, held = facts.record.spec.decision, facts.release.hold_expiry
    # A new decision replaces the last one, so either of these would cut a hold short.
    if facts.record.status.phase not in _NEEDS_DECISION or (held and held > facts.now):
        return []
    repairing = decision and decision.action == "Repair"
    return [Suggestion.SILENCE] if repairing else [Suggestion.REPAIR, Suggestion.SILENCE]


def _worth_describing(facts: Facts) -> str | None:
    """The object of the first active blocker. If that is a Pod which has been replaced since, one that ails now."""
    named = next((each.object.lower() for each in facts.blockers if each.active and each.object), None)
    if not (named and named.startswith("pod/") and facts.live):
        return named
    pods = (*facts.snapshot.pods, *facts.snapshot.old_pods) if facts.snapshot else ()
    if any(named == f"pod/{pod.name}" for pod in pods):
        return named
    return next((f"pod/{pod.name}" for pod in facts.ailing_pods), None)
