"""A manifest that the API server refused, and the gate behind that."""

import re
from dataclasses import dataclass

from release_observer.api.phases import BlockerKind
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.apply.ownership import foreign_conflicts
from release_observer.client.release.echoes import without_values
from release_observer.client.release.refusals import refusal_text
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.documents import Json
from release_observer.kube.client import ApiError

# No gate stands behind these two: `kubectl apply` would take the same object.
FIELD_CONFLICT = "FieldConflict"
SERVER_SIDE_APPLY = "ServerSideApply"

_UNSUPPORTED_MEDIA_TYPE = 415
_UNMERGEABLE = re.compile(
    r"failed to create (?:typed live object|manager for existing fields)"
    r"|failed to create typed patch object .*(?:duplicate entries for key|associative list with)",
    re.DOTALL,
)


@dataclass(frozen=True)
class RefusedObject:
    manifest: Manifest
    # The server's words, without the values that it repeated.
    text: str
    finding: Finding

    @property
    def gated(self) -> bool:
        """Whether it is a verdict on the release, and not on the way in which it was sent."""
        return self.finding.kind not in (FIELD_CONFLICT, SERVER_SIDE_APPLY)


def refusal_of(manifest: Manifest, error: ApiError, live: Json | None = None) -> RefusedObject | None:
    """None for a fault of the network or the server, which says nothing about the release."""
    if managers := foreign_conflicts(error):
        text = "; ".join(f"{manager} set {', '.join(fields)}" for manager, fields in managers.items())
        hint = (
            "Another manager gave these fields other values. Leave them out of the manifest to keep those (such as"
            " replicas under an autoscaler). To overwrite them, pass --force-conflicts or use `relobs run -- kubectl"
            " apply`."
        )
        return RefusedObject(manifest, text, Finding(FIELD_CONFLICT, next(iter(managers)), text, hint))
    if error.code == _UNSUPPORTED_MEDIA_TYPE or _UNMERGEABLE.match(error.message):
        text = without_values(error, manifest.body)
        hint = (
            "Only server-side apply objects to this. Give each entry of the list a key of its own, or use"
            " `relobs run -- kubectl apply`."
        )
        return RefusedObject(manifest, text, Finding(SERVER_SIDE_APPLY, None, text, hint))
    refusal = refusal_text(error, manifest.body, live)
    return RefusedObject(manifest, refusal, classify_refusal(refusal)) if refusal else None


def unknown_kind(manifest: Manifest) -> RefusedObject:
    text = f"the cluster has no kind {manifest.kind} in {manifest.api_version}"
    hint = "Check the spelling and version with kubectl api-resources, or install its CustomResourceDefinition."
    return RefusedObject(manifest, text, Finding(BlockerKind.MISSING_REFERENCE.value, manifest.kind, text, hint))
