"""`relobs run` around the scripts that pipelines really have."""

import json
import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from release_observer.sandbox.programs import program
from tests.harness import gates
from tests.harness.commands import Commands, as_yaml, core, image_of
from tests.harness.deploy_tools import deploy, kubectl, neighbour, script, verdicts
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

HELM = str(program("helm"))


def web(ns, image="blue", name="web", **more):
    return ns.manifest("Deployment", name, image, 1, **more)


def steps(*lines):
    return script(*(kubectl(*line.split()) for line in lines))


@pytest.mark.parametrize(
    "lines",
    [
        ["set image deploy/web app=x:slow1", "set env deploy/web A=b"],
        ["set image deploy/web app=x:slow1", "rollout restart deploy/web"],
        [
            "rollout pause deploy/web",
            "set image deploy/web app=x:v2",
            "set env deploy/web A=b",
            "rollout resume deploy/web",
        ],
    ],
)
def test_the_last_write_stands(ns, run, lines):
    ns.deployment("web", "blue", 1, wait=True)
    assert verdicts(run(steps(*lines))) == [("web", "Succeeded")]


def test_a_step_that_crashed_on_the_way_is_no_failed_release(ns, run, relobs):
    ns.deployment("web", "blue", 1, wait=True)
    blocked = f"until {shlex.join(kubectl('get', 'relobs'))} | grep -q CrashLoop; do sleep 0.1; done"
    first, last = (kubectl("set", "image", "deploy/web", f"app=x:{tag}") for tag in ("crash", "green"))
    run(script(first, blocked, last))
    summary = relobs("history", "deploy/web", "-o=json").json["summary"]
    assert (summary["succeeded"], summary["failed"]) == (1, 0)


@pytest.mark.parametrize("tool", ["helm4", "kubectl"])
def test_a_script_that_rolls_itself_back_has_released_nothing(ns, run, relobs, tool, tmp_path):
    run(deploy(tool, tmp_path, [web(ns)]))
    back = [HELM, "rollback", "shop"] if tool == "helm4" else kubectl("rollout", "undo", "deploy/web")
    command = script(deploy(tool, tmp_path, [web(ns, "green")]), kubectl("rollout", "status", "deploy/web"), back)
    done = run(command, "--name=undone", code=4, output="text")
    assert image_of(ns.live("web")) == ns.image("blue")
    assert "1 workload: 1 Superseded" in done.out
    relobs("wait", "releaseset/undone", code=4)


def test_someone_elses_template_between_two_writes_supersedes_the_release(ns, run):
    ns.deployment("web", "blue", 1, wait=True)
    theirs = neighbour(ns, "set", "image", "deploy/web", "app=x:amber")
    ours = kubectl("set", "image", "deploy/web", "app=x:green"), kubectl("set", "env", "deploy/web", "A=b")
    run(script(ours[0], theirs, ours[1]), code=4)


def test_looking_at_another_teams_workload_changes_nothing_of_theirs(ns, run, tmp_path):
    with ns.cluster.namespace() as theirs:
        ns.cluster.run(*deploy("helm4", tmp_path / "theirs", [web(theirs, "crash", "ledger")], "-n", theirs.name))
        looks = [
            "get deploy ledger -o jsonpath={.spec.replicas}",
            "describe deploy ledger",
            "rollout history deploy/ledger",
        ]
        command = script(
            *(kubectl("-n", theirs.name, *look.split()) for look in looks),
            [HELM, "status", "shop", "-n", theirs.name],
            deploy("kubectl", tmp_path, [web(ns)]),
        )
        assert verdicts(run(command)) == [("web", "Succeeded")]
        assert (theirs.records(), theirs.items("ReleaseSet")) == ([], [])


def test_a_member_that_was_only_read_leaves_the_workloads_owner_and_history_alone(ns, run, relobs, tmp_path):
    command = deploy("kubectl", tmp_path, [web(ns, "nopull")])
    relobs("run", "--owner=payments", "--stall=1s", "--", *command, code=3, env=ns.cluster.env)
    assert len(run(command, "--stall=1s", "--commit=ours", code=3).json["readOnly"]) == 1
    (release,) = relobs("history", "deploy/web", "-o=json").json["releases"]
    assert (release["owner"], len(release["records"]), "ours" in str(release["source"])) == ("payments", 1, False)


