"""A session in a real terminal, typed through tmux, with all that people do to a history."""

import asyncio
import base64
import json
import shlex

from benchmarks.agents import headless, job, tools, users
from benchmarks.agents.replies import Call
from benchmarks.agents.sandbox import Checks, Sandbox
from benchmarks.agents.script import Script

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
_ARGUMENTS = {
    "claude": headless.CLAUDE,
    "codex": [*headless.CODEX, "-a", "never", "--no-alt-screen"],
}
_READY = {"claude": "accept edits", "codex": "for shortcuts"}
_RESUME = {"claude": ["--continue"], "codex": ["resume", "--last"]}
_REWIND = {
    "claude": ["Escape Escape", "Up", "Enter", "Enter", "C-u"],
    "codex": ["Escape", "Escape", "Enter", "C-u"],
}


class StuckError(Exception):
    """The terminal never showed what it should."""


class Session:
    def __init__(self, agent: str, box: Sandbox) -> None:
        self.agent, self.box, self.script = agent, box, Script()
        self.checks: Checks = {}
        self._answers = 0

    @property
    def last(self) -> str:
        return self.script.requests[-1]

    async def tmux(self, *arguments: str) -> str:
        return (await self.box.run("tmux", "-S", str(self.box.home / "tmux"), *arguments)).out

    async def press(self, *presses: str) -> None:
        for keys in presses:
            await asyncio.sleep(1)  # or the agent takes them for part of a paste
            await self.tmux("send-keys", *keys.split())

    async def type(self, line: str) -> None:
        await self.tmux("send-keys", "-l", line)
        await self.press("Enter")

    async def wait_for(self, text: str, after: str = "") -> None:
        for _ in range(120):
            screen = await self.tmux("capture-pane", "-p", "-J")
            await asyncio.sleep(0.5)
            if after in screen and text in (screen.partition(after)[2] if after else screen):
                return
        shown = "\n".join(filter(None, map(str.rstrip, screen.splitlines())))
        raise StuckError(f"the terminal never showed {text!r}:\n{shown[-2500:]}")

    async def start(self, *arguments: str) -> None:
        command = ["killick", "run", self.agent, *_ARGUMENTS[self.agent], *arguments]
        await self.type(f"clear; {shlex.join(command)}; echo exit=$?")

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
        await self.type("/exit")
        await self.wait_for("exit=0", after=headless.RECEIPT)


async def drive(agent: str, route: str, box: Sandbox) -> Checks:
    session = Session(agent, box)
    box.mock.model = session.script
    users.skip_onboarding(agent, box)
    (box.repo / "shot.png").write_bytes(PIXEL)
    await session.tmux("new-session", "-d", "-x", "160", "-y", "200", "bash --norc")
    try:
        for stage in (_work, _interrupt, _resume, _start_afresh):
            await stage(session)
    except StuckError as error:
        print(error)
        return session.checks | {"reached the end": False}
    memories = json.loads((await box.run("killick", "memory", "list", "--json")).out)
    return session.checks | {"only typed words learnt": len(memories) == 2}


async def _work(session: Session) -> None:
    agent, repo = session.agent, session.box.repo
    await session.start()
    if agent == "codex":
        await session.wait_for("Trust all")  # the new hooks
        await session.type("2")
    await session.wait_for(_READY[agent])
    look = [tools.read(agent, repo / "shot.png"), tools.read(agent, repo / "calc.py")]
    await session.ask(job.TURNS[0][0], look, *job.long_logs(agent))
    await session.wait_for("Killick", after="ANSWER-1.")
    session.checks |= {
        "receipt from the Stop hook": True,
        "image seen": any("iVBOR" in request for request in session.script.requests),
        "compacted": bool(job.LEFT_OUT.search(session.last)),
    }


async def _interrupt(session: Session) -> None:
    slow, queued = [tools.shell(session.agent, "sleep 5")], "From now on, always use tabs."
    await session.ask("Run the slow thing.", slow, meanwhile=queued)
    session.checks["queued prompt"] = queued in session.last
    await session.ask("Take a wrong turn.", *job.long_logs(session.agent)[:3])
    await session.press(*_REWIND[session.agent])
    await session.ask("Take the right turn.")
    session.checks["rewind"] = "wrong turn" not in session.last and queued in session.last
    if session.agent == "claude":
        await session.press("C-z")
        await session.wait_for("Stopped")
        await session.type("clear; fg; echo exit=$?")
        await session.wait_for(_READY["claude"])
        session.checks["suspends"] = True
    await session.leave()
    session.checks["receipt on exit"] = True


async def _resume(session: Session) -> None:
    await session.start(*_RESUME[session.agent])
    await session.wait_for("ANSWER-4.")
    await session.ask("Where were we?")
    session.checks["resume"] = bool(job.LEFT_OUT.search(session.last))
    await session.type("/compact")
    await session.wait_for("ompacted", after="ANSWER-5." * (session.agent == "codex"))
    await session.ask("And now?")
    session.checks["/compact"] = session.script.summarised and "always use tabs" in session.last


async def _start_afresh(session: Session) -> None:
    await session.type("/clear")
    await asyncio.sleep(5)
    await session.ask(job.TURNS[0][0])
    session.checks["/clear"] = "And now?" not in session.last and "MEMORY-7" in session.last
    await session.leave()
    session.checks["project rules kept"] = all(job.RULE in r for r in session.script.requests)
