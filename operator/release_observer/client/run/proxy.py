"""The recording proxy: a stand-in for the API server on loopback, which shows the recorder what passes through it."""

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

from release_observer.client.run.calls import ApiCall, parse_call
from release_observer.client.run.recorder import Recorder
from release_observer.client.run.tunnel import splice
from release_observer.documents import Json
from release_observer.kube.client import ApiError, Client
from release_observer.kube.credentials import load_certificate

HOST = "127.0.0.1"

# They describe one connection, or carry this proxy's own token.
_NOT_FORWARDED = frozenset(
    {"authorization", "connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding"}
)
# More than the API server takes for an object. A longer body is streamed, and so cannot be sent twice.
_BUFFERED_BYTES = 4 * 2**20
# As in the API server. `kubectl exec` puts a whole command in its URL.
_HEAD_BYTES = 2**20


class RecordingProxy:
    """Use as `async with RecordingProxy(client, recorder) as proxy`. On leaving, every write in flight is recorded."""

    def __init__(self, client: Client, recorder: Recorder) -> None:
        # Whether any request has come with the token.
        self.used = False
        self._client = client
        self._recorder = recorder
        self._token = secrets.token_urlsafe(32)
        self._authority = trustme.CA()
        self._recordings: set[asyncio.Task[web.Response]] = set()

    async def __aenter__(self) -> Self:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issued = self._authority.issue_cert(HOST)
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
        await web.TCPSite(self._runner, HOST, 0, ssl_context=tls).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await asyncio.gather(*self._recordings, return_exceptions=True)

    def kubeconfig(self, namespace: str) -> Json:
        """Leads to this proxy. It has the chosen context alone, so a command that asks for another one fails."""
        name = self._client.credentials.context.name or "in-cluster"
        cluster = {
            "server": f"https://{HOST}:{self._runner.addresses[0][1]}",
            "certificate-authority-data": base64.b64encode(self._authority.cert_pem.bytes()).decode(),
        }
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": self._token}}],
        }

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        shown = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(shown, f"Bearer {self._token}".encode()):
            return _failure(401, "the recording proxy takes only the token in the kubeconfig that it made")
        self.used = True
        call = parse_call(request.method, request.path, request.query)
        try:
            if call and self._recorder.wants(call):
                # The write goes on, and must get its record, even if the tool does not wait for the answer.
                recording = asyncio.create_task(self._record(request, call, await _body(request)))
                self._recordings.add(recording)
                recording.add_done_callback(self._recordings.discard)
                return await asyncio.shield(recording)
            if "Upgrade" in request.headers:
                return await self._tunnel(request)
            return await self._stream(request)
        except ApiError as error:
            return _gateway_failure(error)

    async def _stream(self, request: web.BaseRequest) -> web.StreamResponse:
        headers, body = list(_forwarded(request.headers).items()), await _body(request)
        async with self._client.forward(request.method, request.rel_url.raw_path_qs, headers, body) as upstream:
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

    async def _tunnel(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = [*_forwarded(request.headers).items(), ("Connection", "Upgrade")]
        async with self._client.upgrade(request.method, request.rel_url.raw_path_qs, headers) as server:
            if request.transport:
                await splice(request.transport, server)
        return web.Response()

    async def _record(self, request: web.BaseRequest, call: ApiCall, body: object) -> web.Response:
        headers = _forwarded(request.headers)
        headers["Accept-Encoding"] = "identity"
        # Kubernetes' clients decode by the response's Content-Type, so one that asked for protobuf takes JSON too.
        readable = [
            kind for kind in headers.get("Accept", "").split(",") if kind.strip().startswith("application/json")
        ]
        if readable or self._recorder.kind_of(call):
            headers["Accept"] = ",".join(readable) or "application/json"
        await self._recorder.before(call)
        sent = body if isinstance(body, bytes) else b""
        try:
            target = request.rel_url.raw_path_qs
            async with self._client.forward(request.method, target, list(headers.items()), body) as upstream:
                content = await upstream.read()
        except ApiError as error:
            self._recorder.failed(call, sent, error)
            return _gateway_failure(error)
        await self._recorder.after(call, sent, upstream.status, content)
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


def _gateway_failure(error: ApiError) -> web.Response:
    return _failure(error.code or 502, error.message)


def _failure(code: int, message: str) -> web.Response:
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code}
    return web.json_response(status | {"message": f"relobs run: {message}"}, status=code)
