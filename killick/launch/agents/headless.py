"""The user's own agent, headless, on one question or one small job. It leaves no session."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from killick.launch.agents.codex import mcp_servers
from killick.launch.ports import KILLICK
from killick_core.errors import KillickError
from killick_core.fence import one_line
from killick_core.model.reported_usage import anthropic_usage
from killick_core.model.usage import Usage

TIMEOUT_SECONDS = 600

_LAUNCHER = (*KILLICK, "run")
_CLAUDE = ["claude", "--print", "--strict-mcp-config", "--no-session-persistence"]
_CLAUDE += ["--disable-slash-commands", '--settings={"disableAllHooks": true}']
_CODEX_SHELL = ["shell_tool", "unified_exec"]
_CODEX_EXTRAS = (
    "view_image multi_agent apps plugins hooks goals sleep_tool tool_suggest image_generation "
    "browser_use computer_use"
).split()


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage
    cost: float | None = None  # in dollars, at API prices


@dataclass(frozen=True)
class Work:
    reply: str  # the last one
    thought: bool


def _ask_claude(prompt: str, folder: Path) -> Answer:
    options = ["--output-format=json", "--tools=", "--system-prompt=Keep notes as asked."]
    printed = _run([*_CLAUDE, *options], prompt, folder)[-1]
    result = printed[-1] if isinstance(printed, list) else printed  # a list, if it is set verbose
    text = _claudes_text(result)
    return Answer(text, anthropic_usage(result["usage"]), result.get("total_cost_usd"))


def _ask_codex(prompt: str, folder: Path) -> Answer:
    events = _run(_codex(_CODEX_SHELL + _CODEX_EXTRAS), prompt, folder)
    text, used = "\n".join(_texts(events, "agent_message")), events[-1]["usage"]
    cached = used.get("cached_input_tokens", 0)
    return Answer(text, Usage(used["input_tokens"] - cached, cached, output=used["output_tokens"]))


def _work_with_claude(prompt: str, folder: Path) -> Work:
    command = [*_CLAUDE, "--output-format=stream-json", "--verbose", "--max-turns=20"]
    events = _run([*command, "--tools=Read", "--allowedTools=Read"], prompt, folder, _LAUNCHER)
    replies = [event["message"] for event in events if event["type"] == "assistant"]
    kinds = {block["type"] for reply in replies for block in reply["content"]}
    result = [event for event in events if event["type"] == "result"][-1]
    return Work(_claudes_text(result), thought=bool(kinds & {"thinking", "redacted_thinking"}))


def _work_with_codex(prompt: str, folder: Path) -> Work:
    events = _run(_codex(_CODEX_EXTRAS), prompt, folder, _LAUNCHER)
    thought = _texts(events, "reasoning") or events[-1]["usage"].get("reasoning_output_tokens")
    return Work("".join(_texts(events, "agent_message")[-1:]), bool(thought))


ASKERS: dict[str, Callable[[str, Path], Answer]] = {"claude": _ask_claude, "codex": _ask_codex}
WORKERS: dict[str, Callable[[str, Path], Work]] = {
    "claude": _work_with_claude,
    "codex": _work_with_codex,
}


def ask(agent: str, instructions: str, question: str) -> Answer:
    """With no tools. In an empty folder it finds no project's instructions or servers."""
    with _reading(agent), tempfile.TemporaryDirectory(prefix="killick-learn-") as folder:
        return ASKERS[agent](f"{instructions}\n\n{question}", Path(folder))


def work(agent: str, prompt: str, folder: Path) -> Work:
    """Through `killick run`, in a folder that it can read and not change."""
    with _reading(agent):
        return WORKERS[agent](prompt, folder)


@contextmanager
def _reading(agent: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise KillickError(f"{agent} printed something that Killick cannot read") from error


def _claudes_text(result: Any) -> str:
    if result["is_error"]:
        raise KillickError(f"claude failed: {one_line(str(result.get('result')), 300)}")
    return str(result["result"])


def _codex(without: Sequence[str]) -> list[str]:
    """It has no switch for its patch tool, which the sandbox leaves nothing to write to."""
    settings = [f"features.{feature}=false" for feature in without]
    settings += [f"mcp_servers.{name}.enabled=false" for name in mcp_servers()]
    settings += ["agents.enabled=false", "web_search=disabled", "notify=[]"]
    settings += ["skills.include_instructions=false"]
    command = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
    return [*command, "--sandbox=read-only", *(f"--config={setting}" for setting in settings)]


def _texts(events: Sequence[Any], kind: str) -> list[str]:
    items = (event["item"] for event in events if event["type"] == "item.completed")
    return [item["text"] for item in items if item["type"] == kind]


def _run(
    command: Sequence[str], prompt: str, folder: Path, launcher: Sequence[str] = ()
) -> list[Any]:
    """Its lines of JSON."""
    name, *arguments = command
    if not (program := shutil.which(name)):
        raise KillickError(f"there is no `{name}` on PATH")
    with subprocess.Popen(
        [*launcher, program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        cwd=folder,
        env=os.environ | {"KILLICK_PRIVATE": "1", "KILLICK_PROJECT_DIR": str(folder)},
    ) as process:
        try:
            output, complaint = process.communicate(prompt, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise KillickError(f"{name} gave no answer in {TIMEOUT_SECONDS} seconds") from None
        finally:
            process.terminate()  # which a launcher passes on, as it could not a kill
    printed = [json.loads(line) for line in output.split("\n") if line.startswith(("{", "["))]
    if process.returncode:
        last = printed[-1] if printed and isinstance(printed[-1], dict) else {}
        reason = last.get("result") or last.get("error") or complaint.strip()[-300:]
        raise KillickError(f"{name} failed: {one_line(str(reason), 300)}")
    return printed
