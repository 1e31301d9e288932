"""Aider has no tools. It sends whole files, and builds its history afresh for each prompt."""

import json

from benchmarks.agents import headless, job, tools
from benchmarks.agents.replies import Reply
from benchmarks.agents.sandbox import Checks, Sandbox

MODELS = ("anthropic/claude-sonnet-4-5", "openai/gpt-4.1", "gemini/gemini-2.5-pro")
_OFFLINE = ["--no-check-update", "--no-analytics", "--no-show-release-notes", "--no-gitignore"]
_FIX = f"<<<<<<< SEARCH\n    {tools.OLD}\n=======\n    {tools.NEW}\n>>>>>>> REPLACE"


async def drive(agent: str, route: str, box: Sandbox) -> Checks:
    box.mock.model = lambda request: Reply(f"calc.py\n```\n{_FIX}\n```\n")
    checks = {}
    for model in MODELS:
        job.write_repo(box.repo)
        earlier = len(box.mock.requests)
        options = ["--model", model, "--edit-format=diff", "--yes-always", "--no-auto-commits"]
        command = ["killick", "run", agent, *options, *_OFFLINE, "calc.py"]
        ran = await box.run(*command, "--message", job.TURNS[0][0])
        edited = tools.NEW in (box.repo / "calc.py").read_text()
        checks[f"file edited by {model}"] = edited and headless.RECEIPT in ran.err
        checks[f"memory recalled to {model}"] = "MEMORY-7" in "".join(box.mock.requests[earlier:])
        if not edited:
            print(ran.out[-2000:], ran.err[-2000:])
    memories = json.loads((await box.run("killick", "memory", "list", "--json")).out)
    return checks | {"its own prompts not learnt": len(memories) == 1}
