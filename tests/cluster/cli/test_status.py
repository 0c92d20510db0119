"""`status` and `report`."""

import csv
import json
import signal

import yaml

from release_observer.sandbox.processes import reserve_port
from tests.harness.commands import Commands, invoke
from tests.harness.deploy_tools import migration
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually

WORKLOADS = ("apps", "deployments statefulsets daemonsets replicasets controllerrevisions", "get list watch")
VIEW = (WORKLOADS, ("batch", "jobs", "get list watch"), ("", "pods events", "get list watch"))


def rows(done):
    return [f"{each['name']} {each['state']} {each['cause']} {each['owner']}" for each in done.json["workloads"]]


def expect(relobs, expected, *flags):
    def probe():
        assert rows(relobs("status", "-o", "json", *flags)) == expected
        return True

    eventually(probe, "the status")


def test_status_lists_who_must_act_with_and_without_records(operator, ns, relobs):
    image = {"image": "123456789012.dkr.ecr.eu-central-1.amazonaws.com/payments/a-long-service-name:2026.12.01-3f9c2ab"}
    ns.deployment("a-healthy-service-with-a-rather-long-name", container=image)
    ns.deployment("idle", "crash", replicas=0)
    ns.deployment("unrecorded", "nomount", metadata={"annotations": {"relobs.dev/owner": "storage"}})
    ns.create(migration(ns, "green-crash"))
    for name in ("api", "frozen"):
        ns.deployment(name, wait=True)
    relobs.apply(ns.manifest("StatefulSet", "db", replicas=1), "--watch-for", "0", "--wait")
    ns.release("api-green", "api", "nopull", stallSeconds=1, owner="shop")
    ns.pause("frozen")
    ns.release("frozen-green", "frozen", "green", pause={"owner": "freeze"})
    ns.behave("db-0", "crash")

    troubles = [
        "migrate Failed CrashLoop app unassigned",
        "api Stalled ImagePull app shop",
        "frozen Paused Paused freeze",
    ]
    expect(relobs, ["unrecorded Down Volume config storage", "db Down CrashLoop app team", *troubles])
    assert rows(relobs("status", "--owner", "shop", "-o", "json")) == troubles[1:2]
    assert "No workload needs nobody." in relobs("status", "--owner", "nobody").out
    lines = relobs("status", "--all", "-A").out.splitlines()
    assert max(len(line) for line in lines if "relobs explain" not in line) <= 80
    assert any(line.startswith("  relobs explain statefulset/db -n " + ns.name) for line in lines)
    assert rows(relobs("status", "--all", "-o", "json"))[5:] == [
        "a-healthy-service-with-a-rather-long-name Succeeded None unassigned",
        "idle Idle None unassigned",
    ]

    # A change by hand ends the stalled record's say.
    ns.set_image("api", "amber")
    expect(relobs, [], "--owner", "shop")


def test_among_many_workloads_only_those_in_doubt_are_read_and_none_is_missed(operator, cluster, ns, relobs):
    for index in range(35):
        ns.deployment(f"idle-{index}", replicas=0)
    ns.deployment("unrecorded", "crash", 1)
    for name in ("well", "regressed", "recovered", "undone", "stuck"):
        ns.record(name, ns.deployment(name, replicas=1))
        ns.wait_phase(name, "Succeeded")
    ns.record("refused", "idle-0", refusal={"message": "denied"})
    ns.release("stuck-green", "stuck", "nopull", stallSeconds=1)
    relobs("decide", "undone", "rollback", "--reason", "slow")
    # All that tells of a crash loop while its Pod is briefly ready.
    looping = {"involvedObject": {"kind": "Pod", "namespace": ns.name, "name": "idle-1-5d8c-x"}, "reason": "BackOff"}
    ns.create({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "looping"}, "type": "Warning", **looping})
    for name in ("regressed", "recovered"):
        ns.behave(ns.pods(name)[0], "crash")
        ns.wait_record(name, lambda status: status["stability"]["regressed"], "a regression")
    cluster.sandbox.evict(ns.name, ns.pods("recovered")[0]["metadata"]["name"])
    # Only its record may point to it.
    ns.wait_record("recovered", lambda status: "blocker" not in status["summary"], "the recovery")
    for event in ns.items("Event"):
        if event["involvedObject"]["name"].startswith("recovered-"):
            cluster.api.delete("Event", event["metadata"]["name"], ns.name)

    def states(done):
        return {each["name"]: each["state"] for each in done.json["workloads"] if each["needsSomeone"]}

    def agree(commands):
        down = {"unrecorded": "Down", "regressed": "Down", "stuck": "Stalled", "idle-0": "Refused"}
        assert states(commands("status", "-o", "json")) == down | {"recovered": "Suspect", "undone": "Suspect"}
        assert states(relobs("status", "--all", "-o", "json")) == states(commands("status", "-o", "json"))
        return True

    def selects_by_stability(request):
        return "stability" in request.query.get("fieldSelector", "")

    with FaultProxy(cluster.kubeconfig) as proxy:
        eventually(lambda: agree(Commands(ns, proxy.kubeconfig)), "the status")
        proxy.requests.clear()
        assert "Checked 41" in Commands(ns, proxy.kubeconfig)("status", "--owner", "nobody").out
        lists = [each.query for each in proxy.requests if each.path.endswith(("/pods", "/releaseobservations"))]
        selectors = [query.get("labelSelector") or query["fieldSelector"] for query in lists]
        assert {"app=stuck", "app=idle-1"} <= set(selectors)
        assert not any("well" in selector for selector in selectors)
        # As on Kubernetes 1.30.
        with proxy.answering(400, only=selects_by_stability):
            eventually(lambda: agree(Commands(ns, proxy.kubeconfig)), "the status")


