"""One look at objects, outside any release: at one that exists, or at manifests before they are applied."""

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from release_observer.client.objects.selecting import KindAndName as KindAndName
from release_observer.client.objects.selecting import resource_spelled
from release_observer.documents import Json
from release_observer.engine.feeds import Feeds, LiveCluster, Reader
from release_observer.errors import ExplainedError
from release_observer.kube.client import Client
from release_observer.readiness.doubts import doubt_about
from release_observer.readiness.fields import labels_of, mapping, name_of, namespace_of, write_time
from release_observer.readiness.judge import judge
from release_observer.readiness.judgement import Judgement
from release_observer.readiness.references import check_references, check_template
from release_observer.readiness.resources import PODS, WORKLOADS
from release_observer.readiness.scene import Cluster, Objects, Scene, UnreadableError
from release_observer.readiness.selection import workloads_in
from release_observer.sets.objects import PATIENCE, after_patience
from release_observer.workloads.resources import Resource

_READ_SECONDS = 20


async def look_at_object(client: Client, namespace: str, named: KindAndName) -> tuple[Json, Judgement]:
    resource = await resource_spelled(client, named.kind)
    body = await client.find(resource.path(namespace, named.name))
    if body is None:
        where = f" in namespace {namespace}" if resource.namespaced else ""
        raise ExplainedError(f"no {resource.kind}/{named.name}{where}")

    def ask(cluster: LiveCluster) -> Judgement:
        neighbours = set()
        with contextlib.suppress(UnreadableError):
            if resource.kind in ("Service", "PodDisruptionBudget"):
                neighbours = {(each["kind"], name_of(each)) for each in workloads_in(namespace, Scene(cluster))}
        return judge(body, Scene(cluster, neighbours))

    async with _reading(client) as reader:
        judgement = await reader.settled(ask, {(resource.group, resource.kind): resource}, _READ_SECONDS)
    now = client.now()
    return body, after_patience(judgement, over=(write_time(body) or now) + PATIENCE <= now)


async def check_manifests(client: Client, objects: Sequence[tuple[Resource, Json]]) -> list[Judgement | None]:
    """What each one's references would be, with all of them applied."""

    def ask(live: LiveCluster) -> list[Judgement | None]:
        cluster = _Applied(live, objects)
        workloads = defaultdict(set)
        for resource, body in objects:
            if resource in WORKLOADS:
                workloads[namespace_of(body)].add((resource.kind, name_of(body)))
        return [check(resource, body, Scene(cluster, workloads[namespace_of(body)])) for resource, body in objects]

    def check(resource: Resource, body: Json, scene: Scene) -> Judgement | None:
        if scene.skips(body):
            return None
        broken = (check_template if resource in WORKLOADS else check_references)(body, scene)
        return broken or doubt_about(body, scene, manifest=True)

    async with _reading(client) as reader:
        return await reader.settled(ask, {}, _READ_SECONDS)


@contextlib.asynccontextmanager
async def _reading(client: Client) -> AsyncIterator[Reader]:
    feeds = Feeds(client)
    try:
        yield Reader(feeds)
    finally:
        await feeds.close()


class _Applied(Cluster):
    """The cluster as it would be with the manifests applied, and the Pods of their workloads yet to come."""

    def __init__(self, live: Cluster, objects: Sequence[tuple[Resource, Json]]) -> None:
        super().__init__()
        self._live = live
        self._own: dict[tuple[str, str, str | None], Objects] = defaultdict(Objects)
        for resource, body in objects:
            self._own[resource.group, resource.kind, namespace_of(body)].put(body)

    def all(self, resource: Resource, namespace: str | None) -> Objects:
        def merged() -> Objects:
            live = list(self._live.all(resource, namespace))
            if resource == PODS:
                workloads = (body for each in WORKLOADS for body in self._manifests(each, namespace))
                selectors = list(filter(None, (mapping(each, "spec", "selector", "matchLabels") for each in workloads)))
                live = [pod for pod in live if not any(each.items() <= labels_of(pod).items() for each in selectors)]
            return Objects([*live, *self._manifests(resource, namespace)])

        return self.once((resource, namespace), merged)

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        return self._manifests(resource, namespace).get(name) or self._live.get(resource, namespace, name)

    def _manifests(self, resource: Resource, namespace: str | None) -> Objects:
        return self._own[resource.group, resource.kind, namespace if resource.namespaced else None]
