"""DaemonSets, which run one Pod on each node."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from release_observer.documents import Json
from release_observer.workloads.kind import Kind, RevisionSource
from release_observer.workloads.kinds.common import (
    Adapter,
    common_fields,
    newest_match,
    next_change,
    pod_count,
    split_pods,
    waits_for_deletion,
)
from release_observer.workloads.objects import Revision, Workload
from release_observer.workloads.pods import Pod
from release_observer.workloads.resources import CONTROLLER_REVISIONS, Resource
from release_observer.workloads.revisions import project_controller_revision
from release_observer.workloads.snapshot import Snapshot, is_available

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


def project(body: Json) -> Workload:
    strategy, status = body["spec"]["updateStrategy"], body.get("status", {})
    rolling = strategy.get("rollingUpdate") or {}
    desired = status.get("desiredNumberScheduled", 0)
    return Workload(
        **common_fields(KIND, body),
        desired=desired,
        total=status.get("currentNumberScheduled", 0),
        updated=status.get("updatedNumberScheduled", 0),
        available=status.get("numberAvailable", 0),
        misscheduled=status.get("numberMisscheduled", 0),
        strategy=strategy["type"],
        max_surge=pod_count(rolling.get("maxSurge", 0), desired, round_up=True),
        max_unavailable=pod_count(rolling.get("maxUnavailable", 1), desired, round_up=True),
    )


def snapshot(workload: Workload, revisions: Sequence[Revision], pods: Sequence[Pod], now: datetime) -> Snapshot:
    revisions = _fold_twins(workload, revisions)
    current = newest_match(workload, revisions)
    mine, old = split_pods((pod for pod in pods if pod.owner_uid == workload.uid), current)
    # The counters speak for each node's oldest Pod alone, which during a surge is the old one.
    nodes_served = {pod.node for pod in mine if is_available(pod, workload, now)}
    # They include terminating Pods, so the Pod of a node that they have dropped could hide an eviction.
    overcounted = len({pod.node for pod in mine if pod.terminating and pod.ready_since} - nodes_served)
    wanted_nodes = len({pod.node for pod in (*mine, *old)}) - workload.misscheduled
    withholding = workload.strategy == "OnDelete" and bool(old)
    return Snapshot(
        time=now,
        workload=workload,
        revisions=tuple(revisions),
        current=current,
        pods=mine,
        old_pods=old,
        complete=current is not None
        and workload.reports_complete
        and min(len(nodes_served), wanted_nodes, workload.available - overcounted) >= workload.desired
        and not any(pod.active for pod in old),
        overcounted=overcounted,
        hold="OnDelete" if withholding and waits_for_deletion(workload, mine, old, now) else None,
        withholding=withholding,
        changes_at=next_change(workload, mine, now),
    )


def _project_revision(body: Json, owner: Json) -> Revision:
    metadata = body["metadata"]
    revision = project_controller_revision(body, owner, pod_label=metadata["labels"]["controller-revision-hash"])
    return replace(revision, template_generation=(metadata.get("annotations") or {}).get(_TEMPLATE_GENERATION))


def _fold_twins(workload: Workload, revisions: Sequence[Revision]) -> list[Revision]:
    """The controller compares templates byte by byte, so after an upgrade it writes the same one down again.

    It replaces no Pod for that, and so the first revision stands for both.
    """
    folded: list[Revision] = []
    for revision in revisions:
        if folded and _is_twin(workload, folded[-1], revision):
            folded[-1] = replace(folded[-1], template=revision.template, twins=(*folded[-1].twins, revision))
        else:
            folded.append(revision)
    return folded


def _is_twin(workload: Workload, first: Revision, later: Revision) -> bool:
    if later.number != first.number + len(first.twins) + 1:
        return False
    # An upgrade can add defaulted fields. A recreated DaemonSet counts its edits anew, and adopts the old revisions.
    unedited = (
        later.template_generation is not None
        and later.template_generation == first.template_generation
        and later.template.images == first.template.images
        and (workload.created or later.created) <= first.created < later.created
    )
    return unedited or later.template.same_as(first.template)


KIND = Kind(
    resource=Resource("apps", "v1", "daemonsets", "DaemonSet"),
    short_names=("ds",),
    revisions=RevisionSource(CONTROLLER_REVISIONS),
    one_pod_per_node=True,
)
ADAPTER = Adapter(KIND, project, snapshot, _project_revision)
