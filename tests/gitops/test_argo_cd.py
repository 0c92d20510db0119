"""What the Argo CD page says of retries, waves, self-heal and the example chart."""

import pytest

from tests.harness.gitops.application import EXAMPLES, example
from tests.harness.waiting import eventually

pytestmark = pytest.mark.parametrize("app", ["argocd"], indirect=True)
APPLICATION = example("argocd/application.yaml")["spec"]


def test_the_examples_retry_judges_again_and_the_cause_can_still_be_read(operator, ns, app):
    app.operation = {"retry": APPLICATION["syncPolicy"]["retry"] | {"backoff": {"duration": "1s", "factor": 1}}}
    app.push({"web": app.workload("green-nopull"), "gate": app.gate(stallSeconds=2)})
    first = eventually(lambda: ns.find("ReleaseSet", "invoice"), "the first set")
    result = app.result()
    assert (result.passed, app.state()["retryCount"]) == (False, 2)
    assert "ImagePull" in result.message
    assert ns.get("ReleaseSet", "invoice")["metadata"]["uid"] != first["metadata"]["uid"]
    (record,) = ns.records()
    assert record["status"]["blockers"][0]["kind"] == "ImagePull"


def test_the_sync_timeout_bounds_a_pause_that_a_later_wave_waits_for(operator, ns, app):
    later = {"name": "later", "annotations": {"argocd.argoproj.io/sync-wave": "1"}}
    files = {
        "gate": app.gate(pause={"maxSeconds": 2}),
        "later": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": later},
    }
    result = app.release(files | {"web": app.workload("green", spec={"paused": True})})
    assert not result.passed
    assert "sync timeout" in result.message
    assert not ns.find("ConfigMap", "later")


def test_a_self_heal_skips_the_gate_and_leaves_the_application_healthy(operator, ns, app):
    app.spec = {"syncPolicy": {"automated": APPLICATION["syncPolicy"]["automated"]}}
    assert app.release({"web": app.workload("blue"), "gate": app.gate()}).passed
    gate = ns.get("ReleaseSet", "invoice")["metadata"]["uid"]
    drifted = ns.set_image("web", "amber")["metadata"]["generation"]
    eventually(lambda: ns.image("blue") in str(ns.live("web")["spec"]), "the heal")
    assert ns.wait_rolled_out("web")["metadata"]["generation"] > drifted

    def standing():
        status = ns.api.get("Application", app.name, "argocd")["status"]
        return status["sync"]["status"], status["health"]["status"], status["operationState"]["phase"]

    eventually(lambda: standing() == ("Synced", "Healthy", "Succeeded"), "the application to be healthy")
    assert ns.get("ReleaseSet", "invoice")["metadata"]["uid"] == gate


def test_the_example_chart_is_gated_by_its_record_and_helm_hooks_still_run(operator, ns, app):
    chart = EXAMPLES / "helm"
    files = {f"app/{path.relative_to(chart)}": path.read_text() for path in chart.rglob("*") if path.is_file()}
    hook = app.job("migrate", "blue")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install,pre-upgrade"}
    app.repository.commit(files | {"app/templates/hook.yaml": hook})
    for image, passes in (("blue", True), ("green-nopull", False)):
        values = {"image": ns.image(image), "observation": {"argocd": True, "spec": {"stallSeconds": 5}}}
        app.spec = {"source": {"helm": {"valuesObject": values}}}
        result = app.release({})
        assert result.passed is passes
    assert "ImagePull" in result.message
    assert ns.get("Job", "migrate")["status"]["succeeded"] == 1
