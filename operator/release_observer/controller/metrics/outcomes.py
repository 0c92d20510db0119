"""Counters and histograms of verdicts, failures and recoveries, taken as each status is written."""

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram

from release_observer.api.names import READ_ONLY_LABEL
from release_observer.api.phases import FINAL_PHASES
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.api.spec import WorkloadKind
from release_observer.history.failures import FailureCause, regression_in
from release_observer.history.figures import recoveries_in, rollout_seconds
from release_observer.history.releases import Release, is_adoption, releases_of
from release_observer.history.stored import StoredRecord, load_recent, without_repeats

_KINDS = get_args(WorkloadKind)
_ORIGINS = ("Declared", "Automatic")
_ROLLOUT_BUCKETS = (5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200)
_RECOVERY_BUCKETS = (60, 300, 600, 1800, 3600, 2 * 3600, 4 * 3600, 12 * 3600, 24 * 3600, 7 * 24 * 3600)


class OutcomeMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(f"relobs_{name}_total", description, labels, registry=registry)

        self._outcomes = counter(
            "outcomes",
            "Final verdicts, without rollouts that were over before their record.",
            "kind",
            "origin",
            "phase",
        )
        self._adoptions = counter(
            "adoptions", "Records that succeeded on a rollout that was over before they were created.", "kind", "origin"
        )
        self._regressions = counter("regressions", "Records whose condition Stable turned False.", "kind", "origin")
        self._failures = counter("failures", "Releases that failed, once each, by the first cause.", "kind", "cause")
        self._rollbacks = counter("rollbacks", "Releases that were rolled back, by any tool.", "kind")
        self._set_outcomes = counter("set_outcomes", "Final verdicts of release sets.", "phase")
        self._rollouts = Histogram(
            "relobs_rollout_duration_seconds",
            "From binding to a complete rollout, without pauses.",
            ["kind", "origin"],
            buckets=_ROLLOUT_BUCKETS,
            registry=registry,
        )
        self._recoveries = Histogram(
            "relobs_recovery_duration_seconds",
            "From a workload's first failure to its next successful attempt.",
            ["kind"],
            buckets=_RECOVERY_BUCKETS,
            registry=registry,
        )
        # A record that joins a release later can undo what was counted for a while, which must not count it again.
        self._counted: deque[tuple[str, str]] = deque(maxlen=1024)
        # increase() misses the first step of a series that appears with it.
        for kind, origin, phase in product(_KINDS, _ORIGINS, sorted(FINAL_PHASES)):
            self._outcomes.labels(kind, origin, phase)
            self._set_outcomes.labels(phase)
            for by_origin in (self._adoptions, self._regressions, self._rollouts):
                by_origin.labels(kind, origin)
        for kind, cause in product(_KINDS, FailureCause):
            self._failures.labels(kind, cause)
            self._rollbacks.labels(kind)
            self._recoveries.labels(kind)

    def count(self, before: Record, after: Record, siblings: Collection[StoredRecord]) -> None:
        """Takes a record before and after a write of its status, and all its workload's records after it."""
        if READ_ONLY_LABEL in after.metadata.labels:
            return
        kind, origin = after.spec.target.kind, after.spec.origin
        finished = after.status.final and not before.status.final
        regressed = regression_in(after) is not None and regression_in(before) is None
        if finished and is_adoption(after):
            self._adoptions.labels(kind, origin).inc()
        elif finished:
            self._outcomes.labels(kind, origin, after.status.phase).inc()
            if (seconds := rollout_seconds(after)) is not None:
                self._rollouts.labels(kind, origin).observe(seconds)
        if regressed:
            self._regressions.labels(kind, origin).inc()
        decided = after.spec.decision is not None and before.status.observed_generation != after.metadata.generation
        if decided:
            # The write that acknowledges a decision stands for the edit that made it.
            before = before.model_copy(update={"spec": before.spec.model_copy(update={"decision": None})})
        if not (finished or regressed or decided or _may_have_rolled_back(before, after, siblings)):
            return
        # Loading them all for each one's verdict would take the square of their number.
        uid = after.metadata.uid
        sample = without_repeats(each for each in siblings if each.uid != uid)
        sample += (each for each in siblings if each.uid == uid)
        others = [each for each in load_recent(sample) if each.metadata.uid != uid]
        self._count_releases(kind, releases_of([*others, before]), releases_of([*others, after]))

    def count_set(self, before: ReleaseSet, after: ReleaseSet) -> None:
        if after.status.final and not before.status.final:
            self._set_outcomes.labels(after.status.phase).inc()

    def _count_releases(self, kind: str, before: Sequence[Release], after: Sequence[Release]) -> None:
        """Counts what the write added to the workload's history."""
        for release in self._new("failure", filter(_has_ended_badly, before), filter(_has_ended_badly, after)):
            assert release.failure is not None
            self._failures.labels(kind, release.failure.cause).inc()
        earlier, later = ([release for release in each if release.rolled_back] for each in (before, after))
        self._rollbacks.labels(kind).inc(len(self._new("rollback", earlier, later)))
        seconds = {recovery.release: recovery.seconds for recovery in recoveries_in(after)}
        for release in self._new("recovery", (recovery.release for recovery in recoveries_in(before)), seconds):
            self._recoveries.labels(kind).observe(seconds[release])

    def _new(self, event: str, before: Iterable[Release], after: Iterable[Release]) -> list[Release]:
        known = {record.metadata.uid for release in before for record in release.records}
        new = []
        for release in after:
            uids = [record.metadata.uid for record in release.records]
            if not any(uid in known or (event, uid) in self._counted for uid in uids):
                self._counted.append((event, uids[0]))
                new.append(release)
        return new


def _has_ended_badly(release: Release) -> bool:
    """A counter cannot take back a stalled release that goes on to succeed."""
    return release.failure is not None and (release.rolled_back or release.failure.record.status.final)


def _may_have_rolled_back(before: Record, after: Record, siblings: Collection[StoredRecord]) -> bool:
    """Whether the write gave a revision number to a template that the workload has had before."""
    earlier, binding, change = before.status.binding, after.status.binding, after.status.change
    if binding is None or binding.revision is None or (earlier and earlier.revision):
        return False
    template = next((stored.template for stored in siblings if stored.uid == after.metadata.uid), None)
    return bool(change and change.rollback_to) or any(each.finished and each.template == template for each in siblings)
