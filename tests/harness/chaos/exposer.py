"""The author of a Service and an Ingress, who makes mistakes, and the other people who edit and delete them."""

import functools

from release_observer.readiness.resources import INGRESSES, SERVICES
from tests.harness.chaos.releaser import APPLICATION
from tests.harness.chaos.sending import send

RESOURCES = {"Service": SERVICES, "Ingress": INGRESSES}
# Of both objects, and of the workload that they lead to.
NAME = "deployment"

_MISTAKES = {"Service": ({"app": "deploymnet"}, {"port": 81}), "Ingress": ({"backend": "absent"}, {"port": 8080})}


class Exposer:
    def __init__(self, client, namespace, random, note):
        self.made_a_mistake = False
        self._send = functools.partial(send, client)
        self._namespace, self._random, self._note = namespace, random, note

    async def ship(self):
        """Returns both objects as they were written."""
        wrong = self._random.choice((*RESOURCES, *[None] * 5))
        self.made_a_mistake = wrong is not None
        return [await self._apply(kind, wrong=kind == wrong) for kind in RESOURCES]

    async def mend(self):
        for kind in RESOURCES:
            await self._apply(kind)

    async def meddle(self):
        kind, deed = (
            self._random.choice(list(RESOURCES)),
            self._random.choice(("break", "delete", "replace", "replace")),
        )
        if deed != "break":
            self._note(f"delete the {kind}")
            await self._send("DELETE", RESOURCES[kind].path(self._namespace, NAME), accept=(404,))
        if deed != "delete":
            await self._apply(kind, wrong=deed == "break")

    async def _apply(self, kind, *, wrong=False):
        mistake, resource = self._random.choice(_MISTAKES[kind]) if wrong else {}, RESOURCES[kind]
        self._note(f"apply the {kind} {mistake or ''}")
        metadata = {"name": NAME, "labels": APPLICATION}
        body = {"apiVersion": resource.api_version, "kind": kind, "metadata": metadata, "spec": _spec(kind, **mistake)}
        if await self._send("GET", resource.path(self._namespace, NAME), accept=(404,)):
            return await self._send("PATCH", resource.path(self._namespace, NAME), body)
        return await self._send("POST", resource.path(self._namespace), body)


def _spec(kind, app=NAME, backend=NAME, port=80):
    if kind == "Service":
        return {"selector": {"app": app}, "ports": [{"port": port}]}
    return {"defaultBackend": {"service": {"name": backend, "port": {"number": port}}}}
