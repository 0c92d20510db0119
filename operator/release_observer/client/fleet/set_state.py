"""Sets as `status` and the board hold them, and the row of one that needs someone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from release_observer.api.phases import FINAL_PHASES, WAITING_PHASES, Phase
from release_observer.api.release_set import ReleaseSet
from release_observer.client.fleet.workload_state import Place, WorkloadState
from release_observer.documents import Json
from release_observer.history.attention import Concern
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.objects import WorkloadKey

QUIET_SET_PHASES = (Phase.SUCCEEDED, Phase.SUPERSEDED, Phase.TARGET_LOST, *sorted(WAITING_PHASES))


class PackedSet(NamedTuple):
    """They sort by age. Creation times are whole seconds, so the last write breaks a tie."""

    created: str
    version: int
    namespace: str
    name: str
    phase: str | None
    # The kind and name of all that it released.
    subjects: frozenset[tuple[str, str]]
    text: bytes

    @classmethod
    def of(cls, body: Json) -> "PackedSet":
        metadata, status = body["metadata"], body.get("status") or {}
        parts = [member.get("target") for member in status.get("members", ())] + [
            *body["spec"].get("objects", ()),
            *body["spec"].get("deleted", ()),
        ]
        subjects = frozenset((part["kind"], part["name"]) for part in parts if part)
        age = metadata["creationTimestamp"], int(metadata["resourceVersion"])
        return cls(*age, metadata["namespace"], metadata["name"], status.get("phase"), subjects, orjson.dumps(body))

    @property
    def core(self) -> frozenset[tuple[str, str]]:
        """What a release must touch to replace it. Jobs get new names, and other releases share its other objects."""
        lasting = (each for each in self.subjects if each[0] in KINDS and not KINDS[each[0]].runs_to_completion)
        return frozenset(lasting) or self.subjects

    @property
    def final(self) -> bool:
        return self.phase in FINAL_PHASES

    def load(self) -> ReleaseSet | None:
        try:
            return ReleaseSet.model_validate_json(self.text)
        except ValueError:
            return None


def standing_failures(sets: Iterable[PackedSet]) -> Iterable[PackedSet]:
    """The sets in trouble, without those after which another has released one of the same things."""
    later: dict[str, set[tuple[str, str]]] = {}
    for each in sorted(sets, reverse=True):
        released = later.setdefault(each.namespace, set())
        if each.phase not in (None, *QUIET_SET_PHASES) and released.isdisjoint(each.core):
            yield each
        released |= each.subjects


@dataclass(frozen=True)
class SetState:
    """A set whose failure no workload's row shows."""

    cluster: Place
    key: WorkloadKey
    concern: Concern
    images = ()

    @property
    def label(self) -> str:
        return self.concern.need

    @property
    def owner(self) -> str:
        return self.concern.owner

    @property
    def next_command(self) -> str:
        return self.cluster.flags.command(self.key.namespace, "explain", f"releaseset/{self.key.name}")


Row = WorkloadState | SetState
