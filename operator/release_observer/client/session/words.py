"""Short phrases that several views share."""

from collections.abc import Iterable
from datetime import UTC, datetime

from release_observer.api.names import UNCHANGED_ANNOTATION
from release_observer.api.phases import ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.api.spec import ContainerImage, Decision, Source, Target
from release_observer.api.status import Blocker, FieldChange
from release_observer.history.wording import change_in_brief, source_in_brief


def span(seconds: float) -> str:
    """The two largest units, as in 4m05s."""
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def moment(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def workload(target: Target) -> str:
    return f"{target.kind}/{target.name}"


def images(entries: Iterable[ContainerImage]) -> str:
    return ", ".join(f"{entry.container}={entry.image}" for entry in entries)


def release_images(record: Record) -> tuple[ContainerImage, ...]:
    return record.status.binding.images if record.status.binding else record.spec.intent.images


def gate(kind: str, name: str | None) -> str:
    return f"{kind} {name}" if name else kind


def phase(name: Phase, reason: str | None) -> str:
    return f"{name} ({reason})" if reason and reason != name else str(name)


def verdict(subject: Record | ReleaseSet) -> str:
    return phase(subject.status.phase, subject.status.reason) if subject.status.phase else "Unanswered"


def telling_blockers(record: Record) -> list[Blocker]:
    """The active ones; a final record has none, so for one that failed, those that it had."""
    status = record.status
    failed = status.final and status.phase != Phase.SUCCEEDED
    return [blocker for blocker in status.blockers if blocker.active or failed]


def decision(made: Decision) -> str:
    by = f" by {made.by}" if made.by else ""
    until = f", until {moment(made.expiry_time)}" if made.expiry_time else ""
    return f"{made.action}{by}{until}" + (f": {made.reason}" if made.reason else "")


def stable_reason(subject: Record | ReleaseSet) -> str | None:
    stable = subject.status.condition(ConditionType.STABLE)
    return stable.reason if stable else None


def field_change(field: FieldChange) -> str:
    if field.from_ == field.to:
        return f"{field.path}: changed (its value is never stored)"
    return f"{field.path}: {field.from_ or 'unset'} -> {field.to or 'unset'}"


def change_made(record: Record) -> str:
    """In brief. Empty if the command left the template alone, since the record's change is then an earlier one's."""
    return "" if UNCHANGED_ANNOTATION in record.metadata.annotations else change_in_brief(record.status.change)


def source(origin: Source) -> str:
    return source_in_brief(origin) + (f", {origin.url}" if origin.url else "")
