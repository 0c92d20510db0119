"""The status that a kubelet would report for a Pod."""

from release_observer.documents import Json
from release_observer.sandbox.node.containers import Container, Moment, WarningEvent, belongs_to_job, timestamp
from release_observer.sandbox.node.controls import Behaviour, Controls
from release_observer.workloads.templates import containers_of

# From a range that is reserved for documentation, so that nothing answers there.
_HOST_ADDRESS = "192.0.2.1"
_EVICTION_DELAY_SECONDS = 2
# A real kubelet takes a moment too, in which a deleted Pod still shows why its Job gave up.
_JOB_STOP_SECONDS = 2
_LOW_MEMORY = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 51200Ki. "
_EVICTIONS = {
    "evicted": _LOW_MEMORY,
    "memoryhog": _LOW_MEMORY + "Container {} was using 2097152Ki, request is 100Mi, has larger consumption of memory. ",
    "diskhog": 'Container {} exceeded its local ephemeral storage limit "1Gi". ',
}
_SETUP_FAILURES = {
    "nomount": WarningEvent("FailedMount", 'MountVolume.SetUp failed for volume "config" : secret "config" not found'),
    "nosandbox": WarningEvent(
        "FailedCreatePodSandBox",
        "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox: "
        'plugin type="bridge" failed (add): failed to allocate for range 0: no IP addresses available in range set',
    ),
}


def pod_status(moment: Moment, controls: Controls) -> Json:
    """The fields of the status that the node owns. Warnings and the time of the next change are added to `moment`."""
    spec, previous = moment.pod["spec"], moment.pod["status"]
    known = {s["name"]: s for key in ("initContainerStatuses", "containerStatuses") for s in previous.get(key, ())}
    behaviours = _behaviours(moment.pod, controls)
    words = {word for behaviour in behaviours.values() for word in behaviour.words}

    def containers(key: str) -> list[Container]:
        return [
            Container(moment, c, known.get(c["name"], {}), behaviours[c["name"]], init=key == "initContainers")
            for c in spec.get(key, ())
        ]

    init, main = containers("initContainers"), containers("containers")
    moment.warnings += [warning for word, warning in _SETUP_FAILURES.items() if word in words]
    has_sandbox = not moment.warnings
    not_yet = "PodInitializing" if init else "ContainerCreating"

    init_statuses: list[Json] = []
    incomplete: list[str] = []
    for container, entry in zip(init, spec.get("initContainers", ()), strict=True):
        status = container.status() if has_sandbox and not incomplete else container.waiting(not_yet)
        init_statuses.append(status)
        if not status["started" if entry.get("restartPolicy") == "Always" else "ready"]:
            incomplete.append(entry["name"])
    statuses = [c.status() if has_sandbox and not incomplete else c.waiting(not_yet) for c in main]
    outcome: Json = {"phase": _phase(init_statuses, statuses)}

    disruption: list[Json] = []
    if evictions := [(word, name) for name, b in behaviours.items() for word in _EVICTIONS if word in b.words]:
        word, name = evictions[0]
        delay = behaviours[name].seconds("after")
        if moment.is_older_than(delay or _EVICTION_DELAY_SECONDS):
            message = _EVICTIONS[word].format(name)
            moment.warnings.append(WarningEvent("Evicted", message))
            statuses = [container.killed() for container in main]
            outcome = {"phase": "Failed", "reason": "Evicted", "message": message}
            # The kubelet calls it a disruption only when the node itself is short.
            if message.startswith(_LOW_MEMORY):
                cause = {"reason": "TerminationByKubelet", "message": message}
                since = timestamp(moment.now)
                disruption = [{"type": "DisruptionTarget", "status": "True", "lastTransitionTime": since, **cause}]
        elif not delay:
            statuses = [container.waiting(not_yet) for container in main]
            outcome = {"phase": "Pending"}

    sidecars = {entry["name"] for entry in spec.get("initContainers", ()) if entry.get("restartPolicy") == "Always"}
    serving = [*(status for status in init_statuses if status["name"] in sidecars), *statuses]
    unready = [status["name"] for status in serving if not status["ready"]]
    return {
        **outcome,
        "conditions": [*_conditions(moment, outcome["phase"], has_sandbox, incomplete, unready), *disruption],
        "hostIP": _HOST_ADDRESS,
        "hostIPs": [{"ip": _HOST_ADDRESS}],
        **({"podIP": moment.address, "podIPs": [{"ip": moment.address}]} if has_sandbox else {}),
        "startTime": previous.get("startTime") or timestamp(moment.start),
        **({"initContainerStatuses": init_statuses} if init else {}),
        "containerStatuses": statuses,
    }


