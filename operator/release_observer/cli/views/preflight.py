"""The report of `preflight`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from release_observer.cli.views.refusals import gate_json, object_json
from release_observer.cli.views.terminal import line
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.session import words
from release_observer.diagnosis.notes import Level, Note, worst
from release_observer.suggestions import Place, split_hint

Report = Sequence[tuple[Manifest, list[Note]]]

_STYLES = {Level.REFUSED: "bold red", Level.UNCHECKED: "bold magenta", Level.WARNING: "yellow", Level.PASSED: "green"}
_HEADLINES = {
    Level.REFUSED: "A gate would refuse this release.",
    Level.UNCHECKED: "No gate was found, but not everything could be checked.",
    Level.WARNING: "No gate would refuse this release.",
    Level.PASSED: "No gate would refuse this release.",
}
_LABELS = {
    Level.REFUSED: "refused",
    Level.UNCHECKED: "not fully checked",
    Level.WARNING: "with warnings",
    Level.PASSED: "passed",
}


def overall(report: Report) -> Level:
    return worst([note for _, notes in report for note in notes])


def preflight_json(report: Report, exit_code: int) -> dict[str, Any]:
    objects = [
        object_json(manifest) | {"result": worst(notes), "checks": [_note_json(note) for note in notes]}
        for manifest, notes in report
    ]
    return {"exitCode": exit_code, "result": overall(report), "objects": objects}


def preflight_lines(report: Report, cluster: Place) -> Iterator[Text]:
    counts = Counter(worst(notes) for _, notes in report)
    tally = ", ".join(f"{counts[level]} {_LABELS[level]}" for level in Level if counts[level])
    yield line((_HEADLINES[overall(report)], _STYLES[overall(report)]), f"Objects: {tally}. Nothing was changed.")
    for manifest, notes in sorted(report, key=lambda entry: list(Level).index(worst(entry[1]))):
        yield line()
        yield line((str(manifest), "bold"), (f"({manifest.where})", "dim"))
        for note in sorted(notes, key=lambda note: list(Level).index(note.level)):
            if note.level != Level.PASSED:
                yield from _note_lines(note, cluster, manifest.namespace or "")
        if passed := dict.fromkeys(note.check for note in notes if note.level == Level.PASSED):
            yield line(("Passed:", _STYLES[Level.PASSED]), ", ".join(passed), indent=2)


def _note_lines(note: Note, cluster: Place, namespace: str) -> Iterator[Text]:
    label, gate = (f"{note.level} ({note.check}):", _STYLES[note.level]), note.gate
    if gate is None:
        yield line(label, note.remark, indent=2)
        return
    yield line(
        label,
        (words.gate(gate.kind, gate.name) + ":", "bold") if note.check != "resources" else "",
        gate.message,
        indent=2,
    )
    if gate.hint:
        yield line(("hint:", "dim"), str(split_hint(gate.hint, cluster, namespace)), indent=4)


def _note_json(note: Note) -> dict[str, Any]:
    message = note.gate.message if note.gate else note.remark or None
    return {"check": note.check, "result": note.level, "message": message, "gate": note.gate and gate_json(note.gate)}
