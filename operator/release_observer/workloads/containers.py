"""The projection of a Pod's containers, kept only for those that are unready or have crashed."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from release_observer.api.base import MAX_INT32
from release_observer.documents import Json
from release_observer.text import clean
from release_observer.workloads.node_clock import NodeClock
from release_observer.workloads.objects import find_condition, parse_time

_MAX_MESSAGE = 1024
_RESIZE_TAKES = timedelta(minutes=2)
_MIN_PATIENCE = 5
_MAX_READINESS_WINDOW = 120
_PULL_BACK_OFF = re.compile(r'Back-off pulling image "[^"]*"(?:: \w+: )?')
_RPC_ERROR = re.compile(r"rpc error: code = \w+ desc = ")
# The container did not end by itself: its node restarted, or the runtime lost it.
_LOST = ("Unknown", "ContainerStatusUnknown")
RESTARTING_ALL = "RestartingAllContainers"
# The runtime could not start the container's command.
START_ERRORS = ("StartError", "ContainerCannotRun")


@dataclass(frozen=True, slots=True)
class Exit:
    """How and when a container ended."""

    code: int
    reason: str
    # Why the runtime could not start it. What a container wrote itself can hold any secret, and is never kept.
    message: str
    time: datetime
    # For how long it had run.
    seconds: int = 0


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
    # Whether it has ended, and its own restartPolicy leaves it so.
    stays_down: bool = False
    # Its last exit and, for the moment that the kubelet shows both, the one before. Oldest first.
    exits: tuple[Exit, ...] = ()
    # For how many seconds after its start its own probes expect it to be unready.
    patience: int = 0
    # The part of that which the template grants outright: a startup probe's whole window, or an initial delay.
    startup_seconds: int = 0


def reported_containers(body: Json, clock: NodeClock, since: datetime) -> Iterator[ContainerStatus]:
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
            # After a node's restart it runs again, and its earlier success is no crash.
            ends = (end for end in _own_exits(body, entry, container, clock) if end.get("exitCode") or not may_finish)
            exits = tuple(_exit(end, clock, since) for end in ends)
            if exits or not entry.get("ready") or role == "init container":
                yield _container(entry, container, role, exits, clock, since)


def _exit(end: Json, clock: NodeClock, since: datetime) -> Exit:
    time, reason = clock.read(end.get("finishedAt")) or since, end.get("reason", "")
    started = time if reason in START_ERRORS else clock.read(end.get("startedAt")) or time
    message = message_of(end) if reason in START_ERRORS else ""
    return Exit(end.get("exitCode", 0), reason, message, time, max(int((time - started).total_seconds()), 0))


def _own_exits(body: Json, entry: Json, container: Json, clock: NodeClock) -> Iterator[Json]:
    """A container's terminations, without those that its node, a resize or another container brought about."""
    restarts_all = any(rule.get("action") == "RestartAllContainers" for rule in container.get("restartPolicyRules", ()))
    swept = (find_condition(body, "AllContainersRestarting") or {}).get("status") == "True"
    swept = swept or "deletionTimestamp" in body["metadata"]
    ends = [
        state["terminated"] for state in (entry.get("lastState"), entry.get("state")) if state and "terminated" in state
    ]
    for end in ends:
        reason = end.get("reason")
        bystander = reason == RESTARTING_ALL or (swept and reason != "OOMKilled" and end.get("exitCode") in (137, 143))
        if reason not in _LOST and (restarts_all or not bystander) and not _was_resized(body, end, clock):
            yield end


def _was_resized(body: Json, end: Json, clock: NodeClock) -> bool:
    """Whether the kubelet stopped the container to give it other resources."""
    writes = (entry for entry in body["metadata"].get("managedFields") or () if entry.get("subresource") == "resize")
    times = [parse_time(entry.get("time")) for entry in writes]
    if not times or end.get("reason") == "OOMKilled" or end.get("exitCode") not in (0, 137, 143):
        return False
    started, finished = clock.read(end.get("startedAt")), clock.read(end.get("finishedAt"))
    return any(time and started and finished and started <= time <= finished <= time + _RESIZE_TAKES for time in times)


def _container(
    entry: Json, container: Json, role: str, exits: tuple[Exit, ...], clock: NodeClock, since: datetime
) -> ContainerStatus:
    state = entry.get("state") or {}
    waiting, running = state.get("waiting") or {}, state.get("running")
    reason, message = waiting.get("reason", ""), _RPC_ERROR.sub("", message_of(waiting))
    if reason == "ImagePullBackOff":
        reason, message = "ErrImagePull", _PULL_BACK_OFF.sub("", message, count=1)
    elif reason == "PostStartHookError":
        # The kubelet's own text quotes the hook's output.
        message = "its postStart hook failed"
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
        stays_down="terminated" in state and container.get("restartPolicy") == "Never",
        exits=exits,
        patience=max(
            granted + (min(_probe_window(readiness), _MAX_READINESS_WINDOW) if readiness else 0), _MIN_PATIENCE
        ),
        startup_seconds=granted,
    )


def _probe_window(probe: Json) -> int:
    return int(probe.get("periodSeconds", 10) * probe.get("failureThreshold", 3))


def message_of(report: Json) -> str:
    """The report's message. It is redacted before it is cut, because half a credential is no longer known for one."""
    message = report.get("message")
    return clean(message, _MAX_MESSAGE) if message else ""
