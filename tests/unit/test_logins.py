"""Kubeconfig files and logins, against the real kubectl and a server on loopback that notes who calls it."""

import asyncio
import base64
import json
import os
import pty
import random
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
import trustme
import yaml

from release_observer.kube import kubeconfig
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import load_credentials
from release_observer.kube.kubeconfig import CredentialsError
from release_observer.sandbox.certificates import Authority
from release_observer.sandbox.programs import program

EXEC_VERSION = "client.authentication.k8s.io/v1"


def id_token(seconds):
    claims = json.dumps({"exp": int(time.time()) + seconds}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Handler(BaseHTTPRequestHandler):
    """Both an API server that accepts everything, and an identity provider whose refresh tokens work once."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer(200, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if self.path != "/token":
            certificate = self.connection.getpeercert()
            user = certificate["subject"][-1][0][1] if certificate else self.headers["Authorization"]
            server.calls.append((self.path.partition("?")[0], user, self.headers["Impersonate-User"]))
            self.answer(401 if user in server.revoked else 201, {"apiVersion": "v1", "kind": "ConfigMap"})
        elif dict(parse_qsl(body.decode()))["refresh_token"] == server.refresh_token:
            server.refresh_token += "+"
            self.answer(200, {"id_token": id_token(0), "access_token": "a", "refresh_token": server.refresh_token})
        else:
            self.answer(400, {"error": "invalid_grant"})

    def answer(self, code, body):
        content = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.path)
    tls.load_cert_chain(*authority.issue("server", ["127.0.0.1"]))
    tls.verify_mode = ssl.CERT_OPTIONAL
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "POD_NAMESPACE"):
        monkeypatch.delenv(name, raising=False)
    program("kubectl")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.authority = f"https://127.0.0.1:{server.server_port}", authority
        server.calls, server.revoked, server.refresh_token = [], set(), "first"
        server.kubectl = [program("kubectl"), "create", "configmap", "x", "--request-timeout=30s"]
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def write_config(server, user, /, **cluster):
    cluster = {"server": server.url, "certificate-authority": "ca.crt", **cluster}
    config = {
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    Path("config").write_text(yaml.safe_dump(config))
    return "config"


def call(credentials, *between):
    """One request, and another after each of `between`."""

    async def session():
        async with Client(credentials) as client:
            for step in (lambda: None, *between):
                step()
                await client.request("POST", f"/api/v1/namespaces/{credentials.namespace}/configmaps", body={})

    asyncio.run(session())


def plugin(script, **fields):
    Path("plugin").write_text(f"#!/bin/sh\n{script}\n")
    Path("plugin").chmod(0o700)
    return {"exec": {"apiVersion": EXEC_VERSION, "command": "./plugin", "interactiveMode": "IfAvailable", **fields}}


def exec_credential(**status):
    return json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})


def generated_file(pick, server, directory):
    """Every entry tells which file it came from: a cluster by its URL's path, a user by its token or certificate."""
    directory.mkdir()
    label = directory.name
    (directory / "ca.crt").write_bytes(server.authority.path.read_bytes())

    def encoded(path):
        return base64.b64encode(path.read_bytes()).decode()

    def cluster(name):
        trust = [{"certificate-authority": "ca.crt"}, {"certificate-authority-data": encoded(directory / "ca.crt")}]
        return {"server": f"{server.url}/{label}-{name}", **pick.choice([*trust, {"insecure-skip-tls-verify": True}])}

    def user(name):
        who = f"{label}-{name}"
        (directory / name).write_text(f"{who}-file\n")
        (directory / f"{name}.sh").write_text(f"#!/bin/sh\necho '{exec_credential(token=f'{who}-exec')}'\n")
        (directory / f"{name}.sh").chmod(0o700)
        run = {"exec": {"apiVersion": EXEC_VERSION, "command": f"./{name}.sh", "interactiveMode": "Never", "env": None}}
        certificate, key = server.authority.issue(who, ["localhost"])
        ways = [{"token": who}, {"tokenFile": name}, {"token": who, "tokenFile": name}, run, {"token": who, **run}]
        ways += [{"token": who, "as": "reader"}, {"username": who, "password": "p"}]
        ways += [{"client-certificate": f"../{certificate.name}", "client-key": str(key), **run}]
        ways += [{"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}]
        return pick.choice(ways)

    def context(name):
        namespace = pick.choice([{}, {"namespace": None}, {"namespace": ""}, {"namespace": f"{label}-{name}"}])
        return {"cluster": pick.choice("ab"), "user": pick.choice("ab"), **namespace}

    config = {
        f"{make.__name__}s": [{"name": name, make.__name__: make(name)} for name in "ab" if pick.random() < 0.8] or None
        for make in (cluster, user, context)
    }
    config |= pick.choice([{}, {"current-context": ""}, *({"current-context": name} for name in "abab")])
    text = pick.choice([yaml.safe_dump(config), yaml.safe_dump(config), json.dumps(config, indent="\t"), ""])
    encoding = "utf-8" if text.startswith("{") else pick.choice(["utf-8", "utf-8-sig", "utf-16"])
    (directory / "config").write_text(text, encoding, newline=pick.choice(["\n", "\r\n"]))
    return f"{label}/config"


def test_the_cluster_user_and_namespace_are_those_of_kubectl(server, tmp_path, monkeypatch):
    reached = 0
    for seed in range(int(os.environ.get("KUBECONFIG_SEEDS", 40))):
        pick = random.Random(seed)
        files = [generated_file(pick, server, tmp_path / f"s{seed}f{number}") for number in range(3)]
        listed = [*files, *pick.sample(["", "absent", files[0], f"~/{files[1]}"], 2)]
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(pick.sample(listed, len(listed))))
        chosen = {"kubeconfig": pick.choice([None] * 5 + files[:1]), "context": pick.choice([None, None, "a", "b"])}
        try:
            call(load_credentials(**chosen))
        except CredentialsError:
            assert not server.calls
        ours, server.calls = server.calls, []
        flags = [f"--{name}={value}" for name, value in chosen.items() if value]
        # Without a usable context, kubectl would try localhost:8080.
        env = os.environ | {"KUBERNETES_MASTER": "https://127.0.0.1:0"}
        subprocess.run([*server.kubectl, *flags], stdin=subprocess.DEVNULL, capture_output=True, env=env)
        theirs, server.calls = server.calls, []
        assert ours == theirs, f"seed {seed}"
        reached += len(ours)
    assert reached >= 20


def test_a_kubeconfig_from_a_pipe_is_read_once(server):
    os.mkfifo("pipe")
    content = Path(write_config(server, {"token": "old"})).read_text()
    threading.Thread(target=Path("pipe").write_text, args=(content,)).start()
    with pytest.raises(ApiError) as refusal:
        call(load_credentials("pipe"), lambda: server.revoked.add("Bearer old"))
    assert refusal.value.code == 401
    assert {user for _, user, _ in server.calls} == {"Bearer old"}


@pytest.mark.parametrize(
    ("context", "variable", "expected"),
    [
        (None, None, ("/api/v1/namespaces/pods-own", "pod")),
        (None, "set", ("/api/v1/namespaces/set", "pod")),
        ({"namespace": "chosen"}, "set", ("/api/v1/namespaces/chosen", "pod")),
        ({"cluster": "c", "user": "u"}, None, ("/other/api/v1/namespaces/pods-own", "user")),
        ({"cluster": "c", "user": "u", "namespace": "default"}, None, ("/other/api/v1/namespaces/default", "user")),
    ],
)
def test_in_a_pod(server, tmp_path, monkeypatch, context, variable, expected):
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    Path("token").write_text("pod")
    Path("namespace").write_text("pods-own\n")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.server_port))
    monkeypatch.setenv("POD_NAMESPACE", variable or "")
    if context:
        config = yaml.safe_load(Path(write_config(server, {"token": "user"}, server=f"{server.url}/other")).read_text())
        config["contexts"][0]["context"] = context
        Path("config").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", "config")
    call(load_credentials())
    assert server.calls == [(f"{expected[0]}/configmaps", f"Bearer {expected[1]}", None)]


