"""A scripted reply, streamed as each provider would stream it."""

import json
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Call = tuple[str, Json | str]  # tool name, then JSON arguments or free-form input


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    step: int = 0  # goes into call ids, so the next request shows how far the job got
    tokens: int = 0  # input tokens to report


def anthropic_events(reply: Reply, model: str, uid: int) -> list[Json]:
    blocks: list[tuple[Json, list[Json]]] = []
    if reply.step:
        thought = {"type": "thinking_delta", "thinking": f"Thinking, step {reply.step}."}
        signature = {"type": "signature_delta", "signature": "bW9jaw=="}
        blocks.append(({"type": "thinking", "thinking": ""}, [thought, signature]))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": reply.text}]))
    for i, (name, args) in enumerate(reply.calls):
        use = {"type": "tool_use", "id": f"toolu_mock{reply.step}_{i}", "name": name, "input": {}}
        blocks.append((use, [{"type": "input_json_delta", "partial_json": json.dumps(args)}]))
    message: Json = {"id": f"msg_{uid}", "type": "message", "role": "assistant", "model": model}
    message |= {"content": [], "usage": {"input_tokens": reply.tokens, "output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": message}]
    for i, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": i, "content_block": block})
        events += [{"type": "content_block_delta", "index": i, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": i})
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}})
    return [*events, {"type": "message_stop"}]


def responses_events(reply: Reply, model: str, uid: int) -> list[Json]:
    items: list[Json] = []
    if reply.step:
        items.append({"type": "reasoning", "id": f"rs_{uid}", "summary": []})
        items[0]["encrypted_content"] = "bW9jaw=="
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        items.append({"type": "message", "id": f"msg_{uid}", "role": "assistant"})
        items[-1]["content"] = [part]
    for i, (name, args) in enumerate(reply.calls):
        call = {"call_id": f"call_mock{reply.step}_{i}", "name": name}
        if isinstance(args, str):
            items.append(call | {"type": "custom_tool_call", "input": args})
        else:
            items.append(call | {"type": "function_call", "arguments": json.dumps(args)})
    head = {"id": f"resp_{uid}", "model": model}
    events: list[Json] = [{"type": "response.created", "response": head}]
    for i, item in enumerate(items):
        for kind in ("response.output_item.added", "response.output_item.done"):
            events.append({"type": kind, "output_index": i, "item": item})
    usage = {"input_tokens": reply.tokens, "output_tokens": 20, "total_tokens": reply.tokens + 20}
    done = head | {"status": "completed", "output": items, "usage": usage}
    return [*events, {"type": "response.completed", "response": done}]


def gemini_events(reply: Reply, model: str, uid: int) -> list[Json]:
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    for i, (name, args) in enumerate(reply.calls):
        call = {"id": f"call_mock{reply.step}_{i}", "name": name, "args": args}
        parts.append({"functionCall": call, "thoughtSignature": "bW9jaw=="})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": reply.tokens, "totalTokenCount": reply.tokens + 20}
    return [{"candidates": [candidate], "usageMetadata": usage, "responseId": f"r{uid}"}]


def sse(events: list[Json]) -> str:
    names = (f"event: {e['type']}\n" if "type" in e else "" for e in events)
    return "".join(f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(names, events, strict=True))
