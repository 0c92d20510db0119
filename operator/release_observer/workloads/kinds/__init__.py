"""The registry of kinds. Each value of spec.target.kind has a module here, named after it, that defines `ADAPTER`."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from typing import get_args

from release_observer.api.spec import WorkloadKind
from release_observer.documents import Json
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds.common import Adapter
from release_observer.workloads.objects import Revision, Workload, controller_reference
from release_observer.workloads.pods import Pod
from release_observer.workloads.snapshot import Snapshot

_ADAPTERS: dict[str, Adapter] = {
    name: import_module(f"{__name__}.{name.lower()}").ADAPTER for name in get_args(WorkloadKind)
}
KINDS = {name: adapter.kind for name, adapter in _ADAPTERS.items()}

_BY_SPELLING = {
    spelling + suffix: kind
    for kind in KINDS.values()
    for spelling in (kind.name.lower(), kind.resource.plural, *kind.short_names)
    for suffix in ("", f".{kind.resource.group}", f".{kind.resource.version}.{kind.resource.group}")
}


def kind_of(reference: Json) -> Kind | None:
    """The kind of a manifest or an owner reference. The group counts: other projects have a StatefulSet too."""
    kind = KINDS.get(str(reference.get("kind")))
    return kind if kind and kind.resource.group == str(reference.get("apiVersion")).rpartition("/")[0] else None


def kind_spelled(word: str) -> Kind | None:
    """The kind that kubectl takes this word for, such as deploy or deployments.apps."""
    return _BY_SPELLING.get(word.lower())


def project_workload(kind: str, body: Json) -> Workload:
    return _ADAPTERS[kind].project(body)


def join(workload: Workload, source: Workload | None) -> Workload:
    """A workload as it was projected, with the template of its `template_source`. An edit of either is a generation."""
    if workload.template_source is None or source is None:
        return workload
    generation = workload.generation + source.generation
    observed = workload.observed and workload.observed_source_generation == str(source.generation)
    return replace(
        workload,
        template=source.template,
        template_version=max(workload.template_version, source.template_version),
        selector=workload.selector or source.selector,
        generation=generation,
        observed_generation=generation - (not observed),
    )


def project_revision(body: Json) -> Revision | None:
    """None for a ReplicaSet or ControllerRevision that no workload controls."""
    owner = controller_reference(body["metadata"])
    if owner is None or (kind := kind_of(owner)) is None or (project := _ADAPTERS[kind.name].project_revision) is None:
        return None
    # Items of a list do not name their kind, but only a ReplicaSet has a spec.
    return project(body, owner) if ("spec" in body) == kind.has_replica_sets else None


def take_snapshot(workload: Workload, revisions: Iterable[Revision], pods: Iterable[Pod], now: datetime) -> Snapshot:
    """Revisions and Pods of other workloads are left out."""
    owned = (revision for revision in revisions if revision.workload_uid == workload.uid)
    ordered = sorted(owned, key=lambda revision: (revision.number, revision.name))
    return _ADAPTERS[workload.key.kind].snapshot(workload, ordered, list(pods), now)
