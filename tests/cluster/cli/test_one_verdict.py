"""Every command gives its stored set's verdict, with the operator and without."""

import json
import os
import random
import shlex
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BytesIO

import pytest

from release_observer.api.phases import EXIT_CODES
from release_observer.client.waiting import following
from tests.harness.cluster import ROOT
from tests.harness.commands import as_yaml
from tests.harness.deploy_tools import deploy, kubectl, migration, neighbour, script, verdicts
from tests.harness.sets import create_set, wait_set
from tests.harness.waiting import eventually

MODES = pytest.mark.parametrize("mode", [(), ("--local",)], ids=["operator", "local"])
# What may befall a member, worst first: its phase, its image and its annotations.
FATES = {
    "Failed": ("crash", {}),
    "Superseded": ("unready", {}),
    "TargetLost": ("unready", {}),
    "Stalled": ("nopull", {"relobs.dev/stall-seconds": "1"}),
    "TimedOut": ("unready", {"relobs.dev/timeout-seconds": "1"}),
    "Succeeded": ("blue", {}),
}
FINAL_FAILURES = ("Failed", "Superseded", "TargetLost")


def web(ns, image="blue", name="web", **more):
    return ns.manifest("Deployment", name, image, 1, **more)


def story(seed):
    """The fates of a release's members, in the order of its manifests. Of two final failures the first would win."""
    chance = random.Random(seed)
    fates = chance.choices(["Stalled", "TimedOut", "Succeeded", "Succeeded"], k=chance.randint(1, 3))
    fates += chance.sample(FINAL_FAILURES, k=chance.randint(0, 1))
    return chance.sample(fates, k=len(fates))


def play(ns, fates, directory, command, *flags):
    def member(place, fate):
        image, annotations = FATES[fate]
        if fate == "Failed":
            return migration(ns, image)
        kind = ("Deployment", "StatefulSet")[place % 2 and fate not in FINAL_FAILURES]
        return ns.manifest(kind, fate.lower() + str(place), image, 1, metadata={"annotations": annotations})

    def interfere():
        for place, fate in enumerate(fates):
            if fate in ("Superseded", "TargetLost"):
                name = fate.lower() + str(place)
                eventually(lambda name=name: ns.pods(name))
                ns.set_image(name, "amber") if fate == "Superseded" else ns.delete(name)

    path = directory / f"{ns.name}.yaml"
    path.write_text(as_yaml([member(*each) for each in enumerate(fates)]))
    words = ["--", *kubectl("apply", "-f", path)] if command == "run" else ["-f", path, "--wait-for-jobs"]
    with ThreadPoolExecutor() as threads:
        interfering = threads.submit(interfere)
        done = ns.relobs(command, "-o=json", *flags, *words, check=False)
        interfering.result()
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RELOBS_STORIES", "6"))))
def test_run_apply_and_wait_agree_with_the_stored_set_in_both_modes(operator, cluster, tmp_path, seed):
    fates = story(seed)
    phase = min(fates, key=list(FATES).index)
    ways = [(command, *mode) for command in ("run", "apply") for mode in ((), ("--local",))]
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        places = [stack.enter_context(cluster.namespace()) for _ in ways]
        results = list(threads.map(lambda ns, way: play(ns, fates, tmp_path, *way), places, ways))
        assert [code for code, _ in results] == [EXIT_CODES[phase]] * len(ways), (fates, results)
        for ns, (code, result) in zip(places[::2], results[::2], strict=True):
            (stored,) = result["sets"]
            wait_set(ns, stored["name"], phase)
            assert ns.relobs("wait", f"releaseset/{stored['name']}", check=False).returncode == code


def test_the_stories_have_every_fate():
    assert {fate for seed in range(6) for fate in story(seed)} == FATES.keys()


@MODES
def test_a_failed_command_ends_the_wait_with_the_code_of_its_set(operator, ns, run, relobs, tmp_path, mode):
    done = run(script(deploy("kubectl", tmp_path, [web(ns, "nopull")]), "exit 3"), "--name=x", *mode, code=14)
    assert done.record["final"] is False
    if not mode:
        assert "the command exited with 3" in relobs("wait", "releaseset/x", code=14).out


