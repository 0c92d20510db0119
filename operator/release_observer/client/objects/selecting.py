"""Finding objects by what a user typed: a kind, a selector, a Helm release."""

from typing import NamedTuple

from release_observer.api.objects import ObjectReference
from release_observer.documents import dig
from release_observer.engine.set_objects import select_objects
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.readiness.fields import mapping
from release_observer.sets.members import selected_objects
from release_observer.workloads.resources import Resource

HELM_SELECTOR = "app.kubernetes.io/managed-by=Helm"
HELM_RELEASE = "meta.helm.sh/release-name"
_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class KindAndName(NamedTuple):
    """`kind` is spelled in any way that kubectl takes."""

    kind: str
    name: str


async def resource_spelled(client: Client, word: str) -> Resource:
    """The resource that kubectl takes the word for, such as svc or certificates.cert-manager.io."""
    for root in ("/api", "/apis"):
        for group in (await client.request("GET", root, accept=_AGGREGATED)).get("items") or ():
            name = group["metadata"].get("name", "")
            for version in group["versions"]:
                suffixes = ("", f".{name}", f".{version['version']}.{name}")
                for entry in version.get("resources") or ():
                    kind = str(mapping(entry, "responseKind").get("kind"))
                    spellings = (kind.lower(), entry["resource"], *(entry.get("shortNames") or ()))
                    if any(word.lower() == spelling + suffix for spelling in spellings for suffix in suffixes):
                        return Resource(
                            name, version["version"], entry["resource"], kind, entry["scope"] == "Namespaced"
                        )
    raise ExplainedError(f"the cluster has no kind {word!r}; `kubectl api-resources` lists its kinds")


async def select_entries(
    client: Client, namespace: str, selector: str | None, helm_release: str | None
) -> list[ObjectReference]:
    """The objects other than workloads of the release that matches both."""
    found = await select_objects(client, namespace, ",".join(filter(None, (selector, helm_release and HELM_SELECTOR))))
    ours = (pair for pair in found if helm_release in (None, dig(pair[1], "metadata", "annotations", HELM_RELEASE)))
    return [entry.model_copy(update={"unchanged": True}) for entry in selected_objects(ours, client.now())]
