"""A model of the API server: one namespace, one version counter, and a log of every write."""

import asyncio
import bisect
import contextlib
import itertools
from collections import defaultdict
from datetime import UTC, datetime

from release_observer.api.names import SCHEMA_CATEGORY, SCHEMA_VERSION
from release_observer.kube import resources
from release_observer.kube.client import ApiError, Client
from release_observer.readiness import resources as others
from release_observer.workloads.autoscalers import AUTOSCALERS
from tests.harness.chaos.history import Event
from tests.harness.chaos.virtual_time import timestamp, unix_time
from tests.harness.namespace import merged

NAMESPACE = "model"

_RESOURCES = [AUTOSCALERS, *vars(resources).values(), *resources.WORKLOADS.values(), *resources.REVISIONS.values()]
_RESOURCES += vars(others).values()
_KINDS = {value.plural: value.kind for value in _RESOURCES if isinstance(value, resources.Resource)}
_OURS = (resources.RECORDS.kind, resources.SETS.kind)
_PAGE_SIZE = 4
# What discovery lists. The operator finds the other kinds without it.
_SERVED = (others.SERVICES, others.INGRESSES, resources.RECORDS, resources.SETS)


def _discovery():
    answers = {"/apis": {"groups": []}}
    for each in _SERVED:
        path = f"/{'apis' if each.group else 'api'}/{each.api_version}"
        if each.group and path not in answers:
            answers["/apis"]["groups"].append(
                {"name": each.group, "preferredVersion": {"groupVersion": each.api_version}}
            )
        entry = {"name": each.plural, "kind": each.kind, "namespaced": True}
        entry["categories"] = [f"{SCHEMA_CATEGORY}{SCHEMA_VERSION}"]
        answers.setdefault(path, {"resources": []})["resources"].append(entry)
    return answers


_DISCOVERY = _discovery()


