"""One look at a cluster, which reads Pods, revisions and history only of the workloads that may need someone."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable

from release_observer.api.phases import Phase
from release_observer.client.fleet.cluster_model import PATIENCE_SECONDS, SILENT, ClusterModel, explained
from release_observer.client.fleet.packed_sets import QUIET_SET_PHASES
from release_observer.client.fleet.workload_state import WorkloadState
from release_observer.client.session.connection import Cluster
from release_observer.documents import Json
from release_observer.engine.warning_events import ONLY_WARNINGS
from release_observer.errors import ExplainedError
from release_observer.history.attention import FAILURE_LIFE
from release_observer.kube.client import ApiError, Client, Params
from release_observer.kube.resources import (
    EVENTS,
    NAMESPACES,
    NODES,
    PODS,
    RECORDS,
    REVISIONS,
    SETS,
    WORKLOADS,
    Resource,
)
from release_observer.kube.shapes import WHOLE, Unparsed, projected_shape, without_template
from release_observer.kube.tasks import cancel
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import Workload, WorkloadKey

_QUIET_PHASES = (Phase.SUCCEEDED, Phase.SUPERSEDED, Phase.TARGET_LOST, Phase.NOT_OBSERVED)
# Together they select every record that can raise a concern.
_TROUBLED_RECORDS = (
    ",".join(f"status.phase!={phase}" for phase in _QUIET_PHASES),
    "status.phase=Succeeded,status.summary.blocker!=",
    "status.stability.regressed=true",
    "spec.decision.action=Rollback",
)
# Asking for one workload's objects costs about as much as getting this many workloads' in a list.
_COST_OF_ASKING = 5
_AT_ONCE = 8
# Of a generated name, the rest is random.
_KEPT_OF_POD_NAME = 58


class SurveyedCluster(ClusterModel):
    """`workloads` leaves out those that are plainly well."""

    def __init__(self, flags: Cluster, on_change: Callable[[], None]) -> None:
        super().__init__(flags, on_change)
        self._refusals: dict[Resource, ApiError] = {}
        # By namespace, the Pods that have been in a crash loop lately.
        self._looping: dict[str, set[str]] = defaultdict(set)
        # Each workload as projected without its template, and as it came.
        self._outlines: dict[WorkloadKey, tuple[Workload, Unparsed]] = {}
        # None if all have been read.
        self._suspects: set[WorkloadKey] | None = None
        self._turn = asyncio.Semaphore(_AT_ONCE)

    @property
    def problem(self) -> str | None:
        return self._failure

    @property
    def records_problem(self) -> str | None:
        return explained(RECORDS, self._refusals[RECORDS]) if RECORDS in self._refusals else None

    @property
    def workload_count(self) -> int:
        return len(self._outlines)

    def workloads(self) -> list[WorkloadState]:
        if self._suspects is None or not self._loaded:
            return super().workloads()
        return [self.workload(key) for key in sorted(self._suspects)]

    async def _read(self, client: Client, settled: asyncio.Event) -> None:
        small = (resource for resource in (NODES, NAMESPACES) if resource in self._resources())
        first = [self._list(client, resource) for resource in (*WORKLOADS.values(), *small)]
        first += [self._list(client, RECORDS, {"fieldSelector": selector}) for selector in _TROUBLED_RECORDS]
        first.append(self._list_sets(client))
        await _all_of([*first, self._list(client, EVENTS, ONLY_WARNINGS, paged=True)], patience=PATIENCE_SECONDS)

        suspects = self._find_suspects()
        # Kubernetes 1.30 cannot select those records.
        unselectable = RECORDS in self._refusals and self._refusals[RECORDS].code == 400
        if unselectable or EVENTS in self._refusals or len(suspects) * _COST_OF_ASKING >= self.workload_count:
            self._refusals.pop(RECORDS, None)
            self._put_workloads(self._outlines)
            await _all_of(self._list(client, each, paged=True) for each in {RECORDS, PODS, *REVISIONS.values()})
        else:
            self._suspects = suspects
            # One workload can hold another's template, or serve in its place.
            pairs = ((key, outline.takes_over) for key, (outline, _) in self._outlines.items() if outline.takes_over)
            self._put_workloads(suspects.union(*pairs))
            await _all_of(request for key in suspects for request in self._requests_about(client, key))
        await self._finish_loading(client)

    async def _list_sets(self, client: Client) -> None:
        """Those in trouble, and the others of their namespaces, which may have replaced them."""
        await self._list(
            client, SETS, {"fieldSelector": ",".join(f"status.phase!={each}" for each in QUIET_SET_PHASES)}
        )
        namespaces = {None} if SETS in self._refusals else {each.namespace for each in self._sets}
        await _all_of(self._list(client, SETS, namespace=namespace) for namespace in namespaces)

    def _find_suspects(self) -> set[WorkloadKey]:
        recent = self.now() - FAILURE_LIFE
        on_record = {
            key
            for key, records in self.records.items()
            if any(not each.dormant or (each.finished and each.finished > recent) for each in records.values())
        }
        doubtful = {key for key, (outline, _) in self._outlines.items() if self._is_doubtful(outline)}
        return on_record | doubtful | self._lacking_configuration()

    def _is_doubtful(self, workload: Workload) -> bool:
        # Between two crashes a Pod can be ready, and then the counters show nothing.
        prefix = f"{workload.key.name}-"[:_KEPT_OF_POD_NAME]
        looping = any(name.startswith(prefix) for name in self._looping.get(workload.key.namespace, ()))
        return looping or workload.kind.progressive or workload.paused or not workload.reports_complete

    def _requests_about(self, client: Client, key: WorkloadKey) -> Iterable[Awaitable[None]]:
        if RECORDS not in self._refusals:
            yield self._list(client, RECORDS, {"fieldSelector": f"spec.target.name={key.name}"}, key.namespace)
        if workload := self.cache.workload(key):
            for resource in filter(None, (PODS, REVISIONS.get(key.kind))):
                yield self._list(client, resource, {"labelSelector": workload.selector}, key.namespace)

    async def _list(
        self,
        client: Client,
        resource: Resource,
        selector: Params | None = None,
        namespace: str | None = None,
        *,
        paged: bool = False,
    ) -> None:
        path = resource.path(namespace or self.namespace if resource.namespaced else None)
        shape = projected_shape(resource)
        try:
            async with self._turn:
                if paged:
                    async for page in client.pages(path, selector, shape=shape):
                        self._put(resource, page["items"] or ())
                elif resource.kind in WORKLOADS:
                    self._outline(resource.kind, await client.cached_items(path))
                else:
                    self._put(resource, map(shape.parse_item, await client.cached_items(path, selector)))
        except ApiError as error:
            if self._requires(resource) or (resource == RECORDS and error.transient):
                raise ExplainedError(explained(resource, error)) from error
            self._refusals[resource] = error

    def _outline(self, kind: str, items: Iterable[Unparsed]) -> None:
        for item in items:
            try:
                outline = project_workload(kind, without_template(item))
            except Exception:  # One bad object must not stop the others. Its informer says what is wrong with it.
                self._put(WORKLOADS[kind], [WHOLE.parse_item(item)])
                continue
            if not outline.recurring:
                self._outlines[outline.key] = outline, item

    def _put_workloads(self, keys: Iterable[WorkloadKey]) -> None:
        for key in self._outlines.keys() & keys:
            resource = WORKLOADS[key.kind]
            self._put(resource, [projected_shape(resource).parse_item(self._outlines[key][1])])

    def _put(self, resource: Resource, bodies: Iterable[Json]) -> None:
        for body in bodies:
            self._handlers[resource].put(body, watched=False)
            if resource == EVENTS and body.get("reason") == "BackOff":
                self._looping[body["metadata"]["namespace"]].add(body["involvedObject"].get("name", ""))


async def _all_of(requests: Iterable[Awaitable[None]], *, patience: float | None = None) -> None:
    """Ends at the first error, or if none is answered within `patience` seconds."""
    tasks = [asyncio.ensure_future(request) for request in requests]
    try:
        if patience and not (await asyncio.wait(tasks, timeout=patience, return_when=asyncio.FIRST_COMPLETED))[0]:
            raise ExplainedError(SILENT)
        await asyncio.gather(*tasks)
    finally:
        await cancel(*tasks)
