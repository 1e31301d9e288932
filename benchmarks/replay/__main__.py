"""Replay recorded agent sessions through proxies, beside a direct connection.

    uv run python -m benchmarks.replay SESSIONS/*.json.gz

By default the proxy is this checkout's `killick serve`, in a throwaway home.
"""

import argparse
import asyncio
import json
import shlex
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import asdict
from email.utils import formatdate
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web
from msgspec.json import decode, encode

from benchmarks.replay.billing import TARIFFS
from benchmarks.replay.dialect import Dialect, RejectedError
from benchmarks.replay.match import Match, Score
from benchmarks.replay.messages_api import MessagesApi
from benchmarks.replay.openai_apis import ChatApi, ResponsesApi
from benchmarks.replay.process import Proxy, free_port
from benchmarks.replay.quick import play_in_process
from benchmarks.replay.recording import Json, Recording, load
from benchmarks.replay.report import summarise, table
from benchmarks.replay.routes import API_OF_ROUTE, ROUTES, signing_launch, without_ids
from killick_core.settings.load import load_settings
from tests.support import apis, clouds
from tests.support.sockets import serve_responses

DIALECTS: dict[str, Dialect] = {
    "messages": MessagesApi(),
    "messages-1h": MessagesApi(hour_cache=True),
    "responses": ResponsesApi(),
    "chat": ChatApi(),
}
KILLICK = (
    "killick=env HOME={home} KILLICK_HOME={home} KILLICK_EMBEDDINGS__ENABLED=false "
    f"{shlex.quote(sys.executable)} -m killick serve --port {{port}} --upstream {{upstream}}"
)


class Upstream:
    """Serves the current match, by any route."""

    def __init__(self) -> None:
        self.match: Match
        self.sent = b""
        self.busy_seconds = 0.0

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if "upgrade" in request.headers:
            return await serve_responses(request, partial(self._over_websocket, request), [])
        raw, on_bedrock = await request.read(), request.path.startswith("/model/")
        if on_bedrock and not clouds.signed_scope(request, raw):
            return clouds.bad_signature()
        if request.method != "POST" or not (on_bedrock or request.path == self.match.dialect.path):
            return web.Response(status=404)
        started, match = time.perf_counter(), self.match
        body = clouds.as_messages(request.path, decode(raw))
        try:
            reply, usage = match.answer(body, request.headers)
            if not body.get("stream"):
                return web.json_response(match.dialect.document(reply, usage, match.model))
            events = match.dialect.events(reply, usage, match.model)
            self.sent = clouds.event_stream(events) if on_bedrock else stream(events)
        except RejectedError as error:
            detail = {"type": "invalid_request_error", "message": str(error)}
            return web.json_response({"type": "error", "error": detail}, status=400)
        finally:
            self.busy_seconds += time.perf_counter() - started
        kind = clouds.EVENT_STREAM if on_bedrock else "text/event-stream"
        return web.Response(body=self.sent, content_type=kind)

    def _over_websocket(self, request: web.Request, body: Json) -> list[Json]:
        started, match = time.perf_counter(), self.match
        try:
            events = match.dialect.events(*match.answer(body, request.headers), match.model)
        except RejectedError as error:
            raise apis.RejectedError(error) from None
        self.sent = without_ids(events)
        self.busy_seconds += time.perf_counter() - started
        return events


def stream(events: list[Json]) -> bytes:
    if "type" not in events[0]:
        return b"".join(b"data: %s\n\n" % data for data in [*map(encode, events), b"[DONE]"])
    return b"".join(b"event: %s\ndata: %s\n\n" % (e["type"].encode(), encode(e)) for e in events)


