"""Refused objects, and the report of an `apply` that stopped."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from release_observer.api.record import Record
from release_observer.cli.views.results import report
from release_observer.cli.views.terminal import line, show, tell
from release_observer.client.apply.course import Submission
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.apply.refusals import RefusedObject
from release_observer.client.session import words
from release_observer.client.waiting.outcomes import Outcome
from release_observer.diagnosis.findings import Finding
from release_observer.suggestions import Place, split_hint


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


def refusal_lines(refusal: RefusedObject, cluster: Place) -> Iterator[Text]:
    manifest, finding = refusal.manifest, refusal.finding
    gate = words.gate(finding.kind, finding.name)
    yield line(("Refused", "bold red"), str(manifest), f"({manifest.where})", "by", (gate, "bold"))
    yield line(finding.message, indent=2)
    if finding.hint:
        yield line(("hint:", "dim"), str(split_hint(finding.hint, cluster, manifest.namespace or "")), indent=2)


def stop_outcomes(records: Sequence[Record], refused: Sequence[Record]) -> list[Outcome]:
    return [*map(Outcome, records), *(Outcome(record, note="the refusal is recorded") for record in refused)]


def submission_json(submission: Submission) -> dict[str, object]:
    changes = {item: result.change for item, result in submission.applied.items()}
    objects = [object_json(item.manifest) | {"result": changes.get(item)} for item in submission.items]
    return {"objects": objects, "refusals": [refusal_json(refusal) for refusal in submission.refusals]}


def report_stop(submission: Submission, output: str, *, instead: str) -> int:
    """`instead` is the command line that applies the same input with kubectl."""
    if submission.error:
        tell("error:", str(submission.error))
    cluster = submission.maker.connection.cluster
    lines = [text for refusal in submission.refusals for text in refusal_lines(refusal, cluster)]
    done, total = len(submission.applied), len(submission.items)
    if done or submission.refusals:
        summary = f"Only {done} of {total} objects were applied." if done else "Nothing was applied."
        lines.append(line(summary if done < total else "Every object was applied."))
    if submission.refusals and not any(refusal.gated for refusal in submission.refusals):
        lines.append(line(("with kubectl:", "dim"), instead))
    show(lines, stderr=output != "text")
    outcomes = stop_outcomes(submission.records, submission.refusal_records)
    return report(
        outcomes,
        cluster,
        output,
        exit_code=submission.stop_code,
        sets=submission.sets,
        more=submission_json(submission),
    )
