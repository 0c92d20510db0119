"""A change of a ConfigMap or Secret as a release."""

from datetime import UTC, datetime

import pytest
import yaml

from tests.harness.commands import core, image_of
from tests.harness.deploy_tools import deploy, kubectl, script
from tests.harness.restarters import RELOADER, WAVE, restarters
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
COMMIT = "3f9c2ab" + "0" * 33


@pytest.fixture
def run(relobs, cluster):
    def run(command, *flags, code=0, user=relobs):
        return user("run", *flags, "--", *command, code=code, env=cluster.env)

    return run


def settings(level="info", **more):
    return core("ConfigMap", "settings", data={"LEVEL": level, **more})


def web(ns, image="blue", name="web", container=SETTINGS, annotations=None, **more):
    return ns.manifest("Deployment", name, image, 1, container=container, metadata={"annotations": annotations}, **more)


def stored(ns, name):
    """By object, what the set keeps of its change."""
    entries = ns.get("ReleaseSet", name)["spec"].get("objects", ())
    return {entry["name"]: entry["configuration"] for entry in entries if "configuration" in entry}


def results(ns, name, source="settings"):
    return {user["name"]: user["result"] for user in stored(ns, name)[source].get("users", ())}


def wait_for_a_later_second(ns, name):
    """A rerun has only the containers' start times to go by, which are in whole seconds."""
    written = datetime.fromisoformat(stored(ns, name)["settings"]["time"])
    eventually(lambda: datetime.now(UTC).replace(microsecond=0) > written)


def test_new_values_that_no_pod_has_read_through_rerun_history_failure_and_restart(ns, run, relobs, tmp_path):
    run(deploy("helm4", tmp_path, [settings(), web(ns)]))
    only_other = {
        "env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "OTHER", "optional": True}}}]
    }
    ns.deployment("other", replicas=1, container=only_other, wait=True)
    ns.statefulset(
        "db", replicas=1, container=SETTINGS, metadata={"annotations": {"relobs.dev/restart-later": "true"}}, wait=True
    )
    upgrade = deploy("helm4", tmp_path, [settings("debug"), web(ns)])

    done = run(upgrade, "--name", "first", "--commit", COMMIT, code=7)

    assert "1 object: 1 ConfigurationNotLoaded" in done.out
    assert done.out.count(f"kubectl rollout restart deployment/web -n {ns.name} --context") == 1
    assert (stored(ns, "first")["settings"]["keys"], results(ns, "first")) == (
        ["LEVEL"],
        {"web": "NotLoaded", "db": "RestartLater"},
    )
    relobs("wait", "releaseset/first", code=7)
    run(upgrade, code=7)
    relobs.apply(settings("debug"), "--wait", code=7)
    assert "ReleaseSet" in relobs("status", "-o", "json", code=None).out

    (change,) = relobs("history", "deployment/web", "-o", "json").json["configuration"]
    assert (change["name"], change["keys"], change["set"], change["source"]["commit"]) == (
        "settings",
        ["LEVEL"],
        "first",
        COMMIT,
    )
    assert "ConfigMap/settings: LEVEL; commit 3f9c2ab by admin" in relobs("history", "statefulset/db").out
    assert relobs("history", "deployment/other", "-o", "json").json["configuration"] == []
    assert "ConfigMap/settings: LEVEL" in relobs("rollback", "releaseset/first", "--reason", "r", "-y", code=1).err

    told = "ConfigMap/settings: LEVEL (releaseset/first, commit 3f9c2ab by "
    calm = relobs("explain", "deployment/web").out
    assert told in calm
    assert "Its configuration changed" not in calm
    ns.behave(ns.pods("web")[0], "crash")
    eventually(lambda: f"no rollout has held since: {told}" in relobs("explain", "deployment/web").out)

    wait_for_a_later_second(ns, "first")
    ns.wait_rolled_out(ns.annotate_template("web", {"kubectl.kubernetes.io/restartedAt": "now"}))
    eventually(lambda: "ReleaseSet" not in relobs("status", "-o", "json", code=None).out)
    assert "StatefulSet/db still run with the old LEVEL" in "".join(
        vars(run(upgrade))[stream] for stream in ("out", "err")
    )


