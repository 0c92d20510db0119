"""Who may read the board, and what a browser may do with its pages."""

import ipaddress
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

TOKEN_PARAMETER = "token"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def guard(token: str) -> Middleware:
    """Admits a request that names a loopback host and has the token, in its URL or in the cookie that this sets."""
    # Browsers send a host's cookies to all its ports, so two boards need two names.
    cookie = f"relobs-board-{secrets.token_hex(4)}"

    def matches(offered: str) -> bool:
        return secrets.compare_digest(offered.encode(errors="replace"), token.encode())

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point its own name at 127.0.0.1, but cannot make the browser send another Host.
        if not is_loopback(_host(request)):
            raise web.HTTPMisdirectedRequest(text="The board answers only under a loopback address.\n")
        signing_in = matches(request.query.get(TOKEN_PARAMETER, ""))
        if not signing_in and not matches(request.cookies.get(cookie, "")):
            raise web.HTTPForbidden(text="Open the URL that `relobs board` printed: it holds the token.\n")
        response = await handler(request)
        if signing_in:
            # Strict would withhold it from a link in a chat. No page changes anything, and no other site can read one.
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    return check


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _host(request: web.Request) -> str | None:
    try:
        return request.url.host if "Host" in request.headers else None
    except ValueError:
        return None
