"""Delivery figures in groups: by owner, namespace or workload."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Literal

from release_observer.history.figures import Figures, figures_of
from release_observer.history.releases import Release

Grouping = Literal["owner", "namespace", "workload"]


def _workload(release: Release) -> str:
    record = release.record
    return f"{record.metadata.namespace}/{record.spec.target.kind}/{record.spec.target.name}"


_GROUP_OF: dict[Grouping, Callable[[Release], str]] = {
    # Each release's own, so a workload that changed hands counts for both.
    "owner": lambda release: release.record.spec.owner,
    "namespace": lambda release: release.record.metadata.namespace,
    "workload": _workload,
}


def grouped_figures(
    histories: Iterable[Sequence[Release]], by: Grouping, *, since: datetime | None, until: datetime
) -> dict[str, Figures]:
    """By name, the groups that released or were refused in the period. `histories` is as for `figures_of`."""
    group_of = _GROUP_OF[by]
    groups: dict[str, list[Sequence[Release]]] = defaultdict(list)
    for releases in histories:
        for name in set(map(group_of, releases)):
            groups[name].append(releases)

    def figures(name: str) -> Figures:
        return figures_of(groups[name], since=since, until=until, only=lambda release: group_of(release) == name)

    found = {name: figures(name) for name in sorted(groups)}
    return {name: each for name, each in found.items() if each.releases or each.refused}
