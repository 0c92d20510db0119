"""The rollback of one workload: whether it is safe, what it would change, and the write itself."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from release_observer.api.record import Record
from release_observer.client.apply.ownership import rewrite_managers
from release_observer.client.rollback.errors import NothingToRestoreError, NotRestorableError
from release_observer.client.rollback.needs import check_needs
from release_observer.client.session import words
from release_observer.client.session.live_workload import moved_on, workload_key
from release_observer.documents import Json
from release_observer.evaluation.identity.restarts import follow_restart
from release_observer.evaluation.status.change import CAUSE_ANNOTATION, COMMIT_ANNOTATIONS, ROLLBACK_MANAGER
from release_observer.evaluation.verdict import Evidence
from release_observer.kube.client import JSON_PATCH, Client
from release_observer.kube.reads import read_snapshot
from release_observer.suggestions import Suggestion
from release_observer.workloads.changes import differences
from release_observer.workloads.kinds import KINDS, project_workload
from release_observer.workloads.managed_fields import TEMPLATE, entries_of, lineage, owned_paths, with_paths
from release_observer.workloads.objects import Revision
from release_observer.workloads.snapshot import Snapshot

# A label, an annotation or a field manager, and the tool that leaves it.
_GITOPS_MARKS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "argocd-controller": "Argo CD",
    "argocd-application-controller": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
}


@dataclass(frozen=True)
class RollbackPlan:
    """A workload as it is, and the Pod template to put back."""

    # The object that holds the template: the workload, or the Deployment from which a Rollout borrows it.
    live: Json
    snapshot: Snapshot
    template: Json
    # The restored revision's own change cause and commit. None removes the present release's.
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    # A sentence for each object that the template needs, and that may or may not be there.
    unchecked: Sequence[str] = ()

    @property
    def path(self) -> str:
        key = self.snapshot.workload.template_source or self.snapshot.workload.key
        return KINDS[key.kind].resource.path(key.namespace, key.name)

    @property
    def restored(self) -> Json:
        return self.live | {"spec": self.live["spec"] | {"template": self.template}}

    @property
    def difference(self) -> list[str]:
        """As a diff with a line for each field. Values that may be credentials are hidden, as in a record."""
        comparable = self.snapshot.workload.kind.comparable
        return [
            f"{sign} {field.name}: {value}"
            for field in differences(comparable(self.live["spec"]["template"]), comparable(self.template))
            for sign, value in (("-", field.before), ("+", field.after))
            if value is not None
        ]

    @property
    def cautions(self) -> list[str]:
        return [*_undoers(self.live["metadata"]), *_obstacles(self.snapshot), *self.unchecked]


async def plan_rollback(client: Client, record: Record, target: Record | int) -> RollbackPlan:
    """Raises unless the workload is still at `record`'s release, and the target's template could run.

    The target is an earlier record, or the number of a revision.
    """
    key, name = workload_key(record), words.workload(record.spec.target)
    if (revisions := KINDS[key.kind].revisions) is None:
        raise NotRestorableError(f"{name} keeps no earlier template, and what it has done cannot be undone")
    if isinstance(target, Record) and workload_key(target) != key:
        raise NotRestorableError(
            f"record {target.metadata.name} is about {words.workload(target.spec.target)}, not {name}"
        )
    snapshot = await read_snapshot(client, key)
    change = moved_on(record, snapshot)
    if snapshot is None or (change and not _was_only_restarted(record, snapshot)):
        history = Suggestion.HISTORY.stored(key.namespace, name=name.lower())
        raise NotRestorableError(
            f"not rolling back record {record.metadata.name}: {change}; `{history}` shows what is current"
        )
    revision = _revision_of(target, snapshot) if isinstance(target, Record) else numbered_revision(target, snapshot)
    if revision.template.same_as(snapshot.workload.template):
        raise NothingToRestoreError(f"{name} already has the template of {target_name(target)}")
    live, stored = snapshot.bodies[snapshot.workload.uid], snapshot.bodies[revision.uid]
    template = KINDS[key.kind].comparable(revisions.template(stored))
    unchecked = await check_needs(client, live, template)
    if source := snapshot.workload.template_source:
        live = await client.request("GET", KINDS[source.kind].resource.path(source.namespace, source.name))
        if not project_workload(source.kind, live).template.same_as(snapshot.workload.template):
            raise NotRestorableError(f"{source.kind}/{source.name}, which holds the template of {name}, has moved on")
        return RollbackPlan(live, snapshot, revisions.template(stored), unchecked=unchecked)
    theirs, present = (body["metadata"].get("annotations") or {} for body in (stored, live))
    claims = (CAUSE_ANNOTATION, *COMMIT_ANNOTATIONS)
    annotations = {claim: theirs.get(claim) for claim in claims if theirs.get(claim) != present.get(claim)}
    return RollbackPlan(live, snapshot, template, annotations, unchecked)


def _was_only_restarted(record: Record, snapshot: Snapshot) -> bool:
    """A restart is the same release, whether or not its record followed it."""
    binding = record.status.binding
    if binding is None or binding.uid != snapshot.workload.uid or snapshot.workload.deleting:
        return False
    following = record.model_copy(update={"spec": record.spec.model_copy(update={"follow_restarts": True})})
    return follow_restart(following, snapshot, Evidence(snapshot=snapshot)) is not None


def target_name(target: Record | int) -> str:
    return f"record {target.metadata.name}" if isinstance(target, Record) else f"revision {target}"


async def write_template(client: Client, plan: RollbackPlan, *, dry_run: bool = False) -> Json:
    """The server refuses this if the workload's spec has changed at all since the plan was made."""
    metadata = plan.live["metadata"]
    patch: list[Json] = [
        {"op": "test", "path": "/metadata/uid", "value": metadata["uid"]},
        {"op": "test", "path": "/metadata/generation", "value": metadata["generation"]},
        {"op": "replace", "path": "/spec/template", "value": plan.template},
    ]
    if plan.annotations and not plan.live["metadata"].get("annotations"):
        patch.append({"op": "add", "path": "/metadata/annotations", "value": {}})
    for key, value in plan.annotations.items():
        path = "/metadata/annotations/" + key.replace("/", "~1")
        patch.append({"op": "remove", "path": path} if value is None else {"op": "add", "path": path, "value": value})
    params = {"fieldManager": ROLLBACK_MANAGER} | ({"dryRun": "All"} if dry_run else {})
    return await client.request("PATCH", plan.path, params=params, body=patch, content_type=JSON_PATCH)


