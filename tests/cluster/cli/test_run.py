"""`relobs run` around the real kubectl, Helm 3 and Helm 4."""

import json

import pytest
import yaml

from tests.harness import gates
from tests.harness.commands import core, image_of
from tests.harness.deploy_tools import HELM_VERSIONS, TOOLS, deploy, kubectl, migration, neighbour, script, verdicts

pytestmark = pytest.mark.usefixtures("operator")

QUICK_STALL = {"annotations": {"relobs.dev/stall-seconds": "1"}}


def web(ns, image="blue", name="web", **more):
    return ns.manifest("Deployment", name, image, 1, **more)


def only_set(ns, done, phase):
    (name,) = {each["name"] for each in done.json["sets"]}
    body = ns.get("ReleaseSet", name)
    assert body["status"]["phase"] == phase, body["status"]
    return body


@pytest.mark.parametrize("tool", TOOLS)
def test_an_application_through_release_rerun_failure_and_rollback(ns, run, relobs, tool, tmp_path):
    others = [ns.manifest("StatefulSet", "db", "blue", 1), migration(ns, "blue"), core("ConfigMap", "settings")]
    healthy = deploy(tool, tmp_path, [web(ns), *others])
    done = run(healthy, "--name", "first")
    assert verdicts(done) == [("db", "Succeeded"), ("migrate", "Succeeded"), ("web", "Succeeded")]
    spec = only_set(ns, done, "Succeeded")["spec"]
    assert (len(spec["members"]), spec["submission"]["exitCode"]) == (3, 0)
    assert len(ns.records(labels="relobs.dev/created-by=run,relobs.dev/set=first")) == 3
    assert verdicts(run(healthy)) == verdicts(done)

    broken = deploy(tool, tmp_path, [web(ns, "nopull", metadata=QUICK_STALL), *others])
    done = run(broken, "--name", "second", code=3)
    assert verdicts(done) == [("db", "Succeeded"), ("migrate", "Succeeded"), ("web", "Stalled")]
    assert "Deployment/web" in only_set(ns, done, "Stalled")["status"]["message"]
    ending = "\n".join(run(broken, code=3, output="text").out.splitlines()[-10:])
    assert "Deployment/web" in ending
    assert "ImagePull" in ending
    # Only Helm 4 writes what it has not changed.
    assert ("read, not written" in ending) == (tool != "helm4")

    database = ns.get("StatefulSet", "db")["metadata"]["generation"]
    relobs("rollback", "releaseset/second", "--reason", "the image is missing", "--yes", "--wait")
    assert image_of(ns.live("web")) == ns.image("blue")
    assert ns.get("StatefulSet", "db")["metadata"]["generation"] == database


HOOK = {"helm.sh/hook": "post-install", "helm.sh/hook-delete-policy": "hook-succeeded,hook-failed"}
MIGRATIONS = {"plain": {}, "ttl": {"ttlSecondsAfterFinished": 0}, "hook": {"annotations": HOOK}}


@pytest.mark.parametrize(("tool", "form"), [(t, f) for t in TOOLS for f in MIGRATIONS if (t, f) != ("kubectl", "hook")])
def test_a_failed_migration_fails_the_release(ns, run, tool, form, tmp_path):
    done = run(deploy(tool, tmp_path, [web(ns), migration(ns, "crash", **MIGRATIONS[form])]), code=14)
    assert verdicts(done) == [("migrate", "Failed"), ("web", "Succeeded")]
    assert "Job/migrate" in only_set(ns, done, "Failed")["status"]["message"]


@pytest.mark.parametrize("tool", HELM_VERSIONS)
def test_a_hook_that_is_deleted_once_it_has_succeeded_keeps_its_verdict(ns, run, tool, tmp_path):
    done = run(deploy(tool, tmp_path, [migration(ns, "blue", annotations=HOOK)]))
    assert (verdicts(done), ns.find("Job", "migrate")) == ([("migrate", "Succeeded")], None)


