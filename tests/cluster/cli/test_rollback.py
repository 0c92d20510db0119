"""`rollback`."""

import os
import pty
import subprocess

import pytest

from release_observer.client.rollback import course as rollback
from release_observer.sandbox.operator_process import RELOBS
from release_observer.workloads.kinds import KINDS as REGISTRY
from tests.harness.commands import KINDS, as_yaml, core, image_of
from tests.harness.waiting import eventually

BACK = ("rollback", "bad", "--to", "good", "--reason", "checkout fails")


def good_then_bad(ns, relobs, kind="Deployment", **overrides):
    """`bad` is Rejected, and adds a variable that a rollback has to remove."""
    relobs.apply(ns.manifest(kind, replicas=1, **overrides), "--name", "good", "--wait")
    container = {"env": [{"name": "NEW", "value": "1"}]}
    manifest = ns.manifest(kind, image="green", replicas=1, container=container, **overrides)
    relobs.apply(manifest, "--name", "bad", "--check", "smoke")
    relobs("verify", "bad", "--check", "smoke", "--", "false", code=9)


@pytest.mark.parametrize("kind", KINDS)
def test_rollback_restores_the_template_and_observes_the_recovery(operator, ns, relobs, kind):
    good_then_bad(ns, relobs, kind, metadata={"labels": {"relobs.dev/observe": "true"}})
    assert "The last good release is: --to good" in relobs("rollback", "bad", code=2).err
    assert relobs("explain", "bad", "-o", "json").json["rollbackTo"] == "good"
    assert "pass --yes" in relobs(*BACK, code=2).err
    preview = relobs(*BACK, "--dry-run")
    assert preview.out.splitlines() == [
        f"- spec.containers[app].image: {ns.image('green')}",
        f"+ spec.containers[app].image: {ns.image('blue')}",
        "- spec.containers[app].env[NEW]: (hidden)",
    ]
    assert "external configuration" in preview.err
    assert image_of(ns.get(kind, "web")) == ns.image("green")

    recovery = relobs(*BACK, "--yes", "--wait", "-o", "json").record

    stored = ns.get_record(recovery["name"])
    assert (recovery["phase"], recovery["revision"], recovery["owner"]) == ("Succeeded", 3, "team")
    assert stored["spec"]["intent"]["templateDigest"] == ns.get_record("good")["spec"]["intent"]["templateDigest"]
    assert stored["metadata"]["annotations"]["relobs.dev/rollback-of"] == "bad"
    assert ns.get_record("bad")["spec"]["decision"]["action"] == "Rollback"
    assert "has moved on to revision 3" in relobs(*BACK, "--yes", code=1).err

    eventually(lambda: len(ns.records()) == 6 and all(record["status"].get("finishTime") for record in ns.records()))
    history = relobs("history", f"{kind}/web", "-o", "json").json
    assert [(entry["revision"], entry["good"], len(entry["records"])) for entry in history["releases"]] == [
        (3, True, 2),
        (2, False, 2),
        (1, True, 2),
    ]
    assert history["current"] == history["lastGood"] == recovery["name"]
    assert (history["summary"]["failed"], history["summary"]["recoveries"]) == (1, 1)

    # The fix must meet no conflict with the rollback's own write.
    relobs.apply(ns.manifest(kind, image="amber", replicas=1))
    assert image_of(ns.get(kind, "web")) == ns.image("amber")


@pytest.mark.parametrize("kind", KINDS)
def test_rollback_refuses_when_the_revision_or_the_workload_is_gone(operator, ns, relobs, kind):
    good_then_bad(ns, relobs, kind)
    ns.api.delete(REGISTRY[kind].revisions.resource.kind, ns.status("good")["binding"]["revisionName"], ns.name)
    assert "is gone" in relobs(*BACK, "--yes", code=1).err
    assert "already has the template" in relobs("rollback", "bad", "--to", "bad", "--reason", "r", "-y", code=1).err

    ns.delete(ns.get(kind, "web"))
    ns.workload(kind, image="green", replicas=1)
    assert "is another object now" in relobs(*BACK, "--yes", code=1).err
    assert (image_of(ns.live("web")), len(ns.records())) == (ns.image("green"), 2)


def test_rollback_yields_to_a_release_made_at_the_last_moment_but_not_to_scaling(operator, ns, relobs, monkeypatch):
    write_template = rollback.write_template

    def just_before_the_write(change):
        pending = [change]

        def interrupted(*arguments, **options):
            while pending:
                pending.pop()()
            return write_template(*arguments, **options)

        monkeypatch.setattr(rollback, "write_template", interrupted)

    good_then_bad(ns, relobs)
    just_before_the_write(lambda: ns.scale("web", 2))
    relobs(*BACK, "--yes", "--name", "back", "--wait")
    assert (image_of(ns.live("web")), ns.live("web")["spec"]["replicas"]) == (ns.image("blue"), 2)

    just_before_the_write(lambda: ns.set_image("web", "amber"))
    result = relobs("rollback", "back", "--to", "bad", "--reason", "r", "--yes", code=1)
    assert "not known to be good" in result.err
    assert "has moved on" in result.err
    assert (image_of(ns.live("web")), len(ns.records())) == (ns.image("amber"), 3)


