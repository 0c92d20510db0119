"""What the operator's start costs, beside a bare `json.loads` of the lists that it reads."""

import asyncio
import gc
import json
import time

from benchmarks.bench.process import cpu_seconds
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


def cpu_to_ready(operator):
    operator.start(wait=False)
    operator.process.wait_until(operator.ready, timeout=1800)
    return cpu_seconds(operator.process.pid)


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
