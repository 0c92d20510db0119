"""The summary that a release ends on, whatever the format: one verdict, the counts, and each failure's cause."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from release_observer.api.names import READ_ONLY_LABEL, UNPROVEN_LABEL
from release_observer.api.objects import Result, State
from release_observer.api.phases import (
    EXIT_BLOCKED,
    EXIT_CODES,
    EXIT_ERROR,
    EXIT_PAUSE_REACHED,
    EXIT_REGRESSED,
    EXIT_WAIT_TIMEOUT,
    Phase,
)
from release_observer.api.record import Record
from release_observer.api.release_set import Member, SetReason, SubmissionResult
from release_observer.api.spec import Source
from release_observer.client.session import words
from release_observer.client.session.connection import Cluster
from release_observer.client.session.records import is_stored
from release_observer.client.waiting.outcomes import Outcome, SetOutcome, first_failure, is_failure, members_of
from release_observer.evaluation.wording import plural
from release_observer.sets.verdict import is_object, listed, member_name, set_severity, severity
from release_observer.suggestions import naming_cluster
from release_observer.workloads.kinds import KINDS

_STATES: dict[int | None, str] = {
    **{code: phase for phase, code in EXIT_CODES.items()},
    EXIT_ERROR: "Unknown",
    EXIT_WAIT_TIMEOUT: "Unfinished",
    EXIT_REGRESSED: "Regressed",
    EXIT_BLOCKED: "Blocked",
    EXIT_PAUSE_REACHED: Phase.PAUSED,
}
_MOST_DOUBTS = 5
_MOST_NAMED = 20
_MARKS = {READ_ONLY_LABEL: "read, not written", UNPROVEN_LABEL: "seen, not proven to be this command's"}
_OWN_REASONS = (SetReason.WRITE_REFUSED, SetReason.COMMAND_FAILED, SetReason.WRITE_NOT_RECORDED)


@dataclass(frozen=True)
class MemberResult:
    """One workload's part in the summary."""

    namespace: str
    member: Member
    exit_code: int | None
    note: str | None = None
    change: str = ""
    cluster: Cluster | None = None
    # Such as "read, not written".
    marks: Sequence[str] = ()
    record: Record | None = None

    @property
    def state(self) -> str:
        return _STATES.get(self.exit_code) or self.member.phase or "Recorded"

    @property
    def told_by_note(self) -> bool:
        """Where the phase does not explain the exit code, the note does."""
        return bool(self.note) and (self.exit_code == EXIT_ERROR or self.member.phase in (None, Phase.SUCCEEDED))

    @property
    def cause(self) -> str:
        member = self.member
        text = (self.note if self.told_by_note else member.message) or "no verdict yet"
        return f"{member.blocker}: {text}" if member.blocker and member.blocker not in text else text


