"""What really happened, from a gapless log of every write. It uses nothing of the operator's.

Every template carries a release id, and its Pods inherit it. So whether a release ran is read from the Pods alone,
without the counters, conditions and revision numbers that the operator has to rely on.
"""

import math
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.invariants import check_status, check_transition, conditions

RELEASE = "example.com/release"
KINDS = ("Deployment", "StatefulSet", "DaemonSet")

# A DaemonSet's controller may not have heard of a node that joined this shortly before a release.
_NEWCOMER_SECONDS = 2


class Event(NamedTuple):
    # etcd's revision, which orders the writes of all kinds. Every "moment" below is one of these.
    version: int
    time: float
    kind: str
    deleted: bool
    body: dict


@dataclass
class Completion:
    """A stretch in which every active Pod was of the attempt's release, and enough of them were ready."""

    start: int
    time: float
    end: float = math.inf
    end_time: float = math.inf


@dataclass(eq=False)
class Attempt:
    """One template, from the write that brought it until the write that took it away."""

    workload: "Workload"
    release: str
    image: str
    generation: int
    start: int
    time: float
    end: float = math.inf
    completions: list = field(default_factory=list)
    # The first moment at which it had run: it was complete, but for a DaemonSet's new and dead nodes.
    ran: float = math.inf

    def __repr__(self):
        completed = [completion.start for completion in self.completions[:3]]
        return f"<{self.release} from generation {self.generation}, {self.start}..{self.end}, complete at {completed}>"

    @property
    def complete(self):
        return bool(self.completions) and self.completions[-1].end == math.inf


class Numbering(NamedTuple):
    moment: int
    time: float
    release: str
    number: int


class Pod(NamedTuple):
    release: str
    node: str | None
    active: bool
    ready: bool
    # When it last became ready, or stopped being so. One that is deleted while unready goes on being waited for.
    since: float


class Node(NamedTuple):
    dead: bool
    # When it joined or came back.
    since: float


@dataclass(eq=False)
class Workload:
    kind: str
    namespace: str
    name: str
    desired: int | None = None
    deleted: float = math.inf
    attempts: list = field(default_factory=list)
    # When each generation was written.
    generations: dict = field(default_factory=dict)
    # Those that ask for no replica.
    zeroes: set = field(default_factory=set)
    numberings: list = field(default_factory=list)
    # When the controller began to report an exceeded deadline, each time.
    deadline_reports: list = field(default_factory=list)
    deadline_exceeded: bool = False
    # By UID, those that have not finished.
    pods: dict = field(default_factory=dict)
    # (from, until) of each time for which a Pod was unready or terminating, or a rollout changed no Pod.
    standstills: list = field(default_factory=list)
    moved: float = 0
    # When a Pod lost readiness by itself.
    flaps: list = field(default_factory=list)
    # (release, from, until) of each time for which a Pod was ready without a break, and is no longer.
    runs: list = field(default_factory=list)

    def waits(self):
        """The standstills, with those that have not ended."""
        ongoing = [pod.since for pod in self.pods.values() if not pod.ready]
        ongoing += [] if self.attempts[-1].complete else [self.moved]
        return [*self.standstills, *((since, math.inf) for since in ongoing)]

    def longest_run(self, release, until):
        """The most seconds for which a Pod of the release had been ready by then."""
        ongoing = ((pod.release, pod.since, math.inf) for pod in self.pods.values() if pod.ready)
        return max((min(end, until) - start for of, start, end in (*self.runs, *ongoing) if of == release), default=0)

    def attempt_at(self, generation):
        return next(attempt for attempt in reversed(self.attempts) if attempt.generation <= generation)


@dataclass(eq=False)
class Record:
    """A ReleaseObservation or a ReleaseSet."""

    namespace: str
    name: str
    spec: dict
    created: int
    time: float
    status: dict = field(default_factory=dict)
    # (moment, status), wherever the phase, the reason, the binding, RolloutComplete or Stable changed.
    changes: list = field(default_factory=list)
    deleted: float = math.inf
    labels: dict = field(default_factory=dict)

    @property
    def exists(self):
        return self.deleted == math.inf


