"""A restless user of one workload. The same one drives the model and the real control plane."""

import asyncio
import functools
import hashlib
import time
from dataclasses import dataclass

import rfc8785

from release_observer.kube.resources import PODS, RECORDS, WORKLOADS
from tests.harness.chaos.history import RELEASE
from tests.harness.chaos.sending import send
from tests.harness.namespace import is_rolled_out

# The simulated nodes, and the model's, never make a Pod ready whose tag has this word.
BROKEN = "unready"
# In the model, a Pod whose tag has this word loses readiness a few seconds after each time that it gains it.
FRAGILE = "fragile"
STALL_SECONDS = 6
APPLICATION = {"app.kubernetes.io/part-of": "shop"}

_HOLDS = {
    "Deployment": ({"paused": False}, {"paused": True}),
    "StatefulSet": tuple(
        {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": partition}}} for partition in (0, 1)
    ),
    "DaemonSet": (
        {"updateStrategy": {"type": "RollingUpdate"}},
        {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}},
    ),
}
_STYLES = {"pinned": 5, "generation": 1, "annotation": 2, "images": 2, None: 1}
_PATIENCE_SECONDS = 20
_REST_SECONDS = 14


@dataclass(frozen=True)
class Meaning:
    """The write that a record was made for, which only its author knows."""

    uid: str
    generation: int
    sent: float


