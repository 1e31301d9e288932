"""Each agent's tools, as its model would call them."""

import json
from pathlib import Path

from benchmarks.agents.replies import Call, Json

OLD, NEW = "return a - b", "return a + b"
SUBTASK = "Count the files in this repo."


def shell(agent: str, command: str) -> Call:
    if agent == "codex":
        return _from_javascript("exec_command", {"cmd": command})
    name = {"claude": "Bash", "gemini": "run_shell_command", "opencode": "bash"}[agent]
    return name, {"command": command, "description": "Run a command"}


def read(agent: str, path: Path) -> Call:
    if agent == "codex" and path.suffix == ".png":
        return "exec", f"image(await tools.view_image({json.dumps({'path': str(path)})}));"
    if agent == "codex":
        return shell(agent, f"cat {path.name}")
    if agent == "opencode":
        return "read", {"filePath": str(path)}
    return {"claude": "Read", "gemini": "read_file"}[agent], {"file_path": str(path)}


def fix(agent: str, path: Path) -> Call:
    if agent == "codex":
        patch = f"*** Update File: {path.name}\n@@\n-    {OLD}\n+    {NEW}"
        return _from_javascript("apply_patch", f"*** Begin Patch\n{patch}\n*** End Patch\n")
    if agent == "opencode":
        return "edit", {"filePath": str(path), "oldString": OLD, "newString": NEW}
    edit: Json = {"file_path": str(path), "old_string": OLD, "new_string": NEW}
    return ("Edit", edit) if agent == "claude" else ("replace", edit | {"instruction": "Fix it"})


def delegate(agent: str) -> list[Call]:
    """The call that starts a sub-agent and waits for it, where there is one."""
    task: Json = {"description": "Count", "prompt": SUBTASK}
    if agent == "claude":
        return [("Agent", task | {"subagent_type": "general-purpose", "run_in_background": False})]
    if agent == "gemini":
        return [("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK})]
    return [("task", task | {"subagent_type": "general"})] if agent == "opencode" else []


def killick(agent: str, tool: str, arguments: Json) -> Call:
    if agent == "codex":
        return _from_javascript(f"mcp__killick__{tool}", arguments)
    prefixes = {"gemini": "mcp_killick_", "opencode": "killick_"}
    return prefixes.get(agent, "mcp__killick__") + tool, arguments


def _from_javascript(name: str, arguments: Json | str) -> Call:
    return "exec", f"text(await tools.{name}({json.dumps(arguments)}));"
