"""Turns the requests and responses that pass through the proxy into the records of a release."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import orjson

from release_observer.api.record import Record
from release_observer.api.spec import Target
from release_observer.client.release.maker import RecordMaker, borrows_from
from release_observer.client.release.refusals import refusal_text
from release_observer.client.run.calls import ApiCall, ObjectRef
from release_observer.client.run.configuration import ConfigurationChanges
from release_observer.client.run.handling import Handling, RefusedWrite
from release_observer.documents import Json, dig
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, error_of
from release_observer.workloads.kind import Kind
from release_observer.workloads.kinds import KINDS

_KINDS = {(kind.resource.group, kind.resource.plural): kind for kind in KINDS.values()}
_CUSTOM_GROUPS = {kind.resource.group for kind in KINDS.values() if kind.template_reference}
# Tools write these on the side, and carry on if they may not.
_INCIDENTAL = ("events", "leases", "reviews")
_CONCURRENT_RECORDS = 8


@dataclass
class Recording:
    """What a command released."""

    records: list[Record] = field(default_factory=list)
    # Those of them whose workload it read, but did not write.
    read_only: list[Record] = field(default_factory=list)
    # The workloads that should have a record and have none, as Kind/name.
    unrecorded: list[str] = field(default_factory=list)
    # A refusal that no record holds.
    refusal: str | None = None
    remarks: list[str] = field(default_factory=list)


class Recorder:
    """For a call that it wants, the proxy calls `before`, and then `after` or `failed`."""

    def __init__(self, maker: RecordMaker, skipped: Collection[Target]) -> None:
        self._connection = maker.connection
        self._maker = maker
        # Whether each one was met.
        self._skipped: dict[tuple[str, str], bool] = {(target.kind, target.name): False for target in skipped}
        self._recording = Recording()
        self._workloads: dict[ObjectRef, Handling] = defaultdict(Handling)
        self._other_refusals: dict[ObjectRef, str] = {}
        self._configuration = ConfigurationChanges(maker.connection.client)

    @staticmethod
    def kind_of(call: ApiCall) -> Kind | None:
        """The kind of workload that the call reads by name, writes or deletes."""
        named = call.ref.name or call.method == "POST"
        whole = not call.subresource or (call.subresource == "scale" and call.writes)
        return _KINDS.get((call.ref.group, call.ref.plural)) if named and whole else None

    def wants(self, call: ApiCall) -> bool:
        other_write = call.writes and not call.subresource and not call.ref.plural.endswith(_INCIDENTAL)
        return other_write or self.kind_of(call) is not None or self._configuration.concerns(call)

    async def before(self, call: ApiCall) -> None:
        ref, kind = call.ref, self.kind_of(call)
        if self._configuration.concerns(call):
            await self._configuration.remember(ref)
        elif kind and call.writes and ref.name and not self._workloads[ref].just_fetched:
            # Without the state before the write, it would be taken for a new attempt.
            with suppress(ApiError):
                path = kind.resource.path(ref.namespace, ref.name)
                self._workloads[ref].fetched = await self._connection.client.find(path)

    async def after(self, call: ApiCall, sent: bytes, status: int, content: bytes) -> None:
        kind = self.kind_of(call)
        if status >= 400:
            self.failed(call, sent, error_of(status, content))
        elif call.method == "DELETE" and dig(_readable(call, sent), "dryRun"):
            # A deletion's options are in its body.
            return
        elif kind and status < 300:
            try:
                await self._answered(call, kind, orjson.loads(content))
            except Exception as error:  # The tool must get its answer, and the release must not pass.
                self._not_recorded(kind, call.ref.name, error)
        elif status == 201 and self._other_refusals:
            self._other_refusals.pop(_named(call, _readable(call, sent)), None)

    def failed(self, call: ApiCall, sent: bytes, error: ApiError) -> None:
        kind, details = self.kind_of(call), error.status.get("details") or {}
        if not call.writes:
            if kind and call.method == "GET" and error.code == 404:
                self._workloads[call.ref].read(None)
            return
        # Patching an object to find out whether it exists meets no gate.
        if error.code == 404 and details.get("kind") == call.ref.plural:
            return
        body = _readable(call, sent)
        ref, text = _named(call, body, details.get("name")), refusal_text(error, body)
        if text and kind and ref.name:
            self._workloads[ref].refuse(RefusedWrite(text, body))
        elif text:
            self._other_refusals[ref] = f"{text} (for {ref})"
        elif kind and error.transient and error.code != 429:
            self._workloads[ref].doubt = f"its write may have taken effect, but {_outcome(error)}"

    async def finish(self, *, command_failed: bool) -> Recording:
        """Make the records that had to wait for the command's end."""
        recording, turns = self._recording, asyncio.Semaphore(_CONCURRENT_RECORDS)

        async def conclude(ref: ObjectRef, handling: Handling) -> None:
            async with turns:
                await self._conclude(ref, handling, command_failed)

        await self._hand_over_to_borrowers()
        await asyncio.gather(*(conclude(ref, handling) for ref, handling in self._workloads.items()))
        if command_failed and self._other_refusals and not recording.refusal:
            *_, recording.refusal = self._other_refusals.values()
        restarted = {ref for ref, handling in self._workloads.items() if handling.changed}
        recording.remarks += await self._configuration.warnings(restarted)
        recording.remarks += [
            f"--skip {kind}/{name} matched nothing" for (kind, name), met in self._skipped.items() if not met
        ]
        return recording

    async def _answered(self, call: ApiCall, kind: Kind, body: Json) -> None:
        whole = body.get("kind") == kind.name
        if call.method == "DELETE":
            self._workloads[call.ref].delete()
        elif call.writes:
            workload = body if whole else await self._as_written(kind, body["metadata"])
            if self._handling(workload).write(workload):
                await self._record_attempt(workload)
        elif whole:
            self._workloads[call.ref].read(body)

    async def _as_written(self, kind: Kind, metadata: Json) -> Json:
        """The workload of which a response, such as a Scale, is a part. Only a list can ask for one version."""
        exact = {
            "fieldSelector": f"metadata.name={metadata['name']}",
            "resourceVersion": metadata["resourceVersion"],
            "resourceVersionMatch": "Exact",
        }
        listed = await self._connection.client.request("GET", kind.resource.path(metadata["namespace"]), params=exact)
        return {**listed["items"][0], "kind": kind.name}

    async def _conclude(self, ref: ObjectRef, handling: Handling, command_failed: bool) -> None:
        kind = _KINDS[ref.group, ref.plural]
        refusal = handling.final_refusal(command_failed=command_failed)
        if not (refusal or handling.doubt or handling.standing) or self._skips(kind, ref.name):
            return
        if refusal:
            await self._record_refusal(kind, ref, refusal)
        elif handling.doubt:
            self._not_recorded(kind, ref.name, handling.doubt)
        elif (standing := handling.standing) and not handling.lends_template:
            lenders = (each.latest for each in self._workloads.values() if each.lends_template)
            source = next((body for body in lenders if body and borrows_from(standing, body)), None)
            record = await self._record(standing, source, unchanged=not handling.changed)
            self._recording.read_only += [record] if record and not handling.written else []

    async def _record_attempt(self, workload: Json) -> None:
        if dig(workload, "spec", "workloadRef"):
            # The Deployment that has this Rollout's template may be still to come.
            self._handling(workload).standing = workload
        elif borrowers := await self._borrowers_of(workload):
            for rollout in borrowers:
                handling = self._handling(rollout)
                handling.standing, handling.changed = None, True
                await self._record(rollout, workload, unchanged=False)
        else:
            await self._record(workload, None, unchanged=False)

    async def _hand_over_to_borrowers(self) -> None:
        """A Deployment that only lends its template to a Rollout is no member. The Rollout is."""
        records = self._recording.records
        for handling in list(self._workloads.values()):
            if (lender := handling.latest) and (borrowers := await self._borrowers_of(lender)):
                # It has records if it was written before its Rollout existed.
                records[:] = [each for each in records if each.spec.target.uid != lender["metadata"]["uid"]]
                handling.lends_template = True
                for rollout in borrowers:
                    if not (other := self._handling(rollout)).changed:
                        other.standing = rollout

    async def _borrowers_of(self, workload: Json) -> list[Json]:
        """The Rollouts whose workloadRef names it: as the command has left them, or else as they first stood."""
        found = []
        with suppress(ApiError):
            found = [each for each in await self._maker.borrowers_of(workload) if not self._handling(each).deleted]
        rollouts = (each.latest for ref, each in self._workloads.items() if ref.group in _CUSTOM_GROUPS)
        found += [rollout for rollout in rollouts if rollout and borrows_from(rollout, workload)]
        return list({rollout["metadata"]["name"]: rollout for rollout in found}.values())

    def _handling(self, workload: Json) -> Handling:
        resource, metadata = KINDS[workload["kind"]].resource, workload["metadata"]
        return self._workloads[ObjectRef(resource.group, resource.plural, metadata["namespace"], metadata["name"])]

    async def _record(self, workload: Json, source: Json | None, *, unchanged: bool) -> Record | None:
        kind, name = KINDS[workload["kind"]], workload["metadata"]["name"]
        if self._skips(kind, name):
            return None
        try:
            record = await self._maker.record(workload, source=source, unchanged=unchanged)
        except ExplainedError as error:
            self._not_recorded(kind, name, error)
            return None
        self._recording.records.append(record)
        return record

    async def _record_refusal(self, kind: Kind, ref: ObjectRef, refusal: RefusedWrite) -> None:
        annotations = dig(refusal.sent, "metadata", "annotations")
        metadata = {"name": ref.name, "namespace": ref.namespace, "annotations": annotations}
        submitted = (refusal.sent or {}) | {"kind": kind.name, "metadata": metadata}
        if record := await self._maker.record_refusal(submitted, refusal.text):
            self._recording.records.append(record)
        else:
            # What refused the workload, such as a missing namespace or an invalid name, often refuses its record too.
            self._recording.refusal = f"{refusal.text} (for {kind.name}/{ref.name})"

    def _skips(self, kind: Kind, name: str) -> bool:
        if skipped := (kind.name, name) in self._skipped:
            self._skipped[kind.name, name] = True
        return skipped

    def _not_recorded(self, kind: Kind, name: str, cause: object) -> None:
        label = f"{kind.name}/{name}" if name else f"a new {kind.name}"
        self._recording.unrecorded.append(label)
        self._connection.listener.notice(f"{label} has no record, so this release cannot pass: {cause}")


def _outcome(error: ApiError) -> str:
    # The server's own words may repeat a value of the request.
    return f"the answer was HTTP {error.code}" if error.code else f"there was {error}"


def _readable(call: ApiCall, sent: bytes) -> Json | None:
    """The request's object, unless it is a Secret or is not JSON."""
    with suppress(ValueError):
        if call.ref.plural != "secrets" and isinstance(body := orjson.loads(sent), dict):
            return body
    return None


def _named(call: ApiCall, body: Json | None, reported: str | None = None) -> ObjectRef:
    """The call's object. The path of a POST lacks its name."""
    return replace(call.ref, name=str(call.ref.name or dig(body, "metadata", "name") or reported or ""))
