"""Gates that refuse a Pod or a ReplicaSet, provoked on the real API server."""

import json
from contextlib import ExitStack

import pytest

from release_observer.diagnosis.refusals import classify_refusal
from release_observer.kube.client import ApiError
from release_observer.sandbox.api import Api
from tests.harness import gates
from tests.harness.gates import active, label, wait_blocker
from tests.harness.waiting import consistently, eventually

pytestmark = pytest.mark.usefixtures("operator")

KINDS = ["Deployment", "StatefulSet", "DaemonSet"]
SURGE = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
IMITATION = 'pods "web" is forbidden: exceeded quota: fake, requested: pods=1, used: pods=1, limited: pods=1'


def test_each_gate_is_named_for_each_kind_while_the_record_is_progressing(cluster, tmp_path):
    cases = []

    def gate(expected, text, close=lambda ns: None, *, labels=None, **manifest):
        ns = stack.enter_context(cluster.namespace(labels=labels))
        if installed := close(ns):
            stack.enter_context(installed)
        cases.append((ns, expected.format(ns=ns), text, manifest))

    with ExitStack() as stack:
        gate("ResourceQuota compute", "exceeded quota", lambda ns: gates.quota(ns, {"pods": "0"}))
        gate("ResourceQuota compute", "must specify requests.cpu", lambda ns: gates.quota(ns, {"requests.cpu": "1"}))
        large = {"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "2"}}}
        gate("LimitRange", "maximum cpu usage", lambda ns: gates.limit_range(ns, max={"cpu": "1"}), container=large)
        unlimited = {"resources": {"requests": {"cpu": "2"}}}
        gate(
            "Validation", "cpu limit of 1", lambda ns: gates.limit_range(ns, default={"cpu": "1"}), container=unlimited
        )
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        gate("PodSecurity restricted:latest", "allowPrivilegeEscalation", labels=restricted)
        gate("AdmissionPolicy {ns}", IMITATION, lambda ns: gates.policy(ns, IMITATION))
        reason = f"{IMITATION}\npassword=hunter2"
        gate(
            "AdmissionWebhook images.example.com",
            IMITATION,
            lambda ns: gates.denying_webhook(ns, tmp_path, "images.example.com", reason),
        )
        gate(
            "WebhookUnavailable down.example.com",
            "connection refused",
            lambda ns: gates.unreachable_webhook(ns, "down.example.com"),
        )
        gate("MissingReference ghost", 'serviceaccount "ghost"', pod={"serviceAccountName": "ghost"})
        gate("MissingReference urgent", "no PriorityClass", pod={"priorityClassName": "urgent"})
        gate("MissingReference kata", "RuntimeClass", pod={"runtimeClassName": "kata"})

        for ns, _, text, manifest in cases:
            gates.wait_refusing(ns, text, **manifest)
            for kind in KINDS:
                ns.record(kind.lower(), ns.workload(kind, kind.lower(), replicas=1, **manifest))
        for ns, expected, text, _ in cases:
            for kind in KINDS:
                blocker = wait_blocker(ns, kind.lower(), expected)
                assert text in blocker["message"]
                assert blocker["hint"]
                assert blocker["object"].startswith("ReplicaSet/" if kind == "Deployment" else f"{kind}/")
                status = ns.status(kind.lower())
                assert status["summary"]["blocker"] == expected
                assert expected in status["message"]
                assert "hunter2" not in json.dumps(status)


def test_the_server_s_refusals_of_a_submission_are_named(cluster, ns):
    def refusal(api, body):
        with pytest.raises(ApiError) as raised:
            api.apply(body)
        finding = classify_refusal(str(raised.value))
        return finding.kind, finding.name

    pipeline = Api(cluster.kubeconfig_for(ns.name, "pipeline"))
    assert refusal(pipeline, ns.manifest()) == ("RBAC", f"system:serviceaccount:{ns}:pipeline")
    assert refusal(ns.api, ns.manifest(replicas=-1)) == ("Validation", None)
    assert refusal(ns.api, ns.manifest(replicas="two")) == ("Validation", None)
    assert refusal(ns.api, ns.manifest(spec={"replica": 1})) == ("Validation", None)
    assert refusal(ns.api, ns.manifest(metadata={"namespace": "nowhere"})) == ("MissingReference", "nowhere")


def test_a_surge_that_waits_for_quota_is_named_then_stalls_and_succeeds_once_it_is_raised(ns):
    web = ns.deployment(replicas=1, spec=SURGE, wait=True)
    gates.quota(ns, {"pods": "1"})
    ns.release("green", web, "green")
    blocker = wait_blocker(ns, "green", "ResourceQuota compute")
    assert blocker["hint"].startswith("pods: needs 1, 1 used of 1. Circular wait")
    assert "maxUnavailable" in blocker["hint"]

    ns.patch(web, {"spec": {"progressDeadlineSeconds": 1}})
    wait_blocker(ns, "green", "ResourceQuota compute", "Stalled")
    gates.quota(ns, {"pods": "2"})
    gates.retry_now(ns, *blocker["object"].split("/"))
    (kept,) = ns.wait_phase("green", "Succeeded")["status"]["blockers"]
    assert (label(kept), kept["active"], kept["firstSeenTime"]) == (label(blocker), False, blocker["firstSeenTime"])


def test_a_cause_that_changes_is_followed_and_survives_the_loss_of_its_events(ns, operator, tmp_path):
    gates.quota(ns, {"pods": "0"})
    ns.record("blue", ns.deployment(replicas=1))
    replica_set = wait_blocker(ns, "blue", "ResourceQuota compute")["object"].split("/")
    with gates.denying_webhook(ns, tmp_path, "images.example.com", "{pod} is not signed (request {uid})"):
        gates.wait_refusing(ns, "is not signed")
        gates.retry_now(ns, *replica_set)
        wait_blocker(ns, "blue", "AdmissionWebhook images.example.com")
        assert "exceeded quota" in ns.get(*replica_set)["status"]["conditions"][0]["message"]
        blockers = ns.status("blue")["blockers"]
        assert (label(blockers[1]), blockers[1]["active"]) == ("ResourceQuota compute", False)

        def denials():
            return {event["message"] for event in ns.items("Event") if "is not signed" in event["message"]}

        # The next denial has another Pod name and request ID.
        seen = denials()
        gates.retry_now(ns, *replica_set)
        eventually(lambda: denials() - seen, "another denial")
        consistently(lambda: ns.status("blue")["blockers"] == blockers, "the blockers")

        with ns.cluster.controllers_held():
            with operator.away():
                ns.api.delete("Event", None, ns.name)
                generation = ns.patch_record("blue", {"spec": {"owner": "another"}})["metadata"]["generation"]
            record = ns.wait_record("blue", lambda status: status["observedGeneration"] == generation)
        assert record["status"]["blockers"] == blockers


@pytest.mark.parametrize("deadline", [600, 2**31 - 1])
def test_a_refused_replica_set_is_named(ns, deadline):
    web = ns.deployment(spec={"progressDeadlineSeconds": deadline}, wait=True)
    gates.quota(ns, {"count/replicasets.apps": "1"})
    ns.release("green", web, "green")
    blocker = wait_blocker(ns, "green", "ResourceQuota compute")
    assert blocker["object"] == "Deployment/web"
    assert (
        blocker["hint"]
        == "count/replicasets.apps: needs 1, 1 used of 1. Raise the quota, free some of it, or ask for less."
    )


def test_a_refusal_of_the_previous_revision_is_not_charged(ns):
    workloads = [ns.workload(kind, kind.lower()) for kind in KINDS]
    for workload in workloads:
        ns.wait_rolled_out(workload)
    with gates.policy(ns, "not that one", "!object.spec.containers[0].image.endsWith(':banned')"):
        gates.wait_refusing(ns, "not that one", image="banned")
        # First a new revision follows the refused one, and then a rollback to an old revision does.
        for attempt, image in enumerate(("green", "blue")):
            for workload in workloads:
                ns.release(f"{workload['kind'].lower()}-banned-{attempt}", workload, "banned")
            with ns.held(image):
                for workload in workloads:
                    name = workload["kind"].lower()
                    wait_blocker(ns, f"{name}-banned-{attempt}", f"AdmissionPolicy {ns}")
                    ns.release(f"{name}-{image}", workload, image)
                for kind in KINDS:
                    ns.wait_record(f"{kind.lower()}-{image}", lambda status: status["replicas"]["updated"] > 0)
            for name in map(str.lower, KINDS):
                assert ns.wait_phase(f"{name}-{image}", "Succeeded")["status"].get("blockers") is None
                refused = ns.wait_phase(f"{name}-banned-{attempt}", "Superseded")["status"]
                assert [label(blocker) for blocker in refused["blockers"]] == [f"AdmissionPolicy {ns}"]
                assert not active(refused)


def test_a_reused_replica_set_is_not_charged_with_the_gate_that_it_met_before(ns):
    web = ns.deployment(spec=SURGE, wait=True)
    gates.quota(ns, {"pods": "2"})
    ns.release("first", web, "green")
    replica_set = wait_blocker(ns, "first", "ResourceQuota compute")["object"]
    ns.release("back", web, "blue")
    assert "blockers" not in ns.wait_phase("back", "Succeeded")["status"]

    gates.quota(ns, {"pods": "9"})
    with ns.held("green"):
        ns.release("second", web, "green")
        ns.wait_record("second", lambda status: status["replicas"]["updated"] > 0)
    status = ns.wait_phase("second", "Succeeded")["status"]
    assert f"ReplicaSet/{status['binding']['revisionName']}" == replica_set
    assert "blockers" not in status
