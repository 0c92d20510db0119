"""Which records disagree with what really happened."""

import math
from collections import defaultdict
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from tests.harness.chaos.releaser import BROKEN, FRAGILE, STALL_SECONDS, Meaning
from tests.invariants import FINAL, conditions

# The five seconds in which a finished rollout still counts as new, and room for timestamps and a slow controller.
_OVERLAP_SECONDS = 12
# With room for the log's own delay.
_SAME_SECOND = 1.5
_ONE_DELIVERY_SECONDS = 0.11
# A completion that lasts this long is seen by the controller, and by an operator that nothing disturbs.
_NOTICED_SECONDS = 3
# The shortest stall time in a story, less room for whole seconds.
_STANDSTILL_SECONDS = STALL_SECONDS - 1.5
# The controller's report is compared with a Pod's time, and the API gives neither more than whole seconds.
_REPORTED_SECONDS = STALL_SECONDS - 2
# How long after a standstill or a flap an operator that was blind may still put a stall down to it.
_AFTERMATH_SECONDS = 15
# The automatic proof, less a second: a node's skew is known only to that.
_PROOF_SECONDS = 9
# The most that the proof asks of a Pod that has flapped.
_PROBATION_SECONDS = 121


class Violation(NamedTuple):
    kind: str
    subject: str
    detail: str

    def __str__(self):
        return f"{self.kind}: {self.subject}: {self.detail}"


def judge(history, meanings, observed_namespaces, *, undisturbed=False):
    """Call it once things are quiet. `undisturbed` says that the operator watched every write, promptly."""
    violations = [
        Violation("broken invariant", f"{record.namespace}/{record.name}", line)
        for record, line in history.broken_invariants
    ]
    cases = cases_of(history, meanings)
    for case in cases:
        violations += case.violations(undisturbed)
    automatic = defaultdict(list)
    for case in cases:
        if case.automatic:
            automatic[case.meant.workload].append(case)
    for workload in history.workloads.values():
        if workload.namespace in observed_namespaces:
            violations += _check_automatic(history, workload, automatic[workload], undisturbed)
    return violations


def cases_of(history, meanings):
    cases = []
    for record in history.records.values():
        meaning, automatic = meanings.get((record.namespace, record.name)), record.spec.get("origin") == "Automatic"
        if not (meaning or automatic) and (generation := record.spec["intent"].get("generation")):
            # A set's member says itself which write it means.
            uid = record.spec["target"]["uid"]
            meaning = Meaning(uid, generation, history.workloads[uid].attempt_at(generation).time)
        if meaning or automatic:
            cases.append(Case(history, record, meaning))
    return cases


