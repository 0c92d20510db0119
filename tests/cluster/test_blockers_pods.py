"""Blockers of Pods that exist, with the real scheduler and controllers and simulated nodes."""

import json

import pytest

from tests.harness import gates
from tests.harness.gates import active, label, wait_blocker
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


def test_each_fault_of_a_pod_is_named_while_the_record_is_progressing(ns):
    def init(image, **more):
        return {"pod": {"initContainers": [{"name": "helper", "image": ns.image(image), **more}]}}

    missing_claim = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "gone"}}]}
    cases = {
        "pull": ("ImagePull app", "not found", {"image": "nopull"}),
        "config": ("ContainerConfig app-config", 'secret "app-config" not found', {"image": "noconfig"}),
        "crash": ("CrashLoop app", "exited with code 1", {"image": "crash"}),
        "init": ("CrashLoop helper", "init container helper exited", init("crash")),
        "sidecar": ("CrashLoop helper", "sidecar helper exited", init("crash", restartPolicy="Always")),
        "memory": ("OutOfMemory app", "no memory limit", {"image": "oom"}),
        "probe": ("Probe app", "fails: connection refused", {"image": "unready"}),
        "mount": ("Volume config", "Create the Secret config", {"image": "nomount"}),
        "claim": ("Volume gone", "Create the PersistentVolumeClaim", {"pod": missing_claim}),
        "sandbox": ("Sandbox", "no IP addresses available", {"image": "nosandbox"}),
        "evicted": ("Evicted", "No requests or limits are set for app", {"image": "evicted"}),
        "selector": ("Unschedulable", "node affinity/selector", {"pod": {"nodeSelector": {"disk": "none"}}}),
        "size": ("Unschedulable", "Insufficient cpu", {"container": {"resources": {"requests": {"cpu": "9k"}}}}),
        "gated": (
            "Unschedulable example.com/queue",
            "gate",
            {"pod": {"schedulingGates": [{"name": "example.com/queue"}]}},
        ),
    }
    for name, (_, _, manifest) in cases.items():
        ns.record(name, ns.deployment(name, **manifest))
    for name, (expected, text, _) in cases.items():
        blocker = wait_blocker(ns, name, expected)
        assert text in f"{blocker['message']} {blocker['hint']}"
        assert blocker["object"].startswith(f"Pod/{name}-")


def test_an_update_that_cannot_be_pulled_or_scheduled_stalls_and_says_why(ns):
    deadline = {"progressDeadlineSeconds": 2}
    # With one replica that may be unavailable, Helm waits for no Pod at all.
    reckless = {**deadline, "strategy": {"rollingUpdate": {"maxUnavailable": 1}}}
    for name, spec in {"image": deadline, "selector": deadline, "reckless": reckless}.items():
        ns.deployment(name, replicas=1, spec=spec)
    ns.release("image", ns.wait_rolled_out("image"), "nopull")
    ns.release("reckless", ns.wait_rolled_out("reckless"), "nopull")
    nowhere = {"spec": {"template": {"spec": {"nodeSelector": {"disk": "none"}}}}}
    ns.record("selector", ns.patch(ns.wait_rolled_out("selector"), nowhere))
    for name, expected in {"image": "ImagePull app", "reckless": "ImagePull app", "selector": "Unschedulable"}.items():
        wait_blocker(ns, name, expected, "Stalled")
        assert expected in ns.status(name)["message"]


def test_a_passing_fault_is_no_verdict(ns):
    ns.release("late", ns.deployment(wait=True), "nopull")
    wait_blocker(ns, "late", "ImagePull app")
    ns.heal("nopull")
    status = ns.wait_phase("late", "Succeeded")["status"]
    assert [(label(blocker), blocker["active"]) for blocker in status["blockers"]] == [("ImagePull app", False)]
    assert "Stalled" not in [entry["phase"] for entry in status["timeline"]]


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_the_evidence_outlasts_a_rollback_and_is_not_charged_to_it(ns, kind):
    web = ns.workload(kind, wait=True)
    ns.release("bad", web, "crash")
    seen = wait_blocker(ns, "bad", "CrashLoop app")
    with ns.lingering("crash"):
        ns.release("back", web, "blue")
        ns.wait_record("back", lambda status: status["replicas"]["oldTerminating"] > 0)
    assert not any(b["kind"] == "CrashLoop" for b in ns.wait_phase("back", "Succeeded")["status"].get("blockers", ()))
    eventually(lambda: not ns.pods(web, "crash"), "the crashing Pods to go")
    (kept,) = ns.wait_phase("bad", "Superseded")["status"]["blockers"]
    assert kept == {**seen, "active": False, "lastSeenTime": kept["lastSeenTime"]}
    assert kept["firstSeenTime"] <= kept["lastSeenTime"]
    assert kept["firstFailure"] == {"exitCode": 1, "reason": "Error"}


def test_the_crashing_pods_of_the_revision_that_is_being_replaced_are_not_charged(ns):
    web = ns.deployment(image="crash")
    ns.record("bad", web)
    wait_blocker(ns, "bad", "CrashLoop app")
    with ns.held("fixed"):
        ns.release("fix", web, "fixed")
        ns.wait_record("fix", lambda status: status["replicas"]["updated"] > 0)
        assert ns.pods(web, "crash")
    assert "blockers" not in ns.wait_phase("fix", "Succeeded")["status"]


