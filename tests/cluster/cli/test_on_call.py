"""`explain`, `history`, `decide` and `pause`."""

import re

from tests.harness.commands import Commands
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually


def test_explain_and_decide_on_a_stalled_release(operator, ns, relobs):
    relobs.apply(ns.manifest(), "--name", "good", "--wait")
    relobs.apply(ns.manifest(image="nopull"), "--name", "bad")
    ns.expire_deadline("web")
    ns.wait_record("bad", lambda status: status["phase"] == "Stalled" and status["blockers"])

    relobs("decide", "bad", "hold", "--for", "2h", "--reason", "\x1b[2Jwaiting for [bold]the registry")
    text = relobs("explain", "bad").out

    titles = [line for line in text.splitlines()[1:] if line[:1].isalpha() and not line.endswith(".")]
    assert titles == [
        "Blockers",
        "Pods",
        "Serving now",
        "What changed",
        "Shipped",
        "Release",
        "Timeline",
        "Owner",
        "Next",
    ]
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
    rows = [row for row in relobs("history", "deploy/web").out.splitlines() if not row.startswith(" ")]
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


def test_a_workloads_name_means_its_present_release_and_no_earlier_one(operator, cluster, ns, relobs):
    relobs.apply(ns.manifest(replicas=1), "--name", "good", "--wait")
    relobs.apply(ns.manifest(image="nopull", replicas=1), "--name", "bad", "--commit", "3f9c2ab")
    relobs("observe", "deploy/web", "--owner", "team", "--name", "again")
    for name in ("bad", "again"):
        ns.wait_record(name, lambda status: status["blockers"])

    with FaultProxy(cluster.kubeconfig) as proxy:
        text = Commands(ns, proxy.kubeconfig)("explain", "deployment/web").out
    lists = [each for each in proxy.requests if each.path.endswith("s")]
    assert lists
    assert [each.path for each in lists if not {"fieldSelector", "labelSelector"} & each.query.keys()] == []
    assert f"{ns.image('blue')} -> {ns.image('nopull')}" in text
    assert text.index("Blockers") < text.index("What changed")
    assert "3f9c2ab" in relobs("explain", "bad").out

    # The earlier release still serves, so the new one's crashing Pod is no outage.
    ns.behave(ns.pods("web", "nopull")[0], "crash")
    seen = eventually(lambda: (out := relobs("explain", "deploy/web", "--local").out).count("CrashLoop") and out)
    assert seen.startswith("Blocked")

    held = relobs("decide", "deployment", "web", "hold", "--for", "1.5h", "--reason", "registry", "-o", "json").json
    assert sorted(record["name"] for record in held["records"]) == ["again", "bad"]
    relobs("pause", "deploy/web", "--owner", "dba")
    assert ns.get_record("bad")["spec"]["pause"]["owner"] == "dba"

    # Not even a record that no operator has had the chance to close.
    operator.kill()
    ns.wait_rolled_out(ns.set_image("web", "blue"))
    assert "has no record" in relobs("decide", "deploy/web", "abandon", "--reason", "r", code=1).err
    unrecorded = relobs("explain", "deploy/web", "-o", "json").json
    assert (unrecorded["stored"], unrecorded["revision"], unrecorded["phase"]) == (False, 3, "Succeeded")
    assert "no Deployment/api" in relobs("explain", "deploy/api", code=1).err


def test_explain_says_first_that_a_success_is_down_and_never_leads_back_to_it(operator, ns, relobs):
    relobs.apply(ns.manifest(replicas=1), "--name", "good", "--wait")
    relobs.apply(ns.manifest(image="green", replicas=1), "--name", "down", "--watch-for", "1s", "--wait", "--stable")
    ns.behave(ns.pods("web", "green")[0], "crash")

    text = eventually(lambda: (out := relobs("explain", "deploy/web").out).startswith("Down: 1 of 1 Pods") and out)
    assert "rollback down --to good" in text
    pod = ns.pods("web", "green")[0]["metadata"]["name"]
    assert re.match(rf"Down: .*\nIt had succeeded at .*\n\nBlockers\n  CrashLoop app .*\nPods\n  {pod} ", text, re.S)
    assert "1/1" not in text
    # Off a terminal, what the container wrote could end in a pipeline's log.
    assert "simulated crash" not in text
    eventually(lambda: "simulated crash" in relobs("explain", "deploy/web", "--logs").out)
    history = relobs("history", "deploy/web").out
    assert history.startswith("Down: 1 of 1 Pods")
    assert re.findall(r"^(\w+) .*last good", history, re.M) == ["good"]

    relobs.apply(ns.manifest(image="nopull", replicas=1), "--name", "bad", "--stall", "1s", "--wait", code=3)
    eventually(lambda: relobs("explain", "bad", "-o", "json").json["rollbackTo"] == "good")
    assert relobs("explain", "down").out.startswith("Replaced: Deployment/web has moved on to revision 3")


def test_the_present_leads_for_a_record_and_its_set_and_status_has_the_same_word(operator, ns, relobs):
    applied = relobs.apply([ns.manifest(replicas=1), ns.manifest(name="api", replicas=1)], "--wait", "-o", "json")
    whole = f"releaseset/{applied.json['sets'][0]['name']}"

    def leads(state, names=("deploy/web", whole)):
        texts = []
        for name in names:
            eventually(
                lambda name=name: relobs("explain", name, "-o", "json").json["state"] == state, f"{name} {state}"
            )
            texts.append(relobs("explain", name).out)
            assert texts[-1].startswith(state), texts[-1]
            assert (texts[-1].splitlines()[1].startswith("It had succeeded at")) == (state != "Succeeded")
        return texts

    leads("Succeeded")
    record = relobs("explain", "deploy/web", "-o", "json").json["name"]
    pod = ns.pods("web")[0]["metadata"]["name"]
    ns.behave(pod, "crash")
    for text in leads("Down"):
        assert re.search(rf"\nBlockers\n.*CrashLoop app.*\nPods\n  {pod} ", text, re.S)
    assert re.search(r"\bDown +\S*web", relobs("status", code=None).out)

    for name in ("web", "api"):
        ns.scale(name, 0)
    assert all("1/1" not in text for text in leads("Idle"))
    for name in ("web", "api"):
        ns.delete(name)
    leads("Deleted", (record, whole))
