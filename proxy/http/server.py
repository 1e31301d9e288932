"""The listening socket, its guard, and Killick's own routes."""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from killick_core.background import spawn
from killick_core.build import build
from killick_core.errors import KillickError
from killick_core.local.home import home_id
from killick_core.local.network import is_loopback
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from proxy import dashboard, heap
from proxy.dialects import MESSAGES
from proxy.http.intercept import Interceptor
from proxy.http.relay import Relay
from proxy.pipeline import Pipeline
from proxy.stores import Stores

HOST = "127.0.0.1"
SHUTDOWN_SECONDS = 3
FIRST_TRIM_SECONDS = 600
TRIM_SECONDS = 86_400
_BACKLOG = 1024
_HTTP_OPTIONS: dict[str, Any] = {
    "access_log": None,
    "auto_decompress": False,
    "handler_cancellation": True,
    "max_line_size": 1 << 16,
    "max_field_size": 1 << 16,
    "read_bufsize": 1 << 20,
}


@asynccontextmanager
async def serving(
    home: Path,
    settings: Settings,
    *,
    port: int | socket.socket,
    upstream: str | None = None,
    intercept_on: socket.socket | None = None,
) -> AsyncIterator[int]:
    """Run the proxy, and yield its port. `upstream` serves every dialect."""
    heap.use_one_arena()
    stores, live = Stores(home), LiveSettings(home, settings)
    pipeline = Pipeline(stores, live)
    relay = Relay(home, pipeline, upstream)
    app = web.Application(middlewares=[_refuse_foreigners])
    app.router.add_get("/_killick/health", _health(home, relay))
    app.add_routes(dashboard.routes(stores, live, pipeline.recall.searcher))
    app.router.add_route("*", "/{path:(?!_killick(/|$)).*}", relay.handle)
    runner = web.AppRunner(app, shutdown_timeout=SHUTDOWN_SECONDS, **_HTTP_OPTIONS)
    await runner.setup()
    assert runner.server
    interceptor = Interceptor(home, relay, **_HTTP_OPTIONS)
    listen, listeners = asyncio.get_running_loop().create_server, []
    chores = [_trim_daily(stores, live), heap.keep_tidy(relay.idle_seconds)]
    tasks = list(map(asyncio.create_task, chores))
    try:
        own = bind(port, "--port") if isinstance(port, int) else port
        listeners.append(
            await listen(interceptor.beside(runner.server), sock=own, backlog=_BACKLOG)
        )
        if intercept_on:
            front = interceptor.for_anyone(settings.intercept.hosts)
            listeners.append(await listen(front, sock=intercept_on, backlog=_BACKLOG))
        pipeline.recorder.start()
        yield own.getsockname()[1]
    finally:
        for task in tasks:
            task.cancel()
        for listener in listeners:
            listener.close()
        await relay.close_sockets()
        await asyncio.gather(runner.cleanup(), interceptor.close(SHUTDOWN_SECONDS))
        await relay.upstream.close()
        pipeline.pool.close()
        await asyncio.to_thread(pipeline.recorder.stop)


async def _trim_daily(stores: Stores, settings: LiveSettings) -> None:
    """Not at start-up, which would erase a long-idle session just as it is being resumed."""
    await asyncio.sleep(FIRST_TRIM_SECONDS)
    while True:
        # `read` raises if the file is broken, so nothing is trimmed by outdated limits.
        await asyncio.wrap_future(spawn("retention", lambda: stores.trim(settings.read())))
        await asyncio.sleep(TRIM_SECONDS)


def bind(port: int, chosen_with: str) -> socket.socket:
    try:
        return socket.create_server((HOST, port), backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise KillickError(
                f"port {port} is already in use. Pick another with {chosen_with}."
            ) from None
        raise KillickError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        ) from None


@web.middleware
async def _refuse_foreigners(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A web page must not reach the proxy, directly or by rebinding a name to loopback."""
    host = _parsed(f"http://{request.headers.get('host', HOST)}")
    origin = _parsed(request.headers.get("origin", str(host)))
    if host and origin and is_loopback(host.host) and is_loopback(origin.host):  # noqa: SIM102
        if origin.port == host.port:
            return await handler(request)
    message = "Killick serves this machine only, and refuses a foreign Host or Origin."
    return web.json_response(MESSAGES.error(403, message), status=403)


def _parsed(address: str) -> URL | None:
    try:
        return URL(address)
    except ValueError:
        return None


def _health(home: Path, relay: Relay) -> Handler:
    pipeline, running = relay.pipeline, build()  # now, as the files may change under it

    async def health(request: web.Request) -> web.Response:
        state: dict[str, object] = {
            "status": "ok",
            "embeddings": pipeline.recall.embeddings_state(),
            "version": running.partition("+")[0],
            "build": running,
            "pid": os.getpid(),
            "home_id": home_id(home),
            "pending": pipeline.recorder.pending,
            "idle_seconds": relay.idle_seconds(),
        }
        if pipeline.settings.current.compaction.mode == "observe":
            state["note"] = "compaction.mode is observe, so nothing is compacted or recalled"
        return web.json_response(state)

    return health
