"""The lines that a release ends on. Whatever went wrong comes last, because most people read only a log's end."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from rich.text import Text

from release_observer.api.phases import EXIT_ERROR, EXIT_PAUSE_REACHED, EXIT_WAIT_TIMEOUT
from release_observer.api.status import Blocker
from release_observer.cli.views.terminal import line
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster
from release_observer.client.session.records import is_answered, is_stored
from release_observer.client.waiting.outcomes import Outcome, SetOutcome, is_failure
from release_observer.client.waiting.summary import MemberResult, ReleaseSummary
from release_observer.sets.verdict import is_object, listed
from release_observer.suggestions import Suggestion, hint_of

_MOST_NAMES = 12


def summary_lines(summary: ReleaseSummary, cluster: Cluster) -> Iterator[Text]:
    yield from _verdict_lines(summary, cluster) if summary.judged else _creation_lines(summary, cluster)
    if local := [outcome.record.spec.target for outcome in summary.outcomes if not is_stored(outcome.record)]:
        everything = len(local) == sum(not is_object(result.member) for result in summary.members)
        what = "the release" if everything else listed(list(map(words.workload, local)), _MOST_NAMES)
        yield line((f"This command judged {what} by itself, and stored nothing of it.", "dim"))


def _creation_lines(summary: ReleaseSummary, cluster: Cluster) -> Iterator[Text]:
    for outcome in summary.outcomes:
        record = outcome.record
        target = f"({words.workload(record.spec.target)}):"
        yield line("record", (record.metadata.name, "bold"), target, outcome.note or "created")
        if outcome.note is None and is_stored(record) and not summary.stored_sets:
            yield _next_step(outcome, None, cluster)
    for each in summary.stored_sets:
        yield line("set", (each.release_set.metadata.name, "bold"), "created")
        yield _next_step(each, None, cluster)


def _verdict_lines(summary: ReleaseSummary, cluster: Cluster) -> Iterator[Text]:
    others = [
        result
        for result in summary.members
        if not is_failure(result.exit_code)
        and (result.exit_code == 0 or not is_object(result.member) or result.member.blocker)
    ]
    for first, *rest in _grouped(others, lambda result: (result.state, _detail(result), result.change)):
        yield _headline(summary, [first, *rest], _detail(first) + (first.change and f"; changed: {first.change}"))
    # The worst is last, so that it is among the log's final lines however many have failed.
    for group in reversed(_grouped(summary.failures, _common_cause)):
        yield from _failure_lines(summary, group, cluster)
    alone = len(summary.members) == len(summary.outcomes) == 1 and summary.submission is None and not summary.notes
    if not alone:
        yield line((f"{summary.state}:", _style(summary.exit_code)), (summary.title, "bold"))
        yield from (line(note, indent=2) for note in summary.notes)
    records = [outcome.record for outcome in summary.outcomes]
    owners = dict.fromkeys(result.record.spec.owner for result in summary.failures if result.record)
    facts = {
        "record": alone and is_stored(records[0]) and records[0].metadata.name,
        "owner": listed(list(owners)),
        "source": summary.source and words.source(summary.source),
    }
    if told := "; ".join(f"{name}: {text}" for name, text in facts.items() if text):
        yield line((told, "dim"), indent=2)
    if summary.exit_code or not summary.waited:
        yield from (_next_step(each, summary.exit_code, cluster) for each in _worst(summary, alone))


def _failure_lines(summary: ReleaseSummary, group: Sequence[MemberResult], cluster: Cluster) -> Iterator[Text]:
    """The first of the group gives the example for hints and logs."""
    first, blockers = group[0], _blockers(group[0])
    texts = list(dict.fromkeys(map(_whole_cause, group)))
    text = texts[0] if len(texts) == 1 else f"blocked by {words.gate(blockers[0].kind, blockers[0].name)}"
    if blockers and blockers[0].message not in text:
        gate = words.gate(blockers[0].kind, blockers[0].name)
        text = text.replace(gate, f"{gate} ({blockers[0].message})", 1)
    yield _headline(summary, group, text)
    if changes := list(dict.fromkeys(result.change for result in group if result.change)):
        yield line(("changed:", "dim"), listed(changes, 3), indent=2)
    for blocker in blockers:
        if blocker.message not in text:
            yield line((words.gate(blocker.kind, blocker.name) + ":", "yellow"), blocker.message, indent=2)
        if hint := hint_of(blocker, first.cluster or cluster, first.namespace):
            yield line(("hint:", "dim"), str(hint), indent=2)
    log = next(filter(None, (summary.logs.get(result.member.uid) for result in group)), ())
    yield from (line((each, "dim"), indent=4) for each in log)
    if first.note and first.note not in text:
        yield line((first.note, "bold"), indent=2)


def _headline(summary: ReleaseSummary, group: Sequence[MemberResult], text: str) -> Text:
    names = listed([summary.label(result) for result in group], _MOST_NAMES)
    return line((group[0].state, _style(group[0].exit_code)), (names + ":" * bool(text), "bold"), text)


def _detail(result: MemberResult) -> str:
    if result.exit_code == EXIT_PAUSE_REACHED and result.note:
        return f"{result.cause}; {result.note}"
    return result.cause if result.member.phase or result.note else ""


def _whole_cause(result: MemberResult) -> str:
    """A record's own message is not cut short, and says what is serving."""
    record, member = result.record, result.member
    own = record and is_answered(record) and record.status.reason == member.reason and not result.told_by_note
    return (record.status.message or "") if record and own else result.cause


