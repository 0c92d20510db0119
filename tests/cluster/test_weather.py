"""Evictions, scaling, nodes, clocks, admission and slow Pods are not the release."""

import itertools
from contextlib import contextmanager

import pytest

from tests.harness.verdicts import held, phases, wait_older_than, wait_pod
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

DIGEST = "sha256:" + "1" * 64


def name(body):
    return body["metadata"]["name"]


@contextmanager
def node_clocks(cluster, seconds):
    try:
        for node in cluster.nodes():
            cluster.sandbox.skew_clock(node, seconds)
        yield
    finally:
        for node in cluster.nodes():
            cluster.sandbox.skew_clock(node, 0)


def test_a_slow_node_clock_neither_ages_a_new_rollout_nor_shortens_its_settle_time(ns, cluster):
    with node_clocks(cluster, -30):
        ns.record("blue", ns.statefulset(wait=True), "blue", settleSeconds=2, acceptExisting=True)
        status = ns.wait_phase("blue", "Succeeded", "RolledOut")["status"]
    assert "Settling" in [entry["reason"] for entry in status["timeline"]]


def test_an_old_rollout_stays_old_when_a_pod_returns_or_a_nodes_clock_is_fast(ns, cluster):
    kinds = {"deploy": "Deployment", "sts": "StatefulSet", "ds": "DaemonSet"}
    with node_clocks(cluster, 300):
        for workload, kind in kinds.items():
            ns.workload(kind, workload)
        for workload in kinds:
            ns.wait_rolled_out(workload)
    wait_older_than(ns.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "now"}}), 7)

    for workload in kinds:
        ns.record(f"{workload}-calm", workload, "blue")
        ns.wait_phase(f"{workload}-calm", "Pending", "AmbiguousIntent")
        pod = ns.pods(workload)[0]
        cluster.sandbox.evict(ns.name, name(pod))
        eventually(lambda: pod["metadata"]["uid"] not in str(ns.pods(workload)), "the Pod to go")  # noqa: B023
        ns.record(workload, workload, "blue")
        ns.record(f"{workload}-pinned", workload)
    for workload in kinds:
        ns.wait_phase(f"{workload}-pinned", "Succeeded", "AlreadyRolledOut")
        ns.wait_phase(workload, "Pending", "AmbiguousIntent")
        ns.annotate_template(workload, {"config": "2"})
    for workload in kinds:
        assert ns.wait_phase(workload, "Succeeded", "RolledOut")["status"]["binding"]["revision"] == 2


def test_a_rollback_that_is_over_before_its_record_is_made_is_still_new(ns):
    workloads = [ns.daemonset("ds"), ns.deployment("recreate", spec={"strategy": {"type": "Recreate"}})]
    for workload in workloads:
        ns.wait_rolled_out(ns.set_image(ns.wait_rolled_out(workload), "green"))
    wait_older_than(ns.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "now"}}), 7)
    for workload in workloads:
        ns.record(name(workload), ns.wait_rolled_out(ns.set_image(workload, "blue")))
        assert ns.wait_phase(name(workload), "Succeeded", "RolledOut")["status"]["binding"]["revision"] == 3


def test_a_resolved_tag_is_the_release_and_another_teams_image_is_not(ns):
    def rewrite(image):
        ns.api.patch("Pod", pod, {"spec": {"containers": [{"name": "app", "image": image}]}}, ns.name, strategic=True)

    ns.hold("web-*")
    ns.record("blue", ns.deployment(replicas=1), "blue")
    pod = name(wait_pod(ns, "blue"))
    rewrite("other.example/another-team/app:blue")
    ns.wait_phase("blue", "Inconclusive", "ArtifactMismatch")
    rewrite(f"mirror.example/app@{DIGEST}")
    ns.unhold()
    assert held(ns.wait_phase("blue", "Succeeded"), "ArtifactVerified") == "True"


