"""Tells one cluster's recorder what the requests and responses that pass through the proxy amount to."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import orjson

from release_observer.client.objects.selecting import select_entries
from release_observer.client.release.handling import RefusedWrite
from release_observer.client.release.observing import read_helm_release
from release_observer.client.release.recorder import Recorder
from release_observer.client.release.refusals import refusal_text
from release_observer.client.run.calls import ApiCall, helm_release_of
from release_observer.client.run.tools import Tools
from release_observer.documents import Json, dig
from release_observer.kube.client import ApiError, error_of
from release_observer.kube.tasks import cancel
from release_observer.workloads.kind import Kind

# Tools write these on the side, and carry on if they may not.
_INCIDENTAL = ("events", "leases", "reviews")
_NOT_CONTENT = ("metadata", "status")


class Traffic:
    """The proxy asks `wants` about each call. For one that it wants, it calls `before`, then `after` or `failed`."""

    def __init__(self, recorder: Recorder, tools: Tools, written: set[tuple[str, int]]) -> None:
        """`written` gets the UID and generation of each write to a workload."""
        self._recorder, self._objects, self._client = recorder, recorder.objects, recorder.connection.client
        self._tools, self._written = tools, written
        # By namespace and name, each Helm release that was looked up, with its workloads as they stood then.
        self._helm_lookups: dict[tuple[str, str], asyncio.Task[list[Json]]] = {}
        self._helm_writes: set[tuple[str, str]] = set()
        # Those of which the command stored a new revision, and those whose storage it changed in any way.
        self._helm_revisions: set[tuple[str, str]] = set()
        self._helm_changes: set[tuple[str, str]] = set()
        self._told_to_delete = False
        # Those in which the command wrote, or in which a tool that manages Helm releases looked one up.
        self.namespaces: set[str] = set()

    @property
    def meant_to_delete(self) -> bool:
        """Helm stores a new revision for everything but an uninstall."""
        return self._told_to_delete or bool(self._helm_changes - self._helm_revisions)

    def wants(self, call: ApiCall) -> bool:
        ref = call.ref
        if call.helm_lookup and ref.namespace:
            self._note_helm_lookup(call, (ref.namespace, call.helm_lookup))
        if release := helm_release_of(ref):
            self._helm_writes.update([(ref.namespace, release)] if call.writes else ())
            self._helm_changes.update([(ref.namespace, release)] if call.method != "GET" else ())
            return False
        named = ref.name or call.method == "POST"
        whole = not call.subresource or (call.subresource == "scale" and call.writes and ref.kind is not None)
        telling = call.method != "GET" or call.releasing
        return bool(named and whole and telling) and not ref.plural.endswith(_INCIDENTAL)

    async def before(self, call: ApiCall) -> None:
        ref = call.ref
        if call.method != "GET" and not call.dry_run:
            await self._recorder.prepare(ref)
        if call.method == "GET" or not ref.name:
            return
        handling = self._objects[ref]
        # Without the state just before a write, it would be taken for a new attempt, or hide someone else's.
        # A Service may have selected the workload that is about to be deleted.
        unknown = (handling.attempts or not handling.just_fetched) if call.writes else not handling.met
        if ref.kind and unknown:
            with suppress(ApiError):
                handling.fetched = await self._client.find(ref.kind.resource.path(ref.namespace, ref.name))

    async def after(self, call: ApiCall, sent: bytes, status: int, content: bytes) -> None:
        if status >= 400:
            self.failed(call, sent, error_of(status, content))
        elif call.method == "DELETE":
            # A deletion's options are in its body.
            if not (call.dry_run or dig(_readable(call, sent), "dryRun")):
                self._objects[call.ref].delete(call.api_version, _remains(content))
                self._told_to_delete |= call.deleting
        elif status < 300:
            try:
                await self._answered(call, orjson.loads(content), made=status == 201)
            except Exception as error:  # The tool must get its answer, and the release must not pass.
                if call.ref.kind and call.writes and not call.dry_run:
                    self._recorder.not_recorded(call.ref, error)

    def failed(self, call: ApiCall, sent: bytes, error: ApiError) -> None:
        details = error.status.get("details") or {}
        # Asking for an object, or patching it, to find out whether it exists meets no gate.
        if error.code == 404 and (details.get("kind") == call.ref.plural or not call.writes):
            if call.method == "GET":
                self._objects[call.ref].read(None, counts=False)
            return
        # kubectl gives an object up when it may not read it. Other tools ask for things that they can do without.
        if call.dry_run or (call.method == "GET" and not (error.code == 403 and call.agent.startswith("kubectl/"))):
            return
        body = _readable(call, sent)
        ref = replace(call.ref, name=str(call.ref.name or dig(body, "metadata", "name") or details.get("name") or ""))
        conflicts = any(cause.get("reason") == "FieldManagerConflict" for cause in details.get("causes") or ())
        if text := refusal_text(error, body) or (conflicts and error.message.partition("\n")[0]):
            self._objects[ref].refuse(RefusedWrite(text, body))
        elif ref.kind and call.writes and error.transient and error.code != 429:
            # The server's own words may repeat a value of the request.
            outcome = f"the answer was HTTP {error.code}" if error.code else f"there was {error}"
            self._objects[ref].doubt = f"its write may have taken effect, but {outcome}"

    async def finish(self, *, everywhere: bool) -> None:
        """Adds the members of each Helm release in scope that the command looked up and left alone."""
        scope = {self._recorder.connection.namespace, *self.namespaces}
        for (namespace, name), lookup in self._helm_lookups.items():
            if (namespace, name) in self._helm_writes or not (everywhere or namespace in scope):
                await cancel(lookup)
                continue
            try:
                for body in await lookup:
                    self._recorder.found(body)
                self._recorder.also_found(namespace, await select_entries(self._client, namespace, None, name))
            except ApiError as error:
                self._recorder.recording.remarks.append(f"the Helm release {name} was not checked: {error}")

    def _note_helm_lookup(self, call: ApiCall, release: tuple[str, str]) -> None:
        if release not in self._helm_lookups and not self._tools.is_dry_run(call.agent):
            self._helm_lookups[release] = asyncio.create_task(read_helm_release(self._client, *release))
        if self._tools.manages_helm_releases():
            self.namespaces.add(release[0])

    async def _answered(self, call: ApiCall, body: Json, *, made: bool) -> None:
        kind, metadata = call.ref.kind, body["metadata"]
        ref = replace(call.ref, name=metadata["name"])
        if release := helm_release_of(ref):
            self._helm_writes.add((ref.namespace, release))
            self._helm_revisions.add((ref.namespace, release))
            return
        handling, whole = self._objects[ref], kind is None or body["kind"] == kind.name
        if not call.writes:
            if whole:
                handling.read(body, counts=not self._tools.is_dry_run(call.agent))
        elif call.dry_run:
            handling.would_change |= whole and _content(handling.fetched) != _content(body)
        else:
            if kind:
                body = body if whole else await self._as_written(kind, body, handling.fetched)
                self._written.add((metadata["uid"], body["metadata"]["generation"]))
            self.namespaces.update(filter(None, [ref.namespace]))
            handling.made |= made
            handling.created |= call.method == "POST" and not handling.deleted
            await self._recorder.wrote(ref, body, waits=False)

    async def _as_written(self, kind: Kind, part: Json, before: Json | None) -> Json:
        """The workload of which a response, such as a Scale, is a part. Only a list can ask for one version."""
        # A scale that changed nothing keeps its version, which etcd may have compacted long ago.
        metadata = part["metadata"]
        if before and part["kind"] == "Scale" and part["spec"].get("replicas", 0) == before["spec"].get("replicas"):
            return before
        exact = {
            "fieldSelector": f"metadata.name={metadata['name']}",
            "resourceVersion": metadata["resourceVersion"],
            "resourceVersionMatch": "Exact",
        }
        listed = await self._client.request("GET", kind.resource.path(metadata["namespace"]), params=exact)
        return {**listed["items"][0], "kind": kind.name}


def _remains(content: bytes) -> Json | None:
    """The object in the answer to a deletion, which may be only a Status."""
    with suppress(ValueError):
        if isinstance(body := orjson.loads(content), dict) and dig(body, "metadata", "uid"):
            return body
    return None


def _readable(call: ApiCall, sent: bytes) -> Json | None:
    """The request's object, unless it is a Secret or is not JSON."""
    with suppress(ValueError):
        if call.ref.plural != "secrets" and isinstance(body := orjson.loads(sent), dict):
            return body
    return None


def _content(body: Json | None) -> Json | None:
    return body and {key: value for key, value in body.items() if key not in _NOT_CONTENT}
