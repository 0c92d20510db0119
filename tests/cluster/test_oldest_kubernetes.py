"""The chart, the CRD's guards and the main verdicts on the oldest Kubernetes that the chart admits."""

import pytest
import yaml

from release_observer.kube.client import ApiError
from tests.harness.chart import CHART, NAME, RESTRICTED, operator_of
from tests.harness.cluster import simulated_cluster
from tests.harness.namespace import RECORD
from tests.harness.sets import assert_lists_are_fixed
from tests.harness.waiting import eventually

OLDEST = "1.30.3"
KINDS = ("Deployment", "StatefulSet", "DaemonSet")


@pytest.fixture(scope="module")
def cluster():
    with simulated_cluster(version=OLDEST, crd=False, nodes=2) as old, old.namespace(labels=RESTRICTED) as home:
        old.helm("install", NAME, CHART, "--namespace", home, "--set=podDisruptionBudget.enabled=true")
        deployment = home.wait_rolled_out(NAME)
        eventually(lambda: old.api.answers(old.api.path(RECORD)), "the CRD to be served")
        with operator_of(old, deployment):
            yield old


def test_this_is_the_version_that_the_chart_names(cluster):
    minor = OLDEST.rpartition(".")[0]
    assert cluster.api.request("GET", "/version")["gitVersion"].startswith(f"v{minor}.")
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["kubeVersion"] == f">={minor}.0-0"


def test_the_api_server_guards_the_intent_and_the_verdict(ns):
    ns.record("blue", ns.deployment())
    binding = ns.wait_phase("blue", "Succeeded")["status"]["binding"]
    attestation = {"check": "c", "result": "Failed", "revision": 1, "revisionUid": binding["revisionUid"]}
    ns.patch_record("blue", {"spec": {"attestations": [attestation]}})
    for patch, message in [
        ({"spec": {"intent": {"revision": 2}}}, "create a new record"),
        ({"spec": {"target": {"name": "other"}}}, "spec.target is immutable"),
        ({"spec": {"acceptance": {"checks": [{"name": "c"}]}}}, "spec.acceptance is immutable"),
        ({"spec": {"owner": None}}, "spec.owner: Required"),
        ({"spec": {"decision": {"action": "Hold"}}}, "needs an expiryTime"),
        ({"spec": {"attestations": [{**attestation, "result": "Passed"}]}}, "append-only"),
        ({"spec": {"attestations": None}}, "append-only"),
        ({"status": {"phase": "Progressing"}}, "the verdict is final"),
        ({"status": {"binding": None}}, "the verdict is final"),
        ({"status": None}, "the verdict is final"),
    ]:
        with pytest.raises(ApiError, match=message):
            ns.api.patch(RECORD, "blue", patch, ns.name, subresource="status" if "status" in patch else None)
    with pytest.raises(ApiError, match="intent needs at least one of"):
        ns.record("empty", intent={})
    assert_lists_are_fixed(ns)


def test_each_kind_succeeds_stalls_and_is_superseded(ns):
    names = {kind: kind.lower() for kind in KINDS}
    for kind, name in names.items():
        ns.record(f"{name}-blue", ns.workload(kind, name))
    for name in names.values():
        ns.wait_phase(f"{name}-blue", "Succeeded")
        ns.release(f"{name}-green", name, "green-nopull", stallSeconds=1)
    for name in names.values():
        ns.wait_phase(f"{name}-green", "Stalled")
        ns.wait_record(f"{name}-green", lambda status: status["blockers"][0]["kind"] == "ImagePull")
        ns.set_image(name, "red")
        ns.wait_phase(f"{name}-green", "Superseded")


def test_a_pause_expires_a_gate_is_named_and_a_label_gives_history(cluster):
    with cluster.namespace(labels={"relobs.dev/observe": "true"}) as ns:
        ns.deployment(wait=True)
        (automatic,) = eventually(ns.records, "an automatic record")
        ns.wait_phase(automatic["metadata"]["name"], "Succeeded")

        ns.pause("web")
        ns.release("green", "web", "green", pause={"maxSeconds": 1})
        ns.wait_phase("green", "PauseExpired")
        assert ns.relobs("wait", "green", check=False).returncode == 5

        ns.api.patch("Namespace", ns.name, {"metadata": {"labels": RESTRICTED}})
        ns.resume("web")
        ns.wait_record("green", lambda status: status["blockers"][0]["kind"] == "PodSecurity")
        ns.delete("web")
        ns.wait_phase("green", "TargetLost", "Deleted")
