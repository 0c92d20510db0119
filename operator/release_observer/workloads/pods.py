"""The slim projection of a Pod. One is kept for every Pod in the cluster, so a healthy one must stay small."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from functools import lru_cache

from release_observer.api.base import MAX_INT32
from release_observer.text import clean
from release_observer.workloads.objects import Json, controller_of, find_condition, parse_time, version_of
from release_observer.workloads.quantities import parse_quantity
from release_observer.workloads.templates import containers_of

Pairs = tuple[tuple[str, str], ...]

_MAX_MESSAGE = 1024
_MIN_PATIENCE = 5
_MAX_READINESS_WINDOW = 120
# Leaves room to add any number of seconds that a spec can hold.
_LATEST_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_NO_SKEW = timedelta()
# Two timestamps in whole seconds can differ by this much although their clocks agree.
_ROUNDING = timedelta(seconds=1)
_NOT_STARTED = ("ContainerCreating", "PodInitializing")
_PULL_BACK_OFF = re.compile(r'Back-off pulling image "[^"]*"(?:: \w+: )?')
_RPC_ERROR = re.compile(r"rpc error: code = \w+ desc = ")
# The container did not end by itself: its node restarted, or the runtime lost it.
_LOST = ("Unknown", "ContainerStatusUnknown")
RESTARTING_ALL = "RestartingAllContainers"
_NODE_SHUTDOWN = ("Terminated", "NodeShutdown", "Shutdown", "NodeLost", "Preempting")
_OVER_OWN_LIMIT = re.compile(r"exceeds the (?:total )?limit|exceeded its local ephemeral storage limit")
_OVER_REQUEST = re.compile(r"was using (\S+), request is (\S+), has larger consumption")
_SHORTAGE = re.compile(r"Threshold quantity: (\S+), available: (\S+)\.")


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
    # A container failed and will not be restarted, as in a Job.
    EXITED = auto()
    FINALIZING = auto()


@dataclass(frozen=True, slots=True)
class Exit:
    """How and when a container ended."""

    code: int
    reason: str
    message: str
    time: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class ContainerStatus:
    """A container that is unready or has been restarted, or an init container that has not succeeded."""

    name: str
    # "container", "init container" or "sidecar".
    role: str
    ready: bool = False
    # Why it is waiting, if it is. The reasons and texts that alternate during a back-off are folded into one.
    reason: str = ""
    message: str = ""
    running_since: datetime | None = None
    # Its last exit and, for the moment that the kubelet shows both, the one before. Oldest first.
    exits: tuple[Exit, ...] = ()
    # For how many seconds after its start its own probes expect it to be unready.
    patience: int = 0
    # The part of that which the template grants outright: a startup probe's whole window, or an initial delay.
    startup_seconds: int = 0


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
    restarts: int
    # (container, image) from the spec, and (container, imageID) from the status.
    images: Pairs
    image_ids: Pairs
    trouble: Trouble | None = None
    # The latest exit of a container that was then restarted, unless it was lost with its node.
    last_crash: Exit | None = None
    # Why the cluster is ending it through no fault of the release: an eviction, a drain, preemption or its node.
    disruption: str | None = None
    # The kubelet evicted it for the memory or disk that it used itself.
    evicted_for_own_use: bool = False
    # How far its node's clock is ahead. The times of the kubelet's Events still include it.
    clock_skew: timedelta = _NO_SKEW

    @property
    def terminating(self) -> bool:
        return self.deletion_deadline is not None and not self.finished

    @property
    def active(self) -> bool:
        return self.deletion_deadline is None and not self.finished


class _NodeClock:
    """Converts the times in a Pod's status, which its node wrote, to the API server's clock.

    The kubelet takes up a Pod just after it is scheduled, so the gap between those two times is the skew. A kubelet
    can also be late, so a clock counts as fast only if it wrote a time that had not come yet.
    """

    def __init__(self, body: Json) -> None:
        metadata, status = body["metadata"], body.get("status", {})
        self.created = datetime.fromisoformat(metadata["creationTimestamp"])
        writes = (entry.get("time", "") for entry in metadata.get("managedFields") or () if "subresource" in entry)
        self.last_write = max(parse_time(max(writes, default=None)) or _LATEST_TIME, self.created)
        self.skew = _NO_SKEW
        if started := _readable_time(status.get("startTime")):
            scheduled = self.transition(find_condition(body, "PodScheduled")) or self.created
            gap = started - scheduled
            if gap < -_ROUNDING or (gap > _ROUNDING and self._wrote_the_future(status)):
                self.skew = gap

    def read(self, text: str | None) -> datetime | None:
        """No time in a status can be before the Pod was created, or after the status was written."""
        moment = _readable_time(text)
        if moment is None:
            return None
        return self.created + min(max(moment - self.created - self.skew, _NO_SKEW), self.last_write - self.created)

    def transition(self, condition: Json | None) -> datetime | None:
        return self.read(condition.get("lastTransitionTime")) if condition else None

    def _wrote_the_future(self, status: Json) -> bool:
        times = [entry.get("lastTransitionTime") for entry in status.get("conditions") or ()]
        for entry in _container_statuses(status):
            for state in (*(entry.get("state") or {}).values(), *(entry.get("lastState") or {}).values()):
                times += (state.get("startedAt"), state.get("finishedAt"))
        latest = _readable_time(max(filter(None, (*times, status["startTime"]))))
        return latest is not None and latest > self.last_write + _ROUNDING


def _readable_time(text: str | None) -> datetime | None:
    """None also for the year 0, which Go accepts and Python does not."""
    return None if not text or text.startswith("0000") else datetime.fromisoformat(text)


def project_pod(body: Json) -> Pod | None:
    """None for a Pod that no workload controls."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    owner = controller_of(metadata)
    if owner is None:
        return None
    clock, ready = _NodeClock(body), find_condition(body, "Ready") or {}
    is_ready, since = ready.get("status") == "True", clock.transition(ready) or clock.created
    containers, labels = _container_statuses(status), metadata.get("labels") or {}
    label, generation = labels.get("controller-revision-hash"), labels.get("pod-template-generation", "")
    restarts = sum(container.get("restartCount", 0) for container in containers)
    deadline = parse_time(metadata.get("deletionTimestamp"))
    own_use = status.get("reason") == "Evicted" and is_own_use(status.get("message", ""))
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
        restarts=restarts,
        images=_shared(tuple((container["name"], container.get("image", "")) for container in containers_of(spec))),
        image_ids=_shared(tuple((entry["name"], entry["imageID"]) for entry in containers if entry.get("imageID"))),
        trouble=None if is_ready and deadline is None else _trouble(body, clock, since),
        last_crash=_last_crash(body, clock, since) if restarts else None,
        disruption=None if own_use else _disruption(body),
        evicted_for_own_use=own_use,
        clock_skew=clock.skew,
    )


