"""The informers that fill the cache."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from release_observer.documents import Json
from release_observer.engine.cache import Cache
from release_observer.kube import resources
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.resources import Resource
from release_observer.text import clean
from release_observer.workloads.kinds import project_revision, project_workload
from release_observer.workloads.objects import Settings, find_condition, own_keys
from release_observer.workloads.pods import project_pod

T = TypeVar("T")
Informers = dict[Resource, Informer[Any]]
# It is told the plural of each object that cannot be read.
OnInvalid = Callable[[str], None]


def namespaced_informers(cache: Cache, on_invalid: OnInvalid) -> Informers:
    """For the workloads, revisions and Pods of one namespace, or of all."""
    feeds: dict[Resource, tuple[Callable[[Json], Any], Callable[[Delta[Any]], None]]] = {
        **{
            resource: (functools.partial(project_workload, kind), cache.set_workload)
            for kind, resource in resources.WORKLOADS.items()
        },
        **dict.fromkeys(resources.REVISIONS.values(), (project_revision, cache.set_revision)),
        resources.PODS: (project_pod, cache.set_pod),
    }
    return {
        resource: Informer(project, apply, functools.partial(on_invalid, resource.plural), resource.kind)
        for resource, (project, apply) in feeds.items()
    }


def cluster_informers(cache: Cache, on_invalid: OnInvalid = lambda _: None) -> Informers:
    """For the resources that belong to no namespace."""
    return {
        resources.NAMESPACES: _by_name(project_settings, cache.set_namespace, lambda: on_invalid("namespaces")),
        resources.NODES: _by_name(node_trouble, cache.set_node, lambda: on_invalid("nodes")),
    }


def project_settings(body: Json) -> Settings | None:
    labels, annotations = own_keys(body["metadata"].get("labels")), own_keys(body["metadata"].get("annotations"))
    return Settings(labels, annotations) if labels or annotations else None


def node_trouble(body: Json) -> str | None:
    """Why the node is not ready; None if it is."""
    ready = find_condition(body, "Ready")
    if ready is None or ready["status"] == "True":
        return None
    return clean(ready.get("message") or ready.get("reason") or "NotReady", 200)


def _by_name(
    project: Callable[[Json], T | None], put: Callable[[str, T | None], None], on_invalid: Callable[[], None]
) -> Informer[Any]:
    uids: dict[str, str] = {}

    def apply(delta: Delta[tuple[str, str, T | None]]) -> None:
        # The end of an object can arrive after the start of its successor, which has the same name.
        if delta.old and uids.get(delta.old[0]) != delta.old[1]:
            return
        if delta.new:
            name, uids[name], value = delta.new
            put(name, value)
        elif delta.old:
            del uids[delta.old[0]]
            put(delta.old[0], None)

    return Informer(lambda body: (body["metadata"]["name"], body["metadata"]["uid"], project(body)), apply, on_invalid)
