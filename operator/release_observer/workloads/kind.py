"""What the rest of the program knows about a kind of workload. Each file in kinds/ defines one."""

from collections.abc import Callable
from dataclasses import dataclass

from release_observer.documents import Json, dig
from release_observer.workloads.resources import REPLICA_SETS, Resource
from release_observer.workloads.templates import revision_template


@dataclass(frozen=True, slots=True)
class RevisionSource:
    """The objects that hold a kind's revisions."""

    resource: Resource
    # The workload's template that such an object was made from.
    template: Callable[[Json], Json] = revision_template


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Kind:
    resource: Resource
    short_names: tuple[str, ...] = ()
    # None for a kind whose object is its own only revision. Its snapshot then makes that revision up.
    revisions: RevisionSource | None
    # The form in which its own template and a revision's can be compared.
    comparable: Callable[[Json], Json] = dict

    # For a custom resource, which a cluster may lack: the name of the controller that runs it.
    custom_controller: str | None = None
    # The field of its spec that can name another workload, whose Pod template it then uses.
    template_reference: str | None = None
    # It rolls out in steps, so its counters do not tell that it was aborted or awaits its promotion.
    progressive: bool = False
    one_pod_per_node: bool = False
    # A Pod's successor gets its name.
    ordinal_names: bool = False
    # It ends, in success or failure, and does not serve.
    runs_to_completion: bool = False

    @property
    def name(self) -> str:
        return self.resource.kind

    @property
    def custom(self) -> bool:
        return self.custom_controller is not None

    @property
    def has_replica_sets(self) -> bool:
        """Whether its revisions, and not the workload itself, create and own the Pods."""
        return self.revisions is not None and self.revisions.resource == REPLICA_SETS

    @property
    def replaces_in_place(self) -> bool:
        """Whether each Pod has a place, which its successor gets only once it is gone."""
        return self.one_pod_per_node or self.ordinal_names

    def lender(self, body: Json) -> tuple[str, str] | None:
        """The kind and name of the workload whose template this one borrows. `body` may be a manifest."""
        reference = dig(body, "spec", self.template_reference) if self.template_reference else None
        return (str(dig(reference, "kind")), str(dig(reference, "name"))) if reference else None
