"""Requests that outlast an outage, for those who act on the cluster in a story."""

import asyncio

from release_observer.kube.client import MERGE_PATCH, ApiError

_PATIENCE_SECONDS = 120


async def send(client, method, path, body=None, *, params=None, accept=()):
    """`accept` has the refusals that give None, as after an earlier try went through."""
    content_type = MERGE_PATCH if method == "PATCH" else "application/json"
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _PATIENCE_SECONDS
    while True:
        try:
            return await client.request(method, path, body=body, params=params, content_type=content_type)
        except ApiError as error:
            if error.code in accept:
                return None
            if not error.transient or loop.time() > deadline:
                raise
        await asyncio.sleep(0.5)
