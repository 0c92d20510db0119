"""What is taken for a commit's release, from what Argo CD and Flux say. tests/gitops has the real ones."""

from datetime import UTC, datetime

import pytest

from release_observer.client.fleet.deployers import parse_deployers
from release_observer.client.fleet.packed_sets import PackedSet, standing_failures
from release_observer.client.fleet.search import Search
from release_observer.client.fleet.sought import Sought
from release_observer.client.fleet.survey import Survey
from release_observer.workloads.objects import WorkloadKey
from tests.harness.metrics_source import record
from tests.harness.namespace import merged

OLD, OURS, NEXT = "0a" * 20, "1b" * 20, "2c" * 20
WEB = {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"}
API = WEB | {"name": "api"}
CHILD = {"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": "child"}
GIT, CHART = {"repoURL": "https://git.example/shop"}, {"repoURL": "https://charts.example", "chart": "web"}


def application(at, state="Synced", *, op=None, name="app", resources=(WEB, API), sources=(GIT,), past=(), **more):
    """`op` is its last operation: the commit, the phase and what it has synced."""
    spec = {"destination": {"name": "in-cluster", "namespace": "argocd"}, "sources": list(sources)}
    compared = {
        "revisions": ["1.0.0", at],
        "status": state,
        "comparedTo": {"sources": more.get("compared", spec["sources"])},
    }
    status = {"sync": compared, "resources": list(resources), "history": [{"revision": each} for each in past]}
    if op:
        results = {"revisions": ["1.0.0", op[0]], "resources": [each | {"status": "Synced"} for each in op[2:]]}
        status["operationState"] = {"phase": op[1], "syncResult": results, "operation": {"sync": more.get("asked", {})}}
    return {"kind": "Application", "metadata": {"namespace": "argocd", "name": name}, "spec": spec, "status": status}


def flux(kind, name, spec, status, ready, reason="", *, observed=1):
    conditions = [{"type": "Ready", "status": ready, "reason": reason, "observedGeneration": observed}]
    metadata = {"namespace": "shop", "name": name, "generation": 1}
    return {"kind": kind, "metadata": metadata, "spec": spec, "status": status | {"conditions": conditions}}


def kustomization(attempted, applied, ready, reason="", entry="shop_web_apps_Deployment"):
    revisions = {"lastAttemptedRevision": f"main@sha1:{attempted}", "lastAppliedRevision": f"main@sha1:{applied}"}
    spec = {"sourceRef": {"kind": "GitRepository", "name": "git"}}
    return flux("Kustomization", "apps", spec, revisions | {"inventory": {"entries": [{"id": entry}]}}, ready, reason)


def helm_release(observed):
    status = {"lastAttemptedRevision": "1.0.0", "history": [{"chartVersion": "1.0.0", "status": "deployed"}]}
    return flux("HelmRelease", "api", {"chart": {"spec": {}}}, status, "True", observed=observed)


def upgraded_helm_release(next_status, our_status):
    versions = [f"1.0.0+{commit[:12]}" for commit in (NEXT, OURS)]
    history = [
        {"chartVersion": versions[0], "status": next_status},
        {"chartVersion": versions[1], "status": our_status},
    ]
    return merged(helm_release(1), {"status": {"lastAttemptedRevision": versions[0], "history": history}})


def deployment(name):
    labels = {"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": "shop"}
    metadata = {
        "namespace": "shop",
        "name": name,
        "uid": name,
        "generation": 1,
        "resourceVersion": "1",
        "labels": labels,
    }
    template = {"spec": {"containers": [{"name": "app", "image": f"{name}:1"}]}}
    spec = {
        "replicas": 1,
        "selector": {"matchLabels": {"app": name}},
        "template": template,
        "strategy": {"type": "Recreate"},
    }
    return {"kind": "Deployment", "metadata": metadata, "spec": spec}


def survey_of(bodies, sets=()):
    return Survey(
        time=datetime.now(UTC),
        namespace="shop",
        selector=None,
        deployers=parse_deployers(bodies),
        refused=[],
        bodies={WorkloadKey("shop", "Deployment", name): deployment(name) for name in ("web", "api")},
        record_bodies={},
        sets=sets,
    )


def found(search, bodies):
    finding = search.look(survey_of(bodies))
    state = (
        "overtaken" if finding.overtaken else "failed" if finding.failures else "whole" if finding.whole else "waits"
    )
    return " ".join([state, *sorted(key.name for key in finding.members)])


PARENT = application(OURS, resources=[CHILD])
APPLIES_HELM = "shop_api_helm.toolkit.fluxcd.io_HelmRelease"
# Each is a list of looks: the deployers, and what is found then.
STORIES = {
    "two waves": [
        ([application(OLD, op=(OLD, "Succeeded", WEB, API))], "waits"),
        ([application(OURS, "OutOfSync", op=(OLD, "Succeeded", WEB, API))], "waits"),
        ([application(OURS, "OutOfSync", op=(OURS, "Running", WEB))], "waits web"),
        ([application(OURS, op=(OURS, "Running", WEB, API))], "waits api web"),
        ([application(OURS, op=(OURS, "Succeeded", WEB, API))], "whole api web"),
        ([application(NEXT, op=(NEXT, "Running"))], "whole api web"),
    ],
    "the failure of the commit before is not ours": [
        ([application(OURS, "OutOfSync", op=(OLD, "Failed", WEB))], "waits"),
        ([application(OURS, op=(OLD, "Failed", WEB))], "whole api web"),
    ],
    "a hook fails": [([application(OURS, op=(OURS, "Failed", WEB, API))], "failed api web")],
    "a sync of one resource is not the release": [
        ([application(OURS, "OutOfSync", op=(OURS, "Succeeded", WEB), asked={"resources": [WEB]})], "waits")
    ],
    "the next commit comes between the waves": [
        ([application(OURS, "OutOfSync", op=(OURS, "Running", WEB))], "waits web"),
        ([application(NEXT, op=(NEXT, "Succeeded", WEB, API))], "overtaken web"),
    ],
    "it came and went": [([application(NEXT, past=[OURS, NEXT])], "overtaken")],
    "Helm has gone on": [([upgraded_helm_release("deployed", "superseded")], "overtaken")],
    "Helm has gone on, and failed": [([upgraded_helm_release("failed", "deployed")], "overtaken")],
    "another Application of the branch has yet to poll": [
        ([application(OURS, resources=[WEB]), application(OLD, name="api", resources=[API])], "waits web"),
        ([application(OURS, resources=[WEB]), application(OURS, name="api", resources=[API])], "whole api web"),
    ],
    "one of another branch is no part of it": [
        (
            [application(OURS, resources=[WEB]), application(OLD, name="api", resources=[API], sources=[CHART])],
            "whole web",
        )
    ],
    "an Application applies another": [
        ([PARENT, application("", name="child", sources=[CHART], compared=[CHART | {"targetRevision": "1"}])], "waits"),
        ([PARENT, application("", "OutOfSync", name="child", sources=[CHART], op=("", "Succeeded", WEB))], "waits"),
        ([PARENT, application("", name="child", sources=[CHART])], "whole api web"),
    ],
    "a Kustomization applies a HelmRelease": [
        ([kustomization(OURS, OLD, "Unknown", entry=APPLIES_HELM), helm_release(observed=1)], "waits"),
        ([kustomization(OURS, OURS, "True", entry=APPLIES_HELM), helm_release(observed=0)], "waits"),
        ([kustomization(OURS, OURS, "True", entry=APPLIES_HELM), helm_release(observed=1)], "whole api"),
    ],
    "Flux goes back to a commit that it had applied before": [
        ([kustomization(NEXT, OURS, "False", "HealthCheckFailed")], "waits"),
        ([kustomization(OURS, OURS, "Unknown")], "waits"),
        ([kustomization(OURS, OURS, "False", "DependencyNotReady")], "waits"),
        ([kustomization(OURS, OURS, "True")], "whole web"),
    ],
    "a workload that was applied is gone": [
        ([kustomization(OURS, OURS, "True", entry="shop_gone_apps_Deployment")], "failed")
    ],
    "one that is malformed hides no other": [
        ([{"kind": "Application", "spec": {}}, application(OURS)], "whole api web")
    ],
}


@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
def test_what_a_commits_release_is(story):
    search = Search(Sought(commit=OURS[:7]))
    assert [found(search, bodies) for bodies, _ in story] == [expected for _, expected in story]


def test_an_image_waits_for_the_end_of_the_sync_that_brought_it():
    search = Search(Sought(image="web:1"))
    assert found(search, [application(OURS, "OutOfSync", op=(OURS, "Running", WEB))]) == "waits web"
    assert found(search, [application(OURS, op=(OURS, "Succeeded", WEB, API))]) == "whole api web"


@pytest.mark.parametrize(
    ("meant", "image", "same"),
    [
        ("ghcr.io/acme/web:1", "ghcr.io/acme/web:1@sha256:ab", True),
        ("ghcr.io/acme/web:1", "harbor.example/proxy/ghcr.io/acme/web:1", True),
        ("nginx:1", "mirror.example/library/nginx:1", True),
        ("ghcr.io/acme/web@sha256:ab", "mirror.example/acme/web:1@sha256:ab", True),
        ("ghcr.io/acme/web:1", "ghcr.io/acme/web:10", False),
        ("ghcr.io/acme/web:1", "ghcr.io/other/web:1", False),
        ("ghcr.io/acme/web:1", "ghcr.io/acme/web@sha256:ab", False),
        ("ghcr.io/acme/web:1@sha256:ab", "ghcr.io/acme/web:1@sha256:cd", False),
    ],
)
def test_an_image_may_gain_a_prefix_or_a_digest(meant, image, same):
    assert Sought(image=meant).is_image([image]) is same


@pytest.mark.parametrize(
    ("meant", "claim", "same"),
    [
        (OURS[:7], OURS, True),
        (OURS, OURS[:12], True),
        (OURS, OURS[:2], False),
        ("v1.2", "v1.2", True),
        ("v1.2", "v1.20", False),
    ],
)
def test_a_hash_may_be_abbreviated_and_a_tag_may_not(meant, claim, same):
    assert Sought(commit=meant).is_commit(claim) is same


def run(name, second, phase, workload, commit=OURS, **entry):
    """A command's set, with an object that all of them have."""
    metadata = {"name": name, "namespace": "shop", "uid": name, "generation": 1, "resourceVersion": "1"}
    shared = {"apiVersion": "v1", "kind": "ConfigMap", "name": "shared", "resource": "configmaps", **entry}
    members = [{"target": {"kind": "Deployment", "name": workload}}, {"target": {"kind": "Job", "name": name}}]
    return PackedSet.of(
        {
            "metadata": metadata | {"creationTimestamp": f"2030-01-01T00:00:0{second}Z"},
            "spec": {"owner": "team", "source": {"commit": commit}, "objects": [shared]},
            "status": {"phase": phase, "members": members if workload else []},
        }
    )


@pytest.mark.parametrize(
    ("phase", "later", "overtaken"),
    [
        ("Succeeded", run("next", 2, "Succeeded", "web", NEXT), True),
        ("Progressing", run("next", 2, "Succeeded", None, NEXT), True),
        ("Succeeded", run("next", 2, "Succeeded", "web", NEXT, unchanged=True), False),
        ("Succeeded", run("other-application", 2, "Succeeded", "api", NEXT), False),
        ("Succeeded", run("second-half", 2, "Succeeded", None), False),
        ("Succeeded", run("earlier", 0, "Succeeded", "web", OLD), False),
        ("Inconclusive", run("next", 2, "Succeeded", "web", NEXT), False),
    ],
)
def test_a_commit_whose_object_a_later_one_has_changed_is_overtaken(phase, later, overtaken):
    finding = Search(Sought(commit=OURS)).look(survey_of([], sorted([run("ours", 1, phase, "web"), later])))
    assert finding.overtaken == ["set next in shop has since changed ConfigMap/shared"] * overtaken


def test_a_rerun_answers_for_a_failed_run_and_another_release_that_shares_an_object_does_not():
    sets = [run("web-1", 1, "Failed", "web"), run("api-1", 2, "Succeeded", "api"), run("web-2", 3, "Succeeded", "web")]
    for count, answering, failing in ((2, ["api-1", "web-1"], ["web-1"]), (3, ["web-2", "api-1"], [])):
        finding = Search(Sought(commit=OURS)).look(survey_of([], sets[:count]))
        assert [each.metadata.name for each in finding.sets] == answering
        assert [each.name for each in standing_failures(sets[:count])] == failing


def test_the_first_release_of_a_commit_that_is_deployed_again_is_no_answer():
    first = record("first", "1 Succeeded", current=False, source={"commit": OURS, "tool": "argocd"})
    survey = survey_of([application(OURS, "OutOfSync", op=(OURS, "Running", API), past=[OURS, NEXT])])
    survey.record_bodies[WorkloadKey("shop", "Deployment", "web")] = [
        merged(first, {"metadata": {"resourceVersion": "1"}})
    ]
    finding = Search(Sought(commit=OURS)).look(survey)
    assert ([key.name for key in finding.members], finding.overtaken, finding.whole) == (["api"], [], False)
