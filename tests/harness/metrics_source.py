"""A cache for the metrics to read, filled with records whose times are seconds after START."""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

from release_observer.api.phases import FINAL_PHASES
from release_observer.api.release_set import ReleaseSet
from release_observer.engine.cached_record import store
from tests.harness.namespace import merged

START = 1_800_000_000
_versions = count(1)


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def condition(kind, holds, seconds=0):
    return {"type": kind, "status": str(holds), "reason": "Seen", "lastTransitionTime": at(seconds)}


def blocker(kind, seconds, active=True, until=None):
    times = {"firstSeenTime": at(seconds), "lastSeenTime": at(until or seconds)}
    return {"kind": kind, "message": "x", "active": active, **times}


def record(name, *steps, revision=7, template=0, current=True, complete=None, regressed=None, **more):
    """`steps` is the timeline, as "SECONDS PHASE" or "SECONDS PHASE/REASON". Revision 0 is unbound.

    `more` has the `target`'s name and `kind`, `labels`, `status` and fields of the spec.
    """
    target, labels, status = more.pop("target", "web"), more.pop("labels", {}), more.pop("status", {})
    kind, timeline = more.pop("kind", "Deployment"), []
    for step in steps:
        seconds, verdict = step.split()
        phase, _, reason = verdict.partition("/")
        timeline.append({"time": at(int(seconds)), "phase": phase, "reason": reason or phase})
    first, last = timeline[0], timeline[-1]
    binding = {"uid": "workload", "generation": 1, "templateDigest": f"sha256:{template:064x}", "time": first["time"]}
    conditions = [condition("Current", current)] if revision != 0 else []
    if complete is not None:
        conditions.append(condition("RolloutComplete", True, complete))
    if regressed is not None:
        conditions.append(condition("Stable", False, regressed))
    written = {
        "observedGeneration": 1,
        "phase": last["phase"],
        "reason": last["reason"],
        "binding": None if revision == 0 else binding | {"revision": revision, "revisionUid": f"set-{revision}"},
        "timeline": timeline,
        "finishTime": last["time"] if last["phase"] in FINAL_PHASES else None,
        "conditions": conditions,
    }
    metadata = {"name": name, "namespace": "billing", "uid": name, "generation": 1, "creationTimestamp": first["time"]}
    return {
        "metadata": metadata | {"labels": labels},
        "spec": merged({"target": {"kind": kind, "name": target}, "intent": {"revision": 1}, "owner": "on-call"}, more),
        "status": merged(written, status),
    }


def release_set(name, phase, *members, seconds=500, reason=None):
    """As the operator caches it. `members` are records."""
    found = [{"uid": member["metadata"]["uid"], "target": member["spec"]["target"]} for member in members]
    metadata = {"name": name, "namespace": "billing", "uid": name, "generation": 1, "creationTimestamp": at(seconds)}
    status = {"phase": phase, "reason": reason or phase, "members": found}
    model = ReleaseSet.model_validate(
        {
            "metadata": metadata | {"resourceVersion": str(next(_versions))},
            "spec": {"owner": "on-call"},
            "status": status | {"finishTime": at(seconds) if phase in FINAL_PHASES else None},
        }
    )
    times = {"created": model.metadata.creation_timestamp, "finished": model.status.finish_time}
    return SimpleNamespace(uid=name, resource_version=int(model.metadata.resource_version), load=lambda: model, **times)


class Cache:
    def __init__(self, *bodies):
        self.leader = True
        self.live = SimpleNamespace(uid="workload", desired=3)
        self.records = defaultdict(dict)
        self.release_sets = []
        self.seconds = 1000
        for body in bodies:
            self.put(body)

    def put(self, body):
        stored = store(merged(body, {"metadata": {"resourceVersion": str(next(_versions))}}))
        self.records[stored.workload][stored.name] = stored
        return stored

    def leading(self):
        return self.leader

    def ready(self):
        return True

    def records_by_workload(self):
        return [(key, records.values()) for key, records in self.records.items()]

    def sets(self):
        return self.release_sets

    def now(self):
        return datetime.fromtimestamp(START + self.seconds, UTC)

    def clock_skew(self):
        return -2.5

    def workload(self, key):
        return self.live

    def queue_depth(self):
        return 4

    def watch_states(self):
        return [("pods", False, START)]

    def cache_sizes(self):
        return {"pods": 12}
