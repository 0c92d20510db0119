"""The board's web server. It answers GET alone, from the fleet's model, and never writes to a cluster."""

import functools
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from yarl import URL

from release_observer.board.access import TOKEN_PARAMETER, add_security_headers, guard
from release_observer.board.pages import PAGES, NotOnBoardError, Query
from release_observer.board.rendering import render, static_file
from release_observer.client.fleet.fleet import Fleet
from release_observer.errors import ExplainedError

_STATIC_FILES = {"board.css": "text/css", "board.js": "text/javascript", "icon.svg": "image/svg+xml"}
# Ages move on, and a watch can go silent, with no change in the model.
_FRESH_SECONDS = 5


@asynccontextmanager
async def serving(fleet: Fleet, host: str, port: int) -> AsyncIterator[URL]:
    """Serve the board within the block. The URL holds its token."""
    token = secrets.token_urlsafe(24)
    application = web.Application(middlewares=[guard(token)])
    application.on_response_prepare.append(add_security_headers)
    application.add_routes(web.get(path, functools.partial(_page, fleet)) for path in PAGES)
    application.add_routes(web.get(f"/static/{name}", functools.partial(_static, name)) for name in _STATIC_FILES)
    # Records are parsed when they are first needed, which the first reader should not have to wait for.
    for path in ("/", "/figures"):
        _render(fleet, path, {})
    # An access log would hold the token.
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ExplainedError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        yield URL.build(scheme="http", host=host, port=runner.addresses[0][1], path="/", query={TOKEN_PARAMETER: token})
    finally:
        await runner.cleanup()


async def _page(fleet: Fleet, request: web.Request) -> web.Response:
    version = f'"{fleet.version}-{time.monotonic() // _FRESH_SECONDS:.0f}"'
    if request.headers.get("If-None-Match") == version:
        return web.Response(status=304, headers={"ETag": version})
    query = {name: value for name, value in request.query.items() if name != TOKEN_PARAMETER}
    status, text = _render(fleet, request.path, query)
    return web.Response(status=status, text=text, content_type="text/html", headers={"ETag": version})


def _render(fleet: Fleet, path: str, query: Query) -> tuple[int, str]:
    page, frame = PAGES[path], {"clusters": fleet.clusters, "path": path, "query": query}
    try:
        return 200, render(page.__name__, **frame, **page(fleet, query))
    except NotOnBoardError as error:
        return 404, render("missing", **frame, problem=str(error), known=error.known)


async def _static(name: str, _: web.Request) -> web.Response:
    return web.Response(text=static_file(name), content_type=_STATIC_FILES[name])
