"""Start-up, scaling, concurrency, memory and disk, against the real `killick serve`.

    uv run python -m benchmarks.speed [--model-folder DIR] [start|scaling|streams|soak ...]

Memory is read from /proc, so `soak` needs Linux. Per-call latency on real sessions comes from
benchmarks/replay.
"""

import argparse
import asyncio
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import aiohttp
from aiohttp import web

KILLICK = str(Path(sys.executable).with_name("killick"))
WORDS = "order cart price total line tax user stock item refund batch quote rate limit".split()
MARKER = {"cache_control": {"type": "ephemeral"}}
TICK_SECONDS, TICKS = 0.05, 160


@dataclass
class Bench:
    home: Path
    environment: dict[str, str]
    client: aiohttp.ClientSession
    upstream: str


def round_of(seed: str, number: int, lines: int) -> list[dict]:
    """A reply that reads a file, and its result. Every eighth round ends a human turn."""
    pick, name = random.Random(f"{seed}{number}"), f"{seed}_{number}"
    if number % 8 == 7:
        prompt = f"Now make the {pick.choice(WORDS)} of {name} follow the {pick.choice(WORDS)}."
        return [said("assistant", "That is done."), said("user", prompt)]
    code = "\n".join(
        f"    {'_'.join(pick.sample(WORDS, 2))} = {pick.choice(WORDS)}({pick.randrange(10**6)})"
        for _ in range(lines)
    )
    use = {"type": "tool_use", "id": name, "name": "Read", "input": {"file_path": f"{name}.py"}}
    result = {"type": "tool_result", "tool_use_id": name, "content": code}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def said(role: str, text: str) -> dict:
    return {"role": role, "content": [{"type": "text", "text": text}]}


def history(seed: str, rounds: int, lines: int = 40) -> list[dict]:
    later = (message for number in range(rounds) for message in round_of(seed, number, lines))
    return [said("user", f"Tidy the {seed} package."), *later]


def request(messages: list[dict], **fields: object) -> bytes:
    system = [{"type": "text", "text": "Working directory: /bench/shop"} | MARKER]
    last = messages[-1] | {"content": [messages[-1]["content"][0] | MARKER]}
    body = {"model": "claude-opus-5", "system": system, "tools": [{"name": "Read"}]}
    return json.dumps(body | fields | {"messages": [*messages[:-1], last]}).encode()