@dataclass(frozen=True, kw_only=True)
class ReleaseSummary:
    """What a command that created, changed or waited for records has to report."""

    outcomes: Sequence[Outcome]
    sets: Sequence[SetOutcome] = ()
    # How the command that `relobs run` wrapped has ended.
    submission: SubmissionResult | None = None
    # Further sentences about the release as a whole.
    remarks: Sequence[str] = ()
    # Sentences about failures that have no record, such as that of a Job which was not waited for.
    other_failures: Sequence[str] = ()
    # By their records' UIDs, what failing members' containers last wrote. It goes into no file.
    logs: Mapping[str | None, Sequence[str]] = field(default_factory=dict)
    # For a command that stopped before it had waited.
    stopped_with: int | None = None

    @cached_property
    def members(self) -> list[MemberResult]:
        results = [_result_of(outcome) for outcome in self.outcomes]
        for each in self.sets:
            namespace = each.release_set.metadata.namespace
            results += [MemberResult(namespace, *result, cluster=each.cluster) for result in each.members]
        return results

    @property
    def stored_sets(self) -> list[SetOutcome]:
        return [each for each in self.sets if is_stored(each.release_set)]

    @property
    def failures(self) -> list[MemberResult]:
        """The worst first."""
        failed = (result for result in self.members if is_failure(result.exit_code))
        return sorted(failed, key=lambda result: severity(result.member))

    @cached_property
    def exit_code(self) -> int:
        """That of the worst set. Only a command that has no set, such as `attest`, answers by its record."""
        if self.stopped_with is not None:
            return self.stopped_with
        sets = sorted(self.sets, key=lambda each: set_severity(each.release_set.status))
        codes = [each.exit_code for each in sets] or [each.exit_code for each in self.outcomes]
        return first_failure([*codes, EXIT_CODES[Phase.FAILED] if self.other_failures else None])

    @property
    def waited(self) -> bool:
        return any(code is not None for code in self._codes)

    @property
    def judged(self) -> bool:
        """Whether there is more to say than that records were made."""
        return self.waited or self.submission is not None or bool(self.other_failures)

    @property
    def state(self) -> str:
        return _STATES[self.exit_code] if self.waited or self.exit_code else "Recorded"

    @property
    def title(self) -> str:
        """As in `release shop-x7k2qd, 13 workloads: 12 Succeeded, 1 Failed`."""
        names = ", ".join(dict.fromkeys(each.release_set.metadata.name for each in self.stored_sets))
        counts = Counter(result.state for result in self.members if not is_object(result.member))
        tally = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        whole = f"{plural(counts.total(), 'workload')}: {tally}" if counts else "no workload"
        results = (result for each in self.sets for result in each.release_set.status.objects)
        states = Counter(result.reason if _is_stale(result) else result.state for result in results)
        if states:
            tally = ", ".join(f"{count} {state}" for state, count in states.most_common())
            whole += f"; {plural(states.total(), 'object')}: {tally}"
        return f"release {names}, {whole}" if names else whole

    @property
    def notes(self) -> list[str]:
        """What no member's line says."""
        notes = [*self._about_sets, *self.other_failures, *self._about_objects(), *self.remarks]
        return list(dict.fromkeys(filter(None, notes)))

    @property
    def _about_sets(self) -> list[str]:
        explained = {result.exit_code for result in self.members}
        by_command = [each for each in self.sets if each.release_set.status.reason in _OWN_REASONS]
        unexplained = [each for each in self.sets if each.exit_code not in (None, 0, *explained) or each in by_command]
        notes = [_in(each, each.note or each.release_set.status.message or "") for each in unexplained]
        if self.submission and self.submission.exit_code and not any("command exited" in note for note in notes):
            notes.append(f"the command exited with {self.submission.exit_code}")
        return notes

    @property
    def source(self) -> Source | None:
        """Only if the whole release has the same one."""
        sources = {each.record.spec.source for each in self.outcomes} or {
            each.release_set.spec.source for each in self.sets
        }
        return sources.pop() if len(sources) == 1 else None

    def label(self, result: MemberResult) -> str:
        """The member's workload, with its namespace and its cluster if the release spans several."""
        namespaces, clusters = self._places
        where = f" in {result.namespace}" if len(namespaces) > 1 else ""
        where += f" on {result.cluster.context}" if len(clusters) > 1 and result.cluster else ""
        return member_name(result.member) + where + "".join(f" ({mark})" for mark in result.marks)

    def _about_objects(self) -> Iterator[str]:
        sets = [each.release_set for each in self.sets]
        results = [result for each in sets for result in each.status.objects]
        told = " ".join(self._about_sets)
        doubts = [
            _in(each, f"{result}{':' if _is_stale(result) else ' is not verified:'} {result.message or result.reason}")
            for each in self.sets
            for result in each.release_set.status.objects
            if result.state == State.UNVERIFIED and not (_is_stale(result) and f"{result}:" in told)
        ]
        yield from doubts[:_MOST_DOUBTS]
        if rest := [doubt.partition(" ")[0].rstrip(":") for doubt in doubts[_MOST_DOUBTS:]]:
            yield f"not verified either: {listed(rest, _MOST_NAMED)}"
        yield from (
            _in(each, f"{entry}: {entry.configuration.message}")
            for each in self.sets
            for entry in each.release_set.spec.objects
            if entry.configuration and entry.configuration.reason == "RestartLater"
        )
        if edited := [str(result) for result in results if result.generation]:
            yield f"edited since the command wrote them, and judged as they stand: {listed(edited, _MOST_NAMED)}"
        if deleted := [entry for each in sets for entry in each.spec.deleted]:
            deleted.sort(key=lambda entry: entry.kind not in KINDS)
            yield f"deleted: {listed(list(map(str, deleted)), _MOST_NAMED)}"

    @cached_property
    def _places(self) -> tuple[set[str], set[Cluster | None]]:
        return {result.namespace for result in self.members}, {result.cluster for result in self.members}

    @property
    def _codes(self) -> list[int | None]:
        return [each.exit_code for each in self.outcomes] + [each.exit_code for each in self.sets]


def _is_stale(result: Result) -> bool:
    return result.reason == SetReason.CONFIGURATION_NOT_LOADED


def _in(outcome: SetOutcome, message: str) -> str:
    """With the set's cluster added to any command in it."""
    return naming_cluster(message, outcome.cluster or Cluster(), outcome.release_set.metadata.namespace)


def _result_of(outcome: Outcome) -> MemberResult:
    record = outcome.record
    member = outcome.member or members_of(record)[0]
    marks = [mark for label, mark in _MARKS.items() if label in record.metadata.labels]
    change = words.change_made(record)
    return MemberResult(
        record.metadata.namespace, member, outcome.exit_code, outcome.note, change, outcome.cluster, marks, record
    )
