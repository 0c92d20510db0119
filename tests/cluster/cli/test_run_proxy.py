"""The wrapped command cannot tell that it is wrapped, and nobody else can use its proxy."""

import asyncio
import io
import json
import os
import pty
import shlex
import signal
import ssl
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
import yaml
from aiohttp import web

from release_observer.client.run.course import Run, RunFlags
from release_observer.client.run.lookout import Scope
from release_observer.client.session.connection import Cluster
from release_observer.client.session.listener import Listener
from release_observer.client.waiting.outcomes import Waiting
from release_observer.drafting.options import RecordOptions
from release_observer.sandbox.operator_process import RELOBS
from tests.harness.commands import Commands, core, set_interrupts
from tests.harness.deploy_tools import deploy, kubectl, script
from tests.harness.proxy import FaultProxy
from tests.harness.waiting import TIMEOUT, eventually

PROTOBUF = "application/vnd.kubernetes.protobuf"


@asynccontextmanager
async def proxied(kubeconfig):
    """(a session that shows the proxy its token, a coroutine function that ends the recording, the address)."""
    flags = RunFlags(
        cluster=Cluster(kubeconfig=str(kubeconfig)), options=RecordOptions(), waiting=Waiting(wait=False), scope=Scope()
    )
    async with AsyncExitStack() as stack:
        run = Run(["true"], flags, Listener(), stack)
        config = (await stack.enter_async_context(run._proxy)).kubeconfig("default")
        headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        url, connector = config["clusters"][0]["cluster"]["server"], aiohttp.TCPConnector(ssl=False)
        async with aiohttp.ClientSession(url, headers=headers, connector=connector) as session:
            yield session, lambda: run._sites.opened[0].recorder.finish(command_failed=False), url


def with_user(cluster, tmp_path, user=None, **server):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = user or config["users"][0]["user"]
    config["clusters"][0]["cluster"] |= server
    (tmp_path / "config").write_text(json.dumps(config))
    return tmp_path / "config"


def test_a_request_without_the_token_gets_nothing(cluster):
    async def ask(upstream):
        async with proxied(upstream.kubeconfig) as (session, _, url):
            assert url.startswith("https://127.0.0.1:")
            del session.headers["Authorization"]
            before = len(upstream.requests)
            for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer é"}, {"Upgrade": "SPDY/3.1"}):
                async with session.get("/version", headers=headers) as response:
                    assert response.status == 401
            assert len(upstream.requests) == before

    with FaultProxy(cluster.kubeconfig) as upstream:
        asyncio.run(ask(upstream))


def test_watches_protobuf_and_large_bodies_pass(ns):
    path = ns.api.path("ConfigMap", None, ns.name)

    async def ask():
        async with (
            proxied(ns.cluster.kubeconfig) as (session, _, _),
            session.get(path, params={"watch": "1", "fieldSelector": "metadata.name=small"}) as watch,
        ):
            for name, size, status in (("small", 1, 201), ("large", 10**6, 201), ("huge", 3 * 2**20, 413)):
                async with session.post(path, json=core("ConfigMap", name, data={"a": "x" * size})) as response:
                    assert response.status == status
            assert json.loads(await watch.content.readline())["type"] == "ADDED"
            async with session.get(path, headers={"Accept": PROTOBUF, "Accept-Encoding": "gzip"}) as response:
                assert (response.content_type, response.headers["Content-Encoding"]) == (PROTOBUF, "gzip")
                assert b"x" * 10**6 in await response.read()

    asyncio.run(ask())


def test_a_write_whose_answer_was_lost_is_unrecorded_unless_it_is_repeated(ns):
    async def write(upstream, name, *, repeat):
        path = ns.api.path("Deployment", name, ns.name) + "?fieldManager=test"
        request = {
            "data": json.dumps(ns.manifest(name=name)),
            "headers": {"Content-Type": "application/apply-patch+yaml"},
        }
        async with proxied(upstream.kubeconfig) as (session, finish, _):
            with upstream.losing_answers(only=lambda request: request.method == "PATCH"):
                assert (await session.patch(path, **request)).status == 502
            assert not repeat or (await session.patch(path, **request)).status == 200
            recording = await finish()
        return list(recording.unrecorded), len(recording.records)

    with FaultProxy(ns.cluster.kubeconfig) as upstream:
        assert asyncio.run(write(upstream, "lost", repeat=False)) == (["Deployment/lost"], 0)
        assert asyncio.run(write(upstream, "repeated", repeat=True)) == ([], 1)


