"""OpenAI Responses and Chat Completions, stateless, with automatic prompt caching."""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from benchmarks.replay.billing import Block, Usage
from benchmarks.replay.dialect import RejectedError
from benchmarks.replay.recording import Json, Recording, blocks_of, text_of


class OpenAiApi:
    default_model = "gpt-5.6"

    def headers(self, recording: Recording) -> dict[str, str]:
        return {"authorization": "Bearer replay"}

    def sign(self, reply: Json, prompt: list[Block]) -> Json:
        return reply


class ResponsesApi(OpenAiApi):
    path = "/v1/responses"

    def headers(self, recording: Recording) -> dict[str, str]:
        identity = dict.fromkeys(("session-id", "thread-id"), recording.session_id)
        return super().headers(recording) | identity | {"user-agent": "codex_exec/0.177.3"}

    def request(self, recording: Recording, history: list[Json], model: str) -> Json:
        tools = [{"type": "function"} | tool for tool in functions(recording)]
        notes = f"# AGENTS.md instructions for {recording.cwd}\n\n{recording.project_notes}"
        environment = f"<environment_context>\n  <cwd>{recording.cwd}</cwd>\n</environment_context>"
        return {
            "model": model,
            "input": [
                {"type": "additional_tools", "role": "developer", "tools": tools},
                said("developer", recording.system_prompt),
                said("user", notes, environment),
                *(item for message in history for item in items(message)),
            ],
            "prompt_cache_key": recording.session_id,
            "store": False,
            "stream": True,
        }

    def prompt(self, body: Json, headers: Mapping[str, str]) -> list[Block]:
        head = [Block("system", body.get("instructions", ""))]
        head += [Block("definition", text_of(tool)) for tool in body.get("tools", [])]
        rest: list[Block] = []
        open_calls: set[str] = set()
        successors: list[Json] = [*body["input"][1:], {}]
        for item, following in zip(body["input"], successors, strict=True):
            kind = item.get("type", "message")
            if kind == "additional_tools":
                head += [Block("definition", text_of(tool)) for tool in item["tools"]]
            elif item.get("role") == "developer" and not rest:
                head.append(Block("system", text_of(item["content"])))
            elif kind == "reasoning":
                if following.get("type", "message") == "message" and not is_reply(following):
                    raise RejectedError("'reasoning' provided without its required following item")
                text = base64.b64decode(item["encrypted_content"]).decode()
                rest.append(Block("assistant:thinking", text))
            elif kind == "function_call":
                open_calls.add(item["call_id"])
                rest.append(call_block(item))
            elif kind == "function_call_output":
                close(open_calls, item["call_id"])
                rest.append(Block("user:tool_result", text_of(item["output"])))
            else:
                rest.append(Block(f"{item['role']}:text", text_of(item["content"])))
        return cached_automatically(head, rest, open_calls)

    def events(self, reply: Json, usage: Usage, model: str) -> list[Json]:
        output = list(items(reply))
        response = {"id": "resp_replay", "object": "response", "model": model}
        counts = {
            "input_tokens": usage.input,
            "input_tokens_details": cache_details(usage),
            "output_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
        }
        final = response | {"status": "completed", "output": output, "usage": counts}
        return [
            {"type": "response.created", "response": response | {"status": "in_progress"}},
            *(
                {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
                for index, item in enumerate(output)
                for stage in ("added", "done")
            ),
            {"type": "response.completed", "response": final},
        ]

    def document(self, reply: Json, usage: Usage, model: str) -> Json:
        return dict(self.events(reply, usage, model)[-1]["response"])


class ChatApi(OpenAiApi):
    path = "/v1/chat/completions"

    def request(self, recording: Recording, history: list[Json], model: str) -> Json:
        environment = f"<env>\n  Working directory: {recording.cwd}\n</env>"
        parts = [recording.system_prompt, environment, recording.project_notes]
        system = {"role": "system", "content": "\n\n".join(parts)}
        return {
            "model": model,
            "messages": [system, *(m for message in history for m in chat_messages(message))],
            "tools": [{"type": "function", "function": tool} for tool in functions(recording)],
            "stream": True,
            "stream_options": {"include_usage": True},
        }

    def prompt(self, body: Json, headers: Mapping[str, str]) -> list[Block]:
        first, *messages = body["messages"]
        head = [Block("definition", text_of(tool)) for tool in body.get("tools", [])]
        head.append(Block(first["role"], text_of(first["content"])))
        rest: list[Block] = []
        open_calls: set[str] = set()
        for message in messages:
            if message["role"] == "tool":
                close(open_calls, message["tool_call_id"])
            elif open_calls:
                raise RejectedError("'tool_calls' must be followed by a tool message for each id")
            rest.append(Block(f"{message['role']}:text", text_of(message.get("content") or "")))
            for call in message.get("tool_calls", []):
                open_calls.add(call["id"])
                rest.append(call_block(call["function"]))
        return cached_automatically(head, rest, open_calls)

    def events(self, reply: Json, usage: Usage, model: str) -> list[Json]:
        [delta] = chat_messages(reply)
        for index, call in enumerate(delta.get("tool_calls", [])):
            call["index"] = index
        reason = "tool_calls" if "tool_calls" in delta else "stop"
        chunk = {"id": "chatcmpl-replay", "object": "chat.completion.chunk", "model": model}
        counts = {
            "prompt_tokens": usage.input,
            "prompt_tokens_details": cache_details(usage),
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
        }
        return [
            chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]},
            chunk | {"choices": [], "usage": counts},
        ]

    def document(self, reply: Json, usage: Usage, model: str) -> Json:
        first, last = self.events(reply, usage, model)
        [choice] = first["choices"]
        choice["message"] = choice.pop("delta")
        return last | {"object": "chat.completion", "choices": [choice]}


