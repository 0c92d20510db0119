"""Who owns an object's fields, and what must change hands for a server-side apply to act like `kubectl apply`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from release_observer.documents import Json
from release_observer.evaluation.status.change import ROLLBACK_MANAGER
from release_observer.kube.client import JSON_PATCH, ApiError, Client
from release_observer.workloads.kinds import kind_of
from release_observer.workloads.managed_fields import (
    ABSENT,
    TEMPLATE,
    FieldPath,
    entries_of,
    lineage,
    owned_paths,
    value_at,
    with_paths,
)

# The server keeps the last-applied annotation up to date for this manager alone, so `kubectl apply` goes on working.
FIELD_MANAGER = "kubectl"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

# Their fields are taken over, so that a field which leaves the manifest also leaves the object.
_PREDECESSORS = ("kubectl-client-side-apply", "kubectl-last-applied", ROLLBACK_MANAGER)
_CONFLICT = re.compile(r'conflict with "([^"]*)"')
_REPLICAS: FieldPath = ("f:spec", "f:replicas")
_REWRITES = 20


def applicable(body: Json, live: Json | None) -> Json:
    """The manifest as it is sent. As in `kubectl apply`, a null is no value, and a new object gets a new identity."""
    sent: Json = without_nulls(body)
    kind = kind_of(sent)
    volumes = value_at(sent, (*TEMPLATE, "f:spec", "f:volumes")) if kind and not kind.custom else None
    for volume in volumes if isinstance(volumes, list) else ():
        if isinstance(volume, dict) and volume.keys() == {"name"}:
            # Left to the server, this default would have no owner, and would stand in the way of any other source.
            volume["emptyDir"] = {}
    exported = ("managedFields",) if live else ("managedFields", "uid", "resourceVersion")
    metadata = {key: value for key, value in sent["metadata"].items() if key not in exported}
    if isinstance(annotations := metadata.get("annotations", {}), dict):
        # The server fills this annotation in, but only if it is there.
        present = value_at(live, ("f:metadata", "f:annotations", f"f:{LAST_APPLIED}"))
        metadata["annotations"] = annotations | {LAST_APPLIED: present if _is_set(present) else "{}"}
    return sent | {"metadata": metadata}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(child) for key, child in value.items() if child is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def takeover(body: Json, live: Json) -> list[Json] | None:
    """The `managedFields` under which applying `body` removes what `kubectl apply` would; None if they do already.

    An apply removes a field only if it is the last manager to give it up. So ours takes its predecessors' fields, and
    becomes the only owner of those that have left the manifest or that the manifest sets to null.
    """
    entries = entries_of(live)
    merged = [entry for entry in entries if is_ours(entry)]
    # Field paths mean something only in their own version.
    others = [entry for entry in entries if entry not in merged and entry.get("apiVersion") == body["apiVersion"]]
    applied = {path for entry in merged if entry["operation"] == "Apply" for path in owned_paths(entry)}
    foreign = {path for entry in others for path in owned_paths(entry)}
    body, last_applied = _with_kubectls_nulls(body), _last_applied(live)

    def is_dropped(path: FieldPath) -> bool:
        """Whether the manifest sets it to null, or no longer has it or the field that holds it."""
        if (value := value_at(body, path)) is not ABSENT:
            return value is None
        outermost = min((holder for holder in lineage(path) if value_at(body, holder) is ABSENT), key=len)
        return outermost in applied or value_at(last_applied, outermost) not in (ABSENT, None)

    candidates = foreign | (set(_field_paths(live, body)) - applied)
    removed = {path for path in candidates if _is_removable(path, value_at(live, path)) and is_dropped(path)}
    if not removed and not any(entry.get("manager") in _PREDECESSORS for entry in merged):
        return None
    version = body["apiVersion"] if removed else min(merged, key=lambda entry: entry["operation"])["apiVersion"]
    ours = removed.union(*(owned_paths(entry) for entry in merged if entry.get("apiVersion") == version))
    head = {"manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": version}
    times = [entry["time"] for entry in merged if "time" in entry]
    kept = (entry for entry in live["metadata"].get("managedFields") or () if entry not in merged)
    return [
        *(with_paths(entry, owned_paths(entry) - removed) if entry in others else entry for entry in kept),
        with_paths(head | ({"time": max(times)} if times else {}), ours),
    ]


def keeps_replicas(live: Json) -> bool:
    """Whether the number of replicas stays as it is when a manifest leaves it out."""
    owners = [entry for entry in live["metadata"].get("managedFields") or () if _REPLICAS in owned_paths(entry)]
    return value_at(live, _REPLICAS) is not ABSENT and not (owners and all(map(is_ours, owners)))


def is_ours(entry: Json) -> bool:
    manager = entry.get("manager")
    return not entry.get("subresource") and (
        manager in _PREDECESSORS or (manager, entry["operation"]) == (FIELD_MANAGER, "Apply")
    )


async def rewrite_managers(
    client: Client, path: str, live: Json, rewrite: Callable[[Json], list[Json] | None]
) -> tuple[Json, Json]:
    """Store `rewrite(object)` as its managedFields, which starts no rollout. Returns the object before and after."""
    attempts = _REWRITES
    while entries := rewrite(live):
        patch = [
            {"op": "add", "path": "/metadata/managedFields", "value": entries},
            {"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]},
        ]
        try:
            return live, await client.request("PATCH", path, body=patch, content_type=JSON_PATCH)
        except ApiError as error:
            attempts -= 1
            if error.code != 409 or not attempts:
                raise
        live = await client.request("GET", path)
    return live, live


def conflicts(error: ApiError) -> Iterator[tuple[str, str]]:
    """(manager, field) for each field that an apply would take from another manager."""
    for cause in (error.status.get("details") or {}).get("causes") or ():
        if cause.get("reason") == "FieldManagerConflict" and (match := _CONFLICT.match(cause.get("message", ""))):
            yield match[1], cause.get("field", "")


def foreign_conflicts(error: ApiError) -> dict[str, list[str]]:
    """By manager, the conflicts that only --force-conflicts may settle."""
    fields = defaultdict(list)
    for manager, field in conflicts(error):
        if manager not in _PREDECESSORS and not field.endswith(LAST_APPLIED):
            fields[manager].append(field)
    return dict(fields)


def _last_applied(live: Json) -> Any:
    try:
        return json.loads((live["metadata"].get("annotations") or {}).get(LAST_APPLIED, "{}"))
    except (ValueError, RecursionError):
        return {}


def _with_kubectls_nulls(body: Json) -> Json:
    """kubectl fills in a null `annotations`, and clears a Deployment's other strategy, whose defaults nobody owns."""
    body = body | {"metadata": body["metadata"] | {"annotations": body["metadata"].get("annotations") or {}}}
    if body["kind"] == "Deployment" and value_at(body, ("f:spec", "f:strategy")) == {"type": "Recreate"}:
        return body | {"spec": body["spec"] | {"strategy": {"type": "Recreate", "rollingUpdate": None}}}
    return body


def _field_paths(live: Any, body: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The fields of `live` that lie at or below a null of `body`. Lists are not entered."""
    if body is None:
        yield path
    if isinstance(live, dict) and (body is None or isinstance(body, dict)):
        for key in live.keys() if body is None else live.keys() & body.keys():
            yield from _field_paths(live[key], body and body[key], (*path, f"f:{key}"))


def _is_removable(path: FieldPath, value: Any) -> bool:
    if path[0] == "f:metadata":
        return _is_set(value) and path[1:2] in (("f:labels",), ("f:annotations",)) and len(path) > 2
    return _is_set(value) and path[0] != "f:status"


def _is_set(value: Any) -> bool:
    return value is not ABSENT and value not in (None, "", {}, [])
