"""The job in a real terminal, typed through tmux."""

import asyncio
import json
import shlex
from pathlib import Path

from benchmarks.agents.job import TURNS
from benchmarks.agents.sandbox import Sandbox

RECEIPT = "Killick receipt"
# Codex does not wait for MCP servers, and the mock answers sooner than any model.
WAIT_FOR_MCP = "mcp_optional_startup_grace_ms=30000"
_ARGUMENTS = {
    "claude": ["--allowedTools=Read,Edit,Bash,Agent", "--permission-mode=acceptEdits"],
    "codex": ["-s", "workspace-write", "-a", "never", "--no-alt-screen", "-c", WAIT_FOR_MCP],
}


class Terminal:
    def __init__(self, box: Sandbox, record: Path | None) -> None:
        self._box, self._record = box, record

    async def tmux(self, *arguments: str) -> str:
        return (await self._box.run("tmux", "-S", str(self._box.home / "tmux"), *arguments)).out

    async def type(self, line: str) -> None:
        await self.tmux("send-keys", "-l", line)
        await asyncio.sleep(1)  # or the agent takes the Enter for part of a paste
        await self.tmux("send-keys", "Enter")

    async def shows(self, text: str, after: str = "", seconds: int = 90) -> bool:
        for _ in range(seconds * 2):
            screen = await self.tmux("capture-pane", "-p", "-J")
            if self._record:
                (self._record / "screen.txt").write_text(screen)
            if after in screen and text in (screen.partition(after)[2] if after else screen):
                return True
            await asyncio.sleep(0.5)
        print(f"the terminal never showed {text!r}:\n{screen.rstrip()}")
        return False


def _skip_onboarding(agent: str, box: Sandbox) -> None:
    if agent == "claude":
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(box.repo): {"hasTrustDialogAccepted": True}},
        }
        box.write_json(".claude.json", state)
    else:
        box.write_json(".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"})
        trust = f'[projects.{json.dumps(str(box.repo))}]\ntrust_level = "trusted"\n'
        (box.home / ".codex/config.toml").write_text(trust)


async def converse(agent: str, box: Sandbox, record: Path | None) -> dict[str, bool]:
    if agent not in _ARGUMENTS:
        raise SystemExit(f"the terminal route drives {' and '.join(_ARGUMENTS)} only")
    _skip_onboarding(agent, box)
    terminal = Terminal(box, record)
    await terminal.tmux("new-session", "-d", "-x", "160", "-y", "200", "bash --norc")
    command = shlex.join(["killick", "run", agent, *_ARGUMENTS[agent], TURNS[0][0]])
    await terminal.type(f"{command}; echo exit=$?")
    if agent == "codex" and await terminal.shows("Trust all", seconds=30):  # the new hooks
        await terminal.type("2")
    if not await terminal.shows(TURNS[0][1]):
        return {"answered": False}
    checks = {"receipt from the Stop hook": await terminal.shows("Killick", TURNS[0][1], 15)}
    await terminal.type(TURNS[1][0])
    checks["answered again"] = await terminal.shows(TURNS[1][1])
    if agent == "claude":
        await terminal.tmux("send-keys", "C-z")
        checks["suspends"] = await terminal.shows("Stopped", seconds=10)
        await terminal.type("clear; fg; echo exit=$?")
        await asyncio.sleep(2)
    await terminal.type("/exit")
    checks["receipt on exit"] = await terminal.shows("exit=0", RECEIPT, 20)
    return checks
