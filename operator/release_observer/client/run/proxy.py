"""The recording proxy: a stand-in on loopback for each API server, which notes what passes through it."""

import asyncio
import base64
import hmac
import secrets
import ssl
from collections.abc import AsyncIterator
from typing import Self

import aiohttp
import trustme
from aiohttp import web
from multidict import CIMultiDict, MultiMapping

from release_observer.client.run.calls import ApiCall, is_kubectl_releasing, parse_call
from release_observer.client.run.environment import HOST
from release_observer.client.run.sites import Route, Site, Sites
from release_observer.client.run.tools import Tools
from release_observer.client.run.tunnel import splice
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import load_certificate
from release_observer.kube.kubeconfig import ContextEntry

# The name of a cluster, user or context that has none, as a Pod's own.
_UNNAMED = "in-cluster"
# They describe one connection, or carry this proxy's own token.
_NOT_FORWARDED = frozenset(
    {"authorization", "connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding"}
)
# More than the API server takes for an object. A longer body is streamed, and so cannot be sent twice.
_BUFFERED_BYTES = 4 * 2**20
# As in the API server. `kubectl exec` puts a whole command in its URL.
_HEAD_BYTES = 2**20


class RecordingProxy:
    """Use as `async with RecordingProxy(sites, tools) as proxy`. On leaving, every write in flight is recorded.

    Each cluster has a port, and each user a token.
    """

    def __init__(self, sites: Sites, tools: Tools) -> None:
        # Whether any request has come with a token.
        self.used = False
        # Why kubectl could not release to a context, unless it got through later.
        self.unreached: dict[Route, str] = {}
        self._sites, self._tools = sites, tools
        contexts, config = sites.contexts.values(), sites.kubeconfig
        self._clusters = list(dict.fromkeys([*config.clusters, *(entry.cluster for entry in contexts)]))
        self._tokens = {
            user: secrets.token_urlsafe(32) for user in (*config.users, *(entry.user for entry in contexts))
        }
        self._ports: dict[int, str] = {}
        self._authority = trustme.CA()
        self._recordings: set[asyncio.Task[web.Response]] = set()

    async def __aenter__(self) -> Self:
        tls, issued = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self._authority.issue_cert(HOST)
        load_certificate(tls, issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes())
        server = web.Server(
            self._serve,
            handler_cancellation=True,
            access_log=None,
            auto_decompress=False,
            max_line_size=_HEAD_BYTES,
            max_field_size=_HEAD_BYTES,
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        for _ in self._clusters:
            await web.TCPSite(self._runner, HOST, 0, ssl_context=tls).start()
        self._ports = {address[1]: name for address, name in zip(self._runner.addresses, self._clusters, strict=True)}
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self.idle()

    async def idle(self) -> None:
        """Returns once the writes that are in flight now have been recorded."""
        if self._recordings:
            await asyncio.wait(self._recordings)

    def kubeconfig(self, namespace: str | None) -> Json:
        """The user's contexts, clusters and users by the same names, leading here. `namespace` outranks theirs."""
        authority = {"certificate-authority-data": base64.b64encode(self._authority.cert_pem.bytes()).decode()}

        def context(entry: ContextEntry) -> Json:
            names = {"cluster": entry.cluster or _UNNAMED, "user": entry.user or _UNNAMED}
            return names | ({"namespace": namespace or entry.namespace} if namespace or entry.namespace else {})

        contexts = self._sites.contexts
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self._sites.current or (_UNNAMED if "" in contexts else ""),
            "contexts": [{"name": name or _UNNAMED, "context": context(entry)} for name, entry in contexts.items()],
            "clusters": [
                {"name": name or _UNNAMED, "cluster": {"server": f"https://{HOST}:{port}", **authority}}
                for port, name in self._ports.items()
            ],
            "users": [{"name": name or _UNNAMED, "user": {"token": token}} for name, token in self._tokens.items()],
        }

    def _route(self, request: web.BaseRequest) -> Route | None:
        shown = request.headers.get("Authorization", "").encode(errors="replace")
        users = [user for user, token in self._tokens.items() if hmac.compare_digest(shown, f"Bearer {token}".encode())]
        address = request.get_extra_info("sockname")
        return Route(self._ports[address[1]], users[0]) if users and address else None

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        if (route := self._route(request)) is None:
            return _failure(
                401, "the proxy takes only the tokens in the kubeconfig that it made; --no-proxy lifts that"
            )
        self.used = True
        self._tools.hear(request.headers.get("User-Agent", ""))
        try:
            self.unreached.pop(route, None)
            return await self._forward(request, await self._sites.of(route))
        except ExplainedError as error:
            if is_kubectl_releasing(request.headers):
                self.unreached[route] = str(error)
            return _failure(error.code or 502 if isinstance(error, ApiError) else 401, str(error))

    async def _forward(self, request: web.BaseRequest, site: Site) -> web.StreamResponse:
        client, call = (
            site.recorder.connection.client,
            parse_call(request.method, request.path, request.query, request.headers),
        )
        if call and site.traffic.wants(call):
            if call.writes and call.ref.namespace:
                site.lookout.watch(call.ref.namespace)
            # The write goes on, and must get its record, even if the tool does not wait for the answer.
            recording = asyncio.create_task(_record(request, site, call, await _body(request)))
            self._recordings.add(recording)
            recording.add_done_callback(self._recordings.discard)
            return await asyncio.shield(recording)
        return await (_tunnel if "Upgrade" in request.headers else _stream)(request, client)


