"""What each page shows. A function here takes the fleet and the URL's query, and gives its template's values."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, get_args

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.api.record import Record
from release_observer.board.filters import Filters, images_of, sliced
from release_observer.board.report import charts_of
from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.fleet.fleet import Fleet
from release_observer.client.fleet.set_state import Row
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.client.oncall.explanation import Explanation
from release_observer.client.oncall.set_explanation import SetExplanation
from release_observer.client.session.live_workload import workload_key
from release_observer.client.session.records import is_stored
from release_observer.configuration.stored import StoredChange
from release_observer.history.attention import Need
from release_observer.history.figures import figures_of
from release_observer.history.releases import last_good, release_of
from release_observer.history.report import Grouping
from release_observer.history.stored import load_all
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WorkloadKey

Query = Mapping[str, str]
Values = dict[str, Any]

_LATEST_RELEASES = 8
_PERIODS = {"1": "24 hours", "7": "7 days", "30": "30 days", "90": "90 days", "365": "year"}


class NotOnBoardError(LookupError):
    """The URL names something that no cluster has."""


@dataclass(frozen=True)
class ComparedWorkload:
    """One workload's name, and its state in each cluster that has it."""

    key: WorkloadKey
    states: Mapping[str, WorkloadState]

    @property
    def images_differ(self) -> bool:
        known = (state for state in self.states.values() if not state.cluster.problem)
        return len({tuple(images_of(state)) for state in known}) > 1


def attention(fleet: Fleet, query: Query) -> Values:
    filters, everything = Filters.of(query), _existing(fleet)
    rows = fleet.needing_someone()
    needing = [(state, state.concern) for state in rows if state.concern and filters.admit(state)]
    known = [state for state in everything if not state.cluster.problem and filters.admit(state)]
    phases = [state.record.status.phase for state in known if state.record and not state.concern]
    paused = [state for state, concern in needing if concern.need == Need.PAUSED and not concern.down]
    recorded = [(state, state.present) for state in known if state.present and is_stored(state.present.record)]
    return _filter_values(filters, [*everything, *rows]) | {
        "calls": sliced([state for state, concern in needing if concern.need != Need.PAUSED or concern.down], query),
        "paused": paused,
        "down": sum(concern.down for _, concern in needing),
        "under_way": sum(phase in WAITING_PHASES for phase in phases),
        "well": phases.count(Phase.SUCCEEDED),
        "known": len(known),
        "latest": [state for state, _ in heapq.nlargest(_LATEST_RELEASES, recorded, key=lambda pair: pair[1].start)],
    }


def workloads(fleet: Fleet, query: Query) -> Values:
    filters, everything = Filters.of(query), _existing(fleet)
    by_key: dict[WorkloadKey, dict[str, WorkloadState]] = {}
    for state in everything:
        by_key.setdefault(state.key, {})[state.cluster.name] = state
    rows = [ComparedWorkload(key, states) for key, states in sorted(by_key.items())]
    rows = [row for row in rows if any(map(filters.admit, row.states.values()))]
    if query.get("show") == "differing":
        rows = [row for row in rows if row.images_differ]
    columns = [cluster for cluster in fleet.clusters if filters.cluster in ("", cluster.name)]
    return _filter_values(filters, everything) | {
        "table": sliced(rows, query),
        "columns": columns,
        "images_of": images_of,
    }


def workload(fleet: Fleet, query: Query) -> Values:
    cluster = _cluster(fleet, query)
    key = WorkloadKey(query.get("namespace", ""), query.get("kind", ""), query.get("name", ""))
    state = cluster.workload(key)
    if key.kind not in KINDS or (state.snapshot is None and not state.releases):
        raise NotOnBoardError(f"{cluster.name} has no {key.kind}/{key.name} in namespace {key.namespace}.")
    return {
        "cluster": cluster,
        "state": state,
        "explanation": state.record and _explanation(cluster, state.record, cluster.configuration(key.namespace)),
        "present": state.record and release_of(state.record, state.releases),
        "last_good": last_good(state.releases),
        "timeline": sliced(state.releases[::-1], query),
        "figures": figures_of([state.releases], until=cluster.now()),
    }


