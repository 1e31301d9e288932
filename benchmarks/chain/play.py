"""Prompts go through `killick serve`, and each finished session through `killick ingest`."""

import asyncio
import json
import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from email.utils import formatdate
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.chain.answers import RecordedModel
from benchmarks.chain.recording import Json, Recording, Request
from benchmarks.replay.process import Proxy

MODEL = "claude-opus-4-6"
PASSED_ON = ("PATH", "KILLICK_EMBEDDINGS__", "HF_", "SSL_CERT_")
TOOLS = [
    {"name": name, "description": name, "input_schema": {"type": "object"}}
    for name in ("Bash", "Read", "Edit", "Write", "Grep", "Glob", "Task")
]


class Sandbox:
    """One throwaway home and project folder, for the whole history."""

    def __init__(self, work: Path, killick: Path, settings: Sequence[str]) -> None:
        self.folder, self.home = work / "project", work / "killick"
        self._transcripts = work / "user/.claude/projects/project"
        for directory in (self.folder, self._transcripts):
            directory.mkdir(parents=True)
        inherited = [f"{k}={v}" for k, v in os.environ.items() if k.startswith(PASSED_ON)]
        homes = [f"HOME={work / 'user'}", f"KILLICK_HOME={self.home}", "LANG=C.UTF-8"]
        variables = [*inherited, *homes, "KILLICK_COMPACTION__MODE=off", *settings]
        self.command = ["env", "-i", *variables, str(killick)]

    def run(self, *arguments: str, settings: Sequence[str] = ()) -> str:
        command = [*self.command[:-1], *settings, self.command[-1], *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    async def ingest(self, recordings: Sequence[Recording], model: RecordedModel | None) -> None:
        for recording in recordings:
            (self._transcripts / f"{recording.name}.jsonl").write_text(recording.transcript)
        if model:  # only for this command, or the proxy would ask it too
            await asyncio.to_thread(self.run, "learn", "--yes", settings=model.settings)
        else:
            self.run("ingest", "claude")


class Provider:
    """Gives the recorded reply, whatever it is sent."""

    def __init__(self) -> None:
        self.reply: list[Json] = []
        self.received = b""
        app = web.Application(client_max_size=1 << 28)
        app.router.add_post("/v1/messages", self._answer)
        self.server = TestServer(app)

    async def _answer(self, request: web.Request) -> web.Response:
        self.received = await request.read()
        calls_tool = any(block["type"] == "tool_use" for block in self.reply)
        return web.json_response(
            {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL}
            | {"content": self.reply, "stop_reason": "tool_use" if calls_tool else "end_turn"}
            | {"usage": {"input_tokens": len(self.received) // 4, "output_tokens": 10}}
        )


async def play(
    sandbox: Sandbox, recordings: Sequence[Recording], ingests: int, model: RecordedModel | None
) -> list[Json]:
    """One row for each request, with what was injected into it that was not there before."""
    waiting = sorted(recordings, key=lambda recording: recording.ended)
    batch = -(-len(waiting) // ingests)
    requests = (request for recording in recordings for request in recording.requests)
    provider, rows, earlier = Provider(), [], dict[int, Counter[str]]()
    async with (
        provider.server,
        model.server if model else nullcontext(),
        aiohttp.ClientSession() as client,
    ):
        serve = shlex.join(sandbox.command) + " serve --port {port} --upstream {upstream}"
        proxy = Proxy(serve, f"http://127.0.0.1:{provider.server.port}", sandbox.home)
        try:
            await proxy.restart()
            while "loading" in await (await client.get(f"{proxy.url}/_killick/health")).text():
                await asyncio.sleep(0.2)
            for request in sorted(requests, key=lambda request: request.at):
                if len(ended := [each for each in waiting if each.ended < request.at]) >= batch:
                    await sandbox.ingest(ended, model)
                    del waiting[: len(ended)]
                added = await _send(client, proxy.url, provider, sandbox.folder, request)
                before = earlier.get(id(request.history), Counter())
                earlier[id(request.history)] = added or before
                new = [text for text in ((added or Counter()) - before).elements() if text]
                row = {key: getattr(request, key) for key in ("session", "at", "uuids", "prompt")}
                rows.append(row | {"failed": added is None, "injected": new})
            await sandbox.ingest(waiting, model)
        finally:
            await proxy.stop()
    return rows


async def _send(
    client: aiohttp.ClientSession, url: str, provider: Provider, folder: Path, request: Request
) -> Counter[str] | None:
    """The texts that Killick added, or None if the request failed."""
    system = f"You are Claude Code.\n# Environment\n - Primary working directory: {folder}\n"
    body = {"model": MODEL, "max_tokens": 32000, "tools": TOOLS, "system": system}
    body["messages"] = request.history[: request.length]
    headers = {
        "x-api-key": "dummy",
        "anthropic-version": "2023-06-01",
        "user-agent": "claude-cli/2.1.358 (external, cli)",
        "x-claude-code-session-id": request.session,
        "date": formatdate(request.at, usegmt=True),
    }
    provider.received, provider.reply = b"", request.reply
    async with client.post(f"{url}/v1/messages", json=body, headers=headers) as response:
        await response.read()
    if response.status != 200 or not provider.received:
        return None
    ours, theirs = (
        Counter([*_texts(each.get("system")), *_texts(each["messages"])])
        for each in (body, json.loads(provider.received))
    )
    extended = sorted(ours - theirs, key=len, reverse=True)
    return Counter(
        next((text.replace(old, "", 1) for old in extended if old in text), text).strip()
        for text in (theirs - ours).elements()
    )


def _texts(content: object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for block in content:
            yield from _texts(block.get("text") or block.get("content"))
