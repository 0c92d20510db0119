"""`run` and `apply` on releases whose fate lies in objects that are not workloads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.harness import objects
from tests.harness.commands import core
from tests.harness.deploy_tools import deploy, kubectl, script
from tests.harness.objects import states
from tests.harness.sets import SET, wait_set
from tests.harness.waiting import eventually

REQUESTS = {"resources": {"requests": {"cpu": "10m"}}}
MODES = pytest.mark.parametrize("flags", [(), ("--local",)], ids=["stored", "local"])


@pytest.fixture
def run(operator, relobs, cluster):
    def run(command, *flags, code=0, output="json", user=relobs):
        return user("run", "-o", output, *flags, "--", *command, code=code, env=cluster.env)

    return run


@pytest.fixture(scope="module")
def kinds(cluster):
    objects.define(cluster, "Database", viewable=True)
    objects.define(cluster, "Hidden")


def web(ns, name="web", image="blue", **more):
    return ns.manifest("Deployment", name, image, 1, container=REQUESTS, **more)


def in_background(stack, function, *arguments):
    return stack.enter_context(ThreadPoolExecutor(1)).submit(function, *arguments)


@MODES
def test_every_broken_object_is_named_and_each_can_be_left_out(ns, run, kinds, flags, tmp_path):
    needs = {"envFrom": [{"secretRef": {"name": "absent"}}]}
    pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": ns.image("crash")}]}
    broken = [
        objects.service("web", "wbe"),
        objects.ingress("front", "web", 81),
        objects.autoscaler("web", "wbe"),
        objects.budget("web", "wbe"),
        objects.claim("data", "absent"),
        objects.cron_job("nightly", ns.image("blue"), needs),
        objects.manifest("v1", "Pod", "once", spec=pod),
        objects.custom("Hidden", "it", {"bad": True}, annotations={"relobs.dev/failed-when": "jsonpath={.spec.bad}"}),
    ]
    command = deploy("kubectl", tmp_path, [web(ns), *broken])
    done = run(command, "--stall", "3s", *flags, code=3)
    assert {name for name, (state, _) in states(done.json).items() if state != "Failing"} == set()
    assert len(done.json["objects"]) == len(broken)
    if not flags:
        assert wait_set(ns, done.json["sets"][0]["name"], "Stalled")["reason"] == "ObjectFailing"

    ending = run(command, "--fail-fast=0", *flags, code=16, output="text").out
    assert "Blocked Service/web, PodDisruptionBudget/web: its selector app=wbe matches no Pod" in ending
    names = (
        "svc/web",
        "ing/front",
        "hpa/web",
        "pdb/web",
        "pvc/data",
        "cronjobs.batch/nightly",
        "Pod/once",
        "hidden/it",
    )
    assert run(command, *flags, *(f"--skip={name}" for name in names)).json["objects"] == []


def test_a_release_needs_no_workload_and_what_cannot_be_verified_is_named(cluster, ns, run, relobs, tmp_path):
    late = {"provisioner": "relobs.test/none", "volumeBindingMode": "WaitForFirstConsumer"}
    cluster.api.apply(objects.manifest("storage.k8s.io/v1", "StorageClass", "late", **late))
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    job = objects.cron_job("nightly", ns.image("blue"), {"envFrom": [{"configMapRef": {"name": "settings"}}]}, volumes)
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "absent"}
    binding = objects.manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "loose", roleRef=role)
    bodies = [core("ConfigMap", "settings"), objects.claim("data", "late"), job, binding]
    command = deploy("helm4", tmp_path, bodies)
    assert states(run(command).json) == {
        "ConfigMap/settings": ("Working", "Stored"),
        "PersistentVolumeClaim/data": ("Unverified", "AwaitsFirstPod"),
        "CronJob/nightly": ("Working", "Ready"),
        "RoleBinding/loose": ("Unverified", "MissingReference"),
    }
    assert "PersistentVolumeClaim/data is not verified" in run(command, "--strict", code=7, output="text").out
    assert states(relobs.apply([core("ConfigMap", "other")], "--wait", "-o", "json").json).keys() == {"ConfigMap/other"}

    done = run([command[0], "uninstall", "shop"])
    assert {each["name"] for each in done.json["deleted"]} == {"settings", "data", "nightly", "loose"}
    assert done.json["sets"][0]["reason"] == "Removed"


def test_a_deletion_is_named_awaited_and_fails_what_it_leaves_pointing_at_nothing(ns, run, tmp_path):
    kept = [web(ns, "api"), objects.service("api"), objects.service("front", "web")]
    run(deploy("helm3", tmp_path, [web(ns), *kept]))
    ending = run(deploy("helm3", tmp_path, kept), "--stall", "1s", code=3, output="text").out
    assert "deleted: Deployment/web" in ending
    assert (
        "Service/front: its selector app=web matches no Pod and no template, though it selected Pods before" in ending
    )

    ns.api.patch("Service", "front", {"metadata": {"finalizers": ["relobs.test/hold"]}}, ns.name)
    done = run(kubectl("delete", "service", "front", "--wait=false"), "--stall", "1s", code=3)
    assert states(done.json) == {"Service/front": ("Waiting", "Terminating")}
    ns.api.patch("Service", "front", {"metadata": {"finalizers": None}}, ns.name)
    assert wait_set(ns, done.json["sets"][0]["name"], "Succeeded")["reason"] == "Removed"

    passing = script(kubectl("create", "serviceaccount", "hook"), kubectl("delete", "serviceaccount", "hook"))
    assert run(passing, code=7).json["deleted"] == []
    run(deploy("helm3", tmp_path, [core("ConfigMap", "last")]))
    assert run(deploy("helm3", tmp_path, []), code=7).json["sets"][0]["reason"] == "OnlyDeletions"


@pytest.mark.parametrize(("kind", "flags"), [("Database", ()), ("Hidden", ()), ("Database", ("--local",))])
def test_a_custom_resource_is_judged_with_the_workload_that_its_operator_makes(ns, run, kinds, kind, flags, tmp_path):
    def operate(generation, image):
        owner = eventually(
            lambda: (body := ns.find(kind, "db")) and body["metadata"]["generation"] == generation and body, "the write"
        )
        reference = {"apiVersion": owner["apiVersion"], "kind": kind, "name": "db", "uid": owner["metadata"]["uid"]}
        ns.apply(web(ns, "db", image, metadata={"ownerReferences": [reference | {"controller": True}]}))
        objects.answer(ns, kind, "db", True)

    with ExitStack() as stack:
        operating = in_background(stack, operate, 1, "crash")
        command = deploy("kubectl", tmp_path, [objects.custom(kind, "db", {"version": 1})])
        ending = run(command, "--stall", "3s", *flags, code=3, output="text").out
        operating.result()
        assert "Deployment/db" in ending
        assert "CrashLoop" in ending

        operating = in_background(stack, operate, 2, "blue")
        done = run(deploy("kubectl", tmp_path, [objects.custom(kind, "db", {"version": 2})]), *flags)
        operating.result()
        assert states(done.json) == {f"{kind}/db": ("Working", "Ready")}
    if not flags:
        body = ns.get(SET, done.json["sets"][0]["name"])
        assert [(each["ownedBy"], each["phase"]) for each in body["status"]["members"]] == [(f"{kind}/db", "Succeeded")]
        assert bool(body["spec"]["reports"].get("objects")) == (kind == "Hidden")


def test_a_workload_that_a_built_in_object_owns_is_no_member(ns, run, kinds, tmp_path):
    anchor = objects.manifest("v1", "ConfigMap", "anchor")
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "anchor", "uid": ns.apply(anchor)["metadata"]["uid"]}
    ns.deployment("tool", metadata={"ownerReferences": [reference]}, wait=True)
    ns.apply(database := objects.custom("Database", "db"))
    objects.answer(ns, "Database", "db", True)
    done = run(deploy("kubectl", tmp_path, [anchor, database]), "--timeout", "30s")
    assert done.json["sets"][0]["members"] == []


def test_a_status_from_before_the_write_is_no_evidence(ns, run, kinds, tmp_path):
    ns.apply(objects.custom("Database", "db", {"version": 1}))
    objects.answer(ns, "Database", "db", True, observes=False)
    command = deploy("kubectl", tmp_path, [objects.custom("Database", "db", {"version": 2})])
    name = run(command, "--no-wait").json["sets"][0]["name"]
    wait_set(
        ns, name, "Progressing", holds=lambda status: states(status)["Database/db"] == ("Waiting", "EarlierStatus")
    )
    objects.answer(ns, "Database", "db", True, "Upgraded", observes=False)
    assert states(wait_set(ns, name, "Succeeded")) == {"Database/db": ("Working", "Ready")}


def test_a_user_who_may_only_get_an_object_still_has_it_judged(no_operator, cluster, ns, relobs, kinds, tmp_path):
    user = relobs.as_account("narrow", (objects.GROUP, "hiddens", "get create patch"))
    body = objects.custom("Hidden", "it", {"bad": True}, annotations={"relobs.dev/failed-when": "jsonpath={.spec.bad}"})
    done = user(
        "run", "--fail-fast=0", "-o", "json", "--", *deploy("kubectl", tmp_path, [body]), code=16, env=cluster.env
    )
    assert states(done.json) == {"Hidden/it": ("Failing", "Failed")}
