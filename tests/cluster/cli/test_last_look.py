"""No waiting command exits 0 about a release that has fallen over since its success."""

import pytest

from tests.harness.deploy_tools import deploy, neighbour, script
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")


def one_pod(ns, name, image="blue"):
    return ns.manifest("Deployment", name, image, 1)


def await_success(ns, workload):
    def succeeded():
        records = (each for each in ns.records() if each["spec"]["target"]["name"] == workload)
        return any(each.get("status", {}).get("phase") == "Succeeded" for each in records)

    eventually(succeeded, f"the success of {workload}")


def crash(ns, workload):
    ns.behave(ns.pods(workload)[0], "crash")
    eventually(lambda: not ns.live(workload)["status"].get("availableReplicas"), f"the outage of {workload}")


def test_a_member_that_crashes_while_another_starts_fails_the_release(ns, relobs, tmp_path):
    command = deploy("kubectl", tmp_path, [one_pod(ns, "web"), one_pod(ns, "api", "green")])
    ns.hold("green")
    with relobs.started(tmp_path / "output", "run", "--", *command) as running:
        await_success(ns, "web")
        crash(ns, "web")
        ns.unhold("green")
        done = running.finish(15)
    assert "CrashLoop" in done.out


def test_a_promotion_gate_does_not_pass_during_an_outage(ns, run, relobs, tmp_path):
    run(deploy("kubectl", tmp_path, [one_pod(ns, "web")]), "--name", "shop")
    relobs("wait", "releaseset/shop", "--current")
    crash(ns, "web")
    for flags in ((), ("--current",)):
        assert relobs("wait", "releaseset/shop", *flags, "-o", "json", code=15).json["sets"][0]["phase"] == "Succeeded"


def test_a_member_that_is_replaced_after_the_command_and_its_success_is_only_named(ns, relobs, tmp_path):
    command = deploy("kubectl", tmp_path, [one_pod(ns, "web"), one_pod(ns, "api", "green")])
    ns.hold("green")
    with relobs.started(tmp_path / "output", "run", "--", *command) as running:
        eventually(lambda: ns.items("ReleaseSet"), "the command's end")
        await_success(ns, "web")
        ns.set_image("web", "amber")
        ns.unhold("green")
        assert "no longer current" in running.finish(0).out


@pytest.mark.parametrize(("words", "code"), [("set image deploy/web app=x:amber", 4), ("delete deploy/web", 6)])
def test_a_member_that_is_undone_while_the_command_still_runs_fails_the_release(ns, relobs, tmp_path, words, code):
    command = script(
        deploy("kubectl", tmp_path, [one_pod(ns, "web")]), f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    )
    with relobs.started(tmp_path / "output", "run", "--", *command) as running:
        await_success(ns, "web")
        ns.cluster.run(*(word for word in neighbour(ns, *words.split()) if code == 4 or "manager" not in word))
        (tmp_path / "go").touch()
        running.finish(code)


def test_what_a_container_wrote_is_shown_only_when_asked_for(ns, run, tmp_path):
    command = deploy("kubectl", tmp_path, [one_pod(ns, "web", "crash")])
    for flags in ((), ("--logs",)):
        done = run(command, "--fail-fast=0", *flags, output="text", code=16)
        assert ("simulated crash" in done.out + done.err) == bool(flags)
