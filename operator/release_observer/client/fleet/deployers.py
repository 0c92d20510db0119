"""What Argo CD's Applications and Flux's Kustomizations and HelmReleases say that they have applied."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from release_observer.documents import Json, dig
from release_observer.drafting.provenance import APPLICATIONS, HELM_RELEASES, KUSTOMIZATIONS
from release_observer.kube.client import ApiError, Client
from release_observer.kube.resources import Resource
from release_observer.text import clean
from release_observer.workloads.kinds import KINDS
from release_observer.workloads.managed_fields import TEMPLATE, entries_of, owned_paths
from release_observer.workloads.objects import WorkloadKey, find_condition

# A commit by itself, in main@sha1:COMMIT, or at the end of a chart's version. An OCI digest is none.
_COMMIT = re.compile(r"(?:^|sha1:)([0-9a-f]{40}|[0-9a-f]{64})$|\+([0-9a-f]{12})(?:\.\d+)?$")
_HERE = ("https://kubernetes.default.svc", "in-cluster")
# Flux has not got to the manifests.
_NOT_BEGUN = ("DependencyNotReady", "ArtifactFailed", "HealthCheckCanceled", "SourceNotReady")
_MANAGERS = ("argocd-controller", "kustomize-controller", "helm-controller")
_GROUPS = {(kind.resource.group, name) for name, kind in KINDS.items()}


class Stage(Enum):
    UNDER_WAY = auto()
    DONE = auto()
    FAILED = auto()


@dataclass(frozen=True, kw_only=True)
class Sync:
    """A deployer's work on one revision."""

    commits: frozenset[str]
    stage: Stage
    # The workloads that it has written, or found as they should be. None is all of the deployer's.
    applied: frozenset[WorkloadKey] | None = frozenset()
    message: str = field(default="", compare=False)


