"""The operator's parts, wired together, and its life from start to SIGTERM."""

import asyncio
import functools
import logging
import secrets
import signal
import socket
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from release_observer import __version__
from release_observer.controller import memory_tuning
from release_observer.controller.automatic_records import AutomaticRecords
from release_observer.controller.event_recorder import EventRecorder
from release_observer.controller.kopf_watches import report_loop_error
from release_observer.controller.metrics import Metrics
from release_observer.controller.provenance import find_source
from release_observer.controller.rbac_check import check_access
from release_observer.controller.server import serve
from release_observer.controller.set_cache import CachedSet
from release_observer.controller.sets import SetController
from release_observer.controller.watches import Watches
from release_observer.controller.writer import Writer
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.engine import Engine
from release_observer.engine.informers import Informers, cluster_informers, project_settings
from release_observer.errors import ExplainedError
from release_observer.history.retention import Retention
from release_observer.kube.client import Client
from release_observer.kube.credentials import Credentials
from release_observer.kube.lease import Elector
from release_observer.kube.resources import NAMESPACES, RECORDS, SETS
from release_observer.kube.tasks import cancel
from release_observer.workloads.objects import Workload, WorkloadKey

log = logging.getLogger(__name__)

_EVENT_RECORDERS = 2
# Or a second for each namespace, if that is longer.
_NAMESPACE_POLL_SECONDS = 10
_DRAIN_SECONDS = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    # Empty for the whole cluster.
    namespaces: Sequence[str]
    host: str | None
    port: int
    # The Lease's namespace and name, or None to run without leader election.
    lease: tuple[str, str] | None
    retention: Retention
    # Argo CD's namespace, or None to ask no GitOps tool for a release's commit.
    gitops_source: str | None = None


async def run_operator(credentials: Credentials, options: Options) -> None:
    memory_tuning.prepare_for_lists()
    asyncio.get_running_loop().set_exception_handler(report_loop_error)
    async with Client(credentials) as client:
        await Operator(client, options).run()


class Operator:
    """Wires the parts together, and is the source of the metrics."""

    def __init__(self, client: Client, options: Options) -> None:
        self._client = client
        self._options = options
        self._scopes: Sequence[str | None] = options.namespaces or [None]
        self._stop = asyncio.Event()
        self._started = False
        self._metrics = Metrics(self)
        self._event_recorder = EventRecorder(client)
        self._watches = Watches(client, options.namespaces)
        self._engine = Engine(
            client,
            client.now,
            lambda cache: Writer(client, cache, self._scopes, self._event_recorder, self._metrics, self.leading),
            leading=self.leading,
        )
        self._cache, self._writer = self._engine.cache, self._engine.store
        self._sets = SetController(
            client,
            self._cache,
            self._writer,
            self._event_recorder,
            self._metrics,
            options.retention,
            self._engine.may_act,
        )
        identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._elector = Elector(client, *options.lease, identity, self._on_leadership) if options.lease else None

    async def run(self) -> None:
        options, engine = self._options, self._engine
        self._take_signals()
        await check_access(self._client, options.namespaces)
        log.info("release-observer %s observes %s", __version__, ", ".join(options.namespaces) or "all namespaces")
        self._add_watches()
        source = functools.partial(find_source, self._client, options.gitops_source) if options.gitops_source else None
        automatic = AutomaticRecords(self._cache, self._writer, engine.status_updater, options.retention, source)
        steps = [automatic.record_next_attempt, automatic.delete_expired]
        probes = {"health": self._watches.stuck, "readiness": self._unready_reasons}
        async with serve(options.host, options.port, metrics=self._metrics.scrape, **probes):
            workers = [
                asyncio.create_task(engine.run(steps, self._on_reconciled)),
                asyncio.create_task(self._sets.run()),
            ]
            services = [
                asyncio.create_task(self._stop.wait()),
                asyncio.create_task(self._watches.run(self._take_signals)),
                *(asyncio.create_task(self._event_recorder.run()) for _ in range(_EVENT_RECORDERS)),
                *(asyncio.create_task(self._poll_namespace(name)) for name in options.namespaces),
                *([asyncio.create_task(self._elector.run())] if self._elector else []),
            ]
            ended, _ = await asyncio.wait([*workers, *services], return_when=asyncio.FIRST_COMPLETED)
            # Writing stops before the Lease is released.
            await cancel(*workers)
            await self._event_recorder.drain(_DRAIN_SECONDS)
            await cancel(*services)
        for task in ended:
            task.result()
        log.info("stopped")

    def leading(self) -> bool:
        return self._elector is None or self._elector.is_leader

    def ready(self) -> bool:
        return not self._unready_reasons()

    def now(self) -> datetime:
        return self._client.now()

    def clock_skew(self) -> float:
        return 0.0 - self._client.clock_offset

    def records_by_workload(self) -> Iterable[tuple[WorkloadKey, Collection[CachedRecord]]]:
        return self._cache.records_by_workload()

    def sets(self) -> Iterable[CachedSet]:
        return self._sets.sets()

    def workload(self, key: WorkloadKey) -> Workload | None:
        return self._cache.workload(key)

    def queue_depth(self) -> int:
        return len(self._engine.queue)

    def watch_states(self) -> Iterable[tuple[str, bool, float]]:
        return self._watches.states(self.now().timestamp())

    def cache_sizes(self) -> Mapping[str, int]:
        return self._watches.sizes()

    def _add_watches(self) -> None:
        on_invalid = self._metrics.invalid_object
        for scope in self._scopes:
            informers: Informers = {RECORDS: self._writer.informers[scope]}
            informers |= self._engine.informers(on_invalid)
            informers |= {} if scope else cluster_informers(self._cache, on_invalid)
            on_listed = functools.partial(self._on_listed, scope)
            sets = self._sets.new_informer(scope, functools.partial(on_invalid, SETS.plural))
            self._watches.add(SETS, scope, sets, on_listed)
            for resource, informer in informers.items():
                self._engine.require(self._watches.add(resource, scope, informer, on_listed))

    def _unready_reasons(self) -> list[str]:
        lease_error = self._elector.last_error if self._elector else None
        return self._watches.troubles() + ([f"the Lease: {lease_error}"] if lease_error else [])

    def _on_listed(self, scope: str | None) -> None:
        if not self._started and self._watches.listed:
            self._started = True
            memory_tuning.prepare_for_events()
            log.info("the first lists are complete", extra={"fields": {"cpuSeconds": round(time.process_time(), 3)}})
        self._engine.resume(scope)
        self._sets.resume(scope)

    def _on_leadership(self, leading: bool) -> None:
        self._engine.on_leadership(leading)
        if leading:
            self._sets.resume()
        else:
            self._sets.suspend()

    def _on_reconciled(self, seconds: float, error: Exception | None) -> None:
        self._metrics.reconciled(seconds)
        if error:
            self._metrics.reconcile_failed()

    def _take_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)

    async def _poll_namespace(self, name: str) -> None:
        """A Role can grant reading its own namespace, but not watching it."""
        namespaces, problem = self._options.namespaces, None
        interval = max(_NAMESPACE_POLL_SECONDS, len(namespaces))
        # The first wait differs, so that the namespaces take turns.
        wait = interval * (namespaces.index(name) + 1) / len(namespaces)
        while True:
            try:
                body = await self._client.find(NAMESPACES.path(name=name))
                self._cache.set_namespace(name, project_settings(body) if body else None)
                problem = None
            except ExplainedError as error:
                if str(error) != problem:
                    log.warning("cannot read the labels of namespace %s: %s", name, error)
                problem = str(error)
            await asyncio.sleep(wait)
            wait = interval
