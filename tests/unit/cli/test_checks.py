"""Checks, against a server and commands of the test's own."""

import asyncio
import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from yarl import URL

from release_observer.client.oncall.checks import CommandCheck, HttpCheck, run_check
from tests.harness.waiting import eventually


class Application(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits += 1
        path = self.path.partition("?")[0]
        if path == "/hang":
            self.rfile.read(1)
            return
        status = {"/login": 302, "/down": 503, "/warming": 200 if self.server.hits > 2 else 503}.get(path, 200)
        self.send_response(status)
        self.send_header("Location", "/")
        self.send_header("X-Version", "2")
        self.send_header("Content-Type", f"text/plain; charset={'nonsense' if path == '/odd' else 'latin-1'}")
        self.end_headers()
        self.wfile.write(f"caf\u00e9 private {self.headers['Host']}".encode("latin-1"))
        with contextlib.suppress(OSError):
            while path == "/endless":
                self.wfile.write(b"x" * 65536)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def base(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Application) as server:
        server.hits = 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def get(*urls, retries=0, seconds=60, **expectations):
    check = HttpCheck(urls=[URL(url) for url in urls], seconds=seconds, **expectations)
    return asyncio.run(run_check(check, retries, 0, lambda message: None))


@pytest.mark.parametrize(
    ("path", "expectations", "passed", "text"),
    [
        ("/", {}, True, "answered 200"),
        ("/down", {}, False, "answered 503, not 2xx"),
        ("/down", {"statuses": [200, 503]}, True, "answered 503"),
        ("/login", {}, False, "answered 302"),
        ("/", {"texts": ["caf\u00e9"]}, True, ""),
        ("/", {"texts": ["caf", "tea"]}, False, "its body lacks 'tea'"),
        ("/odd", {"texts": ["caf"]}, True, ""),
        ("/endless", {"texts": ["tea"]}, False, "lacks"),
        ("/", {"expected_headers": [("x-version", "2")]}, True, ""),
        ("/", {"expected_headers": [("X-Version", "3")]}, False, "X-Version is '2', not '3'"),
        ("/", {"expected_headers": [("X-Build", "3")]}, False, "X-Build is missing"),
        ("/", {"headers": [("Host", "shop.test")], "texts": ["shop.test"]}, True, ""),
        ("/hang", {"seconds": 1}, False, "no answer in 1s"),
        ("/warming", {"retries": 1}, False, "(attempt 2)"),
        ("/warming", {"retries": 9}, True, "(attempt 3)"),
    ],
)
def test_http(base, path, expectations, passed, text):
    result = get(base + path, **expectations)
    assert (result.passed, text in result.message) == (passed, True), result


def test_every_url_must_pass_and_no_secret_or_body_is_kept(base):
    result = get(base, base.replace("//", "//me:hunter2@") + "/down?key=hunter2", texts=["caf"])
    assert result == (False, f"GET {base}/down answered 503, not 2xx")


def test_a_closed_port_fails_the_check(base):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert not get(f"http://127.0.0.1:{reserved.getsockname()[1]}").passed


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("true", (True, "sh exited with 0")),
        ("exit 3", (False, "sh exited with 3")),
        ("kill -9 $$", (False, "sh died of signal 9")),
    ],
)
def test_command(script, result, capfd):
    check = CommandCheck(command=["sh", "-c", f"echo $WORD; {script}"], environment={"WORD": "hello"}, seconds=60)
    assert asyncio.run(check()) == result
    assert capfd.readouterr() == ("", "hello\n")


def test_a_command_that_overruns_is_ended_with_its_children(capfd):
    def ended(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    check = CommandCheck(command=["sh", "-c", "sleep 600 & echo $!; wait"], environment={}, seconds=2)
    assert asyncio.run(check()) == (False, "sh did not finish in 2s")
    child = int(capfd.readouterr().err)
    eventually(lambda: ended(child), "the command's child to end")
