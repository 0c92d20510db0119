"""The API client against the real API server."""

import asyncio
import time

import pytest

from release_observer.kube import client as client_module
from release_observer.kube.client import APPLY_PATCH, ApiError, Client
from release_observer.kube.credentials import load_credentials
from tests.harness.proxy import FaultProxy


def with_client(kubeconfig, work, **options):
    async def session():
        async with Client(load_credentials(str(kubeconfig)), **options) as client:
            return await work(client)

    return asyncio.run(session())


def test_an_apply_patch_carries_every_character_unchanged(ns):
    codes = [*range(0x300), *range(0x2000, 0x2070), 0xD7FF, 0xE000, 0xFEFF, *range(0xFFFD, 0x10001), 0x1F680, 0x10FFFF]
    data = {f"u{code:x}": f" {chr(code)} a{chr(code)}" for code in codes}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "text"}, "data": data}
    path = ns.api.path("ConfigMap", "text", ns.name)
    options = {"params": {"fieldManager": "test"}, "body": body, "content_type": APPLY_PATCH}
    assert with_client(ns.cluster.kubeconfig, lambda client: client.request("PATCH", path, **options))["data"] == data


def test_a_header_may_repeat(cluster):
    headers = [("Impersonate-User", "reader"), ("Impersonate-Group", "one"), ("Impersonate-Group", "two")]
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    review = with_client(cluster.kubeconfig, lambda client: client.request("POST", path, body={}), headers=headers)
    assert review["status"]["userInfo"]["groups"] == ["one", "two", "system:authenticated"]


def test_only_the_page_that_was_refused_is_asked_for_again(cluster, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 1)
    with FaultProxy(cluster.kubeconfig) as proxy, proxy.answering(429, only=lambda _: len(proxy.requests) == 1):
        nodes = with_client(proxy.kubeconfig, lambda client: client.items("/api/v1/nodes"))
    assert [node["metadata"]["name"] for node in nodes] == cluster.nodes()
    assert [request.fault for request in proxy.requests] == [None, "answer", *[None] * (len(nodes) - 1)]


def test_a_timeout_bounds_the_retries_and_keeps_the_servers_answer(cluster):
    with FaultProxy(cluster.kubeconfig) as proxy, proxy.answering(429), pytest.raises(ApiError, match="injected 429"):
        with_client(proxy.kubeconfig, lambda client: client.request("GET", "/version", timeout=1.9))
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("error", [0, 300, -30])
def test_the_offset_of_the_servers_clock(cluster, monkeypatch, error):
    async def offset(client):
        await client.request("GET", "/version")
        return client.clock_offset

    monkeypatch.setattr(time, "time", lambda real=time.time: real() + error)
    assert with_client(cluster.kubeconfig, offset) == pytest.approx(-error, abs=5 if error else 0)
