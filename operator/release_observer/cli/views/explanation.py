"""An explanation as text, Markdown and JSON."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from release_observer.api.phases import EXIT_CODES
from release_observer.cli.views.markdown import code, code_block
from release_observer.cli.views.results import outcome_json
from release_observer.cli.views.terminal import Part, columns, line, phase_style
from release_observer.client import words
from release_observer.client.explanation import Explanation, Serving
from release_observer.client.following import has_verdict
from release_observer.client.outcomes import Outcome


def explanation_lines(explanation: Explanation) -> Iterator[Text]:
    record = explanation.record
    yield line(
        (words.verdict(record) + ":", phase_style(record.status.phase)), record.status.message or "no status yet"
    )
    for caution in explanation.cautions:
        yield line((caution, "yellow"))
    for section in explanation.sections:
        yield from (line(), line((section.title, "bold")))
        rows: list[list[Part]] = [[(label, "cyan"), text] for label, text in section.rows]
        yield from columns(rows if any(label for label, _ in section.rows) else [row[1:] for row in rows], indent=2)
    yield from (line(), line(("Next", "bold")))
    for step in explanation.steps:
        yield from (line((f"# {step.purpose}", "dim"), indent=2), line(step.command, indent=2))


def explanation_markdown(explanation: Explanation) -> str:
    """Lists and not tables, whose cells a `|` would break out of even inside a code span."""
    record = explanation.record
    blocks = [f"## {record.status.phase or 'Unanswered'}: {code(record.metadata.name)}"]
    blocks.append(" ".join(map(code, filter(None, (record.status.reason, record.status.message)))))
    blocks += [f"> Note: {code(caution)}" for caution in explanation.cautions]
    for section in explanation.sections:
        items = [
            f"- {code(label)}: {code(text)}" if label else f"{'  ' if number else ''}- {code(text)}"
            for number, (label, text) in enumerate(section.rows)
        ]
        blocks += [f"### {section.title}", "\n".join(items)]
    commands = [text for step in explanation.steps for text in (f"# {step.purpose}", step.command)]
    return "\n\n".join(filter(None, [*blocks, "### Next", code_block(commands, "sh")])) + "\n"


def explanation_json(explanation: Explanation) -> dict[str, Any]:
    record, serving, rollback_target = explanation.record, explanation.serving, explanation.rollback_target
    exit_code = EXIT_CODES[record.status.phase] if record.status.phase and has_verdict(record) else None
    return outcome_json(Outcome(record, exit_code)) | {
        "current": explanation.current,
        "cautions": explanation.cautions,
        "serving": None if serving is None else [_serving_json(entry) for entry in serving],
        "rollbackTo": rollback_target and rollback_target.metadata.name,
        "next": [step._asdict() for step in explanation.steps],
        "spec": record.spec.to_json(),
        "status": record.status.to_json(),
    }


def _serving_json(entry: Serving) -> dict[str, Any]:
    images = [{"container": container, "image": image} for container, image in entry.images]
    return {"revision": entry.revision, "available": entry.available, "images": images}
