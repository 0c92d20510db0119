"""Pure: which of the API server's errors are a gate's refusal."""

from dataclasses import dataclass
from typing import Any

from release_observer.api.phases import BlockerKind
from release_observer.client.manifests.reading import Manifest
from release_observer.client.submission.ownership import foreign_conflicts
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.kube.client import ApiError

FIELD_CONFLICT = "FieldConflict"

# What the server answers to a request that it understood and will not carry out.
_REFUSING_CODES = (400, 403, 404, 405, 413, 422)
_SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Refusal:
    manifest: Manifest
    # The server's own words.
    text: str
    finding: Finding


def refusal_of(manifest: Manifest, error: ApiError) -> Refusal | None:
    """None for a fault of the network or the server, which says nothing about the release."""
    if managers := foreign_conflicts(error):
        message = "; ".join(f"{manager} set {', '.join(fields)}" for manager, fields in managers.items())
        hint = (
            "Another manager gave these fields other values. Leave them out of the manifest to keep those"
            " (such as replicas under an autoscaler), or pass --force-conflicts to take them over."
        )
        return Refusal(manifest, message, Finding(FIELD_CONFLICT, next(iter(managers)), message, hint))
    text = _without_secrets(manifest, error.message)
    finding = classify_refusal(text)
    # A webhook chooses its own code, and a field of the wrong type is a 500.
    if error.code in _REFUSING_CODES or (error.code and finding.kind != BlockerKind.UNKNOWN):
        return Refusal(manifest, text, finding)
    return None


def unknown_kind(manifest: Manifest) -> Refusal:
    text = f"the cluster has no kind {manifest.kind} in {manifest.api_version}"
    hint = "Check the spelling and version with kubectl api-resources, or install its CustomResourceDefinition."
    return Refusal(manifest, text, Finding(BlockerKind.MISSING_REFERENCE.value, manifest.kind, text, hint))


def _without_secrets(manifest: Manifest, text: str) -> str:
    """The server quotes values that it cannot parse, and its answer ends up in logs and records."""
    if (manifest.group, manifest.kind) == ("", "Secret"):
        values = _leaves([manifest.body.get("data"), manifest.body.get("stringData")])
        for value in sorted(values, key=len, reverse=True):
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, "[redacted]")
    return text


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
