"""A loopback server that answers an operator's lists with many copies of one workload that a real API server stored.

python -m benchmarks.bench.replay_server SAMPLE PORT WORKLOADS PODS_EACH RECORDS_EACH
"""

import asyncio
import hashlib
import json
import re
import sys
from pathlib import Path

import orjson
import rfc8785
from aiohttp import web

from benchmarks.bench.load import WORKLOADS_PER_NAMESPACE
from release_observer.workloads.templates import revision_template, template_digest

# What each copy replaces: the workload's name, its namespace's, and the start of every UID.
NAME, NAMESPACE = "checkout", "sample00"
_UID_MARK = b"@uid@uid"
_UID_START = re.compile(rb"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_DIGEST = re.compile(rb'(?<="templateDigest":")sha256:[0-9a-f]{64}')
_ONE_FOR_EACH_NAMESPACE = ("namespaces", "releasesets")
_COUNTS = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "fullyLabeledReplicas")
_VERSION = "999999999"


class Fleet:
    def __init__(self, sample, workloads, pods, records):
        objects = sample["objects"]
        for body in (*objects["deployments"], *objects["replicasets"]):
            for part in (body["spec"], body["status"]):
                part.update({count: pods for count in _COUNTS if part.get(count)})
        objects["pods"] = [_another(objects["pods"][0], number) for number in range(pods)]
        objects["releaseobservations"] = objects["releaseobservations"][-records:]
        self._workloads = workloads
        self._models = {
            plural: [_UID_START.sub(_UID_MARK, orjson.dumps(body)) for body in bodies]
            for plural, bodies in objects.items()
        }
        templates = map(revision_template, objects["replicasets"])
        self._canonical = {template_digest(template).encode(): rfc8785.dumps(template) for template in templates}

    def page(self, plural, start, limit):
        models = self._models.get(plural, ())
        copies = range(0, self._workloads, WORKLOADS_PER_NAMESPACE if plural in _ONE_FOR_EACH_NAMESPACE else 1)
        total = len(models) * len(copies)
        places = (divmod(position, len(models)) for position in range(start, min(start + limit, total)))
        items = b",".join(self._copy(models[model], copies[copy]) for copy, model in places)
        metadata = {"resourceVersion": _VERSION, **({"continue": str(start + limit)} if start + limit < total else {})}
        return b'{"metadata":%b,"items":[%b]}' % (orjson.dumps(metadata), items)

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


def _another(pod, number):
    metadata = pod["metadata"]
    names = {"name": f"{metadata['name'][:-5]}{number:05}", "uid": f"{metadata['uid'][:-5]}{number:05}"}
    return {**pod, "metadata": metadata | names}


def serve(sample, port, fleet):
    writes = []

    async def answer(request):
        path, query = request.path, request.query
        if path == "/writes":
            return web.json_response(writes)
        if path in sample["discovery"]:
            return web.json_response(sample["discovery"][path])
        if re.fullmatch("/apis/[^/]+/[^/]+", path):
            return web.json_response({"resources": []})
        if path.endswith("reviews"):
            return web.json_response({"status": {"allowed": True}})
        if request.method != "GET":
            writes.append(f"{request.method} {path}")
            return web.json_response({"message": "this is a replay"}, status=503)
        if "watch" in query:
            stream = web.StreamResponse()
            await stream.prepare(request)
            await asyncio.sleep(int(query["timeoutSeconds"]))
            return stream
        plural = "" if "fieldSelector" in query else path.rpartition("/")[2]
        page = fleet.page(plural, int(query.get("continue", 0)), int(query.get("limit", 500)))
        return web.Response(body=page, content_type="application/json")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    web.run_app(app, host="127.0.0.1", port=port, print=None, shutdown_timeout=0.1, handler_cancellation=True)


if __name__ == "__main__":
    stored = json.loads(Path(sys.argv[1]).read_text())
    serve(stored, int(sys.argv[2]), Fleet(stored, *map(int, sys.argv[3:])))