@dataclass(frozen=True, kw_only=True)
class Deployer:
    kind: str
    namespace: str
    name: str
    # The one that it is working on, or last did, comes first.
    syncs: tuple[Sync, ...]
    # The commits that it has finished with.
    past: frozenset[str]
    # Equal for those that follow one branch. None if it follows none by commit, or is suspended.
    source: str | None
    destination: str | None
    # Its workloads, as far as it lists them, and those of them that must exist once it is done.
    listed: frozenset[WorkloadKey] = frozenset()
    required: frozenset[WorkloadKey] = frozenset()
    # Its other objects in namespaces, as far as it lists them.
    others: frozenset[WorkloadKey] = frozenset()
    # The labels that it puts on its objects.
    labels: tuple[tuple[str, str], ...] = ()
    # The deployers that it applies, by their titles.
    children: frozenset[str] = frozenset()

    @property
    def title(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    def in_motion(self) -> "Deployer":
        """As one of which it is known only which commits it is at."""
        syncs = (Sync(commits=each.commits, stage=Stage.UNDER_WAY, message=each.message) for each in self.syncs)
        return replace(self, syncs=tuple(syncs))

    def owns(self, key: WorkloadKey, body: Json) -> bool:
        labels = body["metadata"].get("labels") or {}
        labelled = bool(self.labels) and all(labels.get(name) == value for name, value in self.labels)
        return labelled or key in self.listed or key in self.others


async def read_deployers(client: Client, namespace: str) -> tuple[list[Deployer], list[str]]:
    """Those of this cluster, and the plurals of the kinds that the user may not list."""
    found: list[Deployer] = []
    refused = []
    for resource, (home, _) in _KINDS.items():
        bodies = await _listed(client, resource, None)
        if bodies is None:
            parts = [await _listed(client, resource, each) for each in dict.fromkeys((home, namespace))]
            bodies = [body for part in parts for body in part or ()]
            refused += [resource.plural] if parts[0] is None else []
        found += parse_deployers(body | {"kind": resource.kind} for body in bodies)
    return found, refused


def parse_deployers(bodies: Iterable[Json]) -> list[Deployer]:
    parsers = {resource.kind: parse for resource, (_, parse) in _KINDS.items()}
    found: list[Deployer] = []
    for body in bodies:
        # One that is malformed must not hide the others.
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            found += filter(None, [parsers[body["kind"]](body)])
    return found


def image_set_by_hand(body: Json) -> str | None:
    """Who has set one of the workload's images since its deployer last wrote it."""
    entries = entries_of(body)
    own = [entry for entry in entries if entry.get("manager") in _MANAGERS]
    written = max((entry.get("time", "") for entry in own), default=None)
    kept = {path for entry in own for path in owned_paths(entry)}
    for entry in entries if written else ():
        images = {path for path in owned_paths(entry) if path[:2] == TEMPLATE and path[-1] == "f:image"}
        if images - kept and entry.get("time", "") >= written:
            return clean(entry.get("manager", ""), 80) or "someone"
    return None


async def _listed(client: Client, resource: Resource, namespace: str | None) -> list[Json] | None:
    try:
        return await client.items(resource.path(namespace))
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return None if error.code == 403 else []


def _application(body: Json) -> Deployer | None:
    spec, status = body["spec"], body.get("status") or {}
    if (spec["destination"].get("server") or spec["destination"].get("name")) not in _HERE:
        return None
    state, resources = status.get("operationState") or {}, status.get("resources") or []
    wanted = [each for each in resources if not each.get("requiresPruning")]
    results = dig(state, "syncResult", "resources") or []
    synced = _keys(
        each for each in results if each.get("status") == "Synced" or (each.get("hookPhase") and each.get("hookType"))
    )
    sources = spec.get("sources") or [spec.get("source") or {}]
    followed = (
        f"{each.get('repoURL')} {each.get('targetRevision') or 'HEAD'}" for each in sources if not each.get("chart")
    )
    return Deployer(
        kind=APPLICATIONS.kind,
        namespace=body["metadata"]["namespace"],
        name=body["metadata"]["name"],
        syncs=tuple(_argo_syncs(body, synced, _keys(each for each in wanted if not each.get("hook")))),
        past=_argo_commits(*status.get("history") or ()),
        source=",".join(sorted(followed)) or None,
        destination=spec["destination"].get("namespace"),
        listed=_keys(wanted) | synced,
        required=_keys(each for each in wanted if each["kind"] != "Job"),
        others=_others(wanted),
        children=_titles(wanted),
    )


def _argo_syncs(body: Json, synced: frozenset[WorkloadKey], wanted: frozenset[WorkloadKey]) -> Iterator[Sync]:
    state, compared = dig(body, "status", "operationState") or {}, dig(body, "status", "sync") or {}
    asked, running = dig(state, "operation", "sync") or {}, state.get("phase") in ("Running", "Terminating")
    if body.get("operation") and not running:
        # The state is still that of the sync before.
        yield Sync(commits=_argo_commits(dig(body, "operation", "sync") or {}), stage=Stage.UNDER_WAY)
    elif running:
        commits = _argo_commits(asked, state.get("syncResult") or {})
        yield Sync(commits=commits, stage=Stage.UNDER_WAY, applied=synced, message=state.get("message", ""))
    # A sync of single resources, as a self-heal is, says nothing of the others.
    elif state and not (asked.get("resources") or asked.get("dryRun")):
        stage = Stage.DONE if state.get("phase") == "Succeeded" else Stage.FAILED
        commits = _argo_commits(asked, state.get("syncResult") or {})
        yield Sync(commits=commits, stage=stage, applied=synced, message=state.get("message", ""))
    errors = [each for each in dig(body, "status", "conditions") or () if each["type"] == "ComparisonError"]
    # After an edit, as by the Application that applies this one, the comparison is of the spec before.
    fresh = all(
        dig(compared, "comparedTo", name) == body["spec"][name]
        for name in ("source", "sources")
        if body["spec"].get(name)
    )
    if compared.get("status") == "Synced" and fresh and not body.get("operation") and not running:
        yield Sync(commits=_argo_commits(compared), stage=Stage.DONE, applied=wanted)
    else:
        message = errors[0].get("message", "") if errors else f"it is {compared.get('status') or 'new'}"
        yield Sync(commits=_argo_commits(compared), stage=Stage.UNDER_WAY, message=message)


def _kustomization(body: Json) -> Deployer | None:
    status, ready = body.get("status") or {}, _present_condition(body, "Ready")
    attempted = status.get("lastAttemptedRevision", "")
    checking = _present_condition(body, "Reconciling").get("message", "")
    stage, applied = (
        Stage.UNDER_WAY,
        bool(attempted) and checking.startswith(f"Running health checks for revision {attempted}"),
    )
    if ready.get("status") == "True" and status.get("lastAppliedRevision") == attempted:
        stage, applied = Stage.DONE, True
    elif ready.get("status") == "False" and ready.get("reason") not in _NOT_BEGUN:
        stage, applied = Stage.FAILED, ready.get("reason") == "HealthCheckFailed"
    # NAMESPACE_NAME_GROUP_KIND
    ids = (each["id"].split("_") for each in dig(status, "inventory", "entries") or ())
    entries = [{"namespace": each[0], "name": each[1], "group": each[-2], "kind": each[-1]} for each in ids]
    passed = (each for each in status.get("history") or () if each["lastReconciledStatus"] == "ReconciliationSucceeded")
    commits = _commits(attempted, status.get("lastAppliedOriginRevision", "") if stage == Stage.DONE else "")
    return _flux(
        body,
        KUSTOMIZATIONS,
        Sync(
            commits=commits,
            stage=stage,
            applied=_keys(entries) if applied else frozenset(),
            message=ready.get("message", ""),
        ),
        past=_commits(*(revision for each in passed for revision in (each.get("metadata") or {}).values())),
        source=body["spec"]["sourceRef"],
        entries=entries,
    )


def _helm_release(body: Json) -> Deployer | None:
    status, ready = body.get("status") or {}, _present_condition(body, "Ready")
    attempted, history = status.get("lastAttemptedRevision", ""), status.get("history") or []
    released = _present_condition(body, "Released")
    # Until it has acted on a new chart, its conditions are about the one before.
    applied = any(each["chartVersion"] == attempted for each in history[:1])
    stage, message = Stage.UNDER_WAY, ready.get("message", "")
    if ready.get("status") == "True" and applied:
        stage = Stage.DONE
    elif (
        ready.get("status") == "False"
        and ready.get("reason") not in _NOT_BEGUN
        and f"@{attempted}" in released.get("message", "")
    ):
        stage, message = Stage.FAILED, released["message"] if released["status"] == "False" else message
    applied &= stage != Stage.UNDER_WAY and not _present_condition(body, "Remediated")
    chart = dig(body, "spec", "chart", "spec") or {}
    # Until a later upgrade succeeds, Helm still calls the last good one deployed.
    passed = (each for each in history[1:] if each["status"] in ("superseded", "deployed"))
    return _flux(
        body,
        HELM_RELEASES,
        Sync(commits=_commits(attempted), stage=stage, applied=None if applied else frozenset(), message=message),
        past=_commits(*(each["chartVersion"] for each in passed)),
        source=chart["sourceRef"] if chart.get("reconcileStrategy") == "Revision" else None,
        entries=[],
    )


def _flux(
    body: Json, resource: Resource, sync: Sync, *, past: frozenset[str], source: Json | None, entries: list[Json]
) -> Deployer | None:
    spec, namespace, name = body["spec"], body["metadata"]["namespace"], body["metadata"]["name"]
    if spec.get("kubeConfig"):
        return None
    branch = (
        source
        and not spec.get("suspend")
        and f"{source['kind']} {source.get('namespace') or namespace}/{source['name']}"
    )
    return Deployer(
        kind=resource.kind,
        namespace=namespace,
        name=name,
        syncs=(sync,),
        past=past,
        source=branch or None,
        destination=spec.get("targetNamespace") or (namespace if resource == HELM_RELEASES else None),
        listed=_keys(entries),
        required=_keys(each for each in entries if each["kind"] != "Job"),
        labels=((f"{resource.group}/namespace", namespace), (f"{resource.group}/name", name)),
        others=_others(entries),
        children=_titles(entries),
    )


def _present_condition(body: Json, kind: str) -> Json:
    """Empty if it is about an earlier spec."""
    condition = find_condition(body, kind) or {}
    return condition if condition.get("observedGeneration") == body["metadata"]["generation"] else {}


def _keys(resources: Iterable[Json]) -> frozenset[WorkloadKey]:
    workloads = (each for each in resources if (each.get("group"), each["kind"]) in _GROUPS)
    return frozenset(WorkloadKey(each["namespace"], each["kind"], each["name"]) for each in workloads)


def _others(resources: Iterable[Json]) -> frozenset[WorkloadKey]:
    others = (each for each in resources if each.get("namespace") and (each.get("group"), each["kind"]) not in _GROUPS)
    return frozenset(WorkloadKey(each["namespace"], each["kind"], each["name"]) for each in others)


def _titles(resources: Iterable[Json]) -> frozenset[str]:
    deployers = (
        each for each in resources if any((each.get("group"), each["kind"]) == (one.group, one.kind) for one in _KINDS)
    )
    return frozenset(f"{each['kind']} {each['namespace']}/{each['name']}" for each in deployers)


def _argo_commits(*parts: Json) -> frozenset[str]:
    return _commits(*(each for part in parts for each in (part.get("revision", ""), *(part.get("revisions") or ()))))


def _commits(*revisions: str) -> frozenset[str]:
    return frozenset(match[1] or match[2] for match in map(_COMMIT.search, revisions) if match)


# With the namespace in which each is usually kept.
_KINDS: dict[Resource, tuple[str, Callable[[Json], Deployer | None]]] = {
    APPLICATIONS: ("argocd", _application),
    KUSTOMIZATIONS: ("flux-system", _kustomization),
    HELM_RELEASES: ("flux-system", _helm_release),
}
