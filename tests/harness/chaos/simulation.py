"""The whole operator against a modelled cluster, on virtual time. One seed always tells the same story.

Only Kopf's watches, the HTTP client and the server for probes are replaced. To read a seed's story:

    python -m tests.harness.chaos.simulation Deployment 17
"""

import asyncio
import contextlib
import functools
import sys
from dataclasses import dataclass
from random import Random

from release_observer.api.names import OBSERVE_LABEL, SETTLE_ANNOTATION
from release_observer.kube.client import ApiError
from tests.harness.chaos import model_deployments, model_network, model_pods, model_sets
from tests.harness.chaos.history import KINDS, RELEASE, History, is_active, is_ready
from tests.harness.chaos.model_api import NAMESPACE, ModelClient
from tests.harness.chaos.model_cluster import ModelCluster
from tests.harness.chaos.oracle import Violation, judge
from tests.harness.chaos.releaser import Releaser
from tests.harness.chaos.set_oracle import judge_sets
from tests.harness.chaos.set_releaser import SetReleaser
from tests.harness.chaos.simulated_operator import SimulatedOperator
from tests.harness.chaos.virtual_time import unix_time
from tests.harness.chaos.weather import REWRITES, SKEWS, Weather

# A story is about one workload of a kind, or about sets of one of each.
SUBJECTS = (*KINDS, "ReleaseSet")

_STEPS = 14
_SET_STEPS = 6
_QUIET_SECONDS = 45
_RECORD, _SET = "ReleaseObservation", "ReleaseSet"
_REVISIONS = ("ReplicaSet", "ControllerRevision")
_NETWORK = ("Service", "Ingress", "EndpointSlice")


@dataclass(repr=False)
class Result:
    history: History
    meanings: dict
    set_meanings: dict
    violations: list
    story: list


def simulate(kind, seed, *, calm=False):
    simulation = _Simulation(kind, seed, calm)
    return simulation.operator.host(simulation.run)


