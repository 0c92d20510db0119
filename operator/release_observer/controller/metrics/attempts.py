"""One attempt can have several records. This decides which of them speaks for it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.controller.metrics.facts import Facts


@dataclass(frozen=True, slots=True)
class Attempt:
    records: Sequence[Facts]

    @property
    def governing(self) -> Sequence[Facts]:
        """A declared record carries the owner's own budgets and checks, so it overrules the automatic one."""
        return [record for record in self.records if not record.automatic] or self.records

    @property
    def speaker(self) -> Facts:
        records = self.governing
        if rejected := [record for record in records if self._stands_rejected(record)]:
            return min(rejected, key=lambda record: (record.created, record.name))
        if still_open := [record for record in records if not record.final]:
            # The oldest, so that a firing alert keeps its labels when a record is added.
            return min(still_open, key=lambda record: (record.phase in WAITING_PHASES, record.created, record.name))
        return max(records, key=lambda record: (record.phase != Phase.REJECTED, record.age_order))

    @property
    def hold_expiry(self) -> float | None:
        return max((record.hold_expiry for record in self.records if record.hold_expiry), default=None)

    @property
    def success_time(self) -> float | None:
        """None while checks are open or failed, whatever the automatic record says."""
        speaker = self.speaker
        if not speaker.final or speaker.phase == Phase.REJECTED:
            return None
        return max((record.phase_since for record in self.records if record.phase == Phase.SUCCEEDED), default=None)

    def _stands_rejected(self, record: Facts) -> bool:
        """Only a later pass of the same checks clears a rejection."""
        return record.phase == Phase.REJECTED and not any(
            other.phase == Phase.SUCCEEDED
            and (other.phase_since, other.created) > (record.phase_since, record.created)
            and set(record.checks) <= set(other.checks)
            for other in self.records
        )


def attempts_of(records: Iterable[Facts]) -> list[Attempt]:
    """The attempts of one workload."""
    groups: defaultdict[Hashable, list[Facts]] = defaultdict(list)
    for record in records:
        groups[record.attempt].append(record)
    return [Attempt(group) for group in groups.values()]


def latest(attempts: Iterable[Attempt]) -> Attempt:
    """A record that arrives late, for a release that is already replaced, does not make that release the latest."""
    return max(attempts, key=lambda attempt: max((not item.replaced, item.age_order) for item in attempt.records))
