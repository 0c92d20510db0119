"""The oracle's own view of the cluster, which no fault interrupts."""

import asyncio
import json
import time
import zlib

from release_observer.kube import resources
from release_observer.kube.client import ApiError
from release_observer.sandbox.api import Api
from release_observer.sandbox.processes import reserve_port
from tests.harness.chaos.history import Event
from tests.harness.chaos.rig import WATCHED


def start_second_apiserver(cluster):
    """Returns its kubeconfig. Without a watch cache it resumes any watch from etcd, so that no event is ever lost."""
    port, plane = reserve_port(), cluster.plane
    flags = (f"--secure-port={port}", "--watch-cache=false", "--etcd-compaction-interval=0")
    process = cluster.group.add("second-apiserver", [*plane.apiserver.command, *flags], plane.apiserver.env)
    kubeconfig = cluster.directory / "second.kubeconfig"
    kubeconfig.write_text(cluster.kubeconfig.read_text().replace(plane.server, f"https://{plane.address}:{port}"))
    process.start()
    api = Api(kubeconfig)
    process.wait_until(lambda: api.answers("/readyz") and api.answers(resources.RECORDS.path()))
    return kubeconfig


class Journal:
    def __init__(self, client):
        self._client = client
        self._entries = []

    async def start(self, group):
        """Before the first node or workload is created. Returns the tasks, which run until they are cancelled."""
        version = (await self._client.request("GET", resources.PODS.path()))["metadata"]["resourceVersion"]
        return [group.create_task(self._follow(resource, version)) for resource in (*WATCHED, resources.NODES)]

    def events(self):
        for version, moment, kind, deleted, packed in sorted(self._entries):
            yield Event(version, moment, kind, deleted, json.loads(zlib.decompress(packed)))

    async def _follow(self, resource, version):
        while True:
            try:
                async for change, body in self._client.watch(resource.path(), version):
                    version = body["metadata"]["resourceVersion"]
                    if change != "BOOKMARK":
                        body["metadata"].pop("managedFields", None)
                        packed = zlib.compress(json.dumps(body).encode(), 1)
                        self._entries.append((int(version), time.time(), resource.kind, change == "DELETED", packed))
            except ApiError as error:
                # An expired version would be a gap in the log, and the end of the run.
                if not error.transient:
                    raise
                await asyncio.sleep(0.5)