async def _stream(request: web.BaseRequest, client: Client) -> web.StreamResponse:
    headers, body = list(_forwarded(request.headers).items()), await _body(request)
    async with client.forward(request.method, request.rel_url.raw_path_qs, headers, body) as upstream:
        response = web.StreamResponse(status=upstream.status, headers=_forwarded(upstream.headers))
        try:
            await response.prepare(request)
            async for chunk in upstream.content.iter_any():
                await response.write(chunk)
        except (aiohttp.ClientError, ConnectionError):
            # A clean end would pass half a response off as the whole.
            if request.transport:
                request.transport.abort()
    return response


async def _tunnel(request: web.BaseRequest, client: Client) -> web.StreamResponse:
    headers = [*_forwarded(request.headers).items(), ("Connection", "Upgrade")]
    async with client.upgrade(request.method, request.rel_url.raw_path_qs, headers) as server:
        if request.transport:
            await splice(request.transport, server)
    return web.Response()


async def _record(request: web.BaseRequest, site: Site, call: ApiCall, body: object) -> web.Response:
    headers, client = _forwarded(request.headers), site.recorder.connection.client
    headers["Accept-Encoding"] = "identity"
    # Kubernetes' clients decode by the response's Content-Type, so one that asked for protobuf takes JSON too.
    accepted = headers.get("Accept", "")
    readable = [kind for kind in accepted.split(",") if kind.strip().startswith("application/json")]
    if readable or call.ref.kind or "protobuf" in accepted:
        headers["Accept"] = ",".join(readable) or "application/json"
    await site.traffic.before(call)
    sent = body if isinstance(body, bytes) else b""
    try:
        async with client.forward(request.method, request.rel_url.raw_path_qs, list(headers.items()), body) as upstream:
            content = await upstream.read()
    except ApiError as error:
        site.traffic.failed(call, sent, error)
        return _failure(error.code or 502, error.message)
    await site.traffic.after(call, sent, upstream.status, content)
    return web.Response(status=upstream.status, headers=_forwarded(upstream.headers), body=content)


def _forwarded(headers: MultiMapping[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _NOT_FORWARDED)


async def _body(request: web.BaseRequest) -> bytes | AsyncIterator[bytes] | None:
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    try:
        start = await request.content.readexactly(_BUFFERED_BYTES)
    except asyncio.IncompleteReadError as whole:
        return whole.partial or None

    async def chunks() -> AsyncIterator[bytes]:
        yield start
        async for chunk in request.content.iter_any():
            yield chunk

    return chunks()


def _failure(code: int, message: str) -> web.Response:
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code}
    return web.json_response(status | {"message": f"relobs run: {message}"}, status=code)
