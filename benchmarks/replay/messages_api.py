"""Anthropic Messages, with thinking signatures bound to the conversation before them."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby, pairwise

from benchmarks.replay.billing import Block, Usage
from benchmarks.replay.dialect import RejectedError
from benchmarks.replay.recording import Json, Recording, blocks_of, text_of

BINDING_BETA = "thinking-binding-controls-2026-08-01"
MAX_BREAKPOINTS = 4


class MessagesApi:
    path = "/v1/messages"
    default_model = "claude-opus-5"

    def __init__(self, hour_cache: bool = False) -> None:
        self.hour_cache = hour_cache

    def headers(self, recording: Recording) -> dict[str, str]:
        login = {
            "authorization": "Bearer sk-ant-oat01-replay",
            "anthropic-beta": "oauth-2025-04-20",
        }
        return {
            **(login if recording.hour_cache else {"x-api-key": "replay"}),
            "anthropic-version": "2023-06-01",
            "user-agent": "claude-cli/2.1.358 (external, cli)",
            "x-claude-code-session-id": recording.session_id,
        }

    def request(self, recording: Recording, history: list[Json], model: str) -> Json:
        lifetime = {"ttl": "1h"} if self.hour_cache or recording.hour_cache else {}
        mark = {"cache_control": {"type": "ephemeral", **lifetime}}
        messages = [{"role": m["role"], "content": m["content"]} for m in history]
        notes = f"<system-reminder>\n{recording.project_notes}\n</system-reminder>"
        messages[0]["content"] = [*as_blocks(notes), *messages[0]["content"]]
        environment = f"# Environment\n - Primary working directory: {recording.cwd}\n"
        messages.insert(1, {"role": "system", "content": environment})
        *earlier, last = as_blocks(messages[-1]["content"])
        messages[-1]["content"] = [*earlier, last | mark]
        return {
            "model": model,
            "messages": messages,
            "system": [{"type": "text", "text": recording.system_prompt} | mark],
            "tools": [
                {"name": name, "description": text, "input_schema": {"type": "object"}}
                for name, text in recording.tools.items()
            ],
            "metadata": {"user_id": json.dumps({"session_id": recording.session_id})},
            "max_tokens": 32000,
            "thinking": {"type": "adaptive"},
            "stream": True,
        }

    def prompt(self, body: Json, headers: Mapping[str, str]) -> list[Block]:
        turns = merged(body["messages"])
        check_roles(turns)
        check_pairing(turns)
        binding = body.get("thinking", {}).get("block_binding", {})
        if binding and BINDING_BETA not in headers.get("anthropic-beta", ""):
            raise RejectedError("thinking.block_binding: Extra inputs are not permitted")

        prompt = [flat("definition", tool) for tool in body.get("tools", [])]
        prompt += [flat("system", block) for block in as_blocks(body.get("system", []))]
        bond = Bond(prompt)
        for turn in turns:
            for block in turn["content"]:
                if block["type"] != "thinking" or bond.accepts(block):
                    prompt.append(flat(turn["role"], block))
                    bond.add(prompt[-1])
                elif binding.get("prefix_mismatch_behavior") != "drop_block":
                    raise RejectedError(
                        "Invalid `signature` in `thinking` block. "
                        "The block is bound to a different conversation."
                    )
        if "cache_control" in body:
            hourly = body["cache_control"].get("ttl") == "1h"
            prompt[-1] = replace(prompt[-1], breakpoint=True, for_an_hour=hourly)
        if sum(block.breakpoint for block in prompt) > MAX_BREAKPOINTS:
            raise RejectedError("A maximum of 4 blocks with cache_control may be provided.")
        lifetimes = [block.for_an_hour for block in prompt if block.breakpoint]
        if lifetimes != sorted(lifetimes, reverse=True):
            raise RejectedError("a ttl='1h' cache_control block must not come after a ttl='5m' one")
        return prompt

    def sign(self, reply: Json, prompt: list[Block]) -> Json:
        bond, content = Bond(prompt), []
        for block in reply["content"]:
            if block["type"] == "thinking":
                block = block | {"signature": bond.signature(block)}
            bond.add(flat("assistant", block))
            content.append(block)
        return reply | {"content": content}

    def events(self, reply: Json, usage: Usage, model: str) -> list[Json]:
        counts = {
            "input_tokens": usage.fresh,
            "cache_creation_input_tokens": usage.written,
            "cache_read_input_tokens": usage.read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.written - usage.written_for_an_hour,
                "ephemeral_1h_input_tokens": usage.written_for_an_hour,
            },
            "output_tokens": 1,
        }
        start = {"id": "msg_replay", "type": "message", "role": "assistant", "content": []}
        events = [{"type": "message_start", "message": start | {"model": model, "usage": counts}}]
        for index, block in enumerate(reply["content"]):
            empty, deltas = streamed(block)
            at: Json = {"index": index}
            events.append({"type": "content_block_start", "content_block": empty} | at)
            events += [{"type": "content_block_delta", "delta": delta} | at for delta in deltas]
            events.append({"type": "content_block_stop"} | at)
        stop = {"stop_reason": "tool_use" if blocks_of(reply, "tool_use") else "end_turn"}
        end = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": usage.output}}
        return [*events, end, {"type": "message_stop"}]

    def document(self, reply: Json, usage: Usage, model: str) -> Json:
        start, *_, end, _ = self.events(reply, usage, model)
        counts = start["message"]["usage"] | end["usage"]
        return {**start["message"], **end["delta"], "content": reply["content"], "usage": counts}


class Bond:
    """A signature covers its own text and all earlier content, and names the thinking before it.

    So the oldest or newest thinking may be left out, but none from the middle.
    """

    def __init__(self, prompt: list[Block]) -> None:
        self.content, self.last_thought = b"", ""
        for block in prompt:
            self.add(block)

    def add(self, block: Block) -> None:
        if block.kind.endswith(":thinking"):
            self.last_thought = self.content.hex()[:16]
        else:
            self.content = block.extend(self.content)

    def signature(self, thought: Json) -> str:
        return f"{self.seal(thought)}.{self.last_thought}"

    def accepts(self, thought: Json) -> bool:
        seal, _, last_thought = thought["signature"].partition(".")
        return seal == self.seal(thought) and self.last_thought in ("", last_thought)

    def seal(self, thought: Json) -> str:
        return flat("assistant", thought).extend(self.content).hex()


def flat(role: str, block: Json) -> Block:
    text = text_of(block)
    if block.get("type") == "text" and not text.strip():
        raise RejectedError("text content blocks must contain non-whitespace text")
    if block.get("type") == "thinking" and "cache_control" in block:
        raise RejectedError("thinking.cache_control: Extra inputs are not permitted")
    marker = block.get("cache_control") or {}
    return Block(f"{role}:{block.get('type')}", text, bool(marker), marker.get("ttl") == "1h")


def as_blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def merged(messages: list[Json]) -> list[Json]:
    if not messages or not all(m["content"] or m["role"] == "system" for m in messages):
        raise RejectedError("all messages must have non-empty content")
    return [
        {"role": role, "content": [b for message in run for b in as_blocks(message["content"])]}
        for role, run in groupby(messages, key=lambda message: message["role"])
    ]


def check_roles(turns: list[Json]) -> None:
    if turns[0]["role"] != "user" or turns[-1]["role"] == "assistant":
        raise RejectedError("the conversation must start with a user turn and await a reply")
    roles = list(pairwise(turn["role"] for turn in turns))
    if ("assistant", "system") in roles or ("system", "user") in roles:
        raise RejectedError("a system message must follow a user turn and precede a reply")


def check_pairing(turns: list[Json]) -> None:
    ids = [block["id"] for turn in turns for block in blocks_of(turn, "tool_use")]
    if len(ids) != len(set(ids)):
        raise RejectedError("`tool_use` ids must be unique")
    open_calls: list[str] = []
    for turn in turns:
        results = [block["tool_use_id"] for block in blocks_of(turn, "tool_result")]
        leading = [block.get("tool_use_id") for block in turn["content"][: len(results)]]
        if sorted(results) != sorted(open_calls) or leading != results:
            raise RejectedError("each `tool_use` needs its `tool_result` first in the next message")
        open_calls = [block["id"] for block in blocks_of(turn, "tool_use")]


def streamed(block: Json) -> tuple[Json, list[Json]]:
    if block["type"] == "text":
        return block | {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
    if block["type"] == "tool_use":
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        return block | {"input": {}}, [delta]
    return {"type": "thinking", "thinking": "", "signature": ""}, [
        {"type": "thinking_delta", "thinking": block["thinking"]},
        {"type": "signature_delta", "signature": block["signature"]},
    ]
