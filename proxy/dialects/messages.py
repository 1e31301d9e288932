"""Anthropic Messages."""

import secrets
from collections.abc import Iterable
from dataclasses import replace

from killick_core.jsonish import string, table, tables
from killick_core.model.conversation import Json, Part, Role, Text, Voice, flatten
from killick_core.model.reported_usage import anthropic_usage
from proxy.dialects.base import Dialect, Edit, Fields, Head, Item, Reply, unknown
from proxy.dialects.blocks import is_paused, read_parts, takes_text, without_lost_citations
from proxy.dialects.markers import THINKING, blocks_of, marker_ttls, may_be_claude, signs_prefix

_ROLES = {"assistant": Role.ASSISTANT, "system": Role.SYSTEM}
_BILLING_BLOCK = "x-anthropic-billing-header"  # it changes by the request, and is not cached
_NOT_DIRECTIVES = ("role", "content", "clear_at")
_ERROR_TYPES = {403: "permission_error", 404: "not_found_error", 413: "request_too_large"}


class Messages(Dialect):
    routes: tuple[str, ...] = ("/messages",)
    counting_routes: tuple[str, ...] = ("/messages/count_tokens",)
    history_field = "messages"
    head_fields: tuple[str, ...] = ("system", "tools")
    state_fields = ("thread",)
    takes_markers = True

    def read_head(self, fields: Fields) -> Head:
        system, tools = tables(blocks_of(fields("system"))), tables(fields("tools"))
        texts = [string(block.get("text")) for block in system]
        loaded = (tool for tool in tools if not tool.get("defer_loading"))
        return Head(
            tuple(text for text in texts if not text.startswith(_BILLING_BLOCK)),
            tuple(flatten({k: v for k, v in t.items() if k != "cache_control"}) for t in loaded),
            tuple(string(tool.get("name")) for tool in tools),
            marker_ttls([*tools, *system]),
            is_attested=any(text.startswith(_BILLING_BLOCK) and "cch=" in text for text in texts),
        )

    def read_item(self, item: Json, opening: bool) -> Item:
        role = _ROLES.get(string(item.get("role")), Role.USER)
        blocks = blocks_of(item.get("content"))
        thoughts = [block for block in blocks if _is_thinking(block)]
        parts = tuple(read_parts(role, [b for b in blocks if not _is_thinking(b)], opening))
        if role is Role.SYSTEM:
            parts = _with_directives(item, parts)
        return Item(
            role,
            parts,
            "\n".join(filter(None, (string(thought.get("thinking")) for thought in thoughts))),
            tuple(string(thought.get("signature") or thought.get("data")) for thought in thoughts),
            marker_ttls(blocks),
            is_paused=is_paused(blocks),
        )

    def wants_structure(self, fields: Fields) -> bool:
        schema = table(fields("output_config")).get("format") or fields("output_format")
        return bool(schema) or table(fields("tool_choice")).get("type") == "tool"

    def binds_thinking(self, fields: Fields) -> bool:
        # Older models check no prefix, and with a thinking budget they want a round's thinking.
        budgeted = table(fields("thinking")).get("type") == "enabled"
        return (signs_prefix if budgeted else may_be_claude)(string(fields("model")))

    def edit_item(self, item: Json, edit: Edit) -> Json | None:
        blocks, place = [], 0
        for block in blocks_of(item.get("content")):
            if _is_thinking(block):
                blocks += [block] if edit.thinking else []
                continue
            if place in edit.keep:
                text = edit.replaced.get(place)
                blocks.append(block if text is None else block | {"content": text})
            place += 1
        is_directive = item.get("role") == "system" and place in edit.keep
        return item | {"content": blocks} if blocks or is_directive else None

    def user_item(self, text: str) -> Json:
        return {"role": "user", "content": [_text(text)]}

    def append(self, item: Json, text: str) -> list[Json]:
        *blocks, last = blocks_of(item.get("content"))
        if takes_text(last):
            inner = last.get("content")
            is_blank = isinstance(inner, str) and inner.isspace()  # which no text block may be
            blocks.append(
                last | {"content": [*([] if is_blank else blocks_of(inner)), _text(text)]}
            )
        else:
            # The marker moves to the new end, so that the addition is cached with the rest.
            marker = {"cache_control": last.pop("cache_control")} if "cache_control" in last else {}
            blocks += [last, _text(text) | marker]
        return [item | {"content": blocks}]

    def tidy(self, items: list[Json], model: str) -> list[Json]:
        """Join neighbours of one role. A system message waits to sit between a user and a reply."""
        tidied: list[Json] = []
        waiting: list[Json] = []
        for item in without_lost_citations(items):
            role, last_role = item.get("role"), tidied[-1].get("role") if tidied else None
            if role == "system":
                waiting.append(item)
            elif role == last_role:
                content = blocks_of(tidied[-1].get("content")) + blocks_of(item.get("content"))
                tidied[-1] = tidied[-1] | {"content": content}
            elif role == "assistant":
                tidied += [*waiting, item]
                waiting = []
            else:
                tidied.append(item)
        return tidied + waiting

    def read_event(self, event: Json, reply: Reply) -> None:
        match event.get("type"):
            case "content_block_delta":
                _read_block(table(event.get("delta")), reply)
            case "content_block_start":
                _read_block(table(event.get("content_block")), reply)
            case "message_start":
                reply.counts |= table(table(event.get("message")).get("usage"))
            case "message_delta":
                # These are running totals, and they leave the split by TTL to `message_start`.
                reply.counts |= {k: v for k, v in table(event.get("usage")).items() if v}
                reply.failed |= _is_to_be_resent(table(event.get("delta")))
            case "message_stop":
                reply.finished = True
            case "error":
                reply.failed = True
            case _ if "content" in event:
                for block in tables(event["content"]):
                    _read_block(block, reply)
                reply.counts, reply.finished = table(event.get("usage")), True
                reply.failed |= _is_to_be_resent(event)

    usage = staticmethod(anthropic_usage)

    def answer(self, text: str, model: str) -> Json:
        return {
            "id": f"msg_killick{secrets.token_hex(8)}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [_text(text)],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def answer_events(self, text: str, model: str) -> Iterable[Json | str]:
        opened: Json = self.answer(text, model) | {"content": [], "stop_reason": None}
        delta = {"type": "text_delta", "text": text}
        stop = {"stop_reason": "end_turn", "stop_sequence": None}
        return [
            {"type": "message_start", "message": opened},
            {"type": "content_block_start", "index": 0, "content_block": _text("")},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 0}},
            {"type": "message_stop"},
        ]

    def error(self, status: int, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _is_thinking(block: object) -> bool:
    return table(block).get("type") in THINKING


def _with_directives(item: Json, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """A system message's other fields, such as its effort, count as one more part."""
    if item.get("clear_at") == "next_user_message":
        return tuple(replace(p, voice=Voice.NOTICE) if isinstance(p, Text) else p for p in parts)
    others = {key: value for key, value in item.items() if value and key not in _NOT_DIRECTIVES}
    return (*parts, unknown(others | {"type": "directive"})) if others else parts


def _is_to_be_resent(ending: Json) -> bool:
    """A refusal's credit token is good only for the same body, so its retry must keep the plan."""
    return bool(table(ending.get("stop_details")).get("fallback_credit_token"))


def _read_block(block: Json, reply: Reply) -> None:
    reply.served |= string(block.get("type")).endswith(("_tool_result", "compaction"))
    if text := string(block.get("text")):
        reply.texts.append(text)
    elif signature := string(block.get("signature") or block.get("data")):
        reply.signatures.append(signature)
    elif block.get("type") == "tool_use":
        reply.call_ids.append(string(block.get("id")))
