"""What the API server lets each of the chart's roles do."""

import json

import pytest

from release_observer.kube.client import ApiError
from release_observer.sandbox.api import Api
from tests.harness.chart import lease_holder, only, operator_of, render
from tests.harness.namespace import RECORD
from tests.harness.waiting import eventually

OPERATOR = "system:serviceaccount:release-observer:release-observer"
RECORDS = "releaseobservations.relobs.dev"
WORKLOADS = ("deployments", "statefulsets", "daemonsets", "replicasets")


def may(cluster, user, verb, resource, namespace="", name=""):
    """`resource` is as `kubectl auth can-i` takes it, with any subresource after a slash."""
    resource, _, subresource = resource.partition("/")
    plural, _, group = resource.partition(".")
    attributes = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": {**attributes, "namespace": str(namespace), "name": name}}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}, "spec": spec}
    return cluster.api.create(review)["status"]["allowed"]


def account_with(ns, role):
    """The kubeconfig of a new account that has this ClusterRole in the namespace."""
    ns.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--serviceaccount={ns}:{role}")
    user = f"system:serviceaccount:{ns}:{role}"
    eventually(lambda: may(ns.cluster, user, "list", RECORDS, ns), f"{role} to include records")
    return user, ns.cluster.kubeconfig_for(ns.name, role)


@pytest.fixture(autouse=True)
def deployed(cluster):
    return cluster.operator_kubeconfig


def test_the_operator_can_read_workloads_and_write_verdicts_but_little_else(cluster):
    allowed = [
        ("watch", "deployments.apps"),
        ("update", f"{RECORDS}/status"),
        ("update", "leases.coordination.k8s.io", "release-observer", "release-observer"),
    ]
    refused = [
        *((verb, f"{kind}.apps") for verb in ("create", "update", "patch", "delete") for kind in WORKLOADS),
        *(("list", resource) for resource in ("secrets", "configmaps")),
        ("create", "serviceaccounts/token"),
        *((verb, f"pods/{part}") for verb in ("get", "create") for part in ("log", "exec", "eviction")),
        ("get", "secrets", "release-observer"),
        ("delete", "pods"),
        ("patch", "nodes"),
        ("get", "nodes/proxy"),
        ("patch", RECORDS),
        ("update", RECORDS),
        ("update", "customresourcedefinitions.apiextensions.k8s.io"),
        ("update", "leases.coordination.k8s.io", "release-observer", "another"),
        ("create", "leases.coordination.k8s.io", "kube-system"),
    ]
    assert [case for case in allowed if not may(cluster, OPERATOR, *case)] == []
    assert [case for case in refused if may(cluster, OPERATOR, *case)] == []


@pytest.mark.parametrize(
    ("role", "verbs"),
    [
        ("view", {"get", "watch"}),
        ("edit", {"get", "watch", "create", "patch", "delete"}),
        ("admin", {"get", "watch", "create", "patch", "delete"}),
        ("release-observer-pipeline", {"get", "watch", "create", "patch"}),
    ],
)
def test_people_and_pipelines_use_records_but_cannot_write_a_verdict(cluster, ns, role, verbs):
    user, kubeconfig = account_with(ns, role)
    every = ("get", "watch", "create", "patch", "delete")
    eventually(lambda: {verb for verb in every if may(cluster, user, verb, RECORDS, ns)} == verbs, "its rights")
    assert not may(cluster, user, "get", RECORDS, "default")
    assert not may(cluster, user, "update", f"{RECORDS}/status", ns)

    ns.record("green", image="green")
    with pytest.raises(ApiError) as refusal:
        Api(kubeconfig).patch(RECORD, "green", {"status": {"phase": "Succeeded"}}, ns.name, subresource="status")
    assert refusal.value.code == 403


def test_the_pipeline_role_is_enough_for_the_commands_that_change_no_workload(cluster, ns, operator):
    user, kubeconfig = account_with(ns, "release-observer-pipeline")
    assert not may(cluster, user, "patch", "deployments.apps", ns)
    ns.deployment(wait=True)

    def relobs(*arguments):
        return ns.relobs(*arguments, "--kubeconfig", kubeconfig).stdout

    relobs("observe", "deployment/web", "--name", "blue", "--owner", "ci", "--check", "smoke")
    ns.wait_phase("blue", "Verifying")
    relobs("attest", "blue", "--check", "smoke", "--result", "passed")
    assert "Succeeded" in relobs("wait", "blue")
    assert "Succeeded" in relobs("explain", "blue")
    assert "blue" in relobs("history", "deployment/web")


def test_with_a_list_of_namespaces_it_works_from_roles_alone(cluster, ns, no_operator):
    labels = {"relobs.dev/observe": "true"}
    with cluster.namespace() as home, cluster.namespace(labels=labels) as labelled, cluster.namespace() as other:
        values = {"watchNamespaces": [ns.name, labelled.name], "crds": {"enabled": False}, "replicaCount": 0}
        objects = render(values, namespace=home.name)
        cluster.kubectl("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        user = f"system:serviceaccount:{home}:release-observer"
        eventually(lambda: may(cluster, user, "create", "leases.coordination.k8s.io", home), "its rights")
        for resource in (RECORDS, "pods", "nodes", "namespaces"):
            assert not may(cluster, user, "list", resource)
        assert not may(cluster, user, "list", RECORDS, other)

        other.record("blue", other.deployment())
        with operator_of(cluster, only(objects, "Deployment")) as operator:
            ns.record("blue", ns.deployment())
            labelled.deployment()
            ns.wait_phase("blue", "Succeeded")
            ns.release("green", "web", "green-nopull")
            ns.wait_record("green", lambda status: status["blockers"][0]["kind"] == "ImagePull")
            (automatic,) = eventually(labelled.records, "an automatic record")
            labelled.wait_phase(automatic["metadata"]["name"], "Succeeded")
            assert lease_holder(cluster.api, home.name)
        assert other.status("blue") == {"observedGeneration": -1}
        assert "forbidden" not in operator.log().lower()
