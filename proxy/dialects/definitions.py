"""Tool definitions. The dialects nest them differently, and describe them in the same way."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from killick_core import jsonish
from killick_core.jsonish import string
from killick_core.model.conversation import Json

TOOL_FIELDS = ("tools", "functions")
CHOICE_FIELDS = ("tool_choice", "function_call", "toolConfig", "tool_config")
SCHEMA_KEYS = ("input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema")
MARKER_KEYS = ("cache_control", "prompt_cache_breakpoint")  # agents move these between requests
_GROUP_KEYS = ("tools", "functionDeclarations", "function_declarations")
_WRAPPER_KEYS = ("function", "custom")


@dataclass(frozen=True)
class Definition:
    fields: Json
    namespace: str = ""

    @property
    def name(self) -> str:
        """As `Preamble.tool_names` has it."""
        own = string(self.fields.get("name") or self.fields.get("type") or next(iter(self.fields)))
        return f"{self.namespace.rstrip('_')}__{own}" if self.namespace else own

    @property
    def markers(self) -> Json:
        return {key: self.fields[key] for key in MARKER_KEYS if key in self.fields}

    @cached_property
    def unmarked(self) -> Json:
        return {key: value for key, value in self.fields.items() if key not in MARKER_KEYS}

    @cached_property
    def text(self) -> str:
        """Stored plans find a tool by this, so it can never change."""
        return jsonish.write(json.loads(json.dumps(self.unmarked, sort_keys=True))).decode()


def map_tools(tools: Any, change: Callable[[Definition], Json], namespace: str = "") -> Any:
    """A list of tools with each definition changed. What the agent defers is passed over."""
    if isinstance(tools, list):
        return [map_tools(tool, change, namespace) for tool in tools]
    if not isinstance(tools, dict) or not tools or tools.get("defer_loading"):
        return tools
    for key in (*_GROUP_KEYS, *_WRAPPER_KEYS):
        if isinstance(tools.get(key), list | dict):
            inner = string(tools.get("name")) if key in _GROUP_KEYS else namespace
            return tools | {key: map_tools(tools[key], change, inner)}
    return change(Definition(tools, namespace))


def definitions_in(tools: Any) -> list[Definition]:
    found: list[Definition] = []

    def note(definition: Definition) -> Json:
        found.append(definition)
        return definition.fields

    map_tools(tools, note)
    return found
