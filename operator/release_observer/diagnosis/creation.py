"""Gates that keep Pods, or a ReplicaSet, from being created.

Conditions and Events outlive the attempt that caused them, and belong to no revision. So each is checked twice: that it
is recent enough to be this attempt's, and that what it failed to create is still missing.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from release_observer.api.base import whole_second
from release_observer.api.phases import BlockerKind
from release_observer.api.status import Blocker
from release_observer.diagnosis.findings import Clock, Finding, unchanged
from release_observer.diagnosis.observations import Observations
from release_observer.diagnosis.quota.hints import is_exceeded, quota_hint
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.workloads.objects import Revision, WarningEvent
from release_observer.workloads.snapshot import Snapshot

# How long before its binding a record's attempt is taken to have begun, where nothing else dates it.
_LEAD = timedelta(seconds=5)
# Events have whole seconds. One from the second in which the attempt began may be the previous attempt's, and counts
# only if the new attempt has still created nothing after this long.
_DOUBT = timedelta(seconds=2)
_MISSING_POD = re.compile(r"(?:\(combined from similar events\): )?[Cc]reate (?:Claim \S+ for )?Pod (\S+-(\d{1,10})) ")

_classify = lru_cache(maxsize=512)(classify_refusal)


def find_refusal(observations: Observations, previous: Sequence[Blocker], clock: Clock) -> Finding | None:
    """The gate that last refused this attempt's Pod or ReplicaSet. The server reports only one at a time."""
    snapshot, current = observations.snapshot, observations.snapshot.current
    source = f"{snapshot.workload.key.kind}/{snapshot.workload.key.name}"
    # The revision that creates the Pods, unless the workload itself does.
    creator = current if snapshot.workload.kind.has_replica_sets else None
    if creator:
        source = f"{creator.kind}/{creator.name}"
    before = next((blocker for blocker in previous if _is_refusal(blocker, source)), None)
    if current is None:
        evidence = _replica_set_refused(observations, before, clock)
    elif snapshot.awaits_number:
        # What a reused revision reports before it has its new number is about the earlier attempt.
        evidence = None
    elif creator:
        evidence = _reported_by_replica_set(observations, current, before)
    else:
        evidence = _reported_by_event(observations, current, before, clock)
    if evidence is None:
        return None
    if isinstance(evidence, Blocker):
        finding = replace(unchanged(evidence), vague=False)
    else:
        prefix = creator.name if creator else snapshot.workload.key.name
        finding = replace(_classify(_without_random_names(evidence, prefix)), object=source)
    if finding.kind == BlockerKind.RESOURCE_QUOTA and is_exceeded(finding.message):
        # A terminating Pod is charged to the quota until its grace period ends.
        deadlines = [pod.deletion_deadline for pod in snapshot.old_pods if pod.deletion_deadline and not pod.finished]
        draining = bool(deadlines) and not clock.reached(max(deadlines))
        return replace(finding, hint=quota_hint(finding.message, snapshot, draining=draining))
    return finding


def attempt_start(observations: Observations, revision: Revision) -> datetime:
    """When the attempt began: at its revision's creation, unless the revision may have been used before."""
    others = [other for other in observations.snapshot.revisions if other is not revision]
    fresh = revision.number == 1 or (
        any(other.number == revision.number - 1 for other in others)
        and all(other.created < revision.created for other in others)
    )
    if fresh and not revision.former_numbers:
        return revision.created
    return max(revision.created, whole_second(observations.bound_time) - _LEAD)


def _is_refusal(blocker: Blocker, source: str) -> bool:
    return blocker.active and blocker.object == source and blocker.kind != BlockerKind.CONTROLLER_SILENT


def _without_random_names(text: str, prefix: str) -> str:
    """Masks the Pod's name, which webhooks quote and which is new at every retry."""
    return re.sub(rf"({re.escape((prefix + '-')[:58])})[bcdfghjklmnpqrstvwxz2456789]{{5}}(?![\w-])", r"\1*", text)


def _latest(observations: Observations, uid: str, reason: str, since: datetime) -> WarningEvent | None:
    events = (e for e in observations.warnings if e.object_uid == uid and e.reason == reason and e.last_time >= since)
    return max(events, key=lambda event: (event.last_time, event.sequence), default=None)


