"""One soak: the releases, the faults and the measurements, side by side."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter, deque
from random import Random
from typing import NamedTuple

import psutil

from benchmarks.soak.faults import FAULTS, kill_operator
from benchmarks.soak.journal import Journal
from release_observer.api.names import OBSERVE_LABEL
from release_observer.kube.client import ApiError
from tests.harness.chaos.history import KINDS, History
from tests.harness.chaos.oracle import Violation, judge
from tests.harness.chaos.releaser import Releaser
from tests.harness.chaos.weather import REWRITE_LABEL, REWRITES, SKEWS, Weather
from tests.harness.namespace import Namespace

_SECONDS_BETWEEN_FAULTS = 10
_CATCH_UP_SECONDS = 120
# Later the operator is left alive, so that a leak has time to show.
_LAST_KILL_AT = 0.4


class Sample(NamedTuple):
    seconds: float
    attempts: int
    pid: int
    mebibytes: float


class Soak:
    def __init__(self, rig, client, options):
        self.faults = Counter()
        self.samples = []
        self.recoveries = []
        self.violations = []
        self.observed_namespaces = set()
        self.history = None
        self.seconds = 0.0
        self._rig, self._client, self._options = rig, client, options
        self.journal = Journal(client)
        self.weather = Counter()
        self._weather = Weather(client, Random(options.seed), self._count_weather, SKEWS if options.weather else (0,))
        self._releasers = []
        self._started = time.monotonic()
        self._releasing = True
        rig.proxy.requests = deque(maxlen=1)

    @property
    def attempts(self):
        return sum(releaser.attempts for releaser in self._releasers)

    @property
    def meanings(self):
        return {key: meaning for releaser in self._releasers for key, meaning in releaser.meanings.items()}

    async def run(self):
        async with asyncio.TaskGroup() as group:
            background = [*await self.journal.start(group), group.create_task(self._measure())]
            await self._weather.add_nodes()
            users = [group.create_task(self._weather.churn_nodes())] if self._options.weather else []
            for number in range(self._options.workloads):
                namespace = f"soak-{number // len(KINDS)}"
                if number % len(KINDS) == 0:
                    await self._open(namespace, number // len(KINDS))
                kind = KINDS[number % len(KINDS)]
                users.append(group.create_task(self._release(namespace, kind)))
                if self._options.weather:
                    users.append(group.create_task(self._weather.evict_pods(namespace, kind.lower())))
                    users.append(group.create_task(self._weather.autoscale(namespace, kind, kind.lower())))
            await self._cause_faults()
            self._releasing = False
            self._weather.stop()
            await asyncio.wait(users)
            self.seconds = self._elapsed()
            await self._judge()
            for task in background:
                task.cancel()

    def _elapsed(self):
        return time.monotonic() - self._started

    def _progress(self):
        return max(self.attempts / self._options.attempts, self._elapsed() / self._options.seconds)

    def _count_weather(self, event, _subject):
        self.weather[event] += 1

    async def _open(self, name, number=0):
        observed, rewrite = number % 2 == 0, REWRITES[(number + 1) % len(REWRITES) if self._options.weather else 0]
        labels = {OBSERVE_LABEL: str(observed).lower(), REWRITE_LABEL: rewrite}
        await asyncio.to_thread(Namespace(self._rig.cluster, name).open, labels)
        if observed:
            self.observed_namespaces.add(name)

    async def _release(self, namespace, kind):
        random = Random(f"{self._options.seed} {namespace} {kind}")
        releaser = Releaser(self._client, namespace, kind, kind.lower(), random, calm=not self._options.weather)
        self._releasers.append(releaser)
        while self._releasing:
            await releaser.step()

    async def _cause_faults(self):
        random = Random(self._options.seed)
        for fault in itertools.chain.from_iterable(self._round(random) for _ in itertools.count()):
            if self._progress() >= 1:
                return
            if fault is kill_operator and self._progress() > _LAST_KILL_AT:
                continue
            await asyncio.sleep(_SECONDS_BETWEEN_FAULTS)
            if not self._options.faults:
                continue
            name = fault.__name__.strip("_").replace("_", " ")
            print(f"{self._elapsed():5.0f} s {self.attempts:6} attempts: {name}", flush=True)
            try:
                await (fault() if asyncio.iscoroutinefunction(fault) else asyncio.to_thread(fault, self._rig, random))
                over = self._elapsed()
                await asyncio.to_thread(self._rig.wait_ready)
                self.recoveries.append((self._elapsed() - over, name))
            except AssertionError as error:
                self.violations.append(Violation("wrong probe", name, str(error)))
            self.faults[name] += 1

    def _round(self, random):
        faults = [*FAULTS, self._delete_namespace]
        random.shuffle(faults)
        for position in (0, 3, 6, 9):
            faults.insert(position, kill_operator)
        return faults

    async def _delete_namespace(self):
        """Its users go on releasing until the API server stops them."""

        async def release_until_refused(kind):
            with contextlib.suppress(ApiError):
                await self._release(name, kind)

        name = f"doomed-{self.attempts}"
        await self._open(name)
        users = [asyncio.create_task(release_until_refused(kind)) for kind in KINDS]
        await asyncio.sleep(4)
        await asyncio.to_thread(self._rig.cluster.api.delete, "Namespace", name)
        await asyncio.wait(users, timeout=30)

    async def _measure(self):
        while True:
            with contextlib.suppress(psutil.Error):
                pid = self._rig.operator.process.pid
                self.samples.append(
                    Sample(self._elapsed(), self.attempts, pid, psutil.Process(pid).memory_info().rss / 2**20)
                )
            await asyncio.sleep(2)

    async def _judge(self):
        """The operator gets a while to catch up. Nothing that it has written wrongly can pass with time."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while True:
            await asyncio.sleep(15)
            self.history = await asyncio.to_thread(History, self.journal.events())
            found = judge(self.history, self.meanings, self.observed_namespaces)
            if not found or time.monotonic() > deadline:
                break
        self.violations += found
        crashes = [line for line in self._rig.operator.log().splitlines() if "traceback" in line.lower()]
        self.violations += (Violation("operator error", "log", line[:500]) for line in crashes)
