"""What automatic records learn from the real Argo CD and Flux."""

import pytest

from tests.harness.gitops.argo_cd import USER
from tests.harness.waiting import eventually


@pytest.fixture
def ns(cluster):
    with cluster.namespace(labels={"relobs.dev/observe": "true"}) as namespace:
        yield namespace


@pytest.fixture
def reading_operator(cluster, no_operator):
    with cluster.new_operator("--gitops-source", kubeconfig=cluster.kubeconfig) as operator:
        yield operator


def attempt(ns, number):
    (record,) = eventually(lambda: ns.records(labels=f"relobs.dev/attempt={number}"), f"attempt {number}")
    return ns.wait_phase(record["metadata"]["name"], "Succeeded")


@pytest.mark.parametrize(
    ("app", "tool"), [("argocd", "argocd"), ("kustomization", "flux"), ("helmrelease", "flux")], indirect=["app"]
)
def test_a_release_gets_its_commit_and_a_change_by_hand_or_a_heal_gets_none(reading_operator, ns, app, tool):
    for number, image in enumerate(("blue", "green", "blue"), start=1):
        assert app.release({"web": app.workload(image)}).passed
        record = attempt(ns, number)
        source = record["spec"]["source"]
        assert source["commit"] in (app.commit, app.commit[:12])
        assert (source["tool"], source.get("actor")) == (tool, USER if tool == "argocd" else None)
        assert record["status"]["change"]["application"] == app.name

    ns.set_image("web", "amber")
    assert "source" not in attempt(ns, 4)["spec"]
    # A commit that leaves the workload's manifest alone, so that the tool only heals it.
    assert app.release({"note": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}}}).passed
    assert attempt(ns, 5)["spec"]["source"] == {"tool": tool}
