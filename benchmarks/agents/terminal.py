"""An interactive session, with all that people do to a history."""

import asyncio
import base64
import json
import re

from benchmarks.agents import job, tools, users
from benchmarks.agents.sandbox import Checks, Sandbox
from benchmarks.agents.session import Session, StuckError

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)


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
    await session.wait_for(session.habits.ready)
    look = [tools.read(agent, repo / "shot.png"), tools.read(agent, repo / "calc.py")]
    await session.ask(job.TURNS[0][0], look, *job.long_logs(agent))
    if agent in ("claude", "codex"):
        await session.wait_for("Killick: Saved about $", after="ANSWER-1.")
        session.checks["a turn that saved says so"] = True
    session.checks |= {
        "image seen": any("iVBOR" in request for request in session.script.requests),
        "compacted": bool(job.LEFT_OUT.search(session.last)),
    }


async def _interrupt(session: Session) -> None:
    slow, queued = [tools.shell(session.agent, "sleep 5")], "From now on, always use tabs."
    await session.ask("Run the slow thing.", slow, meanwhile=queued)
    await asyncio.sleep(2)  # some hold it back until the turn has ended
    session.checks["queued prompt"] = queued in session.last
    await session.ask("Take a wrong turn.", *job.long_logs(session.agent)[:3])
    await session.press(*session.habits.rewind)
    await asyncio.sleep(4)
    await session.press("C-u")  # the prompt has come back, for editing
    await session.ask("Take the right turn.")
    if session.agent == "gemini":  # it drops its own context on a rewind, until it restarts
        session.lacks_rules.append(session.last)
    session.checks["rewind"] = "wrong turn" not in session.last and queued in session.last
    if session.agent == "claude":
        await session.press("C-z")
        await session.wait_for("Stopped")
        await session.type("clear; fg; echo exit=$?")
        await session.wait_for(session.habits.ready)
        session.checks["suspends"] = True
    await session.leave()
    session.checks["receipt on exit"] = True


async def _resume(session: Session) -> None:
    await session.resume()
    await session.wait_for(session.habits.ready)
    await session.wait_for("ANSWER-4.")
    await session.ask("Where were we?")
    session.checks["resume by the hint"] = bool(job.LEFT_OUT.search(session.last))
    refusals = list(session.box.mock.refusals)
    await session.type(session.habits.compact)
    await asyncio.sleep(8)
    await session.ask("And now?")
    if session.agent == "claude":
        # It keeps its last reply's thinking behind its summary, which is refused once, with or
        # without Killick.
        del session.box.mock.refusals[len(refusals) : len(refusals) + 1]
    session.checks["/compact"] = session.script.summarised
    session.checks["rule carried over"] = "always use tabs" in session.last


async def _start_afresh(session: Session) -> None:
    await session.type(session.habits.clear)
    await asyncio.sleep(5)
    await session.ask(job.TURNS[0][0])
    after_turn = (await session.screen()).rpartition("ANSWER-")[2]
    said = re.search("Killick: [A-Z]", after_turn)  # the status line goes on in lower case
    session.checks["a turn that saved nothing says nothing"] = not said
    session.checks["/clear"] = "And now?" not in session.last and "MEMORY-7" in session.last
    await session.leave()
    lacking = [request for request in session.script.requests if job.RULE not in request]
    session.checks["project rules kept"] = lacking == session.lacks_rules
