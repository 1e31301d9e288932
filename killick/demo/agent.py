"""The demo's agent, which resends its whole history over HTTP as a real one does."""

import asyncio
import time
from email.utils import formatdate
from pathlib import Path

import aiohttp
from aiohttp import web

from killick.demo import script
from killick.demo.provider import Provider
from killick_core.errors import KillickError
from killick_core.model.conversation import Json
from killick_core.settings import Settings
from proxy.http.server import HOST, serving

MODEL = "claude-opus-5"
MARKER = {"cache_control": {"type": "ephemeral"}}
SYSTEM = f"You are a coding agent.\nWorking directory: {script.PROJECT}\n"
# Together about the size of a real agent's tool definitions, which every call pays for.
MANUAL = "Read a file before you change it, and run the tests when you have. " * 100
_USED, _UNUSED = ("Read", "Edit", "Bash"), ("mcp__tracker__search", "mcp__tracker__comment")
TOOLS = [{"name": name, "description": MANUAL} for name in (*_USED, *_UNUSED)]
CALL_SECONDS = 12


async def play(home: Path, settings: Settings) -> tuple[str, str, str]:
    """Both sessions. Returns the brief, what was added to the last prompt, and the reply to it."""
    provider = Provider()
    app = web.Application(client_max_size=1 << 26)
    app.router.add_post("/v1/messages", provider.handle)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, HOST, 0).start()
    upstream = f"http://{HOST}:{runner.addresses[0][1]}"
    try:
        async with (
            serving(home, settings, port=0, upstream=upstream) as port,
            aiohttp.ClientSession(f"http://{HOST}:{port}") as client,
        ):
            agent = ScriptedAgent(client, provider, "demo-earlier", hours_ago=96)
            for turn in script.EARLIER:
                await agent.take(turn)
            await _until_recorded(client)
            agent = ScriptedAgent(client, provider, script.SESSION, hours_ago=2)
            first, *later = script.today()
            await agent.take(first)
            brief = provider.added
            replies = [await agent.take(turn) for turn in later]
    finally:
        await runner.cleanup()
    return brief, provider.added, replies[-1]


class ScriptedAgent:
    def __init__(
        self, client: aiohttp.ClientSession, provider: Provider, session: str, hours_ago: int
    ) -> None:
        self._client = client
        self._provider = provider
        self._session = session
        self._clock = time.time() - hours_ago * 3600
        self._messages: list[Json] = []

    async def take(self, turn: script.Scene) -> str:
        self._clock += turn.pause_seconds
        said: Json = {"type": "text", "text": turn.prompt}
        for step in turn.steps:
            call = f"toolu_{len(self._messages)}"
            use = {"type": "tool_use", "id": call, "name": step.tool, "input": step.arguments}
            await self._exchange(said, use)
            said = {"type": "tool_result", "tool_use_id": call, "content": step.result}
            said |= {"is_error": True} if step.failed else {}
        reply = await self._exchange(said, {"type": "text", "text": turn.reply})
        return str(reply["text"])

    async def _exchange(self, said: Json, scripted: Json) -> Json:
        self._provider.replies.append([scripted])
        self._clock += CALL_SECONDS
        body = {
            "model": MODEL,
            "system": [{"type": "text", "text": SYSTEM} | MARKER],
            "tools": TOOLS,
            "messages": [*self._messages, {"role": "user", "content": [said | MARKER]}],
        }
        headers = {"x-session-id": self._session, "date": formatdate(self._clock, usegmt=True)}
        async with self._client.post("/v1/messages", json=body, headers=headers) as response:
            if not response.ok:
                raise KillickError(f"the demo's call failed: {await response.text()}")
            content: list[Json] = (await response.json())["content"]
        self._messages.append({"role": "user", "content": [said]})
        self._messages.append({"role": "assistant", "content": content})
        return content[0]


async def _until_recorded(client: aiohttp.ClientSession) -> None:
    while True:
        async with client.get("/_killick/health") as response:
            if not (await response.json())["pending"]:
                return
        await asyncio.sleep(0.02)
