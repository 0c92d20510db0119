"""Server-side apply of one object, for real or as a dry run."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from release_observer.api.phases import BlockerKind
from release_observer.client.apply import ownership
from release_observer.client.apply.refusals import SERVER_SIDE_APPLY, RefusedObject, refusal_of, unknown_kind
from release_observer.client.apply.resolving import Item
from release_observer.client.release.echoes import without_values
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import APPLY_PATCH, JSON_PATCH, ApiError, Client

_PARALLEL_DRY_RUNS = 8
# Long enough for slow webhooks, and for the retries that a busy server asks for.
_TIMEOUT_SECONDS = 300
# Where an object is tried whose own namespace is still to be created.
STAND_IN_NAMESPACE = "default"
_STRICT_DRY_RUN = {"dryRun": "All", "fieldValidation": "Strict"}
_NOT_CONTENT = ("apiVersion", "kind", "metadata", "status")
_WARNING_HEADER = re.compile(r'\d{3} \S+ "(.*)"')
_NOT_FOUND = re.compile(r'"([^"]+)" not found')


@dataclass
class ApplyResult:
    """The server's answer to the apply, or the dry run, of one object."""

    item: Item
    # The object beforehand, if it existed and may be read.
    before: Json | None = None
    after: Json | None = None
    refusal: RefusedObject | None = None
    warnings: list[str] = field(default_factory=list)
    # An object of the same input that must exist before the server can judge this one.
    awaits: Item | None = None
    # If that is its namespace: the object as it would be created in the stand-in namespace.
    elsewhere: Json | None = None

    @property
    def change(self) -> str:
        if self.before is None or self.after is None:
            return "created"
        return "unchanged" if _content(self.before) == _content(self.after) else "configured"


class Applier:
    """Applies the objects of one input."""

    def __init__(self, client: Client, items: Sequence[Item], *, force: bool) -> None:
        self._client, self._items, self._force = client, items, force
        self._slots = asyncio.Semaphore(_PARALLEL_DRY_RUNS)

    async def dry_run_all(self, items: Sequence[Item]) -> list[ApplyResult]:
        results = await asyncio.gather(*map(self._dry_run, items), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return [result for result in results if isinstance(result, ApplyResult)]

    async def apply(self, item: Item) -> ApplyResult:
        result = ApplyResult(item, await self._read(item))
        try:
            result.after = await self._send(await self._take_over(item, result.before), result, dry_run=False)
        except ApiError as error:
            result.refusal = refusal_of(item.manifest, error, result.before)
            if result.refusal is None:
                fate = "may or may not have been" if error.transient else "was not"
                cause = without_values(error, item.manifest.body)
                raise ExplainedError(f"{item.manifest} {fate} applied: {cause}") from error
        return result

    async def _dry_run(self, item: Item) -> ApplyResult:
        if item.resource is None:
            return ApplyResult(item, refusal=unknown_kind(item.manifest))
        async with self._slots:
            result = ApplyResult(item, await self._read(item))
            try:
                result.after = await self._send(item.manifest.body, result, dry_run=True)
            except ApiError as error:
                result.refusal = refusal_of(item.manifest, error, result.before)
                if result.refusal is None:
                    cause = without_values(error, item.manifest.body)
                    raise ExplainedError(f"cannot dry-run {item.manifest}: {cause}") from error
            await self._dry_run_takeover(result)
            result.awaits = self._awaited(item, result.refusal) if result.refusal else None
            if result.awaits and result.awaits.manifest.kind == "Namespace":
                result.elsewhere = await self._dry_run_create(result, STAND_IN_NAMESPACE)
            elif result.refusal and result.refusal.finding.kind == SERVER_SIDE_APPLY:
                await self._dry_run_create(result, item.manifest.namespace)
        return result

    async def _dry_run_takeover(self, result: ApplyResult) -> None:
        """A dry run keeps the fields that the real apply takes over and removes, so ask again without them."""
        item, refusal, live = result.item, result.refusal, result.before
        needed = refusal.gated if refusal else item.kind is not None
        if not needed or live is None or ownership.takeover(item.manifest.body, live) is None:
            return
        body = ownership.without_nulls(item.manifest.body)
        content = {key: value for key, value in body.items() if key not in _NOT_CONTENT}
        if isinstance(content.get("spec"), dict) and ownership.keeps_replicas(live):
            content["spec"] = {"replicas": live["spec"]["replicas"]} | content["spec"]
        patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in content.items()]
        with contextlib.suppress(ApiError):
            result.after = await self._client.request(
                "PATCH", item.path, params=_STRICT_DRY_RUN, body=patch, content_type=JSON_PATCH
            )
            # This request left out the manifest's metadata, so a fault there stands until the real apply.
            result.refusal = refusal if refusal and "metadata" in refusal.text else None

    async def _dry_run_create(self, result: ApplyResult, namespace: str | None) -> Json | None:
        """Finds whether the object is invalid in itself. Any other gate of this request says nothing of the apply."""
        manifest, resource = result.item.manifest, result.item.resource
        assert resource is not None
        body = ownership.applicable(manifest.in_namespace(namespace).body, None)
        try:
            return await self._client.request("POST", resource.path(namespace), params=_STRICT_DRY_RUN, body=body)
        except ApiError as error:
            refusal = refusal_of(manifest, error)
        # Another namespace's LimitRange can give a Pod defaults that make it invalid.
        telling = manifest.kind != "Pod" or namespace == manifest.namespace
        if refusal and refusal.finding.kind == BlockerKind.VALIDATION and telling:
            result.refusal, result.awaits = refusal, None
        return None

    async def _take_over(self, item: Item, live: Json | None) -> Json:
        """Before the apply and not after it, as kubectl does: two writes would be two releases. Returns the body."""
        body = item.manifest.body
        if live is None:
            return body
        before, after = await ownership.rewrite_managers(
            self._client, item.path, live, lambda latest: ownership.takeover(body, latest)
        )
        if body["metadata"].get("resourceVersion") != before["metadata"].get("resourceVersion"):
            return body
        # The manifest's own precondition must not fail on this write of ours.
        return body | {"metadata": body["metadata"] | {"resourceVersion": after["metadata"].get("resourceVersion")}}

    async def _send(self, body: Json, result: ApplyResult, *, dry_run: bool, force: bool = False) -> Json:
        force |= self._force
        params = {"fieldManager": ownership.FIELD_MANAGER, "fieldValidation": "Strict", "force": str(force).lower()}
        headers: list[str] = []
        try:
            return await self._client.request(
                "PATCH",
                result.item.path,
                params=params | ({"dryRun": "All"} if dry_run else {}),
                body=ownership.applicable(body, result.before),
                content_type=APPLY_PATCH,
                timeout=_TIMEOUT_SECONDS,
                warnings=headers,
            )
        except ApiError as error:
            if force or not any(ownership.conflicts(error)) or ownership.foreign_conflicts(error):
                raise
        finally:
            result.warnings = warning_texts(headers)
        return await self._send(body, result, dry_run=dry_run, force=True)

    async def _read(self, item: Item) -> Json | None:
        try:
            return await self._client.request("GET", item.path)
        except ApiError as error:
            # The write may be allowed all the same, and if not, its refusal is the one to show.
            if error.code in (400, 403, 404):
                return None
            raise

    def _awaited(self, item: Item, refusal: RefusedObject) -> Item | None:
        if item.defined_here and item.resource and refusal.gated and refusal.finding.kind != BlockerKind.RBAC:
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
