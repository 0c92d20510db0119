"""Delivery figures for one or more clusters: in total, in groups, and over time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import ceil
from typing import Literal, NamedTuple

from release_observer.history.figures import SHORTEST_PERIOD, Figures, Tally, sum_up

Grouping = Literal["owner", "namespace", "workload"]

_GROUP_OF: dict[Grouping, Callable[[Tally], str]] = {
    "owner": lambda tally: tally.owner,
    "namespace": lambda tally: tally.workload.namespace,
    "workload": lambda tally: str(tally.workload),
}
_BUCKET_LENGTHS = (timedelta(hours=1), timedelta(days=1), timedelta(weeks=1))
_MOST_BUCKETS = 53
# Buckets are counted from a Monday's midnight, which makes them the calendar's hours, days and weeks.
_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)


class ClusterHistory(NamedTuple):
    name: str
    # Why its records are unknown.
    problem: str | None
    workloads: Sequence[Sequence[Tally]]
    # None for all.
    namespace: str | None = None


class ReportRow(NamedTuple):
    group: str
    cluster: str
    figures: Figures


@dataclass(frozen=True)
class DeliveryReport:
    """The releases that began between `since` and `until`."""

    clusters: Sequence[ClusterHistory]
    by: Grouping
    since: datetime
    until: datetime
    # The report of which this is a part, and whose period it keeps.
    whole: "DeliveryReport | None" = None

    @property
    def scope(self) -> dict[str, list[str]]:
        """The known clusters, by what was read of them, as in "namespace shop"."""
        places: dict[str, list[str]] = defaultdict(list)
        for cluster in (each for each in self.clusters if not each.problem):
            places[f"namespace {cluster.namespace}" if cluster.namespace else "all namespaces"].append(cluster.name)
        return dict(places)

    @cached_property
    def counted_from(self) -> datetime:
        """Every row's frequency is taken from this time on. It is never before the first release on record."""
        if self.whole:
            return self.whole.counted_from
        return max(self.since, min((tally.start for tally in self._tallies() if tally.made), default=self.since))

    def narrowed(self, cluster: str | None, admits: Callable[[Tally], bool]) -> "DeliveryReport":
        """Only some releases, and only one cluster's if it is named."""
        clusters = [
            each._replace(workloads=[[one for one in own if admits(one)] for own in each.workloads])
            for each in self.clusters
            if cluster in (None, each.name)
        ]
        return replace(self, clusters=clusters, whole=self)

    @property
    def unknown(self) -> dict[str, str]:
        """The clusters that the figures leave out, and why."""
        return {cluster.name: cluster.problem for cluster in self.clusters if cluster.problem}

    @cached_property
    def total(self) -> Figures:
        return self._sum_up([tallies for cluster in self.clusters for tallies in cluster.workloads])

    @cached_property
    def rows(self) -> list[ReportRow]:
        """The groups that released or were refused in the period. A group's clusters stand together."""
        rows: list[ReportRow] = []
        for cluster in self.clusters:
            groups = _split(cluster.workloads, _GROUP_OF[self.by])
            rows += (ReportRow(name, cluster.name, self._sum_up(workloads)) for name, workloads in groups.items())
        return sorted((row for row in rows if row.figures.releases or row.figures.refused), key=lambda row: row.group)

    @property
    def bucket_length(self) -> timedelta:
        period = self.until - self._charted_from
        fitting = (length for length in _BUCKET_LENGTHS if period <= _MOST_BUCKETS * length)
        return next(fitting, timedelta(weeks=ceil(period / _MOST_BUCKETS / timedelta(weeks=1))))

    @cached_property
    def buckets(self) -> list[tuple[datetime, Figures]]:
        """The start and the figures of each hour, day or week of the calendar in UTC. The outer two may be partial."""
        length = self.bucket_length
        first = self._charted_from - (self._charted_from - _MONDAY) % length
        parts: list[list[Tally]] = [[] for _ in range(max(1, ceil((self.until - first) / length)))]
        for tally in self._tallies():
            if self._charted_from <= tally.start <= self.until:
                parts[min((tally.start - first) // length, len(parts) - 1)].append(tally)
        return [(first + length * place, sum_up([part], until=self.until)) for place, part in enumerate(parts)]

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures alone would get wrong."""
        total, notes = self.total, []
        if total.pruned:
            notes.append(f"Not counted, because their records were pruned: up to {total.pruned}.")
        if total.missing > total.pruned:
            notes.append(
                f"Not counted, because they were pruned or never recorded: up to {total.missing - total.pruned}."
            )
        if total.adopted:
            notes.append(f"Counted, although they had rolled out before they got a record: {total.adopted}.")
        if total.releases and total.per_day is None:
            notes.append("Less than a day is on record, which gives no frequency.")
        elif total.releases and self.counted_from > self.since:
            notes.append(f"Frequencies count from the first release on record, at {self.counted_from:%F %R} UTC.")
        if total.other:
            notes.append("Other releases are still open, or ended with no verdict. The failure rate leaves them out.")
        return notes

    def _sum_up(self, workloads: Sequence[Sequence[Tally]]) -> Figures:
        figures, period = sum_up(workloads, since=self.since, until=self.until), self.until - self.counted_from
        per_day = figures.releases / (period / timedelta(days=1)) if period >= SHORTEST_PERIOD else None
        return replace(figures, per_day=per_day)

    @cached_property
    def _charted_from(self) -> datetime:
        """The time before the first record is left out, though a chart covers at least half a day."""
        return max(self.since, min(self.counted_from, self.until - timedelta(hours=12)))

    def _tallies(self) -> Iterator[Tally]:
        return (tally for cluster in self.clusters for tallies in cluster.workloads for tally in tallies)


def _split(workloads: Sequence[Sequence[Tally]], name_of: Callable[[Tally], str]) -> dict[str, list[list[Tally]]]:
    groups: dict[str, list[list[Tally]]] = defaultdict(list)
    for tallies in workloads:
        own: dict[str, list[Tally]] = defaultdict(list)
        for tally in tallies:
            own[name_of(tally)].append(tally)
        for name, part in own.items():
            groups[name].append(part)
    return groups