def test_time_that_the_template_grants_is_no_stall(ns):
    probe = {"startupProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 2, "failureThreshold": 30}}
    ns.statefulset("db", "blue-stop6", 1, pod={"terminationGracePeriodSeconds": 60}, wait=True)
    ns.record("start", ns.deployment("web", "slow8", 1, container=probe, spec={"progressDeadlineSeconds": 1}))
    ns.release("stop", "db", "green", stallSeconds=3)
    ns.wait_record("stop", lambda status: "waits for Pod db-0 to stop, which its template allows" in status["message"])
    eventually(lambda: "ProgressDeadlineExceeded" in str(ns.live("web")["status"]), "the controller to give up")
    for record in ("start", "stop"):
        done = ns.wait_phase(record, "Succeeded")
        assert (phases(done), done["status"].get("blockers")) == (["Progressing", "Succeeded"], None)


def test_a_rerun_waits_for_a_mended_release_and_fails_at_once_for_a_broken_one(ns):
    ns.record("first", ns.deployment(image="nopull", replicas=1))
    ns.expire_deadline("web")
    ns.wait_phase("first", "Stalled", "ProgressDeadlineExceeded")
    wait_older_than(ns.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "now"}}), 1)
    ns.record("broken", stallSeconds=60)
    assert phases(ns.wait_phase("broken", "Stalled", "ProgressDeadlineExceeded")) == ["Stalled"]

    pod = wait_pod(ns, "nopull")
    ns.behave(pod, "slow600")
    eventually(lambda: "running" in str(ns.get("Pod", name(pod))["status"]["containerStatuses"][0]["state"]))
    ns.wait_record("broken", lambda status: not any(blocker["active"] for blocker in status["blockers"]))
    ns.record("mended", stallSeconds=60)
    ns.wait_phase("mended", "Progressing")
    ns.behave(pod, "slow1")
    assert phases(ns.wait_phase("mended", "Succeeded")) == ["Progressing", "Succeeded"]


def test_a_daemonset_does_not_wait_for_nodes_that_keep_joining(ns, cluster):
    joined = []

    def join_until_it_succeeds():
        # Each node's Pod needs four seconds, so one is always starting.
        if len(ns.pods("web")) == 3 + len(joined):
            newest = max(ns.pods("web"), key=lambda pod: pod["metadata"]["creationTimestamp"])
            wait_older_than(newest, 1.5)
            joined.append(f"joining-{len(joined)}")
            cluster.add_node(joined[-1])
        return ns.status("blue").get("phase") == "Succeeded"

    try:
        ns.record("blue", ns.daemonset(image="slow4"))
        eventually(join_until_it_succeeds, "success")
        assert "still starting on nodes that joined since" in ns.status("blue")["message"]
    finally:
        for node in joined:
            cluster.remove_node(node)


def test_a_release_settles_while_it_is_scaled_and_evicted(ns, cluster):
    ns.record("blue", ns.deployment(image="slow1", replicas=3), settleSeconds=5)
    start = ns.wait_phase("blue", "Progressing", "Settling")["status"]["clocks"]["settling"]["startTime"]
    wait_older_than({"metadata": {"creationTimestamp": start}}, 1)
    cluster.sandbox.evict(ns.name, name(ns.pods("web")[0]))
    sizes = itertools.cycle([5, 2])

    def scale_until_it_succeeds():
        status = ns.status("blue")
        if status["phase"] == "Succeeded":
            return True
        if status["clocks"].get("settling", {}).get("startTime") != start:
            pytest.fail(f"the settle clock was disturbed: {status}")
        if status["replicas"]["updated"] == ns.live("web")["spec"]["replicas"]:
            ns.scale("web", next(sizes))
            wait_older_than(max(ns.pods("web"), key=lambda pod: pod["metadata"]["creationTimestamp"]), 1.5)
        return False

    eventually(scale_until_it_succeeds, "success")


def test_a_statefulset_succeeds_while_a_pod_that_was_scaled_away_is_stuck(ns):
    ns.statefulset(replicas=3, wait=True)
    with ns.lingering("blue"):
        ns.record("scaled", ns.scale("web", 2))
        ns.wait_phase("scaled", "Succeeded")
        assert ns.live("web")["status"]["replicas"] == 3


def test_checks_begin_although_an_old_pod_is_stuck_on_a_dead_node(ns, cluster):
    with cluster.extra_node("doomed", {"pool": "doomed"}):
        ns.deployment(replicas=1, pod={"nodeSelector": {"pool": "doomed"}}, wait=True)
        with cluster.node_dead("doomed"):
            moved = ns.patch("web", {"spec": {"template": {"spec": {"nodeSelector": None}}}})
            ns.record("moved", moved, acceptance={"checks": [{"name": "smoke"}]})
            assert ns.wait_phase("moved", "Verifying")["status"]["replicas"]["oldTerminating"] == 1