def test_rollback_warns_of_gitops_asks_on_a_terminal_and_uses_the_users_rights(operator, cluster, ns, relobs):
    good_then_bad(
        ns, relobs, metadata={"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:a/web"}}
    )
    reader = relobs.as_account(
        "reader",
        ("relobs.dev", "releaseobservations", "get list create"),
        ("apps", "deployments replicasets", "get list"),
        ("", "pods", "list"),
    )
    refused = reader(*BACK, "--yes", "-o", "json", code=10)
    assert "Argo CD manages this workload" in refused.err
    assert ns.wait_phase(refused.record["name"], "Refused")["status"]["blockers"][0]["kind"] == "RBAC"

    for answer, code, image in ((b"n\n", 1, "green"), (b"y\n", 0, "blue")):
        primary, secondary = pty.openpty()
        os.write(primary, answer)
        command = [*RELOBS, *BACK, "-n", ns.name]
        done = subprocess.run(command, env=cluster.env, stdin=secondary, capture_output=True, timeout=90)
        os.close(primary)
        os.close(secondary)
        assert (done.returncode, image_of(ns.live("web"))) == (code, ns.image(image)), done.stderr


def test_rollback_of_a_stuck_statefulset_names_the_pod_to_delete(operator, ns, relobs):
    relobs.apply(ns.manifest("StatefulSet"), "--name", "good", "--wait")
    relobs.apply(ns.manifest("StatefulSet", image="nopull"), "--name", "bad", "--stall", "1s", "--wait", code=3)
    eventually(lambda: ns.pods("web", "nopull"))

    assert "delete Pod web-1" in relobs(*BACK, "--yes", "--name", "back").err
    ns.wait_record("back", lambda status: any(blocker["kind"] == "StalePod" for blocker in status["blockers"]))
    ns.api.delete("Pod", "web-1", ns.name)
    relobs("wait", "back")


def test_a_workloads_name_stands_for_its_present_release_and_the_cause_is_restored(operator, ns, relobs):
    for name in ("blue", "green"):
        annotations = {"kubernetes.io/change-cause": f"ship {name}"} | (
            {"relobs.dev/commit": "bad0"} if name == "green" else {}
        )
        relobs.apply(
            ns.manifest(image=name, replicas=1, metadata={"annotations": annotations}), "--name", name, "--wait"
        )

    pipeline = {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "bad0", "GITHUB_ACTOR": "dev", "GITHUB_STEP_SUMMARY": None}
    assert "--to blue" in relobs("rollback", "deploy/web", code=2).err
    relobs("rollback", "deploy/web", "--to", "blue", "--reason", "slow", "-y", "--name", "back", "--wait", env=pipeline)

    rows = [
        row.split(None, 1) for row in ns.kubectl("rollout", "history", "deploy/web").stdout.strip().splitlines()[-2:]
    ]
    assert rows == [["2", "ship green"], ["3", "ship blue"]]
    record = ns.get_record("back")
    change = record["status"]["change"]
    assert (change["manager"], change["rollbackTo"], change.get("commit")) == ("relobs-rollback", 1, None)
    assert (record["spec"]["source"]["actor"], record["spec"]["source"].get("commit")) == ("dev", None)
    assert record["metadata"]["labels"] == {"relobs.dev/created-by": "rollback"}