def test_a_refusal_fails_the_release_though_the_script_hides_it(ns, run, relobs, tmp_path):
    gates.quota(ns, {"services": "0"})
    service = core("Service", "web", spec={"ports": [{"port": 80}]})
    hidden = shlex.join(deploy("kubectl", tmp_path, [web(ns), service])) + " | cat"
    assert "ResourceQuota compute" in run(script(hidden), code=10, output="text").out

    user = relobs.as_account("ci", ("apps", "deployments", "create patch delete"), cluster_role="view")
    harmless = [
        f"create namespace {ns.name}",
        "create deployment web --image=x",
        "delete deploy absent",
        "get deploy absent",
    ]
    lines = [shlex.join(kubectl(*line.split())) + " || true" for line in harmless]
    run(script(*lines, deploy("kubectl", tmp_path, [web(ns, "green")])), user=user)


def test_dry_runs_release_nothing_and_may_be_part_of_a_release(ns, run, tmp_path):
    run(deploy("helm4", tmp_path / "helm", [web(ns, name="chart")]))
    run(deploy("kubectl", tmp_path, [web(ns)]))
    for image, flag in (("green", "--dry-run=server"), ("blue", "--dry-run=server"), ("green", "--dry-run=client")):
        run(script(deploy("kubectl", tmp_path, [web(ns, image)], flag)), code=7)
    run(script(deploy("helm4", tmp_path / "helm", [web(ns, "green", "chart")], "--dry-run=server")), code=7)
    differs = shlex.join(kubectl("diff", "-f", tmp_path / "chart/templates")) + " || true"
    assert "only tried" in str(run(script(differs), code=7).json["remarks"])

    made, applied = kubectl("create", "cm", "x", "--dry-run=client", "-o", "yaml"), kubectl("apply", "-f", "-")
    run(script(f"{shlex.join(made)} | {shlex.join(applied)}", deploy("kubectl", tmp_path, [web(ns, "green")])))
    assert ns.get("ConfigMap", "x")


def test_a_child_that_is_left_behind_reaches_no_cluster(ns, run, tmp_path):
    late = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; {shlex.join(kubectl('get', 'ns'))}; echo code $?"
    run(["sh", "-c", f"({late}) >{tmp_path}/out 2>&1 & echo $KUBECONFIG >{tmp_path}/path"], code=7)
    (tmp_path / "go").touch()
    said = eventually(lambda: "code" in (text := (tmp_path / "out").read_text()) and text)
    assert "relobs run has ended" in said
    assert said.endswith("code 1\n")
    left = Path((tmp_path / "path").read_text().strip())
    assert "token" not in left.read_text()
    left.unlink()
    left.parent.rmdir()


def test_a_scale_that_changes_nothing_needs_no_old_version(ns, run, relobs):
    ns.deployment("web", "blue", 1, wait=True)
    # Only a list can ask for an exact version, so without that right it would fail as after a compaction.
    rights = ("apps", "deployments deployments/scale", "get patch"), ("relobs.dev", "releaseobservations", "create")
    assert run(steps("scale deploy/web --replicas=1"), "--no-wait", user=relobs.as_account("ci", *rights)).record


def test_scaling_the_old_colour_to_zero_is_part_of_a_good_release(ns, run):
    ns.deployment("blue", "blue", 1, wait=True)
    done = run(steps("create deployment green --image=x:green", "scale deploy/blue --replicas=0"))
    assert verdicts(done) == [("blue", "Succeeded"), ("green", "Succeeded")]


@pytest.mark.parametrize(("ours", "theirs", "code"), [("blue", "crash", 0), ("nopull", "blue", 3)])
@pytest.mark.parametrize("flags", [(), ("--no-proxy",)], ids=["proxy", "only watching"])
def test_a_neighbours_release_at_the_same_moment_is_only_named(ns, run, tmp_path, ours, theirs, code, flags):
    def release_beside():
        eventually(lambda: ns.find("Deployment", "web"))
        ns.cluster.run(*deploy("helm4", tmp_path / "theirs", [web(ns, theirs, "other")], "-n", ns.name))
        eventually(lambda: ns.pods("other"))
        (tmp_path / "done").touch()

    command = script(deploy("kubectl", tmp_path, [web(ns, ours)]), f"until [ -e {tmp_path}/done ]; do sleep 0.1; done")
    with ThreadPoolExecutor() as threads:
        beside = threads.submit(release_beside)
        done = run(command, "--stall=2s", *flags, code=code)
        beside.result()
    assert done.record["target"]["name"] == "web"
    assert len(done.json["unproven"]) == len(flags)
    assert "Deployment/other" in done.json["remarks"][0]
    assert "from helm" in done.json["remarks"][0]