async def hand_back(client: Client, plan: RollbackPlan, written: Json) -> None:
    """Return the restored fields to the tool that applies the template, whose next apply would conflict with us."""
    shares = [
        (sum(TEMPLATE in lineage(path) for path in owned_paths(entry)), entry["manager"])
        for entry in entries_of(plan.live)
        if entry["operation"] == "Apply"
    ]
    share, deployer = max(shares, default=(0, ""))

    def handed_back(body: Json) -> list[Json] | None:
        by_role = {(entry.get("manager"), entry["operation"]): entry for entry in entries_of(body)}
        ours, theirs = by_role.get((ROLLBACK_MANAGER, "Update")), by_role.get((deployer, "Apply"))
        if ours is None or theirs is None or body["spec"]["template"] != written["spec"]["template"]:
            return None
        # For `status.change`: their entry loses its time, and ours keeps the template as such, which never conflicts.
        untimed = {key: value for key, value in theirs.items() if key != "time"}
        return [
            *(entry for entry in body["metadata"]["managedFields"] if entry not in (ours, theirs)),
            with_paths(untimed, owned_paths(theirs) | owned_paths(ours) - {TEMPLATE}),
            with_paths(ours, {TEMPLATE}),
        ]

    if share:
        await rewrite_managers(client, plan.path, written, handed_back)


def _revision_of(record: Record, snapshot: Snapshot) -> Revision:
    name, binding, kind = record.metadata.name, record.status.binding, snapshot.workload.kind
    if binding is None or binding.revision_name is None:
        raise NotRestorableError(f"the release of record {name} never had a revision, so there is nothing to restore")
    if binding.uid != snapshot.workload.uid:
        raise NotRestorableError(f"record {name} is about an earlier {kind.name} of the same name, which was deleted")
    revision = next((revision for revision in snapshot.revisions if revision.uid == binding.revision_uid), None)
    if revision is None:
        raise _gone(f"the revision of record {name}")
    if not {(entry.container, entry.image) for entry in binding.images} <= set(revision.template.images):
        raise NotRestorableError(f"{revision.kind} {revision.name} no longer has the images of record {name}")
    return revision


def numbered_revision(number: int, snapshot: Snapshot) -> Revision:
    for revision in snapshot.revisions:
        if number in (revision.number, *revision.former_numbers):
            return revision
    raise _gone(f"revision {number}")


def _gone(revision: str) -> NotRestorableError:
    return NotRestorableError(
        f"{revision} is gone (see revisionHistoryLimit), and records hold no templates; apply its manifest again"
    )


def _undoers(metadata: Json) -> Iterator[str]:
    annotations = metadata.get("annotations") or {}
    managers = (entry.get("manager") for entry in metadata.get("managedFields") or ())
    marks = [*(metadata.get("labels") or ()), *annotations, *managers]
    tools = dict.fromkeys(_GITOPS_MARKS[mark] for mark in marks if mark in _GITOPS_MARKS)
    for tool in tools:
        yield f"{tool} manages this workload and may undo the rollback; revert the change in Git, or suspend its sync"
    if not tools and (release := annotations.get("meta.helm.sh/release-name")):
        yield f"Helm release {release} does not learn of this, and its next upgrade undoes it; consider `helm rollback`"
    for owner in metadata.get("ownerReferences") or ():
        if owner.get("controller"):
            yield f"{owner['kind']}/{owner['name']} controls this workload and may undo the rollback"


def _obstacles(snapshot: Snapshot) -> Iterator[str]:
    workload = snapshot.workload
    if workload.paused:
        yield "the Deployment is paused, so no Pod is replaced until it is resumed"
    elif workload.strategy == "OnDelete":
        yield "the update strategy is OnDelete, so each Pod is restored only when you delete it"
    elif workload.partition:
        yield f"the partition is {workload.partition}, so Pods below that ordinal stay as they are"
    if workload.ordered:
        for pod in snapshot.pods:
            if pod.active and pod.ready_since is None:
                yield f"a StatefulSet does not replace an unready Pod: after the rollback, delete Pod {pod.name}"
