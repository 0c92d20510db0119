"""The whole operator against a modelled cluster, on virtual time. One seed always tells the same story.

Only Kopf's watches, the HTTP client and the server for probes are replaced. To read a seed's story:

    python -m tests.harness.chaos.simulation Deployment 17
"""

import asyncio
import contextlib
import contextvars
import itertools
import logging
import sys
from collections import defaultdict
from dataclasses import dataclass
from random import Random
from unittest import mock

from release_observer.api.names import OBSERVE_LABEL
from release_observer.controller import app
from release_observer.history.retention import Retention
from release_observer.kube.client import ApiError
from tests.harness.chaos import model_deployments, model_pods, model_sets
from tests.harness.chaos.history import KINDS, RELEASE, History
from tests.harness.chaos.model_api import NAMESPACE, ModelApi, ModelClient
from tests.harness.chaos.oracle import Violation, judge
from tests.harness.chaos.releaser import Releaser
from tests.harness.chaos.virtual_time import VirtualLoop, product_on_virtual_time, unix_time

_STEPS = 14
_QUIET_SECONDS = 45
_RECORD = "ReleaseObservation"
_REVISIONS = ("ReplicaSet", "ControllerRevision")
_OPTIONS = app.Options(namespaces=(), host=None, port=0, lease=None, retention=Retention())

_process = contextvars.ContextVar("the tasks of one run of the operator", default=None)


@dataclass
class Result:
    history: History
    meanings: dict
    violations: list
    story: list


def simulate(kind, seed):
    simulation = _Simulation(kind, seed)
    with (
        product_on_virtual_time(),
        mock.patch.object(app, "Watches", simulation.new_watches),
        mock.patch.object(app, "check_access", mock.AsyncMock()),
        mock.patch.object(app, "serve", lambda *_, **__: contextlib.nullcontext()),
        mock.patch.object(app, "gc_tuning"),
        mock.patch.object(logging.getLogger("release_observer"), "handlers", [_Complaints(simulation.crashes)]),
        mock.patch.object(logging.getLogger("release_observer"), "propagate", False),
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
    ):
        runner.get_loop().set_task_factory(_new_task)
        return runner.run(simulation.run())


class _Simulation:
    def __init__(self, kind, seed):
        self.crashes = []
        self._kind, self._seed = kind, seed
        self._api = ModelApi()
        self._client = ModelClient(self._api, self._random("requests"))
        self._undisturbed = seed % 4 == 0
        self._feeds = {}
        self._tasks = []
        self._story = []

    async def run(self):
        api, observed = self._api, self._seed % 3 != 2
        api.create("Namespace", {"metadata": {"name": NAMESPACE, "labels": {OBSERVE_LABEL: str(observed).lower()}}})
        api.listen((self._kind, *_REVISIONS, "Pod", _RECORD), lambda event: self._note(event))
        client = ModelClient(api, self._random("user's requests"))
        user = Releaser(client, NAMESPACE, self._kind, "web", self._random("user"), clock=unix_time, note=self._note)
        self._start_operator()
        async with asyncio.TaskGroup() as group:
            controllers = [group.create_task(controller) for controller in self._controllers()]
            await asyncio.sleep(1)
            faults = group.create_task(asyncio.sleep(0) if self._undisturbed else self._cause_faults())
            for _ in range(_STEPS):
                await user.step()
            faults.cancel()
            if not self._tasks:
                self._start_operator()
            await asyncio.sleep(_QUIET_SECONDS)
            for task in controllers:
                task.cancel()
        history = History(api.log, len(model_pods.NODES))
        violations = judge(history, user.meanings, {NAMESPACE} if observed else (), undisturbed=self._undisturbed)
        violations += (Violation("operator error", "log", text) for text in self.crashes[:1])
        return Result(history, user.meanings, violations, self._story)

    def new_watches(self, _client, informers, on_listed):
        self._feeds = {
            informer.resource.kind: _Feed(self._api, informer, self._random("watch")) for informer in informers
        }
        return _Watches(list(self._feeds.values()), on_listed)

    def _random(self, purpose):
        return Random(f"{self._kind} {self._seed} {purpose} {self._api.version}")

    def _note(self, entry):
        self._story.append((unix_time(), entry))

    def _controllers(self):
        syncs = {
            "Deployment": model_deployments.sync_deployment,
            "StatefulSet": model_sets.sync_stateful_set,
            "DaemonSet": model_sets.sync_daemon_set,
        }
        yield self._control([self._kind], syncs[self._kind], resync=2)
        yield self._control(["ReplicaSet"], model_deployments.sync_replica_set)
        yield self._control(["Pod"], model_pods.sync_pod, pace=8)
        yield self._control([*_REVISIONS, "Pod"], model_pods.collect_garbage)

    async def _control(self, kinds, sync, *, pace=1, resync=None):
        random, changed = self._random(sync.__name__), asyncio.Event()
        self._api.listen((*KINDS, *_REVISIONS, "Pod"), lambda _: changed.set())
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(resync):
                    await changed.wait()
            changed.clear()
            for kind in kinds:
                for name in [body["metadata"]["name"] for body in self._api.items(kind)]:
                    # A conflict, or a name that is still taken: the change that ends it brings another sync.
                    with contextlib.suppress(ApiError):
                        for _ in sync(self._api, self._api.get(kind, name)):
                            await asyncio.sleep(pace * random.choices((0.002, 0.015, 0.25), (30, 20, 1))[0])

    async def _cause_faults(self):
        random = self._random("faults")
        watched = (self._kind, _REVISIONS[self._kind != "Deployment"], "Pod", _RECORD)
        while True:
            await asyncio.sleep(random.uniform(0, 3))
            fault = random.choice(("delay", "delay", "lose", "lose", "restart", "refuse", "lose answers", "flap"))
            seconds, kinds = random.choice((0.2, 1, 3, 10)), random.sample(watched, random.randint(1, len(watched)))
            self._note(f"FAULT {fault} for {seconds} s {kinds if fault in ('delay', 'lose') else ''}")
            if fault == "restart":
                self._kill_operator()
                await asyncio.sleep(seconds)
                self._start_operator()
            elif fault == "refuse":
                self._client.refusing_until = unix_time() + seconds
            elif fault == "lose answers":
                self._client.losing_answers_until = unix_time() + seconds
            elif fault == "flap":
                for pod in self._api.items("Pod")[:1]:
                    model_pods.set_ready(self._api, pod, False)
            else:
                for kind in kinds:
                    self._feeds[kind].interrupt(seconds, lose=fault == "lose")

    def _start_operator(self):
        self._note("the operator starts")
        context = contextvars.copy_context()
        context.run(_process.set, self._tasks)
        task = context.run(asyncio.create_task, app.Operator(self._client, _OPTIONS).run())
        task.add_done_callback(lambda task: task.cancelled() or self.crashes.append(repr(task.exception())))

    def _kill_operator(self):
        for task in self._tasks:
            task.cancel()
        self._tasks = []


