"""Whether a rollback is safe, what it would change, and the write itself."""

import copy
import difflib
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from release_observer.api.record import Record
from release_observer.cli.views import words
from release_observer.client.live_workload import moved_on, workload_key
from release_observer.errors import ExplainedError
from release_observer.evaluation.change import ROLLBACK_MANAGER
from release_observer.kube.client import JSON_PATCH, Client, Json
from release_observer.kube.reads import read_snapshot
from release_observer.kube.resources import REVISIONS, WORKLOADS
from release_observer.text import redact
from release_observer.workloads.snapshot import Snapshot
from release_observer.workloads.templates import containers_of, project_template, revision_template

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
_READS = 10


@dataclass(frozen=True)
class Plan:
    live: Json
    snapshot: Snapshot
    template: Json

    @property
    def restored(self) -> Json:
        return self.live | {"spec": self.live["spec"] | {"template": self.template}}

    @property
    def difference(self) -> list[str]:
        present = self.live["spec"]["template"]
        before, after = (
            yaml.safe_dump(_masked(template, present), allow_unicode=True, width=10_000).splitlines()
            for template in (present, self.template)
        )
        return list(difflib.unified_diff(before, after, "now", "after the rollback", lineterm=""))

    @property
    def cautions(self) -> list[str]:
        return [
            *_undoers(self.live["metadata"]),
            *_obstacles(self.snapshot),
            "only the Pod template is restored: ConfigMaps, Secrets, data and other external configuration are not",
        ]


async def plan_rollback(client: Client, record: Record, good: Record) -> Plan:
    """Raises unless the workload is still at `record`'s release and `good`'s revision still exists."""
    key, name = workload_key(record), good.metadata.name
    if workload_key(good) != key:
        raise ExplainedError(
            f"record {name} is about {words.workload(good.spec.target)}, not {words.workload(record.spec.target)}"
        )
    binding = good.status.binding
    if binding is None or binding.revision_name is None:
        raise ExplainedError(f"the release of record {name} never had a revision, so there is nothing to restore")
    live, snapshot = await _read_workload(client, record)
    if binding.uid != snapshot.workload.uid:
        raise ExplainedError(f"record {name} is about an earlier {key.kind} of the same name, which was deleted")
    resource = REVISIONS[key.kind]
    revision = await client.find(resource.path(key.namespace, binding.revision_name))
    if revision is None or revision["metadata"]["uid"] != binding.revision_uid:
        raise ExplainedError(
            f"the {resource.kind} of record {name} is gone (see revisionHistoryLimit), and records hold no templates;"
            " apply that release's manifest again"
        )
    template = revision_template(revision)
    projected = project_template(template)
    if not {(entry.container, entry.image) for entry in binding.images} <= set(projected.images):
        raise ExplainedError(f"{resource.kind} {binding.revision_name} no longer has the images of record {name}")
    if projected.same_as(snapshot.workload.template):
        raise ExplainedError(f"{key.kind}/{key.name} already has the template of record {name}")
    return Plan(live, snapshot, template)


async def write_template(client: Client, plan: Plan) -> Json:
    """The server refuses this if the workload's spec has changed at all since the plan was made."""
    key, workload = plan.snapshot.workload.key, plan.snapshot.workload
    patch = [
        {"op": "test", "path": "/metadata/uid", "value": workload.uid},
        {"op": "test", "path": "/metadata/generation", "value": workload.generation},
        {"op": "replace", "path": "/spec/template", "value": plan.template},
    ]
    return await client.request(
        "PATCH",
        WORKLOADS[key.kind].path(key.namespace, key.name),
        params={"fieldManager": ROLLBACK_MANAGER},
        body=patch,
        content_type=JSON_PATCH,
    )


async def _read_workload(client: Client, record: Record) -> tuple[Json, Snapshot]:
    key = workload_key(record)
    for _ in range(_READS):
        live = await client.find(WORKLOADS[key.kind].path(key.namespace, key.name))
        snapshot = await read_snapshot(client, key)
        if change := moved_on(record, snapshot):
            raise ExplainedError(
                f"not rolling back record {record.metadata.name}: {change};"
                f" `relobs history {key.kind.lower()}/{key.name}` shows what is current"
            )
        identity = live and (live["metadata"]["uid"], live["metadata"]["generation"])
        if live and snapshot and identity == (snapshot.workload.uid, snapshot.workload.generation):
            return live, snapshot
    raise ExplainedError(f"{key.kind}/{key.name} keeps changing; try again when it is quieter")


def _masked(template: Json, present: Json) -> Json:
    """A variable's name and value are on separate lines, where redacting each line would miss a password."""
    masked = copy.deepcopy(template)
    known = [variable for container in containers_of(present["spec"]) for variable in container.get("env") or ()]
    for container in containers_of(masked["spec"]):
        for variable in container.get("env") or ():
            setting = f"{variable['name']}={variable.get('value')}"
            if "value" in variable and redact(setting) != setting:
                variable["value"] = "(hidden)" if variable in known else "(hidden, and different)"
    return masked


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
