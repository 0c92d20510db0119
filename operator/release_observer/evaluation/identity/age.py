"""Whether a revision, or its rollout, came before or after a record.

An eviction or a scale-up makes an old rollout's Pods young, so a young Pod never counts as a sign of a new rollout.
"""

from collections.abc import Container
from datetime import datetime, timedelta

from release_observer.api.record import Record
from release_observer.api.status import Baseline
from release_observer.workloads.objects import Revision, parse_time
from release_observer.workloads.pods import Pod, Stage
from release_observer.workloads.snapshot import Snapshot

# Tools create the record a moment after the workload, and a quick rollout can finish in between.
_CREATION_LAG = timedelta(seconds=5)
_PROMPT_FIRST_LOOK = timedelta(seconds=3)


def baseline_of(record: Record, snapshot: Snapshot) -> Baseline | None:
    baseline = record.status.baseline
    return baseline if baseline and baseline.uid == snapshot.workload.uid else None


def created_after(record: Record, revision: Revision, snapshot: Snapshot) -> bool:
    created = record.metadata.creation_timestamp
    if revision.created != created or baseline_of(record, snapshot):
        return revision.created > created
    # Within one second the timestamps cannot say. What a prompt first look already finds was there before the record.
    return record.status.phase is not None or snapshot.time > created + _PROMPT_FIRST_LOOK


def rolled_out_before(record: Record, snapshot: Snapshot, unready_nodes: Container[str]) -> bool:
    """Whether the present template's rollout must be taken to have ended before the record was made."""
    current, baseline = snapshot.current, baseline_of(record, snapshot)
    if current is None or snapshot.awaits_number:
        return False
    if baseline:
        # What the first look found decides, whatever has happened to the Pods since.
        return current.number <= baseline.revision
    horizon = record.metadata.creation_timestamp - _CREATION_LAG
    if _began_since(horizon, snapshot, current) or _is_unfinished(snapshot, current, unready_nodes):
        return False
    # Resuming a Deployment renews its report of completion, but leaves the ReplicaSet alone.
    reported, written = snapshot.completion_reported, _last_write(snapshot, current, "", "status")
    return reported is None or min(reported, written or reported) < horizon


def ended_just_before(record: Record, snapshot: Snapshot) -> bool:
    """Whether the rollout, however recent, is known at a record's first look to have been over before it."""
    current, created = snapshot.current, record.metadata.creation_timestamp
    if current is None or snapshot.awaits_number or record.status.phase is not None:
        return False
    if _began_since(created + timedelta(seconds=1), snapshot, current) or _is_unfinished(snapshot, current, ()):
        return False
    if (reported := snapshot.completion_reported) and reported != created:
        return reported < created
    # Within the record's own second, only the versions have an order.
    made = (created, int(record.metadata.resource_version))
    times = [time for pod in snapshot.pods if (time := snapshot.available_time(pod)) and (time, pod.version) < made]
    # A rollback can find its Pods still there, and they say nothing of when it ended.
    return 0 < snapshot.workload.desired <= len(times) and max(times) >= created - _CREATION_LAG


def only_its_report_is_new(record: Record, snapshot: Snapshot) -> bool:
    """Whether nothing but a Deployment's Progressing condition says that the rollout lasted until the record.

    Under evictions and scaling, a busy controller can go on for long without seeing all Pods ready at once.
    """
    current, horizon = snapshot.current, record.metadata.creation_timestamp - _CREATION_LAG
    if current is None or not snapshot.workload.kind.has_replica_sets or snapshot.workload.progressing is None:
        return False
    if current.uid not in snapshot.bodies or baseline_of(record, snapshot) or snapshot.awaits_number:
        return False
    if snapshot.old_pods or current.create_failure or snapshot.step or not snapshot.promoted:
        return False
    others = (_last_write(snapshot, other, "", "status") for other in snapshot.revisions if other is not current)
    replaced = max(filter(None, (*others, *(revision.created for revision in snapshot.revisions))))
    # A Pod that came after the old ones had gone is the weather's, unless it has been waited for for long.
    latest = max(replaced + _CREATION_LAG, horizon - _CREATION_LAG)
    awaited = (pod for pod in snapshot.pods if pod.active and pod.created <= latest)
    return replaced < horizon and not any((snapshot.available_time(pod) or horizon) >= horizon for pod in awaited)


def _began_since(horizon: datetime, snapshot: Snapshot, current: Revision) -> bool:
    moments: list[datetime | None] = [revision.created for revision in snapshot.revisions]
    if current.pod_label is not None:
        # A ControllerRevision is written again only when a rollback renumbers it.
        moments.append(_last_write(snapshot, current, ""))
    elif snapshot.workload.strategy == "Recreate" and snapshot.previous:
        # Its rollback may leave no report. It begins by scaling down a ReplicaSet that later scaling leaves alone.
        moments.append(_last_write(snapshot, snapshot.previous, ""))
    return any(moment and moment >= horizon for moment in moments)


def _last_write(snapshot: Snapshot, revision: Revision, *subresources: str) -> datetime | None:
    """On the API server's clock. Only a live read has it. The subresource "" is the object itself."""
    entries = snapshot.bodies.get(revision.uid, {}).get("metadata", {}).get("managedFields") or ()
    times = (entry.get("time", "") for entry in entries if entry.get("subresource", "") in subresources)
    return parse_time(max(times, default=None))


def _is_unfinished(snapshot: Snapshot, current: Revision, unready_nodes: Container[str]) -> bool:
    """Whether something proves that the rollout has never been complete."""
    in_place = snapshot.workload.kind.replaces_in_place
    old = [pod for pod in snapshot.old_pods if pod.active or (in_place and pod.terminating)]
    if any(pod.node not in unready_nodes for pod in old):
        return True
    if any(pod.node in unready_nodes for pod in snapshot.old_pods):
        # With maxUnreachable, that may be as complete as it gets.
        return False
    if snapshot.workload.kind.runs_to_completion:
        return snapshot.workload.ending is None
    first_pods = (pod for pod in snapshot.pods if pod.created <= current.created + _CREATION_LAG)
    return snapshot.reports_unfinished or any(map(_was_never_ready, first_pods))


def _was_never_ready(pod: Pod) -> bool:
    trouble = pod.trouble
    if not pod.active or pod.restarts or trouble is None or trouble.stage is Stage.WITHHELD:
        return False
    return not any(map(trouble.lost_readiness, trouble.containers))
