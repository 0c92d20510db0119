"""Release sets as the operator holds them."""

import zlib
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from release_observer.api.names import CREATED_BY_LABEL
from release_observer.api.phases import Phase
from release_observer.api.reasons import StableReason
from release_observer.api.release_set import ReleaseSet
from release_observer.documents import Json
from release_observer.kube.informer import Informer


class SetKey(NamedTuple):
    namespace: str
    uid: str


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class CachedSet:
    """Compressed JSON and the few facts that are scanned often."""

    uid: str
    namespace: str
    name: str
    resource_version: int
    created: datetime
    finished: datetime | None
    phase: Phase | None
    created_by: str | None
    ttl_seconds: int | None
    record_uids: tuple[str, ...]
    # Whether nothing can change its status any more.
    dormant: bool
    _packed: bytes

    @property
    def key(self) -> SetKey:
        return SetKey(self.namespace, self.uid)

    def load(self) -> ReleaseSet:
        return _unpacked(self._packed)


# A set is looked at many times between its writes, and parsing a large one takes longer than judging it.
@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> ReleaseSet:
    return ReleaseSet.model_validate_json(zlib.decompress(packed))


def pack_set(body: Json) -> CachedSet:
    annotations = dict(body["metadata"].get("annotations") or {})
    # It repeats the whole spec.
    annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    release_set = ReleaseSet.model_validate({**body, "metadata": {**body["metadata"], "annotations": annotations}})
    metadata, spec, status = release_set.metadata, release_set.spec, release_set.status
    settled = all(
        member.final and member.current is not True and member.stable != StableReason.WATCHING
        for member in status.members
    )
    return CachedSet(
        uid=metadata.uid,
        namespace=metadata.namespace,
        name=metadata.name,
        resource_version=int(metadata.resource_version),
        created=metadata.creation_timestamp,
        finished=status.finish_time,
        phase=status.phase,
        created_by=metadata.labels.get(CREATED_BY_LABEL),
        ttl_seconds=spec.ttl_seconds_after_finished,
        record_uids=tuple(member.uid for member in spec.members)
        or tuple(each.uid for each in status.members if each.uid),
        dormant=settled and status.final and status.observed_generation == metadata.generation,
        _packed=zlib.compress(release_set.model_dump_json(by_alias=True, exclude_none=True).encode(), level=1),
    )


class SetInformer(Informer[CachedSet]):
    """It also takes the answers to the operator's own writes, which are ahead of the watch."""

    def put(self, body: Json, *, watched: bool) -> None:
        metadata = body["metadata"]
        known = self.get(metadata["namespace"], metadata["uid"])
        if known is None or not watched or known.resource_version < int(metadata["resourceVersion"]):
            super().put(body, watched=watched)

    def remember(self, body: Json) -> None:
        # If it is missing, its deletion overtook this answer.
        if self.get(body["metadata"]["namespace"], body["metadata"]["uid"]):
            self.put(body, watched=True)
