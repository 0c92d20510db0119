"""The operator's parts, wired together, and its life from start to SIGTERM."""

import asyncio
import logging
import secrets
import signal
import socket
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from release_observer import __version__
from release_observer.controller import gc_tuning
from release_observer.controller.automatic_records import AutomaticRecords
from release_observer.controller.event_recorder import EventRecorder
from release_observer.controller.kopf_watches import Watches, report_loop_error
from release_observer.controller.metrics import Metrics
from release_observer.controller.rbac_check import check_access
from release_observer.controller.reconciler import Reconciler
from release_observer.controller.server import serve
from release_observer.controller.writer import Writer
from release_observer.engine.cache import Cache
from release_observer.engine.cached_record import CachedRecord
from release_observer.engine.informers import RecordInformer, make_informers, project_settings
from release_observer.engine.queue import WorkQueue
from release_observer.engine.status_updater import StatusUpdater
from release_observer.engine.warning_events import WarningEvents
from release_observer.errors import ExplainedError
from release_observer.history.retention import Retention
from release_observer.kube.client import Client
from release_observer.kube.credentials import Credentials
from release_observer.kube.lease import Elector
from release_observer.kube.resources import NAMESPACES, PODS
from release_observer.workloads.objects import Workload, WorkloadKey

log = logging.getLogger(__name__)

_WORKERS = 16
# The rest are kept for the other namespaces.
_WORKERS_PER_NAMESPACE = 12
_EVENT_RECORDERS = 2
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


async def run_operator(credentials: Credentials, options: Options) -> None:
    gc_tuning.prepare_for_lists()
    asyncio.get_running_loop().set_exception_handler(report_loop_error)
    async with Client(credentials) as client:
        await Operator(client, options).run()


class Operator:
    def __init__(self, client: Client, options: Options) -> None:
        self._client = client
        self._options = options
        self._stop = asyncio.Event()
        self._started = False
        self._queue = WorkQueue(_WORKERS_PER_NAMESPACE)
        self._cache = cache = Cache(self._queue.add, self._queue.add_soon)
        self._metrics = metrics = Metrics(self)
        scopes: Sequence[str | None] = options.namespaces or [None]
        informers = [informer for scope in scopes for informer in make_informers(cache, scope, metrics.invalid_object)]
        self._pod_informers = {informer.namespace: informer for informer in informers if informer.resource == PODS}
        self._watches = Watches(client, informers, self._on_listed)
        self._event_recorder = EventRecorder(client)
        self._warnings = WarningEvents(client, self._key_of, self._queue.add_soon)
        identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._elector = Elector(client, *options.lease, identity, self._on_leadership) if options.lease else None
        records = {informer.namespace: informer for informer in informers if isinstance(informer, RecordInformer)}
        writer = Writer(client, cache, records, self._event_recorder, metrics, self.leading)
        verdicts = StatusUpdater(cache, writer, self._warnings, lambda: bool(self._watches.troubles()))
        history = AutomaticRecords(cache, writer, verdicts, options.retention)
        self._reconciler = Reconciler(client, cache, self._queue, verdicts, history, metrics, self._may_act)

    async def run(self) -> None:
        options = self._options
        self._take_signals()
        await check_access(self._client, options.namespaces)
        log.info("release-observer %s observes %s", __version__, ", ".join(options.namespaces) or "all namespaces")
        probes = {"health": self._watches.stuck, "readiness": self._unready_reasons}
        async with serve(options.host, options.port, metrics=self._metrics.scrape, **probes):
            workers = [asyncio.create_task(self._reconciler.work()) for _ in range(_WORKERS)]
            services = [
                asyncio.create_task(self._stop.wait()),
                asyncio.create_task(self._watches.run(self._take_signals)),
                *(asyncio.create_task(self._event_recorder.run()) for _ in range(_EVENT_RECORDERS)),
                *(asyncio.create_task(self._poll_namespace(name)) for name in options.namespaces),
                *([asyncio.create_task(self._elector.run())] if self._elector else []),
            ]
            ended, _ = await asyncio.wait([*workers, *services], return_when=asyncio.FIRST_COMPLETED)
            # Writing stops before the Lease is released.
            await _cancel(workers)
            self._warnings.close()
            await self._event_recorder.drain(_DRAIN_SECONDS)
            await _cancel(services)
        for task in ended:
            task.result()
        log.info("stopped")

    def leading(self) -> bool:
        return self._elector is None or self._elector.is_leader

    def ready(self) -> bool:
        return not self._unready_reasons()

    def records_by_workload(self) -> Iterable[tuple[WorkloadKey, Collection[CachedRecord]]]:
        return self._cache.records_by_workload()

    def workload(self, key: WorkloadKey) -> Workload | None:
        return self._cache.workload(key)

    def queue_depth(self) -> int:
        return len(self._queue)

    def watch_states(self) -> Iterable[tuple[str, bool, float]]:
        to_unix = time.time() - time.monotonic()
        for plural in dict.fromkeys(watch.informer.resource.plural for watch in self._watches.all):
            watches = [watch for watch in self._watches.all if watch.informer.resource.plural == plural]
            contact = min(watch.last_contact for watch in watches)
            yield plural, not any(watch.trouble for watch in watches), contact + to_unix if contact else 0.0

    def cache_sizes(self) -> Mapping[str, int]:
        sizes: Counter[str] = Counter()
        for watch in self._watches.all:
            sizes[watch.informer.resource.plural] += len(watch.informer)
        return sizes

    def _unready_reasons(self) -> list[str]:
        lease_error = self._elector.last_error if self._elector else None
        return self._watches.troubles() + ([f"the Lease: {lease_error}"] if lease_error else [])

    def _may_act(self) -> bool:
        return self.leading() and self._watches.listed

    def _key_of(self, namespace: str, uid: str) -> WorkloadKey | None:
        informer = self._pod_informers[namespace if self._options.namespaces else None]
        pod = informer.get(namespace, uid)
        return self._cache.key_of(pod.owner_uid if pod else uid)

    def _on_listed(self) -> None:
        if not self._started:
            self._started = True
            gc_tuning.prepare_for_events()
        self._queue_everything()

    def _on_leadership(self, leading: bool) -> None:
        if leading:
            self._queue_everything()
        else:
            self._warnings.close()

    def _queue_everything(self) -> None:
        for key in self._cache.wanted_keys():
            self._queue.add(key)

    def _take_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)

    async def _poll_namespace(self, name: str) -> None:
        """A Role can grant reading its own namespace, but not watching it."""
        problem = None
        while True:
            try:
                body = await self._client.find(NAMESPACES.path(name=name))
                self._cache.set_namespace(name, project_settings(body) if body else None)
                problem = None
            except ExplainedError as error:
                if str(error) != problem:
                    log.warning("cannot read the labels of namespace %s: %s", name, error)
                problem = str(error)
            await asyncio.sleep(_NAMESPACE_POLL_SECONDS)


async def _cancel(tasks: Sequence[asyncio.Task[object]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
