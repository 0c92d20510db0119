"""Delivery figures for one or more clusters: in total, in groups, and over time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import ceil
from typing import Literal, NamedTuple

from release_observer.api.record import Record
from release_observer.history.figures import Figures, Tally, sum_up

Grouping = Literal["owner", "namespace", "workload"]

_GROUP_OF: dict[Grouping, Callable[[Record], str]] = {
    # Each release's own, so a workload that changed hands counts for both.
    "owner": lambda record: record.spec.owner,
    "namespace": lambda record: record.metadata.namespace,
    "workload": lambda record: f"{record.metadata.namespace}/{record.spec.target.kind}/{record.spec.target.name}",
}
_BUCKET_LENGTHS = (timedelta(hours=1), timedelta(hours=6), timedelta(days=1), timedelta(weeks=1))
_MOST_BUCKETS = 45


class ClusterHistory(NamedTuple):
    name: str
    # Why its records are unknown.
    problem: str | None
    workloads: Sequence[Sequence[Tally]]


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
            groups = _split(cluster.workloads, lambda tally: _GROUP_OF[self.by](tally.release.record))
            rows += (ReportRow(name, cluster.name, self._sum_up(workloads)) for name, workloads in groups.items())
        return sorted((row for row in rows if row.figures.releases or row.figures.refused), key=lambda row: row.group)

    @property
    def bucket_length(self) -> timedelta:
        period = self.until - self.since
        fitting = (length for length in _BUCKET_LENGTHS if period <= _MOST_BUCKETS * length)
        return next(fitting, timedelta(weeks=ceil(period / _MOST_BUCKETS / timedelta(weeks=1))))

    @cached_property
    def buckets(self) -> list[tuple[datetime, Figures]]:
        """The start and the figures of each part of the period. The last ends with it, so the first may be short."""
        length = self.bucket_length
        count = max(1, round((self.until - self.since) / length + 0.49))
        parts: list[list[Tally]] = [[] for _ in range(count)]
        for tally in (each for cluster in self.clusters for tallies in cluster.workloads for each in tallies):
            if self.since <= tally.start <= self.until:
                parts[max(0, count - 1 - (self.until - tally.start) // length)].append(tally)
        ends = (self.until - length * place for place in reversed(range(count)))
        return [
            (max(self.since, end - length), sum_up([part], until=end)) for end, part in zip(ends, parts, strict=True)
        ]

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
        return notes

    def _sum_up(self, workloads: Sequence[Sequence[Tally]]) -> Figures:
        return sum_up(workloads, since=self.since, until=self.until)


def _split(workloads: Sequence[Sequence[Tally]], name_of: Callable[[Tally], str]) -> dict[str, list[list[Tally]]]:
    groups: dict[str, list[list[Tally]]] = defaultdict(list)
    for tallies in workloads:
        own: dict[str, list[Tally]] = defaultdict(list)
        for tally in tallies:
            own[name_of(tally)].append(tally)
        for name, part in own.items():
            groups[name].append(part)
    return groups