@lru_cache(maxsize=4096)
def _shared(pairs: Pairs) -> Pairs:
    return pairs


def _container_statuses(status: Json) -> list[Json]:
    return [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]


def _disruption(body: Json) -> str | None:
    condition, reason = find_condition(body, "DisruptionTarget"), body.get("status", {}).get("reason")
    if condition and condition["status"] == "True":
        return sys.intern(condition.get("reason") or "DisruptionTarget")
    return sys.intern(reason) if reason == "Evicted" or reason in _NODE_SHUTDOWN else None


def is_own_use(eviction: str) -> bool:
    """Whether the Pod broke a limit of its own, or used so much beyond its requests that it explains the shortage.

    A node that is short reports every container above its request, even by a few kilobytes.
    """
    with suppress(ValueError):
        uses = _OVER_REQUEST.findall(eviction)
        excess = max((parse_quantity(used) - parse_quantity(asked) for used, asked in uses), default=0)
        shortage = _SHORTAGE.search(eviction)
        if excess > 0:
            return not shortage or excess >= parse_quantity(shortage[1]) - parse_quantity(shortage[2])
    return _OVER_OWN_LIMIT.search(eviction) is not None


def _last_crash(body: Json, clock: _NodeClock, since: datetime) -> Exit | None:
    exits = (entry for container in _reported_containers(body, clock, since) for entry in container.exits)
    return max(exits, key=lambda entry: entry.time, default=None)


def _trouble(body: Json, clock: _NodeClock, since: datetime) -> Trouble | None:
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
        message = _text(status)
        return Trouble(
            stage=Stage.FAILED, since=since, reason=status["reason"], message=message, shared_resources=shared
        )
    if leaving or status.get("phase") == "Succeeded":
        return None
    if not spec.get("nodeName"):
        return _unscheduled(body, since)
    if not _container_statuses(status) and status.get("phase") != "Failed":
        scheduled = parse_time((find_condition(body, "PodScheduled") or {}).get("lastTransitionTime"))
        return Trouble(stage=Stage.UNCLAIMED, since=min(scheduled or since, clock.last_write))
    # Ready may have been False for longer, because of a readiness gate or a silent node.
    since = max(since, clock.transition(find_condition(body, "ContainersReady")) or since)
    containers = tuple(_reported_containers(body, clock, since))
    if status.get("phase") == "Failed":
        return Trouble(stage=Stage.EXITED, since=since, containers=containers, shared_resources=shared)
    if all(container.ready for container in containers):
        # In a Job, a container that has done its work leaves the Pod unready.
        return _withheld(body, since) if restartable else None
    has_sandbox = (find_condition(body, "PodReadyToStartContainers") or {}).get("status") == "True"
    untouched = all(container.reason in _NOT_STARTED and not container.exits for container in containers)
    stage = Stage.PREPARING if untouched and not has_sandbox else Stage.STARTING
    return Trouble(stage=stage, since=since, containers=containers, shared_resources=shared)


