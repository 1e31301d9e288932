"""OpenAI Responses."""

import secrets
import time
from collections.abc import Iterable

from killick_core.agents.speech import carries_instructions
from killick_core.jsonish import arguments, array, string, table, tables
from killick_core.model.conversation import (
    Json,
    Opaque,
    Part,
    Role,
    Text,
    ToolCall,
    ToolResult,
    Voice,
    flatten,
)
from killick_core.model.reported_usage import openai_counts
from proxy.dialects.base import Edit, Fields, Head, Item, Reply, kept_blocks, unknown
from proxy.dialects.openai import (
    CACHE_FIELDS,
    ROLES,
    OpenAiDialect,
    cache_ttl,
    content_list,
    read_content,
    read_output,
    tool_names,
    with_text,
)

_METADATA = "internal_chat_message_metadata_passthrough"  # Codex's labels, one for each part
_PER_PART = ("content_item_kinds", "content_item_metadata")
_TEXT_OUTPUTS = tuple(
    f"{tool}_call_output" for tool in ("function", "custom_tool", "local_shell", "apply_patch")
)
_TASK = "Message Type: NEW_TASK"  # all that a Codex sub-agent is told of its job
# What the server itself adds to a reply, and whether later replies may depend on it.
_SERVED = {
    "clock_call": False,
    "clock_call_output": False,
    "current_time_reminder": False,
    "reasoning_deadline": True,
    "program": True,
    "program_output": True,
}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class Responses(OpenAiDialect):
    routes = ("/responses", "/responses/compact")
    counting_routes = ("/responses/input_tokens",)
    history_field = "input"
    head_fields = ("instructions", "tools", *CACHE_FIELDS)
    state_fields = ("previous_response_id", "conversation")

    def read_head(self, fields: Fields) -> Head:
        tools = tables(fields("tools"))
        system = (string(fields("instructions")),)
        return Head(
            system, tuple(map(flatten, tools)), tool_names(tools), cache_ttl=cache_ttl(fields)
        )

    def read_item(self, item: Json, opening: bool) -> Item:
        kind = _kind(item)
        if kind == "message":
            role = ROLES.get(string(item.get("role")), Role.USER)
            return Item(role, _labelled(item, read_content(role, item.get("content"), opening)))
        if kind == "reasoning":
            sealed = string(item.get("encrypted_content") or item.get("id"))
            return Item(Role.ASSISTANT, signatures=(sealed,))
        if kind == "additional_tools":
            return Item(Role.SYSTEM, (unknown(item),), tool_names=tool_names(item.get("tools")))
        if kind == "item_reference":
            return Item(Role.ASSISTANT, (unknown(item),), is_reference=True)
        if _call_id(item) and item.get("execution") != "server" and kind not in _SERVED:
            if kind.endswith("_output"):
                return Item(Role.USER, (_read_result(item),))
            if kind.endswith("_call"):
                return Item(Role.ASSISTANT, (_read_call(item),), is_paused=_is_nested(item))
        return _read_other(kind, item)

    def wants_structure(self, fields: Fields) -> bool:
        shaped = table(table(fields("text")).get("format")).get("type", "text") != "text"
        return shaped or table(fields("tool_choice")).get("type") in ("function", "custom")

    def stores_replies(self, fields: Fields) -> bool:
        return fields("store") is True or fields("background") is True

    def edit_item(self, item: Json, edit: Edit) -> Json | None:
        kind = _kind(item)
        if kind == "reasoning":
            return item if edit.thinking else None
        if not edit.keep:
            return None
        if kind == "message":
            item = _with_parts(item, edit)
        elif 0 in edit.replaced:
            item = _with_output(item, edit.replaced[0])
        if edit.thinking or kind not in ("message", "function_call", "custom_tool_call"):
            return item
        # An id would make the provider look for the reasoning that was left out.
        return {key: value for key, value in item.items() if key != "id"}

    def user_item(self, text: str) -> Json:
        content = [{"type": "input_text", "text": text}]
        return {"type": "message", "role": "user", "content": content}

    def append(self, item: Json, text: str) -> list[Json]:
        if _kind(item) in _TEXT_OUTPUTS:
            return [item | {"output": with_text(item.get("output"), text, "input_text")}]
        if _kind(item) == "shell_call_output" and (runs := tables(item.get("output"))):
            printed = with_text(runs[-1].get("stdout"), text, "")
            return [item | {"output": [*runs[:-1], runs[-1] | {"stdout": printed}]}]
        if _kind(item) == "message" and _METADATA not in item:
            content = content_list(item.get("content"), "input_text")
            return [item | {"content": with_text(content, text, "input_text")}]
        return [item, self.user_item(text)]

    def read_event(self, event: Json, reply: Reply) -> None:
        kind = event.get("type")
        if kind == "response.output_item.done":
            _read_output_item(table(event.get("item")), reply)
        elif kind == "error":
            reply.failed = True
        elif kind in _ENDINGS or kind is None:
            response = table(event.get("response", event))
            reply.counts, reply.finished = openai_counts(response), True
            reply.failed |= kind == "response.failed" or bool(response.get("error"))
            if not (reply.texts or reply.call_ids):
                for item in tables(response.get("output")):
                    _read_output_item(item, reply)

    def answer(self, text: str, model: str) -> Json:
        name = f"killick{secrets.token_hex(8)}"
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"id": f"msg_{name}", "type": "message", "role": "assistant"}
        usage = {
            "input_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 0,
        }
        return {
            "id": f"resp_{name}",
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "status": "completed",
            "output": [message | {"status": "completed", "content": content}],
            "parallel_tool_calls": False,
            "tool_choice": "auto",
            "tools": [],
            "usage": usage,
        }

    def answer_events(self, text: str, model: str) -> Iterable[Json | str]:
        response = self.answer(text, model)
        [item] = response["output"]
        [part] = item["content"]
        opened: Json = {"status": "in_progress"}
        at = {"output_index": 0, "item_id": item["id"], "content_index": 0}
        events: list[tuple[str, Json]] = [
            ("created", {"response": response | opened | {"output": [], "usage": None}}),
            ("output_item.added", {"output_index": 0, "item": item | opened | {"content": []}}),
            ("content_part.added", at | {"part": part | {"text": ""}}),
            ("output_text.delta", at | {"delta": text, "logprobs": []}),
            ("output_text.done", at | {"text": text, "logprobs": []}),
            ("content_part.done", at | {"part": part}),
            ("output_item.done", {"output_index": 0, "item": item}),
            ("completed", {"response": response}),
        ]
        return [
            {"type": f"response.{name}", "sequence_number": number, **event}
            for number, (name, event) in enumerate(events)
        ]


