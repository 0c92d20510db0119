"""What the kinds have in common."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from release_observer.documents import Json
from release_observer.workloads.kind import Kind
from release_observer.workloads.objects import (
    Report,
    Revision,
    Workload,
    WorkloadKey,
    controller_reference,
    own_keys,
    parse_time,
    version_of,
)
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot, available_time, belongs_to, is_available
from release_observer.workloads.templates import Template, project_template

# A crashing container is Ready for a moment after each restart, and that must not pass for a healthy canary.
_STEADY_AFTER_RESTART = timedelta(seconds=30)

_SELECTOR_FORMS = {"In": "{0} in ({1})", "NotIn": "{0} notin ({1})", "Exists": "{0}", "DoesNotExist": "!{0}"}


class Adapter(NamedTuple):
    """How the objects of one kind become projections, and those a snapshot."""

    kind: Kind
    project: Callable[[Json], Workload]
    # Gets the workload's own revisions by number, and Pods of which some may belong to other workloads.
    snapshot: Callable[[Workload, Sequence[Revision], Sequence[Pod], datetime], Snapshot]
    # Gets a revision's body and its owner reference.
    project_revision: Callable[[Json, Json], Revision] | None = None


def common_fields(kind: Kind, body: Json, template: Template | None = None) -> dict[str, Any]:
    metadata, spec = body["metadata"], body["spec"]
    return {
        "kind": kind,
        "key": WorkloadKey(sys.intern(metadata["namespace"]), kind.name, metadata["name"]),
        "uid": metadata["uid"],
        "created": parse_time(metadata.get("creationTimestamp")),
        "generation": metadata["generation"],
        "observed_generation": body.get("status", {}).get("observedGeneration", 0),
        "deleting": "deletionTimestamp" in metadata,
        "template": template or project_template(spec["template"]),
        "template_version": version_of(metadata),
        "template_time": _last_edit(metadata),
        "selector": selector_text(spec.get("selector") or {}),
        "labels": own_keys(metadata.get("labels")),
        "annotations": own_keys(metadata.get("annotations")),
        "min_ready_seconds": spec.get("minReadySeconds", 0),
        "takes_over": _flagger_target(kind, metadata),
    }


def report_of(condition: Json | None) -> Report | None:
    if condition is None:
        return None
    message = condition.get("message", "")[:4096]
    return Report(condition.get("reason", ""), message, parse_time(condition.get("lastUpdateTime")))


def pod_count(value: int | str, desired: int, *, round_up: bool) -> int:
    """A maxSurge or maxUnavailable, which may be a percentage."""
    if isinstance(value, int):
        return value
    share = int(value.removesuffix("%")) * desired / 100
    return math.ceil(share) if round_up else math.floor(share)


def split_pods(pods: Iterable[Pod], current: Revision | None) -> tuple[tuple[Pod, ...], tuple[Pod, ...]]:
    """The current revision's Pods and the others, each sorted by name so that results do not depend on arrival."""
    ordered = sorted(pods, key=lambda pod: pod.name)
    if current is None:
        return (), tuple(ordered)
    return (
        tuple(pod for pod in ordered if belongs_to(pod, current)),
        tuple(pod for pod in ordered if not belongs_to(pod, current)),
    )


def newest_match(workload: Workload, revisions: Sequence[Revision]) -> Revision | None:
    matches = (revision for revision in revisions if revision.template.same_as(workload.template))
    return max(matches, key=lambda revision: revision.number, default=None)


def is_steady(pod: Pod, workload: Workload, now: datetime) -> bool:
    if not is_available(pod, workload, now):
        return False
    return pod.restarts == 0 or (pod.ready_since is not None and pod.ready_since + _STEADY_AFTER_RESTART <= now)


def waits_for_deletion(workload: Workload, pods: Sequence[Pod], old_pods: Sequence[Pod], now: datetime) -> bool:
    """Whether all that an OnDelete workload lacks is someone to delete its old Pods."""
    active = [pod for pod in pods if pod.active]
    old_count = sum(pod.active for pod in old_pods)
    filled = len(active) + old_count >= workload.desired
    return old_count > 0 and filled and all(is_steady(pod, workload, now) for pod in active)


def next_change(workload: Workload, pods: Iterable[Pod], now: datetime) -> datetime | None:
    """No event marks the moment at which a Pod becomes available or steady."""
    moments: list[datetime | None] = []
    for pod in pods:
        if workload.min_ready_seconds:
            moments.append(available_time(pod, workload))
        if pod.restarts and pod.ready_since:
            moments.append(pod.ready_since + _STEADY_AFTER_RESTART)
    return min((moment for moment in moments if moment and moment > now), default=None)


def selector_text(selector: Json) -> str:
    terms = [f"{key}={value}" for key, value in (selector.get("matchLabels") or {}).items()]
    for term in selector.get("matchExpressions") or ():
        terms.append(_SELECTOR_FORMS[term["operator"]].format(term["key"], ",".join(term.get("values") or ())))
    return ",".join(terms)


def _last_edit(metadata: Json) -> datetime | None:
    edits = (entry.get("time") or "" for entry in metadata.get("managedFields") or () if not entry.get("subresource"))
    return parse_time(max(edits, default=None))


def _flagger_target(kind: Kind, metadata: Json) -> WorkloadKey | None:
    """Flagger serves from a copy of its target, which it names NAME-primary. The target bears no mark."""
    owner, name = controller_reference(metadata), metadata["name"]
    if owner is None or not owner["apiVersion"].startswith("flagger.app/") or not name.endswith("-primary"):
        return None
    return WorkloadKey(metadata["namespace"], kind.name, name.removesuffix("-primary"))