async def play(
    match: Match, upstream: Upstream, url: str, proxy: Proxy | None, options: argparse.Namespace
) -> None:
    upstream.match, every = match, options.kill_every
    began = time.time()
    headers = match.dialect.headers(match.recording) | {"content-type": "application/json"}
    async with aiohttp.ClientSession(headers=headers) as client, AsyncExitStack() as stack:
        connect = partial(ROUTES[options.route], client, url, match.dialect.path)
        send = await stack.enter_async_context(connect())
        for number, request in enumerate(match.requests(), start=1):
            if proxy and every and number % every == 0:
                await proxy.restart()
                send = await stack.enter_async_context(connect())
            upstream.busy_seconds, started = 0, time.perf_counter()
            status, received = await send(request, formatdate(began + match.now, usegmt=True))
            match.score.seconds.append(time.perf_counter() - started - upstream.busy_seconds)
            if status != 200:
                match.fault(f"the agent got {status}: {received[:200]!r}")
                return
            match.score.streams_altered += received != upstream.sent


async def run(options: argparse.Namespace, recordings: list[Recording]) -> dict[str, list[Score]]:
    dialect, upstream, port = DIALECTS[options.api], Upstream(), free_port()
    app = web.Application(client_max_size=32 << 20)
    app.router.add_route("*", "/{path:.*}", upstream.handle)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    direct, scores = f"http://127.0.0.1:{port}", dict[str, list[Score]]()
    for name, command in [("direct", ""), *(arm.split("=", 1) for arm in options.proxy)]:
        home = options.keep.resolve() / name
        proxy = Proxy(command, direct, home) if command else None
        url = proxy.url if proxy else direct
        url += signing_launch(home, direct) if proxy and options.route == "bedrock" else ""
        try:
            if proxy:
                await proxy.restart()
            for recording in recordings:
                match = Match(recording, dialect, options.model or dialect.default_model)
                await play(match, upstream, url, proxy, options)
                scores.setdefault(name, []).append(match.score)
                print(f"{name}: {recording.name}, {match.score.calls} calls", file=sys.stderr)
        finally:
            if proxy:
                await proxy.stop()
    await runner.cleanup()
    return scores


def run_in_process(options: argparse.Namespace, recordings: list[Recording]) -> list[Score]:
    dialect, home = DIALECTS[options.api], options.keep / "in-process"
    matches = [Match(r, dialect, options.model or dialect.default_model) for r in recordings]
    for match in matches:
        play_in_process(match, home, load_settings(home))
    return [match.score for match in matches]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sessions", nargs="+", type=Path)
    parser.add_argument("--proxy", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--in-process", action="store_true", help="the compactor with no server")
    parser.add_argument("--api", choices=DIALECTS)
    parser.add_argument("--route", choices=ROUTES, default="plain", help="how calls are carried")
    parser.add_argument("--model", choices=TARIFFS)
    parser.add_argument("--window", type=int, default=200_000, help="cut sessions at this size")
    parser.add_argument("--kill-every", type=int, default=0, metavar="N", help="kill -9, restart")
    parser.add_argument("--probes", type=Path, default=Path(__file__).with_name("probes.json"))
    parser.add_argument("--keep", type=Path, help="folder for each proxy's {home} and log")
    parser.add_argument("--json", type=Path, help="write totals and per-session scores here")
    options = parser.parse_args()
    carried = API_OF_ROUTE.get(options.route)
    options.api = options.api or carried or "messages"
    if not options.api.startswith(carried or ""):
        parser.error(f"--route {options.route} carries only the {carried} API")
    options.keep = options.keep or Path(tempfile.mkdtemp(prefix="replay-"))
    options.proxy = options.proxy or ([] if options.in_process else [KILLICK])
    return options


def main() -> int:
    options = read_options()
    probes = json.loads(options.probes.read_text())
    recordings = [load(path, options.window, probes) for path in options.sessions]
    scores = asyncio.run(run(options, recordings))
    if options.in_process:
        scores["in-process"] = run_in_process(options, recordings)
    totals = {name: summarise(arm, scores["direct"]) for name, arm in scores.items()}
    print(table(totals))
    faults = [f"{n}: {s.session}: {f}" for n in scores for s in scores[n] for f in s.faults[:1]]
    print(*faults[:10], sep="\n", end="\n" * bool(faults))
    if options.json:
        arms = {n: totals[n] | {"sessions": list(map(asdict, scores[n]))} for n in scores}
        options.json.write_text(json.dumps(arms))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