class _Simulation:
    def __init__(self, kind, seed, calm):
        self._kind, self._seed, self._calm = kind, seed, calm
        self._kinds = KINDS if kind == _SET else (kind,)
        self._api = ModelCluster("none" if calm else Random(f"{kind} {seed}").choice(REWRITES))
        self._client = ModelClient(self._api, self._random("requests"))
        self._undisturbed = seed % 4 == 0
        # The other stories settle for 0 s, so that verdicts and the next release race more often.
        self._proof = seed % 5 in (0, 3)
        self._story = []
        self.operator = SimulatedOperator(self._api, self._client, self._random, self._note)

    async def run(self):
        api, observed = self._api, self._seed % 3 != 2
        metadata = {"name": NAMESPACE, "labels": {OBSERVE_LABEL: str(observed).lower()}}
        api.create(
            "Namespace", {"metadata": metadata | {"annotations": {} if self._proof else {SETTLE_ANNOTATION: "0"}}}
        )
        api.listen((*KINDS, *_REVISIONS, *_NETWORK, "Pod", _RECORD, _SET), lambda event: self._note(event))
        client = ModelClient(api, self._random("user's requests"))
        user = self._user(client)
        weather = Weather(client, self._random("weather"), self._note_weather, skews=(0,) if self._calm else SKEWS)
        self.operator.start()
        async with asyncio.TaskGroup() as group:
            controllers = [group.create_task(controller) for controller in self._controllers()]
            await weather.add_nodes()
            await asyncio.sleep(1)
            storms = [group.create_task(storm()) for storm in self._storms(weather)]
            faults = group.create_task(asyncio.sleep(0) if self._undisturbed else self._cause_faults())
            for _ in range(_SET_STEPS if self._kind == _SET else _STEPS):
                await user.step()
            weather.stop()
            await asyncio.gather(*storms)
            faults.cancel()
            if not self.operator.running:
                self.operator.start()
            await asyncio.sleep(_QUIET_SECONDS)
            for task in controllers:
                task.cancel()
        history = History(api.log)
        violations = judge(history, user.meanings, {NAMESPACE} if observed else (), undisturbed=self._undisturbed)
        set_meanings = user.set_meanings if self._kind == _SET else {}
        violations += judge_sets(history, set_meanings, undisturbed=self._undisturbed)
        violations += (Violation("operator error", "log", text) for text in self.operator.crashes[:1])
        return Result(history, user.meanings, set_meanings, violations, self._story)

    def _user(self, client):
        options = {"clock": unix_time, "note": self._note, "calm": self._calm, "proof": self._proof}
        if self._kind == _SET:
            return SetReleaser(client, NAMESPACE, self._random("user"), **options)
        return Releaser(client, NAMESPACE, self._kind, self._kind.lower(), self._random("user"), **options)

    def _random(self, purpose):
        return Random(f"{self._kind} {self._seed} {purpose} {self._api.version}")

    def _note(self, entry):
        self._story.append((unix_time(), entry))

    def _note_weather(self, event, subject):
        self._note(f"WEATHER {event}: {subject}")

    def _storms(self, weather):
        """Each kind of weather comes in two stories of three, so that none always hides what another does."""
        random = self._random("storms")
        storms = [weather.churn_nodes]
        for kind in self._kinds:
            storms.append(functools.partial(weather.evict_pods, NAMESPACE, kind.lower()))
            storms.append(functools.partial(weather.autoscale, NAMESPACE, kind, kind.lower()))
        return [storm for storm in storms if random.random() < 2 / 3 and not self._calm]

    def _controllers(self):
        syncs = {
            "Deployment": model_deployments.sync_deployment,
            "StatefulSet": model_sets.sync_stateful_set,
            "DaemonSet": model_sets.sync_daemon_set,
        }
        for kind in self._kinds:
            # Only the Deployment controller has a deadline of its own.
            resync = 2 if kind == "Deployment" else None
            yield self._control([kind], syncs[kind], (*_REVISIONS, "Pod", "Node"), resync=resync)
        yield self._control(["ReplicaSet"], model_deployments.sync_replica_set, ["Pod"])
        yield self._control(["Node"], model_pods.sync_node, ())
        yield self._control(["Pod"], model_pods.sync_pod, ["Node"], pace=8)
        yield self._control([*_REVISIONS, "Pod"], model_pods.collect_garbage, KINDS)
        if self._kind == _SET:
            yield self._control(["Service"], model_network.sync_service, ["Pod"])
            # One cluster in seven has no ingress controller.
            if self._seed % 7 != 1:
                yield self._control(["Ingress"], model_network.sync_ingress, ())

    async def _control(self, kinds, sync, also_watched, *, pace=1, resync=None):
        random, changed = self._random(sync.__name__), asyncio.Event()
        self._api.listen((*kinds, *also_watched), lambda _: changed.set())
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(resync):
                    await changed.wait()
            changed.clear()
            for kind in kinds:
                for name in [body["metadata"]["name"] for body in self._api.items(kind)]:
                    # A conflict, or a name that is still taken: the change that ends it brings another sync.
                    with contextlib.suppress(ApiError):
                        for again in sync(self._api, self._api.get(kind, name)):
                            if again:
                                asyncio.get_running_loop().call_later(again, changed.set)
                            else:
                                await asyncio.sleep(pace * random.choices((0.002, 0.015, 0.25), (30, 20, 1))[0])

    async def _cause_faults(self):
        random = self._random("faults")
        revisions = sorted({_REVISIONS[kind != "Deployment"] for kind in self._kinds})
        watched = list(dict.fromkeys((self._kind, *self._kinds, *revisions, "Pod", "Node", _RECORD)))
        watched += _NETWORK if self._kind == _SET else ()

        def delay_the_first_look(event):
            if "phase" not in event.body["status"] and random.random() < 0.5:
                self._note("FAULT the set is seen 3 s late")
                self.operator.interrupt_watch(_SET, 3, lose=False)

        self._api.listen([_SET], delay_the_first_look)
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
                    model_pods.flap(self._api, pod)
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
    elif entry.kind == _SET:
        members = [f"{member.get('name')}:{member.get('phase')}" for member in status.get("members", ())]
        members += [f"{each['kind']}:{each['state']}/{each['reason']}" for each in status.get("objects", ())]
        state = f"{status.get('phase')}/{status.get('reason')} {members}"
    elif entry.kind in _NETWORK:
        state = f"{metadata['uid']} {body.get('spec') or body.get('endpoints')} {status or ''}"
    elif entry.kind == "Pod":
        state = f"ready={is_ready(body)} active={is_active(body)} {body['spec']['nodeName']} {status['phase']}"
    else:
        release = body.get("data", body)["spec"]["template"]["metadata"]["annotations"][RELEASE]
        number = body.get("revision") or list(metadata.get("annotations", {}).values())
        counts = [value if key != "conditions" else [c["reason"] for c in value] for key, value in status.items()]
        state = f"{release} generation={metadata['generation']} revision={number} {counts}"
    return f"{entry.version} {entry.kind} {metadata['name']} {'DELETED' if entry.deleted else state}"


if __name__ == "__main__":
    result = simulate(sys.argv[1], int(sys.argv[2]), calm="--calm" in sys.argv)
    for moment, entry in result.story:
        print(f"{moment % 1000:8.3f} {describe(entry)}")
    print(*result.violations, sep="\n")