class History:
    def __init__(self, events):
        self.workloads = {}
        self.records = {}
        self.sets = {}
        self.broken_invariants = []
        self.deleted_revisions = {}
        self.events = 0
        # By kind, the writes to Services and Ingresses, and to the Deployments that they lead to.
        self.objects = {"Service": [], "Ingress": [], "Deployment": []}
        # Of each write to a record or a set.
        self.times = {}
        self._nodes = {}
        self._owners = {}
        self._numbers = defaultdict(int)
        readers = {"Node": self._read_node, "Pod": self._read_pod, "ReleaseObservation": self._read_record}
        readers["ReleaseSet"] = self._read_set
        readers |= dict.fromkeys(KINDS, self._read_workload)
        readers |= dict.fromkeys(("ReplicaSet", "ControllerRevision"), self._read_revision)
        for event in events:
            self.events += 1
            if event.kind in self.objects:
                self.objects[event.kind].append(event)
            if event.kind in readers:
                readers[event.kind](event, event.body["metadata"])

    def _read_workload(self, event, metadata):
        spec, uid, generation = event.body["spec"], metadata["uid"], metadata["generation"]
        if uid not in self.workloads:
            self._owners[uid] = self.workloads[uid] = Workload(event.kind, metadata["namespace"], metadata["name"])
        workload, release = self.workloads[uid], _release_of(spec["template"])
        assert generation <= len(workload.generations) + 1, f"the log has a gap before {metadata}"
        workload.generations.setdefault(generation, event.version)
        workload.desired = spec.get("replicas")
        if workload.desired == 0:
            workload.zeroes.add(generation)
        if event.deleted or "deletionTimestamp" in metadata:
            workload.deleted = workload.attempts[-1].end = min(workload.deleted, event.version)
        elif not workload.attempts or workload.attempts[-1].release != release:
            image = spec["template"]["spec"]["containers"][0]["image"]
            if workload.attempts:
                workload.attempts[-1].end = event.version
                _note_movement(workload, event)
                _end_completion(workload.attempts[-1], event)
            workload.moved = event.time
            workload.attempts.append(Attempt(workload, release, image, generation, event.version, event.time))
        reasons = [condition.get("reason") for condition in event.body.get("status", {}).get("conditions", ())]
        exceeded = "ProgressDeadlineExceeded" in reasons
        if exceeded and not workload.deadline_exceeded:
            workload.deadline_reports.append(event.version)
        workload.deadline_exceeded = exceeded
        self._take_stock(workload, event)

    def _read_node(self, event, metadata):
        before, dead = self._nodes.get(metadata["name"]), is_dead(event.body)
        if event.deleted:
            del self._nodes[metadata["name"]]
        elif before is None or before.dead != dead:
            self._nodes[metadata["name"]] = Node(dead, event.time)
        for workload in self.workloads.values():
            if workload.kind == "DaemonSet" and workload.deleted == math.inf:
                self._take_stock(workload, event)

    def _read_revision(self, event, metadata):
        body, workload = event.body, self._owner_of(metadata)
        if workload is None:
            return
        self._owners[metadata["uid"]] = workload
        if event.deleted:
            self.deleted_revisions[metadata["uid"]] = event.version
        number = body.get("revision") or int(metadata["annotations"]["deployment.kubernetes.io/revision"])
        if number != self._numbers[metadata["uid"]]:
            self._numbers[metadata["uid"]] = number
            template = body.get("data", body)["spec"]["template"]
            workload.numberings.append(Numbering(event.version, event.time, _release_of(template), number))

    def _read_pod(self, event, metadata):
        workload = self._owner_of(metadata)
        if workload is None:
            return
        body, before = event.body, workload.pods.pop(metadata["uid"], None)
        active = is_active(body)
        pod = Pod(_release_of(body), body["spec"].get("nodeName"), active, active and is_ready(body), event.time)
        gone = event.deleted or body["status"].get("phase") in ("Succeeded", "Failed")
        if before and not gone and before.ready == pod.ready:
            pod = pod._replace(since=before.since)
            if before.active != pod.active:
                _note_movement(workload, event)
        elif before or not gone:
            _note_movement(workload, event)
            if before and not before.ready:
                workload.standstills.append((before.since, event.time))
            if before and before.ready:
                workload.runs.append((before.release, before.since, event.time))
            if before and before.ready and pod.active and conditions(body["status"])["ContainersReady"] == "False":
                workload.flaps.append(event.time)
        if not gone:
            workload.pods[metadata["uid"]] = pod
        self._take_stock(workload, event)

    def _read_record(self, event, metadata):
        body, uid = event.body, metadata["uid"]
        if uid not in self.records:
            self.records[uid] = Record(metadata["namespace"], metadata["name"], body["spec"], event.version, event.time)
        record, status = self.records[uid], body["status"]
        self.times[event.version], record.labels = event.time, metadata.get("labels", {})
        try:
            check_status(body)
            check_transition(record.status, status)
        except AssertionError as error:
            self.broken_invariants.append((record, traceback.extract_tb(error.__traceback__)[-1].line))
        if _gist(status) != _gist(record.status):
            record.changes.append((event.version, status))
        record.status, record.deleted = status, event.version if event.deleted else math.inf

    def _read_set(self, event, metadata):
        new = Record(metadata["namespace"], metadata["name"], event.body["spec"], event.version, event.time)
        release_set, status = self.sets.setdefault(metadata["uid"], new), event.body["status"]
        if "phase" in status and status != release_set.status:
            release_set.changes.append((event.version, status))
        self.times[event.version], release_set.status = event.time, status

    def _take_stock(self, workload, event):
        attempt, pods = workload.attempts[-1], [pod for pod in workload.pods.values() if pod.active]
        alone = attempt.end == math.inf and all(pod.release == attempt.release for pod in pods)
        if workload.kind == "DaemonSet":
            served = {pod.node for pod in pods if pod.ready}
            waiting = [node for name, node in self._nodes.items() if name not in served]
            ran = served and all(node.dead or node.since > attempt.time - _NEWCOMER_SECONDS for node in waiting)
            complete = served == self._nodes.keys() and not any(node.dead for node in self._nodes.values())
        else:
            ran = complete = sum(pod.ready for pod in pods) >= workload.desired > 0
        if alone and ran:
            attempt.ran = min(attempt.ran, event.version)
        if alone and complete and not attempt.complete:
            attempt.completions.append(Completion(event.version, event.time))
        elif attempt.complete and not (alone and complete):
            _end_completion(attempt, event)
            workload.moved = event.time

    def _owner_of(self, metadata):
        return next((self._owners.get(owner["uid"]) for owner in metadata.get("ownerReferences", ())), None)


def is_active(pod):
    return "deletionTimestamp" not in pod["metadata"] and pod["status"].get("phase") not in ("Succeeded", "Failed")


def is_ready(pod):
    return conditions(pod["status"]).get("Ready") == "True"


def is_dead(node):
    return conditions(node["status"]).get("Ready") != "True"


def _note_movement(workload, event):
    if not workload.attempts[-1].complete:
        workload.standstills.append((workload.moved, event.time))
    workload.moved = event.time


def _end_completion(attempt, event):
    if attempt.complete:
        attempt.completions[-1].end, attempt.completions[-1].end_time = event.version, event.time


def _release_of(template):
    return template["metadata"]["annotations"][RELEASE]


def _gist(status):
    held = conditions(status)
    return [*map(status.get, ("phase", "reason", "binding")), *map(held.get, ("RolloutComplete", "Stable"))]
