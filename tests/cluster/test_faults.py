"""One fault at a time: the operator says that it is blind, invents nothing, and catches up by itself."""

import contextlib
import signal
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from release_observer.kube.client import PAGE_SIZE
from release_observer.kube.resources import RECORDS
from tests.harness.chaos.rig import WATCHED, RotatingToken, faulty_rig
from tests.harness.namespace import RECORD
from tests.harness.verdicts import phases
from tests.harness.waiting import consistently, eventually

OBSERVED = {"relobs.dev/observe": "true"}


@pytest.fixture(scope="module")
def shared_rig(cluster, session_operator):
    session_operator.kill()
    with faulty_rig(cluster) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.operator.start()
    pid, logged = shared_rig.operator.process.pid, len(shared_rig.operator.log())
    yield shared_rig
    shared_rig.wait_ready()
    assert shared_rig.operator.process.pid == pid
    assert "traceback" not in shared_rig.operator.log()[logged:].lower()


def begin_release(ns):
    ns.deployment("web", "blue", 1, wait=True)
    ns.hold("green")
    ns.release("green", "web", "green")
    ns.wait_record("green", lambda status: status["replicas"]["updated"] == 1, "a new Pod")


def finish_release(ns):
    ns.unhold()
    ns.wait_rolled_out("web")
    # From here on, what the operator last saw is a stall. Only the cluster can tell it otherwise.
    ns.patch_record("green", {"spec": {"stallSeconds": 1}})


def assert_succeeded_without_a_stall(ns):
    assert phases(ns.wait_phase("green", "Succeeded")) == ["Progressing", "Succeeded"]


def is_workload_watch(request):
    return request.is_watch and "releaseobservations" not in request.path


def cached(rig):
    families = text_string_to_metric_families(rig.operator.get("/metrics")[1])
    samples = (sample for family in families if family.name == "relobs_cache_objects" for sample in family.samples)
    return Counter({sample.labels["resource"]: sample.value for sample in samples})


def assert_cache_is_the_cluster(rig):
    def agree():
        counts = cached(rig)
        for kind in ("Deployment", "ReplicaSet", RECORD):
            assert counts[f"{kind.lower()}s"] == len(rig.cluster.api.items(kind)), kind
        return True

    eventually(agree, "the cache to hold what the cluster does")


def test_a_hung_connection_makes_it_unready_and_invents_no_stall(rig, ns):
    begin_release(ns)
    with rig.proxy.hanging():
        finish_release(ns)
        rig.wait_unready()
        assert ns.status("green")["phase"] == "Progressing"
    assert_succeeded_without_a_stall(ns)


def test_a_stall_is_checked_against_the_cluster_before_a_hung_watch_is_noticed(rig, ns):
    begin_release(ns)
    with rig.proxy.hanging(is_workload_watch):
        finish_release(ns)
        assert_succeeded_without_a_stall(ns)


def test_a_stall_is_not_put_down_to_a_node_that_is_back(rig, cluster, ns):
    def blamed(status):
        return any(blocker["kind"] == "NodeNotReady" and blocker["active"] for blocker in status.get("blockers", ()))

    with cluster.extra_node("flaky", {"flaky": "true"}), contextlib.ExitStack() as later:
        ns.deployment("web", "blue", 1, pod={"nodeSelector": {"flaky": "true"}}, wait=True)
        ns.hold("green")
        ns.release("green", "web", "green")
        ns.wait_record("green", lambda status: status["replicas"]["updated"] == 1, "a new Pod")
        with cluster.node_dead("flaky"):
            ns.wait_record("green", blamed, "the dead node")
            later.enter_context(rig.proxy.hanging(lambda request: request.is_watch and request.path.endswith("/nodes")))
        ns.patch_record("green", {"spec": {"stallSeconds": 1}})
        assert not blamed(ns.wait_phase("green", "Stalled")["status"])
        generation = ns.patch_record("green", {"spec": {"stallSeconds": 2}})["metadata"]["generation"]
        judged = ns.wait_record("green", lambda status: status["observedGeneration"] == generation, "another pass")
        assert not blamed(judged["status"])


@pytest.mark.parametrize("code", [429, 500, 503])
def test_refused_requests_are_retried(rig, ns, code):
    begin_release(ns)
    with rig.refusing(code):
        finish_release(ns)
        rig.wait_unready()
    assert_succeeded_without_a_stall(ns)


def test_a_revoked_permission_is_named_and_its_return_is_noticed(rig, ns):
    begin_release(ns)
    with rig.permission_revoked("pods"):
        rig.wait_unready()
        finish_release(ns)
        assert "pods" in rig.operator.get("/readyz")[1]
        # The Deployment's own word is not enough for a success, nor the stale Pods for a stall.
        consistently(lambda: ns.status("green")["phase"] == "Progressing", seconds=2)
    assert_succeeded_without_a_stall(ns)


