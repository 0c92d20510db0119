"""The broken references that `preflight` names."""

from collections.abc import Sequence

from release_observer.api.objects import MAX_OBJECT_TEXT, State
from release_observer.api.phases import BlockerKind
from release_observer.client.apply.applier import ApplyResult
from release_observer.client.objects.looking import check_manifests
from release_observer.diagnosis.findings import Finding
from release_observer.diagnosis.notes import Level, Note
from release_observer.kube.client import Client
from release_observer.readiness.judgement import Judgement
from release_observer.readiness.resources import is_built_in
from release_observer.text import clean

_HINT = "The API server would take it, and it would not work. Mend the reference, or add what it names to the release."


async def reference_notes(client: Client, results: Sequence[ApplyResult]) -> list[list[Note]]:
    """For each result, in their order."""
    known = [(each.item.resource, each) for each in results if each.item.resource]
    bodies = [(resource, each.after or each.item.manifest.body) for resource, each in known]
    found = dict(zip((each.item for _, each in known), await check_manifests(client, bodies), strict=True))
    # A Job, or the controller of a custom resource, may make what is missing.
    may_come = any(each.item.manifest.kind == "Job" or not is_built_in(each.item.manifest.group) for each in results)
    return [_notes(each, found.get(each.item), may_come) for each in results]


def _notes(result: ApplyResult, judgement: Judgement | None, may_come: bool) -> list[Note]:
    # The dry run of a workload's Pod has already named a missing ServiceAccount.
    workload = result.item.kind is not None
    if judgement is None or result.refusal or (workload and "ServiceAccount/" in judgement.message):
        return []
    message = clean(judgement.message, MAX_OBJECT_TEXT)
    if judgement.reason == "NotReadable":
        return [] if workload else [Note(Level.UNCHECKED, "references", remark=message)]
    if judgement.state != State.FAILING or workload or (judgement.suppliable and may_come):
        return [Note(Level.WARNING, "references", remark=message)]
    return [Note(Level.REFUSED, "references", Finding(BlockerKind.MISSING_REFERENCE, None, message, _HINT))]
