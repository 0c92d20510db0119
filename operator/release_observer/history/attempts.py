"""Which records are about the same attempt to release a workload, and in which order the attempts came."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.status import Binding
from release_observer.evaluation.identity.current import is_replaced


@dataclass(slots=True)
class _Group:
    """The records of one attempt so far, and when the first of them was Failed."""

    records: list[Record] = field(default_factory=list)
    failed_at: datetime | None = None

    def add(self, record: Record) -> None:
        self.records.append(record)
        if record.status.phase == Phase.FAILED and (time := record.status.finish_time):
            self.failed_at = min(time, self.failed_at or time)

    def is_retried_by(self, record: Record) -> bool:
        """An aborted Rollout is retried under the same revision. A record that only finds it aborted is no retry."""
        after_failure = self.failed_at is not None and self.failed_at <= record.metadata.creation_timestamp
        return after_failure and any(entry.phase != Phase.FAILED for entry in record.status.timeline[:1])


def group_by_attempt(records: Iterable[Record]) -> list[tuple[Record, ...]]:
    """One workload's records, by attempt. Both are oldest first. A record that was never bound stands alone."""
    groups: list[list[Record]] = []
    bound: dict[str, list[tuple[Binding, Record]]] = defaultdict(list)
    for record in records:
        if binding := record.status.binding:
            bound[binding.uid].append((binding, record))
        else:
            groups.append([record])
    for entries in bound.values():
        groups += _split(sorted(entries, key=lambda entry: (entry[0].generation, _age(entry[1]))))
    return sorted((tuple(sorted(group, key=_age)) for group in groups), key=lambda group: _age(group[0]))


def _split(entries: list[tuple[Binding, Record]]) -> list[list[Record]]:
    """The records of one UID, in the order of their generations. Where there are revision numbers, they decide."""
    groups: list[_Group] = []
    by_number: dict[tuple[str | None, int], _Group] = {}
    group = _Group()
    digest, numbered = None, False
    for binding, record in entries:
        number = None if binding.revision is None else (binding.revision_uid, binding.revision)
        if number in by_number and not by_number[number].is_retried_by(record):
            group, numbered = by_number[number], True
        elif (
            number in by_number
            or digest != binding.template_digest
            or (number and numbered)
            or _ended_before(group.records[-1], record, binding)
        ):
            group, numbered = _Group(), False
            groups.append(group)
        if number:
            by_number[number], numbered = group, True
        group.add(record)
        digest = binding.template_digest
    return [group.records for group in groups]


def _ended_before(earlier: Record, later: Record, binding: Binding) -> bool:
    """A template that leaves and comes back is another attempt, although no number may say so."""
    if successor := earlier.status.superseded_by:
        return successor.generation <= binding.generation
    return is_replaced(earlier) and not is_replaced(later)


def _age(record: Record) -> tuple[datetime, int, str]:
    binding = record.status.binding
    generation = binding.generation if binding else record.spec.intent.generation
    return record.metadata.creation_timestamp, generation or 0, record.metadata.name
