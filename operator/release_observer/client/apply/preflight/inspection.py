"""The dry runs and reads behind `preflight`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from release_observer.api.phases import BlockerKind
from release_observer.client.apply.applier import STAND_IN_NAMESPACE, Applier, ApplyResult, warning_texts
from release_observer.client.apply.manifests.reading import Manifest
from release_observer.client.apply.preflight.children import claims_for, pod_for
from release_observer.client.apply.preflight.references import reference_notes
from release_observer.client.apply.refusals import FIELD_CONFLICT, refusal_of
from release_observer.client.apply.resolving import resolve
from release_observer.client.apply.surprises import surprises
from release_observer.client.release.maker import RecordMaker
from release_observer.client.session.backend import ClusterBackend
from release_observer.client.session.connection import Connection
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.notes import Level, Note
from release_observer.diagnosis.quota.headroom import Demand, Quota
from release_observer.diagnosis.quota.hints import is_exceeded
from release_observer.diagnosis.quota.usage import with_defaults
from release_observer.diagnosis.refusals import classify_refusal
from release_observer.documents import Json, dig
from release_observer.drafting.options import RecordOptions
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import PODS
from release_observer.workloads.kinds import project_workload
from release_observer.workloads.objects import Workload
from release_observer.workloads.resources import Resource
from release_observer.workloads.templates import containers_of

_QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")
_LIMIT_RANGES = Resource("", "v1", "limitranges", "LimitRange")
_CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")
# Admission refuses a Pod at the first of these that is missing, which hides every later gate.
_POD_REFERENCES = {
    "ServiceAccount": ("serviceAccountName", "serviceAccount"),
    "PriorityClass": ("priorityClassName",),
    "RuntimeClass": ("runtimeClassName",),
}
_MAX_NEW_ORDINALS = 1000


async def inspect(
    connection: Connection, manifests: Sequence[Manifest], *, user: str | None, groups: Sequence[str], force: bool
) -> list[tuple[Manifest, list[Note]]]:
    """Each object with its notes. With `user`, the objects and their records are tried as that user."""
    identity = [("Impersonate-User", user), *(("Impersonate-Group", group) for group in groups)] if user else []
    async with Client(connection.client.credentials, headers=identity) as client:
        submitter = replace(connection, client=client, records=ClusterBackend(client, connection.listener))
        items = await resolve(submitter, manifests)
        results = await Applier(client, items, force=force).dry_run_all(items)
        inspection = _Inspection(RecordMaker(submitter, RecordOptions(), "preflight"), connection.client, results)
        references = zip(results, await reference_notes(connection.client, results), strict=True)
        return [(result.item.manifest, await inspection.notes(result) + more) for result, more in references]


class _Inspection:
    """`submitter` acts as who would apply. A controller creates the Pods, so those are tried as `inspector`."""

    def __init__(self, submitter: RecordMaker, inspector: Client, results: Sequence[ApplyResult]) -> None:
        self._submitter, self._inspector, self._results = submitter, inspector, results
        self._quotas: dict[str, list[Quota]] = {}

    async def notes(self, result: ApplyResult) -> list[Note]:
        warnings = [*result.warnings, *surprises(result)]
        notes = [*_object_notes(result), *(Note(Level.WARNING, "object", remark=text) for text in warnings)]
        # A Job that exists does not run again.
        if result.item.kind is None or (result.item.kind.runs_to_completion and result.before):
            return notes
        if result.item.kind.template_reference and not dig(result.item.manifest.body, "spec", "template", "spec"):
            # It borrows a Deployment's template.
            return notes + (await self._try_record(result.after) if result.after else [])
        if result.elsewhere:
            return notes + await self._pod_elsewhere(result.item.manifest, result.elsewhere)
        if result.after is None:
            return notes + ([] if result.awaits else await self._pod_of_refused(result))
        workload = project_workload(result.item.manifest.kind, result.after)
        admitted, pod_notes = await self._try_pod(result.item.manifest, pod_for(result.after))
        quota_notes, weighed = await self._weigh(result, workload, admitted)
        children = pod_notes + await self._try_claims(result, workload)
        return [
            *notes,
            *([] if workload.kind.runs_to_completion else await self._try_record(result.after)),
            *(_reconsidered(note, result, workload, weighed) for note in children),
            *quota_notes,
            *_resource_notes((admitted or result.after["spec"]["template"])["spec"]),
        ]

    async def _try_record(self, workload: Json) -> list[Note]:
        options = await self._submitter.options_for(workload)
        notes = [Note(Level.WARNING, "record", remark=warning) for warning in options.warnings]
        try:
            await self._submitter.check(workload)
        except ApiError as error:
            if error.transient:
                raise
            # `preflight` is of use to people who apply with other tools, too.
            return [
                *notes,
                Note(Level.WARNING, "record", remark=f"`relobs apply` could not record the release: {error}"),
            ]
        return [*notes, Note(Level.PASSED, "record")]

    async def _pod_elsewhere(self, manifest: Manifest, workload: Json) -> list[Note]:
        """A gate of the stand-in namespace may or may not stand in the new one too."""
        _, notes = await self._try_pod(manifest.in_namespace(STAND_IN_NAMESPACE), pod_for(workload))
        gates = (BlockerKind.ADMISSION_POLICY, BlockerKind.ADMISSION_WEBHOOK, BlockerKind.MISSING_REFERENCE)
        found = [note._replace(level=Level.WARNING) for note in notes if note.gate and note.gate.kind in gates]
        return [*found, *_resource_notes(workload["spec"]["template"]["spec"])]

    async def _pod_of_refused(self, result: ApplyResult) -> list[Note]:
        """One request shows only its first gate, so go on with the template as it was written."""
        manifest, refusal = result.item.manifest, result.refusal
        skipped = [Note(Level.UNCHECKED, "pod", remark="its Pod and quota are tried once the object passes")]
        gates = (BlockerKind.RBAC, BlockerKind.ADMISSION_POLICY, BlockerKind.ADMISSION_WEBHOOK, FIELD_CONFLICT)
        if refusal is None or refusal.finding.kind not in gates:
            return skipped
        try:
            pod = pod_for(manifest.body)
        except (KeyError, TypeError, AttributeError):  # Behind RBAC, no schema has seen this manifest.
            return skipped
        _, notes = await self._try_pod(manifest, pod)
        unweighed = Note(Level.UNCHECKED, "quota", remark="headroom is weighed once the object passes")
        return [note for note in notes if not (note.gate and is_exceeded(note.gate.message))] + [unweighed]

    async def _try_pod(self, manifest: Manifest, pod: Json) -> tuple[Json | None, list[Note]]:
        coming = {(each.item.manifest.kind, each.item.manifest.name) for each in self._results if each.before is None}
        dropped = [
            name
            for kind, names in _POD_REFERENCES.items()
            if (kind, str(pod["spec"].get(names[0]))) in coming
            for name in names
        ]
        spec = {key: value for key, value in pod["spec"].items() if key not in dropped}
        return await self._try_child(manifest, "pod", PODS.path(manifest.namespace), pod | {"spec": spec})

    async def _try_claims(self, result: ApplyResult, workload: Workload) -> list[Note]:
        claims = _new_claims(result, workload)[: len(claims_for(result.after or {}, 0))]
        path = _CLAIMS.path(workload.key.namespace)
        tried = [await self._try_child(result.item.manifest, "claim", path, claim) for claim in claims]
        return [note for _, notes in tried for note in notes]

    async def _try_child(self, manifest: Manifest, check: str, path: str, body: Json) -> tuple[Json | None, list[Note]]:
        headers: list[str] = []
        try:
            admitted = await self._inspector.request(
                "POST", path, params={"dryRun": "All"}, body=body, warnings=headers
            )
        except ApiError as error:
            if error.status.get("reason") == "AlreadyExists":
                return None, [Note(Level.PASSED, check)]
            if (refusal := refusal_of(manifest, error)) is None:
                raise
            gate = refusal.finding
            if gate.kind == BlockerKind.RBAC:
                return None, [Note(Level.UNCHECKED, check, remark=f"no right to try it: {gate.message}")]
            return None, [Note(Level.REFUSED, check, gate)]
        # The workload's own dry run has already said what Pod Security would warn of.
        warnings = [text for text in warning_texts(headers) if not text.startswith("would violate PodSecurity")]
        return admitted, [Note(Level.PASSED, check), *(Note(Level.WARNING, check, remark=text) for text in warnings)]

    async def _weigh(self, result: ApplyResult, workload: Workload, admitted: Json | None) -> tuple[list[Note], bool]:
        """The notes, and whether the quotas could be weighed at all."""
        try:
            quotas = await self._quotas_of(workload.key.namespace)
            if not quotas:
                return [Note(Level.PASSED, "quota")], True
            demand = await self._demand(result, workload, admitted)
        except ApiError as error:
            if error.code != 403:
                raise
            return [
                Note(
                    Level.UNCHECKED, "quota", remark=f"no right to weigh it: {classify_refusal(error.message).message}"
                )
            ], False
        notes = [note for quota in quotas for note in quota.admit(demand)]
        if _is_new_daemon_set(result):
            notes.append(
                Note(Level.UNCHECKED, "quota", remark="a new DaemonSet is weighed as one Pod, not one per node")
            )
        return notes or [Note(Level.PASSED, "quota")], True

    async def _quotas_of(self, namespace: str) -> list[Quota]:
        if namespace not in self._quotas:
            bodies = {body["metadata"]["name"]: body for body in await self._inspector.items(_QUOTAS.path(namespace))}
            for result in self._results:
                # A quota that the same input changes counts as it will be.
                if result.item.resource == _QUOTAS and result.item.manifest.namespace == namespace and result.after:
                    bodies[result.item.manifest.name] = result.after
            self._quotas[namespace] = [Quota(body) for body in bodies.values()]
        return self._quotas[namespace]

    async def _demand(self, result: ApplyResult, workload: Workload, admitted: Json | None) -> Demand:
        namespace, after = workload.key.namespace, result.after or {}
        if admitted:
            pod = admitted["spec"]
        else:
            limit_ranges = await self._inspector.items(_LIMIT_RANGES.path(namespace))
            pod = with_defaults(after["spec"]["template"]["spec"], limit_ranges)
        present = await self._inspector.items(PODS.path(namespace), {"labelSelector": workload.selector})
        running = [each for each in present if each.get("status", {}).get("phase") not in ("Succeeded", "Failed")]
        return Demand(
            pod=pod,
            desired=1 if _is_new_daemon_set(result) else workload.desired,
            present=[each["spec"] for each in running] if result.before else [],
            replaces_pods=_replaces_pods(result, workload),
            max_surge=workload.max_surge,
            max_unavailable=workload.max_unavailable,
            new_claims=await self._missing(_new_claims(result, workload), namespace),
        )

    async def _missing(self, claims: list[Json], namespace: str) -> list[Json]:
        """Claims outlive a scale-down, and are used again."""
        existing = await self._inspector.items(_CLAIMS.path(namespace)) if claims else []
        names = {claim["metadata"]["name"] for claim in existing}
        return [claim for claim in claims if claim["metadata"]["name"] not in names]


def _object_notes(result: ApplyResult) -> Iterator[Note]:
    if result.awaits and result.elsewhere:
        yield Note(Level.PASSED, "schema")
        remark = f"it is valid, but rights and policies cannot be tried before {result.awaits.manifest} exists"
        yield Note(Level.UNCHECKED, "object", remark=remark)
    elif result.awaits:
        remark = f"it cannot be tried before {result.awaits.manifest}, from the same input, is applied"
        yield Note(Level.UNCHECKED, "object", remark=remark)
    elif result.refusal:
        yield Note(Level.REFUSED, "object", result.refusal.finding)
    else:
        yield Note(Level.PASSED, "object")


def _reconsidered(note: Note, result: ApplyResult, workload: Workload, weighed: bool) -> Note:
    """The dry run adds one Pod to those there, but a rollout may free room first, or the input raise the quota."""
    if note.gate is None or not is_exceeded(note.gate.message):
        return note
    if weighed:
        # Quota is the last gate of admission, so the others were passed.
        return Note(Level.PASSED, note.check)
    must_add = result.before is None or (_replaces_pods(result, workload) and not workload.max_unavailable)
    return note if must_add or note.check == "claim" else note._replace(level=Level.WARNING)


def _replaces_pods(result: ApplyResult, workload: Workload) -> bool:
    if result.before is None:
        return True
    return not project_workload(workload.key.kind, result.before).template.same_as(workload.template)


def _is_new_daemon_set(result: ApplyResult) -> bool:
    return result.before is None and result.item.kind is not None and result.item.kind.one_pod_per_node


def _new_claims(result: ApplyResult, workload: Workload) -> list[Json]:
    had = project_workload(workload.key.kind, result.before).desired if result.before else 0
    ordinals = range(workload.first_ordinal + had, workload.first_ordinal + workload.desired)[:_MAX_NEW_ORDINALS]
    return [claim for ordinal in ordinals for claim in claims_for(result.after or {}, ordinal)]


def _resource_notes(spec: dict[str, Any]) -> Iterator[Note]:
    def stated(container: Json, side: str) -> set[str]:
        return {name for holder in (container, spec) for name in (holder.get("resources") or {}).get(side) or ()}

    for container in containers_of(spec):
        limits = stated(container, "limits")
        gaps = [f"{name} request" for name in ("cpu", "memory") if name not in limits | stated(container, "requests")]
        gaps += [] if "memory" in limits else ["memory limit"]
        if gaps:
            message = f"container {container['name']} has no {', no '.join(gaps)}"
            hint = "A Pod without requests is evicted first, and one without a memory limit can starve its node."
            yield Note(Level.WARNING, "resources", Finding("Resources", container["name"], message, hint))
