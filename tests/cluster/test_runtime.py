"""The operator as a process: how it starts and stops, and what it leaves alone."""

import json

import pytest
import yaml

from release_observer.sandbox.processes import reserve_port
from tests.harness.cluster import simulated_cluster
from tests.harness.waiting import consistently, eventually


def one_line_error(cluster, *arguments):
    done = cluster.relobs("operator", "--listen", f"127.0.0.1:{reserve_port()}", *arguments, check=False)
    assert done.returncode == 1
    (line,) = (line for line in done.stderr.splitlines() if '"level": "info"' not in line)
    return line


def test_observed_workloads_are_not_touched(ns, operator):
    foreign = {
        "finalizers": ["kopf.zalando.org/KopfFinalizerMarker"],
        "annotations": {"kopf.zalando.org/last-handled-configuration": "{not json"},
    }
    ns.deployment(metadata=foreign, wait=True)
    try:
        ns.release("green", "web", "green")
        ns.wait_phase("green", "Succeeded")
        live = ns.live("web")
        assert live["metadata"]["finalizers"] == foreign["finalizers"]
        assert live["metadata"]["generation"] == 2
        assert {entry["manager"] for entry in live["metadata"]["managedFields"]}.isdisjoint(
            {"kopf", "release-observer"}
        )
        assert "finalizers" not in ns.get_record("green")["metadata"]
    finally:
        ns.patch("web", {"metadata": {"finalizers": None}})


def test_even_as_an_administrator_it_leaves_another_operators_finalizer(ns, cluster, no_operator):
    finalizers = ["kopf.zalando.org/KopfFinalizerMarker"]
    with cluster.new_operator(kubeconfig=cluster.kubeconfig) as operator:
        ns.record("blue", ns.deployment())
        foreign = {"finalizers": finalizers, "annotations": {"kopf.zalando.org/last-handled-configuration": "{not"}}
        ns.api.patch("ReleaseObservation", "blue", {"metadata": foreign, "spec": {"owner": "another"}}, ns.name)
        ns.wait_record("blue", lambda status: status["observedGeneration"] == 2, "the edit to be seen")
        ns.wait_phase("blue", "Succeeded")
        consistently(lambda: ns.get_record("blue")["metadata"]["finalizers"] == finalizers, seconds=0.5)
        ns.api.patch("ReleaseObservation", "blue", {"metadata": {"finalizers": None}}, ns.name)
        assert operator.get("/healthz") == (200, "ok\n")

        assert operator.stop() == 0
    entries = [json.loads(line) for line in operator.log().splitlines()]
    assert {entry["level"] for entry in entries} == {"info"}
    assert any((entry.get("record"), entry.get("phase")) == (f"{ns.name}/blue", "Succeeded") for entry in entries)
    assert entries[-1]["message"] == "stopped"


def test_a_restart_rewrites_no_record(ns, operator):
    ns.record("done", ns.deployment("done"))
    ns.record("stuck", ns.deployment("stuck", "green-nopull", 1), stallSeconds=1)
    ns.record("paused", ns.deployment("paused", spec={"paused": True}))
    ns.record("pending", "missing", image="blue")
    ns.wait_record("stuck", lambda status: status["phase"] == "Stalled" and status["summary"]["blocker"])
    for name, phase in [("done", "Succeeded"), ("paused", "Paused"), ("pending", "Pending")]:
        ns.wait_phase(name, phase)

    def is_quiet():
        before = ns.records()
        consistently(lambda: ns.records() == before, seconds=1.5)
        return before

    before = eventually(is_quiet)
    with operator.away():
        pass
    ns.record("later", "stuck")
    ns.wait_phase("later", "Progressing")
    consistently(lambda: [record for record in ns.records() if record["metadata"]["name"] != "later"] == before)


def test_a_malformed_object_does_not_stop_the_others(ns, operator):
    uid = ns.deployment(wait=True)["metadata"]["uid"]
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": uid, "controller": True}
    metadata = {"name": "junk", "ownerReferences": [owner]}
    ns.create(
        {"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata, "revision": 1, "data": {"a": 1}}
    )
    eventually(lambda: f"ignoring ControllerRevision {ns.name}/junk" in operator.log())
    ns.release("green", "web", "green")
    ns.wait_phase("green", "Succeeded")


def test_bad_credentials_get_one_line(cluster, tmp_path):
    def kubeconfig(change):
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        change(config)
        (tmp_path / "config").write_text(json.dumps(config))
        return "--kubeconfig", tmp_path / "config"

    (tmp_path / "broken").write_text("users: [{token: hunter2")
    closed = {"server": f"https://127.0.0.1:{reserve_port()}"}
    assert "no kubeconfig at" in one_line_error(cluster, "--kubeconfig", tmp_path / "absent")
    assert "hunter2" not in (line := one_line_error(cluster, "--kubeconfig", tmp_path / "broken"))
    assert "check it with `kubectl config view`" in line
    assert "has no context 'prod'" in one_line_error(cluster, "--context", "prod")
    line = one_line_error(cluster, *kubeconfig(lambda config: config["users"][0].update(user={"token": "wrong"})))
    assert "rejected the credentials" in line
    line = one_line_error(cluster, *kubeconfig(lambda config: config["clusters"][0]["cluster"].update(closed)))
    assert "no answer from the API server" in line


def test_a_missing_permission_or_a_taken_port_gets_one_line(cluster, ns, operator):
    line = one_line_error(cluster, "--kubeconfig", cluster.kubeconfig_for(ns.name, "nobody"))
    assert "missing permission cluster-wide to" in line
    assert "list/watch pods" in line
    assert "deploy/operator.yaml" in line
    assert "choose another --listen" in one_line_error(cluster, "--listen", f"127.0.0.1:{operator.port}")


@pytest.mark.timeout(600)
def test_a_missing_crd_gets_one_line():
    with simulated_cluster(crd=False, nodes=0) as bare:
        assert "CRD is not installed; run `kubectl apply -f crds/`" in one_line_error(bare)
