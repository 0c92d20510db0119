"""Records as the cache holds them."""

import sys
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import orjson

from release_observer.api.names import ATTEMPT_LABEL, CREATED_BY_LABEL, READ_ONLY_LABEL, WARNINGS_ANNOTATION
from release_observer.api.phases import FINAL_PHASES, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.spec import Target
from release_observer.documents import Json
from release_observer.engine.packing import as_dictionary, pack, unpack
from release_observer.evaluation.after.stability import needs_watching
from release_observer.workloads.objects import WorkloadKey, shared_key

_PHASES = {phase.value: phase for phase in Phase}
_DEFAULT_KIND: str = Target.model_fields["kind"].default
_NOT_CURRENT = (ConditionType.CURRENT, "False")
_UNUSED_METADATA = frozenset({"managedFields", "annotations"})


@dataclass(slots=True, weakref_slot=True, eq=False)
class CachedRecord:
    """Compressed JSON and the few facts that are scanned often. It is never changed, only replaced."""

    uid: str
    name: str
    resource_version: int
    workload: WorkloadKey
    created: datetime
    automatic: bool
    # An automatic record's place in its workload's history.
    attempt: int
    workload_uid: str | None
    # That of its intent or, once it has followed a restart, of its binding. 0 if there is none.
    generation: int
    phase: Phase | None
    finished: datetime | None
    # Whether no change to the workload can change its status any more.
    dormant: bool
    # Whether a change to a Pod or a node can: it is open, or watched after its success.
    active: bool
    blocked: bool
    # The start of its pause, if it is bound and has not seen that end.
    held_since: datetime | None
    ttl_seconds: int | None
    deleting: bool
    # The command that made it, if one did.
    created_by: str | None
    # Whether its command only read the workload.
    read_only: bool
    # Equal for records of equal templates. None if its template is not known.
    template: int | None
    # Whether it is in a MemoryStore, and not in the cluster.
    in_memory: bool
    _packed: bytes
    _dictionary: bytes

    def load(self) -> Record:
        """Raises ValueError for a malformed dormant record, which is not validated before it is needed."""
        return _load(self._packed, self._dictionary)


# A reconciliation asks for the same few again and again. Each takes 25 KB.
@lru_cache(maxsize=64)
def _load(packed: bytes, dictionary: bytes) -> Record:
    return Record.model_validate_json(unpack(packed, dictionary))


class _Compressor:
    dictionary = b""

    def compress(self, text: bytes, *, typical: bool) -> tuple[bytes, bytes]:
        # A workload's first record lacks what later ones say, so a clearly fuller one takes its place.
        if typical and len(start := as_dictionary(text)) > 1.1 * len(self.dictionary):
            self.dictionary = start
        return pack(text, self.dictionary), self.dictionary


_compressor = _Compressor()


def store(body: Json, *, in_memory: bool = False) -> CachedRecord:
    """Reads the JSON itself: most records are history, and validating them all would treble the time to start."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status") or {}
    labels, target, binding = metadata.get("labels") or {}, spec["target"], status.get("binding")
    phase = _PHASES[status["phase"]] if status.get("phase") else None
    final, pause, successor = phase in FINAL_PHASES, status.get("pause"), status.get("supersededBy")
    open_pause = pause if pause and not pause.get("endTime") else None
    dormant = (
        final
        and status.get("observedGeneration") == metadata["generation"]
        and not (open_pause or (successor and successor.get("revision") is None))
        and not (
            binding and _NOT_CURRENT not in ((each["type"], each["status"]) for each in status.get("conditions", ()))
        )
    )
    text = orjson.dumps({"metadata": _slim_metadata(metadata), "spec": spec, "status": status})
    packed, dictionary = _compressor.compress(text, typical=phase == Phase.SUCCEEDED)
    watched = not dormant and needs_watching(_load(packed, dictionary).status)
    created, attempt = datetime.fromisoformat(metadata["creationTimestamp"]), labels.get(ATTEMPT_LABEL, "")
    finish_time, created_by = status.get("finishTime"), labels.get(CREATED_BY_LABEL)
    workload_uid, digest = (binding or target).get("uid"), (binding or spec["intent"]).get("templateDigest")
    return CachedRecord(
        uid=metadata["uid"],
        name=metadata["name"],
        resource_version=int(metadata["resourceVersion"]),
        workload=shared_key(metadata["namespace"], target.get("kind", _DEFAULT_KIND), target["name"]),
        created=created,
        automatic=spec.get("origin") == "Automatic",
        attempt=int(attempt) if attempt.isdecimal() else 0,
        workload_uid=workload_uid and sys.intern(workload_uid),
        generation=(binding if binding and binding.get("restartsFollowed") else spec["intent"]).get("generation") or 0,
        phase=phase,
        finished=(datetime.fromisoformat(finish_time) if finish_time else created) if final else None,
        dormant=dormant,
        active=watched or not final,
        blocked=not dormant and any(blocker.get("active") for blocker in status.get("blockers", ())),
        held_since=datetime.fromisoformat(open_pause["startTime"]) if open_pause and binding else None,
        ttl_seconds=spec.get("ttlSecondsAfterFinished"),
        deleting=metadata.get("deletionTimestamp") is not None,
        created_by=created_by and sys.intern(created_by),
        read_only=READ_ONLY_LABEL in labels,
        template=hash(digest) if digest else None,
        in_memory=in_memory,
        _packed=packed,
        _dictionary=dictionary,
    )


def _slim_metadata(metadata: Json) -> Json:
    slim = {key: value for key, value in metadata.items() if key not in _UNUSED_METADATA}
    if warnings := (metadata.get("annotations") or {}).get(WARNINGS_ANNOTATION):
        slim["annotations"] = {WARNINGS_ANNOTATION: warnings}
    return slim
