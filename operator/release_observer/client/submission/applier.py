"""Server-side apply of one object, for real or as a dry run."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from release_observer.api.phases import BlockerKind
from release_observer.client.submission import ownership
from release_observer.client.submission.refusals import FIELD_CONFLICT, Refusal, refusal_of, unknown_kind
from release_observer.client.submission.resolving import Item
from release_observer.errors import ExplainedError
from release_observer.kube.client import APPLY_PATCH, JSON_PATCH, ApiError, Client, Json

_PARALLEL_DRY_RUNS = 8
_ADOPTION_ATTEMPTS = 20
_NOT_CONTENT = ("apiVersion", "kind", "metadata", "status")
_WARNING_HEADER = re.compile(r'\d{3} \S+ "(.*)"')
_NOT_FOUND = re.compile(r'"([^"]+)" not found')


@dataclass
class Answer:
    """What the server said to one object."""

    item: Item
    # The object beforehand, if it existed and may be read.
    before: Json | None = None
    after: Json | None = None
    refusal: Refusal | None = None
    warnings: list[str] = field(default_factory=list)
    # An object of the same input that must exist before the server can judge this one.
    awaits: Item | None = None

    @property
    def change(self) -> str:
        if self.before is None or self.after is None:
            return "created"
        return "unchanged" if _content(self.before) == _content(self.after) else "configured"


class Applier:
    def __init__(self, client: Client, items: Sequence[Item], *, force: bool) -> None:
        self._client, self._items, self._force = client, items, force
        self._slots = asyncio.Semaphore(_PARALLEL_DRY_RUNS)

    async def dry_run_all(self, items: Sequence[Item]) -> list[Answer]:
        results = await asyncio.gather(*map(self._dry_run_item, items), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return [result for result in results if isinstance(result, Answer)]

    async def apply(self, item: Item) -> Answer:
        answer = Answer(item, await self._read(item))
        try:
            body = await self._succeed_predecessors(item, answer.before)
            answer.after = await self._send(body, answer, dry_run=False, force=self._force)
        except ApiError as error:
            answer.refusal = refusal_of(item.manifest, error)
            if answer.refusal is None:
                fate = "may or may not have been" if error.transient else "was not"
                raise ExplainedError(f"{item.manifest} {fate} applied: {error}") from error
        return answer

    async def _dry_run_item(self, item: Item) -> Answer:
        if item.resource is None:
            return Answer(item, refusal=unknown_kind(item.manifest))
        async with self._slots:
            answer = Answer(item, await self._read(item))
            try:
                answer.after = await self._dry_run(item, answer)
            except ApiError as error:
                answer.refusal = refusal_of(item.manifest, error)
                if answer.refusal is None:
                    raise ExplainedError(f"cannot dry-run {item.manifest}: {error}") from error
            await self._drop_leftovers(answer)
        if answer.refusal and (awaited := self._awaited(item, answer.refusal)):
            answer.awaits = awaited
        return answer

    async def _dry_run(self, item: Item, answer: Answer) -> Json:
        try:
            return await self._send(item.manifest.body, answer, dry_run=True, force=self._force)
        except ApiError as error:
            if not ownership.conflicts(error) or ownership.foreign_conflicts(error):
                raise
        return await self._send(item.manifest.body, answer, dry_run=True, force=True)

    async def _drop_leftovers(self, answer: Answer) -> None:
        """A dry run keeps a predecessor's fields that the real apply removes, so ask again without them."""
        item, refusal = answer.item, answer.refusal
        if answer.before is None or not ownership.has_predecessors(answer.before):
            return
        if refusal.finding.kind == FIELD_CONFLICT if refusal else not item.is_workload:
            return
        content = {key: value for key, value in item.manifest.body.items() if key not in _NOT_CONTENT}
        if item.is_workload and isinstance(content.get("spec"), dict) and "replicas" in answer.before["spec"]:
            content["spec"] = {"replicas": answer.before["spec"]["replicas"]} | content["spec"]
        patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in content.items()]
        params = {"dryRun": "All", "fieldValidation": "Strict"}
        with contextlib.suppress(ApiError):
            answer.after = await self._client.request(
                "PATCH", item.path, params=params, body=patch, content_type=JSON_PATCH
            )
            # This request left out the manifest's metadata, so a fault there stands until the real apply.
            answer.refusal = refusal if refusal and "metadata" in refusal.text else None

    async def _succeed_predecessors(self, item: Item, live: Json | None) -> Json:
        """Before the apply and not after it, as kubectl does: two writes would be two releases. Returns the body."""
        body, attempts = item.manifest.body, _ADOPTION_ATTEMPTS
        while live and ownership.has_predecessors(live):
            version = live["metadata"]["resourceVersion"]
            patch = [
                {"op": "replace", "path": "/metadata/managedFields", "value": ownership.succession(live)},
                {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            ]
            try:
                patched = await self._client.request("PATCH", item.path, body=patch, content_type=JSON_PATCH)
            except ApiError as error:
                attempts -= 1
                if error.code != 409 or not attempts:
                    raise
                live = await self._read(item)
                continue
            if body["metadata"].get("resourceVersion") != version:
                break
            # The manifest's own precondition must not fail on this write of ours.
            return body | {"metadata": body["metadata"] | {"resourceVersion": patched["metadata"]["resourceVersion"]}}
        return body

    async def _send(self, body: Json, answer: Answer, *, dry_run: bool, force: bool) -> Json:
        params = {"fieldManager": ownership.FIELD_MANAGER, "fieldValidation": "Strict", "force": str(force).lower()}
        headers: list[str] = []
        try:
            return await self._client.request(
                "PATCH",
                answer.item.path,
                params=params | ({"dryRun": "All"} if dry_run else {}),
                body=ownership.applicable(body),
                content_type=APPLY_PATCH,
                timeout=60,
                warnings=headers,
            )
        finally:
            answer.warnings = warning_texts(headers)

    async def _read(self, item: Item) -> Json | None:
        try:
            return await self._client.request("GET", item.path)
        except ApiError as error:
            # The write may be allowed all the same, and if not, its refusal is the one to show.
            if error.code in (400, 403, 404):
                return None
            raise

    def _awaited(self, item: Item, refusal: Refusal) -> Item | None:
        if item.defined_here and item.resource and refusal.finding.kind not in (BlockerKind.RBAC, FIELD_CONFLICT):
            definition = f"{item.resource.plural}.{item.resource.group}"
            return self._named(definition, "customresourcedefinition", item)
        if refusal.finding.kind == BlockerKind.MISSING_REFERENCE and refusal.finding.name:
            return self._named(refusal.finding.name, refusal.text, item)
        missing = _NOT_FOUND.search(refusal.text) if refusal.finding.kind == BlockerKind.UNKNOWN else None
        return self._named(missing[1], refusal.text, item) if missing else None

    def _named(self, name: str, text: str, dependent: Item) -> Item | None:
        """The input's object of that name whose kind the text mentions."""
        return next(
            (
                item
                for item in self._items
                if item is not dependent
                and item.manifest.name == name
                and item.manifest.namespace in (None, dependent.manifest.namespace)
                and re.search(rf"\b{re.escape(item.manifest.kind)}(e?s)?\b", text, re.IGNORECASE)
            ),
            None,
        )


def warning_texts(headers: Sequence[str]) -> list[str]:
    matches = filter(None, map(_WARNING_HEADER.fullmatch, headers))
    return list(dict.fromkeys(re.sub(r"\\(.)", r"\1", match[1]) for match in matches))


def _content(body: Json) -> tuple[object, ...]:
    labels = body["metadata"].get("labels")
    annotations = (body["metadata"].get("annotations") or {}).items()
    given = {key: value for key, value in annotations if not key.startswith(("kubectl.", "deployment.kubernetes.io/"))}
    return labels, given, {key: value for key, value in body.items() if key not in _NOT_CONTENT}
