"""`wait --commit` and `--image` beside the real Argo CD and Flux, for a pipeline that only pushes."""

import pytest

from tests.harness.commands import Commands
from tests.harness.gitops.flux import NAMESPACE, HelmRelease, Kustomization
from tests.harness.namespace import merged
from tests.harness.waiting import consistently, eventually

TOOLS = ["argocd", "kustomization", "helmrelease"]
QUICK = {"metadata": {"annotations": {"relobs.dev/stall-seconds": "3"}}}


@pytest.fixture
def reading_operator(cluster, no_operator):
    with cluster.new_operator("--gitops-source", kubeconfig=cluster.kubeconfig) as operator:
        yield operator


def commit(app, files):
    """Without the sync, which `app.sync()` starts."""
    app.commit = app.repository.commit({f"{app.folder}/{name}.yaml": body for name, body in files.items()})
    return app.commit


@pytest.mark.parametrize("records", ["automatic", "none"])
@pytest.mark.parametrize("app", TOOLS, indirect=True)
def test_a_commit_gets_its_own_answer_and_never_that_of_the_one_before(request, ns, app, tmp_path, records):
    if records == "automatic":
        ns.kubectl("label", "namespace", ns.name, "relobs.dev/observe=true")
    request.getfixturevalue("reading_operator" if records == "automatic" else "no_operator")
    app.spec = {} if app.shows_messages else {"timeout": "25s"}
    relobs = Commands(ns)

    def answer(files, code, *flags):
        """The wait begins before the tool has heard of the commit."""
        pushed = commit(app, files)
        with relobs.started(tmp_path, "wait", "--commit", pushed[:8], "--timeout", "100s", *flags) as waiting:
            waiting.says("has appeared")
            consistently(lambda: waiting.process.poll() is None, "the wait to go on", seconds=2)
            app.sync()
            waiting.process.wait(110)
            return pushed, waiting.finish(code).out

    first, text = answer({"web": app.workload("blue"), "api": app.workload("blue", "api")}, 0)
    assert "2 Succeeded" in text
    assert "taken as whole" not in text
    # With no record, nothing ties a workload to the commit until Helm has given up.
    unseen = isinstance(app, HelmRelease) and records == "none"
    _, text = answer({"web": merged(app.workload("green-nopull"), {} if unseen else QUICK)}, 14 if unseen else 3)
    assert "ImagePull" in text
    assert "--timeout" not in text
    app.result()
    relobs("wait", "--commit", first, "--timeout", "5s", code=4)

    good, _ = answer({"web": app.workload("amber")}, 0)
    assert relobs("wait", "--image", ns.image("amber"), "--timeout", "30s").code == 0
    assert {each["name"] for each in relobs("status", "--commit", good, "-o", "json").json["workloads"]} == {
        "api",
        "web",
    }
    assert "No workload runs" in relobs("status", "--commit", "0" * 40).out
    unknown = relobs("wait", "--commit", "0" * 40, "--timeout", "0", code=8).out
    assert f"is at commit {good[:12]}" in unknown

    # A commit that changes nothing is judged by what stands.
    nothing, _ = answer({}, 0)
    ns.behave(ns.pods("api")[0], "crash")
    eventually(
        lambda: relobs("wait", "--commit", nothing, "--timeout", "20s", "--fail-fast=1s", code=None).code in (3, 15, 16)
    )
    ns.set_image("api", "by-hand")
    assert "has set another image" in relobs("wait", "--commit", nothing, "--timeout", "20s", code=4).out