def test_a_stuck_rollout_of_200_replicas_has_a_small_status_and_causes_no_writes(ns):
    containers = [{"name": "app", "image": ns.image("crash")}, {"name": "proxy", "image": ns.image("nopull")}]
    ns.record("big", ns.deployment(replicas=200, pod={"containers": containers}))

    def restarts():
        pods = ns.pods("web")
        return [pod["status"].get("containerStatuses", [{}])[0].get("restartCount", 0) for pod in pods]

    ns.wait_record(
        "big",
        lambda status: status["replicas"]["updated"] == 200 and active(status) == ["ImagePull proxy", "CrashLoop app"],
        timeout=200,
    )
    eventually(lambda: min(restarts()) > 0, "every Pod to crash", timeout=200)
    record, before = ns.get_record("big"), sum(restarts())
    assert len(json.dumps(record["status"]).encode()) < 16 * 1024

    eventually(lambda: sum(restarts()) >= before + 50, "fifty more crashes", timeout=200)
    assert ns.get_record("big") == record


def test_a_stateful_set_s_unbound_claim_and_refused_claim_are_named(cluster, ns):
    claims = {"volumeClaimTemplates": [CLAIM]}
    ns.record("unbound", ns.statefulset(spec=claims))
    with cluster.namespace() as limited:
        gates.quota(limited, {"requests.storage": "500Mi"}, "disks")
        limited.record("refused", limited.statefulset(spec=claims))
        assert "needs 1Gi, 0 used of 500Mi" in wait_blocker(limited, "refused", "ResourceQuota disks")["hint"]
    assert "unbound immediate PersistentVolumeClaims" in wait_blocker(ns, "unbound", "Volume data-web-0")["message"]


def test_a_reverted_stateful_set_names_the_pod_to_delete(ns):
    web = ns.statefulset(wait=True)
    ns.release("bad", web, "crash")
    assert wait_blocker(ns, "bad", "CrashLoop app")["object"] == "Pod/web-1"
    ns.release("back", web, "blue")
    command = wait_blocker(ns, "back", "StalePod web-1")["hint"].partition("kubectl ")[2]
    ns.cluster.kubectl(*command.split())
    assert [label(blocker) for blocker in ns.wait_phase("back", "Succeeded")["status"]["blockers"]] == [
        "StalePod web-1"
    ]


def test_a_dead_node_that_holds_up_a_daemon_set_is_named(cluster, ns):
    with cluster.extra_node("doomed"):
        agent = ns.daemonset(pod={"tolerations": [{"operator": "Exists"}]}, wait=True)
        with cluster.node_dead("doomed"):
            ns.release("green", agent, "green")
            ns.wait_record("green", lambda status: active(status)[:1] == ["NodeNotReady doomed"])
            assert "kubectl delete node doomed" in ns.status("green")["blockers"][0]["hint"]
        ns.wait_phase("green", "Succeeded")


def test_old_pods_stuck_terminating_and_a_silent_controller_are_named(cluster, ns):
    """Both need ten seconds to pass, so they share them."""
    recreated = ns.deployment("recreated", "old", 1, spec={"strategy": {"type": "Recreate"}})
    checked, rolling, unheard = (ns.deployment(name, "old", 1) for name in ("checked", "rolling", "unheard"))
    for workload in (recreated, checked, rolling, unheard):
        ns.wait_rolled_out(workload)
    with ns.lingering("old"):
        ns.release("recreated", recreated, "green")
        ns.release("checked", checked, "green", acceptance={"checks": [{"name": "smoke"}]})
        ns.release("rolling", rolling, "green")
        for name in ("recreated", "checked"):
            ns.wait_record(name, lambda status: status["replicas"]["oldTerminating"] == 1)
        ns.wait_rolled_out(checked)
        assert "blockers" not in ns.wait_phase("rolling", "Succeeded")["status"]

        with cluster.controllers_held():
            ns.release("unheard", unheard, "green")
            wait_blocker(ns, "unheard", "ControllerSilent")
        for name in ("recreated", "checked"):
            (pod,) = ns.pods(name, "old")
            blocker = wait_blocker(ns, name, f"StuckTerminating {pod['spec']['nodeName']}")
            assert blocker["object"] == f"Pod/{pod['metadata']['name']}"
    ns.wait_phase("recreated", "Succeeded")
    ns.wait_phase("unheard", "Succeeded")
    assert not active(ns.wait_phase("checked", "Verifying")["status"])


def test_a_recreate_that_a_leftover_pod_left_idle_is_named_and_its_hint_wakes_it(ns):
    slow_to_stop = {"terminationGracePeriodSeconds": 30}
    ns.deployment("web", "blue-stop3", 1, spec={"strategy": {"type": "Recreate"}}, pod=slow_to_stop, wait=True)
    ns.behave(ns.pods()[0], "evicted")
    eventually(lambda: sorted(pod["status"]["phase"] for pod in ns.pods()) == ["Failed", "Running"])
    ns.wait_rolled_out("web")

    ns.release("green", "web", "green")

    hint = wait_blocker(ns, "green", "ControllerIdle")["hint"]
    ns.cluster.kubectl(*hint.partition("kubectl ")[2].replace("$(date +%s)", "1").split())
    ns.wait_phase("green", "Succeeded")


def test_a_pull_ends_a_network_failure_that_the_pod_s_status_still_shows(ns):
    ns.record("blue", ns.deployment(image="nosandbox", replicas=1))
    wait_blocker(ns, "blue", "Sandbox")
    pod = ns.pods()[0]["metadata"]
    about = {"kind": "Pod", **{key: pod[key] for key in ("namespace", "name", "uid")}}
    pulling = {"type": "Normal", "reason": "Pulling", "message": 'Pulling image "app"', "involvedObject": about}

    ns.create({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "pulling"}, **pulling})

    ns.wait_record("blue", lambda status: not active(status), "the blocker to clear")
