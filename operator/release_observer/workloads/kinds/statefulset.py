"""StatefulSets, which replace their Pods one by one, from the highest ordinal down."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from release_observer.documents import Json
from release_observer.workloads.kind import Kind, RevisionSource
from release_observer.workloads.kinds.common import (
    Adapter,
    common_fields,
    is_steady,
    newest_match,
    next_change,
    split_pods,
    waits_for_deletion,
)
from release_observer.workloads.objects import Revision, Workload
from release_observer.workloads.pods import Pod
from release_observer.workloads.resources import CONTROLLER_REVISIONS, Resource
from release_observer.workloads.revisions import project_controller_revision
from release_observer.workloads.snapshot import Snapshot, available_time, is_available

_IDLE = timedelta(seconds=10)


def project(body: Json) -> Workload:
    spec, status = body["spec"], body.get("status", {})
    return Workload(
        **common_fields(KIND, body),
        desired=spec["replicas"],
        total=status.get("replicas", 0),
        updated=status.get("updatedReplicas", 0),
        available=status.get("availableReplicas", 0),
        strategy=spec["updateStrategy"]["type"],
        partition=(spec["updateStrategy"].get("rollingUpdate") or {}).get("partition", 0),
        first_ordinal=(spec.get("ordinals") or {}).get("start", 0),
        ordered=spec.get("podManagementPolicy") != "Parallel",
        revision_marker=status.get("updateRevision"),
        completed_revision=status.get("currentRevision"),
    )


def snapshot(workload: Workload, revisions: Sequence[Revision], pods: Sequence[Pod], now: datetime) -> Snapshot:
    named = next((revision for revision in revisions if revision.name == workload.revision_marker), None)
    current = named if workload.observed and named else newest_match(workload, revisions)
    if workload.observed and current and not named:
        # The controller can write a deleted StatefulSet's status to the one that took its name.
        workload = replace(workload, observed_generation=workload.generation - 1)
    mine, old = split_pods((pod for pod in pods if pod.owner_uid == workload.uid), current)

    def position(pod: Pod) -> int:
        ordinal = pod.name.rpartition("-")[2]
        return int(ordinal) - workload.first_ordinal if ordinal.isdecimal() else -1

    if workload.strategy == "OnDelete":
        withheld = list(old)
        hold = "OnDelete" if waits_for_deletion(workload, mine, old, now) else None
    else:
        withheld = [pod for pod in old if 0 <= position(pod) < min(workload.partition, workload.desired)]
        canaries = sum(
            workload.partition <= position(pod) < workload.desired and is_steady(pod, workload, now) for pod in mine
        )
        hold = "Partitioned" if withheld and canaries >= workload.desired - workload.partition else None
    serving = sum(0 <= position(pod) < workload.desired and is_available(pod, workload, now) for pod in mine)
    # The controller counts a Pod that was scaled away until it is gone, which on a dead node is never.
    leaving = sum(pod.terminating and not 0 <= position(pod) < workload.desired for pod in (*mine, *old))
    # In order, the controller waits for an unready Pod before it replaces any, even that one.
    broken = (pod for pod in old if pod.active and pod.ready_since is None and pod not in withheld)
    idle_at = None if workload.ordered else _idle_time(workload, current, mine, old)
    stuck = workload.ordered or (idle_at is not None and idle_at <= now)
    moments = (next_change(workload, mine, now), None if stuck else idle_at)
    return Snapshot(
        time=now,
        workload=workload,
        revisions=tuple(revisions),
        current=current,
        pods=mine,
        old_pods=old,
        complete=current is not None
        and _counters_agree(workload, leaving)
        and serving == workload.desired
        and not any(pod.active for pod in old),
        hold=hold,
        withholding=bool(withheld),
        # With OnDelete the controller never notes that a revision is complete.
        reports_unfinished=workload.strategy != "OnDelete"
        and workload.completed_revision not in (None, workload.revision_marker),
        stale_pod=next(broken, None) if stuck and workload.observed and current else None,
        changes_at=min(filter(None, moments), default=None),
    )


def _idle_time(
    workload: Workload, current: Revision | None, mine: Sequence[Pod], old: Sequence[Pod]
) -> datetime | None:
    """When it is plain that the controller of a Parallel StatefulSet leaves a broken Pod, as 1.35.0 to 1.35.3 do."""
    available = [available_time(pod, workload) for pod in mine]
    waits_for_others = (
        None in available or not all(pod.active for pod in old) or len(mine) + len(old) < workload.desired
    )
    if current is None or waits_for_others or all(pod.ready_since for pod in old):
        return None
    return max(filter(None, (current.created, workload.template_time, *available))) + _IDLE


def _counters_agree(workload: Workload, leaving: int) -> bool:
    counts = (workload.total, workload.updated, workload.available)
    return workload.observed and not workload.deleting and all(0 <= n - workload.desired <= leaving for n in counts)


def _project_revision(body: Json, owner: Json) -> Revision:
    return project_controller_revision(body, owner, pod_label=body["metadata"]["name"])


KIND = Kind(
    resource=Resource("apps", "v1", "statefulsets", "StatefulSet"),
    short_names=("sts",),
    revisions=RevisionSource(CONTROLLER_REVISIONS),
    ordinal_names=True,
)
ADAPTER = Adapter(KIND, project, snapshot, _project_revision)