@pytest.mark.parametrize("protocol", ["SPDY/3.1", "websocket", "refused"])
def test_an_upgraded_connection_carries_any_bytes(cluster, tmp_path, protocol):
    """Simulated nodes run nothing to connect to, so the other end is a server that switches protocols and echoes."""
    payload, heads = os.urandom(2**20), []

    async def echo(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"POST"):
            writer.close()
            return
        heads.append(head)
        switching = b"Upgrade: " in heads[-1] and protocol != "refused"
        writer.write(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % (101 if switching else 403) + b"hello" * switching)
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def talk():
        async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
            address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with proxied(with_user(cluster, tmp_path, {"token": "own"}, server=address)) as (session, _, url):
                tls = ssl.create_default_context()
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
                reader, writer = await asyncio.open_connection("127.0.0.1", url.rpartition(":")[2], ssl=tls)
                head = f"POST /api/v1/namespaces/a/pods/b/exec?command=a%2Fb HTTP/1.1\r\nHost: x\r\nUpgrade: {protocol}"
                head += f"\r\nConnection: Upgrade\r\nAuthorization: {session.headers['Authorization']}\r\n\r\n"
                writer.write(head.encode())
                answer = await reader.readuntil(b"\r\n\r\n")
                writer.write(payload)
                if protocol == "refused":
                    assert b"Connection: close" in answer
                    with pytest.raises(TimeoutError):
                        async with asyncio.timeout(0.3):
                            await reader.read(1)
                else:
                    assert await reader.readexactly(5 + len(payload)) == b"hello" + payload
                writer.close()

    asyncio.run(talk())
    assert heads[-1].startswith(b"POST /api/v1/namespaces/a/pods/b/exec?command=a%2Fb HTTP/1.1\r\n")
    assert b"Authorization: Bearer own\r\n" in heads[-1]


def test_a_body_too_large_to_hold_is_streamed(cluster, tmp_path):
    async def count(request):
        return web.Response(text=str(len(await request.content.read())))

    async def send():
        runner = web.ServerRunner(web.Server(count))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        async with proxied(with_user(cluster, tmp_path, server=f"http://127.0.0.1:{runner.addresses[0][1]}")) as (
            session,
            *_,
        ):
            response = await session.post(
                "/api/v1/namespaces/a/services/b/proxy/upload", data=io.BytesIO(bytes(9 * 2**20))
            )
            assert await response.text() == str(9 * 2**20)
        await runner.cleanup()

    asyncio.run(send())


def test_the_command_gets_no_credential_and_leaves_no_file(ns, tmp_path):
    config = yaml.safe_load(ns.cluster.kubeconfig.read_text())
    config["contexts"].append({**config["contexts"][0], "name": "production"})
    (tmp_path / "config").write_text(json.dumps(config))
    command = script(
        kubectl("get", "pods", "--context=sandbox"),
        kubectl("get", "pods", "--context=production"),
        f'cp "$KUBECONFIG" {tmp_path}/seen; env >>{tmp_path}/seen; dirname "$KUBECONFIG" >{tmp_path}/folder',
    )
    Commands(ns, tmp_path / "config")("run", "--", *command, code=7, env={"HOME": str(tmp_path)})
    assert config["users"][0]["user"]["token"] not in (tmp_path / "seen").read_text()
    assert not Path((tmp_path / "folder").read_text().strip()).exists()
    assert not (tmp_path / ".kube").exists()


