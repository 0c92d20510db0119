"""What each page shows. A function here takes the fleet and the URL's query, and gives its template's values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, get_args

from release_observer.api.phases import WAITING_PHASES, Phase
from release_observer.board.applications import by_application, latest_releases
from release_observer.board.explanations import explain_record, explain_set
from release_observer.board.filters import Filters, sliced
from release_observer.board.report import charts_of
from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.fleet.fleet import Fleet
from release_observer.client.fleet.set_state import Row
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.history.attention import Need
from release_observer.history.figures import figures_of
from release_observer.history.releases import last_good, release_of
from release_observer.history.report import Grouping
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WorkloadKey

Query = Mapping[str, str]
Values = dict[str, Any]

_PERIODS = {"1": "24 hours", "7": "7 days", "30": "30 days", "90": "90 days", "365": "year"}


class NotOnBoardError(LookupError):
    """The URL names something that the board cannot show. It is `known` not to exist, or may be out of sight."""

    def __init__(self, message: str, *, known: bool = True) -> None:
        super().__init__(message)
        self.known = known


@dataclass(frozen=True)
class ComparedWorkload:
    """One workload's name, and its state in each cluster that has it."""

    key: WorkloadKey
    states: Mapping[str, WorkloadState]

    @property
    def images_differ(self) -> bool:
        known = (state for state in self.states.values() if not state.cluster.problem)
        return len({(*state.images, None, *state.running_images) for state in known}) > 1


def attention(fleet: Fleet, query: Query) -> Values:
    filters, everything = Filters.of(query), _existing(fleet)
    rows = fleet.needing_someone()
    needing = [(state, state.concern) for state in rows if state.concern and filters.admit(state)]
    known = [state for state in everything if not state.cluster.problem and filters.admit(state)]
    calm = [state.label for state in known if not state.concern]
    paused = [state for state, concern in needing if concern.need == Need.PAUSED and not concern.down]
    urgent = [state for state, concern in needing if concern.need != Need.PAUSED or concern.down]
    return _filter_values(fleet, filters, [*everything, *rows]) | {
        "calls": sliced(by_application(fleet.clusters, urgent), query),
        "paused": paused,
        "down": sum(concern.down for _, concern in needing),
        "under_way": sum(label in WAITING_PHASES for label in calm),
        "well": calm.count(Phase.SUCCEEDED),
        "known": len(known),
        "latest": latest_releases(filters.among(fleet.clusters), known, filters),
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
    return _filter_values(fleet, filters, everything) | {"table": sliced(rows, query)}


def workload(fleet: Fleet, query: Query) -> Values:
    cluster = _cluster(fleet, query)
    key = WorkloadKey(query.get("namespace", ""), query.get("kind", ""), query.get("name", ""))
    state = cluster.workload(key)
    if key.kind not in KINDS or (state.snapshot is None and not state.releases):
        raise _not_found(cluster, f"{key.kind}/{key.name}", key.namespace, cluster.problem)
    return {
        "cluster": cluster,
        "state": state,
        "explanation": state.subject and explain_record(cluster, state.subject),
        "present": state.record and explain_record(cluster, state.record, in_full=False).present,
        "current": state.recorded and release_of(state.recorded.record, state.releases),
        "last_good": last_good(state.releases),
        "timeline": sliced(state.releases[::-1], query),
        "figures": figures_of([state.releases], until=cluster.now()),
    }


def release(fleet: Fleet, query: Query) -> Values:
    cluster, namespace, name = _cluster(fleet, query), query.get("namespace", ""), query.get("name", "")
    record = cluster.record(namespace, name)
    if record is None:
        raise _not_found(cluster, f"record {name}", namespace, cluster.problem or cluster.records_problem)
    explanation = explain_record(cluster, record)
    whole = next(filter(None, (each.load() for each in cluster.sets.holding(explanation.release))), None)
    return {"cluster": cluster, "explanation": explanation, "whole": whole and explain_set(cluster, whole)}


def release_set(fleet: Fleet, query: Query) -> Values:
    cluster, namespace, name = _cluster(fleet, query), query.get("namespace", ""), query.get("name", "")
    found = cluster.release_set(namespace, name)
    if found is None:
        raise _not_found(cluster, f"set {name}", namespace, cluster.problem or cluster.records_problem)
    return {"cluster": cluster, "explanation": explain_set(cluster, found)}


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
        report = report.narrowed(filters.cluster or None, filters.admit_tally)
    return _filter_values(fleet, filters, _existing(fleet)) | {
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


def _filter_values(fleet: Fleet, filters: Filters, states: Sequence[Row]) -> Values:
    return {
        "filters": filters,
        "chosen": filters.among(fleet.clusters),
        "owners": sorted({owner for state in states for owner in state.owners}),
        "namespaces": sorted({state.key.namespace for state in states}),
    }


def _cluster(fleet: Fleet, query: Query) -> ClusterModel:
    name = query.get("cluster", fleet.clusters[0].name)
    cluster = next((cluster for cluster in fleet.clusters if cluster.name == name), None)
    if cluster is None:
        raise NotOnBoardError(f"This board was not started with the context {name}.")
    return cluster


def _not_found(cluster: ClusterModel, what: str, namespace: str, problem: str | None) -> NotOnBoardError:
    if problem:
        return NotOnBoardError(f"Whether {cluster.name} has {what} is not known: {problem}.", known=False)
    if namespace and cluster.namespace not in (None, namespace):
        return NotOnBoardError(f"This board reads only namespace {cluster.namespace} of {cluster.name}.", known=False)
    return NotOnBoardError(f"{cluster.name} has no {what} in namespace {namespace}.")
