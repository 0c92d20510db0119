"""Turns what a command did to objects that get no record into the entries of its sets."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping
from datetime import datetime

from release_observer.api.base import whole_second
from release_observer.api.configuration import ConfigurationChange
from release_observer.api.objects import ObjectReference
from release_observer.client.objects.contents import Contents
from release_observer.client.objects.selecting import resource_spelled
from release_observer.client.release.handling import Handling, ObjectRef
from release_observer.documents import Json, dig
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.discovery import served_resources
from release_observer.kube.resources import NAMESPACES, PODS
from release_observer.readiness.fields import asks_to_be_skipped, is_deleting, mapping, name_of, write_time
from release_observer.readiness.resources import CONFIG_MAPS, SECRETS, SERVICES
from release_observer.readiness.selection import selects, template_of
from release_observer.sets.members import is_incidental, is_read_in_passing
from release_observer.sets.objects import earlier_status, reference_to
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.kinds.common import selector_text
from release_observer.workloads.resources import Resource

Changes = Mapping[ObjectRef, ConfigurationChange]


class Entries:
    """`objects` is the recorder's. Call `prepare` before a write or a deletion."""

    def __init__(self, client: Client, objects: Mapping[ObjectRef, Handling]) -> None:
        self._client, self._objects = client, objects
        # Members that the command did not touch, each with its namespace.
        self.found: list[tuple[str, ObjectReference]] = []
        self._skipped: list[str] = []
        self._started: datetime | None = None
        # By namespace, its Services before the command's first write to one that it had not read.
        self._services: dict[str, asyncio.Task[dict[str, Json]]] = {}

    async def prepare(self, ref: ObjectRef) -> None:
        self._started = self._started or whole_second(self._client.now())
        if ref.name and (ref.group, ref.plural) == ("", SERVICES.plural) and not (own := self._objects[ref]).met:
            if ref.namespace not in self._services:
                self._services[ref.namespace] = asyncio.create_task(self._list_services(ref.namespace))
            own.before = (await self._services[ref.namespace]).get(ref.name)

    async def finish(self, skipped: Collection[tuple[str, str]], changes: Changes) -> Contents:
        handlings, matched = self._objects.values(), await self._resolve(skipped)
        contents = Contents(skipped=self._skipped, matched=matched)
        # What a dry run only read must not pass for the release that it did not make.
        rehearsed = any(each.would_change for each in handlings) and not any(
            each.written or each.deleted for each in handlings
        )
        served = await self._served({each.version for each in handlings if each.deleted and each.version})
        for ref, handling in self._objects.items():
            if handling.written or not handling.deleted:
                unchanged = None if rehearsed or handling.would_change else handling.standing
                if not ref.kind and (body := handling.written or unchanged):
                    await self._add_member(contents, ref, handling, body, changes)
            elif not handling.made and (entry := served.get((handling.version, ref.plural))):
                last = (handling.remains or handling.before or {}) | {
                    "apiVersion": handling.version,
                    "kind": entry["kind"],
                }
                body = last | {"metadata": mapping(last, "metadata") | {"name": ref.name}}
                if self._takes(resource := _resource(ref, body), body):
                    remains = handling.remains or {}
                    held = is_deleting(remains) and bool(
                        dig(remains, "metadata", "finalizers") or resource == NAMESPACES
                    )
                    change = changes.get(ref)
                    gone = reference_to(body, resource, generation=None, held=held or None, configuration=change)
                    contents.add(ref.namespace, [gone], deleted=True)
        for ref in changes.keys() - self._objects.keys():
            # An earlier run deleted it, and a member still needs it.
            resource = SECRETS if ref.plural == SECRETS.plural else CONFIG_MAPS
            gone = reference_to({"metadata": {"name": ref.name}}, resource, configuration=changes[ref])
            contents.add(ref.namespace, [gone], deleted=True)
        for namespace, found in self.found:
            handled = self._objects.get(ObjectRef(found.key.group, found.resource, namespace, found.name))
            if str(found) not in self._skipped and not (
                handled and (handled.standing or handled.written or handled.deleted)
            ):
                contents.add(namespace, [found])
        return contents

    async def _resolve(self, skipped: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
        """Only now, since the command may have defined their kinds. Returns those that it touched."""
        touched, matched = {(ref.group, ref.plural, ref.name) for ref in self._objects}, []
        for kind, name in skipped:
            with contextlib.suppress(ExplainedError):
                resource = KINDS[kind].resource if kind in KINDS else await resource_spelled(self._client, kind)
                self._skipped.append(f"{resource.kind}/{name}")
                matched += [(kind, name)] * ((resource.group, resource.plural, name) in touched)
        return matched

    async def _add_member(
        self, contents: Contents, ref: ObjectRef, handling: Handling, body: Json, changes: Changes
    ) -> None:
        resource = _resource(ref, body)
        if not self._takes(resource, body) or (not handling.written and is_read_in_passing(body)):
            return
        changed, respecified = self._was_changed(handling, "resourceVersion"), self._was_changed(handling, "generation")
        entry = reference_to(
            body,
            resource,
            unchanged=None if changed else True,
            earlier_status=earlier_status(body, resource) if respecified else None,
            selected_before=(resource == SERVICES and await self._selected_before(ref, handling, body)) or None,
            configuration=changes.get(ref),
        )
        contents.add(ref.namespace, [entry])

    def _takes(self, resource: Resource, body: Json) -> bool:
        skipped = f"{resource.kind}/{name_of(body)}" in self._skipped or asks_to_be_skipped(body)
        return not skipped and not is_incidental(resource, body)

    def _was_changed(self, handling: Handling, counter: str) -> bool:
        written = handling.written
        if written is None or handling.made:
            return written is not None
        if handling.before:
            return bool(dig(handling.before, "metadata", counter) != dig(written, "metadata", counter))
        # A write that changes nothing leaves its manager's time as it was.
        time = write_time(written)
        return time is None or self._started is None or time >= self._started

    async def _selected_before(self, ref: ObjectRef, handling: Handling, service: Json) -> bool:
        if not (selector := mapping(handling.before if handling.written else service, "spec", "selector")):
            return False
        workloads = (
            each.before for other, each in self._objects.items() if other.kind and other.namespace == ref.namespace
        )
        if any(selects(selector, template_of(each)) for each in workloads if each):
            return True
        with contextlib.suppress(ApiError):
            if selector != mapping(service, "spec", "selector"):
                params = {"labelSelector": selector_text({"matchLabels": selector}), "limit": "1"}
                return bool((await self._client.request("GET", PODS.path(ref.namespace), params=params))["items"])
        return False

    async def _list_services(self, namespace: str) -> dict[str, Json]:
        with contextlib.suppress(ApiError):
            return {name_of(each): each for each in await self._client.items(SERVICES.path(namespace))}
        return {}

    async def _served(self, versions: set[str]) -> dict[tuple[str | None, str], Json]:
        """The answer to a deletion need not name the object's kind, and its definition may be gone too."""
        served: dict[tuple[str | None, str], Json] = {}
        for ref, each in self._objects.items():
            if each.deleted:
                served[each.version, ref.plural] = {"kind": dig(each.remains or each.before, "kind") or ref.plural[:64]}
        for version in versions:
            with contextlib.suppress(ApiError):
                served |= {(version, each["name"]): each for each in await served_resources(self._client, version)}
        return served


def _resource(ref: ObjectRef, body: Json) -> Resource:
    return Resource(
        ref.group, str(body["apiVersion"]).rpartition("/")[2], ref.plural, body["kind"], bool(ref.namespace)
    )
