"""`explain`, `history`, `decide`, `pause` and `rollback`."""

import os
import pty
import subprocess

import pytest

from release_observer.cli.commands import rollback
from release_observer.kube.resources import REVISIONS
from release_observer.sandbox.operator_process import RELOBS
from tests.harness.commands import KINDS, Commands, image_of
from tests.harness.proxy import FaultProxy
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
    assert f"+    image: {ns.image('blue')}" in preview.out.replace("+  - image", "+    image")
    assert "-    - name: NEW" in preview.out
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
    ns.api.delete(REVISIONS[kind].kind, ns.status("good")["binding"]["revisionName"], ns.name)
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

        def interrupted(*arguments):
            while pending:
                pending.pop()()
            return write_template(*arguments)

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


def test_explain_and_decide_on_a_stalled_release(operator, ns, relobs):
    relobs.apply(ns.manifest(), "--name", "good", "--wait")
    stuck = ns.manifest(image="nopull", spec={"progressDeadlineSeconds": 1})
    relobs.apply(stuck, "--name", "bad")
    ns.wait_record("bad", lambda status: status["phase"] == "Stalled" and status["blockers"])

    relobs("decide", "bad", "hold", "--for", "2h", "--reason", "\x1b[2Jwaiting for [bold]the registry")
    text = relobs("explain", "bad").out

    titles = [line for line in text.splitlines()[1:] if line[:1].isalpha() and not line.endswith(".")]
    assert titles == ["Release", "Serving now", "Blockers", "Timeline", "Owner", "Next"]
    assert text.startswith("Stalled")
    assert f"Revision 1  2 available app={ns.image('blue')}" in text
    assert "ImagePull app" in text
    assert r"\x1b[2Jwaiting for [bold]the registry" in text
    assert "relobs rollback bad --to good" in text
    assert relobs("explain", "bad", "-o", "markdown").out.startswith("## Stalled: `bad`")

    relobs("decide", "bad", "Repair", "--reason", "pushing the image", "--by", "registry-team")
    decision = ns.get_record("bad")["spec"]["decision"]
    assert decision == {"action": "Repair", "by": "registry-team", "reason": "pushing the image"}
    assert "cannot be abandoned" in relobs("decide", "good", "abandon", "--reason", "r", code=1).err
    rows = relobs("history", "deploy/web").out.splitlines()
    assert ("current, ImagePull app" in rows[1], "last good" in rows[2]) == (True, True)


def test_a_pause_gets_an_owner_and_is_extended(operator, ns, relobs):
    manifest = ns.manifest(spec={"paused": True}, metadata={"labels": {"relobs.dev/observe": "true"}})
    relobs.apply(manifest, "--name", "web", "--pause-max", "1s", "--wait", code=5)
    eventually(lambda: [record["status"].get("phase") is not None for record in ns.records()] == [True, True])

    result = relobs("pause", "web", "--owner", "dba", "--until", "2999-01-01T01:00:00+01:00", "--reason", "migration")

    assert "is open on the same release" in result.err
    pause = ns.wait_phase("web", "Paused")["status"]["pause"]
    assert (pause["owner"], pause["reason"], pause["expiryTime"]) == ("dba", "migration", "2999-01-01T00:00:00Z")
    assert "kubectl rollout resume deployment/web" in relobs("explain", "web").out


def test_history_works_where_fields_are_not_selectable(operator, cluster, ns, relobs):
    relobs.apply([ns.manifest(replicas=0), ns.manifest("DaemonSet"), ns.manifest(name="api", replicas=0)])
    with FaultProxy(cluster.kubeconfig) as proxy, proxy.answering(400, only=lambda each: "fieldSelector" in each.query):
        history = Commands(ns, proxy.kubeconfig)("history", "deployment/web", "-o", "json").json
    assert [entry["name"][:4] for entry in history["releases"]] == ["web-"]
    assert "No releases" in relobs("history", "sts/web").out
