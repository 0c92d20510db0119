"""What a release changed and who made the edit: `status.change`.

It is read from the objects of a live read, since the cache keeps no templates. Marks that tools leave on a workload
outlast their release, so each is reported only if it came with this edit. Unknown is better than wrong.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from release_observer.api.names import COMMIT_ANNOTATION
from release_observer.api.status import MAX_CHANGE_TEXT, MAX_CHANGED_FIELDS, Binding, Change, FieldChange, Status
from release_observer.documents import Json
from release_observer.text import cap, clean
from release_observer.workloads.changes import Difference, differences
from release_observer.workloads.managed_fields import (
    TEMPLATE,
    FieldPath,
    entries_of,
    leaves,
    lineage,
    owned_paths,
    owns_within,
)
from release_observer.workloads.objects import Revision, parse_time
from release_observer.workloads.snapshot import Snapshot

CAUSE_ANNOTATION = "kubernetes.io/change-cause"
COMMIT_ANNOTATIONS = (COMMIT_ANNOTATION, "org.opencontainers.image.revision")
ROLLBACK_MANAGER = "relobs-rollback"

_MAX_FIELDS_BYTES = 5000
_MAX_REPLACING_FIELDS = 3
_HASH = re.compile(r"[0-9a-f]{7,64}")
# `kubectl --record` stores the command line, and these commands have values on theirs.
_COMMAND_WITH_VALUES = re.compile(r"\A((?>.*?kubectl\b).*? (?:set env|patch|annotate|create|run)) .*", re.DOTALL)
_APPLICATION_MARKS = (
    "helm.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/name",
    "meta.helm.sh/release-name",
    "app.kubernetes.io/part-of",
)


def change_of(earlier: Status, binding: Binding | None, snapshot: Snapshot | None) -> Change | None:
    """The change of the bound release. It is found once, at binding, and then kept."""
    if binding is None or snapshot is None or snapshot.workload.uid != binding.uid or not snapshot.bodies:
        return earlier.change
    # Until it has a revision, a record can follow an edit to another template. A restart is no such edit.
    bound = earlier.binding
    if bound and (bound.revision or binding.restarts_followed or bound.template_digest == binding.template_digest):
        return earlier.change
    if snapshot.workload.template.has_digest(binding.template_digest) and binding.revision in (None, _number(snapshot)):
        return _Edit(snapshot, snapshot.previous).change
    # The release was replaced before anyone looked. The workload's marks are its successor's now.
    own = _revision_of(binding, snapshot)
    if own is None or own.number != (binding.revision or own.number):
        return None
    previous = next((revision for revision in snapshot.revisions if revision.number == own.number - 1), None)
    found = _differences(snapshot, previous, _template(snapshot, own))
    return Change(previous_revision=previous.number, **_listed(found, MAX_CHANGED_FIELDS)) if previous else None


def replacing_edit(binding: Binding | None, snapshot: Snapshot) -> Change:
    """How the present template differs from the bound release's, and who wrote it."""
    if not snapshot.bodies:
        return Change()
    own = _revision_of(binding, snapshot) if binding else None
    latest = _Edit(snapshot, snapshot.previous)
    found = _Edit(snapshot, own).differences
    return Change(manager=latest.manager, **_listed(found, _MAX_REPLACING_FIELDS))


def edit_phrase(change: Change) -> str:
    """The end of a sentence such as "revision 2 was replaced by revision 3"."""
    names = ", ".join(cap(field.path.removeprefix("spec."), 80) for field in change.fields)
    more = f" and {change.omitted_fields} more" if change.omitted_fields else ""
    writer = f", written by {cap(change.manager, 80)}" if change.manager else ""
    return writer + (f", which changed {names}{more}" if names else "")