class Case:
    """One record, and the attempt that it was made for."""

    def __init__(self, history, record, meaning):
        self.record, self.intent, self.automatic = record, record.spec["intent"], meaning is None
        self._history, self._meaning = history, meaning
        if meaning:
            self.meant = history.workloads[meaning.uid].attempt_at(meaning.generation)
        else:
            self.meant = self._attempt_named(history.workloads[record.spec["target"]["uid"]])
        self._must_prove = "settleSeconds" not in record.spec
        self._images_only = self.intent.keys() == {"images"}

    @property
    def bound(self):
        binding = self.record.status.get("binding")
        return binding and self._attempt_of(binding)

    def violations(self, undisturbed):
        found = {}
        for moment, status in self.record.changes:
            for kind, problem in self._check(moment, status, undisturbed):
                found.setdefault(kind, f"{problem} at {moment} ({status['phase']}/{status['reason']})")
        status = self.record.status
        if self.record.exists and status.get("phase") not in FINAL and (problem := self._why_not_open(status)):
            found["left open"] = f"{problem} ({status.get('phase')}/{status.get('reason')})"
        if undisturbed and self._missed_its_success():
            found["false failure"] = f"its Pods were all ready for long enough ({status['phase']}/{status['reason']})"
        context = f"; intent {sorted(self.intent)} at {self.record.created}, meant {self.meant}, bound {self.bound}"
        subject = f"{self.record.namespace}/{self.record.name}"
        return [Violation(kind, subject, problem + context) for kind, problem in found.items()]

    def _check(self, moment, status, undisturbed):
        phase, binding, held = status["phase"], status.get("binding"), conditions(status)
        own = self._attempt_of(binding) if binding else self.meant
        if binding and not self._may_bind(own):
            yield "false success" if phase == "Succeeded" else "wrong binding", "it is bound to another attempt"
        if binding and "revision" in binding and binding["revision"] not in _numbers_of(own):
            yield "wrong revision", f"it names revision {binding['revision']}, not {_numbers_of(own)}"
        if (phase == "Succeeded" or held["RolloutComplete"] == "True") and (
            why := self._why_not_run(own, moment, status)
        ):
            yield "false success", why
        undecidable = not undisturbed and binding and _looks_like_a_return(own, binding, moment)
        if phase == "Superseded" and not undecidable and not self._was_replaced(own, binding, moment):
            yield "false Superseded", "nothing had replaced it"
        if phase == "TargetLost" and own.workload.deleted > moment:
            yield "false TargetLost", "the workload existed"
        if phase == "NotObserved" and not self._may_be_unbound(moment):
            yield "false NotObserved", "it was there to be seen"
        if phase == "Stalled" and self._is_invented_stall(own, moment, status):
            yield "false stall", "no deadline had passed in this attempt"
        if phase == "Stalled" and BROKEN not in own.image and not self._stood_still(own, moment, status):
            yield "false stall", "only the weather had held it up"
        if status["reason"] == "ArtifactMismatch" or held["ArtifactVerified"] == "False":
            yield "false mismatch", "only admission had changed its images"
        if held.get("Stable") == "False" and not any(own.time < flap for flap in own.workload.flaps):
            yield "false regression", "none of its Pods had failed by itself"
        if phase in ("Rejected", "Refused", "Abandoned", "Failed"):
            yield "false verdict", "nothing in its spec leads there"

    def _why_not_run(self, own, moment, status):
        if status["reason"] == "ScaledToZero":
            meant = self.record.spec.get("acceptScaledToZero") and _was_at_zero(own, moment)
            return None if meant else "nobody had meant it to have no Pods"
        if not had_run(own, moment):
            return "its Pods had never all been ready"
        unproven = status["phase"] == "Succeeded" and self._must_prove and not self._stayed_up(own, moment)
        return "no Pod of it had stayed ready" if unproven else None

    def _stayed_up(self, own, moment):
        return own.workload.longest_run(own.release, self._history.times[moment]) >= _PROOF_SECONDS

    def _proof_seconds(self, attempt):
        if not self._must_prove:
            return 0
        return _PROBATION_SECONDS if attempt.workload.flaps else _PROOF_SECONDS + 2

    def _stood_still(self, own, moment, status):
        now = self._history.times[moment]
        needed = _REPORTED_SECONDS if status["reason"] == "ProgressDeadlineExceeded" else _STANDSTILL_SECONDS
        recent = now - _AFTERMATH_SECONDS
        return any(recent < flap < now for flap in own.workload.flaps) or any(
            min(until, now) - since >= needed and until > recent for since, until in own.workload.waits()
        )

    def _missed_its_success(self):
        phases = {status["phase"] for _, status in self.record.changes}
        if not phases & FINAL or "Succeeded" in phases or self.bound not in one_rollout(self.meant):
            return False
        needed = _NOTICED_SECONDS + self._proof_seconds(self.meant)
        return any(
            completion.end_time - max(completion.time, self.record.time) > needed
            for completion in self.meant.completions
        )

    def _may_bind(self, attempt):
        if attempt in one_rollout(self.meant):
            return True
        if self._images_only:
            return attempt.image == self.meant.image and self._overlaps(attempt)
        # A, B, A that was over before the record was first bound.
        first_bound = next((moment for moment, status in self.record.changes if "binding" in status), math.inf)
        if attempt.release != self.meant.release or attempt.start < self.meant.start:
            return False
        return any(attempt in one_rollout(other) for other in self._same_release() if other.start < first_bound)

    def _same_release(self):
        return [attempt for attempt in self._same_target() if attempt.release == self.meant.release]

    def _same_target(self):
        mine = self.meant.workload
        if "uid" in self.record.spec["target"]:
            return mine.attempts
        namesakes = (
            workload
            for workload in self._history.workloads.values()
            if (workload.namespace, workload.kind, workload.name) == (mine.namespace, mine.kind, mine.name)
        )
        return [attempt for workload in namesakes for attempt in workload.attempts]

    def _overlaps(self, attempt):
        """Whether images alone could take it for the release that the record means."""
        record = self.record
        if attempt.start > self.meant.start:
            bound = (moment for moment, status in record.changes if "revision" in status.get("binding", {}))
            return attempt.start < next(bound, math.inf)
        long_over = any(
            completion.time < record.time - _OVERLAP_SECONDS
            and completion.end_time > completion.time + _NOTICED_SECONDS
            for completion in attempt.completions
        )
        return attempt.end > record.created and not long_over

    def _was_replaced(self, own, binding, moment):
        # A namespace's deletion can take the revision before the workload.
        if binding and self._history.deleted_revisions.get(binding.get("revisionUid"), math.inf) < moment:
            return moment < own.workload.deleted or own.end < own.workload.deleted
        candidates = [own, self.meant]
        if not binding and "uid" not in self.record.spec["target"]:
            candidates += (other for other in self._same_target() if self._may_bind(other) or self._is_tied(other))
        return any(attempt.end < min(moment, attempt.workload.deleted) for attempt in candidates)

    def _is_tied(self, attempt):
        """Whether it meets the intent, and got its revision too shortly before the record for timestamps to tell."""
        meets = attempt.image == self.meant.image if self._images_only else attempt.release == self.meant.release
        return meets and any(
            entry.release == attempt.release and abs(entry.time - self.record.time) < _SAME_SECOND
            for entry in attempt.workload.numberings
        )

    def _may_be_unbound(self, moment):
        meant, workload = self.meant, self.meant.workload
        if generation := self.intent.get("generation"):
            enough_to_hide_a_change = 2 if "templateDigest" in self.intent else 1
            return workload.generations.get(generation + enough_to_hide_a_change, math.inf) < moment
        if "revision" in self.intent:
            return False
        if meant.end < moment:
            return True
        # A rollback can find its Pods, or the lack of them, unchanged. To images alone that is an old rollout.
        returned = any(other.release == meant.release and other.start < meant.start for other in workload.attempts)
        return self._images_only and (returned or meant.ran < self.record.created)

    def _is_invented_stall(self, own, moment, status):
        if status["reason"] == "ProgressDeadlineExceeded":
            return not any(own.start < report < moment for report in own.workload.deadline_reports)
        if self.automatic or own is not self.meant:
            return False
        # The timeline has whole seconds.
        declared = datetime.fromisoformat(status["timeline"][-1]["time"]).timestamp() + 2
        return not self._images_only and declared < self._meaning.sent + self.record.spec["stallSeconds"]

    def _why_not_open(self, status):
        if "phase" not in status:
            return "it has no status"
        own = self.bound or self.meant
        present = own.workload.attempts[-1]
        if not self.bound:
            if "uid" in self.record.spec["target"] and (present.end < math.inf or not self._could_be(present)):
                return "its release is gone"
            return None if self._may_be_unbound(math.inf) else "it was never bound"
        if present.end < math.inf or present not in one_rollout(own):
            return "its release is gone"
        if self._must_prove and (FRAGILE in own.image or (status["reason"] == "Settling" and own.workload.flaps)):
            return None
        return "its Pods are all ready" if present.complete else None

    def _could_be(self, attempt):
        if "templateDigest" in self.intent:
            return attempt.release == self.meant.release
        return attempt.image == self.meant.image

    def _attempt_of(self, binding):
        return self._history.workloads[binding["uid"]].attempt_at(binding["generation"])

    def _attempt_named(self, workload):
        if "generation" in self.intent:
            return workload.attempt_at(self.intent["generation"])
        numbering = next(
            entry
            for entry in reversed(workload.numberings)
            if entry.number == self.intent["revision"] and entry.moment < self.record.created
        )
        return next(
            attempt
            for attempt in reversed(workload.attempts)
            if attempt.release == numbering.release and attempt.start < numbering.moment
        )


