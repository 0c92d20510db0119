"""Why a container that has its sandbox is not ready."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.findings import Finding, unchanged
from release_observer.workloads.containers import RESTARTING_ALL, START_ERRORS, ContainerStatus, Exit
from release_observer.workloads.objects import WarningEvent
from release_observer.workloads.pods import Pod, Stage, Trouble

# A crashed container runs again between its back-offs. It has recovered only once it has stayed up this long.
RECOVERY = timedelta(seconds=30)
# How much longer to wait before calling a container unready when no Event says why.
_SILENCE = timedelta(seconds=25)
_LONG_START = timedelta(minutes=5)
# A way of failing that another has followed for this long is over.
_OUTDATED = timedelta(seconds=60)

_PULL_REASONS = frozenset(
    {
        "ErrImagePull",
        "InvalidImageName",
        "ErrImageNeverPull",
        "ImageInspectError",
        "RegistryUnavailable",
        "SignatureValidationFailed",
    }
)
_PULL_HINTS = (
    (r"InvalidImageName", "The image reference is malformed. Correct it."),
    (r"ErrImageNeverPull", "Load the image on the node, or change imagePullPolicy."),
    (r"SignatureValidationFailed", "The node does not accept the image's signature. Sign it with a trusted key."),
    (r"toomanyrequests|429 Too Many", "The registry limits pulls. Use a pull secret or a mirror, or wait."),
    (r"no match for platform|no matching manifest", "The image is not built for the node's architecture."),
    (r"no space left on device", "The node's disk is full. Free space on it, or use a smaller image."),
    (
        r"(?i)unauthorized|access denied|denied: |403 Forbidden|authorization failed|no basic auth",
        "The registry refused: check imagePullSecrets, and that the repository exists.",
    ),
    (r"not found|manifest unknown", "The registry has no such image. Check the name and tag, and that it was pushed."),
    (r"x509: |HTTP response to HTTPS", "The node does not trust the registry's TLS. Check its certificate and CA."),
    (
        r"dial tcp|no such host|timeout|deadline exceeded|RegistryUnavailable",
        "The node cannot reach the registry. Check its name, and DNS, proxy and firewall from the node.",
    ),
    (r"", "Check the image's name and tag, the pull secrets, and that the node reaches the registry."),
)
_PASSING_PULL_ERROR = re.compile(
    r"toomanyrequests|429 Too Many|QPS exceeded|no space left|dial tcp|timeout|deadline exceeded|context canceled"
    r"|connection reset|\bEOF\b|\b50[0234] [A-Z]|RegistryUnavailable"
)
MISSING_OBJECT = re.compile(r'(secret|configmap) "([^"]+)" not found')
_MISSING_KEY = re.compile(r"couldn't find key (\S+) in (ConfigMap|Secret) [^\s/]+/(\S+)")
_PROBE_FAILED = re.compile(
    r"(?:\(combined from similar events\): )?(Readiness|Liveness|Startup) probe (?:failed|errored)"
)
# All else that a probe reports is the application's own output, which may hold anything.
_PROBE_OUTCOMES = (
    (re.compile(r": HTTP probe failed with statuscode: (\d{3})"), "HTTP status {}"),
    (re.compile(r": (?:Get \"|dial tcp ).*?(connection refused|connection reset|no route to host|EOF)"), "{}"),
    (
        re.compile(r": (?:Get \"|dial tcp ).*?(?:deadline exceeded|[Tt]imeout)|: (?:command timed out|timeout: )"),
        "timeout",
    ),
    (re.compile(r': service unhealthy \(responded with "([A-Z_]{1,20})"\)'), "gRPC status {}"),
    (re.compile(r"[^\n]*?(executable file not found)"), "{}"),
)
# How a container ends when the kubelet stops it: cleanly, by SIGKILL or by SIGTERM.
_STOPPED = (0, 137, 143)
_EXIT_HINTS = {
    0: "A workload's container must keep running, and this one's command ends.",
    126: "Its command is not executable.",
    127: "Its command was not found.",
    137: "It was killed: by the node running out of memory, or by a probe.",
}


def container_findings(context: Context, pod: Pod, trouble: Trouble) -> Iterator[Finding]:
    # RestartAllContainers overwrites the exit that caused it. Where one is left, it says more.
    told = any(entry.reason != RESTARTING_ALL for container in trouble.containers for entry in container.exits)
    for container in trouble.containers:
        if told and container.exits and container.exits[-1].reason == RESTARTING_ALL:
            continue
        if container.reason in _PULL_REASONS:
            yield _pull(context, pod, container)
        elif container.reason in ("CreateContainerConfigError", "CreateContainerError", "PreCreateHookError"):
            yield _configuration(container)
        elif container.exits and not _has_recovered(context, container):
            yield _exited(context, pod, trouble, container)
        elif container.ready or trouble.stage is Stage.EXITED:
            continue
        elif container.running_since and container.role != "init container":
            yield from _unready(context, pod, trouble, container)
        else:
            yield from _not_started(context, trouble, container)


def restart_finding(context: Context, pod: Pod, container: ContainerStatus) -> Finding:
    """Why a container of a ready Pod was restarted. The kubelet can do that between two writes of its status."""
    return _exited(context, pod, Trouble(stage=Stage.STARTING, since=container.exits[-1].time), container)


def _has_recovered(context: Context, container: ContainerStatus) -> bool:
    wait = RECOVERY if container.ready else RECOVERY + timedelta(seconds=container.patience)
    return container.running_since is not None and context.clock.reached(container.running_since + wait)


def _pull(context: Context, pod: Pod, container: ContainerStatus) -> Finding:
    message = container.message
    if not message:
        # Before Kubernetes 1.32 a back-off does not repeat the error.
        failed = [e for e in _events_of(context, pod, container, "Failed") if e.message.startswith("Failed to pull")]
        message = failed[-1].message if failed else f'cannot pull image "{dict(pod.images).get(container.name)}"'
    hint = next(hint for pattern, hint in _PULL_HINTS if re.search(pattern, f"{container.reason} {message}"))
    return Finding(BlockerKind.IMAGE_PULL, container.name, message, hint, vague=not container.message)


def is_passing_pull_error(message: str) -> bool:
    """Whether the registry or the network failed, so that the kubelet's next try may work."""
    return _PASSING_PULL_ERROR.search(re.sub(r'"[^"]*"', "", message)) is not None


