"""Reading `metadata.managedFields`: which field manager owns which field of an object."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from release_observer.documents import Json

# The keys of a `fieldsV1` tree: f:NAME is a field, k:{...} a list item by its keys, and v:... one by its value.
FieldPath = tuple[str, ...]

TEMPLATE: FieldPath = ("f:spec", "f:template")
ABSENT: Any = object()


def entries_of(body: Json) -> list[Json]:
    """The entries for writes to the object itself, as opposed to its status or scale."""
    return [entry for entry in body["metadata"].get("managedFields") or () if not entry.get("subresource")]


def owned_paths(entry: Json) -> set[FieldPath]:
    return set(_members(entry.get("fieldsV1") or {}, ()))


def owns_within(entry: Json, path: FieldPath) -> bool:
    """Whether the entry owns the field or a part of it."""
    tree = entry.get("fieldsV1") or {}
    for step in path:
        if step not in tree:
            return False
        tree = tree[step]
    return True


def with_paths(entry: Json, paths: set[FieldPath]) -> Json:
    """The entry, owning exactly these paths."""
    tree: Json = {}
    # Longest first: a field that has children spells its own membership as the child ".".
    for path in sorted(paths, key=lambda path: (-len(path), path)):
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        if node:
            node["."] = {}
    return entry | {"fieldsType": "FieldsV1", "fieldsV1": tree}


def lineage(path: FieldPath) -> set[FieldPath]:
    """The path and all that it lies within."""
    return {path[: length + 1] for length in range(len(path))}


def leaves(paths: set[FieldPath]) -> set[FieldPath]:
    return paths - {ancestor for path in paths for ancestor in lineage(path[:-1])}


def value_at(value: Any, path: FieldPath) -> Any:
    """What the path leads to: None if it meets a null on the way, and ABSENT if it leads nowhere."""
    for step in path:
        if value is None:
            break
        if step.startswith("f:"):
            value = value.get(step[2:], ABSENT) if isinstance(value, dict) else ABSENT
        else:
            value = _item(value, step) if isinstance(value, list) else ABSENT
    return value


def spelled(path: FieldPath) -> str:
    """As in `spec.containers[app].image`."""
    steps = (f".{step[2:]}" if step.startswith("f:") else f"[{_item_name(step)}]" for step in path)
    return "".join(steps).removeprefix(".")


def _members(tree: Json, path: FieldPath) -> Iterator[FieldPath]:
    if path and (not tree or "." in tree):
        yield path
    for step, children in tree.items():
        if step != ".":
            yield from _members(children, (*path, step))


def _item(items: list[Any], step: str) -> Any:
    wanted = json.loads(step[2:])
    if not step.startswith("k:"):
        return wanted if wanted in items else ABSENT
    for item in items:
        # A manifest may leave out a key that has a default, such as a port's protocol.
        if isinstance(item, dict) and all(item.get(key) in (value, None) for key, value in wanted.items()):
            return item
    return ABSENT


def _item_name(step: str) -> str:
    wanted = json.loads(step[2:])
    return "/".join(map(str, wanted.values())) if isinstance(wanted, dict) else str(wanted)


def template_write_time(body: Json) -> datetime:
    """The last write by any manager that owns a part of the Pod template."""
    metadata = body["metadata"]
    times = [
        entry["time"]
        for entry in metadata.get("managedFields") or ()
        if "time" in entry and "f:template" in (entry.get("fieldsV1") or {}).get("f:spec", {})
    ]
    return max(map(datetime.fromisoformat, [metadata["creationTimestamp"], *times]))
