"""Some versions of Claude Code answer a second read with a stub that points at the first."""

from benchmarks.agents import headless, job, tools
from benchmarks.agents.sandbox import Checks, Sandbox
from benchmarks.agents.script import Script

LINES = [f"total_{n} = price_{n * 7} * quantity + {n}" for n in range(300)]


async def drive(agent: str, route: str, box: Sandbox) -> Checks:
    (box.repo / "prices.py").write_text("\n".join(LINES))
    read = [tools.read(agent, box.repo / "prices.py")]
    box.mock.model = script = Script()
    script.expect("ANSWER", read, *job.long_logs(agent), read)
    ran = await box.run("killick", "run", agent, *headless.CLAUDE, "-p", "Check the logs.")
    if "ANSWER" not in ran.out:
        return {"answered": False}
    before, after = (all(line in seen for line in LINES) for seen in script.requests[-2:])
    transcripts = (path.read_text() for path in box.home.glob(".claude/projects/*/*.jsonl"))
    stubbed = any("unchanged since" in text for text in transcripts)
    how = "in place of a stub" if stubbed else "though this version sent no stub"
    return {"file compacted away": not before, f"the model got the file {how}": after}
