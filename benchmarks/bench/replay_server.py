"""A loopback server that answers an operator's lists with many copies of one workload that a real API server stored.

python -m benchmarks.bench.replay_server SAMPLE PORT CERTIFICATE KEY WORKLOADS PODS_EACH RECORDS_EACH OPEN_SETS
"""

import asyncio
import hashlib
import json
import re
import ssl
import sys
from datetime import UTC, datetime
from pathlib import Path

import orjson
import rfc8785
from aiohttp import web

from benchmarks.bench.load import WORKLOADS_PER_NAMESPACE
from benchmarks.bench.replay_sample import NAME, NAMESPACE, OF_A_NAMESPACE, OF_EACH_WORKLOAD
from release_observer.api.base import format_time
from release_observer.sets.objects import reference_to
from release_observer.workloads.templates import revision_template, template_digest

# Each copy also replaces the start of every UID.
_UID_MARK = b"@uid@uid"
_UID_START = re.compile(rb"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_DIGEST = re.compile(rb'(?<="templateDigest":")sha256:[0-9a-f]{64}')
_NAMESPACE_NUMBER = re.compile(r"/namespaces/team(\d+)/")
_ONE_FOR_EACH_NAMESPACE = ("namespaces", "releasesets", *(resource.plural for resource in OF_A_NAMESPACE))
_COUNTS = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "fullyLabeledReplicas")
_VERSION = "999999999"
_SET_OBJECTS = 50