class _Feed:
    """One kind's list and watch. While it is interrupted, the operator is not told so."""

    def __init__(self, api, informer, random):
        self.informer = informer
        self._api, self._random = api, random
        self._waiting, self._arrived = [], asyncio.Event()
        self._silent_until, self._expired = 0.0, False
        api.listen([informer.resource.kind], self._receive)

    def interrupt(self, seconds, *, lose):
        self._silent_until, self._expired = unix_time() + seconds, self._expired or lose
        self._arrived.set()

    async def run(self, on_listed):
        while True:
            self.informer.begin_list()
            await self._lag()
            self._waiting, self._expired = [], False
            items, version = self._api.items(self.informer.resource.kind), self._api.version
            await self._lag()
            self.informer.add_listed(items, version)
            self.informer.end_list()
            on_listed()
            while await self._await_events():
                self._deliver()

    async def _await_events(self):
        await self._arrived.wait()
        await self._lag()
        await asyncio.sleep(self._silent_until - unix_time())
        self._arrived.clear()
        return not self._expired

    def _deliver(self):
        """Kopf has a worker for each object, so in a burst the objects take turns."""
        by_object = defaultdict(list)
        for event in self._waiting:
            by_object[event.body["metadata"]["uid"]].append(event)
        self._waiting = []
        for turn in itertools.zip_longest(*by_object.values()):
            for event in filter(None, turn):
                self.informer.receive("DELETED" if event.deleted else "MODIFIED", event.body)

    def _receive(self, event):
        self._waiting.append(event)
        self._arrived.set()

    async def _lag(self):
        await asyncio.sleep(self._random.choice((0.001, 0.005, 0.02, 0.1)))


class _Watches:
    def __init__(self, feeds, on_listed):
        self.all, self._on_listed = feeds, on_listed

    @property
    def listed(self):
        return all(feed.informer.listed for feed in self.all)

    def troubles(self):
        return [] if self.listed else ["listing"]

    def stuck(self):
        return []

    async def run(self, _after_spawn):
        await asyncio.gather(*(feed.run(lambda: self.listed and self._on_listed()) for feed in self.all))


class _Complaints(logging.Handler):
    """The operator survives its own exceptions and objects that it cannot read, but logs them."""

    def __init__(self, found):
        super().__init__(logging.WARNING)
        self._found = found

    def emit(self, record):
        if record.exc_info or record.getMessage().startswith("ignoring"):
            self._found.append(self.format(record))


def _new_task(loop, coroutine, **options):
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _process.get()) is not None:
        tasks.append(task)
    return task


def describe(entry):
    if isinstance(entry, str):
        return f"* {entry}"
    body, metadata, status = entry.body, entry.body["metadata"], entry.body["status"]
    if entry.kind == _RECORD:
        binding = status.get("binding", {})
        bound = f"bound to generation {binding['generation']}, revision {binding.get('revision')}" if binding else ""
        intent = {key: body["spec"]["intent"].get(key) for key in ("generation", "revision")}
        state = f"{status['phase']}/{status['reason']} {bound}" if "phase" in status else intent
    elif entry.kind == "Pod":
        state = f"ready={model_pods.is_ready(body)} active={model_pods.is_active(body)}"
    else:
        release = body.get("data", body)["spec"]["template"]["metadata"]["annotations"][RELEASE]
        number = body.get("revision") or list(metadata.get("annotations", {}).values())
        counts = [value if key != "conditions" else [c["reason"] for c in value] for key, value in status.items()]
        state = f"{release} generation={metadata['generation']} revision={number} {counts}"
    return f"{entry.version} {entry.kind} {metadata['name']} {'DELETED' if entry.deleted else state}"


if __name__ == "__main__":
    result = simulate(sys.argv[1], int(sys.argv[2]))
    for moment, entry in result.story:
        print(f"{moment % 1000:8.3f} {describe(entry)}")
    print(*result.violations, sep="\n")
