"""Which commit an automatic record gets from Argo CD's or Flux's object, on an injected clock."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from release_observer.api.spec import Intent, Source
from release_observer.drafting.provenance import deployer_of, source_of
from release_observer.workloads.kinds import project_workload, take_snapshot

WRITTEN = datetime(2030, 1, 1, 0, 0, 10, tzinfo=UTC)
COMMIT, OTHER = "a" * 40, "b" * 40
LABELS = {
    f"{tool}.toolkit.fluxcd.io/{field}": value
    for tool in ("kustomize", "helm")
    for field, value in (("name", "shop"), ("namespace", "flux-system"))
}


def snapshot_by(manager, seconds_later=1, tracking="shop:apps/Deployment:prod/web"):
    entry = {"manager": manager, "operation": "Apply", "time": "2030-01-01T00:00:10Z"}
    metadata = {"name": "web", "namespace": "prod", "uid": "1", "generation": 1, "labels": LABELS}
    metadata |= {
        "creationTimestamp": entry["time"],
        "annotations": {"argocd.argoproj.io/tracking-id": tracking},
        "managedFields": [entry | {"fieldsV1": {"f:spec": {"f:template": {"f:spec": {}}}}}],
    }
    template = {"spec": {"containers": [{"name": "app", "image": "app:1"}]}}
    spec = {"replicas": 1, "selector": {}, "strategy": {"type": "Recreate"}, "template": template}
    body = {"metadata": metadata, "spec": spec}
    snapshot = take_snapshot(project_workload("Deployment", body), (), (), WRITTEN + timedelta(seconds=seconds_later))
    return replace(snapshot, bodies={"1": body})


def application(started=9, finished=None, initiator=None, result=None, **sync):
    state = {
        "startedAt": f"2030-01-01T00:00:{started:02}Z",
        "finishedAt": finished and f"2030-01-01T00:00:{finished:02}Z",
        "operation": {"sync": {"revision": COMMIT, **sync}, "initiatedBy": initiator or {"username": "ops"}},
        "syncResult": result,
    }
    return {
        "spec": {"source": {"repoURL": "https://bot:hunter2@git.example/shop"}},
        "status": {"operationState": state},
    }


def flux(revision, *conditions):
    return {"status": {"lastAttemptedRevision": revision, "conditions": conditions}}


def found(manager, body, seconds_later=1, earlier=()):
    snapshot = snapshot_by(manager, seconds_later)
    return source_of(deployer_of(snapshot, "argocd"), body, snapshot, earlier)


@pytest.mark.parametrize(
    ("manager", "body", "seconds_later", "commit"),
    [
        ("argocd-controller", application(), 1, COMMIT),
        ("argocd-controller", application(finished=12), 3600, COMMIT),
        ("argocd-controller", application(started=11), 2, None),
        ("argocd-controller", application(started=5, finished=9), 1, None),
        ("argocd-controller", application(initiator={"automated": True}, resources=[{"name": "web"}]), 1, None),
        ("argocd-controller", application(revision="main", result={"revision": COMMIT}), 1, COMMIT),
        ("argocd-controller", application(revision="1.2.0"), 1, None),
        ("argocd-controller", application(revision=None, revisions=[COMMIT, OTHER]), 1, None),
        ("argocd-controller", None, 1, None),
        ("kustomize-controller", flux(f"main@sha1:{COMMIT}"), 5, COMMIT),
        ("kustomize-controller", flux(f"main@sha1:{COMMIT}"), 6, None),
        ("kustomize-controller", flux(f"latest@sha256:{'c' * 64}"), 1, None),
        ("helm-controller", flux(f"1.0.0+{COMMIT[:12]}"), 1, COMMIT[:12]),
        ("helm-controller", flux("1.0.0"), 1, None),
        ("helm-controller", flux(f"1.0.0+{'c' * 12}") | {"spec": {"chartRef": {"kind": "OCIRepository"}}}, 1, None),
        ("helm-controller", flux(f"1.0.0+{COMMIT[:12]}", {"type": "Ready", "status": "False"}), 1, None),
    ],
)
def test_a_commit_is_taken_only_while_the_tools_object_describes_the_write(manager, body, seconds_later, commit):
    assert found(manager, body, seconds_later).commit == commit


def test_argo_cd_says_who_synced_and_no_credential_is_kept():
    source = found("argocd-controller", application())
    assert (source.tool, source.actor) == ("argocd", "ops")
    assert source.repository == "https://[redacted]@git.example/shop"


@pytest.mark.parametrize(("listed", "commit"), [("web", COMMIT), ("api", None)])
def test_an_application_that_tracks_by_label_must_list_the_workload(listed, commit):
    snapshot, body = snapshot_by("argocd-controller", tracking=""), application()
    snapshot.bodies["1"]["metadata"]["labels"] = {"app.kubernetes.io/instance": "shop"}
    body["status"]["resources"] = [{"namespace": "prod", "kind": "Deployment", "name": listed}]
    deployer = deployer_of(snapshot, "argocd")
    assert (deployer.name, source_of(deployer, body, snapshot, ()).commit) == ("shop", commit)


def test_the_marks_count_only_if_their_tool_wrote_this_very_workload():
    assert deployer_of(snapshot_by("kubectl-set"), "argocd") is None
    assert deployer_of(snapshot_by("argocd-controller", tracking="shop:apps/Deployment:prod/api"), "argocd") is None
    elsewhere = deployer_of(snapshot_by("argocd-controller", tracking="team_shop:apps/Deployment:prod/web"), "argocd")
    assert (elsewhere.namespace, elsewhere.name) == ("team", "shop")


@pytest.mark.parametrize(
    ("history", "commit"),
    [
        ([(OTHER, "same"), (None, "other")], None),
        ([(COMMIT, "other"), (None, "other")], None),
        ([(OTHER, "other"), (None, "same"), (None, "other")], None),
        ([("c" * 40, "same"), (OTHER, "other")], COMMIT),
        ([(OTHER, "other"), (None, "other")], COMMIT),
    ],
    ids=["a heal", "the same commit", "a heal after a restart", "a revert", "a release after a change by hand"],
)
def test_a_heal_gets_no_commit(history, commit):
    digests = {"same": snapshot_by("anyone").workload.template.digest, "other": f"sha256:{'0' * 64}"}
    specs = (
        SimpleNamespace(source=shipped and Source(commit=shipped), intent=Intent(template_digest=digests[template]))
        for shipped, template in history
    )
    earlier = [SimpleNamespace(spec=spec) for spec in specs]
    assert found("kustomize-controller", flux(f"main@sha1:{COMMIT}"), earlier=earlier).commit == commit
