"""What the rules of identity read: a record, and the workload that may or may not have its release."""

from collections.abc import Container
from dataclasses import dataclass

from release_observer.api.record import Record
from release_observer.api.spec import Intent
from release_observer.evaluation.identity.intent import mismatch
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.objects import Revision
from release_observer.workloads.snapshot import Attempt, Snapshot


@dataclass(frozen=True, slots=True)
class Candidate:
    record: Record
    snapshot: Snapshot
    # The record's own attempt, if the operator watched it.
    attempt: Attempt | None = None
    unready_nodes: Container[str] = ()

    @property
    def intent(self) -> Intent:
        return self.record.spec.intent

    @property
    def mismatch(self) -> str | None:
        intent, workload = self.intent, self.snapshot.workload
        if workload.kind.revisions is None and intent.generation and workload.generation > intent.generation:
            # A Job stays the same Job when a queue edits its template to admit it.
            intent = intent.model_copy(update={"template_digest": None})
        return mismatch(intent, workload.template)

    @property
    def wanted_number(self) -> int | None:
        """intent.revision, as the snapshot numbers it. A restart that the record followed has taken another."""
        wanted, binding = self.intent.revision, self.record.status.binding
        if wanted is None or (binding and binding.restarts_followed):
            return None
        twinned = (revision for revision in self.snapshot.revisions for twin in revision.twins if twin.number == wanted)
        return next((revision.number for revision in twinned), wanted)

    @property
    def watched(self) -> bool:
        """Whether the operator saw the template stay the same from the record's generation to the snapshot's."""
        workload = self.snapshot.workload
        return self.attempt is not None and self.attempt.spans(workload.uid, workload.generation)

    def matching_revisions(self) -> list[Revision]:
        return [revision for revision in self.snapshot.revisions if mismatch(self.intent, revision.template) is None]


def watched_attempt(record: Record, evidence: Evidence) -> Attempt | None:
    """The record's own attempt, if the operator watched it. Only a UID and a generation can point to one."""
    binding, spec = record.status.binding, record.spec
    uid, generation = (binding.uid, binding.generation) if binding else (spec.target.uid, spec.intent.generation)
    return next((attempt for attempt in reversed(evidence.attempts) if attempt.spans(uid, generation)), None)
