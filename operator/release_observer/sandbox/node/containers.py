"""The status that a kubelet would report for one container."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime

from release_observer.documents import Json
from release_observer.sandbox.node.controls import Behaviour, tag_of

_FIRST_BACK_OFF_SECONDS = 10
_LONGEST_BACK_OFF_SECONDS = 300
_PULL_ERROR_SECONDS = 2


@dataclass(frozen=True, slots=True)
class WarningEvent:
    """An Event that the node is to post about a Pod."""

    reason: str
    message: str
    field_path: str | None = None


@dataclass(slots=True)
class Moment:
    """One sync of a Pod: its inputs, and the warnings and timer that its containers ask for. Times are the node's."""

    pod: Json
    now: float
    # When the node first saw the Pod.
    start: float
    address: str
    warnings: list[WarningEvent] = field(default_factory=list)
    next_change: float | None = None

    def change_at(self, time: float) -> None:
        self.next_change = min(time, self.next_change or time)

    def is_older_than(self, seconds: float) -> bool:
        """Whether the node has had the Pod for that long. If not, the Pod is synced again when it has."""
        if self.now < self.start + seconds:
            self.change_at(self.start + seconds)
        return self.now >= self.start + seconds


def belongs_to_job(pod: Json) -> bool:
    return any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences") or ())


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Container:
    """Works out one container's next status from its previous one."""

    def __init__(self, moment: Moment, spec: Json, previous: Json, behaviour: Behaviour, *, init: bool) -> None:
        self._moment = moment
        self._previous = previous
        self._behaviour = behaviour
        self._init = init
        self._name: str = spec["name"]
        self._image: str = spec["image"]
        self._field_path = f"spec.{'initContainers' if init else 'containers'}{{{self._name}}}"
        self._restarts: int = previous.get("restartCount", 0)
        self._last_state: Json = previous.get("lastState", {})
        self._has_startup_probe = "startupProbe" in spec
        self._runs_to_completion = spec.get("restartPolicy") != "Always" and (init or belongs_to_job(moment.pod))
        # With `after60`, a container is healthy for a minute before its other words apply.
        self._words = behaviour.words if moment.is_older_than(behaviour.seconds("after")) else frozenset()

    def status(self) -> Json:
        words = self._words
        if "nopull" in words:
            return self._failing_pull()
        if "noconfig" in words:
            message = f'secret "{self._name}-config" not found'
            self._warn("Failed", f"Error: {message}")
            return self.waiting("CreateContainerConfigError", message)
        if "oom" in words:
            return self._crashing({"exitCode": 137, "reason": "OOMKilled"})
        if "crash" in words:
            return self._crashing({"exitCode": 1, "reason": "Error", "message": "simulated crash\n"})
        return self._started()

    def waiting(self, reason: str, message: str | None = None) -> Json:
        return {
            "name": self._name,
            "state": {"waiting": {"reason": reason, **({"message": message} if message else {})}},
            "lastState": self._last_state,
            "ready": False,
            "restartCount": self._restarts,
            "image": self._image,
            "imageID": "",
            "started": False,
        }

    def killed(self) -> Json:
        return self._created({"terminated": self._termination({"exitCode": 137, "reason": "Error"})})

    def _started(self) -> Json:
        state = self._previous.get("state", {})
        if state.get("terminated", {}).get("exitCode") == 0:
            return self._previous
        if state.get("waiting", {}).get("reason") == "CrashLoopBackOff":
            self._restarts += 1
        elif "running" in state and (self._behaviour.restarts > self._restarts or self._image_changed()):
            self._last_state = {"terminated": self._termination({"exitCode": 137, "reason": "Error"})}
            self._restarts, state = max(self._behaviour.restarts, self._restarts + 1), {}
        running = {"running": state.get("running") or {"startedAt": timestamp(self._moment.now)}}
        warm = self._moment.is_older_than(self._behaviour.slow_seconds)
        done = warm and not self._behaviour.held
        if self._has_startup_probe and not done and not (state.get("running") and self._previous.get("started")):
            self._fail_probe("Startup")
            return self._created(running)
        if "unready" in self._words:
            self._fail_probe("Readiness")
            return self._created(running, started=True)
        if not self._runs_to_completion:
            return self._created(running, started=True, ready=done)
        if not done or self._words != self._behaviour.words:
            return self._created(running, started=True, ready=not self._init)
        completed = {"terminated": self._termination({"exitCode": 0, "reason": "Completed"})}
        return self._created(completed, ready=self._init)

    def _image_changed(self) -> bool:
        return bool(self._previous["image"] != self._image)

    def _fail_probe(self, probe: str) -> None:
        address = f"{self._moment.address}:8080"
        refusal = f'Get "http://{address}/": dial tcp {address}: connect: connection refused'
        self._warn("Unhealthy", f"{probe} probe failed: {refusal}")

    def _failing_pull(self) -> Json:
        image, moment = self._image, self._moment
        error = f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": {image}: not found'
        self._warn("Failed", f'Failed to pull image "{image}": {error}')
        self._warn("Failed", "Error: ErrImagePull")
        attempt, failures = moment.start, 1
        while attempt + _back_off(failures) <= moment.now:
            attempt, failures = attempt + _back_off(failures), failures + 1
        if moment.now < attempt + _PULL_ERROR_SECONDS:
            moment.change_at(attempt + _PULL_ERROR_SECONDS)
            return self.waiting("ErrImagePull", error)
        moment.change_at(attempt + _back_off(failures))
        self._warn("Failed", "Error: ImagePullBackOff")
        return self.waiting("ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {error}')

    def _crashing(self, ending: Json) -> Json:
        moment, metadata = self._moment, self._moment.pod["metadata"]
        if moment.pod["spec"].get("restartPolicy") == "Never":
            return self._created({"terminated": self._termination(ending)})
        backing_off = self._previous.get("state", {}).get("waiting", {}).get("reason") == "CrashLoopBackOff"
        if not backing_off or moment.now >= self._next_restart():
            self._restarts += 1
            self._last_state = {"terminated": self._termination(ending)}
        moment.change_at(self._next_restart())
        pod = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        self._warn("BackOff", f"Back-off restarting failed container {self._name} in pod {pod}")
        minutes, seconds = divmod(_back_off(self._restarts), 60)
        delay = f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
        message = f"back-off {delay} restarting failed container={self._name} pod={pod}"
        return self._created({"waiting": {"reason": "CrashLoopBackOff", "message": message}})

    def _next_restart(self) -> float:
        finished = datetime.fromisoformat(self._last_state["terminated"]["finishedAt"])
        return finished.timestamp() + _back_off(self._restarts)

    def _created(self, state: Json, *, started: bool = False, ready: bool = False) -> Json:
        return {
            **self.waiting(""),
            "state": state,
            "ready": ready,
            "started": started,
            "imageID": _image_id(self._image),
            "containerID": self._container_id(),
        }

    def _termination(self, ending: Json) -> Json:
        now = timestamp(self._moment.now)
        started = self._previous.get("state", {}).get("running", {}).get("startedAt", now)
        return {**ending, "startedAt": started, "finishedAt": now, "containerID": self._container_id()}

    def _container_id(self) -> str:
        return "containerd://" + _digest(f"{self._moment.pod['metadata']['uid']}/{self._name}/{self._restarts}")

    def _warn(self, reason: str, message: str) -> None:
        self._moment.warnings.append(WarningEvent(reason, message, self._field_path))


def _back_off(failures: int) -> int:
    return min(_FIRST_BACK_OFF_SECONDS << min(max(failures - 1, 0), 8), _LONGEST_BACK_OFF_SECONDS)


def _image_id(image: str) -> str:
    name, _, digest = image.partition("@")
    return f"{name.removesuffix(':' + tag_of(image))}@{digest or 'sha256:' + _digest(image)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
