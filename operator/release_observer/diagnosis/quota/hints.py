"""What an exceeded quota needs, and whether the rollout can ever free it."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from release_observer.diagnosis.quota.fit import Fit, format_amount
from release_observer.workloads.quantities import parse_quantity
from release_observer.workloads.snapshot import Snapshot

_EXCEEDED = re.compile(r"exceeded quota: [^\s,]+, requested: (\S+), used: (\S+), limited: (\S+?)[,\]]?(?:\s|$)")
# Quota that no Pod's exit gives back.
_NOT_HELD_BY_PODS = re.compile(r"count/(?!pods$)|(?:requests\.storage|persistentvolumeclaims)$|.*\.storageclass\.")
_DRAINING = "Old Pods that are shutting down still hold quota. If that is not enough, raise the quota."
_NO_WAY = re.compile(r"more than the whole quota|does not fit even once|Circular wait")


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
    held_by_pods = shortfalls and not any(_NOT_HELD_BY_PODS.match(short.resource) for short in shortfalls)
    if snapshot and held_by_pods and not snapshot.workload.kind.runs_to_completion:
        fits = {short.resource: _fit(short, snapshot) for short in shortfalls}
        for resource, fit in fits.items():
            if fit.exceeds(fit.growth):
                total = format_amount(resource, fit.used + fit.growth)
                return (
                    "The release does not fit even once the old Pods are gone: "
                    f"its {snapshot.workload.desired} Pods need {total}. Raise the quota, or ask for less."
                )
        if draining:
            return _DRAINING
        needed = [fit.exits_needed for fit in fits.values()]
        if _is_deadlocked(snapshot) and None not in needed and (exits := max(filter(None, needed), default=0)) > 0:
            return (
                "Circular wait: the new Pod needs quota that only an old Pod's exit would free, and no old Pod may "
                f"exit until a new one is available. Raise the quota, or {_way_out(snapshot, exits)}."
            )
    return "Raise the quota, free some of it, or ask for less."


def is_exceeded(message: str) -> bool:
    return _EXCEEDED.match(message) is not None


def may_free_itself(message: str, hint: str) -> bool:
    """Whether the refusal with this hint can pass with time, as when the rollout itself gives quota back."""
    if is_exceeded(message):
        return not _NO_WAY.search(hint) and not any(_NOT_HELD_BY_PODS.match(s.resource) for s in _shortfalls(message))
    return message.startswith("status unknown") or "evaluation timed" in message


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


def _fit(short: _Shortfall, snapshot: Snapshot) -> Fit:
    """The best case, which is exact if the workload has the quota to itself."""
    new, old = (sum(pod.active for pod in pods) for pods in (snapshot.pods, snapshot.old_pods))
    held = short.used - new * short.needed
    return Fit(short.limit, short.used, short.needed, snapshot.workload.desired - new, held, old)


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
    if snapshot.workload.kind.one_pod_per_node:
        return f"set maxSurge to 0 and {setting}, which leaves nodes without their Pod for a while"
    return f"raise {setting} and serve with fewer Pods for a while"
