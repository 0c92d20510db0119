"""The ordered rules that end a bound record because another release took its place. If none applies, it goes on."""

from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.status import Binding
from release_observer.evaluation.identity.candidate import Candidate
from release_observer.evaluation.identity.intent import is_bare_revision
from release_observer.evaluation.verdict import Verdict
from release_observer.evaluation.wording import release_name, successor_name


def revision_deleted(candidate: Candidate) -> Verdict | None:
    binding = _binding(candidate)
    if _is_bound_revision(candidate) or not candidate.snapshot.workload.template.has_digest(binding.template_digest):
        return None
    message = f"{release_name(binding)} was deleted, so the rollout starts anew"
    return Verdict(Phase.SUPERSEDED, VerdictReason.REVISION_DELETED, message)


def another_template(candidate: Candidate) -> Verdict | None:
    if _is_bound_revision(candidate) or not is_edited(candidate):
        return None
    return superseded(candidate, VerdictReason.TEMPLATE_CHANGED)


def revision_renumbered(candidate: Candidate) -> Verdict | None:
    """After A, B, A the same revision object has a higher number, or is about to get one."""
    if candidate.snapshot.newest_number == _binding(candidate).revision:
        return None
    return superseded(candidate, VerdictReason.REVISION_RENUMBERED)


def seen_replaced(candidate: Candidate) -> Verdict | None:
    """The operator watched the template leave, though it may be back by now."""
    binding = candidate.record.status.binding
    follows_edits = binding is not None and binding.revision is None and _follows_edits(candidate)
    if candidate.attempt is None or not candidate.attempt.replaced or follows_edits:
        return None
    return superseded(candidate, VerdictReason.TEMPLATE_CHANGED)


def edited_before_numbering(candidate: Candidate) -> Verdict | None:
    if not is_edited(candidate):
        return None
    digest, before = _binding(candidate).template_digest, _number_before(candidate)
    had_revision = any(
        revision.number >= before and revision.template.has_digest(digest) for revision in candidate.snapshot.revisions
    )
    if had_revision or not _follows_edits(candidate) or candidate.mismatch:
        return superseded(candidate, VerdictReason.TEMPLATE_CHANGED)
    return None


def may_have_left_and_returned(candidate: Candidate) -> Verdict | None:
    """Two edits were missed, and another template was numbered in the meantime."""
    snapshot = candidate.snapshot
    missed = 0 if candidate.watched else snapshot.workload.generation - _binding(candidate).generation
    if missed < 2 or snapshot.present_number <= _number_before(candidate) + 1:
        return None
    return superseded(candidate, VerdictReason.REVISION_RENUMBERED)


def number_passed(candidate: Candidate) -> Verdict | None:
    wanted = candidate.wanted_number
    if wanted is None or candidate.snapshot.present_number <= wanted:
        return None
    return superseded(candidate, VerdictReason.REVISION_PASSED)


def got_a_lower_number(candidate: Candidate) -> Verdict | None:
    wanted, revision = candidate.wanted_number, candidate.snapshot.numbered
    if wanted is None or revision is None or revision.number >= wanted:
        return None
    message = f"the release got revision {revision.number}, not {wanted}"
    return Verdict(Phase.NOT_OBSERVED, VerdictReason.NEVER_MATCHED, message)


NUMBERED_RULES = (revision_deleted, another_template, revision_renumbered, seen_replaced)
# The template has no revision yet: the workload is paused, or its old Pods must go first.
UNNUMBERED_RULES = (
    edited_before_numbering,
    may_have_left_and_returned,
    number_passed,
    got_a_lower_number,
    seen_replaced,
)


def is_edited(candidate: Candidate) -> bool:
    """An upgrade of Kubernetes can change a digest, but never the generation."""
    workload, binding = candidate.snapshot.workload, _binding(candidate)
    # A generation that is the sum of two can repeat, if the workload with the template is recreated.
    moved = workload.generation != binding.generation or workload.template_source is not None
    return moved and workload.kind.revisions is not None and not workload.template.has_digest(binding.template_digest)


def superseded(candidate: Candidate, reason: VerdictReason) -> Verdict:
    name = release_name(candidate.record.status.binding)
    return Verdict(Phase.SUPERSEDED, reason, f"{name} was replaced by {successor_name(candidate.snapshot)}")


def _binding(candidate: Candidate) -> Binding:
    assert candidate.record.status.binding is not None
    return candidate.record.status.binding


def _is_bound_revision(candidate: Candidate) -> bool:
    current = candidate.snapshot.current
    return current is not None and current.uid == _binding(candidate).revision_uid


def _follows_edits(candidate: Candidate) -> bool:
    """Whether the intent could be met by another template than the one that was bound."""
    return not (candidate.intent.generation or is_bare_revision(candidate.intent))


def _number_before(candidate: Candidate) -> int:
    baseline = candidate.record.status.baseline
    return baseline.revision if baseline else candidate.snapshot.newest_number