@dataclass(frozen=True)
class _Edit:
    """The edit that led from a revision to the workload's present template."""

    snapshot: Snapshot
    previous: Revision | None

    @property
    def change(self) -> Change:
        commits = (*map(self._claim, COMMIT_ANNOTATIONS), *map(self._template_commit, COMMIT_ANNOTATIONS))
        cause = _COMMAND_WITH_VALUES.sub(r"\1 ...", (self._claim(CAUSE_ANNOTATION) or "")[:4096], count=1)
        return Change(
            previous_revision=self.previous.number or None if self.previous else None,
            manager=self.manager,
            cause=clean(cause, 256) or None,
            application=clean(_application(self._body, self.snapshot.workload.key.kind), 253) or None,
            commit=clean(next(filter(None, commits), ""), 128) or None,
            rollback_to=_former_number(self.snapshot),
            **_listed(self.differences, MAX_CHANGED_FIELDS),
        )

    @cached_property
    def differences(self) -> list[Difference]:
        return _differences(self.snapshot, self.previous, self._body["spec"].get("template"))

    @property
    def manager(self) -> str | None:
        return clean(self._writer.get("manager", ""), 128) or None if self._writer else None

    @property
    def _body(self) -> Json:
        return self.snapshot.bodies[self.snapshot.workload.uid]

    def _owners(self, *fields: FieldPath) -> list[Json]:
        """The entries that own one of the fields or a part of it, or else the atomic value that holds it."""
        entries, holders = entries_of(self._body), {holder for field in fields for holder in lineage(field)}
        direct = [entry for entry in entries if any(owns_within(entry, field) for field in fields)]
        return direct or [entry for entry in entries if holders & leaves(owned_paths(entry)) - {TEMPLATE}]

    @cached_property
    def _writer(self) -> Json | None:
        """The entry of managedFields that made the edit."""
        current, previous = self.snapshot.current, self.previous
        written = [(*TEMPLATE, *each.path) for each in self.differences if each.after is not None]
        owners = self._owners(*written or [TEMPLATE])
        if any("time" not in entry for entry in owners):
            # A rollback hands its fields back to the deploying tool, in an entry without a time.
            owners = [entry for entry in self._owners(TEMPLATE) if entry.get("manager") == ROLLBACK_MANAGER]
        latest = max((entry.get("time", "") for entry in owners), default="")
        writers = [entry for entry in owners if entry.get("time", "") == latest]
        time = parse_time(latest)
        if time is None or len({entry.get("manager") for entry in writers}) != 1:
            return None
        if written or (previous is None and _is_first(self.snapshot)):
            return writers[0]
        # Whoever only removes a field owns nothing afterwards, so the time has to show that this manager wrote.
        on_time = current is None or time >= current.created - timedelta(seconds=1)
        after_previous = previous is not None and time > previous.created + timedelta(seconds=1)
        return writers[0] if on_time and after_previous and not self.snapshot.may_be_reused else None

    def _claim(self, key: str) -> str | None:
        """An annotation of the workload, unless it is left from an earlier release."""
        value = _annotations(self._body).get(key)
        if value is None or (self.previous is None and _is_first(self.snapshot)):
            return value
        if self.previous and _annotations(self.snapshot.bodies.get(self.previous.uid, {})).get(key) == value:
            return None
        # Only a ReplicaSet is kept up to date with its workload's annotations.
        if self.previous and self.previous.kind == "ReplicaSet" and self.previous.uid in self.snapshot.bodies:
            return value
        writer, owners = self._writer, self._owners(("f:metadata", "f:annotations", f"f:{key}"))
        fresh = writer and any(owner is writer or owner.get("time", "") > writer["time"] for owner in owners)
        return value if fresh else None

    def _template_commit(self, key: str) -> str | None:
        """A template's annotations are private, so only a value that is plainly a commit's hash is taken."""
        value = _annotations(self._body["spec"].get("template") or {}).get(key, "")
        path = ("f:metadata", "f:annotations", f"f:{key}")
        fresh = _is_first(self.snapshot) or any(each.path == path for each in self.differences)
        return value if fresh and _HASH.fullmatch(value) else None


def _revision_of(binding: Binding, snapshot: Snapshot) -> Revision | None:
    for revision in reversed(snapshot.revisions):
        if revision.uid == binding.revision_uid or revision.template.has_digest(binding.template_digest):
            return revision
    return None


def _number(snapshot: Snapshot) -> int | None:
    return snapshot.current.number if snapshot.current else None


def _is_first(snapshot: Snapshot) -> bool:
    return snapshot.workload.generation == 1 or (_number(snapshot) == 1 and snapshot.previous is None)


def _template(snapshot: Snapshot, revision: Revision | None) -> Json | None:
    body = snapshot.bodies.get(revision.uid) if revision else None
    source = snapshot.workload.kind.revisions
    return source.template(body) if source and body else None


def _differences(snapshot: Snapshot, previous: Revision | None, template: Json | None) -> list[Difference]:
    before, comparable = _template(snapshot, previous), snapshot.workload.kind.comparable
    return differences(comparable(before), comparable(template)) if before and template else []


def _listed(found: Sequence[Difference], limit: int) -> Json:
    """The fields `fields` and `omittedFields`, within a size that keeps a record small."""
    fields: list[FieldChange] = []
    size = 0
    for difference in found[:limit]:
        texts = (difference.name, difference.before, difference.after)
        path, before, after = (text and clean(text, MAX_CHANGE_TEXT) for text in texts)
        field = FieldChange.model_validate({"path": path, "from": before, "to": after})
        # As the API server stores it: Go spells <, > and & as six bytes each.
        encoded = field.model_dump_json()
        size += len(encoded.encode()) + 5 * sum(map(encoded.count, "<>&"))
        if size > _MAX_FIELDS_BYTES:
            break
        fields.append(field)
    return {"fields": tuple(fields), "omitted_fields": len(found) - len(fields) or None}


def _former_number(snapshot: Snapshot) -> int | None:
    """The number that the present template had before it was put back."""
    current = snapshot.current
    if current is None or not snapshot.may_be_reused:
        return None
    if snapshot.awaits_number:
        return current.number or None
    if current.pod_label is None:
        return max(current.former_numbers, default=None)
    # A ControllerRevision forgets its earlier number, but leaves a gap where it stood.
    numbers = {revision.number for revision in snapshot.revisions}
    gaps = [number - 1 for number in numbers if number > 1 and number - 1 not in numbers]
    # Pruning leaves a gap as well, below the oldest revision.
    gaps = [gap for gap in gaps if gap == 1 or gap > min(numbers)]
    return gaps[0] if len(gaps) == 1 and gaps[0] - 1 in {0, *numbers} else None


def argo_application(body: Json, kind: str) -> str | None:
    """The name of the Argo CD Application that tracks the workload."""
    metadata = body["metadata"]
    # APP:GROUP/KIND:NAMESPACE/NAME. It can be copied along with a manifest, so it must name this object.
    application, _, tracked = _annotations(body).get("argocd.argoproj.io/tracking-id", "").partition(":")
    return application if tracked.endswith(f"/{kind}:{metadata['namespace']}/{metadata['name']}") else None


def _application(body: Json, kind: str) -> str:
    marks: dict[str, str] = (body["metadata"].get("labels") or {}) | _annotations(body)
    return argo_application(body, kind) or next((marks[mark] for mark in _APPLICATION_MARKS if mark in marks), "")


def _annotations(body: Json) -> dict[str, str]:
    return (body.get("metadata") or {}).get("annotations") or {}