class Releaser:
    def __init__(
        self, client, namespace, kind, name, random, *, clock=time.time, note=lambda text: None, calm=False, proof=False
    ):
        """With `proof`, its records get the automatic proof, and some of its releases are fragile."""
        self._proof = proof
        self.attempts = 0
        # By the record's namespace and name.
        self.meanings = {}
        self._send = functools.partial(send, client)
        self._namespace, self._kind, self._name = namespace, kind, name
        self._random, self._clock, self._note = random, clock, note
        self._path = WORKLOADS[kind].path(namespace, name)
        self._releases = []
        self._held = False
        self._replicas = 1
        self._edits = self._shipments = 0
        self._written = None
        self._calm = calm

    @property
    def is_broken(self):
        return any(word in self._releases[-1][1] for word in (BROKEN, FRAGILE))

    @property
    def release(self):
        """The id and the image of the last template that it wrote, if any."""
        return self._releases[-1] if self._releases else None

    async def step(self):
        actions = {
            self._release: 10,
            self._reconfigure: 2,
            self._reconfigure_after_a_rest: 0 if self._calm else 1,
            self._roll_back: 7,
            self._toggle_hold: 10 if self._held else 2,
            self._scale: 3 if self._replicas else 15,
            self._touch: 2,
            self._delete_a_pod: 1,
            self._recreate: 2,
        }
        await (self._pick(actions) if self._releases else self._create)()
        if self._proof and FRAGILE in self._releases[-1][1]:
            await asyncio.sleep(self._random.choice((0, 12, 25)))
        if self._random.random() < 0.45:
            await self._await_rollout()
        await asyncio.sleep(self._pick({0: 8, 0.05: 4, 0.3: 4, 1.2: 4, 4: 1, 14: 1}))

    async def ship(self, *, changed, recorded, name=None):
        """Its part in a release of several workloads. Returns what that release means of it, and its record."""
        if self._held:
            await self._toggle_hold()
        if not self._replicas:
            await self._scale()
        if not self._releases:
            await self._create(style=None)
        elif changed or self.is_broken:
            await self.write()
        live = await self._send("GET", self._path)
        if not recorded:
            return self._meaning_of(live), None
        self._shipments += 1
        record = await self._record(name or f"{self._name}-member-{self._shipments}", "pinned", None, live)
        return self._meaning_of(live), record

    async def write(self, release=None):
        """An earlier template or else a new one, with no record."""
        await self._change_to("release", release or self._new_release(), style=None)

    async def present(self):
        return self._meaning_of(await self._send("GET", self._path))

    def _meaning_of(self, workload):
        return Meaning(workload["metadata"]["uid"], workload["metadata"]["generation"], self._written)

    async def _create(self, release=None, **record):
        release, labels = release or self._new_release(), {"app": self._name}
        self._held, self._replicas = False, self._random.choice((1, 1, 2))
        spec = {"selector": {"matchLabels": labels}, "template": self._template(release), **_HOLDS[self._kind][0]}
        if self._kind == "Deployment":
            rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
            spec["strategy"] = self._random.choice((rolling, rolling, {"type": "Recreate"}))
            spec["revisionHistoryLimit"] = self._random.choice((0, 10, 10))
            spec["progressDeadlineSeconds"] = STALL_SECONDS
        if self._kind == "StatefulSet":
            spec |= {"serviceName": self._name, "podManagementPolicy": "Parallel"}
        if self._kind != "DaemonSet":
            spec["replicas"] = self._replicas
        metadata = {"name": self._name, "labels": APPLICATION}
        body = {"apiVersion": "apps/v1", "kind": self._kind, "metadata": metadata, "spec": spec}
        await self._attempt("create", release, lambda: self._post(WORKLOADS[self._kind], body), **record)

    async def _release(self):
        await self._change_to("release", self._new_release())

    async def _reconfigure(self):
        await self._change_to("reconfigure", (f"r{self.attempts}", self._releases[-1][1]))

    async def _reconfigure_after_a_rest(self):
        """Its record names only the image, which has long run, and comes while a Pod of the old rollout returns."""
        await self._await_rollout()
        await asyncio.sleep(_REST_SECONDS)
        await self._delete_a_pod()
        await asyncio.sleep(self._random.choice((0, 0.1, 1)))
        await self._change_to("reconfigure", (f"r{self.attempts}", self._releases[-1][1]), style="images", lead=4)

    async def _roll_back(self):
        earlier = [release for release in self._releases[-4:] if release != self._releases[-1]]
        await self._change_to("roll back", self._random.choice(earlier) if earlier else self._new_release())

    async def _toggle_hold(self):
        self._held = not self._held
        await self._edit("hold" if self._held else "resume", _HOLDS[self._kind][self._held])

    async def _scale(self):
        if self._kind != "DaemonSet":
            self._replicas = self._random.choice([count for count in (0, 1, 1, 2, 2, 3) if count != self._replicas])
            await self._edit(f"scale to {self._replicas}", {"replicas": self._replicas})

    async def _touch(self):
        """Two more generations with one template look, from outside, like leaving it and coming back."""
        for _ in range(2):
            self._edits += 1
            await self._edit("edit the spec", {"revisionHistoryLimit": 10 + self._edits % 2})

    async def _delete_a_pod(self):
        pods = await self._send("GET", PODS.path(self._namespace), params={"labelSelector": f"app={self._name}"})
        for pod in pods["items"][:1]:
            self._note("delete a Pod")
            await self._send("DELETE", PODS.path(self._namespace, pod["metadata"]["name"]), accept=(404,))

    async def _recreate(self):
        self._note("delete the workload")
        await self._send("DELETE", self._path, accept=(404,))
        await asyncio.sleep(self._random.choice((0, 0, 2)))
        await self._create(self._random.choice((self._releases[-1], None)))

    async def _change_to(self, verb, release, **record):
        patch = {"spec": {"template": self._template(release)}}
        await self._attempt(verb, release, lambda: self._send("PATCH", self._path, patch), **record)

    async def _edit(self, description, spec):
        self._note(description)
        await self._send("PATCH", self._path, {"spec": spec})

    async def _attempt(self, verb, release, write, style="any", lead=None):
        """`lead` is how many seconds before the write the record is made."""
        self.attempts += 1
        name, style = f"{self._name}-{self.attempts}", self._pick(_STYLES) if style == "any" else style
        # GitOps tools apply the record and the workload in either order.
        if lead is None and style in ("annotation", "images") and verb != "create":
            lead = self._pick({None: 3, 0: 2, 0.5: 1})
        if lead is not None:
            await self._record(name, style, release, None)
            await asyncio.sleep(lead)
        self._note(f"{verb} {release}")
        self._written, response = self._clock(), await write()
        self._releases.append(release)
        self.meanings[self._namespace, name] = self._meaning_of(response)
        if style and lead is None:
            await self._record(name, style, release, response)

    async def _record(self, name, style, release, response):
        images = release and {"images": [{"container": "app", "image": release[1]}]}
        target = {"kind": self._kind, "name": self._name}
        if style in ("pinned", "generation"):
            digest = "sha256:" + hashlib.sha256(rfc8785.dumps(response["spec"]["template"])).hexdigest()
            target["uid"] = response["metadata"]["uid"]
            intent = {"templateDigest": digest} if style == "pinned" else images
            intent["generation"] = response["metadata"]["generation"]
        else:
            intent = {"templateAnnotations": {RELEASE: release[0]}} if style == "annotation" else images
        spec = {"target": target, "intent": intent, "owner": "chaos"}
        spec |= {"stallSeconds": STALL_SECONDS, "timeoutSeconds": 60, "ttlSecondsAfterFinished": 60}
        spec |= {} if self._proof else {"settleSeconds": 0}
        self._note(f"record {name} ({style})")
        head = {"apiVersion": RECORDS.api_version, "kind": RECORDS.kind, "metadata": {"name": name}}
        return await self._post(RECORDS, {**head, "spec": spec})

    async def _await_rollout(self):
        if self._held or self.is_broken:
            return
        # Like a pipeline, it often waits for the verdict too. So a slow operator is not simply outrun.
        deadline, patient = self._clock() + _PATIENCE_SECONDS, self._random.random() < 0.6
        while self._clock() < deadline:
            await asyncio.sleep(0.4)
            if is_rolled_out(await self._send("GET", self._path)) and not (patient and await self._is_unanswered()):
                return

    async def _is_unanswered(self):
        path = RECORDS.path(self._namespace, f"{self._name}-{self.attempts}")
        record = await self._send("GET", path, accept=(404,))
        return record and record["status"].get("phase") in (None, "Progressing")

    def _new_release(self):
        fragile = {f"-{FRAGILE}3": 1, f"-{FRAGILE}8": 2} if self._proof else {}
        behaviour = self._pick({"": 8, f"-{BROKEN}": 2, "-slow1": 1, "-slow3": 1, **fragile})
        return f"r{self.attempts}", f"registry.example/app:v{self.attempts}{behaviour}"

    def _template(self, release):
        spec = {"containers": [{"name": "app", "image": release[1]}], "terminationGracePeriodSeconds": 1}
        return {"metadata": {"labels": {"app": self._name}, "annotations": {RELEASE: release[0]}}, "spec": spec}

    def _pick(self, weights):
        return self._random.choices(list(weights), list(weights.values()))[0]

    async def _post(self, resource, body):
        created = await self._send("POST", resource.path(self._namespace), body, accept=(409,))
        return created or await self._send("GET", resource.path(self._namespace, body["metadata"]["name"]))
