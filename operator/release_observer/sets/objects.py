"""A set's objects in time: what may yet come is awaited, and what may never come is not."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson

from release_observer.api.base import whole_second
from release_observer.api.names import STALL_ANNOTATION
from release_observer.api.objects import MAX_OBJECT_TEXT, ObjectKey, ObjectReference, Reports, Result, State
from release_observer.api.reasons import VerdictReason
from release_observer.api.release_set import Member, ReleaseSet, SetReason
from release_observer.documents import Json, dig
from release_observer.drafting.options import RecordOptions, fill_options
from release_observer.readiness.fields import annotations_of, is_deleting, write_time
from release_observer.readiness.generic import has_status, seen_generation
from release_observer.readiness.judge import is_only_stored, judge
from release_observer.readiness.judgement import STORED, Judgement, failing, unverified, waiting, working
from release_observer.readiness.resources import is_built_in, is_configuration
from release_observer.readiness.scene import Scene, UnreadableError
from release_observer.sets.verdict import is_under_way
from release_observer.text import cap
from release_observer.workloads.objects import Settings
from release_observer.workloads.resources import Resource

# Ten seconds after a write, whose time is cut to the second.
PATIENCE = timedelta(seconds=11)
FAILING_GRACE = timedelta(seconds=15)
AWAITING_REPORT = waiting("AwaitingReport", "the operator may not read it, so the waiting command is to report")
NOT_READ = waiting("NotRead", "the API server has not answered for it yet")
# While an object has one of these reasons, its controller may not have acted on the write.
UNSEEN_REASONS = frozenset({"GenerationNotSeen", "NoStatus", "EarlierStatus", AWAITING_REPORT.reason, NOT_READ.reason})

_EARLIER_STATUS = waiting("EarlierStatus", "its status is the one that it had before the write", briefly=True)
_DEFAULT_STALL_SECONDS = 600
_MOST_TOLD = 100


class Look(NamedTuple):
    """One object as it stands."""

    entry: ObjectReference
    judgement: Judgement
    # Whether it, or something that it needs, may not be read.
    unread: bool = False
    # The rest is unset unless the object was found.
    generation: int | None = None
    written: datetime | None = None
    stall_seconds: int | None = None


def resource_of(entry: ObjectReference) -> Resource:
    group, _, version = entry.api_version.rpartition("/")
    return Resource(group, version, entry.resource, entry.kind, not entry.cluster_scoped)


def reference_to(body: Json, resource: Resource, **details: object) -> ObjectReference:
    metadata = body["metadata"]
    named = {"api_version": resource.api_version, "kind": resource.kind, "name": metadata["name"]}
    identity = {"uid": metadata.get("uid"), "generation": metadata.get("generation") or None}
    place = {"resource": resource.plural, "cluster_scoped": None if resource.namespaced else True}
    return ObjectReference.model_validate(named | identity | place | details)


def earlier_status(body: Json, resource: Resource) -> str | None:
    """A digest of its status, unless that names its generation. Kubernetes' own controllers are never far behind."""
    if is_built_in(resource.group) or not has_status(body) or seen_generation(body):
        return None
    return hashlib.sha256(orjson.dumps(body["status"], option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


def look_at(entry: ObjectReference, namespace: str, scene: Scene, *, deleted: bool = False) -> Look:
    resource = resource_of(entry)
    if change := entry.configuration:
        if change.state == "NotLoaded":
            return Look(entry, unverified(SetReason.CONFIGURATION_NOT_LOADED, change.message))
        return Look(entry, Judgement(State(change.state), change.reason, change.message))
    if is_configuration(resource) and not deleted:
        return Look(entry, STORED)
    try:
        body = scene.cluster.get(resource, namespace, entry.name)
    except UnreadableError as error:
        if is_only_stored(resource.group, entry.kind) and not deleted:
            return Look(entry, STORED)
        if error.unserved:
            return Look(entry, working("Gone", "it is gone") if deleted else failing("KindNotServed", str(error)))
        return Look(entry, unverified("NotReadable", str(error)))
    same = body is not None and entry.uid in (None, dig(body, "metadata", "uid"))
    if deleted:
        finalizers = ", ".join(dig(body, "metadata", "finalizers") or ["its Pods or contents"])
        return Look(
            entry,
            waiting("Terminating", f"its deletion waits for {finalizers}") if same else working("Gone", "it is gone"),
        )
    if body is None and entry.uid is None:
        return Look(entry, failing("NotFound", "it does not exist"))
    if body is None or (same and is_deleting(body)):
        return Look(entry, failing(VerdictReason.DELETED, "it was deleted"))
    if not same:
        return Look(entry, failing(VerdictReason.REPLACED, "it was deleted, and another object has its name"))
    judgement = judge(body, scene)
    stale = entry.earlier_status and judgement != STORED and earlier_status(body, resource) == entry.earlier_status
    stall = annotations_of(body).get(STALL_ANNOTATION)
    return Look(
        entry,
        _EARLIER_STATUS if stale and judgement.state == State.WORKING else judgement,
        generation=dig(body, "metadata", "generation"),
        written=write_time(body),
        stall_seconds=_stall_seconds({STALL_ANNOTATION: stall}) if stall else None,
    )


def results_of(
    release_set: ReleaseSet,
    looks: Sequence[Look],
    members: Sequence[Member],
    now: datetime,
    namespace: Settings | None = None,
) -> tuple[tuple[Result, ...], datetime | None]:
    """The results, and when time alone will next change one."""
    busy = any(map(is_under_way, members))
    before = {each.key: each for each in release_set.status.objects}
    reports = release_set.spec.reports or Reports()
    reported = {each.key: each for each in reports.objects}
    awaited = reports.deadline is not None and reports.deadline > now
    moments: list[datetime | None] = [reports.deadline] if awaited and any(look.unread for look in looks) else []
    judgements = []
    for look in looks:
        judgement = look.judgement
        if judgement.provisional:
            end = min(look.written or now, release_set.metadata.creation_timestamp) + PATIENCE
            # Its controller may be one of the workloads that are still starting.
            judgement = after_patience(judgement, over=end <= now and not busy)
            moments += [end] if end > now else []
        if look.unread or look.entry.configuration:
            judgement = _as_reported(look, judgement, reported.get(look.entry.key), before.get(look.entry.key), awaited)
        judgements.append(judgement)
    supplying = busy or any(each.state == State.WAITING for each in judgements)
    stall = (_stall_seconds(namespace.annotations) if namespace else None) or _DEFAULT_STALL_SECONDS
    results = [
        _result(release_set, look, _supplied(judgement) if supplying else judgement, before, busy, now, stall)
        for look, judgement in zip(looks, judgements, strict=True)
    ]
    moments += [each.stall_time for each in results if not each.stalled]
    return tuple(_within_size(results)), min(filter(None, moments), default=None)


def after_patience(judgement: Judgement, *, over: bool) -> Judgement:
    if not judgement.provisional:
        return judgement
    if not over:
        return judgement._replace(state=State.WAITING)
    return judgement._replace(state=State.UNVERIFIED) if judgement.state == State.WAITING else judgement


def _as_reported(look: Look, own: Judgement, report: Result | None, before: Result | None, awaited: bool) -> Judgement:
    if not look.entry.configuration and own.state == State.FAILING and not own.suppliable:
        return own
    if report is None:
        return AWAITING_REPORT if awaited and look.unread else own
    if report.unread and own.reason != "NotReadable":
        return own
    # A command that gives up on a stall has found something. One that was stopped before that has not.
    if report.state == State.WAITING and not awaited and not (before and before.stalled):
        return unverified("NotReported", f"the command stopped reporting while {report.message}")
    return Judgement(report.state, report.reason, report.message or "")


def _supplied(judgement: Judgement) -> Judgement:
    return judgement._replace(state=State.WAITING) if judgement.suppliable else judgement


def _result(
    release_set: ReleaseSet,
    look: Look,
    judgement: Judgement,
    results: dict[ObjectKey, Result],
    busy: bool,
    now: datetime,
    default_stall: int,
) -> Result:
    entry, state, before = look.entry, judgement.state, results.get(look.entry.key)
    generation = look.generation
    fields: Json = {
        "state": state,
        "reason": judgement.reason,
        "message": None if state == State.WORKING else cap(judgement.message, MAX_OBJECT_TEXT),
        "generation": generation if generation and entry.generation and generation > entry.generation else None,
        "unread": look.unread or None,
        "reference": entry if release_set.spec.selector else None,
    }
    if state in (State.WAITING, State.FAILING):
        second = whole_second(now)
        # A wait that ends by itself is no stall.
        since = None if busy or judgement.provisional else (before and before.waiting_time) or second
        failing_since = (before and before.failing_time) or second if state == State.FAILING else None
        limit = timedelta(seconds=release_set.spec.stall_seconds or look.stall_seconds or default_stall)
        ends = [since and since + limit, failing_since and failing_since + FAILING_GRACE]
        if entry.configuration and state == State.FAILING:
            ends.append(failing_since)
        end = min(filter(None, ends), default=None)
        fields |= {"waiting_time": since, "failing_time": failing_since, "stall_time": end}
        fields["stalled"] = True if end and end <= now else None
    elif before and not (before.waiting_time or before.failing_time) and vars(before).items() >= fields.items():
        # Most objects stay as they were, and a thousand new models take their time.
        return before
    return Result.model_validate({"api_version": entry.api_version, "kind": entry.kind, "name": entry.name, **fields})


def _stall_seconds(annotations: Mapping[str, str]) -> int | None:
    return fill_options(RecordOptions(), {"object": Settings({}, annotations)}).stall


def _within_size(results: Sequence[Result]) -> Iterator[Result]:
    """Only so many of each state keep their messages, or etcd would not take the set."""
    told: Counter[State] = Counter()
    for result in results:
        told[result.state] += 1
        silent = result.message and told[result.state] > _MOST_TOLD
        yield result.model_copy(update={"message": None}) if silent else result