def test_a_rollout_that_finished_during_an_interrupted_watch_needs_no_further_event(rig, ns):
    """As in helm/helm#31824, where a finished rollout stayed in progress for minutes."""
    begin_release(ns)
    with rig.proxy.dropping(lambda request: request.is_watch):
        ns.unhold()
        ns.wait_rolled_out("web")
        eventually(lambda: not ns.pods("web", "blue"), "the last event")
        rig.wait_unready()
    assert_succeeded_without_a_stall(ns)


def test_a_404_from_something_other_than_the_api_server_is_not_a_deletion(rig, ns):
    web = ns.deployment("web", "blue", 1, wait=True)
    with rig.proxy.answering(404, lambda request: request.path.endswith("/deployments/web")):
        ns.record("blue", web)
        eventually(lambda: sum(r.fault == "answer" and ns.name in r.path for r in rig.proxy.requests) > 1, "a retry")
    ns.wait_phase("blue", "Succeeded")


def test_a_write_whose_answer_is_lost_is_not_made_twice(rig, cluster):
    with cluster.namespace(labels=OBSERVED) as ns:
        with rig.proxy.losing_answers(lambda request: request.method != "GET"):
            ns.deployment("web", "blue", 1, wait=True)
            [record] = eventually(ns.records, "an automatic record")
            ns.wait_phase(record["metadata"]["name"], "Succeeded")
        consistently(lambda: len(ns.records()) == 1)


def test_releases_of_a_workload_that_is_deleted_before_they_are_recorded_are_recorded_once(rig, cluster):
    def verdicts():
        return sorted(
            (record["spec"]["intent"]["generation"], record["status"].get("phase")) for record in ns.records()
        )

    def is_live_read(request):
        return request.method == "GET" and request.path.endswith(f"/{ns.name}/deployments/web")

    with cluster.namespace(labels=OBSERVED) as ns:
        ns.deployment("web", "blue", 1)
        eventually(lambda: verdicts() == [(1, "Succeeded")], "blue's record")
        with rig.proxy.hanging(is_live_read):
            ns.set_image("web", "green-nopull")
            ns.set_image("web", "amber-nopull")
            ns.delete("web")
        eventually(lambda: verdicts() == [(1, "Succeeded"), (2, "TargetLost"), (3, "TargetLost")], "all three records")
        ns.kubectl("delete", "releaseobservations", "--all")
        consistently(lambda: not ns.records())


def test_a_verdict_in_flight_never_lands_on_a_new_record_of_the_same_name(rig, ns):
    web = ns.deployment("web", "blue", 1, wait=True)
    with rig.status_write_held("/release/status") as held_record:
        ns.record("release", web)
        assert held_record() == (ns.name, "release")
        ns.api.delete(RECORD, "release", ns.name)
        ns.record("release", "web", image="green")
    assert phases(ns.wait_phase("release", "Pending", "IntentNotApplied")) == ["Pending"]
    assert_cache_is_the_cluster(rig)


def test_a_namespace_that_is_being_deleted_disturbs_no_other(rig, cluster, ns):
    def refused():
        return [request for request in rig.proxy.requests if doomed.name in request.path and request.status == 403]

    with cluster.namespace(labels=OBSERVED) as doomed:
        # The creation is held until the namespace is terminating, and so takes no new objects.
        with rig.proxy.hanging(lambda request: request.method == "POST" and doomed.name in request.path):
            doomed.deployment("web", "blue", 1)
            eventually(lambda: any(r.fault == "hang" and doomed.name in r.path for r in rig.proxy.requests), "a write")
            cluster.api.delete("Namespace", doomed.name)
            probe = ("create", "configmap", "probe", "--dry-run=server")
            eventually(lambda: "being terminated" in doomed.kubectl(*probe, check=False).stderr, "admission to know")
        eventually(refused, "a refused automatic record")
        ns.record("blue", ns.deployment("web", "blue", 1))
        ns.wait_phase("blue", "Succeeded")
        assert rig.operator.ready()
    assert_cache_is_the_cluster(rig)