def release(fleet: Fleet, query: Query) -> Values:
    cluster, namespace, name = _cluster(fleet, query), query.get("namespace", ""), query.get("name", "")
    record = cluster.record(namespace, name)
    if record is None:
        raise NotOnBoardError(f"{cluster.name} has no record {name} in namespace {namespace}. It may have been pruned.")
    explanation = _explanation(cluster, record, cluster.configuration(namespace))
    release = release_of(record, explanation.releases)
    # The first is the set that shipped it. A later one only found it there.
    sets = [found for each in (record, *release.records) for found in cluster.sets_of(each)]
    return {
        "cluster": cluster,
        "record": record,
        "release": release,
        "explanation": explanation,
        "whole": SetExplanation(subject=sets[0], cluster=cluster.flags) if sets else None,
    }


def release_set(fleet: Fleet, query: Query) -> Values:
    cluster, namespace, name = _cluster(fleet, query), query.get("namespace", ""), query.get("name", "")
    found = cluster.release_set(namespace, name)
    if found is None:
        raise NotOnBoardError(f"{cluster.name} has no set {name} in namespace {namespace}. It may have been pruned.")
    uids = {member.uid for member in found.status.members}
    members = load_all(each[uid] for each in cluster.records.values() for uid in uids.intersection(each) if uid)
    records = [_explanation(cluster, record) for record in members]
    return {"cluster": cluster, "explanation": SetExplanation(subject=found, cluster=cluster.flags, records=records)}


def figures(fleet: Fleet, query: Query) -> Values:
    filters = Filters.of(query)
    days = query["days"] if query.get("days") in _PERIODS else "30"
    groupings: Sequence[Grouping] = get_args(Grouping)
    by = next((each for each in groupings if each == query.get("by")), groupings[0])
    since = fleet.clusters[0].now() - timedelta(days=int(days))
    # Today is the last of the days.
    since = since if days == "1" else since.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    report = fleet.report(by, since=since)

    if filters:
        report = report.narrowed(filters.cluster or None, filters.admit_record)
    return _filter_values(filters, _existing(fleet)) | {
        "periods": _PERIODS,
        "days": days,
        "groupings": groupings,
        "report": report,
        "charts": charts_of(report),
        "table": sliced(report.rows, query),
    }


# By path. Each has a template of its function's name.
PAGES: dict[str, Callable[[Fleet, Query], Values]] = {
    "/": attention,
    "/workloads": workloads,
    "/workload": workload,
    "/release": release,
    "/set": release_set,
    "/figures": figures,
}


def _existing(fleet: Fleet) -> list[WorkloadState]:
    return [state for cluster in fleet.clusters for state in cluster.workloads() if state.snapshot or state.concern]


def _filter_values(filters: Filters, states: Sequence[Row]) -> Values:
    return {
        "filters": filters,
        "owners": sorted({state.owner for state in states if state.owner}),
        "namespaces": sorted({state.key.namespace for state in states}),
    }


def _cluster(fleet: Fleet, query: Query) -> ClusterModel:
    name = query.get("cluster", fleet.clusters[0].name)
    cluster = next((cluster for cluster in fleet.clusters if cluster.name == name), None)
    if cluster is None:
        raise NotOnBoardError(f"This board was not started with the context {name}.")
    return cluster


def _explanation(cluster: ClusterModel, record: Record, configuration: Sequence[StoredChange] = ()) -> Explanation:
    state = cluster.workload(workload_key(record))
    return Explanation(
        record=record,
        cluster=cluster.flags,
        now=cluster.now(),
        releases=state.releases,
        live=not cluster.problem,
        snapshot=None if cluster.problem else state.snapshot,
        configuration=configuration,
    )
