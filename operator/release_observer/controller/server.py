"""/healthz, /readyz and /metrics."""

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web

from release_observer.errors import ExplainedError

Probe = Callable[[], list[str]]


@contextlib.asynccontextmanager
async def serve(
    host: str | None, port: int, *, health: Probe, readiness: Probe, metrics: Callable[[], Awaitable[bytes]]
) -> AsyncIterator[None]:
    """A probe returns what is wrong, which becomes the body of a 503."""

    def answer(probe: Probe) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(_: web.Request) -> web.Response:
            problems = probe()
            return web.Response(status=503 if problems else 200, text="\n".join(problems or ["ok"]) + "\n")

        return handle

    async def scrape(_: web.Request) -> web.Response:
        page = await metrics()
        return web.Response(body=page, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", answer(health)), web.get("/readyz", answer(readiness)), web.get("/metrics", scrape)]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise ExplainedError(f"cannot listen on {host or ''}:{port}: {cause}; choose another --listen") from error
        yield
    finally:
        await runner.cleanup()
