"""Restart stamps: what tools write into a Pod template only to have its Pods replaced."""

import re

from release_observer.documents import Json

_ANNOTATION_WRITERS = {
    "kubectl.kubernetes.io/restartedAt": "kubectl rollout restart",
    "reloader.stakater.com/last-reloaded-from": "Reloader",
    "wave.pusher.com/config-hash": "Wave",
}
# Reloader's default is a variable in a container.
_VARIABLE = re.compile(r"STAKATER_[A-Z0-9_]+_(?:CONFIGMAP|SECRET|SECRETPROVIDERCLASS)")
MARKERS = (*(key.encode() for key in _ANNOTATION_WRITERS), b"STAKATER_")


def stamp_writer(name: str) -> str:
    return _ANNOTATION_WRITERS.get(name, "Reloader")


def split_stamps(template: Json) -> tuple[Json, frozenset[tuple[str, str]]]:
    """The template as it would be had it never been stamped, and the stamps' names and values."""
    stamps: set[tuple[str, str]] = set()

    def unstamped(container: Json) -> Json:
        env = container.get("env") or ()
        found = [entry for entry in env if _VARIABLE.fullmatch(entry["name"]) and "value" in entry]
        stamps.update((entry["name"], entry["value"]) for entry in found)
        return _with(container, "env", [entry for entry in env if entry not in found])

    metadata, spec = template.get("metadata", {}), template["spec"]
    annotations = metadata.get("annotations") or {}
    stamps.update(item for item in annotations.items() if item[0] in _ANNOTATION_WRITERS)
    kept = {key: value for key, value in annotations.items() if key not in _ANNOTATION_WRITERS}
    for field in ("containers", "initContainers"):
        spec = _with(spec, field, [unstamped(container) for container in spec.get(field) or ()])
    return {**template, "metadata": _with(metadata, "annotations", kept), "spec": spec}, frozenset(stamps)


def _with(mapping: Json, key: str, value: object) -> Json:
    """An empty value is left out, as the API server does."""
    others = {name: item for name, item in mapping.items() if name != key}
    return {**others, key: value} if value else others
