"""OpenAI Chat Completions."""

import re
import secrets
import time
from collections.abc import Iterable

from killick_core.agents.speech import carries_instructions
from killick_core.jsonish import arguments, array, string, table, tables
from killick_core.model.conversation import Json, Role, ToolCall, ToolResult, flatten
from killick_core.model.reported_usage import openai_counts
from proxy.dialects.base import Edit, Fields, Head, Item, Reply, kept_blocks
from proxy.dialects.markers import marker_ttls, signs_prefix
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

# OpenAI has none of these. Servers that imitate it return reasoning in them, and want it back.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
_SIGNED = ("extra_content", "provider_specific_fields")  # where a call holds Gemini's signature
_MISTRAL = re.compile(r"stral\b", re.IGNORECASE)  # Devstral and Codestral too
_RESULT_ROLES = ("tool", "function")


class Chat(OpenAiDialect):
    routes = ("/chat/completions",)
    history_field = "messages"
    head_fields = ("tools", "functions", *CACHE_FIELDS)

    def read_head(self, fields: Fields) -> Head:
        tools = tables(fields("tools")) + tables(fields("functions"))
        return Head((), tuple(map(flatten, tools)), tool_names(tools), cache_ttl=cache_ttl(fields))

    def read_item(self, item: Json, opening: bool) -> Item:
        markers = marker_ttls(array(item.get("content")))  # gateways pass these to Anthropic
        if item.get("role") in _RESULT_ROLES:
            text, images = read_output(item.get("content"))
            call_id, standing = string(item.get("tool_call_id")), carries_instructions(text)
            result = ToolResult(call_id, text, images=images, standing=standing)
            return Item(Role.USER, (result,), markers=markers)
        role = ROLES.get(string(item.get("role")), Role.USER)
        parts = (*read_content(role, item.get("content"), opening), *map(_read_call, _calls(item)))
        thought = next((flatten(item[key]) for key in _REASONING_FIELDS if item.get(key)), "")
        signed = thought or any(call.get(key) for call in tables(_calls(item)) for key in _SIGNED)
        return Item(role, parts, thought, ("",) if signed else (), markers)

    def wants_structure(self, fields: Fields) -> bool:
        shaped = table(fields("response_format")).get("type", "text") != "text"
        return shaped or table(fields("tool_choice")).get("type") in ("function", "custom")

    def binds_thinking(self, fields: Fields) -> bool:
        """A gateway hands Claude's signed thinking on, and it is checked as in its own API."""
        return signs_prefix(string(fields("model")))

    def edit_item(self, item: Json, edit: Edit) -> Json | None:
        if item.get("role") in _RESULT_ROLES:
            text = edit.replaced.get(0, item.get("content"))
            return item | {"content": text} if edit.keep else None
        if not edit.keep:
            return None
        said = content_list(item.get("content"), "text")
        calls = [call for place, call in enumerate(_calls(item), len(said)) if place in edit.keep]
        dropped: tuple[str, ...] = () if edit.thinking else _REASONING_FIELDS
        dropped += () if calls else ("tool_calls", "function_call")
        edited = {key: value for key, value in item.items() if key not in dropped}
        if len(kept := kept_blocks(said, edit)) < len(said):
            edited["content"] = kept or None
        return edited | {"tool_calls": calls} if edited.get("tool_calls") else edited

    def user_item(self, text: str) -> Json:
        return {"role": "user", "content": text}

    def append(self, item: Json, text: str) -> list[Json]:
        return [item | {"content": with_text(item.get("content"), text, "text")}]

    def tidy(self, items: list[Json], model: str) -> list[Json]:
        """Join neighbouring user messages, which some models' chat templates refuse."""
        tidied: list[Json] = []
        for item in items:
            last = tidied[-1] if tidied else {}
            roles = last.get("role"), item.get("role")
            if roles == ("user", "user") and last.get("name") == item.get("name"):
                tidied[-1] = last | {"content": _joined(last.get("content"), item.get("content"))}
                continue
            if roles == ("tool", "user") and _MISTRAL.search(model):  # which refuses that order
                tidied.append({"role": "assistant", "content": "[Killick left out this reply.]"})
            tidied.append(item)
        return tidied

    def read_event(self, event: Json, reply: Reply) -> None:
        reply.counts = openai_counts(event) or reply.counts
        reply.failed |= bool(event.get("error"))
        for choice in tables(event.get("choices")):
            if choice.get("index"):
                continue
            said = table(choice.get("delta") or choice.get("message"))
            reply.texts.append(string(said.get("content")))
            ids = (string(call.get("id")) for call in tables(said.get("tool_calls")))
            reply.call_ids += filter(None, ids)
            reply.finished |= bool(choice.get("finish_reason"))

    def answer(self, text: str, model: str) -> Json:
        message = {"role": "assistant", "content": text}
        return {
            "id": f"chatcmpl-killick{secrets.token_hex(8)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def answer_events(self, text: str, model: str) -> Iterable[Json | str]:
        chunk = self.answer(text, model) | {"object": "chat.completion.chunk"}
        said = {"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": None}
        ended = {"index": 0, "delta": {}, "finish_reason": "stop"}
        return [chunk | {"choices": [said], "usage": None}, chunk | {"choices": [ended]}, "[DONE]"]


def _joined(first: object, second: object) -> object:
    if isinstance(second, str):
        return with_text(first, second, "text")
    return content_list(first, "text") + array(second)


def _calls(item: Json) -> list[object]:
    legacy = [{"function": item["function_call"]}] if item.get("function_call") else []
    return array(item.get("tool_calls")) or [*legacy]


def _read_call(call: object) -> ToolCall:
    function = table(table(call).get("function") or table(call).get("custom"))
    given = arguments(function.get("arguments", function.get("input")))
    return ToolCall(string(table(call).get("id")), string(function.get("name")), given)