def _withheld(body: Json, since: datetime) -> Trouble:
    passed = {entry["type"] for entry in body["status"].get("conditions") or () if entry["status"] == "True"}
    gates = (gate["conditionType"] for gate in body["spec"].get("readinessGates") or ())
    return Trouble(stage=Stage.WITHHELD, since=since, awaited=tuple(gate for gate in gates if gate not in passed))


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
        message=_text(condition),
        awaited=gates or (spec.get("schedulerName", "default-scheduler"),),
        claims=tuple(claim["claimName"] for claim in claims if claim),
    )


def _reported_containers(body: Json, clock: _NodeClock, since: datetime) -> Iterator[ContainerStatus]:
    """The containers that are unready or have crashed, without those that have run to a successful end."""
    spec = body["spec"]
    for declared, reported in (("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")):
        specs = {container["name"]: container for container in spec.get(declared) or ()}
        for entry in body["status"].get(reported) or ():
            container, role = specs.get(entry["name"], {}), "container"
            if declared == "initContainers":
                role = "sidecar" if container.get("restartPolicy") == "Always" else "init container"
            may_finish = role == "init container" or spec.get("restartPolicy", "Always") != "Always"
            if may_finish and ((entry.get("state") or {}).get("terminated") or {}).get("exitCode") == 0:
                continue
            exits = tuple(
                Exit(
                    end.get("exitCode", 0),
                    end.get("reason", ""),
                    _text(end),
                    clock.read(end.get("finishedAt")) or since,
                )
                for end in _own_exits(body, entry, container)
                # After a node's restart it runs again, and its earlier success is no crash.
                if end.get("exitCode") or not may_finish
            )
            if exits or not entry.get("ready") or role == "init container":
                yield _container(entry, container, role, exits, clock, since)


def _own_exits(body: Json, entry: Json, container: Json) -> Iterator[Json]:
    """A container's terminations, without those that its node or another container brought about."""
    restarts_all = any(rule.get("action") == "RestartAllContainers" for rule in container.get("restartPolicyRules", ()))
    swept = (find_condition(body, "AllContainersRestarting") or {}).get("status") == "True"
    swept = swept or "deletionTimestamp" in body["metadata"]
    ends = [
        state["terminated"] for state in (entry.get("lastState"), entry.get("state")) if state and "terminated" in state
    ]
    for end in ends:
        reason = end.get("reason")
        bystander = reason == RESTARTING_ALL or (swept and reason != "OOMKilled" and end.get("exitCode") in (137, 143))
        if reason not in _LOST and (restarts_all or not bystander):
            yield end


def _container(
    entry: Json, container: Json, role: str, exits: tuple[Exit, ...], clock: _NodeClock, since: datetime
) -> ContainerStatus:
    state = entry.get("state") or {}
    waiting, running = state.get("waiting") or {}, state.get("running")
    reason, message = waiting.get("reason", ""), _RPC_ERROR.sub("", _text(waiting))
    if reason == "ImagePullBackOff":
        reason, message = "ErrImagePull", _PULL_BACK_OFF.sub("", message, count=1)
    elif reason == "CrashLoopBackOff":
        message = ""
    elif reason == RESTARTING_ALL:
        reason, message = "PodInitializing", ""
    running_since = None if running is None else clock.read(running.get("startedAt")) or since
    startup, readiness = container.get("startupProbe"), container.get("readinessProbe")
    granted = startup.get("initialDelaySeconds", 0) + _probe_window(startup) if startup else 0
    if running_since and entry.get("started"):
        # Its startup probe had passed by the time that this status was written.
        granted = min(granted, int((clock.last_write - running_since).total_seconds()))
    granted = min(max(granted, (readiness or {}).get("initialDelaySeconds", 0)), MAX_INT32)
    return ContainerStatus(
        name=sys.intern(entry["name"]),
        role=role,
        ready=role != "init container" and bool(entry.get("ready")),
        reason=sys.intern(reason),
        message=message,
        running_since=running_since,
        exits=exits,
        patience=max(
            granted + (min(_probe_window(readiness), _MAX_READINESS_WINDOW) if readiness else 0), _MIN_PATIENCE
        ),
        startup_seconds=granted,
    )


def _probe_window(probe: Json) -> int:
    return int(probe.get("periodSeconds", 10) * probe.get("failureThreshold", 3))


def _text(report: Json) -> str:
    """Redacted before it is cut, because half a credential is no longer known for one."""
    message = report.get("message")
    return clean(message, _MAX_MESSAGE) if message else ""
