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
from dataclasses import asdict
from email.utils import formatdate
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
from killick_core.settings.load import load_settings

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
    """Serves the current match over HTTP."""

    def __init__(self) -> None:
        self.match: Match
        self.sent = b""
        self.busy_seconds = 0.0

    async def handle(self, request: web.Request) -> web.Response:
        raw = await request.read()
        if request.method != "POST" or request.path != self.match.dialect.path:
            return web.Response(status=404)
        started, body, match = time.perf_counter(), decode(raw), self.match
        try:
            reply, usage = match.answer(body, request.headers)
            if not body.get("stream"):
                return web.json_response(match.dialect.document(reply, usage, match.model))
            self.sent = stream(match.dialect.events(reply, usage, match.model))
        except RejectedError as error:
            detail = {"type": "invalid_request_error", "message": str(error)}
            return web.json_response({"type": "error", "error": detail}, status=400)
        finally:
            self.busy_seconds += time.perf_counter() - started
        return web.Response(body=self.sent, content_type="text/event-stream")


def stream(events: list[Json]) -> bytes:
    if "type" not in events[0]:
        return b"".join(b"data: %s\n\n" % data for data in [*map(encode, events), b"[DONE]"])
    return b"".join(b"event: %s\ndata: %s\n\n" % (e["type"].encode(), encode(e)) for e in events)


async def play(match: Match, upstream: Upstream, url: str, proxy: Proxy | None, every: int) -> None:
    upstream.match = match
    began = time.time()
    headers = match.dialect.headers(match.recording) | {"content-type": "application/json"}
    async with aiohttp.ClientSession(headers=headers) as client:
        for number, request in enumerate(match.requests(), start=1):
            if proxy and every and number % every == 0:
                await proxy.restart()
            body, date = encode(request), {"date": formatdate(began + match.now, usegmt=True)}
            upstream.busy_seconds, started = 0, time.perf_counter()
            async with client.post(url + match.dialect.path, data=body, headers=date) as response:
                received = await response.read()
            match.score.seconds.append(time.perf_counter() - started - upstream.busy_seconds)
            if response.status != 200:
                match.fault(f"the agent got {response.status}: {received[:200]!r}")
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
        try:
            if proxy:
                await proxy.restart()
            for recording in recordings:
                match = Match(recording, dialect, options.model or dialect.default_model)
                await play(
                    match, upstream, proxy.url if proxy else direct, proxy, options.kill_every
                )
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
    parser.add_argument("--api", choices=DIALECTS, default="messages")
    parser.add_argument("--model", choices=TARIFFS)
    parser.add_argument("--window", type=int, default=200_000, help="cut sessions at this size")
    parser.add_argument("--kill-every", type=int, default=0, metavar="N", help="kill -9, restart")
    parser.add_argument("--probes", type=Path, default=Path(__file__).with_name("probes.json"))
    parser.add_argument("--keep", type=Path, help="folder for each proxy's {home} and log")
    parser.add_argument("--json", type=Path, help="write totals and per-session scores here")
    options = parser.parse_args()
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
