"""The whole operator against a modelled cluster, on virtual time. One seed always tells the same story.

Only Kopf's watches, the HTTP client and the server for probes are replaced. To read a seed's story:

    python -m tests.harness.chaos.simulation Deployment 17
"""

import asyncio
import contextlib
import sys
from dataclasses import dataclass
from random import Random

from release_observer.api.names import OBSERVE_LABEL
from release_observer.kube.client import ApiError
from tests.harness.chaos import model_deployments, model_pods, model_sets
from tests.harness.chaos.history import KINDS, RELEASE, History
from tests.harness.chaos.model_api import NAMESPACE, ModelApi, ModelClient
from tests.harness.chaos.oracle import Violation, judge
from tests.harness.chaos.releaser import Releaser
from tests.harness.chaos.simulated_operator import SimulatedOperator
from tests.harness.chaos.virtual_time import unix_time

_STEPS = 14
_QUIET_SECONDS = 45
_RECORD = "ReleaseObservation"
_REVISIONS = ("ReplicaSet", "ControllerRevision")


@dataclass
class Result:
    history: History
    meanings: dict
    violations: list
    story: list


def simulate(kind, seed):
    simulation = _Simulation(kind, seed)
    return simulation.operator.host(simulation.run)


class _Simulation:
    def __init__(self, kind, seed):
        self._kind, self._seed = kind, seed
        self._api = ModelApi()
        self._client = ModelClient(self._api, self._random("requests"))
        self._undisturbed = seed % 4 == 0
        self._story = []
        self.operator = SimulatedOperator(self._api, self._client, self._random, self._note)

    async def run(self):
        api, observed = self._api, self._seed % 3 != 2
        api.create("Namespace", {"metadata": {"name": NAMESPACE, "labels": {OBSERVE_LABEL: str(observed).lower()}}})
        api.listen((self._kind, *_REVISIONS, "Pod", _RECORD), lambda event: self._note(event))
        client = ModelClient(api, self._random("user's requests"))
        user = Releaser(client, NAMESPACE, self._kind, "web", self._random("user"), clock=unix_time, note=self._note)
        self.operator.start()
        async with asyncio.TaskGroup() as group:
            controllers = [group.create_task(controller) for controller in self._controllers()]
            await asyncio.sleep(1)
            faults = group.create_task(asyncio.sleep(0) if self._undisturbed else self._cause_faults())
            for _ in range(_STEPS):
                await user.step()
            faults.cancel()
            if not self.operator.running:
                self.operator.start()
            await asyncio.sleep(_QUIET_SECONDS)
            for task in controllers:
                task.cancel()
        history = History(api.log, len(model_pods.NODES))
        violations = judge(history, user.meanings, {NAMESPACE} if observed else (), undisturbed=self._undisturbed)
        violations += (Violation("operator error", "log", text) for text in self.operator.crashes[:1])
        return Result(history, user.meanings, violations, self._story)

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
                self.operator.kill()
                await asyncio.sleep(seconds)
                self.operator.start()
            elif fault == "refuse":
                self._client.refusing_until = unix_time() + seconds
            elif fault == "lose answers":
                self._client.losing_answers_until = unix_time() + seconds
            elif fault == "flap":
                for pod in self._api.items("Pod")[:1]:
                    model_pods.set_ready(self._api, pod, False)
            else:
                for kind in kinds:
                    self.operator.interrupt_watch(kind, seconds, lose=fault == "lose")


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