@pytest.mark.parametrize(("tool", "flag"), [("helm3", "--atomic"), ("helm4", "--rollback-on-failure")])
def test_a_release_that_helm_rolled_back_is_no_success(ns, run, tool, flag, tmp_path):
    run(deploy(tool, tmp_path, [web(ns)]))
    done = run(deploy(tool, tmp_path, [web(ns, "nopull")], flag, "--timeout=2s"), code=4)
    assert verdicts(done) == [("web", "Superseded")]
    assert only_set(ns, done, "Superseded")["spec"]["submission"]["exitCode"] == 1


@pytest.mark.parametrize("tool", TOOLS)
def test_another_pipeline_replaces_a_member_before_the_command_ends(ns, run, tool, tmp_path):
    other = neighbour(ns, "set", "image", "deploy/web")
    ours = deploy(tool, tmp_path, [web(ns, "nopull")])
    done = run(script(ours, [*other, f"app={ns.image('amber')}"], kubectl("rollout", "status", "deploy/web")), code=4)
    assert verdicts(done) == [("web", "Superseded")]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_refusal_names_its_gate(ns, run, tool, tmp_path):
    gates.quota(ns, {"count/deployments.apps": "0", "services": "0"})
    done = run(deploy(tool, tmp_path, [web(ns)]), code=10)
    assert verdicts(done) == [("web", "Refused")]
    assert "ResourceQuota compute" in only_set(ns, done, "Refused")["status"]["members"][0]["blocker"]

    service = core("Service", "db", spec={"ports": [{"port": 80}]})
    done = run(deploy(tool, tmp_path, [ns.manifest("StatefulSet", "db", "blue", 1), service]), code=10, output="text")
    assert "ResourceQuota compute" in done.out


def test_a_refusal_belongs_to_the_owner_that_the_annotations_name(ns, relobs, cluster, tmp_path):
    def owner_of_refused(command):
        done = relobs("run", "-o", "json", "--", *command, code=10, env=cluster.env)
        return ns.get_record(done.record["name"])["spec"]["owner"]

    def owned(owner, name):
        return web(ns, name=name, metadata={"annotations": {"relobs.dev/owner": owner}})

    ns.create(owned("stored", "api"))
    ns.api.patch("Namespace", ns.name, {"metadata": {"annotations": {"relobs.dev/owner": "inherited"}}})
    gates.quota(ns, {"count/deployments.apps": "0"})
    assert owner_of_refused(deploy("kubectl", tmp_path, [owned("written", "web")])) == "written"
    assert owner_of_refused(deploy("kubectl", tmp_path, [web(ns)])) == "inherited"
    assert owner_of_refused(kubectl("patch", "deploy/api", "-p", '{"spec":{"minReadySeconds":-1}}')) == "stored"


@pytest.mark.parametrize("tool", TOOLS)
def test_a_release_over_two_namespaces(ns, run, tool, tmp_path):
    with ns.cluster.namespace() as second:
        command = deploy(tool, tmp_path, [web(ns), web(second, "nopull", "api", metadata=QUICK_STALL)])
        done = run(command, code=3)
        assert verdicts(done) == [("api", "Stalled"), ("web", "Succeeded")]
        assert (
            only_set(ns, done, "Succeeded")["metadata"]["name"] == only_set(second, done, "Stalled")["metadata"]["name"]
        )


@pytest.mark.parametrize("tool", TOOLS)
def test_a_command_that_fails_never_passes(ns, run, tool, tmp_path):
    command = deploy(tool, tmp_path, [web(ns)])
    done = run(script(command, "exit 3"), code=14)
    assert verdicts(done) == [("web", "Succeeded")]
    assert only_set(ns, done, "Failed")["spec"]["submission"]["exitCode"] == 3


