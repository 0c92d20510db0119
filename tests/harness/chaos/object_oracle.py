"""What a set may say of its Service and its Ingress. It uses none of the operator's rules."""

import math
from itertools import pairwise
from typing import NamedTuple

from tests.harness.chaos.exposer import NAME

# How far behind a watch is that nothing disturbs, with the write of the verdict.
_LAG_SECONDS = 1
# A fault stalls a set after 15 s, counted from a whole second.
_GRACE_SECONDS = 14
# A selector takes a deletion this soon after the set for the same sync's pruning.
_PRUNING_SECONDS = 10


class Version(NamedTuple):
    since: float
    until: float
    # None while no object has the name.
    uid: str | None
    spec: dict | None


class ObjectsCase:
    """Times are in seconds. A watch that has fallen silent gives no sign of it, so under faults any state since the
    set's creation may be the one that was judged."""

    def __init__(self, history, release_set, meaning, undisturbed):
        self._history, self._set, self._undisturbed = history, release_set, undisturbed
        self._by_selector = meaning.form == "selector"
        self._meant = {body["kind"]: body["metadata"]["uid"] for body in meaning.objects}
        self._versions = {kind: _versions(history.objects[kind]) for kind in self._meant}
        looks = (moment for moment, _ in release_set.changes)
        self._first_look = next(map(history.times.get, looks), math.inf)

    def why_not_successful(self, now):
        since = max(self._set.time, now - _LAG_SECONDS) if self._undisturbed else self._set.time
        services = self._between("Service", since, now)
        # With no workload that it was meant for, nothing shows that a selector is a mistake.
        sound = {
            "Service": lambda spec: _selects_the_workload(spec) or self._lacked_the_workload(now),
            "Ingress": lambda spec: any(_leads_to(spec, service.spec) for service in services),
        }
        for kind, is_sound in sound.items():
            own = (each for each in self._between(kind, since, now) if each.uid in self._own_uids(kind))
            if not any(is_sound(each.spec) for each in own) and not self._may_be_pruned(kind):
                return f"its {kind} was broken, gone or another's"
        return None

    def was_lost(self, now):
        return any(
            each.uid != uid for kind, uid in self._meant.items() for each in self._between(kind, self._set.time, now)
        )

    def may_stall(self, now):
        """Whether something was broken long enough ago and, for all that the operator knew, still is."""
        # A stall time also counts the wait before the fault, and the stories' is shorter than the grace.
        began = now - (0 if "stallSeconds" in self._set.spec else _GRACE_SECONDS)
        if not self._undisturbed:
            return self._was_broken(self._set.time, began)
        return began >= self._set.time and all(
            self._was_broken(end - _LAG_SECONDS, end) for end in (min(began + 1, now), now)
        )

    def is_broken_at_the_end(self):
        return self._was_broken(math.inf, math.inf)

    def _was_broken(self, since, until):
        services, ingresses = (self._between(kind, since, until) for kind in ("Service", "Ingress"))
        return (
            any(not _selects_the_workload(service.spec) for service in services)
            or any(not _leads_to(ingress.spec, service.spec) for ingress in ingresses for service in services)
            or (until < math.inf and self._lacked_the_workload(until))
        )

    def _between(self, kind, since, until):
        return [each for each in self._versions[kind] if each.since <= until and since <= each.until]

    def _own_uids(self, kind):
        """A selector takes whatever has the labels when it first looks."""
        if not self._by_selector:
            return {self._meant[kind]}
        return {each.uid for each in self._between(kind, self._set.time, self._first_look)} - {None}

    def _may_be_pruned(self, kind):
        until = max(self._first_look, self._set.time + _PRUNING_SECONDS)
        return self._by_selector and any(not each.uid for each in self._between(kind, self._set.time, until))

    def _lacked_the_workload(self, until):
        return any(
            event.deleted and self._set.time <= event.time <= until for event in self._history.objects["Deployment"]
        )


def _versions(events):
    return [
        Version(event.time, later.time if later else math.inf, *_held(event))
        for event, later in pairwise((*events, None))
    ]


def _held(event):
    return (None, None) if event.deleted else (event.body["metadata"]["uid"], event.body["spec"])


def _selects_the_workload(service):
    return service is not None and service["selector"] == {"app": NAME}


def _leads_to(ingress, service):
    if ingress is None or service is None:
        return False
    backend = ingress["defaultBackend"]["service"]
    return backend["name"] == NAME and backend["port"]["number"] == service["ports"][0]["port"]