def had_run(attempt, moment):
    return any(each.ran < moment for each in one_rollout(attempt))


def _was_at_zero(attempt, moment):
    """Only the author of the templates scales to zero: the weather's autoscaler never does."""
    workload = attempt.workload
    zeroes = (generation for generation in workload.zeroes if workload.generations[generation] < moment)
    return any(workload.attempt_at(generation) in one_rollout(attempt) for generation in zeroes)


def one_rollout(attempt):
    """It, and its returns after changes that never got a revision: those leave no trace, and touch no Pod."""
    workload = attempt.workload
    foreign = (entry for entry in workload.numberings if entry.moment > attempt.end)
    limit = next((entry.moment for entry in foreign if entry.release != attempt.release), math.inf)
    return [
        other
        for other in workload.attempts
        if other.release == attempt.release and attempt.start <= other.start < limit
    ]


def _numbers_of(attempt):
    """The numbers that its template had while it was the newest revision, from the attempt's start on."""
    numberings = attempt.workload.numberings
    newest_at_start = [entry for entry in numberings if entry.moment < attempt.start][-1:]
    since = [entry for entry in numberings if entry.moment > attempt.start]
    return [entry.number for entry in newest_at_start + since if entry.release == attempt.release]


def _may_be_overtaken(history, attempt):
    """Kopf keeps the order of one object's events only, so a successor can be heard of before this attempt."""
    own = attempt.workload
    return any(
        other.attempts[0].start > attempt.start and other.attempts[0].time < attempt.time + _ONE_DELIVERY_SECONDS
        for other in history.workloads.values()
        if (other.kind, other.namespace, other.name) == (own.kind, own.namespace, own.name) and other is not own
    )


def _looks_like_a_return(attempt, binding, moment):
    """While it awaited its revision, a slow controller numbered the template before it, and two edits followed."""
    workload = attempt.workload
    late = any(each.release != attempt.release and attempt.start < each.moment < moment for each in workload.numberings)
    return "revision" not in binding and late and workload.generations.get(binding["generation"] + 2, math.inf) < moment


def _check_automatic(history, workload, cases, undisturbed):
    subject, present = f"{workload.namespace}/{workload.name}", workload.attempts[-1]
    for attempt in workload.attempts:
        records = [case.record for case in cases if case.meant is attempt]
        # One that somebody deleted may be made again.
        if any(later.created < earlier.deleted for earlier, later in pairwise(records)):
            yield Violation("automatic record doubled", subject, f"{attempt} has {[entry.name for entry in records]}")
        if undisturbed and not records and not _may_be_overtaken(history, attempt):
            yield Violation("automatic record missing", subject, f"{attempt} has none")
    covered = (
        present in one_rollout(case.bound or case.meant) or case.record.status.get("reason") == "GenerationPassed"
        for case in cases
        if case.record.exists
    )
    if present.end == math.inf and not any(covered):
        yield Violation("automatic record missing", subject, f"the present attempt {present} has none")
