"""Sets as `status` and the board hold them: packed, and loaded only when they are shown."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from release_observer.api.phases import FINAL_PHASES, WAITING_PHASES, Phase
from release_observer.api.release_set import ReleaseSet
from release_observer.documents import Json
from release_observer.history.releases import Release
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
    # Of its members' records, the UID. For a member that is judged in the set's status, namespace/name.
    records: frozenset[str]
    owner: str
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
        namespace, members = metadata["namespace"], (*body["spec"].get("members", ()), *status.get("members", ()))
        records = frozenset(each.get("uid") or f"{namespace}/{each['name']}" for each in members if "name" in each)
        phase, owner = status.get("phase"), body["spec"].get("owner", "")
        return cls(*age, namespace, metadata["name"], phase, subjects, records, owner, orjson.dumps(body))

    @property
    def workloads(self) -> list[WorkloadKey]:
        return [WorkloadKey(self.namespace, kind, name) for kind, name in self.subjects if kind in KINDS]

    @property
    def in_trouble(self) -> bool:
        return self.phase not in (None, *QUIET_SET_PHASES)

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
        if each.in_trouble and released.isdisjoint(each.core):
            yield each
        released |= each.subjects


class SetIndex:
    """The sets of one cluster at one moment, by their members' records."""

    def __init__(self, sets: Iterable[PackedSet]) -> None:
        self.newest_first = sorted(sets, reverse=True)
        self._by_record: dict[str, list[PackedSet]] = defaultdict(list)
        # The failed sets after which a good release of the same application has come.
        self.overtaken: set[PackedSet] = set()
        good: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for each in self.newest_first:
            for record in each.records:
                self._by_record[record].append(each)
            if each.phase == Phase.SUCCEEDED:
                good[each.namespace] |= each.subjects
            elif not good[each.namespace].isdisjoint(each.core):
                self.overtaken.add(each)

    def holding(self, release: Release) -> list[PackedSet]:
        """Oldest first. The first shipped the release, and later ones found it there."""
        names = ((each.metadata.uid, f"{each.metadata.namespace}/{each.metadata.name}") for each in release.records)
        return sorted({each for pair in names for name in pair for each in self._by_record.get(name, ())})
