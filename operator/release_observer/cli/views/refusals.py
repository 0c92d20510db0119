"""Refusals of a submission."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from release_observer.cli.views import words
from release_observer.cli.views.terminal import line
from release_observer.client.manifests.reading import Manifest
from release_observer.client.submission.refusals import RefusedObject
from release_observer.diagnosis.findings import Finding


def object_json(manifest: Manifest) -> dict[str, Any]:
    return {
        "apiVersion": manifest.api_version,
        "kind": manifest.kind,
        "namespace": manifest.namespace,
        "name": manifest.name,
        "source": manifest.where,
    }


def gate_json(finding: Finding) -> dict[str, Any]:
    return {"kind": finding.kind, "name": finding.name, "message": finding.message, "hint": finding.hint}


def refusal_json(refusal: RefusedObject) -> dict[str, Any]:
    return {"object": object_json(refusal.manifest), "gate": gate_json(refusal.finding)}


def refusal_lines(refusal: RefusedObject) -> Iterator[Text]:
    manifest, finding = refusal.manifest, refusal.finding
    gate = words.gate(finding.kind, finding.name)
    yield line(("Refused", "bold red"), str(manifest), f"({manifest.where})", "by", (gate, "bold"))
    yield line(finding.message, indent=2)
    if finding.hint:
        yield line(("hint:", "dim"), finding.hint, indent=2)
