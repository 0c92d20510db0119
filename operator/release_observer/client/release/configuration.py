"""ConfigMaps and Secrets that a command changed without restarting the Pods that use them."""

from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any

from release_observer.client.release.handling import ObjectRef
from release_observer.kube.client import ApiError, Client
from release_observer.text import cap
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.resources import Resource

_RESOURCES = {
    "configmaps": Resource("", "v1", "configmaps", "ConfigMap"),
    "secrets": Resource("", "v1", "secrets", "Secret"),
}
# The fields of a Pod's spec that refer to one.
_REFERENCES = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "configmaps"),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef"), "secrets"),
}
_HELM_STORAGE = "sh.helm.release."
_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"


class ConfigurationChanges:
    """It only warns, so what the user may not read is passed over."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._before: dict[ObjectRef, object] = {}

    @staticmethod
    def concerns(ref: ObjectRef) -> bool:
        named = not ref.group and ref.plural in _RESOURCES and bool(ref.name)
        return named and not ref.name.startswith(_HELM_STORAGE)

    async def remember(self, ref: ObjectRef) -> None:
        """Call before a write or a deletion."""
        if ref not in self._before:
            self._before[ref] = await self._content(ref)

    async def warnings(self, restarted: Container[ObjectRef]) -> list[str]:
        written = [ref for ref, content in self._before.items() if content is not None]
        users: dict[ObjectRef, list[str]] = {}
        for namespace in {ref.namespace for ref in written}:
            for label, ref in await self._uses(namespace, restarted):
                users.setdefault(ref, []).append(label)
        return [
            f"{_RESOURCES[ref.plural].kind}/{ref.name} was changed, but no Pod restarted for it:"
            f" {cap(', '.join(users[ref]), 200)} kept the same template"
            for ref in written
            if ref in users and await self._content(ref) not in (None, self._before[ref])
        ]

    async def _uses(self, namespace: str, restarted: Container[ObjectRef]) -> list[tuple[str, ObjectRef]]:
        uses = []
        for kind in KINDS.values():
            if kind.runs_to_completion or kind.custom:
                continue
            with suppress(ApiError):
                for body in await self._client.items(kind.resource.path(namespace)):
                    name = body["metadata"]["name"]
                    if ObjectRef(kind.resource.group, kind.resource.plural, namespace, name) not in restarted:
                        used = set(_references(body["spec"]["template"]["spec"], namespace))
                        uses += [(f"{kind.name}/{name}", ref) for ref in used]
        return uses

    async def _content(self, ref: ObjectRef) -> object:
        """Something that changes with the object's data; None if it is absent or cannot be read."""
        path = _RESOURCES[ref.plural].path(ref.namespace, ref.name)
        with suppress(ApiError):
            if ref.plural == "configmaps":
                body = await self._client.request("GET", path)
                return body.get("data"), body.get("binaryData")
            # A table without its object has the Secret's version and nothing of its data.
            table = await self._client.request("GET", path, params={"includeObject": "None"}, accept=_TABLE)
            return table["metadata"]["resourceVersion"]
        return None


def _references(value: Any, namespace: str) -> Iterator[ObjectRef]:
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if key in _REFERENCES and isinstance(child, dict):
            yield ObjectRef("", _REFERENCES[str(key)], namespace, child.get("name") or child.get("secretName", ""))
        else:
            yield from _references(child, namespace)
