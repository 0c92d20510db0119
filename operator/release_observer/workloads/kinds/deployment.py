"""Deployments, whose revisions are ReplicaSets."""

from collections.abc import Sequence
from datetime import datetime

from release_observer.api.base import MAX_INT32
from release_observer.documents import Json
from release_observer.workloads.kind import Kind, RevisionSource
from release_observer.workloads.kinds.common import (
    Adapter,
    common_fields,
    next_change,
    pod_count,
    report_of,
    split_pods,
)
from release_observer.workloads.objects import Report, Revision, Workload, find_condition
from release_observer.workloads.pods import Pod
from release_observer.workloads.resources import REPLICA_SETS, Resource
from release_observer.workloads.revisions import REVISION_ANNOTATION, project_replica_set
from release_observer.workloads.snapshot import Snapshot, is_available

# A ReplicaSet's name is its Deployment's, cut to make room for a hash of up to ten characters.
_LONGEST_KEPT_NAME = 242
_PAUSE_REASONS = ("DeploymentPaused", "DeploymentResumed")


def project(body: Json) -> Workload:
    spec, status = body["spec"], body.get("status", {})
    rolling = spec["strategy"].get("rollingUpdate") or {}
    deadline = spec.get("progressDeadlineSeconds", MAX_INT32)
    return Workload(
        **common_fields(KIND, body),
        desired=spec["replicas"],
        total=status.get("replicas", 0),
        updated=status.get("updatedReplicas", 0),
        available=status.get("availableReplicas", 0),
        strategy=spec["strategy"]["type"],
        max_surge=pod_count(rolling.get("maxSurge", 0), spec["replicas"], round_up=True),
        max_unavailable=pod_count(rolling.get("maxUnavailable", "100%"), spec["replicas"], round_up=False),
        paused=spec.get("paused", False),
        progress_deadline_seconds=None if deadline == MAX_INT32 else deadline,
        progressing=report_of(find_condition(body, "Progressing")),
        revision_marker=(body["metadata"].get("annotations") or {}).get(REVISION_ANNOTATION),
    )


def snapshot(workload: Workload, revisions: Sequence[Revision], pods: Sequence[Pod], now: datetime) -> Snapshot:
    matches = (revision for revision in revisions if revision.template.same_as(workload.template))
    current = min(matches, key=lambda revision: (revision.created, revision.name), default=None)
    owners = {revision.uid for revision in revisions}
    mine, old = split_pods((pod for pod in pods if pod.owner_uid in owners or _outlived_owner(pod, workload)), current)
    report = workload.progressing
    about_current = report if report and current and f'ReplicaSet "{current.name}"' in report.message else None
    return Snapshot(
        time=now,
        workload=workload,
        revisions=tuple(revisions),
        current=current,
        pods=mine,
        old_pods=old,
        complete=_counters_agree(workload, current, revisions)
        and not any(pod.active for pod in old)
        and sum(pod.active for pod in mine) == workload.desired
        and all(is_available(pod, workload, now) for pod in mine if pod.active),
        hold="Paused" if workload.paused else None,
        withholding=workload.paused,
        hold_changed=_time_of(report, *_PAUSE_REASONS),
        deadline_exceeded=about_current if _time_of(about_current, "ProgressDeadlineExceeded") else None,
        completion_reported=_time_of(about_current, "NewReplicaSetAvailable"),
        # After a Recreate rollback, a report of completion goes on naming the previous ReplicaSet.
        reports_unfinished=report is not None and report.reason not in ("NewReplicaSetAvailable", *_PAUSE_REASONS),
        changes_at=next_change(workload, mine, now),
    )


def name_stem(name: str) -> str:
    """The part of a Deployment's name that all its ReplicaSets' names keep."""
    return name[:_LONGEST_KEPT_NAME]


def owner_stem(pod: Pod) -> str:
    return name_stem(pod.owner_name.rpartition("-")[0])


def _outlived_owner(pod: Pod, workload: Workload) -> bool:
    # With a short revisionHistoryLimit, a ReplicaSet is deleted while its Pods are still shutting down.
    return pod.terminating and pod.owner_kind == "ReplicaSet" and owner_stem(pod) == name_stem(workload.key.name)


def _counters_agree(workload: Workload, current: Revision | None, revisions: Sequence[Revision]) -> bool:
    return (
        current is not None
        and workload.reports_complete
        # After A, B, A a lagging view of the ReplicaSet still has the first number.
        and workload.revision_marker == str(current.number)
        and current.observed
        and current.desired == current.total == current.available == workload.desired
        and not any(other.desired or other.total for other in revisions if other is not current)
    )


def _time_of(report: Report | None, *reasons: str) -> datetime | None:
    return report.time if report and report.reason in reasons else None


KIND = Kind(
    resource=Resource("apps", "v1", "deployments", "Deployment"),
    short_names=("deploy",),
    revisions=RevisionSource(REPLICA_SETS),
)
ADAPTER = Adapter(KIND, project, snapshot, project_replica_set)