def test_a_removed_key_or_object_that_a_template_requires_fails_the_release_and_its_rerun(ns, run, tmp_path):
    needs = {"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "URL"}}}]}
    run(deploy("helm3", tmp_path, [settings(URL="a"), web(ns, container=needs)]))
    for bodies, lack in (([settings()], "key URL of ConfigMap/settings"), ([], "ConfigMap/settings")):
        for _ in range(2):
            done = run(deploy("helm3", tmp_path, [*bodies, web(ns, container=needs)]), "--stall", "1s", code=3)
            assert f"the next Pod of Deployment/web cannot start without {lack}" in done.out


def test_a_volume_and_an_object_that_may_not_be_read_are_unverified(ns, run, relobs, tmp_path):
    mount = {"volumeMounts": [{"name": "files", "mountPath": "/etc/app"}], "envFrom": [{"secretRef": {"name": "keys"}}]}
    volumes = {"volumes": [{"name": "files", "configMap": {"name": "settings"}}]}
    relobs.apply(
        [settings(), core("Secret", "keys", stringData={"A": "1"}), web(ns, container=mount, pod=volumes)], "--wait"
    )

    done = relobs.apply(settings("debug"), "--wait")
    assert "Unverified" in done.out
    assert "the files for LEVEL will change" in done.out
    relobs.apply(settings("trace"), "--wait", "--strict", code=7)

    rights = ("", "secrets", "update"), ("relobs.dev", "releaseobservations releasesets", "get list watch create patch")
    writer = relobs.as_account(
        "writer", *rights, ("apps", "deployments statefulsets daemonsets replicasets", "get list watch")
    )
    (tmp_path / "secret.json").write_text(
        '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"A": "2"}}'
    )
    path = f"/api/v1/namespaces/{ns.name}/secrets/keys"
    done = run(kubectl("replace", "--validate=false", "--raw", path, "-f", tmp_path / "secret.json"), user=writer)
    assert "you may not read Secret/keys" in done.out


def test_a_version_stamp_and_a_checksum_pass(ns, run, tmp_path):
    def upgrade(version, level):
        secret = core("Secret", "keys", stringData={"A": "1"})
        secret["metadata"]["labels"] = {"helm.sh/chart": f"shop-{version}"}
        checksum = {"template": {"metadata": {"annotations": {"checksum/config": level}}}}
        api = web(ns, name="api", container={"envFrom": [{"secretRef": {"name": "keys"}}]})
        run(
            deploy("helm4", tmp_path, [secret, settings(level), api, web(ns, spec=checksum)]),
            "--name",
            f"v{version}",
            "--strict",
        )

    upgrade(1, "info")
    upgrade(2, "debug")
    assert (stored(ns, "v1"), list(stored(ns, "v2")), results(ns, "v2")) == ({}, ["settings"], {"web": "Loaded"})


def test_kustomizes_hashed_names_pass_even_when_the_old_one_is_pruned(ns, run, tmp_path):
    (tmp_path / "web.yaml").write_text(yaml.safe_dump(web(ns)))
    for level in ("info", "debug"):
        generated = [{"name": "settings", "namespace": ns.name, "literals": [f"LEVEL={level}"]}]
        labels = [{"pairs": {"part": "shop"}}]
        (tmp_path / "kustomization.yaml").write_text(
            yaml.safe_dump({"resources": ["web.yaml"], "configMapGenerator": generated, "labels": labels})
        )
        prune = ("--prune", "-l", "part=shop", "--prune-allowlist", "core/v1/ConfigMap")
        run(kubectl("apply", "--validate=false", "-k", tmp_path, *prune), "--strict")
    assert len(ns.items("ConfigMap", labels="part=shop")) == 1


def test_a_new_object_for_an_optional_reference_and_a_restart_by_the_command(ns, run):
    ns.deployment(
        replicas=1, container={"envFrom": [{"configMapRef": {"name": "settings", "optional": True}}]}, wait=True
    )
    run(kubectl("create", "configmap", "settings", "--from-literal=LEVEL=info"), code=7)
    patch = kubectl("patch", "configmap", "settings", "-p", '{"data": {"LEVEL": "debug"}}')
    run(script(patch, kubectl("rollout", "restart", "deployment/web")), "--name", "both")
    assert results(ns, "both") == {"web": "Loaded"}


def test_a_controllers_restart_is_part_of_the_release(ns, run, relobs, tmp_path):
    def release(level, image, name):
        workloads = [web(ns, image, annotations=RELOADER), web(ns, image, "api", annotations=WAVE)]
        done = run(deploy("kubectl", tmp_path, [*workloads, settings(level)]), "--name", name, "-o", "json")
        assert len(done.json["records"]) == 2
        for record in done.json["records"]:
            assert (
                str(record["revision"])
                == ns.live(record["target"]["name"])["metadata"]["annotations"]["deployment.kubernetes.io/revision"]
            )

    with restarters(ns):
        release("info", "blue", "first")
        release("debug", "green", "second")
    assert results(ns, "second") == {"web": "Restarted", "api": "Restarted"}
    relobs("wait", "releaseset/second")
    assert relobs("history", "deployment/web", "-o", "json").json["summary"]["failed"] == 0

    done = relobs("rollback", "releaseset/second", "--reason", "r", "-y", "--wait")
    assert "not restored: ConfigMap/settings: LEVEL" in done.err
    assert [image_of(ns.live(name)) for name in ("web", "api")] == [ns.image("blue")] * 2


def test_a_restart_that_crashes_or_never_comes(ns, run, tmp_path):
    ns.create(settings())
    ns.create(web(ns, "blue-crash", annotations=RELOADER))
    # Only this Pod is healthy, and so any restart crashes.
    ns.heal(eventually(lambda: ns.pods("web"))[0]["metadata"]["name"])
    ns.wait_rolled_out("web")

    done = run(
        deploy("kubectl", tmp_path, [settings("debug")], "--server-side", "--force-conflicts"), "--stall", "1s", code=7
    )
    assert "Reloader made no restart in 1s" in done.out

    with restarters(ns):
        for _ in range(2):
            command = deploy("kubectl", tmp_path, [settings("bad")], "--server-side")
            done = run(command, "--fail-fast", "0s", code=16)
            assert "CrashLoop" in done.out
