"""`wait` and `status` by --commit and --image, where no GitOps tool says when a release is whole."""

import json
import re

import pytest
import yaml

from release_observer.sandbox.operator_process import RELOBS
from tests.harness.cluster import ROOT, simulated_cluster
from tests.harness.commands import Commands, core, invoke
from tests.harness.deploy_tools import deploy, script
from tests.harness.namespace import merged
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import consistently

FIRST, SECOND, THIRD = "a1" * 20, "b2" * 20, "c3" * 20


def test_a_commands_set_answers_for_its_commit_once_the_command_has_ended(operator, ns, relobs, tmp_path):
    def release(folder, commit, web, *after):
        bodies = [ns.manifest(image=web, replicas=1), ns.manifest(name="api", replicas=1)]
        return (
            "run",
            "--commit",
            commit,
            "--stall",
            "2s",
            "--",
            *script(deploy("kubectl", tmp_path / folder, bodies), *after),
        )

    relobs(*release("first", FIRST, "blue"))
    with relobs.started(tmp_path / "wait", "wait", "--commit", SECOND[:7].upper()) as waiting:
        waiting.says("no release of commit")
        gate = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; exit 3"
        with relobs.started(tmp_path / "run", *release("second", SECOND, "green", gate)) as running:
            waiting.says("has not ended")
            consistently(lambda: waiting.process.poll() is None)
            (tmp_path / "go").touch()
            running.finish(14)
        assert "the command exited with 3" in waiting.finish(14).out

    # A rerun answers in place of the run that failed.
    relobs(*release("second", SECOND, "green"))
    assert [each["phase"] for each in relobs("wait", "--commit", SECOND, "-o", "json").json["sets"]] == ["Succeeded"]
    assert "no longer current" in relobs("wait", "--commit", FIRST, code=4).out
    running = {
        commit: relobs("status", "--commit", commit, "-o", "json").json["workloads"] for commit in (FIRST, SECOND)
    }
    assert [[each["name"] for each in found] for found in running.values()] == [["api"], ["web"]]
    absent = relobs("wait", "--commit", THIRD, "--timeout", "0", code=8).out
    assert re.search(f"no release of commit {THIRD}.*Deployment/web .* has .*green .commit {SECOND[:7]}", absent, re.S)


def test_a_commit_that_changes_only_configuration_has_its_own_answer(operator, ns, relobs, tmp_path):
    def release(commit, code, **data):
        command = deploy("kubectl", tmp_path / commit, [core("ConfigMap", "settings", data=data)])
        relobs("run", "--commit", commit, "--", *command, code=code)

    release(FIRST, 0, MODE="old")
    ns.deployment(replicas=1, container={"envFrom": [{"configMapRef": {"name": "settings"}}]}, wait=True)
    assert "1 Working" in relobs("wait", "--commit", FIRST).out
    release(SECOND, 7, MODE="new")
    assert "still run with the old MODE" in relobs("wait", "--commit", SECOND, code=7).out
    assert "has since changed ConfigMap/settings" in relobs("wait", "--commit", FIRST, code=4).out


