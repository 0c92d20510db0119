"""What the engine has seen of a workload's attempts, which the cluster forgets as soon as the next one begins."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from release_observer.diagnosis.readiness_losses import ReadinessLoss
from release_observer.workloads.objects import Workload, same_attempt, template_edited
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Attempt, Snapshot

# Long enough for a record that is created just after its release was replaced.
MEMORY = timedelta(seconds=60)
_MOST_ATTEMPTS = 32
_MOST_EVICTIONS = 16

TakeSnapshot = Callable[[Workload], Snapshot]


@dataclass(slots=True)
class _Span:
    """The attempt under way: the generations through which one template has been watched."""

    first_generation: int
    latest: Workload
    seen_to_begin: bool
    reported_complete: bool = False
    completed: Snapshot | None = None
    still_complete: bool = False

    def as_attempt(self, take: TakeSnapshot, *, replaced: bool = False, deleted: bool = False) -> Attempt:
        last = take(self.latest)
        return Attempt(
            first_generation=self.first_generation,
            last_generation=self.latest.generation,
            snapshot=self.completed or last,
            last_snapshot=last,
            reported_complete=self.reported_complete,
            seen_to_begin=self.seen_to_begin,
            replaced=replaced,
            deleted=deleted,
        )


@dataclass(slots=True)
class AttemptTracker:
    """Remembers one workload's recent attempts. It is told of every event, before the queue merges them."""

    # It outlives the records that saw the hold, since GitOps tools prune one before they create the next.
    hold_start: datetime | None = None
    # Pods that were evicted for their own use, or exited, and are gone. Some controllers delete them at once.
    evicted_pods: tuple[Pod, ...] = ()
    readiness_losses: tuple[ReadinessLoss, ...] = ()
    # When a Pod last came or went.
    last_turnover: datetime | None = None
    _span: _Span | None = None
    _ended: deque[tuple[datetime, Attempt]] | None = None
    # By a workload's UID, the generation up to which no record is wanted once the workload is gone.
    waived: dict[str, int] = field(default_factory=dict)

    def see(self, workload: Workload | None, take: TakeSnapshot, now: datetime, *, watched: bool) -> None:
        """`watched` is false for a state that was not delivered by a watch, so that earlier ones may be missing."""
        span = self._span
        if span is not None:
            before = span.latest
            if workload is None or workload.uid != before.uid or workload.deleting:
                # One write can both end a Job and delete it.
                if workload and workload.uid == before.uid and workload.ending:
                    span.latest = replace(workload, deleting=False)
                self._end(span.as_attempt(take, deleted=watched), now)
            elif template_edited(before, workload):
                # Across a gap the end of the attempt was not seen, so it may have finished.
                span.reported_complete |= not watched
                self._end(_cut_off(span.as_attempt(take, replaced=True), workload.template_version), now)
            elif workload.generation > before.generation and not same_attempt(before, workload):
                watched = False
                self._end(span.as_attempt(take), now)
            if workload is None or _hold_of(workload) != _hold_of(before):
                self.hold_start = None
        if workload is None or workload.deleting:
            return
        span = self._span = self._span or _Span(workload.generation, workload, seen_to_begin=watched)
        if workload.generation != span.latest.generation or not workload.reports_complete:
            span.still_complete = False
        span.latest = workload
        span.reported_complete |= workload.reports_complete
        if workload.reports_complete and not span.still_complete and (snapshot := take(workload)).complete:
            if snapshot.pods_postdate_template:
                span.completed, span.still_complete = snapshot, True
            self.hold_start = self.hold_start if snapshot.withholding else None

    def attempts(self, take: TakeSnapshot) -> list[Attempt]:
        return [*self.ended(), self._span.as_attempt(take)] if self._span else self.ended()

    def ended(self) -> list[Attempt]:
        return [attempt for _, attempt in self._ended or ()]

    def note_turnover(self, old: Pod | None, new: Pod | None, now: datetime) -> None:
        if not (old and new):
            self.last_turnover = now
        # Once a Pod is being deleted, its exit no longer shows whose doing it was.
        if old and ((old.evicted_for_own_use and not new) or (old.own_exit and not (new and new.own_exit))):
            self.evicted_pods = (*self.evicted_pods, old)[-_MOST_EVICTIONS:]

    def waive(self, uid: str, generation: int) -> None:
        self.waived[uid] = max(generation, self.waived.get(uid, 0))

    def forget_before(self, moment: datetime) -> bool:
        """Drop attempts that ended before then. Returns whether any remain."""
        while self._ended and self._ended[0][0] < moment:
            self._ended.popleft()
        self._ended = self._ended or None
        if self._ended is None:
            present = self._span.latest.uid if self._span else None
            self.waived = {uid: generation for uid, generation in self.waived.items() if uid == present}
        return self._ended is not None

    def _end(self, attempt: Attempt, now: datetime) -> None:
        self._ended = self._ended or deque(maxlen=_MOST_ATTEMPTS)
        self._ended.append((now, attempt))
        self._span = None


def _cut_off(attempt: Attempt, edit_version: int) -> Attempt:
    """The Pods' watch can be ahead of the workload's, and what they did after the edit completes nothing."""
    view = attempt.snapshot
    if view.workload.kind.revisions and any(pod.active and pod.version > edit_version for pod in view.pods):
        return replace(attempt, snapshot=replace(view, complete=False))
    return attempt


def _hold_of(workload: Workload) -> object:
    return workload.uid, workload.paused, workload.partition, workload.strategy
