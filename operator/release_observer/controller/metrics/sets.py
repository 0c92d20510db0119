"""The series about release sets, and which member of a set alerts for all of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from release_observer.api.names import SET_LABEL
from release_observer.api.objects import Result
from release_observer.api.phases import Phase
from release_observer.api.release_set import ReleaseSet
from release_observer.api.spec import Target
from release_observer.controller.metrics.gauges import Gauge, Line
from release_observer.controller.metrics.source import MetricsSource
from release_observer.history.attention import FAILURE_LIFE, owner_of, phase_since
from release_observer.history.failures import regression_in
from release_observer.history.releases import Release
from release_observer.sets.verdict import has_failed, member_name, open_objects, severity

# The critical alerts, then the warnings in the order of how surely they fire. Succeeded stands for a regression.
_ALERT_ORDER = {
    **dict.fromkeys((Phase.STALLED, Phase.PAUSE_EXPIRED, Phase.REJECTED, Phase.FAILED, Phase.SUCCEEDED), 0),
    Phase.TIMED_OUT: 1,
    Phase.REFUSED: 2,
    Phase.PROGRESSING: 3,
    Phase.INCONCLUSIVE: 4,
    Phase.PAUSED: 5,
}


@dataclass(frozen=True, slots=True)
class AlertingAttempt:
    """An attempt that alerts, or will if nothing changes."""

    namespace: str
    name: str
    owner: str
    phase: Phase
    # Of two with the same alert, the earlier one fires first.
    time: datetime
    description: str
    record_uids: tuple[str, ...]
    # A command labels its records while it runs, before their set exists.
    set_label: str | None


@dataclass(frozen=True, slots=True)
class _SetSeries:
    resource_version: int
    namespace: str
    name: str
    succeeded: bool
    targets: frozenset[tuple[str, str, str]]
    record_uids: frozenset[str]
    line: Line


def trouble_of(release: Release, description: str) -> AlertingAttempt | None:
    record = release.record
    metadata, status = record.metadata, record.status
    time: datetime | None = phase_since(record)
    if regression := regression_in(record):
        time = regression.time
    elif status.phase == Phase.PROGRESSING:
        time = min((blocker.first_seen_time for blocker in status.blockers if blocker.active), default=None)
    elif status.phase == Phase.PAUSED and status.pause:
        time = status.pause.expiry_time
    if time is None or status.phase is None or status.phase not in _ALERT_ORDER:
        return None
    uids = tuple(each.metadata.uid for each in release.records)
    label = next(filter(None, (each.metadata.labels.get(SET_LABEL) for each in release.records)), None)
    return AlertingAttempt(
        metadata.namespace, metadata.name, owner_of(record), status.phase, time, description, uids, label
    )


class SetMetrics:
    def __init__(self, source: MetricsSource) -> None:
        self._source = source
        self._by_uid: dict[str, _SetSeries] = {}

    def lines(self, troubles: Sequence[AlertingAttempt]) -> Iterator[Line]:
        """The sets' own lines, and those of the attempts in trouble that depend on them."""
        horizon = self._source.now() - FAILURE_LIFE
        sets = self._recent_sets(horizon)
        followed, repaired = _followed(sets), _followed(sets, by_success=True)
        yield from (series.line for series in sets if series not in followed)
        # A later set may hold a member again, which stays with the set that released it.
        set_of = {uid: series.name for series in reversed(sets) for uid in series.record_uids}
        repaired_names = {(series.namespace, series.name) for series in repaired}
        members: dict[tuple[str, str, str], list[AlertingAttempt]] = defaultdict(list)
        for trouble in troubles:
            if trouble.phase in (Phase.FAILED, Phase.REFUSED) and trouble.time <= horizon:
                continue
            name = trouble.set_label or next(filter(None, map(set_of.get, trouble.record_uids)), None)
            if name is None:
                yield from _info(trouble, "")
            elif trouble.phase == Phase.FAILED and (trouble.namespace, name) in repaired_names:
                # The next release's Job often has another name, so the failed one has no successor of its own.
                yield _covered(trouble, name)
            else:
                members[trouble.namespace, name, trouble.owner].append(trouble)
        for (_, name, _), group in members.items():
            first, *others = sorted(group, key=lambda each: (_ALERT_ORDER[each.phase], each.time, each.name))
            more = f" It alerts for {len(others)} more of release set {name}." if others else ""
            yield from _info(first, more)
            yield from (_covered(trouble, name) for trouble in others)

    def _recent_sets(self, horizon: datetime) -> list[_SetSeries]:
        """Those that are open, or finished after the horizon. Oldest first."""
        recent = (stored for stored in self._source.sets() if stored.finished is None or stored.finished > horizon)
        known, self._by_uid = self._by_uid, {}
        for stored in sorted(recent, key=lambda each: (each.created, each.resource_version)):
            series = known.get(stored.uid)
            with suppress(ValueError):
                fresh = series and series.resource_version == stored.resource_version
                self._by_uid[stored.uid] = series if series and fresh else _series_of(stored.load())
        return list(self._by_uid.values())


def _series_of(release_set: ReleaseSet) -> _SetSeries:
    metadata, status = release_set.metadata, release_set.status
    targets: list[Target | Result] = [*(member.target for member in status.members if member.target), *status.objects]
    labels = {"owner": release_set.spec.owner, "phase": status.phase or Phase.PENDING, "reason": status.reason or ""}
    failed = [each for each in (*status.members, *open_objects(status.objects)) if has_failed(each)]
    # A failure that has a record alerts through that.
    if failed and all(each.owned_by or not (each.target or each.uid) for each in failed):
        labels["object"] = member_name(min(failed, key=severity))
    time = (status.finish_time or metadata.creation_timestamp).timestamp()
    return _SetSeries(
        resource_version=int(metadata.resource_version),
        namespace=metadata.namespace,
        name=metadata.name,
        succeeded=status.phase == Phase.SUCCEEDED,
        targets=frozenset((metadata.namespace, target.kind, target.name) for target in targets),
        record_uids=frozenset(member.uid for member in status.members if member.uid),
        line=Gauge.SET.line(time, namespace=metadata.namespace, name=metadata.name, **labels),
    )


def _followed(sets: Sequence[_SetSeries], *, by_success: bool = False) -> set[_SetSeries]:
    """The sets after which another has released one of the same workloads."""
    followed = set()
    later: set[tuple[str, str, str]] = set()
    for series in reversed(sets):
        if not later.isdisjoint(series.targets):
            followed.add(series)
        if series.succeeded or not by_success:
            later |= series.targets
    return followed


def _info(trouble: AlertingAttempt, more: str) -> Iterable[Line]:
    text = (trouble.description + more).strip()
    return [Gauge.INFO.line(1, namespace=trouble.namespace, name=trouble.name, description=text)] if text else []


def _covered(trouble: AlertingAttempt, set_name: str) -> Line:
    return Gauge.COVERED.line(1, namespace=trouble.namespace, name=trouble.name, set=set_name)
