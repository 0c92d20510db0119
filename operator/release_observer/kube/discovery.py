"""Whether the API server serves a resource."""

from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import Resource


async def is_served(client: Client, resource: Resource) -> bool:
    """For a resource outside the core group, such as a custom one."""
    try:
        served = await client.request("GET", f"/apis/{resource.api_version}")
    except ApiError as error:
        if error.code != 404:
            raise
        # Only the API server's own 404 counts, and a proxy that has lost it would refuse this too.
        await client.request("GET", "/apis")
        return False
    return any(entry["name"] == resource.plural for entry in served["resources"])