def _newest_pod(snapshot: Snapshot) -> datetime | None:
    return max((pod.created for pod in snapshot.pods), default=None)


def _nothing_created_since(snapshot: Snapshot, moment: datetime) -> bool:
    newest = _newest_pod(snapshot)
    return newest is None or newest <= moment


def _reported_by_replica_set(
    observations: Observations, current: Revision, before: Blocker | None
) -> str | Blocker | None:
    snapshot, failure = observations.snapshot, current.create_failure
    if max(current.total, sum(pod.active for pod in snapshot.pods)) >= current.desired:
        return None
    if failure is None or not current.observed:
        # The condition is dropped by any sync that attempts nothing, and is out of date until the next one.
        return before if before and _nothing_created_since(snapshot, before.last_seen_time) else None
    # The condition keeps the first error of an unbroken run of them. Events have the later ones, until they expire.
    began = failure.time or attempt_start(observations, current)
    if event := _latest(observations, current.uid, "FailedCreate", began):
        return event.message
    return before if before and before.last_seen_time >= began else failure.message


def _replica_set_refused(observations: Observations, before: Blocker | None, clock: Clock) -> str | Blocker | None:
    workload = observations.snapshot.workload
    if not workload.kind.has_replica_sets or workload.observed:
        return None
    report = workload.progressing
    if report and report.reason != "ReplicaSetCreateError":
        report = None
    bound = whole_second(observations.bound_time)
    # A refused generation is never observed. If only this one is outstanding, the refusal can be of no other.
    alone = workload.generation == workload.observed_generation + 1
    certain = alone and report is not None
    since = (report.time or bound) if report and certain else bound - _LEAD
    if event := _latest(observations, workload.uid, "ReplicaSetCreateError", since):
        time, message = event.last_time, event.message
    elif before:
        return before
    elif report and (report.time or bound) >= since:
        time, message = report.time or bound, report.message
    else:
        return None
    return message if certain or before or (alone and time > bound) or clock.reached(bound + _DOUBT) else None


def _reported_by_event(
    observations: Observations, current: Revision, before: Blocker | None, clock: Clock
) -> str | Blocker | None:
    """The refusal of a Pod that the workload creates itself, which only an Event reports."""
    snapshot = observations.snapshot
    if not _has_vacancy(snapshot):
        return None
    start = attempt_start(observations, current)
    event = _latest(observations, snapshot.workload.uid, "FailedCreate", start)
    if event is None or not _still_unmet(event, snapshot, known=before is not None):
        expired = event is None and before is not None and _nothing_created_since(snapshot, before.last_seen_time)
        return before if expired else None
    if before or current.number == 1:
        return event.message
    # Nothing dates the reuse of a revision, and a lagging controller may have retried the previous template since.
    began = start if start == current.created else whole_second(observations.bound_time)
    newest = _newest_pod(snapshot)
    if newest and not snapshot.workload.kind.ordinal_names and event.last_time <= min(newest, began) + _DOUBT:
        # The previous attempt's last Event can be dated after this one's first Pod. A gate will refuse again.
        return None
    if start == current.created and event.last_time > start:
        return event.message
    return event.message if snapshot.workload.observed and clock.reached(began + _DOUBT) else None


def _has_vacancy(snapshot: Snapshot) -> bool:
    """Whether the controller would create a Pod now."""
    workload = snapshot.workload
    if workload.kind.runs_to_completion and workload.paused:
        return False
    new = [pod for pod in snapshot.pods if not pod.finished]
    if len(new) + sum(not pod.finished for pod in snapshot.old_pods) < workload.desired:
        return True
    surging = sum(not snapshot.is_available(pod) for pod in new)
    return snapshot.hold is None and len(new) < workload.desired and surging < workload.max_surge


def _still_unmet(event: WarningEvent, snapshot: Snapshot, *, known: bool) -> bool:
    workload = snapshot.workload
    if workload.kind.ordinal_names and (wanted := _MISSING_POD.match(event.message)):
        expected = 0 <= int(wanted[2]) - workload.first_ordinal < workload.desired
        return expected and all(pod.name != wanted[1] for pod in (*snapshot.pods, *snapshot.old_pods))
    newest = _newest_pod(snapshot)
    # Within one second the order is not known. A gate that still refuses will say so again.
    return newest is None or newest < event.last_time or (known and newest == event.last_time)
