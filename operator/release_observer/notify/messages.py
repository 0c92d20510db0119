"""The messages that one namespace's releases and sets amount to. A set speaks for the releases that it shipped."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from release_observer.api.phases import ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.release_set import ReleaseSet, SetReason
from release_observer.api.spec import Source
from release_observer.history.attention import set_phase_since
from release_observer.history.failures import FAILURE_PHASES
from release_observer.notify.outcomes import Attempt, Event, Outcome
from release_observer.sets.succession import rewritten_objects
from release_observer.sets.verdict import has_failed, member_name, open_objects, severity

# A command makes its set when it ends. If it was killed, no set comes.
SET_PATIENCE = timedelta(minutes=10)
# A command's record can be a moment behind the automatic one, and a rerun's set ahead of the one that it repeats.
_HEAD_START = timedelta(seconds=2)
_FAILING = frozenset({*FAILURE_PHASES, Phase.REFUSED, Phase.NOT_OBSERVED, Phase.INCONCLUSIVE})
# Nothing is wrong with these. There is only nothing to judge.
_NO_FAILURE = (VerdictReason.NO_REPLICAS, VerdictReason.PROGRESSIVE_DELIVERY)
_ORDER = {outcome: place for place, outcome in enumerate(Outcome)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """One outcome of one release. Its keys are made of UIDs and outcomes, never of text."""

    id: str
    outcome: Outcome
    event: Event
    namespace: str
    # ReleaseSet or ReleaseObservation.
    kind: str
    # Its workloads, or else its other objects, as Kind/name.
    subjects: tuple[str, ...]
    # Those of them that are in trouble, if it is not all.
    blamed: tuple[str, ...] = ()
    # The workloads' releases that it is about, the one with the cause first.
    attempts: tuple[Attempt, ...]
    source: Source
    # It is not sent before this time.
    due: datetime
    # If it changed nothing, it is news only if it differs from the last word on its subjects.
    unchanged: bool = False
    # It is no news if each of these groups has a key that has been told.
    unless: tuple[frozenset[str], ...] = ()
    # The keys that are told with it.
    covers: frozenset[str] = frozenset()

    @property
    def order(self) -> tuple[datetime, bool, int, str]:
        # Of one second, what ended one release comes before the verdict on the next.
        began = min((each.start for each in self.attempts), default=self.event.time)
        return self.event.time, self.unchanged, int(began.timestamp()) * len(_ORDER) + _ORDER[self.outcome], self.id


def key_of(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:16]


def messages_of(namespace: str, attempts: Sequence[Attempt], sets: Iterable[ReleaseSet]) -> list[Message]:
    """Oldest first."""
    by_record: dict[str, Attempt] = {name: each for each in attempts for name in each.names}
    promised: dict[str | None, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        promised[attempt.set_name].append(attempt)
    messages: list[Message] = []
    spoken_for: set[Attempt] = set()
    ordered = sorted(sets, key=lambda each: each.metadata.creation_timestamp)
    for release_set in ordered:
        names = [member.name for member in release_set.spec.members if release_set.status.phase is None]
        names += [member.name or "" for member in release_set.status.members if not member.carried_over]
        members = [by_record[name] for name in names if name in by_record and by_record[name].set_name is None]
        claimed = [*promised.get(release_set.metadata.name, ()), *(each for each in members if not each.unchanged)]
        shipped = [each for each in dict.fromkeys(claimed) if each not in spoken_for]
        spoken_for.update(shipped)
        silent = Outcome.SUCCEEDED if _is_mended_by_another(release_set, ordered) else None
        messages += (each for each in _of_set(release_set, shipped) if each.outcome != silent)
    for attempt in attempts:
        messages += () if attempt in spoken_for else _of_attempt(namespace, attempt)
    return sorted(messages, key=lambda message: message.order)


def _of_attempt(namespace: str, attempt: Attempt) -> Iterator[Message]:
    for outcome, event in attempt.events.items():
        unchanged = attempt.unchanged and outcome in (Outcome.SUCCEEDED, Outcome.FAILED)
        due = event.time + SET_PATIENCE if attempt.set_name else event.time
        own = _keys(attempt, outcome)
        yield Message(
            id=key_of(attempt.uids[0], outcome),
            outcome=outcome,
            event=event,
            namespace=namespace,
            kind="ReleaseObservation",
            subjects=(attempt.workload,),
            attempts=(attempt,),
            source=attempt.source,
            due=max(due, attempt.start + _HEAD_START) if attempt.automatic else due,
            unchanged=unchanged,
            unless=(own | _keys(attempt, outcome, "by its set"),),
            covers=own,
        )


def _of_set(release_set: ReleaseSet, shipped: Sequence[Attempt]) -> Iterator[Message]:
    metadata, status = release_set.metadata, release_set.status
    verdicts = {(member.phase, member.reason) for member in status.members}
    # Its members have not told all if it failed by itself.
    adds_nothing = status.phase == Phase.SUCCEEDED or (status.phase, status.reason) in verdicts
    blamed = tuple(member_name(member) for member in status.members if has_failed(member))
    sources = {each.source.commit: each.source for each in shipped if each.source.commit}
    source = release_set.spec.source or (sources.popitem()[1] if len(sources) == 1 else Source())
    for outcome, event in _set_events(release_set, shipped):
        concerned = [each for each in shipped if outcome in each.events] or shipped
        # Once the set has spoken, its members stay silent even after it is deleted.
        silenced = (
            _keys(each, other, "by its set") for each in shipped for other in _stage(outcome) if other in each.events
        )
        unchanged = not shipped and not _changed_objects(release_set)
        hesitant = unchanged or (outcome == Outcome.SUCCEEDED and _has_recovered(release_set))
        yield Message(
            id=key_of(metadata.uid, outcome),
            outcome=outcome,
            event=event,
            namespace=metadata.namespace,
            kind="ReleaseSet",
            subjects=_subjects(release_set),
            blamed=blamed if outcome == Outcome.FAILED else tuple(each.workload for each in concerned),
            attempts=tuple(concerned),
            source=source,
            due=event.time + _HEAD_START if hesitant else event.time,
            unchanged=unchanged,
            unless=tuple(_keys(each, outcome) for each in concerned) if adds_nothing else (),
            covers=frozenset().union(*silenced, *(_keys(each, outcome) for each in concerned)),
        )


def _has_recovered(release_set: ReleaseSet) -> bool:
    """Whether a set with objects succeeded after it had stalled."""
    stalled = release_set.status.condition(ConditionType.STALLED)
    if not (stalled and release_set.spec.objects and release_set.status.phase == Phase.SUCCEEDED):
        return False
    return stalled.last_transition_time > release_set.metadata.creation_timestamp + timedelta(seconds=1)


def _is_mended_by_another(release_set: ReleaseSet, sets: Sequence[ReleaseSet]) -> bool:
    """The success is then that of the release which changed the failing object, and of that one's commit."""
    if not _has_recovered(release_set):
        return False
    start, end = release_set.metadata.creation_timestamp, set_phase_since(release_set) + _HEAD_START
    meanwhile = (each for each in sets if start < each.metadata.creation_timestamp <= end)
    return any(rewritten_objects(release_set, each) for each in meanwhile)


