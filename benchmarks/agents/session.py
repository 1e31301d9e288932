"""An agent in a real terminal, typed to through tmux."""

import asyncio
import shlex
from dataclasses import dataclass

from benchmarks.agents import headless
from benchmarks.agents.replies import Call
from benchmarks.agents.sandbox import Checks, Sandbox
from benchmarks.agents.script import Script

RESUME_HINT = "To resume through Killick:"


@dataclass(frozen=True)
class Habits:
    arguments: list[str]
    ready: str  # on the screen once it takes a prompt
    rewind: list[str]  # the keys that take the last prompt back
    compact: str = "/compact"
    clear: str = "/clear"
    leave: str = "/exit"


HABITS = {
    "claude": Habits(headless.CLAUDE, "accept edits", ["Escape Escape", "Up", "Enter", "Enter"]),
    "codex": Habits(
        [*headless.CODEX, "-a", "never", "--no-alt-screen"],
        "for shortcuts",
        ["Escape", "Escape", "Enter"],
    ),
    "gemini": Habits(
        headless.GEMINI,
        "Type your message",
        ["/rewind", "Enter", "Up", "Enter", "Enter"],
        compact="/compress",
        leave="/quit",
    ),
    "opencode": Habits(["--pure"], "ctrl+p", ["C-x u"], clear="/new"),
}


class StuckError(Exception):
    """The terminal never showed what it should."""


class Session:
    def __init__(self, agent: str, box: Sandbox) -> None:
        self.agent, self.box, self.script = agent, box, Script()
        self.habits = HABITS[agent]
        self.checks: Checks = {}
        self.lacks_rules: list[str] = []  # requests that the agent itself sent without them
        self._answers = 0

    @property
    def last(self) -> str:
        return self.script.requests[-1]

    async def tmux(self, *arguments: str) -> str:
        return (await self.box.run("tmux", "-S", str(self.box.home / "tmux"), *arguments)).out

    async def screen(self) -> str:
        return await self.tmux("capture-pane", "-p", "-J")

    async def press(self, *presses: str) -> None:
        for keys in presses:
            await asyncio.sleep(1)  # or the agent takes them for part of a paste
            await self.tmux("send-keys", *keys.split())

    async def type(self, line: str) -> None:
        await self.tmux("send-keys", "-l", line)
        await self.press("Enter")

    async def wait_for(self, text: str, after: str = "") -> None:
        for _ in range(120):
            screen = await self.screen()
            await asyncio.sleep(0.5)
            if after in screen and text in (screen.partition(after)[2] if after else screen):
                return
        shown = "\n".join(filter(None, map(str.rstrip, screen.splitlines())))
        raise StuckError(f"the terminal never showed {text!r}:\n{shown[-2500:]}")

    async def start(self, *arguments: str) -> None:
        command = ["killick", "run", self.agent, *self.habits.arguments, *arguments]
        await self.type(f"clear; {shlex.join(command)}; echo exit=$?")

    async def resume(self) -> None:
        """By the command that Killick printed on exit."""
        await self.wait_for("killick run", after=RESUME_HINT)
        hint = (await self.screen()).rpartition(RESUME_HINT)[2].strip().partition("\n")[0]
        print(hint)
        await self.start(*shlex.split(hint.removeprefix(f"killick run {self.agent} ")))

    async def ask(self, prompt: str, *rounds: list[Call], meanwhile: str = "") -> None:
        self._answers += 1
        answer = f"ANSWER-{self._answers}."
        self.script.expect(answer, *rounds)
        await self.type(prompt)
        if meanwhile:
            await asyncio.sleep(1)
            await self.type(meanwhile)
        await self.wait_for(answer)
        await asyncio.sleep(2)  # its Stop hook

    async def leave(self) -> None:
        await self.type(self.habits.leave)
        await self.wait_for("exit=0", after=headless.RECEIPT)
