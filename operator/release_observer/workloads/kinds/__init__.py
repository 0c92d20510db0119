"""The one place that branches on a workload's kind."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Protocol

from release_observer.workloads.kinds import daemonset, deployment, statefulset
from release_observer.workloads.objects import Json, Revision, Workload
from release_observer.workloads.pods import Pod
from release_observer.workloads.revisions import project_controller_revision, project_replica_set
from release_observer.workloads.snapshot import Snapshot


class Adapter(Protocol):
    def project(self, body: Json) -> Workload: ...

    def snapshot(
        self, workload: Workload, revisions: Sequence[Revision], pods: Sequence[Pod], now: datetime
    ) -> Snapshot: ...


_ADAPTERS: dict[str, Adapter] = {"Deployment": deployment, "StatefulSet": statefulset, "DaemonSet": daemonset}


def project_workload(kind: str, body: Json) -> Workload:
    return _ADAPTERS[kind].project(body)


def project_revision(body: Json) -> Revision | None:
    # Items of a list have no kind, but only a ControllerRevision has a number of its own.
    return project_controller_revision(body) if "revision" in body else project_replica_set(body)


def take_snapshot(workload: Workload, revisions: Iterable[Revision], pods: Iterable[Pod], now: datetime) -> Snapshot:
    """Revisions and Pods of other workloads are left out."""
    owned = (revision for revision in revisions if revision.workload_uid == workload.uid)
    ordered = sorted(owned, key=lambda revision: (revision.number, revision.name))
    return _ADAPTERS[workload.key.kind].snapshot(workload, ordered, list(pods), now)
