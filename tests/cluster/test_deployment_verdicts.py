"""Rollouts of a Deployment that have fooled other watchers."""

import pytest

from tests.harness.verdicts import held, phases, wait_pod, wait_revision
from tests.harness.waiting import consistently, eventually

pytestmark = pytest.mark.usefixtures("operator")

SHORT_DEADLINE = {"progressDeadlineSeconds": 2}
RECREATE = {"strategy": {"type": "Recreate"}}
SURGE_ONLY = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}


def progressing_reason(ns):
    return next(entry["reason"] for entry in ns.live("web")["status"]["conditions"] if entry["type"] == "Progressing")


def limit_pods(ns, count):
    ns.apply(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": count}}}
    )
    eventually(lambda: ns.get("ResourceQuota", "q").get("status", {}).get("hard") == {"pods": str(count)})


def stall(ns, name="green", image="green-nopull"):
    ns.release(name, "web", image)
    ns.expire_deadline("web")
    return ns.wait_phase(name, "Stalled", "ProgressDeadlineExceeded")


def fix(ns, name, image, **spec):
    container = {"name": "app", "image": ns.image(image)}
    patch = {"spec": {"progressDeadlineSeconds": 600, "template": {"spec": {"containers": [container]}}}}
    ns.record(name, ns.patch("web", patch), **spec)


def test_the_controllers_deadline_stalls_it_and_a_repair_succeeds(ns):
    ns.deployment(wait=True)
    assert stall(ns)["status"]["message"].endswith("; revision 1 has 2/2 available")
    ns.heal("green-nopull")
    assert phases(ns.wait_phase("green", "Succeeded"))[-1] == "Succeeded"


