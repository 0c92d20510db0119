"""Watches of the benchmark's own, which note when each rollout completed and when each verdict appeared."""

import asyncio
import time
from contextlib import asynccontextmanager

from release_observer.kube.resources import RECORDS, WORKLOADS
from tests.harness.namespace import is_rolled_out


class Lookout:
    def __init__(self):
        # By a Deployment's UID and generation, and by a record's UID.
        self.completed = {}
        self.phases = {}
        self.succeeded = {}
        self.record_writes = 0

    async def until(self, holds, seconds=1800):
        async with asyncio.timeout(seconds):
            while not holds():  # noqa: ASYNC110 - The times are taken by the watches, so polling costs no precision.
                await asyncio.sleep(0.1)

    async def rolled_out(self, deployments):
        await self.until(lambda: all(attempt_of(body) in self.completed for body in deployments))

    async def reach(self, uids, phase):
        await self.until(lambda: all(self.phases.get(uid) == phase for uid in uids))

    def _see_deployment(self, body):
        if is_rolled_out(body):
            self.completed.setdefault(attempt_of(body), time.monotonic())

    def _see_record(self, body):
        self.record_writes += 1
        uid, phase = body["metadata"]["uid"], body["status"].get("phase")
        self.phases[uid] = phase
        if phase == "Succeeded":
            self.succeeded.setdefault(uid, time.monotonic())


def attempt_of(deployment):
    return deployment["metadata"]["uid"], deployment["metadata"]["generation"]


@asynccontextmanager
async def lookout_on(client):
    lookout = Lookout()

    async def follow(path, version, see):
        while True:
            async for kind, body in client.watch(path, version, seconds=3600):
                version = body["metadata"]["resourceVersion"]
                if kind != "BOOKMARK":
                    see(body)

    async with asyncio.TaskGroup() as group:
        tasks = []
        for resource, see in ((WORKLOADS["Deployment"], lookout._see_deployment), (RECORDS, lookout._see_record)):
            listed = await client.request("GET", resource.path(), params={"resourceVersion": "0"})
            tasks.append(group.create_task(follow(resource.path(), listed["metadata"]["resourceVersion"], see)))
        yield lookout
        for task in tasks:
            task.cancel()
