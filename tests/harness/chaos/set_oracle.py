"""Which release sets disagree with what really happened to their members."""

import math

from release_observer.api.names import STEP_LABEL
from tests.harness.chaos.command import COMMAND_LABEL
from tests.harness.chaos.object_oracle import ObjectsCase
from tests.harness.chaos.oracle import Violation, had_run
from tests.harness.chaos.releaser import FRAGILE
from tests.invariants import FINAL


def judge_sets(history, meanings, *, undisturbed):
    violations = []
    for release_set in history.sets.values():
        key = release_set.namespace, release_set.name
        case = SetCase(history, release_set, meanings[key], undisturbed)
        violations += (Violation(kind, "/".join(key), problem) for kind, problem in dict(case.problems()).items())
    return violations


class SetCase:
    """One set, and for each member the attempts that it may take for its own."""

    def __init__(self, history, release_set, meaning, undisturbed):
        self._history, self._set, self._meaning = history, release_set, meaning
        self._objects = ObjectsCase(history, release_set, meaning, undisturbed)
        self._by_selector = "selector" in release_set.spec
        self._meant = [history.workloads[each.uid].attempt_at(each.generation) for each in meaning.members]
        self._command_failed = bool(release_set.spec.get("submission", {}).get("exitCode"))

    def problems(self):
        phases = [status["phase"] for _, status in self._set.changes]
        if not phases:
            yield "left open", "it has no status"
        if any(phase in FINAL and phase != phases[-1] for phase in phases):
            yield "broken invariant", f"a final verdict changed: {phases}"
        for moment, status in self._set.changes:
            verdict = f" at {moment} ({status['phase']}/{status['reason']})"
            yield from ((kind, problem + verdict) for kind, problem in self._check(moment, status))
            # Its later writes only say what became of its members.
            if status["phase"] in FINAL:
                break
        if phases and phases[-1] not in FINAL and self._should_have_ended():
            yield "left open", f"every member's Pods are ready ({phases[-1]}/{self._set.status['reason']})"
        if self._meaning.form == "command" and not self._meaning.undone:
            yield from self._check_steps()

    def _check_steps(self):
        members = {member["uid"] for member in self._set.spec["members"]}
        for uid, record in self._history.records.items():
            if record.labels.get(COMMAND_LABEL) == self._set.name and (STEP_LABEL in record.labels) == (uid in members):
                yield "wrong step", f"{record.name} must be either a member or marked as a step on the way"

    def _check(self, moment, status):
        phase, spoilt = status["phase"], self._command_failed or self._meaning.lost_a_record
        now = self._history.times[moment]
        spoilt = spoilt or self._meaning.undone or self._objects.was_lost(now)
        if status["reason"] == "ObjectFailing" and phase == "Stalled" and not self._objects.may_stall(now):
            yield "false stall", "no object had been broken for long enough"
        if self._meaning.undone and phase != "Pending" and (phase == "Succeeded" or phase not in FINAL):
            yield "false success" if phase in FINAL else "left open", f"{self._meaning.sequel} had undone its release"
        if phase == "Succeeded":
            if problem := self._objects.why_not_successful(now):
                yield "false success", problem
            if self._command_failed:
                yield "false success", "its command had failed"
            for meant in self._meant:
                if not any(had_run(each, moment) for each in self._candidates(meant)) and not self._pruned(
                    meant, moment
                ):
                    yield "false success", f"{meant.workload.name} had not run {meant}"
        elif phase in FINAL and not spoilt and all(meant.end > moment for meant in self._meant):
            yield "false failure", "no member had been replaced or deleted"

    def _candidates(self, meant):
        """A selector cannot tell an edit in its own second from the tool's."""
        if not self._by_selector:
            return [meant]
        namesakes = (workload for workload in self._history.workloads.values() if workload.name == meant.workload.name)
        later = (attempt for workload in namesakes for attempt in workload.attempts if attempt.start > meant.start)
        return [meant, *(attempt for attempt in later if attempt.time < math.floor(self._set.time) + 1)]

    def _pruned(self, meant, moment):
        """Whether a selector may take its workload's deletion for the same sync's pruning."""
        first_look, status = next(
            change for change in self._set.changes if "members" in change[1] or change[0] == moment
        )
        carried_over = any(
            member.get("carriedOver") and member["target"]["name"] == meant.workload.name
            for member in status.get("members", ())
        )
        return self._by_selector and meant.workload.deleted < (moment if carried_over else first_look)

    def _should_have_ended(self):
        if self._meaning.undone:
            return True
        if self._objects.is_broken_at_the_end() and self._set.status["phase"] == "Stalled":
            return False
        undecidable = self._set.status["reason"] in ("WrittenAfterSet", "GenerationPassed")
        # A Pod that has flapped may still be on probation.
        proving = any(member.get("reason") == "Settling" for member in self._set.status.get("members", ()))
        undecidable |= any(FRAGILE in meant.image or (proving and meant.workload.flaps) for meant in self._meant)
        return not undecidable and all(meant.end == math.inf and meant.complete for meant in self._meant)
