"""The series about records as they are now.

There are thousands, and a scrape runs on the event loop, where the client library would take hundreds of milliseconds
to format them. So each workload's lines are formatted here, and kept until it or one of its records changes.
"""

import asyncio
import heapq
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from weakref import WeakKeyDictionary

from release_observer.api.phases import BlockerKind, Phase
from release_observer.controller.metrics.attempts import Attempt, attempts_of, latest
from release_observer.controller.metrics.facts import Facts, facts_of
from release_observer.controller.metrics.source import Source
from release_observer.engine.cached_record import CachedRecord
from release_observer.workloads.objects import Workload, WorkloadKey

# Enough for all the records of one attempt.
_HISTORY_PARSED = 4
_WORKLOADS_PER_BREATH = 10


class Gauge(Enum):
    PHASE = "observation_phase", "1 for each open record. In the pause phases, owner is the pause's owner."
    CREATED = "observation_created_timestamp_seconds", "When an open record was created."
    TIMEOUT = "observation_timeout_timestamp_seconds", "When an open record's budget runs out. Absent in a pause."
    PAUSE_EXPIRY = "observation_pause_expiry_timestamp_seconds", "When a paused record's pause runs out."
    HOLD_EXPIRY = "observation_hold_expiry_timestamp_seconds", "When the last Hold on the record's attempt ends."
    BLOCKER = "observation_blocker_since_timestamp_seconds", "When an open record's active blocker was first seen."
    ATTEMPT = "attempt_phase_since_timestamp_seconds", "When an attempt that may need its owner entered its phase."
    LATEST = "workload_latest_phase", "1 for the record of each workload's latest attempt, final phases too."
    BLOCKED = "blocked_attempts", "Open attempts that have an active blocker of this kind."

    def __init__(self, suffix: str, description: str) -> None:
        self.metric = f"relobs_{suffix}"
        self.header = f"# HELP {self.metric} {description}\n# TYPE {self.metric} gauge\n".encode()

    def line(self, value: float, **labels: str) -> bytes:
        pairs = ",".join(f'{label}="{_escape(text)}"' for label, text in labels.items())
        return f"{self.metric}{{{pairs}}} {value}\n".encode(errors="replace")


def _escape(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


@dataclass(frozen=True, slots=True)
class _Lines:
    inputs: Hashable
    # By metric name: an Enum member hashes slowly.
    lines: tuple[tuple[str, bytes], ...]
    blocker_kinds: tuple[str, ...]


class State:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._facts: WeakKeyDictionary[CachedRecord, Facts] = WeakKeyDictionary()
        self._by_workload: dict[WorkloadKey, _Lines] = {}

    async def prepare(self) -> None:
        """Makes the lines of workloads that have none yet, a few at a time."""
        subjects = self._source.records_by_workload()
        new = [(key, records) for key, records in subjects if key not in self._by_workload]
        for position, (key, records) in enumerate(new, start=1):
            if records:
                self._by_workload[key] = self._lines(key, records)
            if position % _WORKLOADS_PER_BREATH == 0:
                await asyncio.sleep(0)

    def render(self) -> bytes:
        self._by_workload = {
            key: self._lines(key, records) for key, records in self._source.records_by_workload() if records
        }
        families = {gauge.metric: [gauge.header] for gauge in Gauge}
        blocked = Counter({str(kind): 0 for kind in BlockerKind})
        for entry in self._by_workload.values():
            for metric, line in entry.lines:
                families[metric].append(line)
            for kind in entry.blocker_kinds:
                blocked[kind] += 1
        families[Gauge.BLOCKED.metric] += (Gauge.BLOCKED.line(count, blocker=kind) for kind, count in blocked.items())
        return b"".join(b"".join(family) for family in families.values())

    def _lines(self, key: WorkloadKey, records: Collection[CachedRecord]) -> _Lines:
        workload = self._source.workload(key)
        inputs = (workload and (workload.uid, workload.desired == 0), *[item.resource_version for item in records])
        known = self._by_workload.get(key)
        if known is not None and known.inputs == inputs:
            return known
        # History is most of the cache, and only its end is parsed: that may be the latest attempt.
        history = heapq.nlargest(_HISTORY_PARSED, (item for item in records if item.dormant), key=_age_order)
        live = [item for item in records if not item.dormant]
        if live:
            # What was over before every live record began cannot be later than they are.
            oldest = min(item.created for item in live)
            history = [item for item in history if item.created >= oldest]
        attempts = attempts_of(map(self._facts_of, live + history))
        return _Lines(
            inputs,
            tuple((gauge.metric, line) for gauge, line in _format(key, workload, attempts)),
            tuple(
                kind for attempt in attempts if not (speaker := attempt.speaker).final for kind, _ in speaker.blockers
            ),
        )

    def _facts_of(self, record: CachedRecord) -> Facts:
        if record not in self._facts:
            self._facts[record] = facts_of(record.load())
        return self._facts[record]


def _age_order(record: CachedRecord) -> tuple[datetime, int]:
    return record.created, record.resource_version


def _format(key: WorkloadKey, workload: Workload | None, attempts: list[Attempt]) -> list[tuple[Gauge, bytes]]:
    lines = []

    def add(gauge: Gauge, record: Facts, value: float | None, **labels: str) -> None:
        if value is not None:
            lines.append((gauge, gauge.line(value, namespace=key.namespace, name=record.name, **labels)))

    def add_phase(gauge: Gauge, record: Facts, value: float, **labels: str) -> None:
        add(gauge, record, value, kind=key.kind, target=key.name, owner=record.owner, phase=record.phase, **labels)

    last = latest(attempts)
    if _has_subject(last.speaker, workload):
        add_phase(Gauge.LATEST, last.speaker, 1)
    for attempt in attempts:
        speaker, hold_expiry = attempt.speaker, attempt.hold_expiry
        if _may_need_owner(speaker, workload, is_latest=attempt is last):
            blocker = speaker.blockers[0][0] if speaker.blockers else ""
            add_phase(Gauge.ATTEMPT, speaker, speaker.phase_since, reason=speaker.reason, blocker=blocker)
            if speaker.final:
                add(Gauge.HOLD_EXPIRY, speaker, hold_expiry)
        for record in attempt.records:
            if not record.final:
                add_phase(Gauge.PHASE, record, 1)
                add(Gauge.CREATED, record, record.created)
                add(Gauge.TIMEOUT, record, record.timeout)
                add(Gauge.PAUSE_EXPIRY, record, record.pause_expiry)
                add(Gauge.HOLD_EXPIRY, record, hold_expiry)
                for kind, first_seen in record.blockers:
                    add(Gauge.BLOCKER, record, first_seen, blocker=kind)
    return lines


def _has_subject(record: Facts, workload: Workload | None) -> bool:
    """Records outlive their workload, and their series must not."""
    if not record.final:
        return True
    if workload is None:
        # The refused submission may be the one that would have created it.
        return record.phase == Phase.REFUSED and record.workload_uid is None
    return record.workload_uid in (None, workload.uid)


def _may_need_owner(speaker: Facts, workload: Workload | None, *, is_latest: bool) -> bool:
    idle = workload.desired == 0 if workload else speaker.no_replicas and not speaker.final
    if idle or speaker.abandoned or not _has_subject(speaker, workload):
        return False
    if speaker.phase == Phase.REJECTED:
        # Until something replaces it, the rejected release is the one that serves.
        return not speaker.replaced
    return is_latest if speaker.phase == Phase.REFUSED else not speaker.final
