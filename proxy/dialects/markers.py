"""Anthropic's cache markers and thinking, which gateways carry in other dialects too."""

import re
from typing import Any

from killick_core.jsonish import array, table, tables
from killick_core.model.conversation import Json
from killick_core.model.usage import FIVE_MINUTES, ONE_HOUR

MAX_MARKERS = 4
THINKING = ("thinking", "redacted_thinking")
_UNMARKABLE = (*THINKING, "fallback", "mcp_tool_listing")
_CLAUDE = re.compile(r"claude|opus|sonnet|haiku|fable|mythos", re.IGNORECASE)
_OTHER_MAKERS = re.compile(
    r"deepseek|kimi|moonshot|glm|qw[eq]|minimax|mimo|gpt|codex|gemini|gemma|llama|stral|grok"
    r"|nemotron|doubao|ernie|hunyuan|longcat|\b(?:o\d|phi|nova|step-\d)",
    re.IGNORECASE,
)
_BEFORE_BINDING = re.compile(r"claude-(3|4|\w+-4)")  # models that check no thinking's prefix
HOLD_BLOCKS = ("content", "source", "tool_references", "tool_changes")


def may_be_claude(model: str) -> bool:
    """An ARN, a deployment's name or a gateway's alias may stand for any model.

    Other makers serve Anthropic's API too, and refuse a tool round that lacks its thinking.
    """
    return bool(_CLAUDE.search(model) or (model and not _OTHER_MAKERS.search(model)))


def signs_prefix(model: str) -> bool:
    return may_be_claude(model) and not _BEFORE_BINDING.search(model)


def blocks_of(content: object) -> list[Any]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return array(content)


def marker_ttls(blocks: list[Any]) -> tuple[int, ...]:
    """The TTL of each marker in order, those on blocks within blocks too."""
    ttls: list[int] = []
    for block in tables(blocks):
        for inner in filter(None, map(block.get, HOLD_BLOCKS)):
            ttls += marker_ttls(array(inner) or [inner])
        if marker := block.get("cache_control"):
            ttls.append(ONE_HOUR if table(marker).get("ttl") == "1h" else FIVE_MINUTES)
    return tuple(ttls)


def marked(content: object, ttl: int) -> list[Any]:
    """The content with a marker on the last block that can carry one."""
    blocks = list(blocks_of(content))
    marker: Json = {"type": "ephemeral"} | ({"ttl": "1h"} if ttl == ONE_HOUR else {})
    for place in reversed(range(len(blocks))):
        block = table(blocks[place])
        if block and block.get("type") not in _UNMARKABLE and block.get("text") != "":
            blocks[place] = block | {"cache_control": block.get("cache_control") or marker}
            break
    return blocks
