"""The examples other than the Helm gate, on the real API server. tests/gitops runs Flux and Argo CD themselves."""

import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from release_observer.sandbox.programs import program
from tests.harness.argocd import health
from tests.harness.cluster import ROOT
from tests.harness.linters import linter
from tests.harness.monitoring import samples
from tests.harness.sets import SET, wait_set
from tests.harness.waiting import eventually

EXAMPLES = ROOT / "examples"
# The cluster lacks their CRDs.
FOREIGN_GROUPS = ("argoproj.io", "kustomize.toolkit.fluxcd.io")


def apply(ns, manifests, *flags):
    ns.kubectl("apply", "--server-side", "--force-conflicts", "--validate=strict", *flags, "-f-", input=manifests)


def was_proved(record):
    return "settleSeconds" not in record["spec"] and "Settling" in str(record["status"]["timeline"])


def test_every_plain_manifest_is_accepted(ns):
    paths = [path for path in EXAMPLES.glob("*/*.yaml") if path.parent.name != "helm"]
    bodies = [body for path in paths for body in yaml.safe_load_all(path.read_text()) if "apiVersion" in body]
    known = [body for body in bodies if not body["apiVersion"].startswith(FOREIGN_GROUPS)]
    assert {body["kind"] for body in known} == {"ConfigMap", "Deployment", "Namespace", "ReleaseObservation", SET}
    apply(ns, yaml.safe_dump_all(known), "--dry-run=server")


def test_the_basic_record_and_the_labelled_namespaces_succeed_after_the_proof(operator, cluster):
    metadata = yaml.safe_load((EXAMPLES / "automatic/namespace.yaml").read_text())["metadata"]
    with cluster.namespace(labels=metadata["labels"], annotations=metadata["annotations"]) as ns:
        ns.use_default_proof()
        ns.kubectl("apply", "-f", EXAMPLES / "basic")
        declared = ns.wait_phase("invoice-api-2026.12.1", "Succeeded", "RolledOut")
        (automatic,) = (record for record in ns.records() if record["spec"]["origin"] == "Automatic")
        automatic = ns.wait_phase(automatic["metadata"]["name"], "Succeeded")
        assert automatic["spec"]["owner"] == "billing-release-on-call"
        assert was_proved(declared) and was_proved(automatic)


def test_the_argo_cd_hook_gives_the_health_of_each_sync(operator, ns):
    values = yaml.safe_load((EXAMPLES / "argocd/application.yaml").read_text())["spec"]["source"]["helm"]

    def sync(image, *more):
        settings = ("--set", ",".join((f"image={ns.image(image)}", "observation.spec.stallSeconds=2", *more)))
        command = ("template", "web", EXAMPLES / "helm", "-f-", *settings)
        manifests = ns.cluster.helm(*command, input=json.dumps(values["valuesObject"])).stdout
        assert "helm.sh/hook" not in manifests
        # BeforeHookCreation.
        ns.api.delete("ReleaseObservation", None, ns.name)
        apply(ns, manifests)

    sync("blue")
    assert health(ns.wait_phase("web-sync", "Succeeded"))[0] == "Healthy"
    sync("green-nopull")
    status, message = health(
        ns.wait_record("web-sync", lambda status: status["phase"] == "Stalled" and status["blockers"])
    )
    assert status == "Degraded"
    assert "ImagePull" in message
    sync("blue", "observation.spec.settleSeconds=0")
    assert ns.wait_phase("web-sync", "Succeeded")["status"]["binding"]["revision"] == 3


def flux_health(body):
    """What Flux makes of the standard conditions."""
    holding = {condition["type"] for condition in body["status"]["conditions"] if condition["status"] == "True"}
    return "failed" if "Stalled" in holding else "current" if "Ready" in holding else "in progress"


def test_the_gate_files_judge_the_workloads_that_they_select(operator, ns):
    ns.use_default_proof()
    names = ("argocd", "flux")

    def healths():
        return {(health(ns.get(SET, name))[0], flux_health(ns.get(SET, name))) for name in names}

    with ns.held("blue"):
        for name in names:
            gate = yaml.safe_load((EXAMPLES / name / "gate.yaml").read_text())
            gate["metadata"]["name"] = name
            ns.apply(ns.manifest(metadata={"labels": gate["spec"]["selector"]["matchLabels"]}))
            ns.create(gate)
            wait_set(ns, name, "Progressing")
        assert healths() == {("Progressing", "in progress")}
    wait_set(ns, "flux", "Progressing", holds=lambda status: status["members"][0]["reason"] == "Settling")
    for name in names:
        wait_set(ns, name, "Succeeded")
    assert healths() == {("Healthy", "current")}