def test_impersonation_and_a_login_that_expires_during_the_run(ns, tmp_path, capfd):
    token = yaml.safe_load(ns.cluster.kubeconfig.read_text())["users"][0]["user"]["token"]
    ns.create(core("ServiceAccount", "later"))
    for name, value in (("answer", token), ("next", ns.cluster.token(ns.name, "later"))):
        status = {"token": value, "expirationTimestamp": "2020-01-01T00:00:00Z"}
        (tmp_path / name).write_text(json.dumps({"status": status}))
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "cat", "args": [str(tmp_path / "answer")]}
    who = kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username} {.status.userInfo.groups[1]}{'\\n'}")
    renewal = f"mv {tmp_path}/next {tmp_path}/answer; until {shlex.join(who)} | grep later; do :; done"
    command = script([*who, "--as=ann", "--as-group=one", "--as-group=two"], renewal)
    Commands(ns, with_user(ns.cluster, tmp_path, {"exec": plugin}))("run", "--", *command, code=7)
    first, second = capfd.readouterr().out.splitlines()
    assert (first, second.split()[0]) == ("ann two", f"system:serviceaccount:{ns.name}:later")


def start(ns, command, *flags, **options):
    words = [*RELOBS, "run", "-n", ns.name, "--name", "stopped", *flags, "--", *command]
    return subprocess.Popen(words, env=ns.cluster.env, text=True, **options)


def counting_signals(ns, tmp_path):
    """A command that releases, and after a signal writes once more through the proxy and notes how many came."""
    release = deploy("kubectl", tmp_path, [ns.manifest(image="nopull")])
    last_words = kubectl("create", "configmap", "cleaned-up")
    code = f"""
import os, pathlib, signal, subprocess
stopping = {{signal.SIGINT, signal.SIGTERM}}
signal.pthread_sigmask(signal.SIG_BLOCK, stopping)
subprocess.run({release!r}, check=True)
pathlib.Path({str(tmp_path / "ready")!r}).write_text(os.environ["KUBECONFIG"] + " " + input())
first = signal.sigwait(stopping)
subprocess.run({last_words!r}, check=True)
pathlib.Path({str(tmp_path / "signals")!r}).write_text(f"{{int(first)}} {{len(signal.sigpending())}}")
"""
    return [sys.executable, "-c", code]


def check_interrupted(ns, tmp_path, process, number, interrupt):
    try:
        kubeconfig, typed = eventually(
            lambda: (tmp_path / "ready").exists() and (tmp_path / "ready").read_text()
        ).split()
        interrupt()
        assert process.wait(TIMEOUT) == 128 + number
    finally:
        process.kill()
    assert (typed, (tmp_path / "signals").read_text()) == ("yes", f"{number} 0")
    assert not Path(kubeconfig).parent.exists()
    spec = ns.get("ReleaseSet", "stopped")["spec"]
    assert (len(spec["members"]), spec["submission"]["exitCode"]) == (1, 128 + number)


@pytest.mark.parametrize(("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg)])
def test_a_signal_reaches_the_command_once(ns, tmp_path, number, send):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = counting_signals(ns, tmp_path)
    with start(ns, command, "-o", "json", **pipes, start_new_session=True, preexec_fn=set_interrupts) as process:
        print("yes", file=process.stdin, flush=True)
        check_interrupted(ns, tmp_path, process, number, lambda: send(process.pid, number))
        assert len(json.load(process.stdout)["records"]) == 1


def test_the_command_reads_the_terminal_and_gets_ctrl_c_once(ns, tmp_path):
    def attach():
        set_interrupts()
        os.login_tty(secondary)

    primary, secondary = pty.openpty()
    with os.fdopen(primary, "wb", buffering=0) as keyboard, os.fdopen(secondary):
        process = start(ns, counting_signals(ns, tmp_path), preexec_fn=attach)
        keyboard.write(b"yes\n")
        check_interrupted(ns, tmp_path, process, signal.SIGINT, lambda: keyboard.write(b"\x03"))


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        (["true", "--dry-run"], 7, "sent nothing through"),
        (["no-such-tool"], 1, "cannot run no-such-tool"),
        (["false"], 14, "the command exited with 1"),
    ],
)
def test_commands_that_release_nothing(relobs, command, code, message):
    done = relobs("run", *command, code=code)
    assert message in done.out + done.err


def test_no_folder_for_the_kubeconfig(relobs, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert "set TMPDIR" in relobs("run", "true", code=1).err


def test_the_command_inherits_open_descriptors(ns):
    relobs = shlex.join([*RELOBS, "run", "-n", ns.name, "cat"])
    assert ns.cluster.run("bash", "-c", f"{relobs} <(echo piped)", check=False).stdout.startswith("piped\n")
