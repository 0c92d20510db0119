"""The result of every command that creates, changes or waits for records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from release_observer.api.phases import EXIT_BLOCKED, EXIT_ERROR, EXIT_PAUSE_REACHED, EXIT_WAIT_TIMEOUT, PAUSE_PHASES
from release_observer.api.release_set import ReleaseSet
from release_observer.cli.views.github import report_to_github
from release_observer.cli.views.terminal import line, show, show_json, tell, write
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster
from release_observer.client.session.records import is_answered, is_stored
from release_observer.client.waiting.outcomes import Outcome, SetOutcome, is_failure
from release_observer.client.waiting.summary import MemberResult, ReleaseSummary
from release_observer.sets.verdict import is_object

_OBJECT_FIELDS = ("apiVersion", "kind", "name", "state", "reason", "message")


def report(
    outcomes: Sequence[Outcome],
    cluster: Cluster,
    output: str,
    *,
    exit_code: int | None = None,
    sets: Sequence[ReleaseSet] = (),
    more: Mapping[str, object] | None = None,
) -> int:
    """For a command that has not waited for a release: print its result, and return the exit code."""
    summary = ReleaseSummary(outcomes=outcomes, sets=[SetOutcome(each) for each in sets], stopped_with=exit_code)
    return report_summary(summary, cluster, output, more)


def report_summary(
    summary: ReleaseSummary, cluster: Cluster, output: str, more: Mapping[str, object] | None = None
) -> int:
    """Print the result and return the exit code. `more` is added to the JSON."""
    everything: list[Outcome | SetOutcome] = [*summary.outcomes, *summary.sets]
    for error in dict.fromkeys(each.note for each in everything if each.exit_code == EXIT_ERROR):
        tell("error:", error or "")
    if summary.judged:
        report_to_github(summary)
    if output == "json":
        records, sets = map(outcome_json, summary.outcomes), map(set_json, summary.stored_sets)
        result: dict[str, Any] = {"exitCode": summary.exit_code, "records": [*records], "sets": [*sets]}
        for field in ("objects", "deleted"):
            # A set that is not stored has them too.
            result[field] = [
                {**item, "namespace": each["namespace"]} for each in map(set_json, summary.sets) for item in each[field]
            ]
        logs = {
            each.member.name: summary.logs[each.member.uid]
            for each in summary.members
            if each.member.uid in summary.logs
        }
        show_json({**result, **({"logs": logs} if logs else {}), **(more or {})})
        return summary.exit_code
    if output == "name":
        write("".join(f"{each.record.metadata.name}\n" for each in summary.outcomes if is_stored(each.record)))
    show(summary_lines(summary, cluster), stderr=output == "name")
    return summary.exit_code


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    record = outcome.record
    status = record.status.to_json() if is_answered(record) else {}
    return {
        "name": record.metadata.name,
        "namespace": record.metadata.namespace,
        "context": outcome.cluster and outcome.cluster.context,
        "uid": record.metadata.uid,
        "target": record.spec.target.to_json(),
        "owner": record.spec.owner,
        "phase": status.get("phase"),
        "reason": status.get("reason"),
        "message": status.get("message"),
        "final": record.status.final,
        "revision": record.status.binding.revision if record.status.binding else None,
        "blockers": status.get("blockers", []),
        "stored": is_stored(record),
        "stable": words.stable_reason(record),
        "change": status.get("change"),
        "source": record.spec.source and record.spec.source.to_json(),
        "exitCode": outcome.exit_code,
        "note": outcome.note,
    }


def set_json(outcome: SetOutcome) -> dict[str, Any]:
    release_set = outcome.release_set
    status = release_set.status.to_json() if is_answered(release_set) else {}
    members = status.get("members") or release_set.spec.to_json().get("members", [])
    return {
        "name": release_set.metadata.name,
        "namespace": release_set.metadata.namespace,
        "context": outcome.cluster and outcome.cluster.context,
        "uid": release_set.metadata.uid,
        "owner": release_set.spec.owner,
        "phase": status.get("phase"),
        "reason": status.get("reason"),
        "message": status.get("message"),
        "final": release_set.status.final,
        "members": [{key: value for key, value in member.items() if key != "tracking"} for member in members],
        "objects": [{key: each.get(key) for key in _OBJECT_FIELDS} for each in status.get("objects", ())],
        "deleted": [
            {"apiVersion": each.api_version, "kind": each.kind, "name": each.name} for each in release_set.spec.deleted
        ],
        "stable": words.stable_reason(release_set),
        "source": release_set.spec.source and release_set.spec.source.to_json(),
        "exitCode": outcome.exit_code,
        "note": outcome.note,
    }


def summary_lines(summary: ReleaseSummary, cluster: Cluster) -> Iterator[Text]:
    """Whatever went wrong comes last, because the end of a log is all that most people read."""
    members = summary.members
    of_records = list(zip(summary.outcomes, members, strict=False))
    alone = len(members) == len(summary.outcomes) == 1 and summary.submission is None and not summary.notes
    if alone or not summary.judged:
        for outcome, result in of_records:
            yield from _record_lines(outcome, result, cluster, summary.logs.get(result.member.uid, ()))
        if summary.waited and summary.source:
            yield line(("source:", "dim"), words.source(summary.source), indent=2)
        for each in summary.stored_sets if not alone else ():
            yield line("set", (each.release_set.metadata.name, "bold"), "created")
            yield line(("next:", "dim"), _set_command(each, "wait", cluster), indent=2)
    else:
        for result in members:
            if not is_failure(result.exit_code) and (
                result.exit_code == 0 or not is_object(result.member) or result.member.blocker
            ):
                yield _member_line(summary, result) + line(result.change and f"; changed: {result.change}")
        for outcome, result in of_records:
            if is_failure(outcome.exit_code):
                yield from _record_lines(outcome, result, cluster, summary.logs.get(result.member.uid, ()))
        for result in members[len(of_records) :]:
            yield from (line((text, "dim"), indent=2) for text in summary.logs.get(result.member.uid, ()))
        yield from _closing_lines(summary, cluster)
    if local := [outcome.record.spec.target for outcome in summary.outcomes if not is_stored(outcome.record)]:
        what = "the release" if len(local) == len(members) else ", ".join(map(words.workload, local))
        yield line((f"This command judged {what} by itself, and stored nothing of it.", "dim"))


def _closing_lines(summary: ReleaseSummary, cluster: Cluster) -> Iterator[Text]:
    yield line()
    # The worst is last, so that it is among the log's final lines however many have failed.
    yield from (_member_line(summary, result) for result in reversed(summary.failures))
    yield line((f"{summary.state}:", _style(summary.exit_code)), (summary.title, "bold"))
    yield from (line(note, indent=2) for note in summary.notes)
    if summary.source:
        yield line(("source:", "dim"), words.source(summary.source), indent=2)
    if summary.exit_code or not summary.waited:
        verb = "explain" if is_failure(summary.exit_code) and summary.exit_code != EXIT_WAIT_TIMEOUT else "wait"
        failing = {(result.cluster, result.namespace) for result in summary.failures[:1]}
        for each in summary.stored_sets:
            if not failing or (each.cluster, each.release_set.metadata.namespace) in failing:
                yield line(("next:", "dim"), _set_command(each, verb, cluster), indent=2)


def _member_line(summary: ReleaseSummary, result: MemberResult) -> Text:
    detail = result.cause if result.member.phase or result.note else f"record {result.member.name}"
    return line((result.state, _style(result.exit_code)), (f"{summary.label(result)}:", "bold"), detail)


def _record_lines(outcome: Outcome, result: MemberResult, cluster: Cluster, log: Sequence[str]) -> Iterator[Text]:
    record, code, cluster = outcome.record, outcome.exit_code, outcome.cluster or cluster
    name, namespace, target = record.metadata.name, record.metadata.namespace, words.workload(record.spec.target)
    if code == EXIT_ERROR:
        return
    if code is None:
        yield line("record", (name, "bold"), f"({target}):", outcome.note or "created")
        if outcome.note is None and is_stored(record):
            yield line(("next:", "dim"), cluster.command(namespace, "wait", name), indent=2)
        return
    member = result.member
    verdict = words.phase(member.phase, member.reason) if member.phase else "Unanswered"
    subject = [(name, "bold"), (f"({target})", "")] if is_stored(record) else [(target, "bold")]
    yield line((verdict, _style(code)), *subject)
    if is_answered(record):
        yield line((record.status if record.status.reason == member.reason else member).message or "", indent=2)
        if result.change:
            yield line(("changed:", "dim"), result.change, indent=2)
        for blocker in words.telling_blockers(record):
            yield line((words.gate(blocker.kind, blocker.name) + ":", "yellow"), blocker.message, indent=2)
            if blocker.hint:
                yield line(("hint:", "dim"), blocker.hint, indent=4)
    yield from (line((text, "dim"), indent=4) for text in log)
    if outcome.note:
        yield line((outcome.note, "bold"), indent=2)
    if flag := _shorter_wait(result):
        yield line(("hint:", "dim"), flag, indent=2)
    if code:
        verb = "wait" if code in (EXIT_WAIT_TIMEOUT, EXIT_PAUSE_REACHED) else "explain"
        arguments = (verb, name) if is_stored(record) else ("explain", target.lower())
        yield line(("owner:", "dim"), record.spec.owner, indent=2)
        yield line(("next:", "dim"), cluster.command(namespace, *arguments), indent=2)


def _shorter_wait(result: MemberResult) -> str | None:
    """The flag that would have ended this wait sooner. The operator's messages name the flags of a record."""
    if result.member.phase in PAUSE_PHASES and result.exit_code != EXIT_PAUSE_REACHED:
        return "--until-pause ends the wait as soon as a rollout reaches its hold, with exit code 17"
    if result.member.stuck_time and not result.member.final and result.exit_code != EXIT_BLOCKED:
        return "--fail-fast ends the wait once such a blocker has stood for 30s, with exit code 16"
    return None


def _set_command(outcome: SetOutcome, verb: str, cluster: Cluster) -> str:
    metadata = outcome.release_set.metadata
    return (outcome.cluster or cluster).command(metadata.namespace, verb, f"releaseset/{metadata.name}")


def _style(exit_code: int | None) -> str:
    return "bold green" if exit_code == 0 else "bold red" if is_failure(exit_code) else "bold yellow"
