"""The operator's own health, and the page that joins it to the series about records."""

from collections.abc import Collection, Iterator

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from release_observer import __version__
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.controller.metrics.outcomes import OutcomeMetrics
from release_observer.controller.metrics.source import MetricsSource
from release_observer.controller.metrics.state import StateMetrics
from release_observer.engine.cached_record import CachedRecord

# 0 stands for no answer at all.
_EXPECTED_CODES = (0, 401, 403, 404, 409, 422, 429, 500, 503)
_RECONCILE_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)


class Metrics:
    def __init__(self, source: MetricsSource) -> None:
        # In the Prometheus text format they would double every counter.
        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._source = source
        self._state = StateMetrics(source)
        self._outcomes = OutcomeMetrics()
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_Health(source))

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(f"relobs_{name}_total", description, labels, registry=registry)

        self._writes = counter("status_writes", "Successful writes of a record's status.")
        self._write_errors = counter("write_errors", "Failed writes, by HTTP status; 0 if there was no answer.", "code")
        self._reconcile_errors = counter("reconcile_errors", "Evaluations of a workload that ended in an error.")
        self._created = counter("records_created", "Automatic records that the operator created.")
        self._deleted = counter("records_deleted", "Records that retention or their TTL deleted.")
        self._invalid = counter("invalid_objects", "Objects that could not be read, and were skipped.", "resource")
        self._reconciles = Histogram(
            "relobs_reconcile_duration_seconds",
            "Time to evaluate one workload's records and write the results.",
            buckets=_RECONCILE_BUCKETS,
            registry=registry,
        )
        for code in _EXPECTED_CODES:
            self._write_errors.labels(code)

    def status_written(self, before: Record, after: Record, siblings: Collection[CachedRecord]) -> None:
        self._writes.inc()
        self._outcomes.count(before, after, siblings)

    def set_status_written(self, before: ReleaseSet, after: ReleaseSet) -> None:
        self._writes.inc()
        self._outcomes.count_set(before, after)

    def write_failed(self, code: int) -> None:
        self._write_errors.labels(code).inc()

    def reconciled(self, seconds: float) -> None:
        self._reconciles.observe(seconds)

    def reconcile_failed(self) -> None:
        self._reconcile_errors.inc()

    def record_created(self) -> None:
        self._created.inc()

    def record_deleted(self) -> None:
        self._deleted.inc()

    def invalid_object(self, resource: str) -> None:
        self._invalid.labels(resource).inc()

    async def scrape(self) -> bytes:
        """As `render`, but verdicts go on meanwhile: a new leader's first page takes a second to make."""
        if self._source.leading():
            await self._state.prepare()
        return self.render()

    def render(self) -> bytes:
        """The Prometheus text format, version 0.0.4."""
        for resource, _, _ in self._source.watch_states():
            self._invalid.labels(resource)
        page = generate_latest(self._registry)
        if self._source.leading():
            page += generate_latest(self._outcomes.registry) + self._state.render()
        return page


class _Health(Collector):
    def __init__(self, source: MetricsSource) -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        source = self._source
        watches = list(source.watch_states())
        yield _labelled("build_info", "1, with the operator's version.", "version", {__version__: 1})
        yield GaugeMetricFamily("relobs_leader", "1 on the replica that writes verdicts.", source.leading())
        yield GaugeMetricFamily("relobs_ready", "1 when every watch is synced and alive.", source.ready())
        yield GaugeMetricFamily("relobs_queue_depth", "Workloads that wait to be evaluated.", source.queue_depth())
        yield GaugeMetricFamily(
            "relobs_clock_skew_seconds",
            "How far this replica's clock is ahead of the API server's.",
            source.clock_skew(),
        )
        yield _labelled(
            "watch_healthy",
            "1 when the watch of a resource is synced and alive.",
            "resource",
            {resource: healthy for resource, healthy, _ in watches},
        )
        yield _labelled(
            "watch_last_contact_timestamp_seconds",
            "When the watch of a resource last heard from the API server.",
            "resource",
            {resource: contact for resource, _, contact in watches},
        )
        yield _labelled("cache_objects", "Objects in the operator's cache.", "resource", dict(source.cache_sizes()))


def _labelled(name: str, description: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"relobs_{name}", description, labels=[label])
    for text, value in values.items():
        family.add_metric([text], value)
    return family
