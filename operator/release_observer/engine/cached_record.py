"""Records as the cache holds them."""

import sys
import zlib
from dataclasses import dataclass
from datetime import datetime

from release_observer.api.names import ATTEMPT_LABEL, GROUP, WARNINGS_ANNOTATION
from release_observer.api.phases import ConditionType, Phase
from release_observer.api.record import Record
from release_observer.workloads.objects import Json, WorkloadKey


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class CachedRecord:
    """Compressed JSON and the few facts that are scanned often: ten thousand models would fill the memory."""

    uid: str
    name: str
    resource_version: int
    workload: WorkloadKey
    created: datetime
    automatic: bool
    # An automatic record's place in its workload's history.
    attempt: int
    workload_uid: str | None
    # 0 if its intent gives none.
    generation: int
    phase: Phase | None
    finished: datetime | None
    # Whether no change to the workload can change its status any more.
    dormant: bool
    blocked: bool
    # The start of its pause, if it is bound and has not seen that end.
    held_since: datetime | None
    ttl_seconds: int | None
    deleting: bool
    # The command that made it, if one did.
    created_by: str | None
    # Equal for records of equal templates. None if its template is not known.
    template: int | None
    # Whether it is in a MemoryStore, and not in the cluster.
    in_memory: bool
    _packed: bytes

    def load(self) -> Record:
        return Record.model_validate_json(zlib.decompress(self._packed))


def store(body: Json, *, in_memory: bool = False) -> CachedRecord:
    annotations = {
        key: text for key, text in body["metadata"].get("annotations", {}).items() if key == WARNINGS_ANNOTATION
    }
    record = Record.model_validate({**body, "metadata": {**body["metadata"], "annotations": annotations}})
    metadata, spec, status = record.metadata, record.spec, record.status
    attempt = metadata.labels.get(ATTEMPT_LABEL, "")
    may_be_current = status.binding is not None and status.holds(ConditionType.CURRENT) is not False
    open_pause = status.pause if status.pause and status.pause.end_time is None else None
    successor_unnumbered = status.superseded_by is not None and status.superseded_by.revision is None
    created_by = metadata.labels.get(f"{GROUP}/created-by")
    digest = status.binding.template_digest if status.binding else spec.intent.template_digest
    return CachedRecord(
        uid=metadata.uid,
        name=metadata.name,
        resource_version=int(metadata.resource_version),
        workload=WorkloadKey(metadata.namespace, spec.target.kind, spec.target.name),
        created=metadata.creation_timestamp,
        automatic=spec.origin == "Automatic",
        attempt=int(attempt) if attempt.isdecimal() else 0,
        workload_uid=status.binding.uid if status.binding else spec.target.uid,
        generation=spec.intent.generation or 0,
        phase=status.phase,
        finished=(status.finish_time or metadata.creation_timestamp) if status.final else None,
        dormant=status.final
        and status.observed_generation == metadata.generation
        and not (may_be_current or open_pause or successor_unnumbered),
        blocked=any(blocker.active for blocker in status.blockers),
        held_since=open_pause.start_time if open_pause and status.binding else None,
        deleting=metadata.deletion_timestamp is not None,
        created_by=created_by and sys.intern(created_by),
        template=hash(digest) if digest else None,
        ttl_seconds=spec.ttl_seconds_after_finished,
        in_memory=in_memory,
        _packed=zlib.compress(record.model_dump_json(by_alias=True, exclude_none=True).encode(), level=1),
    )
