"""The dashboard: static files with no build step, the JSON that they draw, and the metrics."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler

from killick_core.errors import KillickError
from killick_core.local.files import valid_text
from killick_core.settings.live import LiveSettings
from proxy.dashboard.access import PAGE, is_token
from proxy.dashboard.context import Contexts
from proxy.dashboard.memories import Memories
from proxy.dashboard.projects import known_projects
from proxy.dashboard.query import Query
from proxy.dashboard.sessions import Sessions
from proxy.dashboard.spending import Spending
from proxy.stores import Stores
from receipts.ledger import Ledger

if TYPE_CHECKING:
    from memory.recall.ranking import Searcher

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


def routes(
    stores: Stores, settings: LiveSettings, searcher: Callable[[], "Searcher"]
) -> list[web.RouteDef]:
    # A thread of its own, so that a slow page never takes one from a model call.
    worker = ThreadPoolExecutor(1, thread_name_prefix="dashboard")

    def serve(content_type: str, make: Callable[[Query], str], *, public: bool = False) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            answer = partial(web.Response, headers=HEADERS)
            try:
                if not public and not is_token(stores.home, _token_in(request)):
                    return answer(status=401, text=REFUSAL)
                form = {k: v for k, v in (await request.post()).items() if isinstance(v, str)}
                text = await asyncio.wrap_future(worker.submit(make, {**request.query, **form}))
            except KillickError as error:
                return answer(status=400, text=valid_text(str(error)))
            return answer(text=text, content_type=content_type)

        return handle

    def data(read: Callable[[Query], object]) -> Handler:
        return serve("application/json", lambda query: json.dumps(read(query)))

    metrics = serve("text/plain", partial(_metrics, stores.ledger), public=True)
    return [
        web.get(PAGE, serve("text/html", _file(STATIC / "index.html"))),
        *(
            web.get(
                f"/_killick/static/{path.relative_to(STATIC).as_posix()}",
                serve(kind, _file(path), public=True),
            )
            for suffix, kind in TYPES.items()
            for path in STATIC.rglob(f"*{suffix}")
        ),
        *(
            web.route(method, f"/_killick/api/{name}", data(answer))
            for (method, name), answer in _api(stores, settings, searcher).items()
        ),
        web.get("/_killick/metrics", metrics),
    ]


def _api(
    stores: Stores, settings: LiveSettings, searcher: Callable[[], "Searcher"]
) -> dict[tuple[str, str], Callable[[Query], object]]:
    spending, sessions = Spending(stores, settings), Sessions(stores, settings)
    contexts, memories = Contexts(stores), Memories(stores, settings, searcher)
    return {
        ("GET", "revision"): lambda _: sessions.revision() + memories.revision(),
        ("GET", "projects"): lambda _: known_projects(stores),
        ("GET", "overview"): spending.overview,
        ("GET", "overhead"): spending.overhead,
        ("GET", "session-list"): spending.sessions,
        ("GET", "lifetime"): lambda _: sessions.lifetime(),
        ("GET", "sessions"): sessions.listing,
        ("GET", "session"): sessions.one,
        ("GET", "requests"): contexts.requests,
        ("GET", "context"): contexts.context,
        ("GET", "changes"): contexts.changes,
        ("GET", "original"): contexts.original,
        ("GET", "memories"): memories.listing,
        ("GET", "brief"): memories.brief,
        ("POST", "memory"): memories.add,
        ("PATCH", "memory"): memories.edit,
        ("DELETE", "memory"): memories.forget,
        ("POST", "pin"): memories.pin,
        ("POST", "review"): memories.review,
        ("POST", "reviewer"): memories.reviewers.admit,
    }


def _file(path: Path) -> Callable[[Query], str]:
    return lambda query: path.read_text(encoding="utf-8")


def _metrics(ledger: Ledger, query: Query) -> str:
    from proxy.dashboard.metrics import exposition  # its library would slow the proxy's start

    return exposition(ledger)


def _token_in(request: web.Request) -> str:
    # Not a cookie, which a browser would also send to every other port of this machine.
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    return bearer or request.query.get("token", "")