def stop_seconds(pod: Json, controls: Controls) -> int:
    """How long a deleted Pod takes to stop. It is killed at the end of its grace period."""
    wanted = max(behaviour.seconds("stop") for behaviour in _behaviours(pod, controls).values())
    if belongs_to_job(pod):
        wanted = max(wanted, _JOB_STOP_SECONDS)
    return 0 if is_finished(pod) else min(wanted, int(pod["metadata"].get("deletionGracePeriodSeconds", 0)))


def is_finished(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def status_on_dead_node(pod: Json, now: float) -> Json:
    """What the node lifecycle controller does: only the Ready condition changes."""
    conditions = [
        {**condition, "status": "False", "lastTransitionTime": timestamp(now)}
        if (condition["type"], condition["status"]) == ("Ready", "True")
        else condition
        for condition in pod["status"].get("conditions", ())
    ]
    return {"conditions": conditions} if conditions else {}


def _behaviours(pod: Json, controls: Controls) -> dict[str, Behaviour]:
    name, annotations = pod["metadata"]["name"], pod["metadata"].get("annotations", {})
    return {c["name"]: controls.behaviour(name, annotations, c["name"], c["image"]) for c in containers_of(pod["spec"])}


def _phase(init_statuses: list[Json], statuses: list[Json]) -> str:
    def exit_code(status: Json) -> int | None:
        code: int | None = status["state"].get("terminated", {}).get("exitCode")
        return code

    if any(map(exit_code, init_statuses)):
        return "Failed"
    codes = [exit_code(status) for status in statuses]
    if None not in codes:
        return "Failed" if any(codes) else "Succeeded"
    return "Pending" if any("waiting" in s["state"] and not s["lastState"] for s in statuses) else "Running"


def _conditions(moment: Moment, phase: str, has_sandbox: bool, incomplete: list[str], unready: list[str]) -> list[Json]:
    previous = {condition["type"]: condition for condition in moment.pod["status"].get("conditions", ())}
    finished = {"Succeeded": {"reason": "PodCompleted"}, "Failed": {"reason": "PodFailed"}}.get(phase)
    not_ready = finished or _naming("ContainersNotReady", "unready", unready)
    # None where the condition holds, otherwise why it does not.
    problems: dict[str, Json | None] = {
        "PodReadyToStartContainers": None if has_sandbox and not finished else {},
        "Initialized": _naming("ContainersNotInitialized", "incomplete", incomplete),
        "Ready": not_ready or _closed_gates(moment.pod["spec"], previous),
        "ContainersReady": not_ready,
        "PodScheduled": None,
    }
    conditions = [condition for kind, condition in previous.items() if kind not in problems]
    for kind, problem in problems.items():
        status, before = str(problem is None), previous.get(kind, {})
        since = before.get("lastTransitionTime") if before.get("status") == status else None
        times = {"lastProbeTime": None, "lastTransitionTime": since or timestamp(moment.now)}
        conditions.append({"type": kind, "status": status, **times, **(problem or {})})
    return conditions


def _naming(reason: str, adjective: str, containers: list[str]) -> Json | None:
    if not containers:
        return None
    return {"reason": reason, "message": f"containers with {adjective} status: [{' '.join(containers)}]"}


def _closed_gates(spec: Json, conditions: dict[str, Json]) -> Json | None:
    messages = []
    for gate in (entry["conditionType"] for entry in spec.get("readinessGates", ())):
        if gate not in conditions:
            messages.append(f'corresponding condition of pod readiness gate "{gate}" does not exist.')
        elif (status := conditions[gate]["status"]) != "True":
            messages.append(f'the status of pod readiness gate "{gate}" is not "True", but {status}')
    return {"reason": "ReadinessGatesNotReady", "message": ", ".join(messages)} if messages else None