def test_helm_4_can_upgrade_after_a_rollback(operator, ns, relobs, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")

    def upgrade(image, *variables):
        container = {"env": [{"name": name, "value": image} for name in variables]}
        (tmp_path / "templates/web.yaml").write_text(as_yaml(ns.manifest(image=image, replicas=1, container=container)))
        ns.cluster.helm("upgrade", "--install", "shop", tmp_path, "-n", ns.name)
        relobs("observe", "deploy/web", "--owner", "team", "--name", image, "--wait")

    upgrade("blue", "KEPT", "DROPPED")
    upgrade("green", "KEPT")
    relobs("rollback", "green", "--to", "blue", "--reason", "slow", "-y", "--name", "back", "--wait")
    upgrade("amber", "KEPT")

    (container,) = ns.live("web")["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["env"]) == (ns.image("amber"), [{"name": "KEPT", "value": "amber"}])
    managers = [ns.status(name)["change"].get("manager") for name in ("blue", "green", "back", "amber")]
    assert managers == ["helm", "helm", "relobs-rollback", "helm"]
    assert ns.status("amber")["change"]["application"] == "shop"


def test_a_set_is_rolled_back_as_a_set_and_only_where_it_changed_something(operator, ns, relobs):
    def release(**images):
        kinds = {"db": "StatefulSet"}
        bodies = [ns.manifest(kinds.get(name, "Deployment"), name, image, 1) for name, image in images.items()]
        return "releaseset/" + relobs.apply(bodies, "--wait", "-o", "json").json["sets"][0]["name"]

    first = release(web="blue", db="blue", idle="amber", taken="blue")
    assert "nothing to restore" in relobs("rollback", first, "--reason", "r", "-y", code=1).err
    release(web="blue", db="blue", idle="blue", taken="blue")
    bad = release(web="green", db="green", idle="blue", taken="green", new="green")
    ns.set_image("taken", "hotfix")

    back = ("rollback", bad, "--reason", "checkout fails", "-y", "--name", "back", "-o", "json")
    refused = relobs(*back, code=1).err
    assert "nothing was changed" in refused
    assert "Deployment/taken has moved on to revision 3" in refused
    assert image_of(ns.live("web")) == ns.image("green")

    result = relobs(*back, "--partial", "--wait", code=14).json
    relobs("wait", "releaseset/back", code=14)

    workloads = [*ns.items("Deployment"), *ns.items("StatefulSet")]
    assert {body["metadata"]["name"]: image_of(body).rpartition(":")[2] for body in workloads} == {
        "web": "blue",
        "db": "blue",
        "idle": "blue",
        "taken": "hotfix",
        "new": "green",
    }
    assert [sentence.split(":")[0] for sentence in result["notRestored"]] == [
        "Deployment/idle",
        "Deployment/taken",
        "Deployment/new",
    ]
    assert [each["name"] for each in result["sets"]] == ["back"]
    assert [each["phase"] for each in result["records"]] == ["Succeeded"] * 2
    assert len(ns.records(labels="relobs.dev/set=back,relobs.dev/created-by=rollback")) == 2
    assert "nothing to restore" in relobs("rollback", bad, "--reason", "again", "-y", code=1).err


def test_a_set_goes_back_past_a_restart_and_a_failed_release_to_what_can_run(operator, ns, relobs):
    def release(web, api, replicas, password, *flags, code=0, uses="old"):
        container = {
            "args": ["--password", password],
            "env": [{"name": "PLAIN", "value": password}],
            "envFrom": [{"configMapRef": {"name": uses}}],
        }
        bodies = [
            ns.manifest(name="web", image=web, replicas=replicas),
            ns.manifest(name="api", image=api, replicas=1, container=container),
        ]
        return "releaseset/" + relobs.apply(bodies, "--wait", "-o", "json", *flags, code=code).json["sets"][0]["name"]

    old = core("ConfigMap", "old", data={"a": "b"})
    ns.create(old)
    ns.create(core("ConfigMap", "new", data={"a": "b"}))
    release("blue", "blue", 3, "zq7first")
    release("blue", "green-crash", 3, "zq7second", "--fail-fast", "0s", code=16)
    bad = release("amber", "amber-crash", 1, "zq7third", "--fail-fast", "0s", code=16, uses="new")
    ns.kubectl("rollout", "restart", "deployment/api")
    ns.api.delete("ConfigMap", "old", ns.name)
    back = ("rollback", bad, "--reason", "r", "-y", "--name", "back")

    assert "Deployment/api needs what is gone: ConfigMap/old" in relobs(*back, code=1).err
    assert [image_of(ns.live(name)) for name in ("web", "api")] == [ns.image("amber"), ns.image("amber-crash")]

    ns.create(old)
    done = relobs(*back, "--wait")
    assert [image_of(ns.live(name)) for name in ("web", "api")] == [ns.image("blue")] * 2
    assert "revision 2 was not good either, so it goes back to revision 1" in done.err
    assert "Deployment/web had 3 replicas before this release and keeps 1" in done.err
    assert "- spec.containers[app].args: (hidden)" in done.err
    assert "zq7" not in done.out + done.err
    relobs("wait", "releaseset/back")


def test_half_a_rollback_is_not_exit_0_even_without_waiting(operator, ns, relobs):
    relobs.apply([ns.manifest(name=name, replicas=1) for name in ("web", "api")], "--wait")
    bodies = [ns.manifest(name=name, image="green", replicas=1) for name in ("web", "api")]
    (bad,) = relobs.apply(bodies, "--wait", "-o", "json").json["sets"]
    ns.delete("api")

    done = relobs(
        "rollback", f"releaseset/{bad['name']}", "--reason", "r", "-y", "--partial", "--name", "back", code=14
    )

    assert "1 of 2 workloads were rolled back" in done.out
    assert image_of(ns.live("web")) == ns.image("blue")
    relobs("wait", "releaseset/back", code=14)
