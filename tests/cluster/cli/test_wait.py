"""Every exit code, and `wait` through faults."""

import os
import pty
import signal
import subprocess
import threading

import pytest

from release_observer.api.phases import EXIT_CODES, Phase
from release_observer.client.waiting import following
from release_observer.sandbox.operator_process import RELOBS
from tests.harness.commands import KINDS, Commands, as_yaml, invoke, set_interrupts
from tests.harness.namespace import RECORD
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import eventually


def test_every_verdict_has_its_exit_code(operator, ns, relobs):
    def submit(name, image, *flags, replicas=1, code=0, **overrides):
        relobs.apply(ns.manifest("Deployment", name, image, replicas, **overrides), "--name", name, *flags, code=code)

    submit("stalled", "nopull", "--stall", "1s", spec={"progressDeadlineSeconds": 2})
    submit("pauseexpired", "blue", "--pause-max", "1s", spec={"paused": True})
    submit("timedout", "unready", "--record-timeout", "1s")
    ns.record("notobserved", "absent", image="blue", timeoutSeconds=1)
    submit("succeeded", "blue")
    submit("inconclusive", "blue", "--min-available", "1", replicas=0)
    submit("rejected", "blue", "--check", "smoke")
    submit("refused", "blue", replicas=-1, code=10)
    for name in ("superseded", "targetlost", "abandoned"):
        submit(name, "unready")
        ns.wait_phase(name, "Progressing")
    ns.set_image("superseded", "green")
    ns.delete("targetlost")
    relobs("decide", "abandoned", "abandon", "--reason", "withdrawn")
    relobs("verify", "rejected", "--check", "smoke", "--", "false", code=9)

    # Only a Job or a set fails: see test_verdict_modes.py.
    for phase, code in EXIT_CODES.items() - {(Phase.FAILED, 14)}:
        result = relobs("wait", phase.lower(), "-o", "json", code=code)
        assert (result.record["phase"], result.record["exitCode"], result.json["exitCode"]) == (phase, code, code)
        assert phase in "".join(relobs("explain", phase.lower()).out.splitlines()[:2])
    assert "the verdict stays Rejected" in relobs("decide", "rejected", "abandon", "--reason", "retired").out
    stalled = ns.relobs("wait", "stalled", check=False)
    assert stalled.returncode == 3
    assert "ImagePull" in stalled.stdout
    assert f"relobs explain stalled -n {ns.name}" in stalled.stdout
    several = relobs("wait", "succeeded", "superseded", "stalled", "-o", "json", code=4)
    assert [record["exitCode"] for record in several.json["records"]] == [0, 4, 3]


def test_errors_usage_and_the_clients_own_timeout(operator, ns, relobs):
    assert f"no record absent in namespace {ns.name}" in relobs("wait", "absent", code=1).err
    assert "not a duration" in relobs("wait", "absent", "--timeout", "8", code=2).err

    with ns.held("blue"):
        result = relobs.apply(ns.manifest(), "--name", "slow", "--wait", "--timeout", "1s", "-o", "json", code=8)
        assert result.record["final"] is False
        assert ns.wait_phase("slow", "Progressing")["metadata"]["generation"] == 1
        assert "leave the flag out to wait with no limit" in relobs("wait", "slow", "--timeout=0", code=8).out
    relobs("wait", "releaseobservation.relobs.dev/slow")
    relobs("wait", "slow", "--timeout", "0")


@pytest.mark.parametrize("kind", KINDS)
def test_current_fails_a_success_that_was_replaced_and_came_back(operator, ns, relobs, kind):
    relobs.apply(ns.manifest(kind, replicas=1), "--name", "first", "--wait")
    relobs("wait", "first", "--current")
    ns.wait_rolled_out(ns.set_image(ns.get(kind, "web"), "green"))
    assert "no longer current" in relobs("wait", "first", "--current", code=4).out
    ns.set_image(ns.get(kind, "web"), "blue")
    relobs("wait", "first", "--current", code=4)
    relobs("wait", "first")


def write_status(ns, name, **status):
    ns.api.patch(RECORD, name, {"status": {"observedGeneration": 1, **status}}, ns.name, subresource="status")


