"""The scripted job, and a mock model API that talks an agent through it.

The agent reads calc.py, prints long logs, fixes a bug and answers; then it resumes for a second
turn. If Killick has left a log out by then, the model asks for it back.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import WSMsgType, web

from benchmarks.agents.replies import (
    Call,
    Json,
    Reply,
    anthropic_events,
    gemini_events,
    responses_events,
    sse,
)

TURNS = [("Fix add() in calc.py.", "ANSWER-ONE"), ("What did you change?", "ANSWER-TWO")]
SUBTASK = "Count the files in this repo."
MEMORY = "To fix add() in calc.py, keep its argument order: MEMORY-7."
OLD, NEW = "return a - b", "return a + b"
SHELL, SHELL_OUTPUT = "echo shell-$((6*7))", "shell-42"
PATCH = f"*** Begin Patch\n*** Update File: calc.py\n@@\n-    {OLD}\n+    {NEW}\n*** End Patch\n"
LOGS, LOG_LINES = 4, 250
NEEDLE = "entry 125 of log"
LEFT_OUT = re.compile(r"For the list of what was left out, [^]]*?([0-9a-f]{12})")

# The step numbers of the second turn start here.
_SECOND_TURN = 50


def write_repo(repo: Path) -> None:
    (repo / "calc.py").write_text(f"def add(a, b):\n    {OLD}\n")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        (repo / name).write_text(f"Project rule from {name}: be brief.\n")
    for log in range(1, LOGS + 1):
        lines = (f"entry {n} of log {log}: {hex(n**7 * log)}\n" for n in range(LOG_LINES))
        (repo / f"{log}.log").write_text("".join(lines))


def shell(agent: str, command: str) -> Call:
    if agent == "codex":
        return "exec_command", {"cmd": command}
    name = {"claude": "Bash", "gemini": "run_shell_command", "opencode": "bash"}[agent]
    return name, {"command": command, "description": "Run a command"}


def first_turn(agent: str, repo: Path) -> list[list[Call]]:
    """Its tool calls. Those in one inner list are issued in parallel."""
    path, marker = str(repo / "calc.py"), shell(agent, SHELL)
    logs = [[shell(agent, f"cat {log}.log")] for log in range(1, LOGS + 1)]
    edit: Json = {"file_path": path, "old_string": OLD, "new_string": NEW}
    task: Json = {"description": "Count", "prompt": SUBTASK, "subagent_type": "general-purpose"}
    if agent == "claude":
        delegate: Call = ("Agent", task | {"run_in_background": False})
        return [[("Read", {"file_path": path}), marker], [delegate], *logs, [("Edit", edit)]]
    if agent == "gemini":
        replace: Call = ("replace", edit | {"instruction": "Fix the sign"})
        return [[("read_file", {"file_path": path}), marker], *logs, [replace]]
    if agent == "opencode":
        return [
            [("read", {"filePath": path}), marker],
            [("task", task | {"subagent_type": "general"})],
            *logs,
            [("edit", {"filePath": path, "oldString": OLD, "newString": NEW})],
        ]
    return [[shell(agent, "cat calc.py")], [marker], *logs, [("apply_patch", PATCH)]]


def expansions(agent: str, reference: str, *, offered: bool) -> list[list[Call]]:
    """Both ways of getting an original back: the command, then the MCP tool."""
    steps = [[shell(agent, f"killick expand {reference} --grep '{NEEDLE}'")]]
    name = {"gemini": "mcp_killick_expand", "opencode": "killick_expand"}.get(agent)
    name = name or "mcp__killick__expand"
    if offered:
        steps.append([(name, {"ref": reference, "grep": NEEDLE})])
    return steps


@dataclass
class Mock:
    """It validates nothing: a pass shows that the agent coped, not that the API would."""

    agent: str
    repo: Path
    has_mcp: bool = False
    record: Path | None = None
    requests: list[str] = field(default_factory=list)
    recovery: list[list[Call]] = field(default_factory=list)
    recovered: list[bool] = field(default_factory=list)

    def saw(self, text: str) -> bool:
        return any(text in request for request in self.requests)

    def decide(self, body: Json) -> Reply:
        """Needs only the newest call id or prompt, so retries and compaction are harmless."""
        text = json.dumps(body)
        done = max(map(int, re.findall(r"_mock(\d+)_", text)), default=0)
        steps = first_turn(self.agent, self.repo)
        if body.get("generate") is False:  # Codex warms up its WebSocket
            return Reply()
        if not any(map(body.get, ("tools", "client_metadata"))) or "thread_title" in text:
            return Reply("Side answer")
        if TURNS[1][0] in text:
            return self._second_turn(body, max(done - _SECOND_TURN, 0))
        if SUBTASK in text and not done:
            return Reply("Two files.")
        if done < len(steps):
            return Reply("Working.", self._as_offered(steps[done], text), done + 1)
        return Reply(TURNS[0][1], step=done + 1)

    def _second_turn(self, body: Json, done: int) -> Reply:
        text = json.dumps(body)
        if done:
            history = body.get("messages") or body.get("input") or body["contents"]
            result = [item for item in map(json.dumps, history) if "_mock" in item][-1]
            self.recovered.append(bool(re.search(rf"{NEEDLE} \d: 0x", result)))
        elif references := LEFT_OUT.findall(text):
            self.recovery = expansions(self.agent, references[-1], offered=self.has_mcp)
        step = _SECOND_TURN + done + 1
        if done < len(self.recovery):
            return Reply("Looking.", self._as_offered(self.recovery[done], text), step)
        return Reply(TURNS[1][1], step=step)

    def _as_offered(self, calls: list[Call], request: str) -> list[Call]:
        if self.agent != "codex" or '"name": "exec_command"' in request:
            return calls
        return [("exec", f"text(await tools.{name}({json.dumps(a)}));") for name, a in calls]

    def _events(self, path: str, body: Json) -> list[Json]:
        apis = {"messages": anthropic_events, "responses": responses_events}
        reply = self.decide(body)
        reply.tokens = len(json.dumps(body)) // 4
        render = apis.get(path.rsplit("/", 1)[-1], gemini_events)
        return render(reply, body.get("model", ""), len(self.requests))

    def _log(self, request: web.Request, body: Json, method: str) -> None:
        self.requests.append(json.dumps(body))
        if self.record:
            entry = {"method": method, "path": request.raw_path, "headers": dict(request.headers)}
            file = self.record / f"{len(self.requests):03}.json"
            file.write_text(json.dumps(entry | {"body": body}, indent=1))

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        raw, path = await request.read(), request.path
        body: Json = json.loads(raw) if raw else {}
        self._log(request, body, request.method)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            socket = web.WebSocketResponse(max_msg_size=0)
            await socket.prepare(request)
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._log(request, frame.json(), "WS")
                    for event in self._events(path, frame.json()):
                        await socket.send_json(event)
            return socket
        if path.endswith(("/count_tokens", ":countTokens")):
            return web.json_response({"input_tokens": len(raw) // 4, "totalTokens": len(raw) // 4})
        if body.get("stream") or path.endswith(":streamGenerateContent"):
            events = sse(self._events(path, body))
            return web.Response(text=events, content_type="text/event-stream")
        if path.endswith(":generateContent"):
            return web.json_response(self._events(path, body)[-1])
        return web.json_response({"error": {"message": "not mocked"}}, status=404)

    async def start(self, port: int) -> web.AppRunner:
        app = web.Application(client_max_size=1 << 28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        return runner
