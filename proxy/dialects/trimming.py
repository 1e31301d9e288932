"""A request with its standing context trimmed as a plan says."""

import copy
import json
from dataclasses import replace
from functools import partial
from typing import Any

from killick_core import jsonish
from killick_core.memo import Memo
from killick_core.model.conversation import Json
from killick_core.model.plan import Standing, reference
from killick_core.model.standing import opening_of, trimmed_text
from proxy.dialects.definitions import TOOL_FIELDS, Definition, map_tools
from proxy.dialects.document import Document

_TEXT_KEYS = ("content", "parts", "text")

_TRIMMED = Memo[bytes](2)


def trimmed(document: Document, standing: Standing | None) -> Document:
    """A copy for rendering: its bytes are trimmed, and its conversation is still the agent's."""
    if standing is None:
        return document
    _TRIMMED.age()
    result, opening = copy.copy(document), len(opening_of(document.conversation))
    result.raw_fields = document.raw_fields | {
        name: _trimmed(raw, standing, is_tools=name in TOOL_FIELDS)
        for name in document.dialect.head_fields
        if (raw := document.raw_fields.get(name))
    }
    result.raw_items, result.turns = list(document.raw_items), list(document.turns)
    for at in range(document.starts[opening]):
        result.raw_items[at] = _trimmed(document.raw_items[at], standing, is_tools=False)
    for at, turn in enumerate(document.turns[:opening]):  # what is rendered is kept by this key
        result.turns[at] = replace(turn, key=hash((turn.key, standing.digest)))
    return result


def _trimmed(raw: bytes, standing: Standing, *, is_tools: bool) -> bytes:
    key = (hash(raw), len(raw), standing.digest)
    if (known := _TRIMMED.get(key)) is not None:
        return known
    value = json.loads(raw)
    edited = _with_tools(value, standing) if is_tools else _with_texts(value, standing)
    result = raw if edited == value else jsonish.write(edited)
    return _TRIMMED.put(key, result, len(result))


def _with_texts(value: Any, standing: Standing) -> Any:
    if isinstance(value, str):
        return trimmed_text(value, standing.trims)
    if isinstance(value, list):
        return [_with_texts(each, standing) for each in value]
    if not isinstance(value, dict):
        return value
    if "tools" in value:  # an item that offers them
        return value | {"tools": _with_tools(value["tools"], standing)}
    return value | {key: _with_texts(value[key], standing) for key in _TEXT_KEYS if key in value}


def _with_tools(tools: Any, standing: Standing) -> Any:
    short = {trim.ref: trim.text for trim in standing.trims if not trim.start}
    return map_tools(tools, partial(_tool, short, standing))


def _tool(short: dict[str, str], standing: Standing, definition: Definition) -> Json:
    tool = definition.fields
    if text := short.get(reference(definition.text)):
        tool = json.loads(text)
        tool |= {} if tool.get("defer_loading") else definition.markers  # or it would be refused
    if isinstance(tool.get("description"), str):  # it may list skills or sub-agents
        tool = tool | {"description": trimmed_text(tool["description"], standing.trims)}
    return tool
