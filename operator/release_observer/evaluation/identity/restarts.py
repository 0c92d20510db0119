"""Edits that change only a restart stamp. With spec.followRestarts they continue a record's attempt."""

from release_observer.api.names import FOLLOW_RESTARTS_ANNOTATION
from release_observer.api.record import Record
from release_observer.api.status import Baseline, Clocks
from release_observer.evaluation.identity.age import baseline_of, created_after
from release_observer.evaluation.identity.binding import bind_to
from release_observer.evaluation.identity.candidate import Candidate, watched_attempt
from release_observer.evaluation.identity.intent import mismatch
from release_observer.evaluation.verdict import Evidence
from release_observer.evaluation.wording import option_name
from release_observer.text import cap
from release_observer.workloads.objects import Revision
from release_observer.workloads.snapshot import Snapshot
from release_observer.workloads.stamps import stamp_writer
from release_observer.workloads.templates import Template


def follow_restart(record: Record, snapshot: Snapshot, evidence: Evidence) -> Record | None:
    """The record, bound to the present template, if it follows restarts and nothing else has replaced its own."""
    if not record.spec.follow_restarts or not _only_restarted(record, snapshot, evidence):
        return None
    earlier, clocks = record.status.binding, record.status.clocks or Clocks()
    followed = (earlier.restarts_followed or 0) if earlier else 0
    changes = {
        "binding": bind_to(snapshot, earlier).model_copy(
            update={"restarts_followed": followed + 1, "already_rolled_out": None}
        ),
        "baseline": Baseline(uid=snapshot.workload.uid, revision=snapshot.present_number - 1),
        # Every Pod is replaced, so what was learned from the earlier ones no longer counts.
        "clocks": Clocks(paused_seconds=clocks.paused_seconds, paused_time=clocks.paused_time),
        "verification": None,
    }
    return record.model_copy(update={"status": record.status.model_copy(update=changes)})


def restart_advice(record: Record, snapshot: Snapshot, evidence: Evidence) -> str:
    """The end of the message of a record that a restart superseded; empty for any other."""
    own, present = _own_template(record, snapshot, evidence), snapshot.workload.template
    if record.spec.follow_restarts or own is None or own.unstamped != present.unstamped or own.same_as(present):
        return ""
    name = min(name for name, _ in own.stamps ^ present.stamps) if own.stamps != present.stamps else ""
    option = option_name("followRestarts", "--follow-restarts", FOLLOW_RESTARTS_ANNOTATION)
    return name and f": only the restart stamp {cap(name, 100)} of {stamp_writer(name)} changed, which {option} follows"


def _only_restarted(record: Record, snapshot: Snapshot, evidence: Evidence) -> bool:
    workload, intent, binding = snapshot.workload, record.spec.intent, record.status.binding
    present, own = workload.template, _own_template(record, snapshot, evidence)
    digest = binding.template_digest if binding else own.digest if own else intent.template_digest
    if (own.unstamped_digest if own else intent.unstamped_digest) != present.unstamped_digest:
        return False
    if present.has_digest(digest) or mismatch(intent.model_copy(update={"template_digest": None}), present):
        return False

    # The two templates are alike, but another release may have come between them.
    if generation := binding.generation if binding else intent.generation:
        since = [
            attempt
            for attempt in evidence.attempts
            if attempt.snapshot.workload.uid == workload.uid and attempt.last_generation >= generation
        ]
        if any(attempt.snapshot.workload.template.unstamped != present.unstamped for attempt in since):
            return False
        seen = sum(attempt.last_generation - max(attempt.first_generation, generation + 1) + 1 for attempt in since)
        if workload.generation - generation <= max(seen, 1):
            return True
    first = _own_number(record, snapshot)
    later = [revision for revision in snapshot.revisions if first and revision.number > first]
    unbroken = first is not None and len(later) == snapshot.newest_number - first
    return unbroken and all(revision.template.unstamped == present.unstamped for revision in later)


def _own_template(record: Record, snapshot: Snapshot, evidence: Evidence) -> Template | None:
    if revision := _own_revision(record, snapshot):
        return revision.template
    attempt = watched_attempt(record, evidence)
    template = attempt.snapshot.workload.template if attempt else None
    return template if template and (record.status.binding or not mismatch(record.spec.intent, template)) else None


def _own_revision(record: Record, snapshot: Snapshot) -> Revision | None:
    binding, intent, baseline = record.status.binding, record.spec.intent, baseline_of(record, snapshot)
    if binding:
        return next((entry for entry in snapshot.revisions if entry.template.has_digest(binding.template_digest)), None)
    for revision in Candidate(record, snapshot).matching_revisions():
        if intent.revision:
            is_own = revision.number == intent.revision
        elif intent.generation:
            is_own = intent.template_digest is not None
        else:
            is_own = created_after(record, revision, snapshot) or bool(baseline and revision.number > baseline.revision)
        if is_own:
            return revision
    return None


def _own_number(record: Record, snapshot: Snapshot) -> int | None:
    """A number after which every revision came later than the record's own attempt began."""
    binding, baseline = record.status.binding, baseline_of(record, snapshot)
    if binding:
        return binding.revision or (baseline.revision if baseline else None)
    revision = _own_revision(record, snapshot)
    # A renumbered revision may have had the record's attempt under its earlier number.
    return revision.number if revision and (record.spec.intent.revision or not snapshot.was_reused(revision)) else None
