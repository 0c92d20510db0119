"""Which workloads are a release's members."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from release_observer.api.names import GROUP
from release_observer.api.objects import ObjectReference, Result, State
from release_observer.api.phases import Phase
from release_observer.api.reasons import VerdictReason
from release_observer.api.record import Record
from release_observer.api.release_set import Member, ReleaseSet, SetReason, Tracking
from release_observer.api.spec import Target
from release_observer.documents import Json
from release_observer.drafting.builder import target_of
from release_observer.evaluation.identity.current import is_replaced
from release_observer.evaluation.identity.intent import exact_intent
from release_observer.readiness.declared import NO_RULE, rule_for
from release_observer.readiness.fields import (
    annotations_of,
    asks_to_be_skipped,
    labels_of,
    mappings,
    name_of,
    write_time,
)
from release_observer.readiness.judge import RULES
from release_observer.readiness.resources import WORKLOADS, is_built_in, is_configuration
from release_observer.sets.objects import UNSEEN_REASONS, Look, earlier_status, reference_to
from release_observer.sets.verdict import PRUNE_GRACE
from release_observer.workloads.kinds import join, project_workload
from release_observer.workloads.objects import Workload, controller_reference
from release_observer.workloads.resources import Resource

_ARGO_HOOK, _ARGO_WAVE, _HELM_HOOK = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave", "helm.sh/hook"
# The hooks of Argo CD and Helm that run before the workloads are written.
_EARLY_HOOKS = frozenset({"PreSync", "pre-install", "pre-upgrade", "pre-rollback"})
# The operator makes an automatic record a moment after the write, and so can be ahead of the same sync's set.
_AUTOMATIC_LEAD = timedelta(seconds=5)
# Without a record, only its age shows that a template is not this sync's.
_LONGEST_SYNC = timedelta(minutes=10)
_DELIVERERS = frozenset(
    {("kustomize.toolkit.fluxcd.io", "Kustomization"), ("helm.toolkit.fluxcd.io", "HelmRelease")}
    | {("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet")}
)
_SCHEDULES = re.compile("Cron|Schedule|ScaledJob")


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
    return not (scheduled or pruned or later or is_skipped(body, release_set))


def is_skipped(body: Json, release_set: ReleaseSet | None) -> bool:
    named = release_set is not None and f"{body.get('kind')}/{name_of(body)}" in release_set.spec.skipped
    return named or asks_to_be_skipped(body)


def is_incidental(resource: Resource, body: Json) -> bool:
    """Whether a tool writes it on the side, so that it is no part of what the tool releases."""
    if resource.group == GROUP or resource.plural in ("events", "leases") or resource.plural.endswith("reviews"):
        return is_built_in(resource.group) or resource.group == GROUP
    labels = labels_of(body)
    return is_configuration(resource) and (
        labels.get("owner") == "helm" or "kapp.k14s.io/is-app" in labels or "kapp.k14s.io/is-app-change" in labels
    )


def is_read_in_passing(body: Json) -> bool:
    """Whether a tool that read it, and did not write it, was only finding its way or watching its release."""
    applied = "kubectl.kubernetes.io/last-applied-configuration" in annotations_of(body)
    return not applied and (body["kind"] in ("Namespace", "Node") or controller_reference(body["metadata"]) is not None)


def is_selectable(resource: Resource) -> bool:
    """Whether a selector takes objects of this kind. Those that deliver a release may be waiting for its set."""
    kind = resource.group, resource.kind
    ruled = kind in RULES or (not is_built_in(resource.group) and rule_for(*kind) is not NO_RULE)
    return ruled and resource.namespaced and resource not in WORKLOADS and kind not in _DELIVERERS


def selected_objects(
    found: Iterable[tuple[Resource, Json]], now: datetime, release_set: ReleaseSet | None = None
) -> list[ObjectReference]:
    """The entries for those that belong to the release, of the objects that carry a selector's labels."""
    entries = []
    for resource, body in found:
        if controller_reference(body["metadata"]) or _hooks(annotations_of(body)) or not is_selected(body, release_set):
            continue
        written, answered = write_time(body) or now, write_time(body, "status")
        old = written < now - _LONGEST_SYNC
        stale = not old and answered and answered < written and body["metadata"].get("generation", 1) > 1
        earlier = earlier_status(body, resource) if stale else None
        entries.append(reference_to(body, resource, unchanged=old or None, earlier_status=earlier))
    return entries


def is_pruned_object(look: Look, release_set: ReleaseSet, now: datetime) -> bool:
    """Whether a selector found it left from an earlier release, and it has been deleted since."""
    if release_set.spec.selector is None or look.judgement.reason != VerdictReason.DELETED:
        return False
    return now - release_set.metadata.creation_timestamp < PRUNE_GRACE or bool(look.entry.unchanged)


def owned_members(
    release_set: ReleaseSet,
    workloads: Iterable[Json],
    owners: Iterable[tuple[Look, Result]],
    members: Sequence[Member],
) -> list[Member]:
    """The workloads that the set's objects own, each with the attempt that it has now.

    An operator may edit its workload several times for one change, so a new template replaces a member and fails none.
    """
    by_uid = {look.entry.uid: (look, result) for look, result in owners}
    known = {member.target.uid: member for member in members if member.target}
    found = []
    for body in workloads:
        references = mappings(body, "metadata", "ownerReferences")
        look, result = next((by_uid[each["uid"]] for each in references if each["uid"] in by_uid), (None, None))
        member = known.get(body["metadata"]["uid"])
        if look is None or result is None or (member and not member.owned_by) or not is_selected(body):
            continue
        workload = project_workload(body["kind"], body)
        written = look.written or release_set.metadata.creation_timestamp
        fresh = (write_time(body) or written) >= written
        # A Job that is older, or that a schedule made, is not the write's doing.
        chore = workload.kind.runs_to_completion and (not fresh or _SCHEDULES.search(look.entry.kind))
        unseen = result.state == State.WAITING and result.reason in UNSEEN_REASONS
        if chore or is_skipped(body, release_set) or (unseen and not fresh and not member):
            continue
        intent = exact_intent(workload.template, generation=workload.generation)
        bound = member and member.tracking and member.tracking.intent
        overtaken = member is not None and member.phase == Phase.SUPERSEDED
        if (
            member is None
            or not bound
            or bound.template_digest != intent.template_digest
            or (overtaken and bound != intent)
        ):
            member = Member(target=target_of(workload), owned_by=str(look.entry), tracking=Tracking(intent=intent))
        found.append(member)
    return found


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
