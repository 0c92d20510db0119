"""Verdicts on Rollouts, under the real Argo Rollouts controller."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from tests.harness.gitops.progressive import BAD, GOOD, UNSURE
from tests.harness.verdicts import wait_older_than
from tests.harness.waiting import consistently, eventually

HALF, HOLD = {"setWeight": 50}, {"pause": {}}
ROLLOUT = "rollout/web"


@pytest.fixture(autouse=True)
def trace(request, ns, rollouts):
    """With ROLLOUT_TRACES naming a folder, each test leaves there what tests/unit/test_rollout_traces.py replays."""
    since = ns.api.get("Namespace", ns.name)["metadata"]["resourceVersion"]
    yield
    if folder := os.environ.get("ROLLOUT_TRACES"):
        rollouts.write_trace(Path(folder, f"{request.node.name}.jsonl.xz"), since)


def observe(ns, name, *flags):
    ns.relobs("observe", ROLLOUT, "--owner", "shop", "--name", name, *flags)


def stays_open(ns, name, seconds=2):
    consistently(lambda: "finishTime" not in ns.status(name), f"{name} to stay open", seconds=seconds)


def phases(record):
    return {entry["phase"] for entry in record["status"]["timeline"]}


def test_a_first_deploy_is_no_success_until_its_pods_are_available(operator, ns, rollouts):
    probe = {"httpGet": {"port": 80}}
    rich = {"ports": [{"containerPort": 80}], "readinessProbe": probe, "resources": {"limits": {"cpu": 0.5}}}
    with ns.held("blue"):
        manifest = rollouts.manifest(container=rich, pod={"serviceAccountName": "default", "hostNetwork": False})
        ns.relobs("apply", "-f-", "--owner", "shop", "--name", "blue", input=yaml.safe_dump(manifest))
        rollouts.wait(lambda status: status.get("stableRS"), "the first promotion")
        stays_open(ns, "blue")
    assert ns.wait_phase("blue", "Succeeded")["status"]["binding"]["revision"] == 1


def test_a_timed_pause_is_progress_and_an_open_ended_one_has_an_owner_and_an_expiry(operator, ns, rollouts):
    metadata = {"canaryMetadata": {"labels": {"role": "canary"}}, "stableMetadata": {"labels": {"role": "stable"}}}
    apart = {"antiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": {"weight": 1}}}
    rollouts.create(steps=[HALF, {"pause": {"duration": "6s"}}, HOLD], spec={"strategy": {"canary": metadata | apart}})
    rollouts.set_image("green")
    observe(ns, "green", "--stall", "3s", "--pause-owner", "qa", "--pause-max", "2s")
    assert ns.wait_phase("green", "PauseExpired")["status"]["pause"]["owner"] == "qa"
    assert rollouts.live()["status"]["currentStepIndex"] == 2
    rollouts.promote()
    assert "Stalled" not in phases(ns.wait_phase("green", "Succeeded"))


def test_a_new_image_with_fewer_replicas_does_not_pass_on_the_old_status(operator, ns, rollouts):
    rollouts.create(replicas=3)
    rollouts.set_image("green-nopull", replicas=2)
    observe(ns, "green", "--stall", "2s")
    assert (
        "ImagePull"
        in ns.wait_record("green", lambda status: status["phase"] == "Stalled" and status["blockers"])["status"][
            "message"
        ]
    )


def test_a_failed_analysis_is_failed_with_its_cause_and_a_retry_is_a_new_attempt(operator, ns, rollouts):
    ns.api.patch("Namespace", ns.name, {"metadata": {"labels": {"relobs.dev/observe": "true"}}})
    rollouts.create(steps=[HALF, {"analysis": rollouts.template()}])

    def attempt(number, phase):
        (record,) = eventually(lambda: ns.records(labels=f"relobs.dev/attempt={number}"), f"attempt {number}")
        return ns.wait_phase(record["metadata"]["name"], phase)["status"]

    attempt(1, "Succeeded")
    rollouts.analysis.result = BAD
    rollouts.set_image("green")
    assert "error-rate" in attempt(2, "Failed")["message"]
    rollouts.analysis.result = GOOD
    rollouts.retry()
    assert attempt(3, "Succeeded")["binding"]["revision"] == 2
    releases = json.loads(ns.relobs("history", ROLLOUT, "-o", "json").stdout)["releases"]
    assert [release["phase"] for release in releases] == ["Succeeded", "Failed", "Succeeded"]


def test_the_next_release_does_not_inherit_an_abort_and_a_revert_is_not_its_success(operator, ns, rollouts):
    rollouts.create(steps=[HALF, HOLD])
    rollouts.set_image("green")
    observe(ns, "green")
    ns.wait_phase("green", "Paused")
    rollouts.abort()
    ns.wait_phase("green", "Failed")
    rollouts.set_image("amber", replicas=3)
    observe(ns, "amber")
    ns.wait_phase("amber", "Paused")
    rollouts.set_image("blue")
    observe(ns, "revert")
    ns.wait_phase("amber", "Superseded")
    assert ns.wait_phase("revert", "Succeeded")["status"]["binding"]["revision"] == 4


def test_an_inconclusive_analysis_is_a_pause_that_a_full_promotion_ends(operator, ns, rollouts):
    rollouts.create(steps=[HALF, {"analysis": rollouts.template()}, HOLD])
    rollouts.analysis.result = UNSURE
    rollouts.set_image("green")
    observe(ns, "green")
    ns.wait_phase("green", "Paused")
    rollouts.promote(full=True)
    ns.wait_phase("green", "Succeeded")


def test_a_canary_at_full_scale_is_no_success_before_its_last_step(operator, ns, rollouts):
    rollouts.create(steps=[{"setWeight": 100}, {"analysis": rollouts.template(initialDelay="5s")}])
    rollouts.analysis.result = BAD
    rollouts.set_image("green")
    observe(ns, "green", "--stall", "3s", "--max-unreachable", "1")
    assert "Stalled" not in phases(ns.wait_phase("green", "Failed"))


@pytest.mark.parametrize(("result", "phase"), [(GOOD, "Succeeded"), (BAD, "Failed")])
def test_blue_green_waits_for_the_analysis_after_promotion_and_not_for_the_old_pods(
    operator, ns, rollouts, result, phase
):
    after = rollouts.template(initialDelay="3s")
    rollouts.create(
        blue_green={"autoPromotionEnabled": False, "postPromotionAnalysis": after, "scaleDownDelaySeconds": 600}
    )
    rollouts.analysis.result = result
    rollouts.set_image("green")
    observe(ns, "green")
    ns.wait_phase("green", "Paused")
    rollouts.promote()
    ns.wait_phase("green", phase)
    assert ns.pods("web", "blue")


def test_a_promotion_below_full_size_is_no_success(operator, ns, rollouts):
    threshold = {"canary": {"replicaProgressThreshold": {"type": "Percent", "value": 50}}}
    rollouts.create(spec={"strategy": threshold})
    with ns.held("green"):
        rollouts.set_image("green", strategy={"canary": threshold["canary"] | {"maxSurge": 2}})
        observe(ns, "green")
        first, _ = eventually(lambda: len(pods := ns.pods("web", "green")) == 2 and pods, "both new Pods")
        ns.hold(first["metadata"]["name"])
        ns.unhold("green")
        ns.wait_record("green", lambda status: status["replicas"]["available"] == 1)
        stays_open(ns, "green")
        ns.unhold(first["metadata"]["name"])
    ns.wait_phase("green", "Succeeded")


def test_a_restart_that_is_outstanding_is_no_success(operator, ns, rollouts):
    rollouts.create()
    eventually(
        lambda: all(pod["metadata"]["creationTimestamp"] < f"{datetime.now(UTC):%FT%T}Z" for pod in ns.pods("web"))
    )
    with ns.held("blue"):
        rollouts.patch(restartAt=f"{datetime.now(UTC):%FT%T}Z")
        observe(ns, "restart")
        stays_open(ns, "restart")
    before = rollouts.live()["spec"]["restartAt"]
    ns.wait_phase("restart", "Succeeded")
    assert all(
        pod["metadata"]["creationTimestamp"] >= before
        for pod in ns.pods("web")
        if "deletionTimestamp" not in pod["metadata"]
    )


def test_a_passed_deadline_can_recover_unless_it_aborts(operator, ns, rollouts):
    rollouts.create(spec={"progressDeadlineSeconds": 3})
    with ns.held("green"):
        rollouts.set_image("green")
        observe(ns, "green")
        ns.wait_phase("green", "Stalled")
    ns.wait_phase("green", "Succeeded")
    rollouts.set_image("amber-nopull", progressDeadlineAbort=True)
    observe(ns, "amber")
    ns.wait_phase("amber", "Failed")


def test_a_workload_ref_is_judged_on_the_rollout_and_its_deployment_gets_no_record(operator, ns, rollouts):
    reference = {"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "template": None}
    rollout = rollouts.manifest(steps=[HALF, {"analysis": rollouts.template()}], spec=reference)

    def release(image):
        manifests = yaml.safe_dump_all([ns.manifest("Deployment", "web", image, 0), rollout])
        return ns.relobs("apply", "-f-", "--owner", "shop", "--wait", input=manifests, check=False).returncode

    assert (release("blue"), release("green")) == (0, 0)
    rollouts.analysis.result = BAD
    assert release("amber") == 14
    assert {record["spec"]["target"]["kind"] for record in ns.records()} == {"Rollout"}


def test_run_sets_and_status_cover_a_rollout(operator, ns, rollouts, tmp_path):
    rollouts.create(steps=[HALF, {"analysis": rollouts.template()}])
    rollouts.analysis.result = BAD
    manifest = tmp_path / "rollout.yaml"
    manifest.write_text(
        yaml.safe_dump(rollouts.manifest("green", steps=rollouts.live()["spec"]["strategy"]["canary"]["steps"]))
    )
    kubectl = ns.cluster.sandbox.kubectl
    done = ns.relobs("run", "--owner", "shop", "--name", "shop", "--", kubectl, "apply", "-f", manifest, check=False)
    assert done.returncode == 14, done.stdout + done.stderr
    eventually(lambda: ns.get("ReleaseSet", "shop")["status"].get("phase") == "Failed", "the set to fail")
    shown = ns.relobs("status", check=False)
    assert "web" in shown.stdout, shown.stderr


@pytest.mark.parametrize("borrowed", [False, True], ids=["inline", "workloadRef"])
def test_a_release_says_what_it_changed_and_can_be_rolled_back(operator, ns, rollouts, borrowed):
    reference = {"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "template": None}
    metadata = {"strategy": {"canary": {"stableMetadata": {"labels": {"role": "stable"}}}}}
    for image in ("blue", "green"):
        manifests = [rollouts.manifest(image, spec=metadata | (reference if borrowed else {}))]
        manifests += [ns.manifest("Deployment", "web", image, 0)] if borrowed else []
        ns.relobs("apply", "-f-", "--owner", "shop", "--name", image, "--wait", input=yaml.safe_dump_all(manifests))
    assert [field["path"] for field in ns.status("green")["change"]["fields"]] == ["spec.containers[app].image"]
    ns.relobs("rollback", "ro/web", "--to", "blue", "--reason", "slow", "--name", "back", "-y", "--wait")
    status = ns.status("back")
    assert (status["binding"]["revisionUid"], status["change"]["rollbackTo"]) == (
        ns.status("blue")["binding"]["revisionUid"],
        1,
    )


def test_a_template_with_every_default_left_out_finds_its_replica_set(operator, ns, rollouts):
    field = {"fieldRef": {"fieldPath": "metadata.name"}}
    limit = {"resourceFieldRef": {"containerName": "app", "resource": "limits.cpu"}}
    container = {
        "env": [
            {"name": "EMPTY", "value": ""},
            {"name": "POD", "valueFrom": field},
            {"name": "CPU", "valueFrom": limit},
        ],
        "args": [],
        "resources": {"requests": {"memory": "1024Mi", "cpu": "0.1"}, "limits": {"cpu": 1}},
        "livenessProbe": {"grpc": {"port": 80}, "initialDelaySeconds": 0},
        "lifecycle": {"preStop": {"httpGet": {"port": 80}}},
        "securityContext": {"runAsUser": 0, "privileged": False},
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch", "readOnly": False}],
    }
    pod = {
        "serviceAccount": "default",
        "automountServiceAccountToken": False,
        "tolerations": [],
        "initContainers": [{"name": "setup", "image": "registry.example/setup"}],
        "volumes": [
            {"name": "scratch", "emptyDir": {"sizeLimit": "0.5Gi"}},
            {"name": "config", "configMap": {"name": "config", "optional": True}},
            {"name": "secret", "secret": {"secretName": "secret", "optional": True}},
            {"name": "host", "hostPath": {"path": "/tmp"}},
            {"name": "facts", "downwardAPI": {"items": [{"path": "name", **field}]}},
            {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        ],
    }
    manifest = rollouts.manifest(replicas=1, container=container, pod=pod)
    ns.relobs("apply", "-f-", "--owner", "shop", "--name", "blue", input=yaml.safe_dump(manifest))
    ns.wait_phase("blue", "Succeeded")


def test_traffic_routing_keeps_old_pods_and_a_future_restart_is_no_delay(operator, ns, rollouts):
    for name in ("stable", "canary"):
        service = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
        ns.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service})
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "stable", "port": {"number": 80}}}}
    rules = {"rules": [{"http": {"paths": [path]}}]}
    ns.apply({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}, "spec": rules})
    canary = {
        "stableService": "stable",
        "canaryService": "canary",
        "scaleDownDelaySeconds": 600,
        "trafficRouting": {"nginx": {"stableIngress": "web"}},
    }
    rollouts.create(steps=[{"setCanaryScale": {"weight": 100}}, HOLD], spec={"strategy": {"canary": canary}})
    written = rollouts.set_image("green", restartAt="2999-01-01T00:00:00Z")
    ns.record("green", written, acceptance={"checks": [{"name": "smoke"}]})
    ns.wait_phase("green", "Paused")
    rollouts.promote()
    ns.wait_phase("green", "Verifying")
    assert len(ns.pods("web", "blue")) == 2
    rollouts.patch(restartAt="2998-01-01T00:00:00Z")
    observe(ns, "again")
    ns.wait_phase("again", "Succeeded")


def test_a_manual_pause_no_replicas_and_an_invalid_spec_are_each_said(operator, ns, rollouts):
    rollouts.create()
    rollouts.set_image("green", paused=True)
    observe(ns, "green")
    ns.wait_phase("green", "Paused")
    # Zero from whoever wrote the template would be meant, and pass.
    ns.kubectl("patch", ROLLOUT, "--type=merge", "-p", '{"spec": {"paused": false, "replicas": 0}}')
    ns.wait_phase("green", "Inconclusive", "NoReplicas")
    rollouts.set_image("amber", replicas=1, strategy={"canary": {"stableService": "missing"}})
    observe(ns, "amber", "--stall", "2s")
    assert "missing" in ns.wait_phase("amber", "Stalled")["status"]["message"]


def test_an_experiment_is_progress_and_new_steps_are_a_retry(operator, ns, rollouts):
    experiment = {"duration": "6s", "templates": [{"name": "trial", "specRef": "canary"}]}
    rollouts.create(steps=[{"experiment": experiment}, HOLD])
    rollouts.set_image("green")
    observe(ns, "green", "--stall", "3s")
    assert "Stalled" not in phases(ns.wait_phase("green", "Paused"))
    rollouts.abort()
    ns.wait_phase("green", "Failed", "RolloutAborted")
    rollouts.patch(strategy={"canary": {"steps": [HALF]}})
    observe(ns, "again")
    ns.wait_phase("again", "Succeeded")
    ns.wait_record("green", lambda status: any(entry["reason"] == "Retried" for entry in status["conditions"]))


def test_a_timed_promotion_is_progress_and_spends_no_budget(operator, ns, rollouts):
    rollouts.create(blue_green={"autoPromotionSeconds": 15})
    rollouts.set_image("green")
    observe(ns, "green", "--stall", "5s", "--record-timeout", "12s")
    assert phases(ns.wait_phase("green", "Succeeded")) == {"Progressing", "Succeeded"}


def test_a_promotion_without_a_deciding_analysis_is_a_success(operator, ns, rollouts):
    analysis = rollouts.template() | {"dryRun": [{"metricName": "error-rate"}]}
    rollouts.create(steps=[HALF, {"analysis": analysis}], spec={"rollbackWindow": {"revisions": 3}})
    # The controller knows a rollback by the ReplicaSets' ages, in whole seconds.
    wait_older_than(ns.items("ReplicaSet")[0], 1)
    rollouts.analysis.result = BAD
    rollouts.set_image("green")
    observe(ns, "green")
    ns.wait_phase("green", "Succeeded")
    rollouts.set_image("blue", strategy={"canary": {"steps": [HALF, HOLD]}})
    observe(ns, "back")
    assert "Paused" not in phases(ns.wait_phase("back", "Succeeded"))