def test_kubectls_other_ways_to_release(ns, run, tmp_path):
    # These two speak protobuf.
    create = kubectl("create", "deployment", "app", f"--image={ns.image('blue')}")
    undo = kubectl("rollout", "undo", "deployment/app")
    assert run(create).record["revision"] == 1
    assert run(kubectl("set", "image", "deployment/app", f"app={ns.image('green')}")).record["revision"] == 2
    assert run(undo).record["revision"] == 3
    name = run(kubectl("scale", "deployment/app", "--replicas=2")).record["name"]
    assert ns.get_record(name)["spec"]["intent"]["generation"] == ns.live("app")["metadata"]["generation"]

    def kustomize(*names):
        (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(web(ns, name=name) for name in names))
        (tmp_path / "kustomization.yaml").write_text("{resources: [all.yaml], labels: [{pairs: {part: shop}}]}")
        return kubectl("apply", "-k", tmp_path, "--prune", "-l", "part=shop", "--prune-allowlist=apps/v1/Deployment")

    assert verdicts(run(kustomize("web", "old"))) == [("old", "Succeeded"), ("web", "Succeeded")]
    assert (verdicts(run(kustomize("web"))), ns.find("Deployment", "old")) == ([("web", "Succeeded")], None)


def test_steps_that_lead_up_to_a_fix_do_not_count_the_broken_release(ns, run):
    ns.deployment("web", "nopull", 1)
    steps = ["annotate deploy/web note=fix", "rollout pause deploy/web", f"set image deploy/web app={ns.image('blue')}"]
    done = run(script(*(kubectl(*step.split()) for step in [*steps, "rollout resume deploy/web"])))
    assert verdicts(done) == [("web", "Succeeded")]


def test_what_makes_no_member(ns, run):
    for name in ("listed", "deleted", "skipped"):
        ns.deployment(name, "nopull", 1)
    path = ns.api.path("Deployment", None, ns.name)
    dry_run = f"echo '{json.dumps(web(ns))}' | {kubectl()[0]} create --raw '{path}?dryRun=All' -f -"
    steps = ["get deploy -o name", "get deploy listed", "get deploy deleted skipped -o name", "delete deploy deleted"]
    command = script(dry_run, *(kubectl(*step.split()) for step in steps))
    done = run(command, "--skip", "deploy/skipped", "--skip", "job/typo")
    assert "--skip Job/typo matched nothing" in str(done.json["remarks"])
    assert [each["name"] for each in done.json["deleted"]] == ["deleted"]
    assert ns.records() == []


def test_a_deletion_that_was_only_tried_leaves_the_member_in(ns, run):
    ns.deployment("web", "blue", 1)
    unchanged = kubectl("set", "image", "deploy/web", f"app={ns.image('blue')}")
    done = run(script(unchanged, kubectl("delete", "deploy/web", "--dry-run=server")))
    assert done.json["readOnly"] == [done.record["name"]]


def test_a_refusal_that_the_command_gets_past_is_none(ns, run, tmp_path):
    run(deploy("kubectl", tmp_path, [migration(ns, "blue")]))
    # A Job's template is immutable, so kubectl is refused, and then deletes the Job and creates it again.
    assert verdicts(run(deploy("kubectl", tmp_path, [migration(ns, "green")], "--force"))) == [("migrate", "Succeeded")]


def test_a_write_that_gets_no_record_fails_the_release(ns, run, relobs, tmp_path):
    user = relobs.as_account("deployer", ("apps", "deployments", "get create"))
    done = run(deploy("kubectl", tmp_path, [web(ns)]), "--no-wait", code=14, user=user)
    assert "Deployment/web was changed, but has no record" in done.err
    assert ns.live("web")


def test_with_nothing_stored_the_verdict_is_the_same(ns, run, no_operator, tmp_path):
    bodies = [web(ns), migration(ns, "crash", ttlSecondsAfterFinished=0)]
    done = run(deploy("helm4", tmp_path, bodies), "--local", code=14)
    assert (verdicts(done), ns.records()) == ([("migrate", "Failed"), ("web", "Succeeded")], [])