def _configuration(container: ContainerStatus) -> Finding:
    name, message = container.name, f"{container.message or container.reason} ({container.role} {container.name})"
    if missing := MISSING_OBJECT.match(container.message):
        name, hint = missing[2], missing_object_hint(missing[1], missing[2])
    elif key := _MISSING_KEY.match(container.message):
        name, hint = key[3], f"Add the key {key[1]} to the {key[2]} {key[3]}, or correct the reference."
    elif "runAsNonRoot" in container.message or "non-root policy" in container.message:
        hint = "Set a numeric runAsUser other than 0, or build the image with one."
    else:
        hint = "The container cannot be created as specified. Correct what the message names."
    return Finding(BlockerKind.CONTAINER_CONFIG, name, message, hint)


def missing_object_hint(kind: str, name: str) -> str:
    proper = "Secret" if kind == "secret" else "ConfigMap"
    return f"Create the {proper} {name} in the workload's namespace, or correct the reference. The kubelet retries."


def _exited(context: Context, pod: Pod, trouble: Trouble, container: ContainerStatus) -> Finding:
    last, subject = container.exits[-1], f"{container.role} {container.name}"
    if last.reason == "OOMKilled":
        hint = "Raise its memory limit, or lower what it uses."
        unlimited = container.name in context.snapshot.workload.template.without_memory_limit
        if "limits.memory" in trouble.shared_resources:
            hint = (
                "Raise the Pod's memory limit, spec.resources.limits.memory, which all its containers share"
                f"{'' if unlimited else ', or its own limit'}, or lower what they use."
            )
        elif unlimited:
            hint = (
                "The template gives it no memory limit, so a LimitRange's default applied or the node itself ran out. "
                "Set a memory request and limit that fit it."
            )
        message = f"{subject} was killed for lack of memory"
        return Finding(BlockerKind.OUT_OF_MEMORY, container.name, message, hint, exits=container.exits)
    restarts = trouble.stage is not Stage.EXITED and not container.stays_down
    logs = context.log_command(container.name, previous=restarts)
    if last.reason == RESTARTING_ALL:
        message = f"{subject} exited, and its restartPolicyRules then restart all the Pod's containers"
        hint = f"The kubelet does not keep its exit code. Read its log: {context.log_command(container.name)}"
        return Finding(BlockerKind.CRASH_LOOP, container.name, message, hint, vague=True, exits=container.exits)
    if last.code in _STOPPED and (killed := _killed_by_probe(context, pod, container)):
        return killed
    if last.reason in START_ERRORS:
        # The runtime wraps the cause in many layers of its own.
        cause = last.message.rpartition("unable to start container process: ")[2]
        hint = "Check its command, that the file exists in the image and is executable, and its mounts."
        return Finding(
            BlockerKind.CRASH_LOOP, container.name, f"{subject} cannot start: {cause}", hint, exits=container.exits
        )
    message = f"{subject} exited with {_exit_code(last)}"
    hint = f"{_EXIT_HINTS.get(last.code, '')} Read its last log: {logs}"
    if any(_events_of(context, pod, container, "FailedPostStartHook")):
        hint = "Its postStart hook failed, so the kubelet stopped it. Correct the hook."
    return Finding(BlockerKind.CRASH_LOOP, container.name, message, hint, exits=container.exits)


