"""The parts of the sandbox that need no cluster."""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from release_observer.sandbox import processes, programs
from release_observer.sandbox.cluster import Sandbox
from release_observer.sandbox.node.controls import BEHAVE, HEAL, HOLD, RESTART, Behaviour, Controls
from release_observer.sandbox.processes import ProcessGroup, reserve_port
from release_observer.sandbox.programs import SandboxError, program


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RELOBS_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("RELOBS_KUBERNETES_VERSION", raising=False)
    return tmp_path


def test_a_program_is_fetched_once_however_many_ask_at_once(cache, monkeypatch):
    fetched = []

    async def install(_, spec, prefix):
        fetched.append(spec)
        time.sleep(0.05)  # noqa: ASYNC251
        prefix.mkdir()

    monkeypatch.setattr(programs, "_install", install)
    monkeypatch.setenv("RELOBS_KUBERNETES_VERSION", "v1.31.4")
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(program, ["kube-scheduler"] * 4))

    assert paths == {cache / "kubernetes-server-1.31.4/bin/kube-scheduler"}
    assert fetched == ["kubernetes-server==1.31.4"]


def test_a_broken_download_is_explained_and_not_trusted_later(cache, monkeypatch):
    async def install(_, spec, prefix):
        prefix.mkdir()
        raise RuntimeError("connection\n  reset")

    monkeypatch.setattr(programs, "_install", install)
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"^cannot fetch etcd \S+ from conda-forge: connection reset$"):
            program("etcd")


@pytest.mark.parametrize("version", ["1.34", "latest", "../1.2.3", "1.2.3\n"])
def test_a_malformed_version_is_refused(cache, version):
    with pytest.raises(SandboxError, match="is not a version of kubectl"):
        program("kubectl", version)
    assert list(cache.iterdir()) == []


def test_a_cache_that_cannot_be_written_is_explained(cache, monkeypatch):
    (cache / "file").touch()
    monkeypatch.setenv("RELOBS_CACHE_DIR", str(cache / "file/below"))
    with pytest.raises(SandboxError, match="set RELOBS_CACHE_DIR"):
        program("etcd")


def test_a_missing_extra_and_then_a_missing_temporary_directory_are_explained(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with pytest.raises(SandboxError, match="set TMPDIR"):
        Sandbox()
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SandboxError, match="needs the `sandbox` extra"):
        Sandbox()


@pytest.mark.parametrize(("system", "machine"), [("Linux", "aarch64"), ("Darwin", "arm64"), ("Darwin", "x86_64")])
def test_a_platform_without_etcd_is_told_so_before_anything_is_fetched(cache, monkeypatch, system, machine):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    with pytest.raises(SandboxError, match=f"runs only on Linux x86_64, .* no etcd for {system} {machine}"):
        Sandbox()
    assert list(cache.iterdir()) == []


def test_a_port_that_is_in_use_or_reserved_is_not_handed_out(monkeypatch):
    reserved = reserve_port()
    with socket.create_server(("127.0.0.1", 0)) as server:
        for taken in (reserved, server.getsockname()[1]):
            monkeypatch.setattr(processes, "_PORTS", range(taken, taken + 1))
            with pytest.raises(SandboxError, match="no free loopback port"):
                reserve_port()


def test_a_program_that_ends_early_is_reported_in_its_own_words(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "unused")
    script = "import os; print('starting'); exit('proxy: %s' % os.environ.get('HTTPS_PROXY'))"
    with closing(ProcessGroup()) as group:
        process = group.add("server", [sys.executable, "-uc", script])
        process.start()
        with pytest.raises(SandboxError, match=r"^server ended with status 1: proxy: None$"):
            process.wait_until(lambda: False)
    assert not group.directory.exists()


@pytest.mark.parametrize(
    ("image", "namespace", "pod", "expected"),
    [
        ("crash.example:5000/crash", {}, {}, Behaviour()),
        ("app:v1.crash@sha256:00", {}, {}, Behaviour(frozenset({"v1", "crash"}))),
        ("app:crash", {HEAL: "other, cr*"}, {}, Behaviour()),
        ("app:blue", {HOLD: "web-0"}, {BEHAVE: "oom"}, Behaviour(frozenset({"oom"}), held=True)),
        ("app", {}, {RESTART: "side=5,app=2"}, Behaviour(restarts=2)),
        ("app", {}, {RESTART: "app=many"}, Behaviour()),
    ],
)
def test_a_container_behaves_by_its_tag_and_annotations(image, namespace, pod, expected):
    assert Controls.parse(namespace).behaviour("web-0", pod, "app", image) == expected


@pytest.mark.parametrize(("word", "seconds"), [("slow", 3), ("slow12", 12), ("slowly", 0)])
def test_slow_takes_a_number_of_seconds(word, seconds):
    assert Behaviour(frozenset({word})).slow_seconds == seconds
