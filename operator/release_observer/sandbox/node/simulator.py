"""One loop that acts for every simulated node."""

import asyncio
import ipaddress
import itertools
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from release_observer.documents import Json
from release_observer.kube.client import MERGE_PATCH, ApiError, Client
from release_observer.kube.informer import Delta, Informer
from release_observer.kube.list_watch import ListWatch
from release_observer.kube.resources import EVENTS, NAMESPACES, NODES, PODS, Resource
from release_observer.sandbox.node.containers import Moment, WarningEvent, belongs_to_job, timestamp
from release_observer.sandbox.node.controls import SEEN, SERIAL, SIMULATED_LABEL, Controls
from release_observer.sandbox.node.nodes import clock_skew, is_dead, node_patch, node_status_patch
from release_observer.sandbox.node.pods import is_finished, pod_status, status_on_dead_node, stop_seconds
from release_observer.workloads.templates import containers_of

_log = logging.getLogger(__name__)

_WORKERS = 8
_RETRY_SECONDS = 0.25
# Reserved for benchmarks, so that nothing answers there.
_POD_RANGE = ipaddress.ip_network("198.18.0.0/15")
_KEPT_METADATA = (
    *("name", "namespace", "uid", "resourceVersion", "annotations", "ownerReferences"),
    *("deletionTimestamp", "deletionGracePeriodSeconds"),
)
_KEPT_SPEC = ("nodeName", "restartPolicy", "readinessGates")

_WATCHED = {NODES: {"labelSelector": SIMULATED_LABEL}, NAMESPACES: {}, PODS: {"fieldSelector": "spec.nodeName!="}}

# A resource, and the namespace and UID of one of its objects.
Key = tuple[Resource, str, str]


@dataclass(slots=True)
class _PodMemory:
    start: float
    address: str
    warned: set[WarningEvent] = field(default_factory=set)
    timer: asyncio.TimerHandle | None = None