def test_a_tool_that_has_yet_to_call_the_proxy_adopts_no_neighbours_release(ns, run, tmp_path):
    flags = ("-n", ns.name, "--field-manager=OpenAPI-Generator")
    theirs = deploy("kubectl", tmp_path, [web(ns, "crash", "other")], *flags)
    program = (
        "import json, sys, kubernetes as k; body = json.load(open(sys.argv[1]));"
        "k.utils.create_from_dict(k.config.new_client_from_config(), body)"
    )

    def release_beside():
        with (tmp_path / "pipe").open("w") as pipe:
            ns.cluster.run(*theirs)
            eventually(lambda: ns.pods("other"))
            json.dump(web(ns), pipe)

    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        beside = threads.submit(release_beside)
        done = run([sys.executable, "-c", program, tmp_path / "pipe"], "--stall=2s")
        beside.result()
    assert verdicts(done) == [("web", "Succeeded")]


def test_what_a_tool_writes_around_the_proxy_is_judged_where_it_is_watched(ns, run, tmp_path):
    def around(*bodies):
        return deploy("kubectl", tmp_path, bodies, "--kubeconfig", ns.cluster.kubeconfig)

    done = run(script(kubectl("get", "pods"), around(web(ns, "nopull"))), "--stall=1s", code=3, output="text")
    assert "Deployment/web (seen, not proven to be this command's)" in done.out
    ns.delete("web")
    assert "around the proxy" not in run(kubectl("apply", "-f", tmp_path / "absent"), code=14, output="text").out
    with ns.cluster.namespace() as other:
        assert "kubectl went around the proxy" in str(run(around(web(other)), code=7).json["remarks"])
        labelled = web(other, "green", metadata={"labels": {"part-of": other.name}})
        command = around(labelled, web(other, "nopull", "unlabelled"))
        assert verdicts(run(command, "-A", "-l", f"part-of={other.name}")) == [("web", "Succeeded")]


def test_a_login_inside_the_script_is_seen_and_named(ns, run, tmp_path):
    login = f'cp {ns.cluster.kubeconfig} "$KUBECONFIG"'
    command = script(kubectl("get", "pods"), login, deploy("kubectl", tmp_path, [web(ns, "nopull")]))
    assert "log in before" in str(run(command, "--stall=1s", code=3).json["remarks"])


def test_pulumi_finds_its_environment_as_it_was(ns, run, relobs, tmp_path):
    (tmp_path / "pulumi").write_text(f"#!/bin/sh\nenv >{tmp_path}/seen")
    (tmp_path / "pulumi").chmod(0o755)
    assert "Only watching" in run([tmp_path / "pulumi", "up"], code=7).err
    assert f"KUBECONFIG={ns.cluster.kubeconfig}\n" in (tmp_path / "seen").read_text()
    assert "relobs-run-" not in (tmp_path / "seen").read_text()
    other = relobs.as_account("elsewhere", cluster_role="view")
    assert "Nothing was run" in run([tmp_path / "pulumi", "up"], user=other, code=1).err


def test_a_blocker_is_shown_while_the_command_still_runs(ns, relobs, tmp_path):
    command = script(
        deploy("kubectl", tmp_path, [web(ns, "nopull")]), f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    )
    with relobs.started(tmp_path / "output", "run", "--", *command) as running:
        running.says("relobs: Deployment/web is blocked by ImagePull app:")
        (tmp_path / "go").touch()
        running.says("unless that clears, the wait ends at")
        ns.heal("nopull")
        assert running.finish(0).out.startswith("deployment.apps/web created\n")


def test_github_gets_the_verdict_and_the_sets_name(ns, run, tmp_path):
    github = {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(tmp_path / "output")}
    run(deploy("kubectl", tmp_path, [web(ns)]), "--name=shop-7", env=github)
    assert (tmp_path / "output").read_text() == "verdict=Succeeded\nexit-code=0\nset=shop-7\n"


