"""Which workload and revision a record is about: the rules about the target, and which list of rules comes next."""

from dataclasses import dataclass

from release_observer.api.base import whole_second
from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.status import Baseline, Binding
from release_observer.evaluation.identity import matching, supersession
from release_observer.evaluation.identity.age import baseline_of, rolled_out_before
from release_observer.evaluation.identity.candidate import Candidate, watched_attempt
from release_observer.evaluation.verdict import Evidence, Verdict, first_verdict
from release_observer.evaluation.wording import images_of
from release_observer.workloads.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Identity:
    binding: Binding | None
    baseline: Baseline | None
    # None if the workload's present template is the record's own release.
    verdict: Verdict | None = None


def target_replaced(record: Record, snapshot: Snapshot | None) -> Verdict | None:
    uid = _target_uid(record)
    if snapshot is None or uid in (None, snapshot.workload.uid):
        return None
    message = f"{_target_name(record)} is another object now: its UID is no longer {uid}"
    return Verdict(Phase.TARGET_LOST, VerdictReason.REPLACED, message)


def target_deleted(record: Record, snapshot: Snapshot | None) -> Verdict | None:
    if _exists(snapshot) or _target_uid(record) is None:
        return None
    return Verdict(Phase.TARGET_LOST, VerdictReason.DELETED, f"{_target_name(record)} was deleted")


def target_not_found(record: Record, snapshot: Snapshot | None) -> Verdict | None:
    if _exists(snapshot):
        return None
    message = f"{_target_name(record)} does not exist in namespace {record.metadata.namespace}"
    return Verdict(Phase.PENDING, VerdictReason.TARGET_NOT_FOUND, message)


TARGET_RULES = (target_replaced, target_deleted, target_not_found)


def target_absent(record: Record, snapshot: Snapshot | None) -> Verdict | None:
    return first_verdict(TARGET_RULES, record, snapshot)


def identify(record: Record, evidence: Evidence) -> Identity:
    snapshot, binding, baseline = evidence.snapshot, record.status.binding, record.status.baseline
    absence = target_absent(record, snapshot)
    if absence or snapshot is None:
        return Identity(binding, baseline, absence)
    candidate = Candidate(record, snapshot, watched_attempt(record, evidence), evidence.unready_nodes)
    if binding is None:
        return _bind(candidate)
    if binding.revision is not None:
        return Identity(binding, baseline, first_verdict(supersession.NUMBERED_RULES, candidate))
    verdict = first_verdict(supersession.UNNUMBERED_RULES, candidate)
    if verdict is None and (snapshot.numbered or supersession.is_edited(candidate)):
        binding = bind_to(snapshot, binding)
    return Identity(binding, baseline, verdict)


def bind_to(snapshot: Snapshot, earlier: Binding | None = None) -> Binding:
    """A binding to the workload's present template. It keeps what is known of the attempt from an earlier one."""
    workload, revision = snapshot.workload, snapshot.numbered
    return Binding(
        uid=workload.uid,
        generation=workload.generation,
        template_digest=workload.template.digest,
        revision=revision.number if revision else None,
        revision_name=revision.name if revision else None,
        revision_uid=revision.uid if revision else None,
        images=images_of(workload.template),
        time=earlier.time if earlier else whole_second(snapshot.time),
        already_rolled_out=earlier.already_rolled_out if earlier else None,
        restarts_followed=earlier.restarts_followed if earlier else None,
    )


def _bind(candidate: Candidate) -> Identity:
    record, snapshot = candidate.record, candidate.snapshot
    earlier, newest = baseline_of(record, snapshot), snapshot.newest_number
    present = Baseline(uid=snapshot.workload.uid, revision=newest)
    if verdict := first_verdict(matching.RULES, candidate):
        return Identity(None, earlier or present, verdict)
    binding = bind_to(snapshot)
    if rolled_out_before(record, snapshot, candidate.unready_nodes):
        binding = binding.model_copy(update={"already_rolled_out": True})
    if binding.revision is not None:
        return Identity(binding, earlier)
    own_is_new = earlier is not None and not snapshot.awaits_number and newest > earlier.revision
    return Identity(binding, present.model_copy(update={"revision": newest - 1}) if own_is_new else present)


def _exists(snapshot: Snapshot | None) -> bool:
    return snapshot is not None and not snapshot.workload.deleting


def _target_uid(record: Record) -> str | None:
    return record.status.binding.uid if record.status.binding else record.spec.target.uid


def _target_name(record: Record) -> str:
    return f"{record.spec.target.kind} {record.spec.target.name}"