async def provide(incoming: web.Request) -> web.StreamResponse:
    body = await incoming.read()
    if b'"stream": true' not in body[:1000] and b'"stream":true' not in body[:1000]:
        usage = {"input_tokens": len(body) // 3, "output_tokens": 9}
        return web.json_response({"type": "message", "content": [], "usage": usage})
    response = web.StreamResponse()
    await response.prepare(incoming)
    for _ in range(TICKS):
        await response.write(b"data: %f\n\n" % time.monotonic())
        await asyncio.sleep(TICK_SECONDS)
    return response


@asynccontextmanager
async def proxy(bench: Bench, *, warm: bool = True) -> AsyncIterator[tuple[str, int]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [KILLICK, "serve", "--port", str(port), "--upstream", bench.upstream]
    process = subprocess.Popen(command, env=bench.environment, stderr=subprocess.DEVNULL)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                raise SystemExit("the proxy did not start")
            await asyncio.sleep(0.005)
        url = f"http://127.0.0.1:{port}"
        while warm and (await health(bench, url))["embeddings"] == "loading":
            await asyncio.sleep(0.2)
        if warm:
            await call(bench, url, request(history("warm", 8)), "warm")
        yield url, process.pid
    finally:
        process.terminate()
        process.wait()


async def health(bench: Bench, url: str) -> dict:
    async with bench.client.get(f"{url}/_killick/health") as response:
        return await response.json()


async def call(bench: Bench, url: str, body: bytes, session: str) -> float:
    started = time.perf_counter()
    headers = {"x-session-id": session}
    async with bench.client.post(f"{url}/v1/messages", data=body, headers=headers) as response:
        response.raise_for_status()
        await response.read()
    return time.perf_counter() - started


async def start(bench: Bench) -> None:
    async with proxy(bench):
        pass  # leaves a session in the ledger for the hooks to read
    times = []
    for _ in range(7):
        started = time.perf_counter()
        async with proxy(bench, warm=False):
            times.append(time.perf_counter() - started)
    print(f"start to listening: {statistics.median(times):.2f} s")
    event = {"session_id": "warm", "cwd": str(bench.home), "tool_input": {"file_path": "a.py"}}
    transcript = bench.home.with_name("transcript.jsonl")
    transcript.write_text(json.dumps({"type": "user", "message": said("user", "Go on.")}) + "\n")
    commands = {
        "--help": {},
        "hook stop": event | {"hook_event_name": "Stop", "transcript_path": str(transcript)},
        "hook pre-tool-use": event | {"hook_event_name": "PreToolUse", "tool_name": "Edit"},
        "statusline": event,
    }
    for command, given in commands.items():
        times = []
        for _ in range(15):
            started = time.perf_counter()
            subprocess.run(
                [KILLICK, *command.split()],
                input=json.dumps(given).encode(),
                env=bench.environment,
                capture_output=True,
                check=True,
            )
            times.append(time.perf_counter() - started)
            await asyncio.sleep(command == "hook stop")  # for the worker that it starts to end
        print(f"killick {command}: {statistics.median(times):.3f} s")


async def scaling(bench: Bench) -> None:
    async with proxy(bench) as (url, _):
        for rounds in (30, 300, 3000):
            seed, messages = f"scale{rounds}", history(f"scale{rounds}", rounds)
            await call(bench, url, request(messages), seed)
            added = []
            for number in range(rounds, rounds + 21):
                messages += round_of(seed, number, 40)
                body = request(messages)
                through = await call(bench, url, body, seed)
                added.append(through - await call(bench, bench.upstream, body, seed))
            median = 1000 * statistics.median(added)
            print(f"a history of {len(body) / 1e6:.2f} MB: {median:.1f} ms added to a call")


async def streams(bench: Bench) -> None:
    async def listen(url: str, number: int) -> float:
        body = request(history(f"stream{number}", 4), stream=True)
        async with bench.client.post(f"{url}/v1/messages", data=body) as response:
            ticks = [(float(n[6:]), time.monotonic()) async for n in response.content if n.strip()]
        if len(ticks) != TICKS:
            raise SystemExit(f"stream {number} failed")
        return max(arrived - sent for sent, arrived in ticks)

    large = request(history("large", 4000))
    async with proxy(bench) as (url, _):
        listeners = [asyncio.create_task(listen(url, number)) for number in range(100)]
        await asyncio.sleep(1.5)
        seconds = await call(bench, url, large, "large")
        worst = 1000 * max(await asyncio.gather(*listeners))
    print(f"100 streams during a {len(large) / 1e6:.1f} MB compaction of {seconds:.1f} s: ", end="")
    print(f"none failed, and the latest event was {worst:.0f} ms late")


async def soak(bench: Bench) -> None:
    unique, sizes = 0, [disk(bench.home)]
    async with proxy(bench) as (url, pid):
        print(f"embeddings: {(await health(bench, url))['embeddings']}")
        for session in range(50):
            seed = f"soak{session}"
            messages = history(seed, 0)
            for number in range(200):
                messages += round_of(seed, number, 60)
                await call(bench, url, body := request(messages), seed)
            unique += len(body)
            if session % 10 == 9:
                sizes.append(disk(bench.home))
                status = Path(f"/proc/{pid}/status").read_text()
                resident = int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6
                print(f"{200 * (session + 1):>6} calls: {resident:.0f} MB resident")
    growth = ", ".join(f"{(after - before) / 1e6:.1f}" for before, after in pairwise(sizes))
    print(f"disk, for each {unique / 5e6:.1f} MB of new conversation: {growth} MB")


def disk(home: Path) -> int:
    return sum(path.stat().st_size for path in home.glob("*.db"))


async def main() -> None:
    parts = {part.__name__: part for part in (start, scaling, streams, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model-folder", help="the embedding model; otherwise it is downloaded")
    options = parser.parse_args()
    app = web.Application(client_max_size=1 << 27)
    app.router.add_post("/v1/messages", provide)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    with tempfile.TemporaryDirectory() as folder:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("KILLICK_")}
        environment |= {"HOME": folder, "KILLICK_HOME": f"{folder}/killick"}
        if options.model_folder:
            environment["KILLICK_EMBEDDINGS__FOLDER"] = options.model_folder
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
            upstream = f"http://127.0.0.1:{runner.addresses[0][1]}"
            for name in options.parts:
                await parts[name](Bench(Path(folder, "killick"), environment, client, upstream))
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