@MODES
def test_a_verdict_that_passed_while_the_command_ran_is_not_the_answer(operator, ns, run, mode):
    ns.deployment("web", "blue", 1, wait=True)
    steps = [kubectl("scale", "deploy/web", "--replicas=0"), kubectl("set", "image", "deploy/web", "app=x:green")]
    # The controller has seen the template with no Pods, and so has whoever judges.
    steps += [kubectl("rollout", "status", "deploy/web"), kubectl("scale", "deploy/web", "--replicas=2")]
    assert verdicts(run(script(*steps), *mode)) == [("web", "Succeeded")]


@MODES
@pytest.mark.parametrize("unchanged", [True, False])
def test_what_others_do_to_a_member_before_the_command_ends_counts(
    operator, ns, run, relobs, tmp_path, mode, unchanged
):
    ours = deploy("kubectl", tmp_path, [web(ns), web(ns, name="api")])
    if unchanged:
        ns.cluster.run(*ours)
    up = [kubectl("rollout", "status", f"deploy/{name}") for name in ("web", "api")]
    done = run(script(ours, *up, neighbour(ns, "set", "image", "deploy/web", "app=x:crash")), *mode, code=4)
    assert [record["exitCode"] for record in done.json["records"]] == [4, 0]
    for stored in done.json["sets"]:
        relobs("wait", f"releaseset/{stored['name']}", code=4)
    gone = kubectl("--kubeconfig", ns.cluster.kubeconfig, "-n", ns.name, "delete", "deploy/api")
    run(script(deploy("kubectl", tmp_path, [web(ns, "green", "api")]), up[1], gone), *mode, code=6)


def test_an_account_that_may_not_create_records_gets_its_verdict(operator, ns, run, relobs, tmp_path):
    user = relobs.as_account("ci", ("apps", "deployments", "create patch"), cluster_role="view")
    done = run(deploy("kubectl", tmp_path, [web(ns)]), user=user)
    assert (done.record["phase"], done.record["stored"]) == ("Succeeded", False)
    assert f'{relobs.user("ci")}" cannot create resource "releaseobservations"' in done.err
    user.apply(web(ns, "nopull"), "--wait", "--stall=1s", code=3)


def test_with_no_operator_a_command_judges_for_itself_and_the_set_agrees_later(
    operator, ns, run, relobs, tmp_path, monkeypatch
):
    monkeypatch.setattr(following, "OPERATOR_SECONDS", 0.5)
    hook = {"helm.sh/hook": "post-install", "helm.sh/hook-delete-policy": "hook-succeeded"}
    with operator.away():
        done = run(deploy("helm4", tmp_path, [web(ns), migration(ns, "blue", annotations=hook)]), "--name=good")
        assert "judging inside this command, as no operator is answering" in done.err
        assert ns.find("Job", "migrate") is None
        run(deploy("kubectl", tmp_path, [web(ns, "nopull", "api")]), "--stall=1s", code=3)
    relobs("wait", "releaseset/good")


def test_the_command_of_the_last_release_works_beside_this_operator(operator, ns, tmp_path):
    archive = subprocess.run(["git", "archive", "125e6a4", "operator"], cwd=ROOT, capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("it needs the git history")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as source:
        source.extractall(tmp_path, filter="data")

    def earlier(command, *words, code=0):
        line = [sys.executable, "-m", "release_observer", command, "-n", ns.name, *words]
        done = ns.cluster.run(*line, env={"PYTHONPATH": str(tmp_path / "operator")}, check=False)
        assert done.returncode == code, shlex.join(map(str, line)) + done.stdout + done.stderr
        return done.stdout

    path = str(tmp_path / "operator")
    assert (
        "0.2.0"
        in ns.cluster.run(sys.executable, "-m", "release_observer", "--version", env={"PYTHONPATH": path}).stdout
    )
    earlier("run", "--name=good", "--", *deploy("kubectl", tmp_path, [web(ns)]))
    earlier("run", "--name=bad", "--stall=1s", "--", *deploy("kubectl", tmp_path, [web(ns, "nopull")]), code=3)
    earlier("wait", "releaseset/good")
    assert "ImagePull" in earlier("explain", "releaseset/bad")
    assert "Stalled" in earlier("status")


def test_a_set_takes_nine_hundred_members(operator, ns, relobs):
    """Their records are left out, since 900 rollouts would take minutes."""
    members = [{"name": f"web-{number}", "uid": f"{number:036}"} for number in range(900)]
    create_set(ns, "large", members=members)
    assert "900 TargetLost" in relobs("wait", "releaseset/large", code=6).out
