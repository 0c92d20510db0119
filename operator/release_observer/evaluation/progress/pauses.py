"""A pause's start, owner and expiry."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from release_observer.api.base import whole_second
from release_observer.api.names import PAUSE_EXPIRY_ANNOTATION, PAUSE_OWNER_ANNOTATION, PAUSE_REASON_ANNOTATION
from release_observer.api.record import Record
from release_observer.api.spec import PausePolicy
from release_observer.api.status import Pause
from release_observer.text import clean
from release_observer.workloads.snapshot import Snapshot

_DEFAULT_LENGTH = timedelta(hours=1)
# The controller notes a pause a moment after it begins.
_REPORT_LAG = timedelta(seconds=2)
_LAST_YEAR = 2999


def is_unbroken(start: datetime, snapshot: Snapshot | None) -> bool:
    if snapshot is None or not snapshot.withholding:
        return False
    return snapshot.hold_changed is None or snapshot.hold_changed <= start + _REPORT_LAG


def hold_start(starts: Iterable[datetime], snapshot: Snapshot) -> datetime | None:
    """Which of the open pauses of a workload's records began its present hold: a new push must not reset the clock."""
    return min((start for start in starts if is_unbroken(start, snapshot)), default=None)


def end_if_over(pause: Pause | None, snapshot: Snapshot | None, now: datetime) -> Pause | None:
    if pause is None or pause.end_time or is_unbroken(pause.start_time, snapshot):
        return pause
    return pause.model_copy(update={"end_time": whole_second(now)})


def present_pause(record: Record, snapshot: Snapshot, inherited_start: datetime | None) -> Pause:
    earlier = end_if_over(record.status.pause, snapshot, snapshot.time)
    start = earlier.start_time if earlier and not earlier.end_time else inherited_start or whole_second(snapshot.time)
    policy, annotations = record.spec.pause or PausePolicy(), snapshot.workload.annotations
    expiries = (
        policy.expiry_time,
        start + timedelta(seconds=policy.max_seconds) if policy.max_seconds else None,
        _annotated_expiry(snapshot),
        start + _DEFAULT_LENGTH,
    )
    return Pause(
        owner=clean(policy.owner or annotations.get(PAUSE_OWNER_ANNOTATION, ""), 253) or record.spec.owner,
        reason=clean(policy.reason or annotations.get(PAUSE_REASON_ANNOTATION, ""), 256) or None,
        start_time=start,
        # One before the start is left from an earlier pause.
        expiry_time=next(expiry for expiry in expiries if expiry and expiry >= start),
    )


def has_unreadable_expiry(snapshot: Snapshot) -> bool:
    return PAUSE_EXPIRY_ANNOTATION in snapshot.workload.annotations and _annotated_expiry(snapshot) is None


def _annotated_expiry(snapshot: Snapshot) -> datetime | None:
    try:
        expiry = datetime.fromisoformat(snapshot.workload.annotations.get(PAUSE_EXPIRY_ANNOTATION, "").strip())
    except ValueError:
        return None
    # Without a zone it could mean any of two dozen moments.
    return expiry if expiry.tzinfo and 1 < expiry.year <= _LAST_YEAR else None
