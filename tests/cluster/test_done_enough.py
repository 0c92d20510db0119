"""maxUnreachable, followRestarts, and options from annotations."""

import pytest

from release_observer.kube.client import ApiError
from tests.harness.verdicts import SELF_REPAIRING, every_kind, wait_revision
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")


def test_success_leaves_out_a_dead_node_only_if_the_record_allows_it(ns, cluster):
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    # A dead node takes up one of maxUnavailable, so with the default of 1 the controller would replace no Pod at all.
    in_twos = {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}}
    with cluster.extra_node("doomed"):
        ns.daemonset("plain", spec=in_twos, wait=True)
        ns.daemonset("tolerant", pod=tolerant, spec=in_twos, wait=True)
        with cluster.node_dead("doomed"):
            for workload in ("plain", "tolerant"):
                written = ns.set_image(workload, "green")
                for record, allowed in {"none": None, "one": 1, "quarter": "25%", "fifth": "20%"}.items():
                    ns.record(f"{workload}-{record}", written, maxUnreachable=allowed)
            for workload in ("plain", "tolerant"):
                for record in ("one", "quarter"):
                    status = ns.wait_phase(f"{workload}-{record}", "Succeeded", "RolledOutExceptUnreachable")["status"]
                    assert "(doomed)" in status["message"]
                    assert status["replicas"]["available"] == 3
            for record in ("tolerant-none", "tolerant-fifth"):
                waiting = ns.wait_record(record, lambda status: "max-unreachable" in status["message"])
                assert waiting["status"]["phase"] == "Progressing"
            # Without the toleration, the controller itself stops counting the node.
            ns.wait_phase("plain-none", "Succeeded", "RolledOut")
        ns.wait_phase("tolerant-none", "Succeeded", "RolledOut")


@pytest.mark.parametrize("value", [-1, "101%", "2", "many"])
def test_the_api_server_refuses_an_unreadable_max_unreachable(ns, value):
    with pytest.raises(ApiError, match=r"spec\.maxUnreachable"):
        ns.record("blue", "web", "blue", maxUnreachable=value)


@pytest.mark.parametrize(
    ("before", "after"), [(None, {"commit": "a"}), ({"commit": "a"}, {"commit": "b"}), ({"commit": "a"}, None)]
)
def test_the_source_cannot_be_added_changed_or_removed(ns, before, after):
    ns.record("blue", "web", "blue", source=before)
    with pytest.raises(ApiError, match=r"spec\.source is immutable"):
        ns.patch_record("blue", {"spec": {"source": after}})


@every_kind
def test_a_restart_continues_only_a_record_that_follows_restarts(ns, kind):
    ns.workload(kind, spec=SELF_REPAIRING.get(kind), wait=True)
    ns.hold("green")
    written = ns.set_image("web", "green")
    ns.record("pinned", written, followRestarts=True)
    ns.record("images", written, "green", followRestarts=True)
    ns.record("plain", written)
    for record in ("pinned", "images", "plain"):
        wait_revision(ns, record, 2)
    ns.kubectl("rollout", "restart", f"{kind}/web")
    message = ns.wait_phase("plain", "Superseded")["status"]["message"]
    for word in ("kubectl.kubernetes.io/restartedAt", "kubectl-rollout", "--follow-restarts"):
        assert word in message
    wait_revision(ns, "pinned", 3)
    ns.record("late", written, followRestarts=True)
    wait_revision(ns, "late", 3)
    ns.unhold()
    for pod in ns.pods("web", "green") if kind == "StatefulSet" else ():
        ns.api.delete("Pod", pod["metadata"]["name"], ns.name)
    for record in ("pinned", "images", "late"):
        binding = ns.wait_phase(record, "Succeeded")["status"]["binding"]
        assert (binding["revision"], binding["restartsFollowed"]) == (3, 1)


def test_an_automatic_record_takes_its_options_from_annotations_and_follows_a_reloader(cluster):
    inherited = {"relobs.dev/timeout-seconds": "10m", "relobs.dev/follow-restarts": "true", "relobs.dev/owner": "all"}
    own = {"relobs.dev/owner": "shop", "relobs.dev/stal-seconds": "90"}
    with cluster.namespace(labels={"relobs.dev/observe": "True"}, annotations=inherited) as ns:
        ns.hold("blue")
        ns.deployment(metadata={"annotations": own})
        name = eventually(ns.records, "a record")[0]["metadata"]["name"]
        record = wait_revision(ns, name, 1)
        assert (record["spec"]["timeoutSeconds"], record["spec"]["owner"]) == (600, "shop")
        assert "did you mean relobs.dev/stall-seconds?" in record["status"]["message"]

        stamp = [{"name": "app", "env": [{"name": "STAKATER_WEB_CONFIGMAP", "value": "abc"}]}]
        ns.patch("web", {"spec": {"template": {"spec": {"containers": stamp}}}})
        wait_revision(ns, name, 2)
        ns.unhold()
        ns.wait_phase(name, "Succeeded")
        ns.set_image("web", "green")
        second = eventually(lambda: ns.records(labels="relobs.dev/attempt=2"), "the next record")[0]
        assert second["spec"]["intent"]["images"][0]["image"] == ns.image("green")