@pytest.mark.parametrize("plural", ["releaseobservations", "pods"])
@pytest.mark.parametrize("told", ["in the stream", "as the status of the answer"])
def test_one_expired_watch_restarts_no_other(rig, plural, told):
    def is_its_watch(request):
        return request.is_watch and request.path.endswith(plural)

    def listed():
        return {request.path for request in rig.proxy.requests if "limit" in request.query} & paths

    paths = {resource.path() for resource in WATCHED}
    (path,) = (path for path in paths if path.endswith(plural))
    rig.proxy.requests.clear()
    with contextlib.ExitStack() as stack:
        with rig.proxy.dropping(is_its_watch):
            if told == "in the stream":
                rig.proxy.expiring = frozenset({path})
            else:
                stack.enter_context(rig.proxy.answering(410, is_its_watch))
        eventually(listed, "a new list")
    eventually(lambda: not list(filter(is_its_watch, rig.proxy.requests))[-1].fault, "a watch that is not refused")
    rig.wait_ready()
    assert listed() == {path}


def test_records_are_watched_while_their_list_is_still_being_read(rig, ns):
    """A watch that began after the last page would have expired, on a cluster whose lists outlast its history."""

    def is_later_page(request):
        return "continue" in request.query and request.path == RECORDS.path()

    with rig.proxy.hanging(is_later_page):
        with rig.proxy.dropping(lambda request: request.path == RECORDS.path()):
            for number in range(PAGE_SIZE + 1):
                ns.record(f"old-{number}", image="blue", decision={"action": "Abandon"})
            rig.proxy.expiring = frozenset({RECORDS.path()})
        eventually(lambda: any(map(is_later_page, rig.proxy.requests)), "the second page")
        ns.record("newest", image="blue")
        eventually(lambda: cached(rig)["releaseobservations"] > PAGE_SIZE, "the watch to deliver")
        assert not rig.operator.ready()
    ns.wait_phase("newest", "Pending")
    assert_cache_is_the_cluster(rig)


def test_an_automatic_release_lists_neither_pods_nor_records(rig, cluster):
    def phases_so_far():
        return [record["status"].get("phase") for record in ns.records()]

    with cluster.namespace(labels=OBSERVED) as ns:
        ns.deployment("web", "blue", 1)
        eventually(lambda: phases_so_far() == ["Succeeded"], "blue's record")
        rig.proxy.requests.clear()
        ns.set_image("web", "green-slow1")
        eventually(lambda: phases_so_far() == ["Succeeded"] * 2, "green's record")
        lists = {request.path.rpartition("/")[2] for request in rig.proxy.requests if "labelSelector" in request.query}
    assert not lists & {"pods", "releaseobservations"}


def test_a_rotated_token_is_picked_up_from_a_file_and_from_an_exec_plugin(rig, cluster, ns):
    from_plugin = RotatingToken(cluster, exec_plugin=True)
    web = ns.deployment("web", "blue", 1, wait=True)
    with cluster.new_operator(kubeconfig=from_plugin.kubeconfig()) as second:
        for is_revoked in [rig.token.rotate(), from_plugin.rotate()]:
            eventually(is_revoked, "the old token to be refused")
        for name, frozen in (("by-file", second), ("by-plugin", rig.operator)):
            frozen.process.send(signal.SIGSTOP)
            try:
                ns.record(name, web)
                ns.wait_phase(name, "Succeeded")
            finally:
                frozen.process.send(signal.SIGCONT)
        eventually(second.ready)


def test_etcd_restarts(rig, cluster, ns):
    begin_release(ns)
    cluster.plane.restart_etcd()
    finish_release_after_restart(ns)


def test_the_api_server_restarts(rig, cluster, ns):
    begin_release(ns)
    cluster.plane.apiserver.kill()
    try:
        rig.wait_unready()
    finally:
        cluster.plane.start_apiserver()
    finish_release_after_restart(ns)


def finish_release_after_restart(ns):
    eventually(lambda: ns.unhold() or True, "a write to be taken")
    assert_succeeded_without_a_stall(ns)


def test_deletions_missed_by_an_expired_watch_are_swept_after_the_new_list(rig, cluster, ns):
    begin_release(ns)
    ns.record("unwanted", "other", image="blue")
    ns.wait_phase("unwanted", "Pending")
    with rig.proxy.dropping():
        ns.api.delete(RECORD, "unwanted", ns.name)
        ns.delete("web")
        eventually(lambda: not ns.items("ReplicaSet") and not ns.pods(), "the garbage collector")
        # A new API server knows nothing of the versions before its start.
        cluster.plane.restart_apiserver()
        rig.proxy.requests.clear()
    ns.wait_phase("green", "TargetLost", "Deleted")
    eventually(lambda: any(r.path == "/apis/apps/v1/deployments" and not r.is_watch for r in rig.proxy.requests))
    assert_cache_is_the_cluster(rig)
    assert 'name="unwanted"' not in rig.operator.get("/metrics")[1]