def test_without_an_operator_it_says_so_and_never_acts_on_a_stale_phase(no_operator, ns, relobs, monkeypatch):
    monkeypatch.setattr(following, "SILENCE_NOTICE_SECONDS", 0.1)
    monkeypatch.setattr(following, "PATIENCE_SECONDS", 0.6)
    ns.record("held", "web", image="blue")
    assert "no operator is answering" in relobs("wait", "held", code=1).err

    write_status(ns, "held", phase="PauseExpired", reason="Paused")
    relobs("wait", "held", code=5)
    relobs("pause", "held", "--for", "1h")
    result = relobs("wait", "held", "--timeout", "1s", "-o", "json", code=8)
    assert (result.record["phase"], "no operator is answering" in result.record["note"]) == (None, True)
    assert "No operator has answered" in relobs("explain", "held").out


def test_current_does_not_trust_a_condition_that_no_operator_updates(operator, ns, relobs):
    relobs.apply(ns.manifest(replicas=1), "--name", "first", "--wait")
    operator.kill()
    ns.set_image("web", "green")
    relobs("wait", "first", "--current", code=4)


def test_it_survives_dropped_connections_and_errors(operator, cluster, ns, relobs, tmp_path):
    ns.hold("blue")
    relobs.apply(ns.manifest(replicas=1), "--name", "web")
    with (
        FaultProxy(cluster.kubeconfig) as proxy,
        Commands(ns, proxy.kubeconfig).started(tmp_path, "wait", "web") as wait,
    ):
        wait.says("Progressing")
        eventually(lambda: any(request.is_watch for request in proxy.requests))
        with proxy.answering(503):
            with proxy.dropping():
                wait.says("trying again")
            eventually(lambda: any(request.fault == "answer" for request in proxy.requests))
            ns.unhold()
            ns.wait_phase("web", "Succeeded")
        done = wait.finish(0)
    assert "answers again" in done.err
    assert "\x1b" not in done.err + done.out


@pytest.mark.parametrize("connected", [True, False], ids=["while watching", "while cut off"])
def test_a_recreated_record_is_never_taken_for_its_own(no_operator, cluster, ns, tmp_path, connected):
    def recreate_as_a_success():
        ns.api.delete(RECORD, "web", ns.name)
        ns.record("web", "web", image="green")
        write_status(ns, "web", phase="Succeeded", reason="RolledOut")

    ns.record("web", "web", image="blue")
    with (
        FaultProxy(cluster.kubeconfig) as proxy,
        Commands(ns, proxy.kubeconfig).started(tmp_path, "wait", "web") as wait,
    ):
        eventually(lambda: any(request.is_watch for request in proxy.requests))
        with proxy.dropping(only=lambda request: not connected):
            recreate_as_a_success()
        assert "was deleted" in wait.finish(1).err


def test_a_verdict_is_heard_even_if_its_ttl_deletes_it_at_once(operator, ns, relobs):
    relobs.apply(ns.manifest(replicas=1), "--wait", "--ttl", "0")
    eventually(lambda: not ns.records())


def test_racing_pipelines_each_hear_about_their_own_release(operator, ns, relobs, tmp_path):
    relobs.apply(ns.manifest(replicas=1), "--wait")
    ns.hold("green", "amber")
    for image in ("green", "amber"):
        (tmp_path / f"{image}.yaml").write_text(as_yaml(ns.manifest(image=image, replicas=1)))

    def pipeline(image):
        flags = ("-f", tmp_path / f"{image}.yaml", "--owner", image, "--name", image, "--wait", "-o", "json")
        return relobs.started(tmp_path / image, "apply", *flags)

    with pipeline("green") as green, pipeline("amber") as amber:
        eventually(lambda: len(ns.records()) == 3)
        winner = ns.live("web")["spec"]["template"]["spec"]["containers"][0]["image"].rpartition(":")[2]
        eventually(lambda: not ns.pods("web", "amber" if winner == "green" else "green") and ns.pods("web", winner))
        ns.unhold()
        codes = {"green": green.finish().code, "amber": amber.finish().code}
    assert codes == {image: 0 if image == winner else 4 for image in codes}


