"""One run on one cluster. Each method measures one thing into `figures`."""

import asyncio
import itertools
import math
import signal
import statistics
import sys
import time

from benchmarks.bench.load import each, place
from benchmarks.bench.lookout import attempt_of
from benchmarks.bench.process import cpu_seconds, peak_mib, resident_mib
from release_observer.kube.resources import PODS
from release_observer.sandbox.programs import program
from tests.harness.proxy import FaultProxy

_LANES = 4
_A_DAY = 86400
# The proof's wait would hide the operator's own delay. benchmarks/proof.py times it.
_NO_PROOF = {"settle_seconds": 0}


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]


class Run:
    def __init__(self, cluster, operator, load, lookout):
        self.cluster = cluster
        self.operator = operator
        self.load = load
        self.lookout = lookout
        self.figures = {}
        self._tags = (f"v{number}" for number in itertools.count())

    def note(self, **figures):
        self.figures |= figures
        print("  " + ", ".join(f"{name} {value:.4g}" for name, value in figures.items()), file=sys.stderr, flush=True)

    async def populate(self, workloads):
        """A quarter of the workloads are stalled, a quarter paused, and the rest have nine successes and a set each."""
        load, lookout, quarter = self.load, self.lookout, workloads // 4
        started = time.monotonic()
        healthy = await load.deployments("healthy", workloads - quarter, 5, observed=True)
        stuck = await load.deployments("stuck", quarter, 5, "green-nopull")
        await lookout.rolled_out(healthy)
        paused = await each(load.edit(body, "green", paused=True) for body in healthy[:quarter])
        await asyncio.to_thread(self.operator.start)
        terms = {"timeout_seconds": _A_DAY, "stall_seconds": 1, "pause": {"max_seconds": _A_DAY}}
        for phase, bodies in (("Stalled", stuck), ("Paused", paused), ("Succeeded", healthy[quarter:] * 9)):
            uids = await each(load.record(body, **terms) for body in bodies)
            await lookout.reach(uids, phase)
        await each(load.release_set(place(body)[0], uid) for body, uid in zip(healthy[quarter:], uids, strict=False))
        self.note(setup_seconds=time.monotonic() - started, records=len(lookout.phases))

    async def restart(self):
        await self._quiet()
        await asyncio.to_thread(self.operator.stop)
        writes, started = self.lookout.record_writes, time.monotonic()
        await asyncio.to_thread(self.operator.start)
        seconds = time.monotonic() - started
        await self._quiet()
        self.note(ready_seconds=seconds, restart_writes=self.lookout.record_writes - writes)

    async def idle(self, seconds):
        """Scraped every 30 s, as in production. The nodes are frozen, or they would keep retrying the failed pulls."""
        simulator = self.cluster.sandbox.simulator
        simulator.send(signal.SIGSTOP)
        self.note(first_scrape_ms=await self._scrape() * 1000)
        await self._quiet()
        writes, cpu, started, scrapes = self.lookout.record_writes, self._cpu(), time.monotonic(), []
        while (left := started + seconds - time.monotonic()) > 0:
            scrapes.append(await self._scrape())
            await asyncio.sleep(min(30, left))
        self.note(
            idle_cpu_percent=(self._cpu() - cpu) / (time.monotonic() - started) * 100,
            idle_writes=self.lookout.record_writes - writes,
            scrape_ms=max(scrapes) * 1000,
            memory_mib=resident_mib(self.operator.process.pid),
        )
        simulator.send(signal.SIGCONT)
        await self._quiet()

    async def latency(self, samples):
        self._lanes = await self.load.deployments("timed", _LANES, 1, per_namespace=1)
        await self.lookout.rolled_out(self._lanes)

        async def lane(body):
            return [await self._race_kubectl(body) for _ in range(math.ceil(samples / _LANES))]

        lags = [lag for lags in await asyncio.gather(*map(lane, self._lanes)) for lag in lags]
        self.note(median_ms=statistics.median(lags) * 1000, p99_ms=percentile(lags, 0.99) * 1000)

    async def burst(self, count):
        self._crowd = await self.load.deployments("burst", count, 2, per_namespace=count)
        await self.lookout.rolled_out(self._crowd)
        lags = await asyncio.gather(*map(self._release, self._crowd))
        self.note(burst_median_ms=statistics.median(lags) * 1000, burst_worst_ms=max(lags) * 1000)

    async def fairness(self, records):
        """Releases in quiet namespaces, while another has fifty releases and one workload with many records."""
        crowded = await self.load.edit(self._crowd[0], "green-nopull")
        uids = await each(self.load.record(crowded) for _ in range(records))
        await self.lookout.reach(uids, "Progressing")
        noise = asyncio.gather(
            self.load.edit(crowded, "amber"),
            self.lookout.reach(uids, "Superseded"),
            *map(self._release, self._crowd[1:51]),
        )
        lags = []
        while not noise.done():
            lags += await asyncio.gather(*map(self._release, self._lanes))
        await noise
        self.note(fairness_worst_ms=max(lags) * 1000, peak_memory_mib=peak_mib(self.operator.process.pid))

    async def new_records(self, count):
        """Ten for each of many workloads that have stayed up, so that each gets its verdict in one write."""
        bodies = await self.load.deployments("recorded", count // 10, 1)
        await self.lookout.rolled_out(bodies)
        await self.lookout.reach(await each(self.load.record(body) for body in bodies), "Succeeded")
        cpu = await self._quiet()
        await self.lookout.reach(await each(self.load.record(body) for body in bodies * 10), "Succeeded")
        self.note(record_cpu_ms=(await self._quiet() - cpu) / count * 1000)

    async def large_rollout(self, replicas):
        (self._large,) = await self.load.deployments("large", 1, replicas)
        await self.lookout.rolled_out([self._large])
        manager = self.cluster.plane.controller_manager.pid
        cpu, managers_cpu = await self._quiet(), cpu_seconds(manager)
        await self._release(self._large)
        spent = await self._quiet() - cpu
        self.note(rollout_cpu_seconds=spent, rollout_cpu_share=spent / (cpu_seconds(manager) - managers_cpu))

    async def pod_events(self, count):
        """Last, because it stops the controllers for good."""
        model = (await self.load.client.items(PODS.path(place(self._large)[0])))[0]
        plane = self.cluster.plane
        for process in (plane.controller_manager, plane.scheduler, self.cluster.sandbox.simulator):
            process.kill()
        cpu = await self._quiet()
        await self.load.unobserved_pods(count, model)
        self.note(pod_event_cpu_ms=(await self._quiet() - cpu) / (2 * count) * 1000)

    async def watched_namespaces(self, count, seconds):
        """Memory over TLS, and then requests through a proxy that counts them."""
        names = [f"watched-{index}" for index in range(count)]
        await each(map(self.load.namespace, names))
        flags = [f"--namespace={name}" for name in names]
        self.operator = self.cluster.new_operator(*flags, kubeconfig=self.cluster.kubeconfig)
        await asyncio.to_thread(self.operator.start)
        await self._quiet()
        self.note(namespaces_mib=peak_mib(self.operator.process.pid))
        self.operator.kill()
        with FaultProxy(self.cluster.kubeconfig) as proxy:
            self.operator = self.cluster.new_operator("--leader-elect", *flags, kubeconfig=proxy.kubeconfig)
            await asyncio.to_thread(self.operator.start)
            await self._quiet()
            before = len(proxy.requests)
            await asyncio.sleep(seconds)
            self.operator.kill()
        # The watches last longer than the wait, so each counts as one request in its own timeout.
        watches = {request.path: int(request.query["timeoutSeconds"]) for request in proxy.requests if request.is_watch}
        others = sum(not request.is_watch for request in proxy.requests[before:])
        self.note(namespaces_requests=sum(1 / timeout for timeout in watches.values()) + others / seconds)

    async def _release(self, deployment):
        """Seconds from the Deployment's completion to the verdict."""
        response = await self.load.edit(deployment, next(self._tags))
        uid = await self.load.record(response, **_NO_PROOF)
        await self.lookout.reach([uid], "Succeeded")
        await self.lookout.rolled_out([response])
        return self.lookout.succeeded[uid] - self.lookout.completed[attempt_of(response)]

    async def _race_kubectl(self, deployment):
        """Seconds from kubectl's exit to the verdict. The Pod takes a second, so that kubectl is watching by then."""
        response = await self.load.edit(deployment, f"{next(self._tags)}-slow1")
        uid = await self.load.record(response, **_NO_PROOF)
        namespace, name = place(deployment)
        kubectl = await asyncio.create_subprocess_exec(
            *(program("kubectl"), "rollout", "status", "-n", namespace, f"deployment/{name}"),
            env=self.cluster.env,
            stdout=asyncio.subprocess.DEVNULL,
        )
        assert await kubectl.wait() == 0
        returned = time.monotonic()
        await self.lookout.reach([uid], "Succeeded")
        return self.lookout.succeeded[uid] - returned

    async def _scrape(self):
        started = time.monotonic()
        await asyncio.to_thread(self.operator.get, "/metrics")
        return time.monotonic() - started

    async def _quiet(self):
        """Until three seconds pass in which the operator writes nothing and is nearly idle. Returns its CPU time."""
        while True:
            writes, cpu = self.lookout.record_writes, self._cpu()
            await asyncio.sleep(3)
            if writes == self.lookout.record_writes and self._cpu() - cpu < 0.15:
                return self._cpu()

    def _cpu(self):
        return cpu_seconds(self.operator.process.pid)
