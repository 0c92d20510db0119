"""The slim projection of a Pod. One is kept for every Pod in the cluster, so a healthy one must stay small."""

import sys
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import lru_cache

from release_observer.documents import Json
from release_observer.workloads.containers import ContainerStatus, Exit, message_of, reported_containers
from release_observer.workloads.disruptions import disruption_of, eviction_message, is_own_use
from release_observer.workloads.node_clock import NO_SKEW, NodeClock, container_statuses
from release_observer.workloads.objects import controller_of, find_condition, parse_time, version_of
from release_observer.workloads.templates import containers_of

Pairs = tuple[tuple[str, str], ...]

_NOT_STARTED = ("ContainerCreating", "PodInitializing")


class Stage(Enum):
    """How far a Pod that is not ready has come."""

    UNSCHEDULED = auto()
    # It has a node, whose kubelet has not said a word about it.
    UNCLAIMED = auto()
    # Its volumes and sandbox are being set up.
    PREPARING = auto()
    STARTING = auto()
    # Its containers are ready, and the Pod is not: a readiness gate, or the node controller, says so.
    WITHHELD = auto()
    # Its node evicted or rejected it.
    FAILED = auto()
    # A container failed and will not be restarted, as in a Job, or with a restartPolicy of its own.
    EXITED = auto()
    FINALIZING = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Trouble:
    """Why a Pod is not ready, or not gone."""

    stage: Stage
    # When it entered that stage, as far as its conditions tell.
    since: datetime
    reason: str = ""
    message: str = ""
    # What the stage waits for: scheduling gates, the scheduler, readiness gates or finalizers.
    awaited: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    containers: tuple[ContainerStatus, ...] = ()
    # The resources that the Pod sets for all its containers together, such as "limits.memory".
    shared_resources: tuple[str, ...] = ()

    @property
    def lost_its_node(self) -> bool:
        """Whether the node controller has overruled a kubelet that last called the Pod ready."""
        return self.stage is Stage.WITHHELD and not self.awaited

    def lost_readiness(self, container: ContainerStatus) -> bool:
        """Whether the Pod has been ready during this run of the unready container."""
        return container.running_since is not None and container.running_since < self.since


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod:
    """Every time in it is on the API server's clock."""

    name: str
    uid: str
    version: int = field(compare=False)
    owner_uid: str
    owner_kind: str
    owner_name: str
    # The label controller-revision-hash.
    revision_label: str | None
    # The label pod-template-generation, which only a DaemonSet's Pods have.
    template_generation: int | None = None
    node: str | None
    created: datetime
    # When its grace period ends, if it is being deleted.
    deletion_deadline: datetime | None
    # Succeeded or Failed: it will never run again.
    finished: bool
    ready_since: datetime | None
    # If it is ready: when the last of its containers started, and since when it has been ready without a restart.
    started: datetime | None = None
    up_since: datetime | None = None
    # Set if its containers have been ready for longer than it has, as after a silence of its node.
    containers_since: datetime | None = None
    restarts: int
    # (container, image) from the spec, and (container, imageID) from the status.
    images: Pairs
    image_ids: Pairs
    trouble: Trouble | None = None
    # The container that crashed last and was then restarted. One that was lost with its node has not crashed.
    restarted: ContainerStatus | None = None
    # Why the cluster is ending it through no fault of the release: an eviction, a drain, preemption or its node.
    disruption: str | None = None
    # The kubelet evicted it for the memory or disk that it used itself.
    evicted_for_own_use: bool = False
    # How far its node's clock is ahead. The times of the kubelet's Events still include it.
    clock_skew: timedelta = NO_SKEW

    @property
    def terminating(self) -> bool:
        return self.deletion_deadline is not None and not self.finished

    @property
    def last_crash(self) -> Exit | None:
        return self.restarted.exits[-1] if self.restarted else None

    @property
    def own_exit(self) -> Exit | None:
        """The exit with which the Pod ended by itself, to be replaced and not restarted."""
        if self.trouble is None or self.trouble.stage is not Stage.EXITED or self.disruption:
            return None
        exits = (entry for container in self.trouble.containers for entry in container.exits)
        return max(exits, key=lambda entry: entry.time, default=None)

    @property
    def active(self) -> bool:
        return self.deletion_deadline is None and not self.finished