def test_with_view_alone_or_nothing_installed_workloads_are_judged_as_they_stand(cluster, ns, relobs):
    ns.deployment("web", "crash")
    viewer = relobs.as_account("viewer", *VIEW)
    expect(viewer, ["web Down CrashLoop app unassigned"])
    assert "may not list and watch releaseobservations" in viewer("status").out
    assert "Unknown" in viewer("report", code=1).out
    assert "may not list and watch" in viewer("status", "-A", code=1).out
    assert "list and watch pods" in relobs.as_account("partial", *VIEW[:2])("status", code=1).out

    with FaultProxy(cluster.kubeconfig) as proxy, proxy.answering(404, only=lambda each: "relobs.dev" in each.path):
        bare = Commands(ns, proxy.kubeconfig)
        text = bare("status").out
        assert "is not installed" in bare("report", code=1).out
    assert "is not installed" in text
    assert "deploy/web" in text
    assert {request.method for request in proxy.requests} == {"GET"}


def test_a_cluster_that_does_not_answer_is_unknown_beside_one_that_does(operator, cluster, ns, relobs, tmp_path):
    relobs.apply(ns.manifest(), "--wait")
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    (alive,) = config["contexts"]
    config["clusters"].append({"name": "dead", "cluster": {"server": f"http://127.0.0.1:{reserve_port()}"}})
    config["contexts"].append({"name": "dead", "context": alive["context"] | {"cluster": "dead"}})
    (tmp_path / "both").write_text(json.dumps(config))
    flags = ("--kubeconfig", tmp_path / "both", "-n", ns.name, "--context", alive["name"], "--context", "dead")

    text = invoke("status", *flags, code=1).out
    assert text.startswith("Unknown: cluster dead")
    assert f"Checked 1 in namespace {ns.name} of {alive['name']}." in text
    assert [each["known"] for each in invoke("status", *flags, "-o", "json", code=1).json["clusters"]] == [True, False]
    done = invoke("report", *flags, "-o", "csv", code=1)
    found = [(row["owner"], row["cluster"], row["releases"]) for row in csv.DictReader(done.out.splitlines())]
    assert found == [("team", alive["name"], "1"), ("", "dead", "")]
    assert "cluster dead is unknown" in done.err

    (row,) = relobs("report", "--by", "workload", "-o", "json").json["rows"]
    assert relobs("history", "deploy/web", "-o", "json").json["summary"].items() <= row.items()
    assert "<svg" in relobs("report", "-o", "html").out
    assert "No releases" in relobs("report", "--until", "1h").out


def test_watch_follows_the_cluster_and_says_when_it_has_lost_it(cluster, ns, tmp_path):
    ns.deployment(wait=True)
    with (
        FaultProxy(cluster.kubeconfig) as proxy,
        Commands(ns, proxy.kubeconfig).started(tmp_path, "status", "-w") as running,
    ):

        def ends_with(text):
            eventually(
                lambda: text in (tmp_path / "out").read_text().rpartition("Z\n")[2], f"the last list to say {text}"
            )

        ends_with("No workload needs anyone")
        ns.set_image("web", "nopull")
        ends_with("ImagePull")
        with proxy.dropping():
            ends_with("Unknown")
            ns.heal("nopull")
        ends_with("No workload needs anyone")
        running.process.send_signal(signal.SIGINT)
        running.finish(130)


def test_a_canary_that_flagger_is_analysing_is_not_called_succeeded(ns):
    canary = {"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "name": "web", "uid": "1", "controller": True}
    ns.deployment("web-primary", "blue", 1, metadata={"ownerReferences": [canary]}, wait=True)
    ns.deployment("web", "green", 1, wait=True)
    rows = {
        row.split()[1]: row.split()[0] for row in ns.relobs("status", "--all").stdout.splitlines() if "deploy/" in row
    }
    assert rows == {"deploy/web": "Inconclusive", "deploy/web-primary": "Succeeded"}
    assert ns.relobs("explain", "deployment/web").stdout.count("Inconclusive (ProgressiveDelivery)")
