"""The series about records and sets as they are now.

There are thousands, and a scrape runs on the event loop, where the client library would take hundreds of milliseconds
to format them. So each workload's lines are formatted here, and kept until it or one of its records changes.
"""

import asyncio
from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime

from release_observer.api.phases import BlockerKind, Phase
from release_observer.api.record import Record
from release_observer.controller.metrics.gauges import Gauge, Line
from release_observer.controller.metrics.sets import AlertingAttempt, SetMetrics, trouble_of
from release_observer.controller.metrics.source import MetricsSource
from release_observer.engine.cached_record import CachedRecord
from release_observer.evaluation.progress.deadlines import stored_deadlines
from release_observer.history.attention import (
    fails_on_after_deletion,
    is_judged_elsewhere,
    owner_of,
    phase_since,
    standing_blockers,
)
from release_observer.history.failures import regression_in
from release_observer.history.releases import Release, latest_release, releases_of
from release_observer.history.stored import load_present
from release_observer.history.wording import change_in_brief, shipped_by
from release_observer.text import clean
from release_observer.workloads.objects import Workload, WorkloadKey

_WORKLOADS_PER_YIELD = 10


@dataclass(frozen=True, slots=True)
class _WorkloadSeries:
    # What they were made from.
    inputs: Hashable
    lines: tuple[Line, ...]
    blocker_kinds: tuple[str, ...]
    troubles: tuple[AlertingAttempt, ...]


class StateMetrics:
    def __init__(self, source: MetricsSource) -> None:
        self._source = source
        self._sets = SetMetrics(source)
        self._by_workload: dict[WorkloadKey, _WorkloadSeries] = {}

    async def prepare(self) -> None:
        """Makes the lines of workloads that have none yet, a few at a time."""
        subjects = self._source.records_by_workload()
        new = [(key, records) for key, records in subjects if key not in self._by_workload]
        for position, (key, records) in enumerate(new, start=1):
            if records:
                self._by_workload[key] = self._series(key, records)
            if position % _WORKLOADS_PER_YIELD == 0:
                await asyncio.sleep(0)

    def render(self) -> bytes:
        self._by_workload = {
            key: self._series(key, records) for key, records in self._source.records_by_workload() if records
        }
        lines: list[Line] = []
        troubles: list[AlertingAttempt] = []
        blocked = Counter({str(kind): 0 for kind in BlockerKind})
        for series in self._by_workload.values():
            lines += series.lines
            troubles += series.troubles
            for kind in series.blocker_kinds:
                blocked[kind] += 1
        lines += (Gauge.BLOCKED.line(count, blocker=kind) for kind, count in blocked.items())
        lines += self._sets.lines(troubles)
        families = {gauge.metric: [gauge.header] for gauge in Gauge}
        for metric, line in lines:
            families[metric].append(line)
        return b"".join(b"".join(family) for family in families.values())

    def _series(self, key: WorkloadKey, records: Collection[CachedRecord]) -> _WorkloadSeries:
        workload = self._source.workload(key)
        inputs = (workload and (workload.uid, workload.desired == 0), *[item.resource_version for item in records])
        known = self._by_workload.get(key)
        if known is not None and known.inputs == inputs:
            return known
        releases = releases_of(load_present(records))
        latest = latest_release(releases) if releases else None
        lines: list[Line] = []
        troubles = []
        for release in releases:
            needs_owner = _may_need_owner(release, workload, is_latest=release is latest)
            lines += _lines(
                release, is_latest=release is latest and _has_subject(release, workload), needs_owner=needs_owner
            )
            if needs_owner and (trouble := trouble_of(release, _description(release))):
                troubles.append(trouble)
        speakers = (release.record for release in releases if not release.record.status.final)
        kinds = tuple(kind for record in speakers for kind in _blockers(record))
        return _WorkloadSeries(inputs, tuple(lines), kinds, tuple(troubles))


