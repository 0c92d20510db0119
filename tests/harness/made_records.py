"""Records made by hand, for what only reads them."""

from datetime import UTC, datetime, timedelta

from release_observer.api.phases import FINAL_PHASES
from release_observer.api.record import Record
from tests.harness.namespace import merged

START = datetime(2030, 1, 1, tzinfo=UTC)


def at(minutes):
    return START + timedelta(minutes=minutes)


def made_record(name, phase="Succeeded", revision=1, *, start=0, end=None, template=None, spec=None, status=None):
    """Created at minute `start`, and in `phase` from minute `end`. Without a revision it is unbound."""
    end, template = start + 1 if end is None else end, template or revision or 0
    images = [{"container": "app", "image": f"shop:{template}"}]
    binding = {
        "uid": "workload",
        "generation": revision,
        "templateDigest": f"sha256:{template:064x}",
        "revision": revision,
        "revisionName": f"web-{template}",
        "revisionUid": f"uid-{template}",
        "images": images,
        "time": at(start),
    }
    complete = {"type": "RolloutComplete", "status": "True", "reason": "Complete", "lastTransitionTime": at(end)}
    rolled_out = phase in ("Succeeded", "Rejected", "Verifying")
    under_way = [{"time": at(start), "phase": "Progressing", "reason": "RollingOut"}] if rolled_out else []
    metadata = {"name": name, "namespace": "shop", "uid": name, "resourceVersion": "1", "generation": 1}
    body = {
        "metadata": {**metadata, "creationTimestamp": at(start)},
        "spec": {"target": {"name": "web"}, "intent": {"images": images}, "owner": "team"},
        "status": {
            "observedGeneration": 1,
            "phase": phase,
            "reason": phase,
            "message": "it happened",
            "binding": binding if revision else None,
            "timeline": [*under_way, {"time": at(end), "phase": phase, "reason": phase}],
            "finishTime": at(end) if phase in FINAL_PHASES else None,
            "conditions": [complete] if rolled_out else [],
        },
    }
    return Record.model_validate(merged(body, {"spec": spec or {}, "status": status or {}}))
