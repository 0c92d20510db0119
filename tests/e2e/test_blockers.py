"""Faults that only a real kubelet can provoke, each named while the record is still Progressing."""

import json

import pytest

from tests.harness import images
from tests.harness.gates import active, label, wait_blocker
from tests.harness.waiting import eventually

BLUE = f"{images.REPOSITORY}:blue"
# The first run fails for its own reason. Every later one trips over what the first left behind.
CRASH = (
    "if [ -e /state/lock ]; then echo stale lock > /dev/termination-log; sleep 5; exit 4; fi; touch /state/lock; "
    "echo cannot reach the database with hunter2 > /dev/termination-log; sleep 2; exit 3"
)


def shell(script):
    return {"command": ["sh", "-c", script]}


def probe(kind, **action):
    return {"container": {f"{kind}Probe": {"periodSeconds": 1, "failureThreshold": 1, **action}}}


def mounted(container=None, **source):
    return {
        "container": {"volumeMounts": [{"name": "state", "mountPath": "/state"}], **(container or {})},
        "pod": {"volumes": [{"name": "state", **source}]},
    }


def helper(**more):
    return {"pod": {"initContainers": [{"name": "helper", "image": BLUE, **shell("exit 2"), **more}]}}


MISSING_KEY = {"name": "URL", "valueFrom": {"configMapKeyRef": {"name": "kube-root-ca.crt", "key": "url"}}}
CASES = {
    "pull": ({"image": images.UNPULLABLE}, "ImagePull app", "connection refused"),
    "bad-name": ({"image": "UPPER/Case::x"}, "ImagePull app", "must be lowercase"),
    "secret": ({"container": {"envFrom": [{"secretRef": {"name": "db"}}]}}, "ContainerConfig db", '"db" not found'),
    "key": ({"container": {"env": [MISSING_KEY]}}, "ContainerConfig kube-root-ca.crt", "couldn't find key url"),
    "mount": (mounted(configMap={"name": "settings"}), "Volume settings", 'configmap "settings" not found'),
    "no-command": ({"container": {"command": ["/nope"]}}, "CrashLoop app", 'cannot start: exec: "/nope"'),
    "init": (helper(), "CrashLoop helper", "init container helper exited with code 2"),
    "sidecar": (helper(restartPolicy="Always"), "CrashLoop helper", "sidecar helper exited with code 2"),
    "http": (probe("readiness", httpGet={"port": images.PORT, "path": "/no"}), "Probe app", "HTTP status 404"),
    "exec": (probe("readiness", exec=shell("echo hunter2; false")), "Probe app", "readiness probe of container app"),
    "startup": (probe("startup", tcpSocket={"port": 81}), "Probe app", "restarted because its startup probe fails"),
    "hook": ({"container": {"lifecycle": {"postStart": {"exec": shell("echo hunter2; false")}}}}, "CrashLoop app", ""),
    "crash": (mounted(shell(CRASH), emptyDir={}), "CrashLoop app", "exited with code"),
}


@pytest.fixture(scope="module")
def provoked(cluster, session_operator):
    session_operator.start()
    with cluster.namespace() as ns:
        for name, (manifest, _, _) in CASES.items():
            # A container without a probe is ready for a moment before it crashes, which must not end the rollout.
            ns.record(name, ns.deployment(name, replicas=1, spec={"minReadySeconds": 300}, **manifest))
        yield ns


@pytest.mark.parametrize("case", CASES)
def test_the_fault_is_named(provoked, case):
    _, expected, text = CASES[case]

    def named():
        blocker = wait_blocker(provoked, case, expected)
        assert text in blocker["message"]
        return blocker

    blocker = eventually(named, f"{expected} to say {text!r}")
    assert blocker["object"].startswith(f"Pod/{case}-")
    assert blocker["hint"]
    assert "hunter2" not in json.dumps(provoked.status(case))


def test_a_crash_keeps_its_first_failure_and_its_hint_reads_the_log(provoked):
    provoked.wait_record("crash", lambda status: status["blockers"][0]["lastFailure"]["exitCode"] == 4)
    (blocker,) = provoked.status("crash")["blockers"]
    assert blocker["firstFailure"] == {"exitCode": 3, "reason": "Error"}
    assert blocker["lastFailure"] == {"exitCode": 4, "reason": "Error"}
    command = blocker["hint"].partition("kubectl ")[2].split()
    eventually(lambda: provoked.cluster.kubectl(*command), "the hint's command to work")


def test_a_blocker_clears_when_its_hint_is_followed(operator, ns):
    ns.record("blue", ns.deployment(replicas=1, **mounted(secret={"secretName": "db"})))
    assert "Create the Secret db" in wait_blocker(ns, "blue", "Volume db")["hint"]
    ns.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}})
    status = ns.wait_phase("blue", "Succeeded")["status"]
    assert "Volume db" in map(label, status["blockers"])
    assert not active(status)
