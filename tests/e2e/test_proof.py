"""`relobs run` with no flag, and real containers that are ready before they fail."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import images
from tests.harness.deploy_tools import deploy

SERVE = f"exec httpd -f -p {images.PORT} -h /www"


def shell(script, **more):
    return {"command": ["sh", "-c", script], **more}


def probe(kind, command, **timing):
    return {f"{kind}Probe": {"exec": {"command": ["sh", "-c", command]}, "periodSeconds": 1, **timing}}


FLAP = "while :; do touch /tmp/up; sleep 5; rm /tmp/up; sleep 2; done"
FAILING = {
    "crash-at-3": (shell("sleep 3; exit 3"), "CrashLoop app", "exited with code 3"),
    "crash-at-8": (shell("sleep 8; exit 8"), "CrashLoop app", "exited with code 8"),
    # It is killed only after 15 s, so being ready for 10 is not enough.
    "liveness": (shell(SERVE, **probe("liveness", "false", initialDelaySeconds=12)), "Probe app", "liveness probe"),
    "flapping": (shell(FLAP, **probe("readiness", "test -e /tmp/up", failureThreshold=1)), "Probe app", "readiness"),
}


@pytest.fixture(scope="module")
def released(cluster, session_operator, tmp_path_factory):
    """Each release's namespace and its command's result, from runs side by side."""
    session_operator.start()
    with cluster.namespace() as ns, ThreadPoolExecutor(len(FAILING) + 1) as pool:
        ns.use_default_proof()

        def run(name, *bodies):
            command = deploy("kubectl", tmp_path_factory.mktemp(name), bodies)
            return pool.submit(ns.relobs, "run", "--", *command, check=False)

        def workload(name, container, **more):
            return ns.manifest(name=name, replicas=1, container=container, **more)

        # The Deployment's own deadline is the stall time, which is otherwise ten minutes.
        soon = {"progressDeadlineSeconds": 10}
        runs = {name: run(name, workload(name, case[0], spec=soon)) for name, case in FAILING.items()}
        node = [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}]
        runs["shop"] = run(
            "shop",
            workload("db", shell("sleep 5; exec httpd -f -p 5432 -h /www"), pod={"hostNetwork": True}),
            workload("shop", shell(f"wget -qO- http://$NODE:5432/ || exit 1; {SERVE}", env=node)),
        )
        yield ns, runs


@pytest.mark.parametrize("case", FAILING)
def test_a_release_that_does_not_stay_up_fails_with_its_cause(released, case):
    ns, runs = released
    done, (_, blocker, text) = runs[case].result(), FAILING[case]
    output = done.stdout + done.stderr
    assert (done.returncode, blocker in output, text in output) == (3, True, True), output
    # It had rolled out, which is all that kubectl and Helm ask.
    record, *others = ns.records(fields=f"spec.target.name={case}")
    assert not others, "a neighbour's command took it for its own"
    assert "Settling" in [entry["reason"] for entry in record["status"]["timeline"]]


def test_a_container_that_crashes_until_its_database_is_up_passes(released):
    ns, runs = released
    done = runs["shop"].result()
    assert done.returncode == 0, done.stdout + done.stderr
    assert ns.pods("shop")[0]["status"]["containerStatuses"][0]["restartCount"] > 0
