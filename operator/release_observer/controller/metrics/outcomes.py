"""Counts and durations, taken when a record's final verdict is written."""

import heapq
from collections import deque
from collections.abc import Collection, Hashable
from itertools import pairwise, product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram

from release_observer.api.phases import FINAL_PHASES, PAUSE_PHASES, ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.spec import WorkloadKind
from release_observer.api.status import Status
from release_observer.controller.metrics.attempts import Attempt, attempts_of
from release_observer.controller.metrics.facts import ADOPTED, Facts, facts_of
from release_observer.engine.cached_record import CachedRecord

_KINDS = get_args(WorkloadKind)
_ORIGINS = ("Declared", "Automatic")
_ROLLOUT_BUCKETS = (5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200)
_RECOVERY_BUCKETS = (60, 300, 600, 1800, 3600, 2 * 3600, 4 * 3600, 12 * 3600, 24 * 3600, 7 * 24 * 3600)
_BEFORE_BINDING_OR_AFTER_ROLLOUT = FINAL_PHASES | {Phase.PENDING, Phase.VERIFYING}
# Bounds the parsing that one verdict causes.
_HISTORY_SEARCHED = 50


class Outcomes:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._outcomes = Counter(
            "relobs_outcomes_total",
            "Final verdicts, without rollouts that were over before their record.",
            ["kind", "origin", "phase"],
            registry=registry,
        )
        self._adoptions = Counter(
            "relobs_adoptions_total",
            "Records that succeeded on a rollout that was over before they were created.",
            ["kind", "origin"],
            registry=registry,
        )
        self._rollouts = Histogram(
            "relobs_rollout_duration_seconds",
            "From binding to a complete rollout, without pauses.",
            ["kind", "origin"],
            buckets=_ROLLOUT_BUCKETS,
            registry=registry,
        )
        self._recoveries = Histogram(
            "relobs_recovery_duration_seconds",
            "From a workload's first Stalled, TimedOut or Rejected to its next successful attempt.",
            ["kind"],
            buckets=_RECOVERY_BUCKETS,
            registry=registry,
        )
        # The records of one attempt succeed moments apart, and end the same failure.
        self._recent_recoveries: deque[Hashable] = deque(maxlen=256)
        # increase() misses the first step of a series that appears with it.
        for kind, origin in product(_KINDS, _ORIGINS):
            self._adoptions.labels(kind, origin)
            self._rollouts.labels(kind, origin)
            self._recoveries.labels(kind)
            for phase in sorted(FINAL_PHASES):
                self._outcomes.labels(kind, origin, phase)

    def count(self, record: Record, siblings: Collection[CachedRecord]) -> None:
        """Takes a record that has just become final."""
        kind, origin, status = record.spec.target.kind, record.spec.origin, record.status
        if status.reason == ADOPTED:
            self._adoptions.labels(kind, origin).inc()
            return
        self._outcomes.labels(kind, origin, status.phase).inc()
        if (seconds := _rollout_seconds(status)) is not None:
            self._rollouts.labels(kind, origin).observe(seconds)
        if status.phase == Phase.SUCCEEDED:
            others = (item for item in siblings if item.uid != record.metadata.uid)
            recent = heapq.nlargest(_HISTORY_SEARCHED, others, key=lambda item: item.created)
            self._count_recovery(kind, facts_of(record), [facts_of(item.load()) for item in recent])

    def _count_recovery(self, kind: str, success: Facts, others: list[Facts]) -> None:
        since = _failing_since(success, others)
        failure = (success.workload_uid, since)
        if since is not None and failure not in self._recent_recoveries:
            self._recent_recoveries.append(failure)
            self._recoveries.labels(kind).observe(max(0, success.phase_since - since))


def _rollout_seconds(status: Status) -> float | None:
    """None unless the rollout was seen both under way and complete."""
    complete = status.condition(ConditionType.ROLLOUT_COMPLETE)
    if status.binding is None or complete is None or complete.status != "True" or complete.reason == ADOPTED:
        return None
    end = complete.last_transition_time
    steps = [(step, following) for step, following in pairwise(status.timeline) if step.time < end]
    if all(step.phase in _BEFORE_BINDING_OR_AFTER_ROLLOUT for step, _ in steps):
        return None
    paused = sum(
        (min(following.time, end) - step.time).total_seconds()
        for step, following in steps
        if step.phase in PAUSE_PHASES
    )
    return max(0, (end - status.binding.time).total_seconds() - paused)


def _failing_since(success: Facts, others: list[Facts]) -> float | None:
    """When the failure that this success ends began, or None if it ends none."""
    attempts = attempts_of([success, *(other for other in others if other.workload_uid == success.workload_uid)])
    own, *earlier = attempts
    if own.success_time is None:
        return None
    before_this_record = Attempt([record for record in own.records if record.phase_since < success.created])
    if before_this_record.records:
        earlier.append(before_this_record)
    last_good = max((attempt.success_time or 0 for attempt in earlier), default=0)
    failures = (record.first_failure for attempt in attempts for record in attempt.governing)
    return min((time for time in failures if time is not None and time > last_good), default=None)
