"""What an exceeded quota needs, and whether the rollout can ever free it."""

import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from release_observer.workloads.quantities import parse_quantity
from release_observer.workloads.snapshot import Snapshot

_EXCEEDED = re.compile(r"exceeded quota: [^\s,]+, requested: (\S+), used: (\S+), limited: (\S+?)[,\]]?(?:\s|$)")
# Quota that no Pod's exit gives back.
_NOT_HELD_BY_PODS = re.compile(r"count/(?!pods$)|(?:requests\.storage|persistentvolumeclaims)$|.*\.storageclass\.")


class _Shortfall(NamedTuple):
    resource: str
    needed: Decimal
    used: Decimal
    limit: Decimal
    figures: str


def quota_hint(message: str, snapshot: Snapshot | None = None, *, draining: bool = False) -> str:
    shortfalls = _shortfalls(message)
    return "".join(short.figures for short in shortfalls[:3]) + _advice(shortfalls, snapshot, draining)


def _advice(shortfalls: list[_Shortfall], snapshot: Snapshot | None, draining: bool) -> str:
    if any(short.needed > short.limit for short in shortfalls):
        return "That is more than the whole quota. Raise the quota, or ask for less."
    if snapshot and shortfalls and not any(_NOT_HELD_BY_PODS.match(short.resource) for short in shortfalls):
        desired = snapshot.workload.desired
        for short in shortfalls:
            if short.needed * desired > short.limit:
                total = _spelled(short.needed * desired, short.resource)
                return (
                    f"The release does not fit even once the old Pods are gone: its {desired} Pods need {total}. "
                    "Raise the quota, or ask for less."
                )
        if draining:
            return "Old Pods that are shutting down still hold quota. If that is not enough, raise the quota."
        if _is_deadlocked(snapshot) and (exits := _exits_needed(shortfalls, snapshot)):
            return (
                "Circular wait: the new Pod needs quota that only an old Pod's exit would free, and no old Pod may "
                f"exit until a new one is available. Raise the quota, or {_way_out(snapshot, exits)}."
            )
    return "Raise the quota, free some of it, or ask for less."


def is_exceeded(message: str) -> bool:
    return _EXCEEDED.match(message) is not None


def _shortfalls(message: str) -> list[_Shortfall]:
    match = _EXCEEDED.match(message)
    if not match:
        return []
    needed, used, limit = (dict(pair.partition("=")[::2] for pair in part.split(",")) for part in match.groups())
    shortfalls = []
    for name in needed:
        amounts = needed[name], used.get(name, "0"), limit.get(name, "")
        with suppress(ValueError):
            wanted, taken, allowed = map(parse_quantity, amounts)
            figures = "{}: needs {}, {} used of {}. ".format(name, *amounts)
            shortfalls.append(_Shortfall(name, wanted, taken, allowed, figures))
    return shortfalls


def _spelled(amount: Decimal, resource: str) -> str:
    if re.search("memory|storage|hugepages", resource):
        for power, suffix in ((40, "Ti"), (30, "Gi"), (20, "Mi")):
            if amount < 2**63 and amount % 2**power == 0:
                return f"{amount // 2**power}{suffix}"
    return f"{amount.normalize():f}"


def _exits_needed(shortfalls: list[_Shortfall], snapshot: Snapshot) -> int:
    """The fewest old Pods whose exit could make room, which is exact if the workload has the quota to itself."""
    new, old = (sum(pod.active for pod in pods) for pods in (snapshot.pods, snapshot.old_pods))
    counts = []
    for short in shortfalls:
        held_by_old = short.used - new * short.needed
        if held_by_old <= 0:
            return 0
        counts.append(math.ceil((short.used + short.needed - short.limit) * old / held_by_old))
    return max(counts) if 0 < max(counts) <= old else 0


def _is_deadlocked(snapshot: Snapshot) -> bool:
    workload = snapshot.workload
    new = [pod for pod in snapshot.pods if pod.active]
    old = [pod for pod in snapshot.old_pods if pod.active]
    return (
        workload.strategy == "RollingUpdate"
        and workload.max_surge > 0
        and bool(old)
        # A new Pod that is still starting will let an old one go.
        and all(snapshot.is_available(pod) for pod in new)
        and len(new) + len(old) <= workload.desired - workload.max_unavailable
    )


def _way_out(snapshot: Snapshot, exits: int) -> str:
    setting = f"maxUnavailable to at least {snapshot.workload.max_unavailable + exits}"
    if snapshot.workload.key.kind == "DaemonSet":
        return f"set maxSurge to 0 and {setting}, which leaves nodes without their Pod for a while"
    return f"raise {setting} and serve with fewer Pods for a while"
