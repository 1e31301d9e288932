"""Anthropic's cache markers."""

from typing import Any

from killick.conversation import Json
from proxy.dialects.jsonish import array, table, tables

MAX_MARKERS = 4
FIVE_MINUTES, ONE_HOUR = 300, 3600
THINKING = ("thinking", "redacted_thinking")


def blocks_of(content: object) -> list[Any]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return array(content)


def marker_ttls(blocks: list[Any]) -> tuple[int, ...]:
    """The TTL of each marker in order, those inside tool results too."""
    nested = (inner for block in tables(blocks) for inner in (*tables(block.get("content")), block))
    markers = (block["cache_control"] for block in nested if block.get("cache_control"))
    return tuple(ONE_HOUR if table(m).get("ttl") == "1h" else FIVE_MINUTES for m in markers)


def marked(content: object, ttl: int) -> list[Any]:
    """The content with a marker on the last block that can carry one."""
    blocks = list(blocks_of(content))
    marker: Json = {"type": "ephemeral"} | ({"ttl": "1h"} if ttl == ONE_HOUR else {})
    for place in reversed(range(len(blocks))):
        block = table(blocks[place])
        if block and block.get("type") not in THINKING and block.get("text") != "":
            blocks[place] = block | {"cache_control": block.get("cache_control") or marker}
            break
    return blocks
