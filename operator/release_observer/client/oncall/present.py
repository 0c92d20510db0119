"""What is true of a release now, which leads its explanation, and the verdict that it was given, which follows."""

from collections.abc import Sequence
from typing import NamedTuple

from release_observer.api.phases import WAITING_PHASES, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.oncall.facts import Facts
from release_observer.client.session import words
from release_observer.client.session.live_workload import moved_on
from release_observer.client.session.records import is_stored
from release_observer.history.attention import Need, present_concern

IDLE, REPLACED, DELETED, MENDED, UNANSWERED = "Idle", "Replaced", "Deleted", "Mended", "Unanswered"
# The states of a member that take the place of its set's phase, the worst first.
_OVER_ANY_PHASE = (Need.DOWN, Need.REGRESSED)
_OVER_A_CALM_PHASE = (*_OVER_ANY_PHASE, Need.BLOCKED, Need.SUSPECT)


class Present(NamedTuple):
    """`state` is the word that `status` and the board use. `reason` is set only when that word is the phase."""

    state: str
    message: str
    reason: str | None = None

    @property
    def title(self) -> str:
        return f"{self.state} ({self.reason})" if self.reason and self.reason != self.state else self.state


def present_of(facts: Facts) -> Present:
    record, snapshot = facts.record, facts.snapshot
    status, judged = record.status, _as_judged(record)
    if facts.current is False:
        return _left_behind(facts) if status.phase == Phase.SUCCEEDED else judged
    if snapshot and not (snapshot.workload.desired or facts.is_job):
        return Present(IDLE, f"{words.workload(record.spec.target)} is scaled to zero")
    if facts.down:
        return Present(Need.DOWN, facts.down)
    concern = present_concern(facts.release, None, facts.now, stored=is_stored(record))
    if concern is None or concern.need.value == status.phase:
        return judged
    stable = (concern.record or record).status.condition(ConditionType.STABLE)
    if concern.need == Need.REGRESSED and stable and stable.message:
        # The concern's message is its blocker's, which is shown next.
        return Present(concern.need, stable.message)
    return Present(concern.need, concern.message)


def present_of_set(release_set: ReleaseSet, members: Sequence[tuple[Facts, Present]], *, mended: bool) -> Present:
    status = release_set.status
    calm = status.phase in (None, Phase.SUCCEEDED, *WAITING_PHASES)
    for state in _OVER_A_CALM_PHASE if calm else _OVER_ANY_PHASE:
        if found := [
            f"{words.workload(of.record.spec.target)}: {it.message}" for of, it in members if it.state == state
        ]:
            return Present(state, "; ".join(found))
    if mended:
        return Present(MENDED, "newer Pods have started with the configuration")
    if status.phase != Phase.SUCCEEDED:
        return _as_judged(release_set)
    stable, current = status.condition(ConditionType.STABLE), status.condition(ConditionType.CURRENT)
    lasting = [present for facts, present in members if not facts.is_job]
    if left := [each for each in lasting if each.state in (REPLACED, DELETED)]:
        gone = all(each.state == DELETED for each in lasting)
        return Present(DELETED if gone else REPLACED, "; ".join(each.message for each in left))
    if current and current.status == "False":
        return Present(REPLACED, current.message or "it is no longer the current release")
    # A member that has no record can regress too.
    if stable and stable.status == "False":
        return Present(Need.REGRESSED, stable.message or "")
    if lasting and all(each.state == IDLE for each in lasting):
        return Present(IDLE, "; ".join(each.message for each in lasting))
    return _as_judged(release_set)


def past_verdict(subject: Record | ReleaseSet, present: Present) -> str | None:
    """A sentence in the past tense. None if there is no verdict yet, or if the present state is the verdict."""
    status = subject.status
    if status.phase in (None, present.state, *WAITING_PHASES):
        return None
    when = f" at {words.moment(status.finish_time)}" if status.finish_time else ""
    if status.phase != Phase.SUCCEEDED:
        return f"Its verdict was {words.verdict(subject)}{when}: {status.message}"
    # The message of a success counts the Pods that were available then, which would mislead now.
    untold = status.holds(ConditionType.STABLE) is False and present.state not in (Need.REGRESSED, Need.SUSPECT)
    return f"It had succeeded{when}{', and later regressed' if untold else ''}."


def _as_judged(subject: Record | ReleaseSet) -> Present:
    status = subject.status
    return Present(status.phase or UNANSWERED, status.message or "no status yet", status.reason)


def _left_behind(facts: Facts) -> Present:
    """A success that the workload no longer has."""
    # A Job is meant to be deleted once it has run.
    if facts.is_job:
        return _as_judged(facts.record)
    if not facts.live:
        current = facts.record.status.condition(ConditionType.CURRENT)
        gone, message = False, current and current.message
    else:
        gone, message = facts.snapshot is None, moved_on(facts.record, facts.snapshot)
    return Present(DELETED if gone else REPLACED, message or "it is no longer the current release")
