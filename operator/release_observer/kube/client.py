"""A thin asynchronous client that speaks plain JSON: typed models cost too much, and drop fields they do not know."""

import asyncio
import functools
import json
import math
import re
import ssl
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from types import TracebackType
from typing import Self

import aiohttp
import orjson
from aiohttp.client_reqrep import ConnectionKey
from multidict import CIMultiDict
from yarl import URL

from release_observer import __version__
from release_observer.documents import Json
from release_observer.errors import ExplainedError
from release_observer.kube.credentials import Credentials
from release_observer.kube.kubeconfig import CredentialsError
from release_observer.kube.logins import Login
from release_observer.kube.shapes import WHOLE, Parse, Shape, Unparsed, split_page

Params = Mapping[str, str]
# As pairs, a header may repeat.
HeaderPairs = Sequence[tuple[str, str]]

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

# A parsed page is the peak of the operator's memory, which Python does not give back.
PAGE_SIZE = 100
# The server ends a healthy watch on time, so one that outlasts this margin has hung.
_WATCH_MARGIN_SECONDS = 5.0
_ANSWER_SECONDS = 30.0
# As in client-go.
_MAX_RETRIES = 10
# For this long after a 429's wait, requests that can afford it are sent one at a time, as kubectl sends its own.
_THROTTLED_SECONDS = 5.0
# The server reads an apply patch as YAML, which refuses or folds these unless they are escaped, and which has no
# escapes for the surrogate pairs that JSON would make of an emoji.
_ESCAPED_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