def _exit_code(last: Exit) -> str:
    signals = {134: "SIGABRT", 137: "SIGKILL", 139: "SIGSEGV", 143: "SIGTERM"}
    return f"code {last.code} ({signals[last.code]})" if last.code in signals else f"code {last.code}"


def _killed_by_probe(context: Context, pod: Pod, container: ContainerStatus) -> Finding | None:
    failures = [entry for entry in _probe_failures(context, pod, container) if entry[0] != "Readiness"]
    if not failures:
        before = context.blockers_from_events(pod, BlockerKind.PROBE, container.name)
        return unchanged(before[0]) if before and before[0].last_failure else None
    # The latest failure is often only the shutdown refusing connections, so the first one is told.
    probe, outcome = failures[0]
    remedy = "raise its failureThreshold" if probe == "Startup" else "add a startupProbe"
    return Finding(
        BlockerKind.PROBE,
        container.name,
        f"{container.role} {container.name} is restarted because its {probe.lower()} probe fails{outcome}",
        f"Check the probe's port, path and timeout. If the application only starts slowly, {remedy}. "
        f"Read its last log: {context.log_command(container.name, previous=True)}",
        exits=container.exits,
    )


def _unready(context: Context, pod: Pod, trouble: Trouble, container: ContainerStatus) -> Iterator[Finding]:
    """A running container that is not ready, once it has had the time that its probes allow."""
    started, patience = container.running_since or trouble.since, timedelta(seconds=container.patience)
    subject = f"{container.role} {container.name}"
    hint = (
        "Check the probe's port and path, and what the application is waiting for. "
        f"Read its log: {context.log_command(container.name)}"
    )
    known = context.blockers_from_events(pod, BlockerKind.PROBE, container.name)
    # A later write of the Pod's status can lengthen the patience, which must not clear a blocker of this very Pod.
    overdue = trouble.lost_readiness(container) or any(blocker.object == f"Pod/{pod.name}" for blocker in known)
    if not overdue and not context.clock.reached(started + patience):
        return
    if container.exits and known and known[0].last_failure:
        # It is on its way to the next restart.
        yield unchanged(known[0])
        return
    failures = _probe_failures(context, pod, container)
    for probe, outcome in [entry for entry in failures if entry[0] == "Readiness"] or failures:
        yield Finding(BlockerKind.PROBE, container.name, f"the {probe.lower()} probe of {subject} fails{outcome}", hint)
    if not failures and (known or overdue or context.clock.reached(max(started, trouble.since) + patience + _SILENCE)):
        yield Finding(BlockerKind.PROBE, container.name, f"{subject} is running but not ready", hint, vague=True)