@pytest.mark.parametrize("app", ["argocd"], indirect=True)
def test_argo_cds_first_wave_is_no_answer(reading_operator, ns, app, tmp_path):
    ns.kubectl("label", "namespace", ns.name, "relobs.dev/observe=true")

    def in_wave(number, body):
        return merged(body, {"metadata": {"annotations": {"argocd.argoproj.io/sync-wave": str(number)}}})

    # A claim that nothing binds keeps Argo CD between the waves, with every workload so far succeeded.
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}}
    between = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "between"}, "spec": claim}
    late = in_wave(2, merged(app.workload("green-nopull", "api"), QUICK))
    app.push({"web": app.workload("green"), "between": in_wave(1, between), "api": late})
    with Commands(ns).started(tmp_path, "wait", "--commit", app.commit) as waiting:
        (record,) = eventually(ns.records, "the first wave's record")
        ns.wait_phase(record["metadata"]["name"], "Succeeded")
        consistently(lambda: waiting.process.poll() is None and not ns.find("Deployment", "api"), seconds=8)
        volume = claim | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/nowhere"}, "resources": None}
        volume["claimRef"] = {"namespace": ns.name, "name": "between"}
        ns.api.create({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": ns.name}, "spec": volume})
        text = waiting.finish(3).out
    assert "Deployment/api" in text
    assert "ImagePull" in text


@pytest.mark.parametrize("app", ["kustomization"], indirect=True)
def test_fluxs_first_kustomization_is_no_answer_while_one_depends_on_it(no_operator, ns, app, tmp_path):
    spec = Kustomization._manifest(app)["spec"] | {
        "path": "later",
        "dependsOn": [{"name": app.name}, {"name": "absent"}],
    }
    later = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "spec": spec}
    ns.api.create(later | {"metadata": {"name": f"{app.name}-later", "namespace": NAMESPACE}})
    app.repository.commit({"later/api.yaml": merged(app.workload("green-nopull", "api"), QUICK)})
    try:
        assert app.release({"web": app.workload("green")}).passed
        with Commands(ns).started(tmp_path, "wait", "--commit", app.commit) as waiting:
            waiting.says("-later has not got to it")
            waiting.says("Succeeded so far: 1 workload")
            consistently(lambda: waiting.process.poll() is None, seconds=7)
            ns.api.patch("Kustomization", f"{app.name}-later", {"spec": {"dependsOn": [{"name": app.name}]}}, NAMESPACE)
            assert "ImagePull" in waiting.finish(3).out
    finally:
        ns.api.delete("Kustomization", f"{app.name}-later", NAMESPACE)


@pytest.mark.parametrize("app", ["argocd", "kustomization"], indirect=True)
def test_a_commit_that_the_api_server_refuses_fails_with_the_tools_words(no_operator, ns, app):
    assert app.release({"web": app.workload("blue")}).passed
    app.push({"web": app.workload("green", spec={"minReadySeconds": -1})})
    assert "minReadySeconds" in Commands(ns)("wait", "--commit", app.commit, "--timeout", "60s", code=14).out


@pytest.mark.parametrize("app", ["argocd", "kustomization"], indirect=True)
def test_beside_a_gate_the_answer_has_its_cause(operator, ns, app):
    def answer(files, code):
        app.push(files)
        return Commands(ns)("wait", "--commit", app.commit, "--timeout", "90s", code=code).out

    answer({"web": app.workload("blue"), "gate": app.gate()}, 0)
    spec = {"selector": {"app": "wbe"}, "ports": [{"port": 80}]}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "labels": app.labels}, "spec": spec}
    assert "Service/web" in answer({"service": service}, 14)


@pytest.mark.parametrize("app", TOOLS, indirect=True)
def test_with_no_gate_a_commit_fails_by_its_service_and_the_one_that_mends_it_does_not_pass_for_it(
    no_operator, ns, app, tmp_path
):
    web, relobs = app.workload("blue"), Commands(ns)

    def service(selector, name="web"):
        spec = {"selector": selector, "ports": [{"port": 80}]}
        return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}

    ns.create(service({"app": "wbe"}, "web-svc"))
    app.push({"web": web, "service": service({"app": "wbe"})})
    text = relobs("wait", "--commit", app.commit, "--timeout", "90s", code=3).out
    assert "Service/web" in text
    assert "matches no Pod" in text
    assert "web-svc" not in text

    app.push({"service": merged(service({"app": "wbe"}), {"metadata": {"labels": {"try": "again"}}})})
    with relobs.started(tmp_path, "wait", "--commit", app.commit, "--timeout", "90s") as waiting:
        waiting.says("matches no Pod")
        app.push({"service": service(web["spec"]["selector"]["matchLabels"])})
        # It is 3 if the tool takes longer than the Service's grace.
        assert waiting.finish(None).code in (3, 4)
    relobs("wait", "--commit", app.commit, "--timeout", "90s")
