"""The fields in which two Pod templates differ, without any value that could be a credential."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from release_observer.documents import Json
from release_observer.workloads.managed_fields import FieldPath, spelled

HIDDEN = "(hidden)"

# The lists whose items have an identity, and the fields that make it up.
_ITEM_KEYS = {
    "containers": ("name",),
    "initContainers": ("name",),
    "env": ("name",),
    "volumes": ("name",),
    "imagePullSecrets": ("name",),
    "volumeMounts": ("mountPath",),
    "ports": ("containerPort", "protocol"),
}
# Free text, at any depth: probes and lifecycle hooks have commands and headers too, and volumes have driver options.
_PRIVATE = frozenset({"env", "args", "command", "annotations", "httpHeaders", "volumeAttributes", "options"})
# One change each when they come or go, and not one for each of their fields.
_ALWAYS_OPENED = frozenset({*_ITEM_KEYS, "annotations", "labels", "metadata", "resources", "limits", "requests"})
_QUERY = re.compile(r"\?.*", re.DOTALL)
_FOREMOST = ("f:image", "f:resources")


class Difference(NamedTuple):
    """One field of a template. A value is None where the field is absent."""

    path: FieldPath
    before: str | None
    after: str | None

    @property
    def name(self) -> str:
        return spelled(self.path)


def differences(before: Json, after: Json) -> list[Difference]:
    """Images come first, then resources, then the rest of the Pod's spec, then its labels and annotations."""

    def rank(difference: Difference) -> tuple[int, bool]:
        path = difference.path
        return next((rank for rank, step in enumerate(_FOREMOST) if step in path), len(_FOREMOST)), path[0] != "f:spec"

    return sorted(_compare(before, after, ()), key=rank)


def _compare(before: Any, after: Any, path: FieldPath) -> Iterator[Difference]:
    if before == after or (_is_empty(before) and _is_empty(after) and _field(path) in _ALWAYS_OPENED):
        return
    old, new = _children(before, path), _children(after, path)
    both_or_opened = None not in (before, after) or _field(path) in _ALWAYS_OPENED
    # A variable is one field, whether it has a value or a reference.
    if old is not None and new is not None and both_or_opened and _field(path[:-1]) != "env":
        if inner := [found for step in old | new for found in _compare(old.get(step), new.get(step), (*path, step))]:
            yield from inner
        elif isinstance(after, list):
            yield Difference(path, None, "(reordered)")
    else:
        yield Difference(path, _shown(before, path), _shown(after, path))


def _children(value: Any, path: FieldPath) -> Json | None:
    """By their steps in a field path; None for a value that is compared whole."""
    if value is None or isinstance(value, dict):
        return {f"f:{name}": child for name, child in (value or {}).items()}
    if isinstance(value, list) and (keys := _ITEM_KEYS.get(_field(path))):
        return {f"k:{_compact({key: item.get(key) for key in keys})}": item for item in value}
    return None


def _shown(value: Any, path: FieldPath) -> str | None:
    if value is None:
        return None
    if any(step[2:] in _PRIVATE for step in path):
        return HIDDEN
    public = _public(value, _field(path))
    return public if isinstance(public, str) else _compact(public)


def _public(value: Any, field: str) -> Any:
    if field in _PRIVATE:
        return HIDDEN
    if isinstance(value, dict):
        return {name: _public(child, name) for name, child in value.items()}
    if isinstance(value, list):
        return [_public(item, field) for item in value]
    # The path of a probe's URL.
    return _QUERY.sub(f"?{HIDDEN}", value) if field == "path" and isinstance(value, str) else value


def _field(path: FieldPath) -> str:
    return path[-1].removeprefix("f:") if path else ""


def _is_empty(value: Any) -> bool:
    return value in (None, {}, [])


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
