"""`relobs sandbox` and `relobs demo`, run as a user runs them."""

import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psutil
import pytest

from release_observer.sandbox.api import Api
from release_observer.sandbox.operator_process import RELOBS
from release_observer.sandbox.programs import cache_directory
from tests.harness.waiting import eventually

USER_KUBECONFIG = "not: [even, valid\n"


class User:
    """Someone with a kubeconfig of their own, which the sandbox must neither read nor change."""

    def __init__(self, directory):
        self.home, self.temporary = directory / "home", directory / "tmp"
        self.kubeconfig = self.home / ".kube/config"
        self.kubeconfig.parent.mkdir(parents=True)
        self.kubeconfig.write_text(USER_KUBECONFIG)
        self.temporary.mkdir()
        self.env = os.environ | {
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "KUBECONFIG": str(self.kubeconfig),
            "RELOBS_CACHE_DIR": str(cache_directory()),
        }

    def processes(self):
        def is_theirs(process):
            return (process.info["environ"] or {}).get("TMPDIR") == str(self.temporary)

        return list(filter(is_theirs, psutil.process_iter(["environ"])))

    def assert_nothing_is_left(self):
        eventually(lambda: not any(self.temporary.iterdir()), "every temporary file to go")
        eventually(lambda: not self.processes(), "every process to end")
        assert [path for path in self.home.rglob("*") if path.is_file()] == [self.kubeconfig]
        assert self.kubeconfig.read_text() == USER_KUBECONFIG


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


def read_welcome(sandbox):
    welcome = ""
    while "Ctrl-C" not in welcome and (line := sandbox.stdout.readline()):
        welcome += line
    return welcome


@pytest.mark.parametrize(("ending", "exit_code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_sandbox_serves_until_it_is_ended_and_leaves_nothing(user, ending, exit_code):
    command = [*RELOBS, "sandbox", "--nodes=2"]
    with subprocess.Popen(command, env=user.env, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            welcome = read_welcome(sandbox)
            assert "Only the nodes are simulated" in welcome
            api = Api(Path(re.search(r"export KUBECONFIG=(\S+)", welcome)[1]))
            assert len(api.items("Node")) == 2
            assert api.items("ReleaseObservation") == []

            processes = user.processes()
            assert {"etcd", "kube-apiserver", "kube-scheduler"} <= {process.name() for process in processes}
            sockets = [connection for process in processes for connection in process.net_connections("tcp")]
            assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        finally:
            sandbox.send_signal(ending)

    assert sandbox.returncode == exit_code
    user.assert_nothing_is_left()


def test_the_board_of_a_sandbox_with_a_fleet_shows_who_must_act(user):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with subprocess.Popen([*RELOBS, "sandbox", "--fleet"], env=user.env, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            url = re.search(r"The board: (\S+)", read_welcome(sandbox))[1]

            def shows_every_trouble():
                page = browser.open(url, timeout=30).read().decode().partition("Latest releases")[0]
                for name in ("migrate-4-19-0", "ledger", "pdf-renderer", "invoice-api", "thumbnailer", "report-mailer"):
                    assert name in page
                return page

            assert "edge-gateway" not in eventually(shows_every_trouble)
        finally:
            sandbox.terminate()
    user.assert_nothing_is_left()


def test_the_demo_shows_kubectl_passing_a_release_that_its_record_calls_superseded(user):
    done = subprocess.run([*RELOBS, "demo"], env=user.env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Only the nodes are simulated" in done.stdout
    assert re.search(r"green +invoice-api +2 +Stalled .*ResourceQuota", done.stdout)
    told, _, recorded = done.stdout.partition("$ kubectl rollout status")[2].partition("$ kubectl get")
    assert "Waiting for" in told
    assert 'deployment "invoice-api" successfully rolled out\n  (exit code 0)' in told
    assert re.search(r"green +invoice-api +2 +Superseded", recorded)
    assert re.search(r"violet +invoice-api .*PauseExpired", recorded)
    user.assert_nothing_is_left()
    application = done.stdout.partition("3. Whose")[0]
    assert re.search(r"Failed Job/migrate-v2: .*exited with code 1", application)
    assert re.findall(r"shop-(\S+) +(Succeeded|Failed)", application.partition("$ kubectl get")[2]) == [
        ("v1", "Succeeded"),
        ("v2", "Failed"),
        ("v1-again", "Succeeded"),
    ]
