"""Why a Pod's volumes or sandbox are not ready. Only Events say."""

import re
from collections.abc import Iterator
from datetime import timedelta

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.containers import MISSING_OBJECT, missing_object_hint, slow_start
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.findings import Finding, unchanged
from release_observer.workloads.pods import Pod, Trouble

# The one Normal Event that the diagnosis reads: a pull shows that the volumes and the sandbox are ready.
PULLING = "Pulling"
_VOLUME_REASONS = ("FailedMount", "FailedAttachVolume", "FailedMapVolume")
_SANDBOX_REASONS = ("FailedCreatePodSandBox", "NetworkNotReady", "FailedPrepareDynamicResources")
# The kubelet retries a sandbox every few seconds, and reports that at least once in five minutes.
_SANDBOX_SILENCE = timedelta(minutes=6)
_COMBINED = "(combined from similar events): "
_VOLUME = re.compile(r'[\w. -]+ for volume "([^"]+)"')
# Every Pod's token volume has a random name of its own.
_TOKEN_VOLUME = re.compile(r"kube-api-access-[a-z0-9]{5}")
_SANDBOX_ID = re.compile(r' "[0-9a-f]{64}"|rpc error: code = \w+ desc = ')


def preparation_findings(context: Context, pod: Pod, trouble: Trouble) -> Iterator[Finding]:
    events = [event for event in context.events(pod) if event.reason in (*_VOLUME_REASONS, *_SANDBOX_REASONS, PULLING)]
    if not events:
        known = context.blockers_from_events(pod, BlockerKind.VOLUME) + context.blockers_from_events(
            pod, BlockerKind.SANDBOX
        )
        # What the scheduler said of a claim ended when the Pod got its node.
        known = [blocker for blocker in known if not re.match(r"0/\d+ nodes |persistentvolumeclaim ", blocker.message)]
        yield from map(unchanged, known) if known else slow_start(context, trouble)
        return
    events.sort(key=lambda event: (event.last_time, event.sequence))
    # Before Kubernetes 1.36 a Pod's status shows its sandbox only once the images are pulled.
    if max(events, key=lambda event: event.sequence).reason == PULLING:
        yield from slow_start(context, trouble)
        return
    events = [event for event in events if event.reason != PULLING]
    # The kubelet turns to the sandbox only once every volume is mounted.
    if events[-1].reason in _SANDBOX_REASONS:
        now = context.clock.now
        silent_for = min(max(now - events[-1].last_time + pod.clock_skew, timedelta()), now - pod.created)
        if context.clock.reached(now - silent_for + _SANDBOX_SILENCE):
            yield from slow_start(context, trouble)
        else:
            yield _sandbox(events[-1].message.removeprefix(_COMBINED))
        return
    volumes = [_volume(event.message.removeprefix(_COMBINED)) for event in events if event.reason in _VOLUME_REASONS]
    # "Unable to attach or mount volumes" only sums up the others.
    named = [finding for finding in volumes if finding.name] or volumes
    yield from {finding.name: finding for finding in named}.values()


def _volume(message: str) -> Finding:
    message = _TOKEN_VOLUME.sub("kube-api-access", message)
    if missing := MISSING_OBJECT.search(message):
        return Finding(BlockerKind.VOLUME, missing[2], message, missing_object_hint(missing[1], missing[2]))
    volume = _VOLUME.match(message)
    hint = "Check the volume's source, and the storage driver's Pods on the node."
    if message.startswith(("Multi-Attach error", "Waiting for detach")):
        hint = (
            "The volume is attached to another node, often for the old Pod, which waits for this one to be ready. "
            "Use the Recreate strategy, or a volume that several nodes can mount."
        )
    elif "non-existent" in message:
        hint = "Add that key to the Secret or ConfigMap, or correct the volume's items."
    return Finding(BlockerKind.VOLUME, volume and volume[1], message, hint)


def _sandbox(message: str) -> Finding:
    hint = "Check the container runtime and the kubelet's log on the Pod's node."
    if "no runtime for" in message:
        hint = "The node's runtime has no such handler. Correct the RuntimeClass, or schedule to nodes that have it."
    elif "network" in message:
        hint = "Check the network plugin's Pod on the node, and that it has addresses left."
    elif "dynamic resources" in message:
        hint = "Check the device driver's Pod on the node."
    return Finding(BlockerKind.SANDBOX, None, _SANDBOX_ID.sub("", message), hint)
