"""A scripted reply, streamed as each provider would stream it."""

import json
from dataclasses import dataclass, field
from typing import Any

from tests.support.apis import APIS

Json = dict[str, Any]
Call = tuple[str, Json | str]  # tool name, then JSON arguments or free-form input

SEALED = "bW9jaw=="


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    step: int = 0  # goes into call ids, so the next request shows how far the job got
    cached: float = 0  # the share of the request that was read from the cache


def anthropic_events(reply: Reply, request: Json, uid: int) -> list[Json]:
    blocks: list[tuple[Json, list[Json]]] = []
    if reply.step:
        signed = APIS["messages"].reply(request, "", [], uid)[0]["content"][0]
        thought = {"type": "thinking_delta", "thinking": signed["thinking"]}
        bound = "sonnet-4" not in request["model"]  # older models check no prefix
        seal = {"type": "signature_delta", "signature": signed["signature"] if bound else SEALED}
        blocks.append(({"type": "thinking", "thinking": ""}, [thought, seal]))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": reply.text}]))
    for i, (name, args) in enumerate(reply.calls):
        use = {"type": "tool_use", "id": f"toolu_mock{reply.step}_{i}", "name": name, "input": {}}
        blocks.append((use, [{"type": "input_json_delta", "partial_json": json.dumps(args)}]))
    cached = int(_tokens(request) * reply.cached)
    usage = {"input_tokens": _tokens(request) - cached, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": cached}
    message: Json = {"id": f"msg_{uid}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": request["model"], "usage": usage}
    events: list[Json] = [{"type": "message_start", "message": message}]
    for i, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": i, "content_block": block})
        events += [{"type": "content_block_delta", "index": i, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": i})
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}})
    return [*events, {"type": "message_stop"}]


def responses_events(reply: Reply, request: Json, uid: int) -> list[Json]:
    items: list[Json] = []
    if reply.step:
        sealed = {"summary": [], "encrypted_content": SEALED}
        items.append({"type": "reasoning", "id": f"rs_{uid}"} | sealed)
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append(
            {"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": content}
        )
    for i, (name, args) in enumerate(reply.calls):
        call = {"id": f"fc_{uid}_{i}", "call_id": f"call_mock{reply.step}_{i}", "name": name}
        if isinstance(args, str):
            items.append(call | {"type": "custom_tool_call", "input": args})
        else:
            items.append(call | {"type": "function_call", "arguments": json.dumps(args)})
    if request["input"][-1].get("type") == "compaction_trigger":
        items = [{"type": "compaction", "encrypted_content": SEALED}]
    events = list(APIS["responses"].events(items, _tokens(request)))
    events[-1]["response"]["usage"] |= {
        "input_tokens_details": {"cached_tokens": int(_tokens(request) * reply.cached)},
        "output_tokens_details": {"reasoning_tokens": 5 * bool(reply.step)},
    }
    return events


def chat_events(reply: Reply, request: Json, uid: int) -> list[Json]:
    said = [{"role": "assistant", "content": reply.text}]
    return list(APIS["chat"].events(said, _tokens(request)))


def gemini_events(reply: Reply, request: Json, uid: int) -> list[Json]:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    for i, (name, args) in enumerate(reply.calls):
        call = {"id": f"call_mock{reply.step}_{i}", "name": name, "args": args}
        parts.append({"functionCall": call} | ({} if i else {"thoughtSignature": SEALED}))
    events = list(APIS["gemini"].events([{"role": "model", "parts": parts}], _tokens(request)))
    usage = events[-1]["usageMetadata"]
    usage["thoughtsTokenCount"] = 5 * bool(reply.step)
    usage["totalTokenCount"] = sum(usage.values())
    usage["cachedContentTokenCount"] = int(_tokens(request) * reply.cached)
    return events


def _tokens(request: Json) -> int:
    return len(json.dumps(request)) // 4


EVENTS = {
    "messages": anthropic_events,
    "responses": responses_events,
    "chat": chat_events,
    "gemini": gemini_events,
}