def test_a_terminal_gets_live_progress_and_ctrl_c_ends_it_cleanly(operator, cluster, ns, relobs):
    relobs.apply(ns.manifest(image="nopull", replicas=1), "--name", "web")
    primary, secondary = pty.openpty()
    env = cluster.env | {"TERM": "xterm", "COLUMNS": "200"}
    command = [*RELOBS, "wait", "web", "-n", ns.name]
    process = subprocess.Popen(command, env=env, stdout=secondary, stderr=secondary, preexec_fn=set_interrupts)
    os.close(secondary)
    screen = bytearray()
    reader = threading.Thread(target=read_terminal, args=(primary, screen))
    reader.start()
    try:
        eventually(lambda: b"blocked by ImagePull" in screen, "the blocker on the screen")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    finally:
        process.kill()
        reader.join()
        os.close(primary)
    assert b"0/1" in screen
    assert b"Traceback" not in screen
    hide_cursor, show_cursor = b"\x1b[?25l", b"\x1b[?25h"
    assert 0 <= screen.rfind(hide_cursor) < screen.rfind(show_cursor)


def read_terminal(descriptor, screen):
    try:
        while chunk := os.read(descriptor, 4096):
            screen += chunk
    except OSError:
        pass


def test_a_closed_pipe_is_neither_a_traceback_nor_a_success(no_operator, cluster, ns):
    ns.record("web", "web", image="blue")
    reading, writing = os.pipe()
    os.close(reading)
    command = [*RELOBS, "explain", "web", "-n", ns.name]
    done = subprocess.run(command, env=cluster.env, stdout=writing, stderr=subprocess.PIPE, timeout=60)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_names_are_completed_from_the_cluster(no_operator, cluster, ns):
    ns.record("web-1", ns.statefulset(replicas=0))

    def complete(words):
        words = f"relobs {words}".replace("FLAGS", f"--kubeconfig {cluster.kubeconfig} -n {ns.name}")
        env = {"_RELOBS_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return invoke(env=env).out.split()

    assert complete("explain FLAGS w") == ["plain,web-1"]
    assert complete("history FLAGS s") == ["plain,statefulset/web"]


def test_many_records_share_one_watch_and_hear_of_an_outage_once(operator, cluster, ns, relobs, tmp_path):
    ns.hold("blue")
    names = relobs.apply([ns.manifest(name=name, replicas=1) for name in "abc"], "-o", "name").out.split()
    with (
        FaultProxy(cluster.kubeconfig) as proxy,
        Commands(ns, proxy.kubeconfig).started(tmp_path, "wait", *names) as wait,
    ):
        eventually(lambda: any(request.is_watch for request in proxy.requests))
        with proxy.dropping():
            wait.says("trying again")
            ns.unhold()
        done = wait.finish(0)
    assert (done.err.count("trying again"), done.err.count("answers again")) == (1, 1)
    assert not any("fieldSelector" in request.query for request in proxy.requests)


def test_a_settle_time_longer_than_the_budget_is_no_missing_operator(operator, ns, relobs, monkeypatch):
    ns.deployment(replicas=1, wait=True)
    relobs("observe", "deploy/web", "--owner", "team", "--name", "web", "--record-timeout", "1s", "--settle", "5s")
    ns.wait_record("web", lambda status: status["reason"] == "Settling" or status["phase"] == "Succeeded")
    monkeypatch.setattr(following, "PATIENCE_SECONDS", 2.5)
    relobs("wait", "web")


def test_a_wait_for_a_set_notices_that_the_operator_has_gone(operator, ns, relobs, monkeypatch):
    monkeypatch.setattr(following, "PATIENCE_SECONDS", 0.6)
    made = relobs.apply(ns.manifest(image="unready", replicas=1), "-o", "json").json
    name, record = made["sets"][0]["name"], made["records"][0]["name"]
    eventually(lambda: ns.get("ReleaseSet", name)["status"].get("phase") == "Progressing")
    operator.kill()
    write_status(ns, record, deadlineTime="2020-01-01T00:00:00Z")
    assert f"no operator is answering for record {record}" in relobs("wait", f"releaseset/{name}", code=1).err