def project_pod(body: Json) -> Pod | None:
    """None for a Pod that no workload controls."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    owner = controller_of(metadata)
    if owner is None:
        return None
    clock, ready = NodeClock(body), find_condition(body, "Ready") or {}
    is_ready, since = ready.get("status") == "True", clock.transition(ready) or clock.created
    containers, labels = container_statuses(status), metadata.get("labels") or {}
    label, generation = labels.get("controller-revision-hash"), labels.get("pod-template-generation", "")
    restarts = sum(container.get("restartCount", 0) for container in containers)
    deadline = parse_time(metadata.get("deletionTimestamp"))
    own_use = status.get("reason") == "Evicted" and is_own_use(eviction_message(body))
    started = _last_start(containers, clock) if is_ready else None
    return Pod(
        name=metadata["name"],
        uid=metadata["uid"],
        version=version_of(metadata),
        owner_uid=sys.intern(owner["uid"]),
        owner_kind=sys.intern(owner["kind"]),
        owner_name=sys.intern(owner["name"]),
        revision_label=label and sys.intern(label),
        template_generation=int(generation) if generation.isdecimal() else None,
        node=spec.get("nodeName") and sys.intern(spec["nodeName"]),
        created=clock.created,
        deletion_deadline=deadline,
        finished=status.get("phase") in ("Succeeded", "Failed"),
        ready_since=since if is_ready else None,
        started=started,
        up_since=clock.at_latest(max(since, started or since)) if is_ready else None,
        containers_since=_containers_since(body, ready, clock) if is_ready else None,
        restarts=restarts,
        images=_shared(tuple((container["name"], container.get("image", "")) for container in containers_of(spec))),
        image_ids=_shared(tuple((entry["name"], entry["imageID"]) for entry in containers if entry.get("imageID"))),
        trouble=None if is_ready and deadline is None else _trouble(body, clock, since),
        restarted=_last_restarted(body, clock, since) if restarts else None,
        disruption=None if own_use else disruption_of(body),
        evicted_for_own_use=own_use,
        clock_skew=clock.skew,
    )


def _containers_since(body: Json, ready: Json, clock: NodeClock) -> datetime | None:
    text = (find_condition(body, "ContainersReady") or {}).get("lastTransitionTime")
    return clock.read(text) if text and text < (ready.get("lastTransitionTime") or "") else None


def _last_restarted(body: Json, clock: NodeClock, since: datetime) -> ContainerStatus | None:
    crashed = (container for container in reported_containers(body, clock, since) if container.exits)
    return max(crashed, key=lambda container: container.exits[-1].time, default=None)


def _last_start(containers: list[Json], clock: NodeClock) -> datetime | None:
    states = ((container.get("state") or {}).get("running") or {} for container in containers)
    return clock.read(max((state.get("startedAt") or "" for state in states), default=None))


@lru_cache(maxsize=4096)
def _shared(pairs: Pairs) -> Pairs:
    return pairs


def _trouble(body: Json, clock: NodeClock, since: datetime) -> Trouble | None:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    resources = spec.get("resources") or {}
    shared = tuple(f"{side}.{name}" for side in ("requests", "limits") for name in resources.get(side) or ())
    restartable = spec.get("restartPolicy", "Always") == "Always"
    # A Job deletes its Pods when it gives up, and their containers still say why.
    leaving = restartable and "deletionTimestamp" in metadata
    if leaving and metadata.get("finalizers"):
        return Trouble(stage=Stage.FINALIZING, since=since, awaited=tuple(metadata["finalizers"]))
    if status.get("phase") == "Failed" and status.get("reason"):
        since = clock.transition(find_condition(body, "DisruptionTarget")) or since
        message = message_of({"message": eviction_message(body)})
        return Trouble(
            stage=Stage.FAILED, since=since, reason=status["reason"], message=message, shared_resources=shared
        )
    # A Pod that is meant to serve ends by itself only if its containers have a restartPolicy of their own.
    ended = status.get("phase") in (("Failed", "Succeeded") if restartable else ("Failed",))
    if leaving or (status.get("phase") == "Succeeded" and not ended):
        return None
    if not spec.get("nodeName"):
        return _unscheduled(body, since)
    if not container_statuses(status) and not ended:
        scheduled = parse_time((find_condition(body, "PodScheduled") or {}).get("lastTransitionTime"))
        return Trouble(stage=Stage.UNCLAIMED, since=min(scheduled or since, clock.last_write))
    # Ready may have been False for longer, because of a readiness gate or a silent node.
    since = max(since, clock.transition(find_condition(body, "ContainersReady")) or since)
    containers = tuple(reported_containers(body, clock, since))
    if ended:
        return Trouble(stage=Stage.EXITED, since=since, containers=containers, shared_resources=shared)
    if all(container.ready for container in containers):
        # In a Job, a container that has done its work leaves the Pod unready.
        return _withheld(body, clock, since) if restartable else None
    has_sandbox = (find_condition(body, "PodReadyToStartContainers") or {}).get("status") == "True"
    untouched = all(container.reason in _NOT_STARTED and not container.exits for container in containers)
    stage = Stage.PREPARING if untouched and not has_sandbox else Stage.STARTING
    return Trouble(stage=stage, since=since, containers=containers, shared_resources=shared)


def _withheld(body: Json, clock: NodeClock, since: datetime) -> Trouble:
    passed = {entry["type"] for entry in body["status"].get("conditions") or () if entry["status"] == "True"}
    gates = (gate["conditionType"] for gate in body["spec"].get("readinessGates") or ())
    if awaited := tuple(gate for gate in gates if gate not in passed):
        return Trouble(stage=Stage.WITHHELD, since=since, awaited=awaited)
    # The node controller wrote this time, so the node's skew is not in it.
    overruled = parse_time((find_condition(body, "Ready") or {}).get("lastTransitionTime")) or since
    return Trouble(stage=Stage.WITHHELD, since=max(min(overruled, clock.last_write), clock.created))


def _unscheduled(body: Json, since: datetime) -> Trouble:
    spec, condition = body["spec"], find_condition(body, "PodScheduled") or {}
    gates = tuple(gate["name"] for gate in spec.get("schedulingGates") or ())
    reason = condition.get("reason", "")
    claims = (volume.get("persistentVolumeClaim") for volume in spec.get("volumes") or ())
    return Trouble(
        stage=Stage.UNSCHEDULED,
        since=since,
        # The condition keeps this reason after the last gate is removed, until the scheduler writes another.
        reason="SchedulingGated" if gates else "" if reason == "SchedulingGated" else reason,
        message=message_of(condition),
        awaited=gates or (spec.get("schedulerName", "default-scheduler"),),
        claims=tuple(claim["claimName"] for claim in claims if claim),
    )
