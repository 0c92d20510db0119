"""Pure: who owns an object's fields, and which owners an apply succeeds."""

import re
from collections import defaultdict
from typing import Any

from release_observer.kube.client import ApiError

Json = dict[str, Any]

# The server keeps the last-applied annotation up to date for this manager alone, so `kubectl apply` goes on working.
FIELD_MANAGER = "kubectl"
ROLLBACK_MANAGER = "relobs-rollback"

# Their fields are taken over, so that a field which leaves the manifest also leaves the object.
_PREDECESSORS = ("kubectl-client-side-apply", ROLLBACK_MANAGER)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LAST_APPLIED_FIELD = f"f:{_LAST_APPLIED}"
# As in kubectl's own migration, the annotation gets an owner of its own so that no apply removes it.
_LAST_APPLIED_MANAGER = "kubectl-last-applied"
_CONFLICT = re.compile(r'conflict with "([^"]*)"')


def has_predecessors(live: Json | None) -> bool:
    return live is not None and any(map(_is_predecessor, live["metadata"].get("managedFields") or ()))


def succession(live: Json) -> list[Json]:
    """`managedFields` with the predecessors' fields handed to our manager."""
    entries = live["metadata"]["managedFields"]
    merged = [entry for entry in entries if _is_predecessor(entry) or _is_ours(entry)]
    # Field paths mean something only in their own version.
    version = next((entry["apiVersion"] for entry in merged if _is_ours(entry)), merged[0]["apiVersion"])
    fields: Json = {}
    for entry in merged:
        if entry.get("apiVersion") == version:
            fields = _union(fields, entry.get("fieldsV1") or {}) if fields else entry.get("fieldsV1") or {}
    owned = {FIELD_MANAGER: _without_last_applied(fields)}
    if _LAST_APPLIED in (live["metadata"].get("annotations") or ()):
        owned[_LAST_APPLIED_MANAGER] = {"f:metadata": {"f:annotations": {_LAST_APPLIED_FIELD: {}}}}
    kept = [entry for entry in entries if entry not in merged and entry.get("manager") != _LAST_APPLIED_MANAGER]
    common = {"operation": "Apply", "apiVersion": version, "fieldsType": "FieldsV1"}
    return kept + [common | {"manager": manager, "fieldsV1": paths} for manager, paths in owned.items()]


def applicable(body: Json) -> Json:
    """Without the bookkeeping that a manifest exported from a cluster carries, and that no apply may set."""
    metadata = {key: value for key, value in body["metadata"].items() if key != "managedFields"}
    if isinstance(annotations := metadata.get("annotations"), dict):
        metadata["annotations"] = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
    return body | {"metadata": metadata}


def conflicts(error: ApiError) -> dict[str, list[str]]:
    """The fields that an apply would take from each other manager."""
    fields = defaultdict(list)
    for cause in (error.status.get("details") or {}).get("causes") or ():
        if cause.get("reason") == "FieldManagerConflict" and (match := _CONFLICT.match(cause.get("message", ""))):
            fields[match[1]].append(cause.get("field", ""))
    return dict(fields)


def foreign_conflicts(error: ApiError) -> dict[str, list[str]]:
    return {manager: fields for manager, fields in conflicts(error).items() if manager not in _PREDECESSORS}


def _is_predecessor(entry: Json) -> bool:
    return entry.get("manager") in _PREDECESSORS and entry["operation"] == "Update" and not entry.get("subresource")


def _is_ours(entry: Json) -> bool:
    return entry.get("manager") == FIELD_MANAGER and entry["operation"] == "Apply" and not entry.get("subresource")


def _union(one: Json, other: Json) -> Json:
    """In a field set, {} means the field itself, which beside children is spelled {".": {}}."""
    if not one or not other:
        return {".": {}} | one | other if one or other else {}
    return one | other | {key: _union(one[key], other[key]) for key in one.keys() & other.keys()}


def _without_last_applied(fields: Json) -> Json:
    metadata = dict(fields.get("f:metadata", {}))
    annotations = metadata.pop("f:annotations", {})
    if others := {key: value for key, value in annotations.items() if key not in (".", _LAST_APPLIED_FIELD)}:
        metadata["f:annotations"] = others
    rest = {key: value for key, value in fields.items() if key != "f:metadata"}
    return rest | ({"f:metadata": metadata} if metadata else {})