ORDINARY = [
    "kubectl apply -f web.yaml",
    "kubectl apply -f web.yaml",
    "kubectl rollout status deploy/web >/dev/null && kubectl get deploy web -o jsonpath='{.status.readyReplicas}'",
    "kubectl set image deploy/web app=x:green && kubectl rollout status deploy/web | tail -1",
    "kubectl rollout undo deploy/web",
    "kubectl scale deploy/web --replicas=2 && kubectl wait deploy/web --for=jsonpath='{.status.readyReplicas}'=2",
    "kubectl diff -f web.yaml | grep '^[-+] .*replicas'",
    "kubectl create cm settings --from-literal=a=b --dry-run=client -o yaml | kubectl apply -f -",
    "kubectl create secret generic key --from-literal=a=b && kubectl get secret key -o jsonpath='{.data.a}'",
    "kubectl create cm settings",
    "kubectl label cm settings tier=web && kubectl annotate cm settings note='a b' && kubectl get cm -l tier -o name",
    """kubectl patch cm settings --type=json -p '[{"op": "add", "path": "/data/c", "value": "d"}]'""",
    "kubectl get deploy absent",
    "kubectl delete deploy absent --ignore-not-found; echo $?",
    "kubectl create deployment api --image=x:blue && kubectl expose deploy/api --port=80 --cluster-ip=None",
    "kubectl apply --server-side --force-conflicts -f web.yaml",
    "sed s/replicas:.1/replicas:\\ -1/ web.yaml | kubectl apply -f -",
    "kubectl config current-context; kubectl config get-contexts -o name; kubectl auth can-i create pods",
    "kubectl get --raw /readyz; kubectl auth whoami --as=ann -o jsonpath='{.status.userInfo.username}'",
    "kubectl get pods --context absent",
    "helm upgrade --install shop chart --wait | grep -v DEPLOYED",
    "helm get manifest shop | grep image:; helm list -q; helm uninstall shop",
    "kubectl create job once --image=x:blue && kubectl wait job/once --for=condition=Complete",
    "kubectl delete deploy api; echo on standard error >&2; exit 7",
]


def test_ordinary_scripts_do_the_same_with_and_without_run(cluster, tmp_path, capfd, monkeypatch):
    def objects(ns):
        kinds = ("Deployment", "ConfigMap", "Secret", "Service", "Job")
        found = [body for kind in kinds for body in ns.items(kind)]
        facts = [
            (body["kind"], metadata["name"], body.get("data"), body.get("spec"), metadata.get("generation"))
            for body in found
            if (metadata := body["metadata"])
        ]
        return re.sub(r"[0-9a-f-]{36}", "UID", str(facts))

    monkeypatch.chdir(tmp_path)
    path = f"{program('kubectl').parent}:{Path(HELM).parent}:{cluster.env['PATH']}"
    with cluster.namespace() as plain, cluster.namespace() as wrapped:
        placeless = [web(plain, name=name, metadata={"namespace": None}) for name in ("web", "chart")]
        Path("web.yaml").write_text(as_yaml(placeless[0]))
        deploy("helm4", tmp_path, placeless[1:])
        alone, behind = ({"PATH": path, "KUBECONFIG": str(tmp_path / ns.name)} for ns in (plain, wrapped))
        for ns, env in ((plain, alone), (wrapped, behind)):
            Path(env["KUBECONFIG"]).write_text(cluster.kubeconfig.read_text())
            Path(env["KUBECONFIG"]).chmod(0o600)
            cluster.kubectl("config", "set-context", "--current", f"--namespace={ns.name}", env=env)
        relobs = Commands(wrapped, behind["KUBECONFIG"])
        for line in ORDINARY:
            expected = cluster.run("sh", "-c", line, env=alone, check=False)
            capfd.readouterr()
            done = relobs("run", "--no-wait", "--", "sh", "-c", line, code=None, env=cluster.env | behind)
            out, err = (text.replace(wrapped.name, plain.name) for text in capfd.readouterr())
            code = int(match[1]) if (match := re.search(r"the command exited with (\d+)", done.out)) else 0
            assert (out, err, code) == (expected.stdout, expected.stderr, expected.returncode), line
        assert objects(wrapped) == objects(plain)