def _lines(release: Release, *, is_latest: bool, needs_owner: bool) -> Iterator[Line]:
    speaker = release.record
    if is_latest:
        yield _phase_line(Gauge.LATEST, speaker, 1)
    if needs_owner:
        blocker = next(iter(_blockers(speaker)), "")
        if regression := release.lasting_regression is speaker and regression_in(speaker):
            yield _workload_line(Gauge.REGRESSED, speaker, regression.time.timestamp(), blocker=blocker)
        else:
            since, reason = phase_since(speaker).timestamp(), speaker.status.reason or ""
            yield _phase_line(Gauge.ATTEMPT, speaker, since, reason=reason, blocker=blocker)
        if speaker.status.final:
            yield from _time_line(Gauge.HOLD_EXPIRY, speaker, release.hold_expiry)
    for record in release.records:
        if not record.status.final:
            deadlines = stored_deadlines(record)
            yield _phase_line(Gauge.PHASE, record, 1)
            yield from _time_line(Gauge.CREATED, record, record.metadata.creation_timestamp)
            yield from _time_line(Gauge.TIMEOUT, record, deadlines.budget)
            yield from _time_line(Gauge.PAUSE_EXPIRY, record, deadlines.pause)
            yield from _time_line(Gauge.HOLD_EXPIRY, record, release.hold_expiry)
            for kind, first_seen in _blockers(record).items():
                yield from _time_line(Gauge.BLOCKER, record, first_seen, blocker=kind)


def _time_line(gauge: Gauge, record: Record, time: datetime | None, **labels: str) -> Iterator[Line]:
    if time is not None:
        yield gauge.line(time.timestamp(), namespace=record.metadata.namespace, name=record.metadata.name, **labels)


def _workload_line(gauge: Gauge, record: Record, value: float, **labels: str) -> Line:
    metadata, target = record.metadata, record.spec.target
    workload = {"kind": target.kind, "target": target.name, "owner": owner_of(record)}
    return gauge.line(value, namespace=metadata.namespace, name=metadata.name, **workload, **labels)


def _phase_line(gauge: Gauge, record: Record, value: float, **labels: str) -> Line:
    return _workload_line(gauge, record, value, phase=record.status.phase or Phase.PENDING, **labels)


def _description(release: Release) -> str:
    sentences = {"Changed": change_in_brief(release.change), "Shipped": shipped_by(release)}
    return clean(" ".join(f"{word}: {text}." for word, text in sentences.items() if text), 400)


def _blockers(record: Record) -> dict[str, datetime]:
    """Each kind that is active and when it was first seen, the foremost first."""
    first_seen: dict[str, datetime] = {}
    for blocker in standing_blockers(record):
        first_seen[blocker.kind] = min(blocker.first_seen_time, first_seen.get(blocker.kind, blocker.first_seen_time))
    return first_seen


def _has_subject(release: Release, workload: Workload | None) -> bool:
    """Records outlive their workload, and their series must not."""
    record = release.record
    uid = release.workload_uid or record.spec.target.uid
    if not record.status.final:
        return True
    if workload is None:
        # The refused submission may be the one that would have created it.
        return record.status.phase == Phase.REFUSED and uid is None
    return uid in (None, workload.uid)


def _may_need_owner(release: Release, workload: Workload | None, *, is_latest: bool) -> bool:
    spec, status = release.record.spec, release.record.status
    if (spec.decision and spec.decision.action == "Abandon") or is_judged_elsewhere(release.record):
        return False
    if status.phase == Phase.FAILED:
        stands = (
            workload.uid == release.workload_uid and not release.replaced
            if workload
            else fails_on_after_deletion(release.record)
        )
        return is_latest and stands
    wanted = workload or (None if status.final else status.replicas)
    if (wanted and wanted.desired == 0) or not _has_subject(release, workload):
        return False
    if status.phase == Phase.REJECTED:
        # Until something replaces it, the rejected release is the one that serves.
        return not release.replaced
    return is_latest if status.phase == Phase.REFUSED else not status.final or release.lasting_regression is not None
