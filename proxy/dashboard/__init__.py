"""The dashboard: static files with no build step, the JSON that they draw, and the metrics."""

import asyncio
import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from killick_core.errors import KillickError
from killick_core.settings.live import LiveSettings
from proxy.dashboard.access import PAGE, is_token
from proxy.dashboard.memories import Memories
from proxy.dashboard.sessions import Sessions
from proxy.stores import Stores
from receipts.ledger import Ledger

STATIC = Path(__file__).with_name("static")
TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the page's address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
REFUSAL = "The dashboard needs its token. Open it with: killick dashboard"

Query = Mapping[str, str]


def routes(stores: Stores, settings: LiveSettings) -> list[web.RouteDef]:
    home, ledger = stores.home, stores.ledger
    sessions, memories = Sessions(stores, settings), Memories(stores.memories, ledger)
    # A thread of its own, so that a slow page never takes one from a model call.
    worker = ThreadPoolExecutor(1, thread_name_prefix="dashboard")

    def serve(content_type: str, make: Callable[[Query], str], *, public: bool = False) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            answer = partial(web.Response, headers=HEADERS)
            try:
                if not public and not is_token(home, _token_in(request)):
                    return answer(status=401, text=REFUSAL)
                text = await asyncio.wrap_future(worker.submit(make, request.query))
            except KillickError as error:
                return answer(status=400, text=str(error))
            return answer(text=text, content_type=content_type)

        return handle

    def data(read: Callable[[Query], object]) -> Handler:
        return serve("application/json", lambda query: json.dumps(read(query)))

    return [
        web.get(PAGE, serve("text/html", _file(STATIC / "index.html"))),
        *(
            web.get(f"/_killick/static/{path.name}", serve(kind, _file(path), public=True))
            for suffix, kind in TYPES.items()
            for path in STATIC.glob(f"*{suffix}")
        ),
        web.get(
            "/_killick/api/revision", data(lambda _: sessions.revision() + memories.revision())
        ),
        web.get("/_killick/api/lifetime", data(lambda _: sessions.lifetime())),
        web.get("/_killick/api/sessions", data(sessions.listing)),
        web.get("/_killick/api/session", data(sessions.one)),
        web.get("/_killick/api/context", data(sessions.context)),
        web.get("/_killick/api/memories", data(memories.listing)),
        web.delete("/_killick/api/memory", data(memories.forget)),
        web.get("/_killick/metrics", serve("text/plain", partial(_metrics, ledger), public=True)),
    ]


def _file(path: Path) -> Callable[[Query], str]:
    return lambda query: path.read_text(encoding="utf-8")


def _metrics(ledger: Ledger, query: Query) -> str:
    from proxy.dashboard.metrics import exposition  # its library would slow the proxy's start

    return exposition(ledger)


def _token_in(request: web.Request) -> str:
    # Not a cookie, which a browser would also send to every other port of this machine.
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    return bearer or request.query.get("token", "")