def _blockers(result: MemberResult) -> list[Blocker]:
    known = result.record and is_answered(result.record) and result.exit_code != EXIT_ERROR
    return words.telling_blockers(result.record) if result.record and known else []


def _common_cause(result: MemberResult) -> Hashable:
    gates = tuple((blocker.kind, blocker.name, blocker.message) for blocker in _blockers(result))
    return result.state, result.note, gates or _whole_cause(result)


def _grouped(results: Iterable[MemberResult], key: Callable[[MemberResult], Hashable]) -> list[list[MemberResult]]:
    groups: dict[Hashable, list[MemberResult]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return list(groups.values())


def _worst(summary: ReleaseSummary, alone: bool) -> Sequence[Outcome | SetOutcome]:
    """What to look at next: the set that holds the worst member or, without a set, that member."""
    worst = next(iter(summary.failures), None)
    if summary.stored_sets and not alone:
        places = [(each, (each.cluster, each.release_set.metadata.namespace)) for each in summary.stored_sets]
        return [each for each, place in places if worst is None or place == (worst.cluster, worst.namespace)]
    named = [each for each in summary.outcomes if (each.record is worst.record if worst else each.exit_code)]
    return [each for each in named[:1] if each.exit_code != EXIT_ERROR]


def _next_step(outcome: Outcome | SetOutcome, exit_code: int | None, cluster: Cluster) -> Text:
    step = Suggestion.EXPLAIN if is_failure(exit_code) and exit_code != EXIT_WAIT_TIMEOUT else Suggestion.WAIT
    if isinstance(outcome, SetOutcome):
        metadata, name = outcome.release_set.metadata, f"releaseset/{outcome.release_set.metadata.name}"
    elif is_stored(outcome.record):
        metadata, name = outcome.record.metadata, outcome.record.metadata.name
    else:
        step, metadata = Suggestion.EXPLAIN, outcome.record.metadata
        name = words.workload(outcome.record.spec.target).lower()
    return line(("next:", "dim"), step.command(outcome.cluster or cluster, metadata.namespace, name=name), indent=2)


def _style(exit_code: int | None) -> str:
    return "bold green" if exit_code == 0 else "bold red" if is_failure(exit_code) else "bold yellow"