class Simulator:
    """Plays the kubelet of every Node that has the label for simulated nodes."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._informers = {
            resource: Informer[Json](_slim_pod if resource is PODS else dict, partial(self._on_change, resource))
            for resource in _WATCHED
        }
        self._nodes: dict[str, Json] = {}
        self._controls: dict[str, Controls] = {}
        self._memory: dict[str, _PodMemory] = {}
        self._addresses = itertools.cycle(range(2, _POD_RANGE.num_addresses - 1))
        self._queue: asyncio.Queue[Key] = asyncio.Queue()
        self._queued: set[Key] = set()
        self._busy: set[Key] = set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for resource, params in _WATCHED.items():
                watch = ListWatch(
                    self._client, resource, None, self._informers[resource], params=params, persistent=True
                )
                tasks.create_task(watch.run())
            for _ in range(_WORKERS):
                tasks.create_task(self._work())

    def _on_change(self, resource: Resource, delta: Delta[Json]) -> None:
        body = delta.new or delta.old
        assert body is not None
        uid, name = body["metadata"]["uid"], body["metadata"]["name"]
        if delta.new:
            self._enqueue((resource, delta.namespace, uid))
        else:
            self._memory.pop(uid, None)
        if resource is NODES:
            self._nodes = {node["metadata"]["name"]: node for node in self._informers[NODES]}
            if not delta.old or is_dead(delta.old) != is_dead(body):
                self._enqueue_pods(lambda pod: pod["spec"]["nodeName"] == name)
        elif resource is NAMESPACES:
            # The controls of a namespace that is going lapse, or a lingering Pod would keep it forever.
            going = not delta.new or "deletionTimestamp" in body["metadata"]
            controls = Controls.parse({} if going else body["metadata"].get("annotations", {}))
            if controls != self._controls.get(name, Controls()):
                self._controls[name] = controls
                self._enqueue_pods(lambda pod: pod["metadata"]["namespace"] == name)

    def _enqueue_pods(self, affected: Callable[[Json], object]) -> None:
        for pod in filter(affected, self._informers[PODS]):
            self._enqueue(_pod_key(pod))

    def _enqueue(self, key: Key) -> None:
        if key not in self._queued:
            self._queued.add(key)
            if key not in self._busy:
                self._queue.put_nowait(key)

    async def _work(self) -> None:
        actions = {NODES: self._sync_node, NAMESPACES: self._sync_namespace, PODS: self._sync_pod}
        while True:
            key = resource, namespace, uid = await self._queue.get()
            self._queued.discard(key)
            self._busy.add(key)
            try:
                if body := self._informers[resource].get(namespace, uid):
                    await actions[resource](body)
            except ApiError as error:
                # After a conflict or a deletion, the watch brings the news.
                if error.code not in (404, 409):
                    _log.warning("%s %s: %s", resource.kind, uid, error)
                    asyncio.get_running_loop().call_later(_RETRY_SECONDS if error.transient else 5, self._enqueue, key)
            except Exception:
                _log.exception("%s %s", resource.kind, uid)
            self._busy.discard(key)
            if key in self._queued:
                self._queue.put_nowait(key)

    async def _sync_node(self, node: Json) -> None:
        name = node["metadata"]["name"]
        if patch := node_status_patch(node, time.time()):
            await self._patch(NODES.path(None, name, "status"), patch)
        elif patch := node_patch(node, time.time()):
            await self._patch(NODES.path(None, name), patch)

    async def _sync_namespace(self, namespace: Json) -> None:
        annotations = namespace["metadata"].get("annotations", {})
        if annotations.get(SERIAL) != annotations.get(SEEN):
            patch = {"metadata": {"annotations": {SEEN: annotations.get(SERIAL)}}}
            await self._patch(NAMESPACES.path(None, namespace["metadata"]["name"]), patch)

    async def _sync_pod(self, pod: Json) -> None:
        node = self._nodes.get(pod["spec"]["nodeName"])
        controls = self._controls.get(pod["metadata"]["namespace"], Controls())
        if node is None:
            return
        if is_dead(node):
            await self._write_status(pod, status_on_dead_node(pod, time.time()))
        elif "deletionTimestamp" in pod["metadata"]:
            await self._stop_pod(pod, controls)
        elif not is_finished(pod):
            await self._run_pod(pod, controls, clock_skew(node))

    async def _stop_pod(self, pod: Json, controls: Controls) -> None:
        metadata = pod["metadata"]
        if controls.lingers(metadata["name"], [entry["image"] for entry in containers_of(pod["spec"])]):
            return
        deadline = datetime.fromisoformat(metadata["deletionTimestamp"]).timestamp()
        left = deadline - metadata.get("deletionGracePeriodSeconds", 0) + stop_seconds(pod, controls) - time.time()
        if left > 0:
            asyncio.get_running_loop().call_later(left, self._enqueue, _pod_key(pod))
        elif belongs_to_job(pod) and not is_finished(pod):
            # The Job controller counts a Pod only once it has a final phase.
            await self._write_status(pod, {"phase": "Failed"})
        else:
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
            await self._client.request("DELETE", PODS.path(metadata["namespace"], metadata["name"]), body=options)

    async def _run_pod(self, pod: Json, controls: Controls, skew: int) -> None:
        uid, now = pod["metadata"]["uid"], time.time()
        if uid not in self._memory:
            started = pod["status"].get("startTime")
            address = pod["status"].get("podIP") or str(_POD_RANGE[next(self._addresses)])
            start = datetime.fromisoformat(started).timestamp() - skew if started else now
            self._memory[uid] = _PodMemory(start, address)
        memory = self._memory[uid]
        moment = Moment(pod, now + skew, memory.start + skew, memory.address)
        status = pod_status(moment, controls)
        if memory.timer:
            memory.timer.cancel()
        if moment.next_change:
            delay = moment.next_change - moment.now
            memory.timer = asyncio.get_running_loop().call_later(delay, self._enqueue, _pod_key(pod))
        await self._write_status(pod, status)
        for warning in moment.warnings:
            if warning not in memory.warned:
                event = _event(pod, warning, moment.now)
                await self._client.request("POST", EVENTS.path(pod["metadata"]["namespace"]), body=event)
                memory.warned.add(warning)

    async def _write_status(self, pod: Json, status: Json) -> None:
        metadata = pod["metadata"]
        if any(pod["status"].get(key) != value for key, value in status.items()):
            patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
            await self._patch(PODS.path(metadata["namespace"], metadata["name"], "status"), patch)

    async def _patch(self, path: str, patch: Json) -> None:
        await self._client.request("PATCH", path, body=patch, content_type=MERGE_PATCH)


def _pod_key(pod: Json) -> Key:
    return PODS, pod["metadata"]["namespace"], pod["metadata"]["uid"]


def _slim_pod(pod: Json) -> Json:
    containers = {
        key: [_only(entry, ("name", "image", "restartPolicy", "startupProbe")) for entry in pod["spec"].get(key, ())]
        for key in ("containers", "initContainers")
    }
    return {
        "metadata": _only(pod["metadata"], _KEPT_METADATA),
        "spec": _only(pod["spec"], _KEPT_SPEC) | containers,
        "status": pod.get("status", {}),
    }


def _only(source: Json, keys: Iterable[str]) -> Json:
    return {key: source[key] for key in keys if key in source}


def _event(pod: Json, warning: WarningEvent, now: float) -> Json:
    metadata, node = pod["metadata"], pod["spec"]["nodeName"]
    subject = {"apiVersion": "v1", "kind": "Pod", "fieldPath": warning.field_path}
    return {
        "metadata": {"name": f"{metadata['name'][:230]}.{time.time_ns():x}"},
        "involvedObject": subject | _only(metadata, ("namespace", "name", "uid", "resourceVersion")),
        "type": "Warning",
        "reason": warning.reason,
        "message": warning.message,
        "count": 1,
        "firstTimestamp": timestamp(now),
        "lastTimestamp": timestamp(now),
        "source": {"component": "kubelet", "host": node},
        "reportingComponent": "kubelet",
        "reportingInstance": node,
    }