def _kind(item: Json) -> str:
    return string(item.get("type")) or ("message" if "role" in item else "item_reference")


def _labelled(item: Json, parts: list[Part]) -> tuple[Part, ...]:
    """Codex says which parts the user wrote. The others are context that it added."""
    kinds = array(table(item.get(_METADATA)).get("content_item_kinds"))
    if len(kinds) != len(parts):
        return tuple(parts)
    return tuple(
        Text(part.text, Voice.STANDING)
        if isinstance(part, Text) and part.typed and "." in kind and not kind.startswith("user.")
        else part
        for part, kind in zip(parts, map(string, kinds), strict=True)
    )


def _with_parts(item: Json, edit: Edit) -> Json:
    content = item.get("content")
    if not isinstance(content, list) or len(edit.keep) == len(content):
        return item
    item = item | {"content": kept_blocks(content, edit)}
    if labels := table(item.get(_METADATA)):
        lists = {key: kept_blocks(array(labels[key]), edit) for key in _PER_PART if key in labels}
        item[_METADATA] = labels | lists
    return item


def _with_output(item: Json, text: str) -> Json:
    """A screenshot has no place for text, and stays."""
    if _kind(item) == "shell_call_output" and (runs := tables(item.get("output"))):
        return item | {"output": [runs[-1] | {"stdout": text, "stderr": ""}]}
    return item | {"output": text} if _kind(item) in _TEXT_OUTPUTS else item


def _call_id(item: Json) -> str:
    by_own_id = _kind(item) == "local_shell_call_output"
    return str(item.get("call_id") or (by_own_id and item.get("id")) or "")


def _is_nested(item: Json) -> bool:
    """A call made by the server's program belongs to a run that spans several replies."""
    return string(table(item.get("caller")).get("type")) not in ("", "direct")


def _read_call(item: Json) -> ToolCall:
    given = next(filter(None, map(item.get, ("arguments", "action", "actions", "operation"))), None)
    given = {"actions": given} if isinstance(given, list) else given
    name = string(item.get("name")) or _kind(item).removesuffix("_call")
    given = arguments(given) or string(item.get("input"))
    return ToolCall(_call_id(item), name, given, standing=_is_nested(item))


def _read_result(item: Json) -> ToolResult:
    loads_tools = "tools" in item
    text, images = read_output(flatten(item["tools"]) if loads_tools else item.get("output"))
    failed = item.get("status") == "failed"
    standing = loads_tools or carries_instructions(text)
    return ToolResult(_call_id(item), text, failed, images, standing)


def _read_other(kind: str, item: Json) -> Item:
    if kind == "image_generation_call":
        return Item(Role.ASSISTANT, (Opaque(kind, images=(string(item.get("result")),)),))
    if kind in ("agent_message", "function_call_output"):  # the latter with no call: an event
        is_task = any(string(p.get("text")).startswith(_TASK) for p in tables(item.get("content")))
        return Item(Role.USER, (unknown(item, standing=is_task),))
    if kind in _SERVED:
        return Item(Role.ASSISTANT, (unknown(item, standing=_SERVED[kind]),))
    if kind.endswith(("_call", "_output", "_request", "_list_tools")):  # the server's own tools
        passing = kind.endswith(("_call", "_call_output")) and not kind.startswith("tool_search")
        lasting = not passing or bool(item.get("approval_request_id"))
        return Item(Role.ASSISTANT, (unknown(item, standing=lasting),))
    return Item(Role.USER, (unknown(item),))


def _read_output_item(item: Json, reply: Reply) -> None:
    if item.get("type") == "reasoning":
        reply.signatures.append(string(item.get("encrypted_content") or item.get("id")))
    elif "call_id" in item:
        reply.call_ids.append(str(item["call_id"]))
    elif item.get("type") == "message":
        reply.texts += [string(part.get("text")) for part in tables(item.get("content"))]
    else:
        reply.served |= string(item.get("type")).endswith("_call")
