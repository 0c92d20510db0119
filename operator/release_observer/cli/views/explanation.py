"""An explanation as text, Markdown and JSON."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from release_observer.api.phases import EXIT_CODES
from release_observer.cli.views.markdown import code, code_block
from release_observer.cli.views.results import outcome_json, set_json
from release_observer.cli.views.states import state_style
from release_observer.cli.views.terminal import Part, columns, folded, line
from release_observer.client.oncall.explanation import Explanation
from release_observer.client.oncall.facts import Serving
from release_observer.client.oncall.set_explanation import SetExplanation
from release_observer.client.waiting.following import has_verdict
from release_observer.client.waiting.outcomes import Outcome, SetOutcome


def explanation_lines(explanation: Explanation | SetExplanation) -> Iterator[Text]:
    present = explanation.present
    yield from folded(line((f"{present.title}:", state_style(present.state)), present.message))
    if explanation.verdict:
        yield from folded(line(explanation.verdict))
    for caution in explanation.cautions:
        yield from folded(line((caution, "yellow")))
    for section in explanation.sections:
        yield from (line(), line((section.title, "bold")))
        rows: list[list[Part]] = [[(label, "cyan"), text] for label, text in section.rows]
        yield from columns(rows if any(label for label, _ in section.rows) else [row[1:] for row in rows], indent=2)
    if explanation.steps:
        yield from (line(), line(("Next", "bold")))
    for step in explanation.steps:
        yield from (line((f"# {step.purpose}", "dim"), indent=2), line(step.command, indent=2))


def explanation_markdown(explanation: Explanation | SetExplanation) -> str:
    """Lists and not tables, whose cells a `|` would break out of even inside a code span."""
    present = explanation.present
    blocks = [f"## {present.state}: {code(explanation.subject.metadata.name)}"]
    blocks += [" ".join(map(code, filter(None, (present.reason, present.message)))), code(explanation.verdict or "")]
    blocks += [f"> Note: {code(caution)}" for caution in explanation.cautions]
    for section in explanation.sections:
        items = [
            f"- {code(label)}: {code(text)}" if label else f"{'  ' if number else ''}- {code(text)}"
            for number, (label, text) in enumerate(section.rows)
        ]
        blocks += [f"### {section.title}", "\n".join(items)]
    commands = [text for step in explanation.steps for text in (f"# {step.purpose}", step.command)]
    blocks += ["### Next", code_block(commands, "sh")] if commands else []
    return "\n\n".join(filter(None, blocks)) + "\n"


def explanation_json(explanation: Explanation | SetExplanation) -> dict[str, Any]:
    subject = explanation.subject
    exit_code = EXIT_CODES[subject.status.phase] if subject.status.phase and has_verdict(subject) else None
    if isinstance(explanation, SetExplanation):
        own = set_json(SetOutcome(explanation.subject, exit_code))
    else:
        serving, rollback_target = explanation.serving, explanation.rollback_target
        own = outcome_json(Outcome(explanation.record, exit_code)) | {
            "serving": None if serving is None else [_serving_json(entry) for entry in serving],
            "rollbackTo": rollback_target and rollback_target.metadata.name,
            **({"logs": list(explanation.logs)} if explanation.logs else {}),
        }
    return own | {
        "state": explanation.present.state,
        "down": explanation.down,
        "current": explanation.current,
        "cautions": explanation.cautions,
        "next": [step._asdict() for step in explanation.steps],
        "spec": subject.spec.to_json(),
        "status": subject.status.to_json(),
    }


def _serving_json(entry: Serving) -> dict[str, Any]:
    images = [{"container": container, "image": image} for container, image in entry.images]
    return {"revision": entry.revision, "available": entry.available, "images": images}
