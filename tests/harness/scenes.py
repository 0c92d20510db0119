"""Scenes for the diagnosis, built from API JSON through the real projections. Times are seconds after START."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

from release_observer.api.base import format_time
from release_observer.diagnosis.blockers import describe, diagnose
from release_observer.diagnosis.observations import Observations
from release_observer.kube.resources import PODS
from release_observer.kube.shapes import projected_shape
from release_observer.workloads.kinds import project_revision, project_workload, take_snapshot
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import project_pod

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
_sequence = count()


def at(seconds):
    return START + timedelta(seconds=seconds)


def stamp(seconds):
    return format_time(at(seconds))


def waiting(reason, message=None, *, after=None, name="app"):
    state = {"waiting": {"reason": reason, "message": message}}
    return {"name": name, "state": state, "lastState": after or {}, "restartCount": int(bool(after))}


def running(since=0, *, ready=False, after=None, name="app"):
    state = {"running": {"startedAt": stamp(since)}}
    return {"name": name, "state": state, "ready": ready, "lastState": after or {}, "restartCount": int(bool(after))}


def ended(code, message=None, *, time=1, reason="Error", ran=0):
    times = {"startedAt": stamp(time - ran), "finishedAt": stamp(time)}
    return {"terminated": {"exitCode": code, "reason": reason, "message": message, **times}}


def crashing(code=1, message=None, *, name="app", **how):
    return waiting("CrashLoopBackOff", "back-off 10s restarting", after=ended(code, message, **how), name=name)


def stable(status):
    """The condition Stable of a status, or {}."""
    return next((entry for entry in status.get("conditions", ()) if entry["type"] == "Stable"), {})


def condition(kind, status, since=0, **more):
    return {"type": kind, "status": str(status), "lastTransitionTime": stamp(since), **more}


@dataclass
class Stage:
    """The workload `web`, whose revision `new` began to replace `old` at START. Change it, then `look`."""

    kind: str = "Deployment"
    replicas: int = 2
    spec: dict = field(default_factory=dict)
    container: dict = field(default_factory=dict)
    # For each revision: its number, when it was created, and a ReplicaSet's further JSON.
    revisions: dict = field(default_factory=lambda: {"old": (1, -1000), "new": (2, 0)})
    wanted: int = 1
    replica_set_status: dict = field(default_factory=dict)
    status: dict = field(default_factory=dict)
    generation: int = 2
    bound: float = 0
    unobserved_since: float | None = None
    pods: dict = field(default_factory=dict)
    warnings: list = field(default_factory=list)
    unready_nodes: dict = field(default_factory=dict)
    blockers: tuple = ()
    next_change: datetime | None = None

    def pod(
        self, name, *containers, of="new", created=0, ready_since=None, init=(), spec=None, metadata=None, **status
    ):
        """Add or replace a Pod. Without containers it is healthy."""
        containers = containers or (running(created, ready=True),)
        ready = all(entry.get("ready") for entry in containers)
        conditions = [condition("Ready", ready, created if ready_since is None else ready_since)]
        owner = self._owner("ReplicaSet", f"web-{of}") if self.kind == "Deployment" else self._owner(self.kind, "web")
        label = {"Deployment": None, "StatefulSet": f"web-{of}", "DaemonSet": of}[self.kind]
        self.pods[name] = {
            "metadata": {
                "name": name,
                "uid": f"{name}-of-{of}",
                "creationTimestamp": stamp(created),
                "labels": {"controller-revision-hash": label},
                "ownerReferences": [owner],
                **(metadata or {}),
            },
            "spec": {**self._template(of)["spec"], "nodeName": "node-1", **(spec or {})},
            "status": {"conditions": conditions, "containerStatuses": containers, "initContainerStatuses": init}
            | status,
        }
        return self

    def serving(self, number):
        """Healthy Pods of the old revision."""
        for index in range(number):
            name = f"web-{index}" if self.kind == "StatefulSet" else f"web-old-{index}"
            self.pod(name, of="old", created=-900, spec={"nodeName": f"node-{index}"})
        return self

    def warn(self, about, reason, message, time=1, *, first=None, container="app"):
        uid = self.pods[about]["metadata"]["uid"] if about in self.pods else f"uid-{about}"
        times = at(time if first is None else first), at(time)
        path = f"spec.containers{{{container}}}"
        self.warnings.append(WarningEvent("", about, uid, reason, message, *times, path, next(_sequence)))
        return self

    def refuse(self, message, time=0):
        """Set the new ReplicaSet's ReplicaFailure condition, or with None remove it."""
        failure = condition("ReplicaFailure", True, time, reason="FailedCreate", message=message)
        self.replica_set_status["conditions"] = [failure] if message else []
        return self

    def look(self, seconds):
        """Diagnose, check that a second look changes nothing, and describe the active blockers."""
        snapshot = self.snapshot(seconds)
        unobserved = None if self.unobserved_since is None else at(self.unobserved_since)
        scene = Observations(snapshot, at(self.bound), unobserved, self.warnings, self.unready_nodes)
        self.blockers, self.next_change = diagnose(scene, self.blockers)
        assert diagnose(scene, self.blockers)[0] == self.blockers
        assert self.next_change is None or self.next_change > snapshot.time
        return [describe(blocker) for blocker in self.blockers if blocker.active]

    def snapshot(self, seconds):
        workload = project_workload(self.kind, self.workload())
        revisions = [project_revision(self.revision(name, *facts)) for name, facts in self.revisions.items()]
        pods = list(map(project_pod, self.pods.values()))
        watched = [project_pod(as_watched(PODS, body)) for body in self.pods.values()]
        assert watched == pods, "kube/shapes.py lacks a field"
        return take_snapshot(workload, revisions, pods, at(seconds))

    def unchanged_at(self, seconds):
        before = self.blockers
        self.look(seconds)
        assert before
        assert self.blockers == before

    @property
    def first(self):
        return self.blockers[0]

    def _owner(self, kind, name):
        return {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}

    def _template(self, revision):
        container = {"name": "app", "image": f"registry.example/app:{revision}", **self.container}
        return {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}

    def workload(self):
        rolling = {"maxSurge": 1, "maxUnavailable": 0} if self.kind == "Deployment" else {}
        strategy = {"type": "RollingUpdate", "rollingUpdate": rolling}
        return {
            "metadata": {"name": "web", "namespace": "shop", "uid": "uid-web", "generation": self.generation},
            "spec": {
                "replicas": self.replicas,
                "selector": {"matchLabels": {"app": "web"}},
                "template": self._template("new"),
                "strategy": strategy,
                "updateStrategy": strategy,
                **self.spec,
            },
            "status": {
                "observedGeneration": self.generation,
                "updateRevision": "web-new",
                "desiredNumberScheduled": self.replicas,
                **self.status,
            },
        }

    def revision(self, name, number, created):
        metadata = {
            "name": f"web-{name}",
            "namespace": "shop",
            "uid": f"uid-web-{name}",
            "generation": 1,
            "creationTimestamp": stamp(created),
            "ownerReferences": [self._owner(self.kind, "web")],
            "labels": {"controller-revision-hash": name},
            "annotations": {"deployment.kubernetes.io/revision": str(number)},
        }
        spec = {"template": self._template(name)}
        if self.kind != "Deployment":
            return {"metadata": metadata, "revision": number, "data": {"spec": spec}}
        status = {"observedGeneration": 1, **(self.replica_set_status if name == "new" else {})}
        return {"metadata": metadata, "spec": {**spec, "replicas": self.wanted * (name == "new")}, "status": status}


def as_watched(resource, body):
    """What is left of the body when a watch has parsed it."""
    return projected_shape(resource).parse_event(json.dumps({"type": "ADDED", "object": body}).encode())["object"]
