"""The summary that a release ends on, whatever the format: one verdict, the counts, and each failure's cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from release_observer.api.phases import (
    EXIT_BLOCKED,
    EXIT_CODES,
    EXIT_ERROR,
    EXIT_PAUSE_REACHED,
    EXIT_REGRESSED,
    EXIT_WAIT_TIMEOUT,
    Phase,
)
from release_observer.api.release_set import Member, SubmissionResult
from release_observer.api.spec import Source
from release_observer.client.session import words
from release_observer.client.waiting.outcomes import Outcome, SetOutcome, first_failure, is_failure, members_of
from release_observer.evaluation.verdict import Verdict
from release_observer.evaluation.wording import plural
from release_observer.sets.verdict import Membership, judge_set, member_name, severity

_STATES: dict[int | None, str] = {
    **{code: phase for phase, code in EXIT_CODES.items()},
    EXIT_ERROR: "Unknown",
    EXIT_WAIT_TIMEOUT: "Unfinished",
    EXIT_REGRESSED: "Regressed",
    EXIT_BLOCKED: "Blocked",
    EXIT_PAUSE_REACHED: Phase.PAUSED,
}


@dataclass(frozen=True)
class MemberResult:
    """One workload's part in the summary."""

    namespace: str
    member: Member
    exit_code: int | None
    note: str | None = None
    change: str = ""

    @property
    def state(self) -> str:
        return _STATES.get(self.exit_code) or self.member.phase or "Recorded"

    @property
    def cause(self) -> str:
        member = self.member
        # Where the phase does not explain the exit code, the note does.
        text = self.note if self.exit_code == EXIT_ERROR or member.phase in (None, Phase.SUCCEEDED) else None
        text = text or member.message or "no verdict yet"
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
    # The UIDs of the records whose workload that command read, but did not write.
    read_only: frozenset[str] = frozenset()
    # For a command that stopped before it had waited.
    stopped_with: int | None = None

    @cached_property
    def members(self) -> list[MemberResult]:
        results = [_result_of(outcome) for outcome in self.outcomes]
        for each in self.sets:
            timed_out = EXIT_WAIT_TIMEOUT if each.exit_code == EXIT_WAIT_TIMEOUT else None
            namespace = each.release_set.metadata.namespace
            results += [
                MemberResult(namespace, member, timed_out if code is None else code) for member, code in each.members
            ]
        return results

    @property
    def failures(self) -> list[MemberResult]:
        """The worst first."""
        failed = (result for result in self.members if is_failure(result.exit_code))
        return sorted(failed, key=lambda result: severity(result.member))

    @property
    def exit_code(self) -> int:
        if self.stopped_with is not None:
            return self.stopped_with
        codes = [*self._codes, EXIT_CODES[Phase.FAILED] if self.other_failures else None]
        if self.submission is None:
            return first_failure(codes)
        # As in a set: the worst member speaks, and its verdict outranks the command's failure.
        own = self._submission_verdict
        return first_failure([*(each.exit_code for each in self.failures), own and EXIT_CODES[own.phase], *codes])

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
        names = ", ".join(dict.fromkeys(each.release_set.metadata.name for each in self.sets))
        counts = Counter(result.state for result in self.members)
        tally = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        whole = f"{plural(counts.total(), 'workload')}: {tally}" if counts else "no workload"
        return f"release {names}, {whole}" if names else whole

    @property
    def notes(self) -> list[str]:
        """What no member's line says."""
        own = self._submission_verdict
        notes = [own.message if own and own.phase != Phase.INCONCLUSIVE else None, *self.other_failures, *self.remarks]
        for each in self.sets:
            explained = any(code == each.exit_code for _, code in each.members)
            if each.exit_code and not explained:
                notes.append(each.note or each.release_set.status.message)
        return list(filter(None, notes))

    @property
    def source(self) -> Source | None:
        """Only if the whole release has the same one."""
        sources = {each.record.spec.source for each in self.outcomes} or {
            each.release_set.spec.source for each in self.sets
        }
        return sources.pop() if len(sources) == 1 else None

    def label(self, result: MemberResult) -> str:
        """The member's workload, with its namespace if the release spans several."""
        namespaces = {each.record.metadata.namespace for each in self.outcomes}
        where = f" in {result.namespace}" if len(namespaces) > 1 else ""
        return (
            member_name(result.member) + where + (" (read, not written)" if result.member.uid in self.read_only else "")
        )

    @property
    def _codes(self) -> list[int | None]:
        return [each.exit_code for each in self.outcomes] + [each.exit_code for each in self.sets]

    @property
    def _submission_verdict(self) -> Verdict | None:
        """The verdict that the command's own end amounts to, if it failed or released nothing."""
        verdict = self.submission and judge_set(Membership([], self.submission))
        return verdict if verdict and (verdict.phase != Phase.INCONCLUSIVE or not self.outcomes) else None


def _result_of(outcome: Outcome) -> MemberResult:
    record = outcome.record
    (member,) = members_of(record)
    return MemberResult(record.metadata.namespace, member, outcome.exit_code, outcome.note, words.change_made(record))
