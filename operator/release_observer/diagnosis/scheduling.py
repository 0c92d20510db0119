"""Why a Pod has no node."""

import re
from collections.abc import Iterator
from datetime import timedelta

from release_observer.api.phases import BlockerKind
from release_observer.diagnosis.context import Context
from release_observer.diagnosis.findings import Finding
from release_observer.suggestions import Suggestion
from release_observer.workloads.pods import Trouble

_SILENCE = timedelta(seconds=30)
# What follows repeats the format, and says only that preemption does not help.
_AFTERTHOUGHT = re.compile(r" (?:no new claims to deallocate|preemption: )")
_CLAIM = re.compile(r'persistentvolumeclaim "([^"]+)" (?:not found|is being deleted)')
_UNBOUND = re.compile(r"unbound immediate PersistentVolumeClaims|didn't find available persistent volumes")
_HINTS = (
    (r"Insufficient |Too many pods", "Lower the requests, or add capacity."),
    (
        r"affinity/selector|requested node name",
        "Check nodeSelector and node affinity against the labels.",
    ),
    (
        r"anti-affinity|free ports",
        "If old Pods hold the only places that the new ones may take, set maxUnavailable above 0 or add a node.",
    ),
    (r"pod affinity rules|topology spread", "Relax the affinity or spread constraints, or add nodes that meet them."),
    (r"volume|Volume|free storage", "Check that a node with room is in the zone of the Pod's volumes."),
    (r"untolerated taint", "Tolerate the taint if the Pod belongs on those nodes."),
    (r"were unschedulable", "Uncordon the nodes."),
    (r"required features", "The template uses a feature that those nodes' kubelets or runtimes lack. Upgrade them."),
    (r"no nodes available", "Add a node."),
    (r"allocate all claims", "Check that the devices in the Pod's resource claims exist and are free."),
)


def scheduling_findings(context: Context, trouble: Trouble) -> Iterator[Finding]:
    if trouble.reason == "SchedulingGated":
        for gate in trouble.awaited:
            hint = "The controller that owns the gate must remove it. Check that it runs, and what it waits for."
            yield Finding(BlockerKind.UNSCHEDULABLE, gate, f"the Pod is held by the scheduling gate {gate}", hint)
    elif trouble.reason:
        message = _AFTERTHOUGHT.split(trouble.message, maxsplit=1)[0] or trouble.reason
        yield _waiting_for_claim(context, trouble, message) or Finding(
            BlockerKind.UNSCHEDULABLE,
            None,
            message,
            " ".join(hint for pattern, hint in _HINTS if re.search(pattern, message)) or None,
        )
    elif context.clock.reached(trouble.since + _SILENCE):
        scheduler = trouble.awaited[0]
        hint = "Check that a scheduler of that name is running."
        if trouble.claims:
            hint += f" It is also silent while a claim is provisioned: {_describe_claims(context, trouble)}"
        yield Finding(
            BlockerKind.UNSCHEDULABLE, scheduler, f"the scheduler {scheduler} has not answered for the Pod", hint
        )


def _waiting_for_claim(context: Context, trouble: Trouble, message: str) -> Finding | None:
    if missing := _CLAIM.search(message):
        hint = f"Create the PersistentVolumeClaim {missing[1]} (once it is gone, if it is being deleted)."
        return Finding(BlockerKind.VOLUME, missing[1], message, hint)
    if not _UNBOUND.search(message):
        return None
    # The scheduler does not say which of several claims it means.
    name = trouble.claims[0] if len(trouble.claims) == 1 else None
    hint = (
        "A claim has no volume. Check that its StorageClass exists and that its provisioner runs: "
        + _describe_claims(context, trouble)
    )
    return Finding(BlockerKind.VOLUME, name, message, hint)


def _describe_claims(context: Context, trouble: Trouble) -> str:
    return Suggestion.DESCRIBE_CLAIMS.stored(context.snapshot.workload.key.namespace, claims=trouble.claims)