def functions(recording: Recording) -> Iterator[Json]:
    for name, text in recording.tools.items():
        yield {"name": name, "description": text, "parameters": {"type": "object"}}


def function(block: Json) -> Json:
    return {"name": block["name"], "arguments": json.dumps(block["input"])}


def said(role: str, *texts: str) -> Json:
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": t} for t in texts]}


def items(message: Json) -> Iterator[Json]:
    for block in message["content"]:
        if block["type"] == "text":
            yield said(message["role"], block["text"])
        elif block["type"] == "tool_use":
            yield {"type": "function_call", "call_id": block["id"]} | function(block)
        elif block["type"] == "tool_result":
            call_id, output = block["tool_use_id"], block["content"]
            yield {"type": "function_call_output", "call_id": call_id, "output": output}
        elif message["content"][-1]["type"] != "thinking":
            sealed = base64.b64encode(block["thinking"].encode()).decode()
            yield {"type": "reasoning", "summary": [], "encrypted_content": sealed}


def chat_messages(message: Json) -> Iterator[Json]:
    for block in blocks_of(message, "tool_result"):
        yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}
    text = text_of(blocks_of(message, "text"))
    calls = [
        {"id": block["id"], "type": "function", "function": function(block)}
        for block in blocks_of(message, "tool_use")
    ]
    if text or message["role"] == "assistant":
        yield {"role": message["role"], "content": text} | ({"tool_calls": calls} if calls else {})


def is_reply(item: Json) -> bool:
    return item.get("role") == "assistant"


def call_block(call: Json) -> Block:
    block = {"type": "tool_use", "name": call["name"], "input": json.loads(call["arguments"])}
    return Block("assistant:tool_use", text_of(block))


def close(open_calls: set[str], call_id: str) -> None:
    if call_id not in open_calls:
        raise RejectedError("No tool call found for function call output")
    open_calls.remove(call_id)


def cached_automatically(head: list[Block], rest: list[Block], open_calls: set[str]) -> list[Block]:
    if open_calls:
        raise RejectedError("No tool output found for function call")
    prompt = head + rest
    for index in (len(head) - 1, -1):
        prompt[index] = replace(prompt[index], breakpoint=True)
    return prompt


def cache_details(usage: Usage) -> Json:
    return {"cached_tokens": usage.read, "cache_write_tokens": usage.written}
