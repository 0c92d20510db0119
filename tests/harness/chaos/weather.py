"""What happens in a cluster between and during releases. The same weather hits the model and the real control plane."""

import asyncio
import itertools

from release_observer.kube.resources import NODES, PODS, WORKLOADS
from release_observer.sandbox.node import controls
from tests.harness.chaos.sending import send

# Seconds by which a clock is ahead.
SKEWS = (0, -30, 300)
# What admission makes of a Pod's image.
REWRITES = ("none", "mirror", "digest-added", "tag-replaced")
REWRITE_LABEL = "example.com/rewrite"
MIRROR = "mirror.example/cache/"
DIGEST = "@sha256:" + "0123456789abcdef" * 4

_MIN_NODES, _MAX_NODES = 2, 4


def rewritten(image, rewrite):
    repository, _, tag = image.partition(":")
    # A tag with a word that steers the nodes has to stay.
    if rewrite == "tag-replaced" and "-" not in tag:
        return repository + DIGEST
    return {"none": image, "mirror": MIRROR + image}.get(rewrite, image + DIGEST)


class Weather:
    """Its methods run until `stop`, and leave every node alive. `note` hears what happens, and to what."""

    def __init__(self, client, random, note, skews=SKEWS):
        self._client, self._random, self._note, self._skews = client, random, note, skews
        self._numbers = itertools.count(1)
        self._nodes = []
        self._stopped = False

    def stop(self):
        self._stopped = True

    async def add_nodes(self):
        while len(self._nodes) < _MIN_NODES:
            await self._join()

    async def churn_nodes(self):
        while await self._pause(8):
            changes = [self._die]
            changes += [self._join] * 2 if len(self._nodes) < _MAX_NODES else []
            changes += [self._leave] * 2 if len(self._nodes) > _MIN_NODES else []
            await self._random.choice(changes)()

    async def evict_pods(self, namespace, name):
        while await self._pause(12):
            selector = {"labelSelector": f"app={name}"}
            pods = (await send(self._client, "GET", PODS.path(namespace), params=selector))["items"]
            if pods := [pod["metadata"]["name"] for pod in pods if pod["status"].get("phase") != "Failed"]:
                await self._random.choice((self._drain, self._evict_for_pressure))(namespace, self._random.choice(pods))

    async def autoscale(self, namespace, kind, name):
        """Like a HorizontalPodAutoscaler, it leaves a workload at zero alone."""
        path = WORKLOADS[kind].path(namespace, name, "scale")
        while kind != "DaemonSet" and await self._pause(8):
            scale = await send(self._client, "GET", path, accept=(404,))
            if scale and scale["spec"].get("replicas"):
                replicas = self._random.choice([count for count in (1, 2, 3) if count != scale["spec"]["replicas"]])
                self._note("autoscaling", f"to {replicas}")
                seen = {"resourceVersion": scale["metadata"]["resourceVersion"]}
                patch = {"metadata": seen, "spec": {"replicas": replicas}}
                await send(self._client, "PATCH", path, patch, accept=(404, 409))

    async def _pause(self, longest):
        await asyncio.sleep(self._random.uniform(0, longest))
        return not self._stopped

    async def _drain(self, namespace, pod):
        self._note("eviction", pod)
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        await send(self._client, "POST", PODS.path(namespace, pod, "eviction"), eviction, accept=(404, 409))

    async def _evict_for_pressure(self, namespace, pod):
        self._note("eviction by a kubelet", pod)
        patch = {"metadata": {"annotations": {controls.BEHAVE: "evicted"}}}
        await send(self._client, "PATCH", PODS.path(namespace, pod), patch, accept=(404,))

    async def _join(self):
        name, skew = f"node-{next(self._numbers)}", self._random.choice(self._skews)
        self._note("node joins", f"{name}, with a clock {skew} s ahead")
        self._nodes.append(name)
        metadata = {
            "name": name,
            "labels": {controls.SIMULATED_LABEL: "true"},
            "annotations": {controls.SKEW: str(skew)},
        }
        node = {"apiVersion": "v1", "kind": "Node", "metadata": metadata}
        await send(self._client, "POST", NODES.path(), node, accept=(409,))

    async def _leave(self, name=None):
        name = name or self._random.choice(self._nodes)
        self._note("node leaves", name)
        self._nodes.remove(name)
        await send(self._client, "DELETE", NODES.path(name=name), accept=(404,))
        # As the Pod garbage collector would, a minute later. Twice, for the Pods that were on their way there.
        for seconds in (self._random.choice((0, 1)), 1):
            await asyncio.sleep(seconds)
            pods = await send(self._client, "GET", PODS.path(), params={"fieldSelector": f"spec.nodeName={name}"})
            for metadata in (pod["metadata"] for pod in pods["items"]):
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
                path = PODS.path(metadata["namespace"], metadata["name"])
                await send(self._client, "DELETE", path, options, accept=(404, 409))

    async def _die(self):
        name, seconds = self._random.choice(self._nodes), self._random.choice((1, 3, 10))
        self._note("node dies", f"{name}, for {seconds} s")
        await self._mark_dead(name, "true")
        await asyncio.sleep(seconds)
        if len(self._nodes) > _MIN_NODES and self._random.random() < 0.5:
            await self._leave(name)
        else:
            await self._mark_dead(name, None)

    async def _mark_dead(self, name, value):
        await send(self._client, "PATCH", NODES.path(name=name), {"metadata": {"annotations": {controls.DEAD: value}}})
