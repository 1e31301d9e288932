"""Recent tool calls from Claude Code's transcript, for when no hook reports how they ended."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from killick_core.agents.tools import actions
from killick_core.model.conversation import ToolCall, ToolResult, flatten
from memory.guards.failures import Execution, Streaks, after

TAIL_BYTES = 512 * 1024

_ERROR = re.compile(rb'"is_error": ?true')


def streaks_in_transcript(path: Path) -> Streaks:
    """Since the user last spoke."""
    tail = _tail(path)
    if not _ERROR.search(tail):
        return {}
    calls: dict[str, ToolCall] = {}
    attempts: list[Execution] = []
    for role, block in _blocks(tail):
        match block:
            case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": dict(given)}:
                calls[call_id] = ToolCall(call_id, name, given)
            case {"type": "tool_result", "tool_use_id": str(call_id)} if call_id in calls:
                call, failed = calls.pop(call_id), bool(block.get("is_error"))
                text = flatten(block.get("content")) if failed else ""
                attempts.append(Execution.of(call, ToolResult(call_id, text, failed)))
            case {"type": "text"} if role == "user":
                attempts.clear()
                calls.clear()
    # An edit whose result is not written yet may be what mends the failure.
    edits = (call for call in calls.values() if actions(call)[0].verb.changes)
    return after({}, [*attempts, *(Execution.of(call, ToolResult("", "")) for call in edits)])


def _tail(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
            return file.read()
    except (OSError, ValueError):
        return b""


def _blocks(tail: bytes) -> Iterator[tuple[str, Any]]:
    for line in tail.split(b"\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue  # the first line is cut short, and the last may be half written
        match record:
            case {"isMeta": True} | {"isSidechain": True}:
                continue
            case {"type": str(role), "message": {"content": str()}}:
                yield role, {"type": "text"}
            case {"type": str(role), "message": {"content": list(blocks)}}:
                yield from ((role, block) for block in blocks)