def _set_events(release_set: ReleaseSet, shipped: Sequence[Attempt]) -> Iterator[tuple[Outcome, Event]]:
    status, name, owner = release_set.status, release_set.metadata.name, release_set.spec.owner
    of_members = {outcome: [each.events[outcome] for each in shipped if outcome in each.events] for outcome in Outcome}
    first = {outcome: min(events, key=lambda event: event.time) for outcome, events in of_members.items() if events}
    own = Event(set_phase_since(release_set), status.phase, status.reason, _cause(release_set), owner, name)
    if status.phase == Phase.SUCCEEDED:
        yield Outcome.SUCCEEDED, replace(own, cause=None)
    elif status.phase == Phase.PAUSE_EXPIRED:
        pause = first.get(Outcome.PAUSE_EXPIRED, own)
        yield Outcome.PAUSE_EXPIRED, replace(own, time=pause.time, owner=pause.owner)
    elif status.phase in _FAILING and status.reason not in _NO_FAILURE:
        yield Outcome.FAILED, replace(own, time=max(own.time, first.get(Outcome.FAILED, own).time))
    elif status.final and (failure := first.get(Outcome.FAILED)):
        yield Outcome.FAILED, replace(own, time=failure.time, cause=own.cause or failure.cause)
    if status.final:
        if regression := first.get(Outcome.REGRESSED):
            yield Outcome.REGRESSED, replace(own, time=max(own.time, regression.time), cause=regression.cause)
        if regression and len(of_members[Outcome.RECOVERED]) == len(of_members[Outcome.REGRESSED]):
            last = max(event.time for event in of_members[Outcome.RECOVERED])
            yield Outcome.RECOVERED, replace(own, time=max(own.time, last), cause=None)
    if Outcome.ROLLED_BACK in first or status.reason == SetReason.ROLLED_BACK_BY_COMMAND:
        yield Outcome.ROLLED_BACK, replace(own, time=max(own.time, first.get(Outcome.ROLLED_BACK, own).time))


def _cause(release_set: ReleaseSet) -> str | None:
    status = release_set.status
    members = (*status.members, *open_objects(status.objects))
    worst = min((each for each in members if each.phase not in (None, Phase.SUCCEEDED)), key=severity, default=None)
    if worst is None:
        # Configuration that no Pod has loaded fails a set in which every member has passed.
        return next((str(each) for each in status.objects if each.reason == status.reason), None)
    if worst.target:
        return f"{member_name(worst)}: {worst.blocker or worst.reason}"
    # An object's message can quote its controller.
    return next((f"{each}: {each.reason}" for each in status.objects if str(each) == worst.name), worst.name)


def _subjects(release_set: ReleaseSet) -> tuple[str, ...]:
    """Its workloads or, if it has none, its other objects."""
    spec, status = release_set.spec, release_set.status
    workloads = {member_name(member) for member in status.members if member.target}
    return tuple(sorted(workloads or map(str, (*(spec.objects or status.objects), *spec.deleted))))


def _changed_objects(release_set: ReleaseSet) -> bool:
    return bool(release_set.spec.deleted) or not all(each.unchanged for each in release_set.spec.objects)


def _stage(outcome: Outcome) -> Sequence[Outcome]:
    verdicts = (Outcome.PAUSE_EXPIRED, Outcome.FAILED, Outcome.SUCCEEDED)
    return verdicts if outcome in verdicts else (*verdicts, outcome)


def _keys(attempt: Attempt, *parts: str) -> frozenset[str]:
    """One for each record, since records join a release and leave it."""
    return frozenset(key_of(uid, *parts) for uid in attempt.uids)
