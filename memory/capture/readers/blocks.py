"""Content blocks in Anthropic's shape, which Claude Code and Cline both store."""

from collections.abc import Iterator
from typing import Any

from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import (
    Json,
    Opaque,
    Part,
    Text,
    ToolCall,
    ToolResult,
    Voice,
    flatten,
)
from memory.capture.readers.records import string
from memory.capture.transcript import Record

IMAGE = ("image",)  # stands in for the URL: a transcript's images are counted and never kept


def user_parts(content: Any, voice: Voice = Voice.OWN) -> Iterator[Part]:
    """`voice` is for text that the agent has itself marked as not the person's."""
    for block in _blocks(content):
        match block["type"]:
            case "text" | "input_text":
                text = string(block["text"])
                yield read_user_text(text) if voice is Voice.OWN else Text(text, voice)
            case "tool_result":
                yield _result(block)
            case "file":
                yield Text(string(block.get("content")), Voice.PASTED)
            case kind:
                yield Opaque(string(kind), images=IMAGE if kind == "image" else ())


def add_reply(turn: Record, content: Any) -> None:
    for block in _blocks(content):
        match block["type"]:
            case "text" | "output_text":
                turn.parts.append(Text(string(block["text"])))
            case "thinking" | "redacted_thinking":
                turn.thinking += string(block.get("thinking"))
            case "tool_use":
                call_id, name = string(block.get("id")), string(block["name"])
                turn.parts.append(ToolCall(call_id, name, arguments(block.get("input"))))
            case kind:
                turn.parts.append(Opaque(string(kind)))


def arguments(value: object) -> Json | str:
    return value if isinstance(value, dict | str) else flatten(value or "")


def _blocks(content: Any) -> list[Json]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _result(block: Json) -> ToolResult:
    inner = [item for item in _blocks(block.get("content")) if isinstance(item, dict)]
    text = "\n".join(flatten(item["text"]) for item in inner if item.get("text"))
    images = IMAGE * sum(item.get("type") == "image" for item in inner)
    return ToolResult(string(block.get("tool_use_id")), text, bool(block.get("is_error")), images)