def test_an_image_is_awaited_on_every_workload_and_an_earlier_release_of_it_is_no_answer(
    no_operator, cluster, ns, tmp_path
):
    def mirrored(tag):
        return f"mirror.example/ghcr.io/acme/shop:{tag}@sha256:{'ab' * 32}"

    ns.deployment(replicas=1, container={"image": mirrored("v1")}, wait=True)
    ns.deployment(
        "api", replicas=1, metadata={"labels": {"team": "b"}, "annotations": {"relobs.dev/stall-seconds": "2"}}
    )
    ns.set_image("web", mirrored("v2"))
    with FaultProxy(cluster.kubeconfig) as proxy:
        relobs = Commands(ns, proxy.kubeconfig)
        with relobs.started(tmp_path, "wait", "--image", "ghcr.io/acme/shop:v1") as waiting:
            waiting.says("no release of image")
            with proxy.answering(503):
                waiting.says("trying again")
            ns.set_image("web", mirrored("v1"))
            waiting.says("more workloads may follow")
            ns.patch("api", {"spec": {"paused": True}})
            ns.set_image("api", mirrored("v1"))
            waiting.says("Paused")
            ns.resume("api")
            text = waiting.finish(0).out
        assert "2 Succeeded" in text
        assert "after 5 s without a new workload" in text
        found = relobs("status", "--image", "acme/shop:v1", "-o", "json").json["workloads"]
        assert [each["name"] for each in found] == ["api", "web"]
        assert "No workload runs" in relobs("status", "--image", "ghcr.io/acme/shop:v").out

        ns.set_image("api", "ghcr.io/acme/shop:v3-nopull")
        assert "ImagePull" in relobs("wait", "--image", "ghcr.io/acme/shop:v3-nopull", code=3).out
        relobs("wait", "--image", "ghcr.io/acme/shop:v3-nopull", "-l", "team=a", "--timeout", "0", code=8)
    assert {request.method for request in proxy.requests} == {"GET"}


def test_observe_takes_an_image_without_its_mirrors_prefix(operator, ns, relobs):
    ns.deployment(replicas=1, container={"image": "mirror.example/ghcr.io/acme/shop:v1"})
    relobs("observe", "deployment/web", "--image", "app=ghcr.io/acme/shop:v1")
    relobs("observe", "deployment/web", "--image", "app=ghcr.io/other/shop:v1", code=1)


@pytest.fixture(scope="module")
def second_cluster():
    with simulated_cluster() as cluster:
        yield cluster


@pytest.mark.parametrize(("image", "code"), [("green", 0), ("green-crash-after2", 15)])
def test_the_recipe_promotes_only_what_has_held(operator, cluster, second_cluster, ns, tmp_path, image, code):
    page = (ROOT / "docs/gitops.md").read_text()
    recipe = re.search(r"## Promotion.*?```sh\n(.*?)```", page, re.S)[1]
    marks = {
        "labels": {"relobs.dev/observe": "true"},
        "annotations": {"relobs.dev/commit": FIRST, "relobs.dev/watch-seconds": "6"},
    }
    with second_cluster.namespace() as production:
        config = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
        for name, place in {"staging": ns, "production": production}.items():
            own = yaml.safe_load(place.cluster.kubeconfig.read_text())
            for part in ("clusters", "users"):
                config[part].append(own[part][0] | {"name": name})
            config["contexts"].append(
                {"name": name, "context": {"cluster": name, "user": name, "namespace": place.name}}
            )
        (tmp_path / "config").write_text(json.dumps(config))
        body = merged(ns.manifest(image=image, replicas=1), {"metadata": marks})
        ns.create(body)
        body["metadata"].pop("namespace", None)
        push = deploy("kubectl", tmp_path, [body], "--context", "production")
        (tmp_path / "promote.sh").write_text("#!/bin/sh\n" + " ".join(push))
        (tmp_path / "promote.sh").chmod(0o755)
        shell = f'relobs() {{ {" ".join(RELOBS)} "$@"; }}\n{recipe}'
        done = cluster.run(
            "sh",
            "-c",
            f"cd {tmp_path}\n{shell}",
            check=False,
            env={"KUBECONFIG": str(tmp_path / "config"), "COMMIT": FIRST},
        )
        assert (done.returncode, bool(production.find("Deployment", "web"))) == (code, code == 0), (
            done.stdout + done.stderr
        )
        if code == 0:
            both = ("--kubeconfig", tmp_path / "config", "--context", "staging", "--context", "production")
            assert "2 Succeeded" in invoke("wait", "--commit", FIRST, *both).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Pass either"),
        (("web", "--commit", FIRST), "Pass either"),
        (("--commit", FIRST, "--image", "web:1"), "not both"),
        (("--commit", "a1b"), "at least 7"),
        (("--image", "app=web:1"), "no container's name"),
        (("web", "-A"), "need --commit"),
    ],
)
def test_wrong_flags_are_named(relobs, arguments, cause):
    assert cause in relobs("wait", *arguments, code=2).err
