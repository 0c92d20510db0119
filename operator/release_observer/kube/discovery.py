"""What the API server serves. Every user may ask."""

from release_observer.api.names import API_VERSION, SCHEMA_CATEGORY, SCHEMA_VERSION
from release_observer.documents import Json
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import RECORDS, SETS, Resource


async def served_resources(client: Client, api_version: str) -> list[Json]:
    """The entries of discovery for one group and version, without subresources."""
    try:
        listing = await client.request("GET", f"/{'apis' if '/' in api_version else 'api'}/{api_version}")
    except ApiError as error:
        if error.code != 404:
            raise
        # Only the API server's own 404 counts, and a proxy that has lost it would refuse this too.
        await client.request("GET", "/apis")
        return []
    return [entry for entry in listing.get("resources") or () if "/" not in entry["name"]]


async def is_served(client: Client, resource: Resource) -> bool:
    return any(entry["name"] == resource.plural for entry in await served_resources(client, resource.api_version))


async def installation_problem(client: Client) -> str | None:
    """Why this version cannot store records and sets in the cluster; None if it can."""
    categories = {each["name"]: each.get("categories") or () for each in await served_resources(client, API_VERSION)}
    if RECORDS.plural not in categories:
        return "release-observer is not installed in this cluster"
    for resource in (RECORDS, SETS):
        versions = (name.removeprefix(SCHEMA_CATEGORY) for name in categories.get(resource.plural, ()))
        if not any(version.isdecimal() and int(version) >= SCHEMA_VERSION for version in versions):
            return "the installed CRDs are older than this version (upgrade the chart, or run `kubectl apply -f crds/`)"
    return None
