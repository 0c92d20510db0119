"""What the rest of the program knows about a kind of workload. Each file in kinds/ defines one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from release_observer.workloads.resources import REPLICA_SETS, Resource
from release_observer.workloads.templates import revision_template

if TYPE_CHECKING:
    from release_observer.workloads.objects import Json, Revision, Workload
    from release_observer.workloads.pods import Pod
    from release_observer.workloads.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class RevisionSource:
    """The objects that hold a kind's revisions, and how to project one, given its body and its owner reference."""

    resource: Resource
    project: Callable[[Json, Json], Revision]
    # The workload's template that such an object was made from.
    template: Callable[[Json], Json] = revision_template


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Kind:
    resource: Resource
    short_names: tuple[str, ...] = ()
    # None for a kind whose object is its own only revision. Its snapshot then makes that revision up.
    revisions: RevisionSource | None
    project: Callable[[Json], Workload]
    # Gets the workload's own revisions by number, and Pods of which some may belong to other workloads.
    snapshot: Callable[[Workload, Sequence[Revision], Sequence[Pod], datetime], Snapshot]
    # The form in which its own template and a revision's can be compared.
    comparable: Callable[[Json], Json] = dict

    # A custom resource, which a cluster may lack.
    optional: bool = False
    one_pod_per_node: bool = False
    # A Pod's successor gets its name.
    ordinal_names: bool = False
    # It ends, in success or failure, and does not serve.
    runs_to_completion: bool = False

    @property
    def name(self) -> str:
        return self.resource.kind

    @property
    def has_replica_sets(self) -> bool:
        """Whether its revisions, and not the workload itself, create and own the Pods."""
        return self.revisions is not None and self.revisions.resource == REPLICA_SETS

    @property
    def replaces_in_place(self) -> bool:
        """Whether each Pod has a place, which its successor gets only once it is gone."""
        return self.one_pod_per_node or self.ordinal_names