class Fleet:
    """The sets of the first `open_sets` namespaces are new, and have objects. The others have succeeded."""

    def __init__(self, sample, workloads, pods, records, open_sets):
        objects = sample["objects"]
        for body in (*objects["deployments"], *objects["replicasets"]):
            for part in (body["spec"], body["status"]):
                part.update({count: pods for count in _COUNTS if part.get(count)})
        objects["pods"] = [_another(objects["pods"][0], number) for number in range(pods)]
        for body in objects["endpointslices"]:
            body["endpoints"] = [_endpoint(body["endpoints"][0], pod) for pod in objects["pods"]]
        objects["releaseobservations"] = objects["releaseobservations"][-records:]
        self._workloads, self._open_sets = workloads, open_sets
        self._models = {
            plural: [_UID_START.sub(_UID_MARK, orjson.dumps(body)) for body in bodies]
            for plural, bodies in objects.items()
        }
        templates = map(revision_template, objects["replicasets"])
        self._canonical = {template_digest(template).encode(): rfc8785.dumps(template) for template in templates}
        # By namespace, the last status that was written to its open set.
        self.set_statuses = {}

    def page(self, plural, namespace, start, limit):
        """`namespace` is its number, or None for all."""
        models, copies = self._models.get(plural, ()), self._copies(plural, namespace)
        total = len(models) * len(copies)
        places = (divmod(position, len(models)) for position in range(start, min(start + limit, total)))
        items = b",".join(self._item(plural, models[model], copies[copy]) for copy, model in places)
        rest = (
            {"continue": str(start + limit), "remainingItemCount": left} if (left := total - start - limit) > 0 else {}
        )
        return b'{"metadata":%b,"items":[%b]}' % (orjson.dumps({"resourceVersion": _VERSION, **rest}), items)

    def write_set_status(self, namespace, written):
        """Returns the set as the API server would."""
        self.set_statuses[namespace] = written["status"]
        body = orjson.loads(self.page("releasesets", namespace, 0, 1))["items"][0]
        body["metadata"]["resourceVersion"] = str(int(written["metadata"]["resourceVersion"]) + 1)
        return body | {"status": written["status"]}

    def is_open(self, namespace):
        return namespace < self._open_sets

    def _copies(self, plural, namespace):
        if plural == "storageclasses":
            return range(1)
        copies = range(self._workloads)
        if namespace is not None:
            copies = copies[namespace * WORKLOADS_PER_NAMESPACE :][:WORKLOADS_PER_NAMESPACE]
        return copies[:: WORKLOADS_PER_NAMESPACE if plural in _ONE_FOR_EACH_NAMESPACE else 1]

    def _item(self, plural, model, number):
        text, namespace = self._copy(model, number), number // WORKLOADS_PER_NAMESPACE
        if plural != "releasesets" or not self.is_open(namespace):
            return text
        body = orjson.loads(text)
        body["metadata"]["creationTimestamp"] = format_time(datetime.now(UTC))
        body["spec"]["objects"] = [
            reference_to(each, resource).to_json()
            for resource in (*OF_EACH_WORKLOAD, *OF_A_NAMESPACE)
            for each in orjson.loads(self.page(resource.plural, namespace, 0, _SET_OBJECTS))["items"]
        ][:_SET_OBJECTS]
        return orjson.dumps(body | {"status": {}})

    def _copy(self, model, number):
        def renamed(text):
            return text.replace(NAME.encode(), b"app%05d" % number)

        def digest(match):
            return (
                b"sha256:"
                + hashlib.sha256(renamed(self._canonical.get(match[0], match[0] + NAME.encode()))).hexdigest().encode()
            )

        text = renamed(model).replace(NAMESPACE.encode(), b"team%04d" % (number // WORKLOADS_PER_NAMESPACE))
        text = text.replace(_UID_MARK, b"%08x" % number)
        return _DIGEST.sub(digest, text) if b'"templateDigest":"' in text else text


def _endpoint(model, pod):
    return {**model, "targetRef": model["targetRef"] | {key: pod["metadata"][key] for key in ("name", "uid")}}


def _another(pod, number):
    metadata = pod["metadata"]
    names = {"name": f"{metadata['name'][:-5]}{number:05}", "uid": f"{metadata['uid'][:-5]}{number:05}"}
    return {**pod, "metadata": metadata | names}


def serve(sample, port, tls, fleet):
    writes, watches = [], set()

    async def answer(request):
        path, query = request.path, request.query
        namespace = int(match[1]) if (match := _NAMESPACE_NUMBER.search(path)) else None
        if path == "/seen":
            return web.json_response({"writes": writes, "watches": len(watches), "sets": fleet.set_statuses})
        if path in sample["discovery"]:
            return web.json_response(sample["discovery"][path])
        if re.fullmatch("/apis/[^/]+/[^/]+", path):
            return web.json_response({"resources": []})
        if path.endswith("reviews"):
            return web.json_response({"status": {"allowed": True}})
        if request.method == "PUT" and "/releasesets/" in path and fleet.is_open(namespace):
            return web.json_response(fleet.write_set_status(namespace, await request.json()))
        if request.method == "POST" and path.endswith("/events") and fleet.is_open(namespace):
            return web.json_response(await request.json())
        if request.method != "GET":
            writes.append(f"{request.method} {path}")
            return web.json_response({"message": "this is a replay"}, status=503)
        if "watch" in query:
            stream = web.StreamResponse()
            await stream.prepare(request)
            watches.add(id(stream))
            try:
                await asyncio.sleep(int(query["timeoutSeconds"]))
            finally:
                watches.discard(id(stream))
            return stream
        plural = "" if "fieldSelector" in query else path.rpartition("/")[2]
        page = fleet.page(plural, namespace, int(query.get("continue", 0)), int(query.get("limit", sys.maxsize)))
        return web.Response(body=page, content_type="application/json")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    options = {"print": None, "shutdown_timeout": 0.1, "handler_cancellation": True, "ssl_context": tls}
    web.run_app(app, host="127.0.0.1", port=port, **options)


if __name__ == "__main__":
    stored = json.loads(Path(sys.argv[1]).read_text())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*sys.argv[3:5])
    serve(stored, int(sys.argv[2]), context, Fleet(stored, *map(int, sys.argv[5:])))
