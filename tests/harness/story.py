"""A Deployment and a record to tell stories with, for table tests of the rules. Times are seconds after START."""

from dataclasses import dataclass, field

from release_observer.api.record import Record
from release_observer.evaluation.evaluate import evaluate
from release_observer.evaluation.verdict import Evidence
from release_observer.workloads.kinds import project_revision, project_workload, take_snapshot
from release_observer.workloads.pods import project_pod
from release_observer.workloads.templates import template_digest
from tests.harness.namespace import merged
from tests.harness.scenes import at, stamp
from tests.invariants import check_status, check_transition

REVISION = "deployment.kubernetes.io/revision"


def template(tag):
    """`green+1` is green with a restart stamp."""
    tag, _, restart = tag.partition("+")
    stamps = {"annotations": {"kubectl.kubernetes.io/restartedAt": restart}} if restart else {}
    containers = [{"name": "app", "image": f"app:{tag}"}]
    return {"metadata": {"labels": {"app": "web"}, **stamps}, "spec": {"containers": containers}}


def owned_by(kind, name, uid):
    return [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": True}]


def pod_of(replica_set, index, *, ready_since, restarts=0):
    metadata = replica_set["metadata"]
    ready = [{"type": "Ready", "status": "True", "lastTransitionTime": ready_since}] if ready_since else []
    return {
        "metadata": {
            "name": f"{metadata['name']}-{index}",
            "uid": f"{metadata['uid']}-{index}",
            "resourceVersion": "100",
            "creationTimestamp": metadata["creationTimestamp"],
            "ownerReferences": owned_by("ReplicaSet", metadata["name"], metadata["uid"]),
        },
        "spec": replica_set["spec"]["template"]["spec"],
        "status": {"conditions": ready, "containerStatuses": [{"name": "app", "restartCount": restarts}]},
    }


def snapshot_of(deployment, replica_sets, pods, now):
    revisions = filter(None, map(project_revision, replica_sets))
    return take_snapshot(project_workload("Deployment", deployment), revisions, map(project_pod, pods), now)


class Observed:
    """A record that goes through JSON and the invariants after each evaluation, as it does through the API server."""

    def __init__(self, created, spec):
        """`proof=True` in the spec leaves settleSeconds unset, for the automatic proof."""
        automatic = spec.pop("proof", False)
        metadata = {"name": "r", "namespace": "shop", "uid": "r", "resourceVersion": "1", "generation": 1}
        spec = merged({"target": {"name": "web"}, "owner": "on-call", "settleSeconds": 0}, spec)
        if automatic:
            del spec["settleSeconds"]
        self.body = {"metadata": {**metadata, "creationTimestamp": created}, "spec": spec, "status": {}}
        self.wake_at = None

    @property
    def record(self):
        return Record.model_validate(self.body)

    @property
    def status(self):
        return self.body["status"]

    def edit(self, **spec):
        self.body["spec"] = merged(self.body["spec"], spec)
        self.body["metadata"]["generation"] += 1

    def look(self, evidence, now):
        """Returns "Phase/Reason"."""
        outcome = evaluate(self.record, evidence, now)
        before, self.body["status"], self.wake_at = self.status, outcome.status.to_json(), outcome.wake_at
        check_status(self.body)
        check_transition(before, self.status)
        assert evaluate(self.record, evidence, now).status.to_json() == self.status, "a second look would write again"
        return f"{self.status['phase']}/{self.status['reason']}"


@dataclass
class Set:
    """A ReplicaSet and its Pods."""

    number: int
    created: int
    pods: int = 0
    ready: int = 0
    ready_since: int = 0
    restarts: int = 0
    history: str = ""


@dataclass
class Story:
    """Blue has served two Pods as revision 1 since long before START."""

    tag: str = "blue"
    uid: str = "web-uid"
    generation: int = 1
    # The Deployment's resourceVersion. Every Pod has 100.
    version: int = 1
    observed: bool = True
    replicas: int = 2
    paused: bool = False
    deleting: bool = False
    deadline: int = 600
    annotations: dict = field(default_factory=dict)
    # The Progressing condition as (reason, the tag whose ReplicaSet it names, time).
    progressing: tuple | None = None
    sets: dict = field(default_factory=lambda: {"blue": Set(1, -1000, 2, 2, -1000)})

    def edit(self, **changes):
        self.generation += 1
        vars(self).update(changes)
        return self

    def begin(self, tag, time=0):
        """The template changes, and the controller numbers it and starts one Pod."""
        self.edit(tag=tag)
        number = max(entry.number for entry in self.sets.values()) + 1
        earlier = self.sets.get(tag)
        self.sets[tag] = Set(
            number, earlier.created if earlier else time, 1, history=str(earlier.number) if earlier else ""
        )
        return self

    def finish(self, time=1):
        for tag, entry in self.sets.items():
            entry.pods = entry.ready = self.replicas if tag == self.tag else 0
            entry.ready_since = time
        return self

    def pinned(self, created=0, **spec):
        intent = {"generation": self.generation, "templateDigest": template_digest(template(self.tag))}
        return Observed(stamp(created), merged({"target": {"uid": self.uid}, "intent": intent}, spec))

    def by_image(self, tag, created=0, **spec):
        return Observed(stamp(created), {"intent": {"images": [{"container": "app", "image": f"app:{tag}"}]}, **spec})

    def look(self, record, time, **evidence):
        return record.look(Evidence(self.snapshot(time), **evidence), at(time))

    def snapshot(self, time):
        return snapshot_of(self.deployment(), self.replica_sets(), self.pods(), at(time))

    def deployment(self):
        current = self.sets.get(self.tag)
        conditions = []
        if self.progressing:
            reason, tag, time = self.progressing
            message = f'ReplicaSet "web-{tag}" is in some state.'
            conditions = [{"type": "Progressing", "reason": reason, "message": message, "lastUpdateTime": stamp(time)}]
        return {
            "metadata": {
                "name": "web",
                "namespace": "shop",
                "uid": self.uid,
                "generation": self.generation,
                "resourceVersion": str(self.version),
                "annotations": {REVISION: str(max(entry.number for entry in self.sets.values())), **self.annotations},
                **({"deletionTimestamp": stamp(0)} if self.deleting else {}),
            },
            "spec": {
                "replicas": self.replicas,
                "paused": self.paused,
                "progressDeadlineSeconds": self.deadline,
                "selector": {"matchLabels": {"app": "web"}},
                "strategy": {"type": "RollingUpdate"},
                "template": template(self.tag),
            },
            "status": {
                "observedGeneration": self.generation - (not self.observed),
                "replicas": sum(entry.pods for entry in self.sets.values()),
                "updatedReplicas": current.pods if current else 0,
                "availableReplicas": sum(entry.ready for entry in self.sets.values()),
                "conditions": conditions,
            },
        }

    def replica_sets(self):
        return [
            {
                "metadata": {
                    "name": f"web-{tag}",
                    "namespace": "shop",
                    "uid": f"{tag}-uid",
                    "generation": 1,
                    "creationTimestamp": stamp(entry.created),
                    "annotations": {REVISION: str(entry.number), f"{REVISION}-history": entry.history},
                    "ownerReferences": owned_by("Deployment", "web", self.uid),
                },
                "spec": {"replicas": entry.pods, "template": template(tag)},
                "status": {"observedGeneration": 1, "replicas": entry.pods, "availableReplicas": entry.ready},
            }
            for tag, entry in self.sets.items()
        ]

    def pods(self):
        return [
            pod_of(
                body,
                index,
                ready_since=stamp(entry.ready_since) if index < entry.ready else None,
                restarts=entry.restarts,
            )
            for body, entry in zip(self.replica_sets(), self.sets.values(), strict=True)
            for index in range(entry.pods)
        ]
