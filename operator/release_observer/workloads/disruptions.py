"""Tells a Pod that the cluster ended from one that was evicted for what it used itself."""

import re
import sys
from contextlib import suppress

from release_observer.documents import Json
from release_observer.workloads.objects import find_condition
from release_observer.workloads.quantities import parse_quantity

_NODE_SHUTDOWN = ("Terminated", "NodeShutdown", "Shutdown", "NodeLost", "Preempting")
_OVER_OWN_LIMIT = re.compile(r"exceeds the (?:total )?limit|exceeded its local ephemeral storage limit")
_OVER_REQUEST = re.compile(r"was using (\S+), request is (\S+), has larger consumption")
_SHORTAGE = re.compile(r"Threshold quantity: (\S+), available: (\S+)\.")


def disruption_of(body: Json) -> str | None:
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