def test_each_kustomize_change_is_a_new_record_and_a_revert_gets_a_new_verdict(operator, ns, tmp_path):
    app = shutil.copytree(EXAMPLES / "flux/app", tmp_path / "app")
    with (app / "kustomization.yaml").open("a") as kustomization:
        kustomization.write(f"namespace: {ns.name}\n")

    def commit(file="config.env", old="", new=""):
        (app / file).write_text((app / file).read_text().replace(old, new))
        manifests = ns.cluster.run(program("kustomize"), "build", app).stdout
        apply(ns, manifests)
        return next(body for body in yaml.safe_load_all(manifests) if "intent" in body.get("spec", ()))["metadata"][
            "name"
        ]

    blue = commit()
    assert flux_health(ns.wait_phase(blue, "Succeeded")) == "current"
    assert was_proved(ns.get_record(blue))
    # The rest is about names and revisions, and need not wait for proofs.
    commit("observation.yaml", "  owner:", "  settleSeconds: 0\n  owner:")
    assert commit("kustomization.yaml", "count: 3", "count: 2") == blue

    green = commit("workload.yaml", ":blue", ":green-unready")
    assert flux_health(ns.wait_phase(green, "Progressing")) == "in progress"
    assert commit("workload.yaml", ":green-unready", ":blue") == blue
    superseded = ns.wait_phase(green, "Superseded")
    assert flux_health(superseded) == "failed"

    # Flux has pruned the first record by now.
    ns.api.delete("ReleaseObservation", blue, ns.name)
    assert ns.wait_phase(commit(), "Succeeded")["status"]["binding"]["revision"] == 3

    configured = commit("config.env", "info", "debug")
    assert configured not in (blue, green)
    assert ns.wait_phase(configured, "Succeeded")["status"]["binding"]["revision"] == 4


class Service(BaseHTTPRequestHandler):
    """Answers with the status that the path names."""

    def do_GET(self):
        self.send_response(int(self.path[1:]))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def service_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("tag", "answer", "phase", "code"),
    [("green", 200, "Succeeded", 0), ("green", 500, "Rejected", 9), ("green-nopull", 200, "Stalled", 3)],
)
def test_the_ci_job_ends_with_the_verdict(operator, ns, tmp_path, service_url, tag, answer, phase, code):
    if phase == "Succeeded":
        ns.use_default_proof()
    manifest, summary = tmp_path / "workload.yaml", tmp_path / "summary.md"
    manifest.write_text((EXAMPLES / "basic/workload.yaml").read_text().replace(":green", f":{tag}"))
    env = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NAMESPACE": ns.name,
        "OWNER": "billing-release-on-call",
        "SMOKE_URL": f"{service_url}/{answer}",
        "RECORD": "run-1",
        "RETRIES": "0" if phase == "Rejected" else "5",
        "STALL": "2s" if phase == "Stalled" else "5m",
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    done = ns.cluster.run(EXAMPLES / "ci/release.sh", manifest, env=env, check=False)
    assert (done.returncode, ns.status("run-1")["phase"]) == (code, phase), done.stderr
    assert phase in summary.read_text()
    if phase == "Rejected":
        # The check was at fault. A rerun repeats it on the same revision, and its pass ends the alert.
        ns.cluster.run(
            EXAMPLES / "ci/release.sh", manifest, env=env | {"RECORD": "run-2", "SMOKE_URL": f"{service_url}/200"}
        )
        assert ns.status("run-2")["binding"]["revision"] == 1
        series = "relobs_attempt_phase_since_timestamp_seconds"
        eventually(lambda: not samples(operator.get("/metrics")[1], series, namespace=ns.name), "the rejection to end")


def test_the_ci_files_pass_their_linters(cluster):
    cluster.run(linter("shellcheck"), EXAMPLES / "ci/release.sh")
    cluster.run(linter("actionlint"), EXAMPLES / "ci/github-workflow.yaml")
