"""The result of every command that creates, changes or waits for records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from release_observer.cli.main import EXIT_ERROR
from release_observer.cli.views.terminal import line, phase_style, show, show_json, tell, write
from release_observer.client import words
from release_observer.client.connection import Cluster
from release_observer.client.outcomes import EXIT_CLIENT_TIMEOUT, Outcome, exit_code_of
from release_observer.client.records import is_answered


def report(
    outcomes: Sequence[Outcome],
    cluster: Cluster,
    output: str,
    *,
    exit_code: int | None = None,
    more: Mapping[str, object] | None = None,
) -> int:
    """Print the result and return the exit code. `more` is added to the JSON."""
    code = exit_code_of(outcomes) if exit_code is None else exit_code
    for outcome in outcomes:
        if outcome.exit_code == EXIT_ERROR:
            tell("error:", outcome.note or "")
    if output == "json":
        show_json({"exitCode": code, "records": [outcome_json(outcome) for outcome in outcomes], **(more or {})})
        return code
    if output == "name":
        write("".join(f"{outcome.record.metadata.name}\n" for outcome in outcomes))
    show((text for outcome in outcomes for text in _lines(outcome, cluster)), stderr=output == "name")
    return code


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    record = outcome.record
    status = record.status.to_json() if is_answered(record) else {}
    return {
        "name": record.metadata.name,
        "namespace": record.metadata.namespace,
        "uid": record.metadata.uid,
        "target": record.spec.target.to_json(),
        "owner": record.spec.owner,
        "phase": status.get("phase"),
        "reason": status.get("reason"),
        "message": status.get("message"),
        "final": record.status.final,
        "revision": record.status.binding.revision if record.status.binding else None,
        "blockers": status.get("blockers", []),
        "exitCode": outcome.exit_code,
        "note": outcome.note,
    }


def _lines(outcome: Outcome, cluster: Cluster) -> Iterator[Text]:
    record = outcome.record
    name, namespace, target = record.metadata.name, record.metadata.namespace, words.workload(record.spec.target)
    if outcome.exit_code == EXIT_ERROR:
        return
    if outcome.exit_code is None:
        yield line("record", (name, "bold"), f"({target}):", outcome.note or "created")
        if outcome.note is None:
            yield line(("next:", "dim"), cluster.command(namespace, "wait", name), indent=2)
        return
    if is_answered(record):
        yield line((words.verdict(record), phase_style(record.status.phase)), (name, "bold"), f"({target})")
        yield line(record.status.message or "", indent=2)
        for blocker in words.telling_blockers(record):
            yield line((words.gate(blocker.kind, blocker.name) + ":", "yellow"), blocker.message, indent=2)
            if blocker.hint:
                yield line(("hint:", "dim"), blocker.hint, indent=4)
    else:
        yield line(("Unanswered", phase_style(None)), (name, "bold"), f"({target})")
    if outcome.note:
        yield line((outcome.note, "bold"), indent=2)
    if outcome.exit_code:
        verb = "wait" if outcome.exit_code == EXIT_CLIENT_TIMEOUT else "explain"
        yield line(("owner:", "dim"), record.spec.owner, indent=2)
        yield line(("next:", "dim"), cluster.command(namespace, verb, name), indent=2)
