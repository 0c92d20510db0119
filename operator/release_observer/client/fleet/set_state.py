"""A set as a row of `status` or the board."""

from dataclasses import dataclass

from release_observer.api.names import SET_KIND
from release_observer.client.fleet.packed_sets import PackedSet
from release_observer.client.fleet.workload_state import Place, WorkloadState
from release_observer.client.oncall.present import UNANSWERED
from release_observer.history.attention import Concern
from release_observer.suggestions import Suggestion
from release_observer.workloads.objects import WorkloadKey


@dataclass(frozen=True)
class SetState:
    """It has a concern if it failed for a reason that no workload's row shows."""

    cluster: Place
    release_set: PackedSet
    concern: Concern | None = None
    images = running_images = ()

    @property
    def key(self) -> WorkloadKey:
        return WorkloadKey(self.release_set.namespace, SET_KIND, self.release_set.name)

    @property
    def label(self) -> str:
        return self.concern.need if self.concern else self.release_set.phase or UNANSWERED

    @property
    def owner(self) -> str:
        return self.release_set.owner

    @property
    def owners(self) -> set[str]:
        return {self.owner}

    @property
    def names(self) -> list[str]:
        """What a search finds it by."""
        return [f"relset/{self.key.name}", *map("/".join, self.release_set.subjects)]

    @property
    def next_command(self) -> str:
        return Suggestion.EXPLAIN.command(self.cluster.flags, self.key.namespace, name=f"releaseset/{self.key.name}")


Row = WorkloadState | SetState
