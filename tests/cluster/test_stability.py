"""The condition Stable, with the real controllers and operator."""

import pytest

from tests.harness.gates import active
from tests.harness.scenes import stable
from tests.harness.verdicts import phases
from tests.harness.waiting import eventually


def wait_stable(ns, name, reason):
    def holds(status):
        found = stable(status)
        if found["reason"] not in (reason, "Watching"):
            pytest.fail(f"{name} should be {reason}, but is {found}")
        return found["reason"] == reason

    return ns.wait_record(name, holds, reason)


def test_a_release_that_turns_bad_regresses_and_is_down_when_it_is_replaced(operator, ns):
    cases = {
        "crash": ("Deployment", "CrashLoop app"),
        "oom": ("DaemonSet", "OutOfMemory app"),
        "diskhog": ("StatefulSet", "Evicted"),
    }
    for word, (kind, _) in cases.items():
        ns.record(word, ns.workload(kind, word))
    for word in cases:
        wait_stable(ns, word, "Watching")
        for pod in ns.pods(word):
            ns.behave(pod, word)

    for word, (_, blocker) in cases.items():
        status = wait_stable(ns, word, "Regressed")["status"]
        assert (status["phase"], status["summary"]["blocker"]) == ("Succeeded", blocker)

    ns.release("fix", "crash", "green")
    replaced = ns.wait_record("crash", lambda status: status["stability"]["downWhenReplaced"])["status"]
    assert (stable(replaced)["status"], active(replaced)) == ("False", [])
    assert wait_stable(ns, "fix", "Watching")["status"]["stability"]["failingBefore"] == ["CrashLoop"]


def test_a_release_holds_through_weather_and_a_restart_and_is_not_written_to_meanwhile(cluster, operator, ns):
    ns.record("long", ns.deployment(replicas=3))
    watching = wait_stable(ns, "long", "Watching")
    ns.record("short", "web", watchSeconds=10)
    wait_stable(ns, "short", "Watching")
    with operator.away():
        pass
    drained, evicted, _ = (pod["metadata"]["name"] for pod in ns.pods())

    cluster.sandbox.evict(ns.name, drained)
    ns.behave(evicted, "evicted")
    ns.scale("web", 5)

    eventually(lambda: ns.live("web")["status"].get("availableReplicas") == 5)
    # On a busy machine the operator's start can outlast the window.
    ended = ns.wait_record("short", lambda status: stable(status)["reason"] != "Watching")
    assert stable(ended["status"])["reason"] in ("Held", "NotWatched")
    assert ns.get_record("long")["metadata"]["resourceVersion"] == watching["metadata"]["resourceVersion"]
    ns.record("again", "web", watchSeconds=1)
    wait_stable(ns, "again", "Held")
    ns.set_image("web", "green")
    wait_stable(ns, "long", "Replaced")


def test_the_proof_fails_what_falls_within_it_and_passes_what_recovers(operator, ns):
    ns.use_default_proof()
    images = {"sound": "blue", "crash": "crash-after3", "flapping": "blue", "recovers": "late-crash", "brief": "blue"}
    for name, image in images.items():
        ns.record(name, ns.deployment(name, image, replicas=1), stallSeconds=5)

    assert "to have been ready for 10 s" in ns.wait_phase("brief", "Progressing", "Settling")["status"]["message"]
    ns.set_image("brief", "green")
    ns.wait_phase("brief", "Superseded")
    ns.wait_record("recovers", active)
    ns.heal("late-crash")

    ns.wait_phase("flapping", "Progressing", "Settling")
    (pod,) = ns.pods("flapping")
    ns.behave(pod, "unready")
    ns.wait_phase("flapping", "Stalled")
    ns.behave(pod, None)
    lifted = ns.wait_record("flapping", lambda status: status["replicas"]["available"] == 1)["status"]
    assert (lifted["phase"], lifted["summary"]["blocker"]) == ("Stalled", "Probe app")

    assert ns.wait_phase("crash", "Stalled")["status"]["summary"]["blocker"] == "CrashLoop app"
    for name in ("sound", "recovers"):
        ns.wait_phase(name, "Succeeded")
    assert "Stalled" not in phases(ns.get_record("sound"))
