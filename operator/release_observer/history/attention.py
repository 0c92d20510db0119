"""Who must act on a workload, why, and how urgently."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from release_observer.api.phases import PAUSE_PHASES, ConditionType, Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.api.status import Blocker
from release_observer.diagnosis.health import Outage
from release_observer.history.failures import FailureCause, regression_in
from release_observer.history.releases import Release
from release_observer.workloads.kinds import KINDS

# How long a refusal, or the failure of a Job that is gone, needs someone. Neither leaves anything to repair.
# monitoring/rules.yaml ends their alerts after the same time.
FAILURE_LIFE = timedelta(days=1)


class Need(StrEnum):
    """Why a workload needs someone, most urgent first."""

    DOWN = "Down"
    REGRESSED = "Regressed"
    REJECTED = "Rejected"
    FAILED = "Failed"
    STALLED = "Stalled"
    PAUSE_EXPIRED = "PauseExpired"
    TIMED_OUT = "TimedOut"
    BLOCKED = "Blocked"
    REFUSED = "Refused"
    INCONCLUSIVE = "Inconclusive"
    PAUSED = "Paused"
    ABANDONED = "Abandoned"
    # It counts as failed, and nothing is wrong now: its regression has cleared, or a rollback was only decided.
    SUSPECT = "Suspect"


_URGENCY = {need: place for place, need in enumerate(Need)}
_BY_PHASE = {Phase(need): need for need in Need if need in set(map(str, Phase))}


@dataclass(frozen=True, slots=True, kw_only=True)
class Concern:
    """What one workload or set needs."""

    need: Need
    # None for a set.
    record: Record | None
    owner: str
    since: datetime
    # The foremost blocker, as in "CrashLoop app", or else the record's reason.
    cause: str
    message: str
    # Whether the workload is down, whatever the verdict.
    down: bool = False
    pause_expiry: datetime | None = None
    # The end of a Hold that is in force.
    hold_expiry: datetime | None = None

    @property
    def urgency(self) -> tuple[bool, bool, int, datetime]:
        """Sorts the most urgent first: outages, then what nobody holds, by need, by age or by a pause's expiry."""
        return not self.down, self.hold_expiry is not None, _URGENCY[self.need], self.pause_expiry or self.since


def owner_of(record: Record) -> str:
    """Who answers for it now: in a pause, the pause's owner."""
    status = record.status
    return status.pause.owner if status.pause and status.phase in PAUSE_PHASES else record.spec.owner


def phase_since(record: Record) -> datetime:
    """When it entered its phase. A new reason does not restart that."""
    status = record.status
    since = status.finish_time
    for step in reversed(status.timeline):
        if step.phase != status.phase:
            break
        since = step.time
    return since or record.metadata.creation_timestamp


def set_phase_since(release_set: ReleaseSet) -> datetime:
    """A set has no timeline. Of an open verdict, only a blocking one keeps the time."""
    status = release_set.status
    stalled = status.condition(ConditionType.STALLED) if status.holds(ConditionType.STALLED) else None
    return status.finish_time or (stalled.last_transition_time if stalled else release_set.metadata.creation_timestamp)


def standing_blockers(record: Record) -> list[Blocker]:
    """The active ones. Those of a refusal or a failure ended with the verdict, and are still its cause."""
    ended = record.status.phase in (Phase.REFUSED, Phase.FAILED)
    return [blocker for blocker in record.status.blockers if blocker.active or ended]


def is_judged_elsewhere(record: Record) -> bool:
    """Whether another workload serves for this one, as under Flagger, and so has the verdict that matters."""
    return record.status.reason == VerdictReason.PROGRESSIVE_DELIVERY


def fails_on_after_deletion(record: Record) -> bool:
    """A hook's policy or a TTL deletes a Job as soon as it has failed, which repairs nothing."""
    return record.status.phase == Phase.FAILED and KINDS[record.spec.target.kind].runs_to_completion


def present_concern(release: Release, outage: Outage | None, now: datetime, *, stored: bool = True) -> Concern | None:
    """About the release that is on the workload. Without `stored`, its record was made just now, in memory."""
    record = release.record
    status, blockers = record.status, standing_blockers(record)
    need, since, message = _BY_PHASE.get(status.phase) if status.phase else None, phase_since(record), status.message
    if outage and (status.phase == Phase.SUCCEEDED or not stored):
        need, since, message, blockers = Need.DOWN, outage.since, outage.message, list(outage.blockers)
    elif release.lasting_regression is record and (regression := regression_in(record)):
        need, since, message = Need.REGRESSED, regression.time, blockers[0].message
    elif need is None and blockers:
        need, since = Need.BLOCKED, min(blocker.first_seen_time for blocker in blockers)
        message = blockers[0].message if status.final else message
    elif need is None and status.final and (failure := release.failure):
        need, since = Need.SUSPECT, failure.time
        message = (
            "it regressed, and has recovered" if failure.cause == FailureCause.REGRESSED else "it is to be rolled back"
        )
        return _concern(release, need, since, failure.cause, message, now)
    if need is None or is_judged_elsewhere(record) or (need == Need.FAILED and is_abandoned(record)):
        return None
    return _concern(release, need, since, _cause(record, blockers), message, now, down=outage is not None)


def leftover_concern(latest: Release, now: datetime, *, workload_exists: bool) -> Concern | None:
    """About a latest attempt that is on no workload: a refusal, or a Job that was deleted when it failed."""
    record = latest.record
    phase, since = record.status.phase, phase_since(record)
    if is_abandoned(record) or now - since >= FAILURE_LIFE:
        return None
    if phase == Phase.REFUSED or (fails_on_after_deletion(record) and not workload_exists):
        cause = _cause(record, standing_blockers(record))
        return _concern(latest, Need(str(phase)), since, cause, record.status.message, now)
    return None


def set_concern(release_set: ReleaseSet, now: datetime) -> Concern | None:
    """About a set whose failure is its own. That of a member with a record is the concern of its workload."""
    status = release_set.status
    need = _BY_PHASE.get(status.phase) if status.phase else None
    verdicts = {(member.phase, member.reason) for member in status.members if member.uid}
    if need is None or (status.phase, status.reason) in verdicts:
        return None
    since = set_phase_since(release_set)
    # A stalled set can be mended where it stands. An inconclusive one stays as it is, whatever is done.
    over = status.final or status.phase == Phase.INCONCLUSIVE
    if over and (now - since >= FAILURE_LIFE or status.holds(ConditionType.CURRENT) is False):
        return None
    owner, cause = release_set.spec.owner, status.reason or ""
    return Concern(need=need, record=None, owner=owner, since=since, cause=cause, message=status.message or "")


def _concern(
    release: Release, need: Need, since: datetime, cause: str, message: str | None, now: datetime, *, down: bool = False
) -> Concern:
    record, hold = release.record, release.hold_expiry
    pause = record.status.pause if record.status.phase in PAUSE_PHASES else None
    return Concern(
        need=need,
        record=record,
        owner=owner_of(record),
        since=since,
        cause=cause,
        message=message or "",
        down=down,
        pause_expiry=pause.expiry_time if pause else None,
        hold_expiry=hold if hold and hold > now else None,
    )


def _cause(record: Record, blockers: list[Blocker]) -> str:
    return " ".join(filter(None, (blockers[0].kind, blockers[0].name))) if blockers else record.status.reason or ""


def is_abandoned(record: Record) -> bool:
    return record.spec.decision is not None and record.spec.decision.action == "Abandon"
