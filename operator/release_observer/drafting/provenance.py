"""The commit behind a write by Argo CD or Flux: an automatic record's `spec.source`.

The tools leave only their object's name on a workload, and that object says what it is applying now. So a commit is
taken only while the object still describes the write, and never for a heal. Unknown is better than wrong.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile

from release_observer.api.record import Record
from release_observer.api.spec import Source
from release_observer.documents import Json, dig
from release_observer.evaluation.status.change import argo_application, replacing_edit
from release_observer.text import clean
from release_observer.workloads.managed_fields import template_write_time
from release_observer.workloads.objects import WorkloadKey, find_condition, parse_time
from release_observer.workloads.resources import Resource
from release_observer.workloads.snapshot import Snapshot

APPLICATIONS = Resource("argoproj.io", "v1alpha1", "applications", "Application")
KUSTOMIZATIONS = Resource("kustomize.toolkit.fluxcd.io", "v1", "kustomizations", "Kustomization")
HELM_RELEASES = Resource("helm.toolkit.fluxcd.io", "v2", "helmreleases", "HelmRelease")

# The usual ones, where Argo CD tracks by label.
_ARGO_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
# Flux does not date its attempts, and may be at the next commit soon after.
_FLUX_FRESHNESS = timedelta(seconds=5)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_FLUX_COMMIT = re.compile(r"(?:^|@)sha1:([0-9a-f]{40})$")
# With `reconcileStrategy: Revision`, the chart's version ends in the commit's first digits.
_CHART_COMMIT = re.compile(r"\+([0-9a-f]{12})(?:\.\d+)?$")


@dataclass(frozen=True, slots=True)
class Deployer:
    """The object of the tool that wrote a workload's template."""

    tool: str
    resource: Resource
    namespace: str
    name: str
    # Takes that object, the time of the write and the present time.
    read: Callable[[Json, datetime, datetime], Source]


def deployer_of(snapshot: Snapshot, argo_namespace: str) -> Deployer | None:
    """None unless the tool itself made the edit: its marks also stay through a change by hand."""
    body, manager = snapshot.bodies[snapshot.workload.uid], replacing_edit(None, snapshot).manager
    labels, key = body["metadata"].get("labels") or {}, snapshot.workload.key
    tracked = argo_application(body, key.kind)
    labelled = next(filter(None, map(labels.get, _ARGO_LABELS)), None)
    if manager == "argocd-controller" and (application := tracked or labelled):
        home, _, application = application.rpartition("_")
        read = _from_application if tracked else partial(_from_labelled_application, key)
        return Deployer("argocd", APPLICATIONS, home or argo_namespace, application, read)
    for controller, resource, reader in (
        ("kustomize-controller", KUSTOMIZATIONS, _from_kustomization),
        ("helm-controller", HELM_RELEASES, _from_helm_release),
    ):
        namespace, name = (labels.get(f"{resource.group}/{field}") for field in ("namespace", "name"))
        if manager == controller and namespace and name:
            return Deployer("flux", resource, namespace, name, reader)
    return None


def source_of(deployer: Deployer, body: Json | None, snapshot: Snapshot, earlier: Sequence[Record]) -> Source:
    """`body` is the deployer's object if it could be read, and `earlier` the automatic records so far, oldest first."""
    written = template_write_time(snapshot.bodies[snapshot.workload.uid])
    found = deployer.read(body, written, snapshot.time) if body else Source()
    if _is_heal(found, snapshot, earlier):
        found = Source()
    return found.model_copy(update={"tool": deployer.tool})


def _is_heal(found: Source, snapshot: Snapshot, earlier: Sequence[Record]) -> bool:
    """Whether the write is nothing new since the tool's last one: its commit, or a template from since then."""
    by_hand = len(list(takewhile(lambda record: record.spec.source is None, reversed(earlier))))
    if by_hand == len(earlier):
        return False
    since = earlier[-by_hand - 1 :]
    commits = {record.spec.source.commit for record in since if record.spec.source}
    digests = {record.spec.intent.template_digest for record in since}
    return found.commit in commits or snapshot.workload.template.digest in digests


def _from_application(body: Json, written: datetime, now: datetime) -> Source:
    state = body.get("status", {}).get("operationState") or {}
    operation, result = state.get("operation") or {}, state.get("syncResult") or {}
    sync, initiator = operation.get("sync") or {}, operation.get("initiatedBy") or {}
    started, finished = parse_time(state.get("startedAt")), parse_time(state.get("finishedAt"))
    # A self-heal is an automatic sync of single resources.
    if (
        started is None
        or not started <= written <= (finished or now)
        or (initiator.get("automated") and sync.get("resources"))
    ):
        return Source()
    # An operation that is written by hand can name a branch, and a chart's revision is its version.
    revisions = (str(each) for part in (sync, result) for each in (part.get("revision"), *part.get("revisions", ())))
    commits = set(filter(_COMMIT.fullmatch, revisions))
    repository = (sync.get("source") or body["spec"].get("source") or {}).get("repoURL", "")
    return Source(
        commit=commits.pop() if len(commits) == 1 else None,
        repository=clean(repository, 512) or None,
        actor=clean(initiator.get("username", ""), 253) or None,
    )


def _from_labelled_application(key: WorkloadKey, body: Json, written: datetime, now: datetime) -> Source:
    """Charts set the same label to their own name, so the Application must list the workload."""
    listed = (
        (each.get("namespace"), each.get("kind"), each.get("name")) for each in dig(body, "status", "resources") or ()
    )
    return _from_application(body, written, now) if key in listed else Source()


def _from_kustomization(body: Json, written: datetime, now: datetime) -> Source:
    match = _FLUX_COMMIT.search(body.get("status", {}).get("lastAttemptedRevision", ""))
    return Source(commit=match[1] if match and now - written <= _FLUX_FRESHNESS else None)


def _from_helm_release(body: Json, written: datetime, now: datetime) -> Source:
    match = _CHART_COMMIT.search(body.get("status", {}).get("lastAttemptedRevision", ""))
    # From an OCI repository or a bucket, the same digits are the start of a digest.
    spec = body.get("spec", {})
    origin = spec.get("chartRef") or dig(spec, "chart", "spec", "sourceRef") or {}
    if origin.get("kind") in ("OCIRepository", "Bucket") or body.get("status", {}).get("lastAttemptedRevisionDigest"):
        return Source()
    # While it rolls back, the last attempt is still the chart that failed.
    remedying = (find_condition(body, "Ready") or {}).get("status") == "False" or find_condition(body, "Remediated")
    return Source(commit=match[1] if match and not remedying and now - written <= _FLUX_FRESHNESS else None)
