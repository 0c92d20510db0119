"""What is read from a kubeconfig and the environment. Nothing is connected to."""

import json
import os

import pytest

from release_observer.kube.credentials import load_credentials

PROXY = "http://proxy.example:3128"


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def load(server="https://api.example", cluster=None, user=None):
        config = {
            "clusters": [{"name": "c", "cluster": {"server": server, **(cluster or {})}}],
            "users": [{"name": "u", "user": user or {}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (tmp_path / "config").write_text(json.dumps(config))
        return load_credentials(str(tmp_path / "config"))

    return load


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxy"),
    [
        ("https://api.example", "", PROXY),
        ("https://api.example:6443", "other,.example", None),
        ("https://192.0.2.1", "192.0.2.0/24", None),
        ("https://127.0.0.1:6443", "", None),
    ],
)
def test_the_environments_proxy_is_chosen_as_kubectl_does(load, monkeypatch, server, no_proxy, proxy):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert load(server).proxy == proxy


def test_a_clusters_own_proxy(load):
    assert (load().proxy, load(cluster={"proxy-url": PROXY}).proxy) == (None, PROXY)


def test_a_user_without_credentials_or_a_namespace(load):
    credentials = load()
    assert (credentials.authorization(), credentials.impersonation, credentials.namespace) == (None, (), "default")


def test_no_login_crosses_a_network_without_tls(load):
    user = {"token": "secret"}
    assert load("http://api.example", user=user).authorization() is None
    assert load("http://127.0.0.1:8001", user=user).authorization() == "Bearer secret"
