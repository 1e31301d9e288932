"""Asking the user's own agent one question, with no tools, and leaving no session behind."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from killick.launch.agents.codex import mcp_servers
from killick_core.errors import KillickError
from killick_core.fence import one_line
from killick_core.model.reported_usage import anthropic_usage
from killick_core.model.usage import Usage

TIMEOUT_SECONDS = 600

_CODEX_FEATURES = (
    "shell_tool unified_exec view_image multi_agent apps plugins hooks goals sleep_tool "
    "tool_suggest image_generation browser_use computer_use"
).split()


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage
    cost: float | None = None  # in dollars, at API prices


def _ask_claude(instructions: str, question: str) -> Answer:
    command = ["claude", "--print", "--output-format=json", "--tools=", "--strict-mcp-config"]
    command += ["--no-session-persistence", "--disable-slash-commands"]
    command += ['--settings={"disableAllHooks": true}', "--system-prompt=Keep notes as asked."]
    printed = _run(command, f"{instructions}\n\n{question}")[-1]
    result = printed[-1] if isinstance(printed, list) else printed  # a list, if it is set verbose
    if result["is_error"]:
        raise KillickError(f"claude failed: {one_line(str(result.get('result')), 300)}")
    return Answer(result["result"], anthropic_usage(result["usage"]), result.get("total_cost_usd"))


def _ask_codex(instructions: str, question: str) -> Answer:
    """It has no switch for its patch tool, which the sandbox leaves nothing to write to."""
    settings = [f"features.{feature}=false" for feature in _CODEX_FEATURES]
    settings += [f"mcp_servers.{name}.enabled=false" for name in mcp_servers()]
    settings += ["agents.enabled=false", "web_search=disabled", "notify=[]"]
    settings += ["skills.include_instructions=false"]
    command = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
    command += ["--sandbox=read-only", *(f"--config={setting}" for setting in settings)]
    events = _run(command, f"{instructions}\n\n{question}")
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    text = "\n".join(item["text"] for item in items if item["type"] == "agent_message")
    used = events[-1]["usage"]
    cached = used.get("cached_input_tokens", 0)
    return Answer(text, Usage(used["input_tokens"] - cached, cached, output=used["output_tokens"]))


ASKERS: dict[str, Callable[[str, str], Answer]] = {"claude": _ask_claude, "codex": _ask_codex}


def ask(agent: str, instructions: str, question: str) -> Answer:
    try:
        return ASKERS[agent](instructions, question)
    except (LookupError, TypeError, ValueError) as error:
        raise KillickError(f"{agent} printed something that Killick cannot read") from error


def _run(command: Sequence[str], prompt: str) -> list[Any]:
    """Its lines of JSON. In an empty folder it finds no project's instructions or servers."""
    name, *arguments = command
    if not (program := shutil.which(name)):
        raise KillickError(f"there is no `{name}` on PATH")
    with tempfile.TemporaryDirectory(prefix="killick-learn-") as folder:
        try:
            done = subprocess.run(
                [program, *arguments],
                input=prompt,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd=folder,
                env=os.environ | {"KILLICK_PRIVATE": "1"},
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise KillickError(f"{name} gave no answer in {TIMEOUT_SECONDS} seconds") from None
    printed = [json.loads(line) for line in done.stdout.split("\n") if line.startswith(("{", "["))]
    if done.returncode:
        last = printed[-1] if printed and isinstance(printed[-1], dict) else {}
        reason = last.get("result") or last.get("error") or done.stderr.strip()[-300:]
        raise KillickError(f"{name} failed: {one_line(str(reason), 300)}")
    return printed
