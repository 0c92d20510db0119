"""What real containers see of a changed ConfigMap or Secret, beside what the release says that they see."""

import json
import uuid

from tests.harness.commands import Commands, core
from tests.harness.deploy_tools import deploy
from tests.harness.waiting import eventually

SETTINGS, KEYS = {"name": "settings"}, {"name": "keys"}
MOUNT = {"name": "files", "mountPath": "/files"}
WORK = {"name": "work", "mountPath": "/work"}


def variable(field, source, key, **more):
    return {"env": [{"name": "A", "valueFrom": {field: {**source, "key": key, **more}}}]}


# (the container, its volume) for each kind of use. It prints $A, or the file A.
USES = {
    "env": (variable("configMapKeyRef", SETTINGS, "A"), None),
    "secret-env": (variable("secretKeyRef", KEYS, "A"), None),
    "env-from": ({"envFrom": [{"configMapRef": SETTINGS}]}, None),
    "optional": (variable("configMapKeyRef", SETTINGS, "ADDED", optional=True), None),
    "other-key": (variable("configMapKeyRef", SETTINGS, "SAME"), None),
    "overridden": ({"envFrom": [{"secretRef": KEYS}], "env": [{"name": "A", "value": "own"}]}, None),
    "sub-path": ({"volumeMounts": [MOUNT | {"mountPath": "/files/A", "subPath": "A"}]}, {"configMap": SETTINGS}),
    "volume": ({"volumeMounts": [MOUNT]}, {"secret": {"secretName": "keys"}}),
    "projected": ({"volumeMounts": [MOUNT]}, {"projected": {"sources": [{"configMap": SETTINGS}]}}),
    "init": ({"volumeMounts": [WORK | {"mountPath": "/files"}]}, {"configMap": SETTINGS}),
}
PRINT = 'trap "exit 0" TERM; until [ -e /tmp/stop ]; do echo "sees $A$(cat /files/A 2>/dev/null)"; sleep 0.3; done'


def workload(ns, name):
    container, volume = USES[name]
    pod = {"volumes": [{"name": "files", **volume}] if volume else []}
    if name == "init":
        copy = {"command": ["cp", "/files/A", "/work/A"], "volumeMounts": [MOUNT, WORK]}
        pod["initContainers"] = [{"name": "copy", "image": ns.image("blue"), **copy}]
        pod["volumes"].append({"name": "work", "emptyDir": {}})
    return ns.manifest(name=name, replicas=1, container={"command": ["sh", "-c", PRINT], **container}, pod=pod)


def test_the_answer_agrees_with_what_each_container_sees(operator, cluster, ns, tmp_path):
    relobs = Commands(ns)

    def release(code, **data):
        name = f"r{uuid.uuid4().hex[:8]}"
        bodies = [
            core("ConfigMap", "settings", data={"SAME": "same", **data}),
            core("Secret", "keys", stringData={"A": data.get("A", "new")}),
        ]
        relobs(
            "run",
            "--name",
            name,
            "--stall",
            "1s",
            "--",
            *deploy("kubectl", tmp_path, bodies),
            code=code,
            env=cluster.env,
        )
        changes = [entry.get("configuration", {}) for entry in ns.get("ReleaseSet", name)["spec"]["objects"]]
        return {user["name"]: user["result"] for change in changes for user in change.get("users", ())}

    def pod(name):
        return next(each for each in ns.pods(name) if "deletionTimestamp" not in each["metadata"])

    def sees(name):
        path = ns.api.path("Pod", pod(name)["metadata"]["name"], ns.name, "log")
        return ns.api.request("GET", path, params={"tailLines": "1"})["text"].removeprefix("sees").strip()

    release(0, A="old")
    for created in [ns.create(workload(ns, name)) for name in USES]:
        ns.wait_rolled_out(created)
    before = {"optional": "", "other-key": "same", "overridden": "own"}
    before = dict.fromkeys(USES, "old") | before
    eventually(lambda: {name: sees(name) for name in USES} == before)

    said = release(7, A="new", ADDED="new")

    def synced():
        # An edit of a Pod makes the kubelet refresh its volumes now, and not within the minute.
        for each in ns.pods():
            ns.api.patch(
                "Pod", each["metadata"]["name"], {"metadata": {"annotations": {"sync": uuid.uuid4().hex}}}, ns.name
            )
        return sees("volume") == sees("projected") == "new"

    eventually(synced, "the volumes to change")
    at_start = ("env", "secret-env", "env-from", "optional", "sub-path", "init")
    assert said == dict.fromkeys(at_start, "NotLoaded") | dict.fromkeys(("volume", "projected"), "InVolume")
    assert {name: sees(name) for name in USES} == before | {"volume": "new", "projected": "new"}

    # A container that starts again reads again, but its Pod's init container does not run again.
    for name in at_start:
        ns.kubectl("exec", pod(name)["metadata"]["name"], "-c", "app", "--", "touch", "/tmp/stop", check=False)
    for name in at_start:
        eventually(
            lambda name=name: (
                (status := pod(name)["status"]["containerStatuses"][0])["restartCount"] and status["ready"]
            )
        )
    eventually(lambda: {name: sees(name) for name in at_start} == dict.fromkeys(at_start, "new") | {"init": "old"})
    said = release(7, A="new", ADDED="new")
    assert [name for name, result in said.items() if result != "Loaded"] == ["init"]

    said = release(3, ADDED="new")
    assert [name for name, result in said.items() if result == "Missing"] == ["env"]
    ns.api.delete("Pod", pod("env")["metadata"]["name"], ns.name)
    eventually(lambda: "CreateContainerConfigError" in json.dumps(ns.pods("env")))
    assert "no rollout has held since: ConfigMap/settings: A" in relobs("explain", "deployment/env").out


def test_a_crashs_last_lines_are_shown_and_not_stored(operator, ns):
    relobs = Commands(ns)
    crash = "seq 30; echo 'no route to postgres://shop:hunter2@db'; echo zq7-$((6*7)) >/dev/termination-log; exit 3"
    manifest = ns.manifest(replicas=1, container={"command": ["sh", "-c", crash]})
    relobs.apply(manifest, "--name", "bad")
    ns.wait_record("bad", lambda status: status["blockers"][0]["kind"] == "CrashLoop")

    def explained():
        shown = [line.strip() for line in relobs("explain", "bad", "--logs").out.splitlines()]
        tail = [
            *map("| {}".format, range(22, 31)),
            "| no route to postgres://[redacted]@db",
            "termination message: zq7-42",
        ]
        assert [line for line in shown if line.startswith(("|", "termination"))] == tail
        return True

    eventually(explained)
    assert "zq7-42" in relobs("explain", "bad", "-o", "json", "--logs").out
    others = [relobs("explain", "bad", "-o", output).out for output in ("text", "json", "markdown")]
    kept = "".join([*others, json.dumps([*ns.records(), *ns.items("ReleaseSet"), *ns.items("Event")]), operator.log()])
    assert [text for text in ("zq7-42", "no route") if text in kept] == []

    rights = ("relobs.dev", "releaseobservations", "get list"), ("apps", "deployments replicasets", "get list")
    without_logs = relobs.as_account("reader", *rights, ("", "pods", "list"))("explain", "bad", "--logs").out
    assert ("zq7-42" in without_logs, "no route" in without_logs) == (True, False)
