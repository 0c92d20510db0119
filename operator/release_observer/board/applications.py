"""The rows of the first page, where the release of an application is one row however many workloads it has."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from release_observer.board.explanations import explain_set
from release_observer.board.filters import Filters
from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.fleet.packed_sets import PackedSet
from release_observer.client.fleet.set_state import Row, SetState
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.client.oncall.set_explanation import SetExplanation
from release_observer.client.session import words
from release_observer.configuration.stored import changes_in
from release_observer.evaluation.wording import plural
from release_observer.history.attention import Need
from release_observer.history.wording import shipped_by, source_in_brief
from release_observer.sets.verdict import listed
from release_observer.suggestions import Step, Suggestion

_LATEST = 8
_NAMED = 3


@dataclass(frozen=True)
class SetRow:
    """A set, with those of its parts that need someone, the most urgent first."""

    cluster: ClusterModel
    explanation: SetExplanation
    needing: Sequence[Row] = ()

    @property
    def size(self) -> str:
        """As in "2 workloads and 1 object"."""
        whole = self.explanation.subject
        counts = {
            "workload": len(whole.status.members or whole.spec.members),
            "object": len(whole.spec.objects or whole.status.objects),
            "deletion": len(whole.spec.deleted),
        }
        return " and ".join(plural(count, noun) for noun, count in counts.items() if count) or "nothing"

    @property
    def objects(self) -> str:
        """The worst first."""
        return listed([str(each) for each in self.explanation.results], _NAMED)

    @property
    def subjects(self) -> str:
        """The names of its workloads or, if it has none, of its objects."""
        return listed([each.target.name for each in self.explanation.members if each.target], _NAMED) or self.objects

    @property
    def configuration(self) -> list[str]:
        return [each.in_brief for each in changes_in([self.explanation.subject])[:_NAMED]]

    @property
    def changes(self) -> list[str]:
        """To its workloads' templates."""
        own = {member.uid for member in self.explanation.members}
        records = (each.record for each in self.explanation.records if each.record.metadata.uid in own)
        made = [f"{each.spec.target.name}: {change}" for each in records if (change := words.change_made(each))]
        more = [f"and {plural(len(made) - _NAMED, 'more workload')}"] if made[_NAMED:] else []
        return [*made[:_NAMED], *more]

    @property
    def shipped(self) -> str:
        of_members = (shipped_by(each.release) for each in self.explanation.records)
        return source_in_brief(self.explanation.subject.spec.source) or next(filter(None, of_members), "")

    @property
    def next_step(self) -> Step:
        """The first that mends or undoes the release, if there is one."""
        metadata = self.explanation.subject.metadata
        explain = Suggestion.EXPLAIN.step(self.cluster.flags, metadata.namespace, name=f"releaseset/{metadata.name}")
        return next(iter(self.explanation.remedies), explain)


def by_application(clusters: Sequence[ClusterModel], rows: Sequence[Row]) -> list[Row | SetRow]:
    """The rows in their order, with those of one set in the place of the first."""
    models = {cluster.name: cluster for cluster in clusters}
    groups: dict[tuple[str, PackedSet | int], list[Row]] = {}
    for place, row in enumerate(rows):
        groups.setdefault((row.cluster.name, row.release_set or place), []).append(row)
    calls: list[Row | SetRow] = []
    for (name, packed), needing in groups.items():
        # A set of one workload has nothing to add to that workload's row.
        adds = isinstance(packed, PackedSet) and (len(packed.subjects) > 1 or _has_own_concern(needing))
        whole = _set_row(models[name], packed, needing) if adds and isinstance(packed, PackedSet) else None
        # Under a set that is over, such as a superseded one, they would look as if they needed nobody.
        calls += (
            [whole]
            if whole and (whole.explanation.present.state in set(Need) or _has_own_concern(needing))
            else needing
        )
    return calls


def latest_releases(
    clusters: Sequence[ClusterModel], workloads: Sequence[WorkloadState], filters: Filters
) -> list[WorkloadState | SetRow]:
    """Sets, and the releases of `workloads` that belong to none. A set counts if it or one of them is asked for."""
    chosen = {(state.cluster.name, state.key) for state in workloads}

    def sets_of(cluster: ClusterModel) -> Iterator[tuple[datetime, WorkloadState | tuple[ClusterModel, PackedSet]]]:
        for each in cluster.sets.newest_first:
            if filters.admit(SetState(cluster, each)) or any((cluster.name, key) in chosen for key in each.workloads):
                yield datetime.fromisoformat(each.created), (cluster, each)

    found = [pair for cluster in clusters if not cluster.problem for pair in islice(sets_of(cluster), _LATEST)]
    found += [
        (state.recorded.start, state)
        for state in workloads
        if state.recorded and not state.cluster.sets.holding(state.recorded)
    ]
    newest = (each for _, each in heapq.nlargest(_LATEST, found, key=lambda pair: pair[0]))
    return list(filter(None, (_set_row(*each) if isinstance(each, tuple) else each for each in newest)))


def _has_own_concern(rows: Sequence[Row]) -> bool:
    return any(isinstance(row, SetState) for row in rows)


def _set_row(cluster: ClusterModel, packed: PackedSet, needing: Sequence[Row] = ()) -> SetRow | None:
    found = packed.load()
    return SetRow(cluster, explain_set(cluster, found), needing) if found else None