def test_one_replica_that_may_be_unavailable_is_still_needed(ns):
    ns.deployment(replicas=1, spec={"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}, wait=True)
    stall(ns)
    ns.wait_record("green", lambda status: status["message"].endswith("ImagePull app; no Pod is available"))


def test_impossible_node_selector_stalls(ns):
    ns.deployment(wait=True)
    ns.record("r", ns.patch("web", {"spec": {**SHORT_DEADLINE, "template": {"spec": {"nodeSelector": {"a": "b"}}}}}))
    ns.wait_record("r", lambda status: (status["phase"], status["summary"]["blocker"]) == ("Stalled", "Unschedulable"))


def test_the_observers_timeout_is_no_stall_and_no_end(ns):
    ns.deployment(replicas=4, spec=SURGE_ONLY, wait=True)
    with ns.held("green"):
        ns.release("green", "web", "green", timeoutSeconds=2)
        assert held(ns.wait_phase("green", "TimedOut"), "Reconciling") == "True"
    assert "Stalled" not in phases(ns.wait_phase("green", "Succeeded"))


def test_a_clients_timeout_changes_nothing(ns):
    ns.deployment(wait=True)
    with ns.held("green"):
        ns.release("green", "web", "green")
        assert ns.relobs("wait", "green", "--timeout", "1s", check=False).returncode == 8
    assert phases(ns.wait_phase("green", "Succeeded")) == ["Progressing", "Succeeded"]


def test_undo_during_a_rollout(ns):
    ns.deployment(wait=True)
    ns.release("green", "web", "green-nopull")
    wait_revision(ns, "green", 2)
    ns.kubectl("rollout", "undo", "deployment/web")
    ns.wait_rolled_out("web")
    ns.wait_phase("green", "Superseded")


def test_rollback_after_a_stall_is_a_new_attempt_that_succeeds(ns):
    ns.record("blue", ns.deployment())
    blue = ns.wait_phase("blue", "Succeeded")["status"]["binding"]
    stall(ns)
    fix(ns, "rollback", "blue")

    rollback = ns.wait_phase("rollback", "Succeeded")
    assert "Stalled" not in phases(rollback)
    assert (rollback["status"]["binding"]["revision"], rollback["status"]["binding"]["revisionUid"]) == (
        3,
        blue["revisionUid"],
    )
    assert phases(ns.wait_phase("green", "Superseded"))[-2:] == ["Stalled", "Superseded"]


@pytest.mark.parametrize("strategy", [{}, RECREATE], ids=["RollingUpdate", "Recreate"])
def test_a_fix_is_not_charged_with_the_stale_deadline_failure(ns, strategy):
    ns.deployment(spec=strategy, wait=True)
    with ns.deadline_armed("web"):
        ns.set_image("web", "green-nopull")
    stall(ns)
    with ns.lingering("green-nopull"), ns.held("amber"):
        fix(ns, "amber", "amber")
        ns.wait_record("amber", lambda status: status["replicas"]["oldTerminating"] > 0)
    assert phases(ns.wait_phase("amber", "Succeeded")) == ["Progressing", "Succeeded"]


def test_rollback_blocked_by_quota_stalls_though_the_controller_never_says_so(ns):
    ns.deployment(spec=SURGE_ONLY, wait=True)
    ns.wait_rolled_out(ns.set_image("web", "green"))
    eventually(lambda: len(ns.pods()) == 2)
    limit_pods(ns, 2)
    ns.release("rollback", "web", "blue", stallSeconds=2)

    status = ns.wait_phase("rollback", "Stalled", "NoProgress")["status"]
    assert status["binding"]["revision"] == 3
    assert status["message"].endswith("revision 2 has 2/2 available")
    assert progressing_reason(ns) != "ProgressDeadlineExceeded"
    limit_pods(ns, 10)
    ns.wait_phase("rollback", "Succeeded")


def test_recreate_stalls_though_the_previous_completion_switched_the_deadline_off(ns):
    # Of two old Pods, one could go first, which the controller would report as progress.
    ns.deployment(replicas=1, spec=RECREATE, wait=True)
    ns.wait_rolled_out(ns.set_image("web", "green"))
    with ns.held("blue"):
        ns.release("rollback", "web", "blue", stallSeconds=2)
        wait_revision(ns, "rollback", 3)
        ns.wait_phase("rollback", "Stalled", "NoProgress")
        assert progressing_reason(ns) == "NewReplicaSetAvailable"
    ns.wait_phase("rollback", "Succeeded")


def test_recreate_waits_for_old_pods_without_taking_their_revision(ns):
    ns.deployment(spec=RECREATE, wait=True)
    with ns.lingering("blue"):
        ns.record("r", ns.patch("web", {"spec": {"template": {"metadata": {"labels": {"config": "2"}}}}}))
        status = ns.wait_record("r", lambda status: status["replicas"]["oldTerminating"] == 2)["status"]
        assert (status["phase"], status["reason"]) == ("Progressing", "AwaitingRevision")
        assert "revision" not in status["binding"]
    assert ns.wait_phase("r", "Succeeded")["status"]["binding"]["revision"] == 2


@pytest.mark.parametrize("history", [10, 0])
def test_old_pods_still_terminating_are_counted_and_hold_back_checks(ns, history):
    ns.deployment(replicas=1, spec={"revisionHistoryLimit": history}, wait=True)
    with ns.lingering("blue"):
        response = ns.set_image("web", "green")
        ns.record("plain", response)
        status = ns.wait_phase("plain", "Succeeded")["status"]
        assert (
            status["message"] == "revision 2 rolled out, with 1 old Pod still terminating; revision 2 has 1/1 available"
        )
        eventually(lambda: len(ns.items("ReplicaSet")) == (2 if history else 1))
        ns.record("checked", response, acceptance={"checks": [{"name": "smoke"}]})
        ns.wait_phase("checked", "Progressing", "OldPodsTerminating")
    ns.wait_phase("checked", "Verifying")


def test_stale_counters_of_a_held_controller_are_no_success(ns, cluster):
    ns.deployment(replicas=3, wait=True)
    ns.deployment("other", wait=True)
    with cluster.controllers_held():
        ns.release("bad", "web", "green-nopull", stallSeconds=3)
        ns.release("good", "other", "green")
        for name in ("bad", "good"):
            assert "revision" not in ns.wait_record(name, lambda status: status["binding"])["status"]["binding"]
    assert ns.wait_phase("good", "Succeeded")["status"]["binding"]["revision"] == 2
    wait_revision(ns, "bad", 2)
    ns.wait_phase("bad", "Stalled")


def test_a_release_that_never_got_a_revision_does_not_take_the_next_ones(ns, cluster):
    blue = ns.deployment(wait=True)
    with cluster.controllers_held():
        ns.release("green", "web", "green")
        ns.record("number", "web", intent={"revision": 2}, target={"uid": blue["metadata"]["uid"]})
        ns.wait_phase("number", "Progressing")
        ns.release("amber", "web", "amber")
    # As it wakes, the controller may still act on green before it reads of amber.
    revision = ns.wait_phase("amber", "Succeeded")["status"]["binding"]["revision"]
    assert revision == len(ns.items("ReplicaSet"))
    ns.wait_phase("green", "Superseded")
    ns.wait_phase("number", "Superseded")


@pytest.mark.parametrize("replicas", [5, 1])
def test_scaling_during_a_rollout_is_the_same_attempt(ns, replicas):
    ns.deployment(wait=True)
    with ns.held("green"):
        ns.release("green", "web", "green")
        wait_revision(ns, "green", 2)
        ns.scale("web", replicas)
    status = ns.wait_phase("green", "Succeeded")["status"]
    assert (status["binding"]["revision"], status["replicas"]["available"]) == (2, replicas)


def test_scaling_a_stuck_rollout_to_zero_does_not_complete_it(ns):
    ns.deployment(wait=True)
    ns.release("green", "web", "green-nopull", stallSeconds=2)
    wait_pod(ns, "green-nopull")
    ns.wait_rolled_out(ns.scale("web", 0))
    ns.wait_phase("green", "Inconclusive", "NoReplicas")
    ns.scale("web", 2)
    ns.wait_phase("green", "Stalled", "NoProgress")


def test_a_later_scale_up_neither_reopens_a_success_nor_is_claimed_by_it(ns):
    response = ns.deployment()
    ns.record("two", response)
    ns.record("five", response, minAvailableReplicas=5)
    ns.wait_phase("two", "Succeeded")
    ns.wait_phase("five", "Inconclusive", "TooFewReplicas")
    ns.scale("web", 5)

    assert ns.wait_phase("five", "Succeeded")["status"]["replicas"]["available"] == 5
    two = ns.get_record("two")
    assert (two["status"]["replicas"]["available"], held(two, "Current")) == (2, "True")


def test_deleted_during_a_rollout(ns):
    ns.deployment(wait=True)
    ns.release("green", "web", "green-nopull")
    wait_revision(ns, "green", 2)
    ns.delete("web")
    ns.wait_phase("green", "TargetLost", "Deleted")


def test_orphaned_replica_sets_under_a_new_deployment_are_not_the_bound_release(ns):
    ns.deployment(wait=True)
    with ns.held("green"):
        ns.release("green", "web", "green")
        bound = wait_revision(ns, "green", 2)["status"]["binding"]
        ns.delete("web", orphan=True)
        ns.record("adopted", ns.deployment(image="green"))
    assert ns.wait_phase("adopted", "Succeeded")["status"]["binding"]["revisionUid"] == bound["revisionUid"]
    ns.wait_phase("green", "TargetLost")


def test_a_quantity_spelled_differently_is_the_same_revision(ns):
    def memory(amount):
        return {"resources": {"requests": {"memory": amount}}}

    ns.deployment(container=memory("1Mi"), wait=True)
    ns.record(
        "r", ns.patch("web", {"spec": {"template": {"spec": {"containers": [{"name": "app", **memory("1048576")}]}}}})
    )
    assert ns.wait_phase("r", "Succeeded")["status"]["binding"]["revision"] == 1


def test_settling_starts_again_after_a_restart(ns):
    ns.record("r", ns.deployment(), settleSeconds=3600)
    first = ns.wait_phase("r", "Progressing", "Settling")["status"]["clocks"]["settling"]
    ns.restart_container(ns.pods()[0])
    second = ns.wait_record("r", lambda status: status["clocks"]["settling"]["restarts"] == 1)["status"]["clocks"]
    assert second["settling"]["startTime"] != first["startTime"]
    consistently(lambda: ns.status("r")["phase"] == "Progressing", seconds=0.3)
    ns.patch_record("r", {"spec": {"settleSeconds": 1}})
    ns.wait_phase("r", "Succeeded")
