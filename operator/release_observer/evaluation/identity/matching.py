"""The ordered rules that keep an unbound record from binding. If none applies, it binds."""

from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.evaluation.identity.age import (
    baseline_of,
    created_after,
    ended_just_before,
    only_its_report_is_new,
    rolled_out_before,
)
from release_observer.evaluation.identity.candidate import Candidate
from release_observer.evaluation.identity.intent import is_bare_revision, is_images_only
from release_observer.evaluation.identity.supersession import seen_replaced, superseded
from release_observer.evaluation.verdict import Verdict
from release_observer.evaluation.wording import successor_name, workload_name


def generation_not_reached(candidate: Candidate) -> Verdict | None:
    wanted, actual = candidate.intent.generation, candidate.snapshot.workload.generation
    if wanted is None or actual >= wanted:
        return None
    message = f"{workload_name(candidate.snapshot)} has not reached generation {wanted}"
    return Verdict(Phase.PENDING, VerdictReason.INTENT_NOT_APPLIED, message)


def revision_passed(candidate: Candidate) -> Verdict | None:
    wanted, snapshot = candidate.wanted_number, candidate.snapshot
    if wanted is None or snapshot.present_number <= wanted:
        return None
    return Verdict(
        Phase.SUPERSEDED, VerdictReason.REVISION_PASSED, f"revision {wanted} was replaced by {successor_name(snapshot)}"
    )


def generation_has_another_template(candidate: Candidate) -> Verdict | None:
    if candidate.intent.generation is None or candidate.mismatch is None:
        return None
    return superseded(candidate, VerdictReason.TEMPLATE_CHANGED)


def matching_revision_came_and_went(candidate: Candidate) -> Verdict | None:
    if candidate.intent.generation or candidate.intent.revision:
        return None
    record, snapshot = candidate.record, candidate.snapshot
    baseline = baseline_of(record, snapshot)
    for revision in candidate.matching_revisions():
        fresh = created_after(record, revision, snapshot)
        overtaken = revision is not snapshot.current or snapshot.awaits_number
        if overtaken and (fresh or (baseline and revision.number > baseline.revision)):
            return superseded(candidate, VerdictReason.REVISION_OVERTAKEN)
        used_since = baseline and any(number > baseline.revision for number in revision.former_numbers)
        if used_since or (fresh and snapshot.was_reused(revision)):
            return superseded(candidate, VerdictReason.REVISION_RENUMBERED)
    return None


def another_release_came_between(candidate: Candidate) -> Verdict | None:
    """The template is the intended one again, but leaving it and returning takes only two edits."""
    snapshot = candidate.snapshot
    reused = snapshot.current is not None and (snapshot.awaits_number or snapshot.was_reused(snapshot.current))
    if _unwatched_edits(candidate) >= 2 and reused and _another_revision_followed(candidate):
        return superseded(candidate, VerdictReason.REVISION_RENUMBERED)
    return None


def generation_passed(candidate: Candidate) -> Verdict | None:
    edits = _unwatched_edits(candidate)
    if edits == 0 or (candidate.intent.template_digest and (edits == 1 or not _may_have_returned(candidate))):
        return None
    return Verdict(
        Phase.INCONCLUSIVE,
        VerdictReason.GENERATION_PASSED,
        f"{workload_name(candidate.snapshot)} was first seen past generation {candidate.intent.generation},"
        " and nothing proves that it still has the same release",
    )


def revision_not_reached(candidate: Candidate) -> Verdict | None:
    wanted, snapshot = candidate.wanted_number, candidate.snapshot
    if wanted is None or snapshot.awaits_number or snapshot.newest_number == wanted:
        return None
    position = f"{workload_name(snapshot)} is at revision {snapshot.newest_number}, not {wanted}"
    if not is_bare_revision(candidate.intent):
        return Verdict(Phase.PENDING, VerdictReason.INTENT_NOT_APPLIED, position)
    advice = "any release could get that number, so name its images or a release-id annotation"
    return Verdict(Phase.NOT_OBSERVED, VerdictReason.NEVER_MATCHED, f"{position}: {advice}")


def intent_not_applied(candidate: Candidate) -> Verdict | None:
    problem = candidate.mismatch
    if problem is None:
        return None
    message = f"{workload_name(candidate.snapshot)} does not have the intended release: {problem}"
    if older := candidate.matching_revisions():
        message += f" (only the earlier revision {older[-1].number} matches)"
    return Verdict(Phase.PENDING, VerdictReason.INTENT_NOT_APPLIED, message)


def ambiguous_intent(candidate: Candidate) -> Verdict | None:
    record, snapshot = candidate.record, candidate.snapshot
    if not is_images_only(candidate.intent) or record.spec.accept_existing:
        return None
    is_old = rolled_out_before(record, snapshot, candidate.unready_nodes) or ended_just_before(record, snapshot)
    if not (is_old or only_its_report_is_new(record, snapshot)):
        return None
    return Verdict(
        Phase.PENDING,
        VerdictReason.AMBIGUOUS_INTENT,
        f"revision {snapshot.newest_number} had these images before the record was created, so it waits for the next"
        " one: add a release-id annotation to the Pod template and the intent, or set acceptExisting",
    )


RULES = (
    generation_not_reached,
    revision_passed,
    generation_has_another_template,
    matching_revision_came_and_went,
    another_release_came_between,
    seen_replaced,
    generation_passed,
    revision_not_reached,
    intent_not_applied,
    ambiguous_intent,
)


def _unwatched_edits(candidate: Candidate) -> int:
    """How many edits the workload has had since intent.generation that nobody can account for."""
    intent, workload = candidate.intent, candidate.snapshot.workload
    if intent.generation is None or intent.revision or candidate.watched or workload.kind.revisions is None:
        return 0
    return workload.generation - intent.generation


def _another_revision_followed(candidate: Candidate) -> bool:
    snapshot, created = candidate.snapshot, candidate.record.metadata.creation_timestamp
    return any(revision.created > created for revision in snapshot.revisions if revision is not snapshot.current)


def _may_have_returned(candidate: Candidate) -> bool:
    return candidate.snapshot.may_be_reused or _another_revision_followed(candidate)
