"""Which workloads are a release's members."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from release_observer.api.phases import Phase
from release_observer.api.record import Record
from release_observer.api.release_set import Member, ReleaseSet, SetReason
from release_observer.api.spec import Target
from release_observer.documents import Json
from release_observer.evaluation.identity.current import is_replaced
from release_observer.workloads.kinds import join
from release_observer.workloads.objects import Workload

_ARGO_HOOK, _ARGO_WAVE, _HELM_HOOK = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave", "helm.sh/hook"
# The hooks of Argo CD and Helm that run before the workloads are written.
_EARLY_HOOKS = frozenset({"PreSync", "pre-install", "pre-upgrade", "pre-rollback"})
# The operator makes an automatic record a moment after the write, and so can be ahead of the same sync's set.
_AUTOMATIC_LEAD = timedelta(seconds=5)
# Without a record, only its age shows that a template is not this sync's.
_LONGEST_SYNC = timedelta(minutes=10)


def workload_members(found: Collection[Workload], neighbours: Iterable[Workload] = ()) -> list[Workload]:
    """The members of a release that wrote or selected `found`, each with the template that it runs.

    A workload that only lends its template gives its place to those that borrow it. `neighbours` has the lenders and
    borrowers that the release did not touch.
    """
    known = {workload.key: workload for workload in (*neighbours, *found)}
    borrowers = defaultdict(list)
    for workload in known.values():
        borrowers[workload.template_source].append(workload)
    members = {member.key: member for workload in found for member in borrowers.get(workload.key, [workload])}
    return [join(member, member.template_source and known.get(member.template_source)) for member in members.values()]


def is_selected(body: Json, release_set: ReleaseSet | None = None) -> bool:
    """Leaves out what is being pruned, a CronJob's Jobs, and what the tool writes only after the set has passed."""
    metadata = body["metadata"]
    scheduled = any(owner["kind"] == "CronJob" for owner in metadata.get("ownerReferences") or ())
    # Argo CD holds a hook that it has deleted with a finalizer, and that Job's end still counts.
    annotations = metadata.get("annotations") or {}
    pruned = "deletionTimestamp" in metadata and not _hooks(annotations)
    later = release_set is not None and _turn(annotations) > _turn(release_set.metadata.annotations)
    return not (scheduled or pruned or later)


def written_after(target: Target, written: datetime, release_set: ReleaseSet) -> Member | None:
    """The member for a template that is newer than the set, and so may be another release's."""
    seconds = (written - release_set.metadata.creation_timestamp).total_seconds()
    if seconds <= 0:
        return None
    message = f"its template was written {seconds:.0f} s after the set, so it may be another release's"
    return Member(target=target, phase=Phase.INCONCLUSIVE, reason=SetReason.WRITTEN_AFTER_SET, message=message)


def first_record_of(workload: Workload, records: Iterable[Record]) -> Record | None:
    """The oldest record of the attempt that the workload has now."""

    def is_present(record: Record) -> bool:
        binding, spec = record.status.binding, record.spec
        pinned = None if record.status.final else (spec.target.uid, spec.intent.template_digest)
        attempt = (binding.uid, binding.template_digest) if binding else pinned
        return attempt == (workload.uid, workload.template.digest) and not is_replaced(record)

    return min(filter(is_present, records), key=lambda record: record.metadata.creation_timestamp, default=None)


def is_carried_over(written: datetime, record: Record | None, release_set: ReleaseSet) -> bool:
    """Whether an attempt, with this first record, began before the sync that made the set."""
    created = release_set.metadata.creation_timestamp
    if record is None:
        return written < created - _LONGEST_SYNC
    return record.spec.origin != "Automatic" or record.metadata.creation_timestamp < created - _AUTOMATIC_LEAD


def _hooks(annotations: Mapping[str, str]) -> set[str]:
    text = annotations.get(_ARGO_HOOK) or annotations.get(_HELM_HOOK) or ""
    return {name.strip() for name in text.split(",")} - {""}


def _turn(annotations: Mapping[str, str]) -> tuple[int, int]:
    """When the tool writes an object: before, with or after the workloads, and then in which wave."""
    hooks = _hooks(annotations)
    stage = -1 if hooks & _EARLY_HOOKS else 0 if not hooks or "Sync" in hooks else 1
    try:
        return stage, int(annotations.get(_ARGO_WAVE, "0"))
    except ValueError:
        return stage, 0
