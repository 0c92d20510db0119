"""What the operator's start costs, beside a bare `json.loads` of the lists that it reads."""

import asyncio
import gc
import json
import re
import time

from release_observer.kube import resources
from release_observer.kube.client import PAGE_SIZE, Client
from release_observer.kube.credentials import load_credentials

LISTED = (
    resources.NAMESPACES,
    resources.WORKLOADS["Deployment"],
    resources.REPLICA_SETS,
    resources.PODS,
    resources.RECORDS,
    resources.SETS,
)
_MOST_PAGES = 200
_LISTED_LINE = re.compile(r'"cpuSeconds": ([\d.]+)')


def cpu_to_ready(operator):
    """By its own log. Asking /readyz would add the cost of asking, and of what it does next until it has answered."""
    operator.start(wait=False)
    operator.process.wait_until(lambda: _LISTED_LINE.search(operator.log()), timeout=1800)
    return float(_LISTED_LINE.search(operator.log())[1])


def json_seconds(kubeconfig):
    """Of a list of more than 200 pages, the rest is taken to cost as much for each item."""
    # Its time would depend on what else this process holds.
    gc.disable()
    try:
        return sum(asyncio.run(_list_seconds(kubeconfig, resource)) for resource in LISTED)
    finally:
        gc.enable()


async def _list_seconds(kubeconfig, resource):
    seconds, query = 0.0, {"limit": str(PAGE_SIZE)}
    async with Client(load_credentials(str(kubeconfig))) as client:
        for _ in range(_MOST_PAGES):
            page = await client.request("GET", resource.path(), params=query, parse=bytes)
            started = time.process_time()
            metadata = json.loads(page)["metadata"]
            seconds += time.process_time() - started
            if not metadata.get("continue"):
                return seconds
            query["continue"] = metadata["continue"]
    return seconds * (1 + metadata["remainingItemCount"] / (_MOST_PAGES * PAGE_SIZE))