class ModelApi:
    """Stored bodies are never changed, so a reader keeps the view that it took."""

    def __init__(self):
        self.log = []
        self.version = 0
        self.events = defaultdict(list)
        self._objects = defaultdict(dict)
        self._listeners = defaultdict(list)

    def listen(self, kinds, listener):
        for kind in kinds:
            self._listeners[kind].append(listener)

    def items(self, kind):
        return list(self._objects[kind].values())

    def owned(self, kind, owner):
        uid = owner["metadata"]["uid"]
        return [body for body in self.items(kind) if body["metadata"]["ownerReferences"][0]["uid"] == uid]

    def get(self, kind, name):
        if name not in self._objects[kind]:
            raise _refusal(404, "NotFound", name)
        return self._objects[kind][name]

    def create(self, kind, body, owner=None):
        name = body["metadata"]["name"]
        if name in self._objects[kind]:
            raise _refusal(409, "AlreadyExists", name)
        metadata = {"namespace": NAMESPACE, "uid": f"uid-{self.version}", "creationTimestamp": timestamp()}
        if owner:
            reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True}
            metadata["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
        status = {"observedGeneration": -1} if kind in _OURS else {}
        body = merged(body, {"kind": kind, "metadata": {**metadata, "generation": 1}})
        return self._store({"status": status, **body})

    def update(self, seen, patch=None, **replaced):
        """A merge patch, and whole fields. It fails unless `seen` is the latest version."""
        name = seen["metadata"]["name"]
        present = self.get(seen["kind"], name)
        if present["metadata"]["resourceVersion"] != seen["metadata"]["resourceVersion"]:
            raise _refusal(409, "Conflict", name)
        body = merged(present, patch or {}) | replaced
        if body.get("spec") != present.get("spec"):
            body = merged(body, {"metadata": {"generation": present["metadata"]["generation"] + 1}})
        return present if body == present else self._store(body)

    def delete(self, seen):
        present = self.get(seen["kind"], seen["metadata"]["name"])
        if present["kind"] != "Pod":
            return self.remove(present)
        if "deletionTimestamp" in present["metadata"]:
            return present
        return self.update(present, {"metadata": {"deletionTimestamp": timestamp()}})

    def remove(self, body):
        return self._store(body, deleted=True)

    def answer(self, method, path, params, body):
        if path in _DISCOVERY:
            return _DISCOVERY[path]
        kind, name = _parse(path)
        if kind in ("Event", AUTOSCALERS.kind):
            return {"metadata": {"resourceVersion": str(self.version)}, "items": []}
        if method == "POST":
            return self.create(kind, body)
        if name is None:
            terms = [tuple(term.split("=")) for term in params.get("labelSelector", "").split(",") if term]
            found = [item for item in self.items(kind) if set(terms) <= item["metadata"].get("labels", {}).items()]
            if only := params.get("fieldSelector", "").removeprefix("metadata.name="):
                found = [item for item in found if item["metadata"]["name"] == only]
            return {"metadata": {"resourceVersion": str(self.version)}, "items": found}
        present = self.get(kind, name)
        if method == "PUT":
            return self.update(body, status=body["status"])
        if method == "PATCH":
            return self.update(present, body)
        return self.delete(present) if method == "DELETE" else present

    def _store(self, body, *, deleted=False):
        self.version += 1
        body = merged(body, {"metadata": {"resourceVersion": str(self.version)}})
        kind, name = body["kind"], body["metadata"]["name"]
        self._objects[kind][name] = body
        if deleted:
            del self._objects[kind][name]
        event = Event(self.version, unix_time(), kind, deleted, body)
        self.events[kind].append(event)
        if kind != "Namespace":
            self.log.append(event)
        for listener in self._listeners[kind]:
            listener(event)
        return body


class _Feed:
    def __init__(self):
        self.arrived, self.silent_until, self.expired = asyncio.Event(), 0.0, False


class ModelClient(Client):
    """Every request takes a while on its way there and back, in which the cluster moves on."""

    def __init__(self, api, random):
        self.requests = 0
        self.refusing_until = 0.0
        self.losing_answers_until = 0.0
        self._api, self._random = api, random
        self._feeds = {}

    def now(self):
        return datetime.fromtimestamp(unix_time(), UTC)

    def interrupt_watch(self, kind, seconds, *, lose):
        """The watch falls silent, and the operator is not told so. With `lose`, its version has expired afterwards."""
        feed = self._feed(kind)
        feed.silent_until, feed.expired = unix_time() + seconds, feed.expired or lose
        feed.arrived.set()

    async def request(self, method, path, *, params=None, body=None, **_):
        self.requests += 1
        await self._travel()
        if unix_time() < self.refusing_until:
            raise ApiError(503, "injected")
        answer = (params or {}).get("continue") or self._api.answer(method, path, params or {}, body)
        if NAMESPACE not in path and "limit" in (params or ()) and len(items := answer.get("items", ())) > _PAGE_SIZE:
            # The lists of the watches come in pages. A token is simply the rest of the list.
            rest = {**answer, "items": items[_PAGE_SIZE:]}
            answer = {"metadata": {**answer["metadata"], "continue": rest}, "items": items[:_PAGE_SIZE]}
        await self._travel()
        if method != "GET" and unix_time() < self.losing_answers_until:
            raise ApiError(0, "the answer was lost")
        return answer

    async def watch(self, path, resource_version, params=None, *, seconds=60, **_):
        kind, end = _parse(path)[0], asyncio.get_running_loop().time() + seconds
        feed, events = self._feed(kind), self._api.events[kind]
        position = bisect.bisect(events, int(resource_version), key=lambda event: event.version)
        while asyncio.get_running_loop().time() < end:
            if position == len(events) and not feed.expired:
                feed.arrived.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(end):
                        await feed.arrived.wait()
                continue
            await asyncio.sleep(self._random.choice((0.001, 0.005, 0.02, 0.1)))
            await asyncio.sleep(feed.silent_until - unix_time())
            if feed.expired:
                feed.expired = False
                raise _refusal(410, "Expired", kind)
            burst, position = events[position:], len(events)
            for event in _by_turns(burst) if kind in _OURS else burst:
                yield "DELETED" if event.deleted else "MODIFIED", event.body
            # It is empty if another watch of the kind has taken the expiry.
            if burst:
                yield "BOOKMARK", burst[-1].body

    def _feed(self, kind):
        if kind not in self._feeds:
            feed = self._feeds[kind] = _Feed()
            self._api.listen([kind], lambda _: feed.arrived.set())
        return self._feeds[kind]

    async def _travel(self):
        await asyncio.sleep(self._random.choice((0.001, 0.002, 0.005, 0.005, 0.04)))


def _parse(path):
    """The kind and the name, if any."""
    if path == resources.NAMESPACES.path(None, NAMESPACE):
        return "Namespace", NAMESPACE
    rest = path.partition(f"/namespaces/{NAMESPACE}/")[2] or path.rpartition("/")[2]
    plural, name, *_ = *rest.split("/"), None
    return _KINDS[plural], name


def _by_turns(events):
    """Kopf has a worker for each object, so in a burst the objects take turns."""
    by_object = defaultdict(list)
    for event in events:
        by_object[event.body["metadata"]["uid"]].append(event)
    return [event for turn in itertools.zip_longest(*by_object.values()) for event in turn if event]


def _refusal(code, reason, name):
    status = {"kind": "Status", "code": code, "reason": reason, "details": {"name": name}}
    return ApiError(code, f"{name}: {reason}", status)
