"""Several clusters side by side, for `status`, `report` and the board."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta

from release_observer.client.fleet.cluster_model import ClusterModel
from release_observer.client.fleet.set_state import Row
from release_observer.client.fleet.watched_cluster import WatchedCluster
from release_observer.client.session.connection import Cluster
from release_observer.history.report import ClusterHistory, DeliveryReport, Grouping
from release_observer.kube.tasks import cancel


class Fleet:
    """Several clusters side by side. Get one from `open_fleet`."""

    def __init__(self, clusters: Sequence[Cluster], model: type[ClusterModel]) -> None:
        self.clusters = [model(flags, self._changed) for flags in clusters]
        # It grows with every change.
        self.version = 0
        self._change = asyncio.Event()

    def needing_someone(self) -> list[Row]:
        """Most urgent first, without the clusters whose state is unknown."""
        states: list[Row] = []
        for cluster in self.clusters:
            states += [] if cluster.problem else [*cluster.workloads(), *cluster.failed_sets()]
        ranked = [(state.concern.urgency, state) for state in states if state.concern]
        return [state for _, state in sorted(ranked, key=lambda pair: pair[0])]

    def report(self, by: Grouping, *, since: datetime, until: datetime | None = None) -> DeliveryReport:
        """Until now, if not otherwise. A cluster whose records cannot be read is unknown."""
        clusters = []
        for cluster in self.clusters:
            problem = cluster.problem or cluster.records_problem
            tallies = [] if problem else cluster.tallies()
            clusters.append(ClusterHistory(cluster.name, problem, tallies, cluster.namespace))
        # A cluster's clock is known to within a second, and its newest release must not fall outside.
        now = max(cluster.now() for cluster in self.clusters) + timedelta(seconds=1)
        return DeliveryReport(clusters, by, since, until or now)

    async def wait_for_change(self, version: int, seconds: float) -> None:
        """Returns once `version` is out of date, or after `seconds`: a watch can go silent, and ages move on."""
        if version == self.version:
            self._change.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._change.wait()

    def _changed(self) -> None:
        self.version += 1
        self._change.set()


@contextlib.asynccontextmanager
async def open_fleet(
    clusters: Sequence[Cluster], *, all_namespaces: bool, model: type[ClusterModel] = WatchedCluster
) -> AsyncIterator[Fleet]:
    """Yields once each cluster is loaded or has a problem. It only reads."""
    fleet = Fleet(clusters, model)
    settled = [asyncio.Event() for _ in clusters]
    tasks = [
        asyncio.create_task(cluster.run(event, all_namespaces=all_namespaces))
        for cluster, event in zip(fleet.clusters, settled, strict=True)
    ]
    try:
        for event, task in zip(settled, tasks, strict=True):
            await event.wait()
            if task.done():
                task.result()
        yield fleet
    finally:
        await cancel(*tasks)
