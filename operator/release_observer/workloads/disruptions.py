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
_CONTAINER_USE = re.compile(r"Container \S+ was using \S+, request is \S+, has larger consumption of \S+ ?")
_THRESHOLD = re.compile(r"Threshold quantity: (\S+),")


def disruption_of(body: Json) -> str | None:
    condition, reason = find_condition(body, "DisruptionTarget"), body.get("status", {}).get("reason")
    if condition and condition["status"] == "True":
        return sys.intern(condition.get("reason") or "DisruptionTarget")
    return sys.intern(reason) if reason == "Evicted" or reason in _NODE_SHUTDOWN else None


def eviction_message(body: Json) -> str:
    """A Pod with requests of its own may spread them over its containers as it likes, so their use is left out."""
    message: str = body.get("status", {}).get("message") or ""
    return _CONTAINER_USE.sub("", message) if (body["spec"].get("resources") or {}).get("requests") else message


def is_own_use(eviction: str) -> bool:
    """Whether the Pod broke a limit of its own, or used so much beyond its requests that it explains the shortage.

    A node evicts as soon as it lacks a few kilobytes of its reserve, and then reports whatever is above its request.
    So only twice the request counts, and an excess of the whole reserve. Without a request nothing was promised.
    """
    with suppress(ValueError):
        reserve = parse_quantity(threshold[1]) if (threshold := _THRESHOLD.search(eviction)) else 0
        for texts in _OVER_REQUEST.findall(eviction):
            used, asked = map(parse_quantity, texts)
            if asked > 0 and used - asked >= max(asked, reserve):
                return True
    return _OVER_OWN_LIMIT.search(eviction) is not None
