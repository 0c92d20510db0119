"""A release's summary for GitHub Actions: the step's summary and outputs, and an annotation for each failure."""

import os
from pathlib import Path

from release_observer.cli.views.markdown import code
from release_observer.cli.views.terminal import safe, warn, write
from release_observer.client.session import words
from release_observer.client.waiting.outcomes import is_failure
from release_observer.client.waiting.summary import ReleaseSummary

# GitHub shows no more for one step.
_MAX_ANNOTATIONS = 10


def report_to_github(summary: ReleaseSummary) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    failures = [(f"{summary.label(result)}: {result.state}", result.cause) for result in summary.failures]
    if not failures and is_failure(summary.exit_code):
        failures = [(f"Release: {summary.state}", "; ".join(summary.notes) or summary.title)]
    # The runner reads both streams, and standard output may be JSON.
    write("".join(_annotation(*failure) for failure in failures[:_MAX_ANNOTATIONS]), stderr=True)
    _append("GITHUB_STEP_SUMMARY", "the step summary", summary_markdown(summary))
    name = next((each.release_set.metadata.name for each in summary.stored_sets), "")
    _append(
        "GITHUB_OUTPUT", "the step's output", f"verdict={summary.state}\nexit-code={summary.exit_code}\nset={name}\n"
    )


def _append(variable: str, what: str, text: str) -> None:
    if path := os.environ.get(variable):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            warn(f"{what} was not written to {path}: {error.strerror}")


def summary_markdown(summary: ReleaseSummary) -> str:
    """Lists and not tables, whose cells a `|` would break out of even inside a code span."""
    failures = summary.failures
    others = [result for result in summary.members if result not in failures]
    items = [
        f"- **{result.state}** {code(summary.label(result))}: {code(result.cause)}"
        + (f"\n  - Changed: {code(result.change)}" if result.change else "")
        for result in (*failures, *others)
    ]
    source = f"Source: {code(words.source(summary.source))}" if summary.source else ""
    blocks = [f"## {summary.state}: {code(summary.title)}", *map(code, summary.notes), source, "\n".join(items)]
    return "\n" + "\n\n".join(filter(None, blocks)) + "\n"


def _annotation(title: str, message: str) -> str:
    """`safe` leaves no line break, and the runner would read one from an unescaped `%0A`."""
    title, message = (safe(text).replace("%", "%25") for text in (title, message))
    return f"::error title={title.replace(':', '%3A').replace(',', '%2C')}::{message}\n"