def _not_started(context: Context, trouble: Trouble, container: ContainerStatus) -> Iterator[Finding]:
    subject = f"{container.role} {container.name}"
    if container.reason in ("CrashLoopBackOff", "RunContainerError", "PreStartHookError", "PostStartHookError"):
        message = f"{subject} cannot start: {container.message}" if container.message else f"{subject} keeps crashing"
        hint = f"Read its last log: {context.log_command(container.name, previous=True)}"
        yield Finding(BlockerKind.CRASH_LOOP, container.name, message, hint, vague=True)
    elif container.running_since:
        if context.clock.reached(container.running_since + _LONG_START):
            hint = f"See what it is waiting for: {context.log_command(container.name)}"
            yield Finding(
                BlockerKind.UNKNOWN, container.name, f"{subject} has been running for over five minutes", hint
            )
    elif container.reason == "ContainerCreating":
        yield from slow_start(context, trouble)
    elif container.reason not in ("", "PodInitializing"):
        yield Finding(
            BlockerKind.UNKNOWN, container.name, f"{subject} waits with {container.reason}: {container.message}"
        )


def slow_start(context: Context, trouble: Trouble) -> Iterator[Finding]:
    if context.clock.reached(trouble.since + _LONG_START):
        yield Finding(
            BlockerKind.UNKNOWN,
            "ContainerCreating",
            "the Pod's containers have not been created after five minutes, and no warning says why",
            "Look for a slow image pull, or a volume that does not attach, in the Pod's Events.",
        )


def _events_of(context: Context, pod: Pod, container: ContainerStatus, reason: str) -> list[WarningEvent]:
    suffix = f"{{{container.name}}}"
    return [event for event in context.events(pod) if event.reason == reason and event.field_path.endswith(suffix)]


def _probe_failures(context: Context, pod: Pod, container: ContainerStatus) -> list[tuple[str, str]]:
    """(probe, outcome) for each way in which a probe has failed lately, in the order in which they began."""
    events = _events_of(context, pod, container, "Unhealthy")
    # These times are compared only with each other, so the node's clock does not matter.
    latest = max((event.last_time for event in events), default=pod.created)
    failures = []
    for event in sorted(events, key=lambda event: (event.first_time, event.message)):
        failed = _PROBE_FAILED.match(event.message)
        if failed and latest - event.last_time <= _OUTDATED:
            failures.append((failed[1], _outcome(event.message[failed.end() :])))
    return failures


def liveness_failures(pod: Pod, container: str, warnings: Iterable[WarningEvent]) -> tuple[datetime, datetime] | None:
    """When the container's liveness probe first and last failed, on the API server's clock."""
    events = [
        event
        for event in warnings
        if event.object_uid == pod.uid and event.field_path.endswith(f"{{{container}}}")
        if (failed := _PROBE_FAILED.match(event.message)) and failed[1] == "Liveness"
    ]
    if not events:
        return None
    first, last = min(event.first_time for event in events), max(event.last_time for event in events)
    return first - pod.clock_skew, last - pod.clock_skew


def _outcome(report: str) -> str:
    for pattern, wording in _PROBE_OUTCOMES:
        if match := pattern.match(report):
            return ": " + wording.format(*match.groups())
    return ""
