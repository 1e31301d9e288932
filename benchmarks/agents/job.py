"""The scripted job, and the model that talks an agent through it.

The agent reads calc.py, prints long logs, fixes a bug and answers; then it resumes for a second
turn. If Killick has left a log out by then, the model asks for it back.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.agents import tools
from benchmarks.agents.replies import Call, Json, Reply

TURNS = [("Fix add() in calc.py.", "ANSWER-ONE"), ("What did you change?", "ANSWER-TWO")]
MEMORY = "To fix add() in calc.py, keep its argument order: MEMORY-7."
RULE = "Project rule: be brief."
SHELL, SHELL_OUTPUT = "echo shell-$((6*7))", "shell-42"
LOGS, LOG_LINES = 4, 250
NEEDLE = "entry 125 of log"
LEFT_OUT = re.compile(r"For the list of it all, [^]]*?([0-9a-f]{12})")

# The step numbers of the second turn start here.
_SECOND_TURN = 50


def write_repo(repo: Path) -> None:
    (repo / "calc.py").write_text(f"def add(a, b):\n    {tools.OLD}\n")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        (repo / name).write_text(f"{RULE}\n")
    for log in range(1, LOGS + 1):
        lines = (f"entry {n} of log {log}: {hex(n**7 * log)}\n" for n in range(LOG_LINES))
        (repo / f"{log}.log").write_text("".join(lines))


def long_logs(agent: str) -> list[list[Call]]:
    return [[tools.shell(agent, f"cat {log}.log")] for log in range(1, LOGS + 1)]


def is_side(request: Json) -> bool:
    """A title, or a choice of model."""
    has_tools = any(map(request.get, ("tools", "client_metadata")))
    return not has_tools or "thread_title" in json.dumps(request.get("client_metadata"))


@dataclass
class Job:
    """It needs only the newest call id or prompt, so retries and compaction are harmless."""

    agent: str
    repo: Path
    has_mcp: bool
    requests: list[str] = field(default_factory=list)  # of the main conversation
    _recovery: list[Call] = field(default_factory=list)
    _recovered: list[bool] = field(default_factory=list)

    def __call__(self, request: Json) -> Reply:
        text = json.dumps(request)
        done = max(map(int, re.findall(r"_mock(\d+)_", text)), default=0)
        if is_side(request):
            return Reply("Side answer")
        if tools.SUBTASK in text and not done:
            finish = [("complete_task", {"result": "Two."})] * ('"complete_task"' in text)
            return Reply("Two files.", finish)
        self.requests.append(text)
        if TURNS[1][0] in text:
            return self._second_turn(request, max(done - _SECOND_TURN, 0))
        steps = self._first_turn()
        if done < len(steps):
            return Reply("Working.", steps[done], done + 1)
        return Reply(TURNS[0][1], step=done + 1)

    def checks(self) -> dict[str, bool]:
        ways = ["original back by command", "original back by MCP"][: 1 + self.has_mcp]
        recalls = [request.count("MEMORY-7") for request in self.requests]
        return {
            "file edited": tools.NEW in (self.repo / "calc.py").read_text(),
            "shell output seen": any(SHELL_OUTPUT in request for request in self.requests),
            "memory recalled once": max(recalls, default=0) == 1,
            "project rules kept": all(RULE in request for request in self.requests),
            "compacted": bool(self._recovery),
            **dict(zip(ways, [*self._recovered, False, False], strict=False)),
        }

    def _first_turn(self) -> list[list[Call]]:
        """Its tool calls. Those in one inner list are issued in parallel."""
        agent, path = self.agent, self.repo / "calc.py"
        opening = [tools.read(agent, path), tools.shell(agent, SHELL)]
        steps = [opening, tools.delegate(agent), *long_logs(agent), [tools.fix(agent, path)]]
        return list(filter(None, steps))

    def _second_turn(self, request: Json, done: int) -> Reply:
        if done:
            history = request.get("messages") or request.get("input") or request["contents"]
            result = [item for item in map(json.dumps, history) if "_mock" in item][-1]
            self._recovered.append(bool(re.search(rf"{NEEDLE} \d: 0x", result)))
        elif references := LEFT_OUT.findall(json.dumps(request)):
            command = f"killick expand {references[-1]} --grep '{NEEDLE}'"
            by_tool = tools.killick(self.agent, "expand", {"ref": references[-1], "grep": NEEDLE})
            self._recovery = [tools.shell(self.agent, command), *[by_tool] * self.has_mcp]
        step = _SECOND_TURN + done + 1
        if done < len(self._recovery):
            return Reply("Looking.", [self._recovery[done]], step)
        return Reply(TURNS[1][1], step=step)