@pytest.mark.parametrize(
    ("script", "fields", "message"),
    [
        ("exit 3", {}, r"login plugin \S+/plugin failed with exit code 3"),
        ("echo hunter2", {}, r"login plugin \S+/plugin printed no ExecCredential"),
        (f"echo '{exec_credential()}'", {}, "printed no ExecCredential"),
        ("", {"command": "no-such-plugin", "installHint": "Get it\nhere."}, "plugin no-such-plugin: .*; Get it here."),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
        ("", {"args": "hunter2"}, "user 'u': exec.args is not valid"),
    ],
)
def test_a_plugin_that_gives_no_login_stops_the_command(server, script, fields, message):
    with pytest.raises(CredentialsError, match=message) as error:
        load_credentials(write_config(server, plugin(script, **fields)))
    assert "hunter2" not in str(error.value)


def test_a_plugins_prompt_is_shown_and_answered_while_output_is_piped(server):
    credential = exec_credential(token="'$code'")
    script = f"""echo "$KUBERNETES_EXEC_INFO" >info; echo "$PROMPT" >&2; read code; echo '{credential}'"""
    write_config(server, plugin(script, env=[{"name": "PROMPT", "value": "Code?"}], provideClusterInfo=True))
    code = "from release_observer.kube.credentials import *; print(load_credentials('config').authorization())"
    primary, secondary = pty.openpty()
    with os.fdopen(primary, "wb", buffering=0) as keyboard, os.fdopen(secondary) as terminal:
        keyboard.write(b"1234\n")
        done = subprocess.run([sys.executable, "-c", code], stdin=terminal, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Bearer 1234\n", "Code?\n")
    spec = json.loads(Path("info").read_text())["spec"]
    assert (spec["interactive"], spec["cluster"]["server"]) == (True, server.url)


def test_a_refused_certificate_is_replaced_on_a_new_connection(server):
    def issue(name):
        certificate, key = (path.read_text() for path in server.authority.issue(name, ["localhost"]))
        Path("answer").write_text(exec_credential(clientCertificateData=certificate, clientKeyData=key))

    issue("old")
    credentials = load_credentials(write_config(server, plugin("cat answer")))
    call(credentials, lambda: issue("new"), lambda: server.revoked.add("old"))
    assert [user for _, user, _ in server.calls] == ["old", "old", "old", "new"]


def test_an_intermediate_certificate_alone_can_be_the_authority(server):
    intermediate = trustme.CA().create_child_ca()
    intermediate.issue_cert("127.0.0.1").configure_cert(server.socket.context)
    intermediate.cert_pem.write_to_path("ca.crt")
    subprocess.run([*server.kubectl, "--kubeconfig", write_config(server, {"token": "t"})], check=True)
    call(load_credentials("config"))
    assert [user for _, user, _ in server.calls] == ["Bearer t"] * 2


def test_a_rotated_refresh_token_is_saved_where_kubectl_finds_it(server):
    settings = {"idp-issuer-url": server.url, "idp-certificate-authority": "ca.crt", "client-id": "relobs"}
    settings |= {"id-token": id_token(-60), "refresh-token": "first"}
    Path("link").symlink_to(write_config(server, {"auth-provider": {"name": "oidc", "config": settings}}))
    Path("config").chmod(0o600)
    load_credentials("link")
    assert server.refresh_token == "first+"
    subprocess.run([*server.kubectl, "--kubeconfig=link"], check=True, capture_output=True)
    call(load_credentials("link"))
    assert len(server.calls) == 2
    assert (Path("link").is_symlink(), Path("config").stat().st_mode & 0o777) == (True, 0o600)
    assert not list(Path().glob("*.lock"))
    server.refresh_token = "revoked"
    with pytest.raises(CredentialsError, match=r"cannot renew the OIDC login at .*400"):
        load_credentials("link")


@pytest.mark.parametrize(
    ("user", "cluster", "message"),
    [
        ({}, {"proxy-url": "socks5://me:hunter2@127.0.0.1:1080"}, "socks5 proxy, which is not supported"),
        ({}, {"certificate-authority": "absent"}, "cannot read the kubeconfig's certificate-authority .*absent"),
        ({}, {"certificate-authority": "config"}, "not a PEM certificate"),
        ({}, {"server": ""}, "has no server for cluster 'c'"),
        ({"token": ["hunter2"]}, {}, "user 'u': token is not valid"),
        ({"token": "hunter2\nmore"}, {}, "line break"),
        ({"client-certificate": "ca.crt", "client-key": "server.key"}, {}, "not a matching pair"),
        ({"auth-provider": {"name": "gcp"}}, {}, "'gcp' is not supported"),
    ],
)
def test_an_unusable_entry_is_named_and_not_quoted(server, user, cluster, message):
    with pytest.raises(CredentialsError, match=message) as error:
        load_credentials(write_config(server, user, **cluster))
    assert "hunter2" not in str(error.value)
