"""Where in the API each manifest belongs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from release_observer.client.apply.manifests.limits import InputError
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.session.connection import Connection
from release_observer.documents import dig
from release_observer.kube.client import Client
from release_observer.kube.discovery import served_resources
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds import kind_of
from release_observer.workloads.resources import Resource

_DEFINITION = ("apiextensions.k8s.io", "CustomResourceDefinition")


@dataclass(frozen=True, eq=False)
class Item:
    """A manifest with its API resource, and its namespace filled in."""

    manifest: Manifest
    # None if neither the cluster nor the input defines its kind.
    resource: Resource | None
    # Whether its kind comes from a CustomResourceDefinition in the same input.
    defined_here: bool

    @property
    def kind(self) -> Kind | None:
        """Set for a workload or a Job."""
        return kind_of(self.manifest.body)

    @property
    def is_foundation(self) -> bool:
        """Whether other objects cannot even be dry-run before it exists."""
        return (self.manifest.group, self.manifest.kind) in (("", "Namespace"), _DEFINITION)

    @property
    def path(self) -> str:
        assert self.resource is not None
        return self.resource.path(self.manifest.namespace, self.manifest.name)


async def resolve(connection: Connection, manifests: Sequence[Manifest]) -> list[Item]:
    versions = list(dict.fromkeys(manifest.api_version for manifest in manifests))
    discovered = await asyncio.gather(*(_discover(connection.client, version) for version in versions))
    served = {(resource.api_version, resource.kind): resource for resources in discovered for resource in resources}
    defined = {(resource.api_version, resource.kind): resource for each in manifests for resource in _defined_by(each)}
    items: dict[tuple[str, str, str | None, str], Item] = {}
    for manifest in manifests:
        kind = (manifest.api_version, manifest.kind)
        resource = served.get(kind) or defined.get(kind)
        placed = manifest.in_namespace(
            _namespace(connection, manifest) if resource is None or resource.namespaced else None
        )
        key = (placed.group, placed.kind, placed.namespace, placed.name)
        first = items.setdefault(key, Item(placed, resource, kind in defined)).manifest
        if first.body != placed.body:
            remedy = "remove one, or use `relobs run -- kubectl apply`, with which the last one wins"
            raise InputError(placed.where, f"{placed} is also defined at {first.where}, and differently; {remedy}")
    return list(items.values())


def _namespace(connection: Connection, manifest: Manifest) -> str:
    flag = connection.cluster.namespace
    if flag and manifest.namespace not in (None, flag):
        raise InputError(manifest.where, f"{manifest} is in namespace {manifest.namespace}, but -n says {flag}")
    return manifest.namespace or connection.namespace


def _defined_by(manifest: Manifest) -> list[Resource]:
    spec = manifest.body.get("spec")
    versions = dig(spec, "versions")
    if (manifest.group, manifest.kind) != _DEFINITION or not isinstance(versions, list):
        return []
    plural, kind = str(dig(spec, "names", "plural")), str(dig(spec, "names", "kind"))
    return [
        Resource(str(dig(spec, "group")), str(dig(version, "name")), plural, kind, dig(spec, "scope") != "Cluster")
        for version in versions
    ]


async def _discover(client: Client, api_version: str) -> list[Resource]:
    group, _, version = api_version.rpartition("/")
    entries = await served_resources(client, api_version)
    return [Resource(group, version, entry["name"], entry["kind"], entry["namespaced"]) for entry in entries]