class ApiError(ExplainedError):
    """The API server refused a request. Code 0 means that no answer came."""

    def __init__(self, code: int, message: str, status: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status or {}

    @property
    def transient(self) -> bool:
        return self.code in (0, 408, 429) or self.code >= 500


class Client:
    """Use as `async with Client(credentials) as client`.

    A request is sent again once after a 401, and when the server asks for that with Retry-After. Nothing else is
    retried here. A `timeout` bounds a request with all its retries; without one, each try has 30 seconds.
    """

    # Seconds to add to this machine's clock to get the API server's, good to within a second.
    clock_offset = 0.0

    def __init__(self, credentials: Credentials, *, headers: Mapping[str, str] | HeaderPairs = ()) -> None:
        self.credentials = credentials
        self._headers = list(headers.items() if isinstance(headers, Mapping) else headers)
        if "User-Agent" not in dict(self._headers):
            self._headers.append(("User-Agent", f"release-observer/{__version__}"))
        self._renewing = asyncio.Lock()
        self._turn = asyncio.Lock()
        self._throttled_until = 0.0

    async def __aenter__(self) -> Self:
        self._session = self.new_session()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._session.close()

    def now(self) -> datetime:
        """The time by the API server's clock."""
        return datetime.fromtimestamp(time.time() + self.clock_offset, UTC)

    def new_session(self, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()) -> aiohttp.ClientSession:
        """An authenticated session that the caller closes."""
        credentials = self.credentials

        class Request(aiohttp.ClientRequest):
            """Uses the present client certificate, and so no pooled connection that was made with an earlier one."""

            @property
            def ssl(self) -> ssl.SSLContext:
                return credentials.tls

            @property
            def connection_key(self) -> ConnectionKey:
                return super().connection_key._replace(ssl=credentials.tls)

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            request_class=Request,
            headers=self._headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self.credentials.proxy,
            middlewares=(*middlewares, self._authenticate, self._read_clock),
        )

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Params | None = None,
        body: object = None,
        content_type: str = "application/json",
        timeout: float | None = None,
        warnings: list[str] | None = None,
        accept: str = "application/json",
        parse: Parse = orjson.loads,
    ) -> Json:
        """Send one request. The server's Warning headers are appended to `warnings`."""
        with self._answer_expected():
            limits = {"each_try": timeout or _ANSWER_SECONDS, "in_all": timeout or math.inf}
            headers = {"Content-Type": content_type, "Accept": accept}
            options = {"params": params, "data": _encode(body), "headers": headers}
            async with await self._send(method, path, options, **limits) as response:
                if warnings is not None:
                    warnings.extend(response.headers.getall("Warning", ()))
                await raise_for_status(response)
                answer: Json = parse(await response.read())
                return answer

    async def find(self, path: str, *, timeout: float | None = None) -> Json | None:
        """The object, or None if it does not exist."""
        try:
            return await self.request("GET", path, timeout=timeout)
        except ApiError as error:
            # A proxy's 404, or that of a missing CRD, says nothing about the object.
            if error.code == 404 and (error.status.get("details") or {}).get("name"):
                return None
            raise

    async def pages(
        self, path: str, params: Params | None = None, *, timeout: float | None = None, shape: Shape = WHOLE
    ) -> AsyncIterator[Json]:
        """A consistent list, a page at a time. Every page has the same resourceVersion."""
        query = {**(params or {}), "limit": str(PAGE_SIZE)}
        read = functools.partial(self.request, "GET", path, timeout=timeout, parse=shape.parse_page)
        page = await read(params=query)
        while token := page["metadata"].get("continue"):
            # The server prepares the next page while the caller works on this one.
            following = asyncio.create_task(read(params=query | {"continue": token}))
            try:
                yield page
                page = await following
            finally:
                following.cancel()
                await asyncio.gather(following, return_exceptions=True)
        yield page

    async def items(
        self, path: str, params: Params | None = None, *, timeout: float | None = None, shape: Shape = WHOLE
    ) -> list[Json]:
        pages = self.pages(path, params, timeout=timeout, shape=shape)
        return [item async for page in pages for item in page["items"] or ()]

    async def cached_items(self, path: str, params: Params | None = None) -> list[Unparsed]:
        """From the API server's watch cache, in one answer. That spares etcd, and may be a moment behind it."""
        query = {**(params or {}), "resourceVersion": "0"}
        page = await self.request("GET", path, params=query, parse=split_page)
        return page["items"] or []

    async def watch(
        self, path: str, resource_version: str, params: Params | None = None, *, seconds: int = 60, shape: Shape = WHOLE
    ) -> AsyncIterator[tuple[str, Json]]:
        """Yield (type, object), bookmarks too, until the server ends the watch. An expired version raises 410."""
        query = {
            **(params or {}),
            "watch": "true",
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        with self._answer_expected():
            async with await self._send(
                "GET", path, {"params": query}, each_try=seconds + _WATCH_MARGIN_SECONDS
            ) as response:
                await raise_for_status(response)
                partial = b""
                # Not readline(): one object can be larger than its limit.
                async for chunk in response.content.iter_any():
                    *lines, partial = (partial + chunk).split(b"\n")
                    for line in filter(None, lines):
                        event = shape.parse_event(line)
                        if event["type"] == "ERROR":
                            raise _from_status(orjson.loads(line)["object"], 500)
                        yield event["type"], event["object"]

    @asynccontextmanager
    async def forward(
        self, method: str, target: str, headers: HeaderPairs, body: object
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send another program's request under this login. The response is as it came, whatever its status."""
        with self._answer_expected():
            async with self._session.request(
                method,
                URL(self.credentials.server + target, encoded=True),
                headers=headers,
                data=body,
                skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type"),
                auto_decompress=False,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(sock_connect=_ANSWER_SECONDS),
            ) as response:
                yield response

    @asynccontextmanager
    async def upgrade(self, method: str, target: str, headers: HeaderPairs) -> AsyncIterator[asyncio.Transport]:
        """Send a request to switch protocols, and hand over its connection before the response is read."""
        credentials, login = self.credentials, await self._login()
        url = URL(credentials.server + target, encoded=True)
        proxy = URL(credentials.proxy) if credentials.proxy else None
        request = aiohttp.ClientRequest(method, url, headers=CIMultiDict(headers), proxy=proxy, ssl=credentials.tls)
        self._sign(request, login)
        assert self._session.connector
        with self._answer_expected():
            timeout = aiohttp.ClientTimeout(sock_connect=_ANSWER_SECONDS)
            connection = await self._session.connector.connect(request, [], timeout)
        try:
            lines = [f"{method} {url.raw_path_qs} HTTP/1.1", *map(": ".join, request.headers.items()), "", ""]
            assert connection.transport
            connection.transport.write("\r\n".join(lines).encode(errors="surrogateescape"))
            yield connection.transport
        finally:
            connection.close()

    async def _send(
        self, method: str, path: str, options: Json, *, each_try: float, in_all: float = math.inf
    ) -> aiohttp.ClientResponse:
        """The first response that does not ask for a retry, or the last one that there is time for."""
        patient, retries = in_all > _ANSWER_SECONDS, 0
        if patient:
            # Before the clock starts, because a person may have to log in.
            await self._login()
        deadline = time.monotonic() + in_all
        while True:
            # Requests that were refused together would come back together, and be refused again.
            async with self._turn if patient and time.monotonic() < self._throttled_until else nullcontext():
                limit = aiohttp.ClientTimeout(total=min(each_try, max(deadline - time.monotonic(), 1)))
                response = await self._session.request(method, self.credentials.server + path, timeout=limit, **options)
            wait = _retry_after(response)
            if wait is not None and response.status == 429:
                self._throttled_until = max(self._throttled_until, time.monotonic() + wait + _THROTTLED_SECONDS)
            # A try needs some time too, and the server's answer says more than "it timed out".
            if wait is None or retries == _MAX_RETRIES or time.monotonic() + wait + 1 > deadline:
                return response
            response.release()
            await asyncio.sleep(wait)
            retries += 1

    async def _read_clock(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        sent = time.time()
        response = await send(request)
        if date := parsedate_tz(response.headers.get("Date")):
            # The header is cut to the second, and was written while the request was out, so it only bounds the offset.
            # Moving no further than those bounds demand keeps the offset at zero between clocks that agree.
            second = mktime_tz(date)
            self.clock_offset = min(max(self.clock_offset, second - time.time()), second + 1 - sent)
        return response

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        login = await self._login()
        response = await send(self._sign(request, login))
        # A body that was streamed cannot be sent twice.
        if response.status != 401 or (request.body and request.body.consumed):
            return response
        response.release()
        return await send(self._sign(request, await self._login(refused=login)))

    async def _login(self, refused: Login | None = None) -> Login:
        """The present login, renewed first if it has expired or is the one that was refused."""
        credentials = self.credentials
        async with self._renewing:
            if credentials.expired or credentials.login is refused:
                try:
                    await asyncio.to_thread(credentials.renew, credentials.login)
                except CredentialsError as error:
                    raise ApiError(401, str(error)) from error
        return credentials.login

    def _sign(self, request: aiohttp.ClientRequest, login: Login) -> aiohttp.ClientRequest:
        request.server_hostname = self.credentials.tls_server_name
        if login.authorization:
            request.headers["Authorization"] = login.authorization
        if "Impersonate-User" not in request.headers:
            request.headers.extend(self.credentials.impersonation)
        return request

    @contextmanager
    def _answer_expected(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = "it timed out" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
            if isinstance(error, aiohttp.ClientConnectorError):
                cause = str(error.os_error)
            raise ApiError(0, f"no answer from the API server at {self.credentials.server}: {cause}") from error


def _encode(body: object) -> bytes | None:
    if body is None:
        return None
    # Many times faster, and nearly every body is plain ASCII.
    with suppress(orjson.JSONEncodeError):
        if (text := orjson.dumps(body)).isascii() and b"\x7f" not in text:
            return text
    return _ESCAPED_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(body, ensure_ascii=False)).encode()


def _retry_after(response: aiohttp.ClientResponse) -> int | None:
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() and (response.status == 429 or response.status >= 500) else None


async def raise_for_status(response: aiohttp.ClientResponse) -> None:
    if response.status >= 400:
        raise error_of(response.status, await response.read())


def error_of(code: int, content: bytes) -> ApiError:
    """The error that a response amounts to. What a proxy on the way answers is no Status."""
    try:
        status = orjson.loads(content)
    except ValueError:
        status = None
    if not isinstance(status, dict):
        status = {"message": content.decode(errors="replace").strip()[:300]}
    return _from_status(status, code)


def _from_status(status: Json, code: int) -> ApiError:
    return ApiError(status.get("code") or code, status.get("message") or f"HTTP {code}", status)
