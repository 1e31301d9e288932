"""Each API as an agent writes it and as a strict provider reads it, apart from Killick's code."""

import hashlib
import json
from dataclasses import dataclass
from itertools import groupby, pairwise

NOTES = "Project rule: keep every module under 300 lines."
SYSTEM = "You are a careful coding agent."
TOOLS = ("Read", "Edit", "Write", "Bash")


class RejectedError(Exception):
    """The real API would answer 400."""


@dataclass
class Tool:
    """A call that the model makes, and what the agent answers."""

    name: str
    arguments: dict
    result: str = "ok"
    is_error: bool = False
    id: str = ""


def require(condition, message):
    if not condition:
        raise RejectedError(message)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def without_markers(value):
    if isinstance(value, dict):
        return {k: without_markers(v) for k, v in value.items() if k != "cache_control"}
    return [without_markers(item) for item in value] if isinstance(value, list) else value


class Messages:
    """As Claude Code sends it. Thinking is signed against everything before it."""

    path, history, model = "/v1/messages", "messages", "claude-opus-5"
    session_header = "x-claude-code-session-id"

    def request(self, items, cwd, model, stream):
        first, *rest = json.loads(json.dumps(items))
        notes = {"type": "text", "text": f"<system-reminder>\n{NOTES}\n</system-reminder>"}
        first["content"] = [notes, *blocks(first["content"])]
        place = f"# Environment\n - Primary working directory: {cwd}" if cwd else "# Environment"
        messages = [first, {"role": "system", "content": place}, *rest]
        marker = {"cache_control": {"type": "ephemeral"}}
        messages[-1]["content"] = blocks(messages[-1]["content"])
        messages[-1]["content"][-1] |= marker
        return {
            "model": model,
            "max_tokens": 1000,
            "system": [{"type": "text", "text": SYSTEM} | marker],
            "tools": [{"name": name, "input_schema": {"type": "object"}} for name in TOOLS],
            "messages": messages,
            "stream": stream,
        }

    def prompt(self, text):
        return [{"role": "user", "content": text}]

    def results(self, tools):
        content = [
            {"type": "tool_result", "tool_use_id": t.id, "content": t.result}
            | ({"is_error": True} if t.is_error else {})
            for t in tools
        ]
        return [{"role": "user", "content": content}]

    def sequence(self, body):
        """What the model reads, in order and without formatting."""
        return [
            (message["role"], without_markers(block))
            for message in body["messages"]
            for block in blocks(message.get("content", []))
        ]

    def check(self, body):
        messages = body["messages"]
        require(all(m.get("content") or m["role"] == "system" for m in messages), "empty content")
        turns = [
            (role, [block for message in run for block in blocks(message.get("content", []))])
            for role, run in groupby(messages, lambda message: message["role"])
        ]
        roles = [role for role, _ in turns]
        require(roles[0] == "user", "the first message must be the user's")
        misplaced = {("assistant", "system"), ("system", "user")} & set(pairwise(roles))
        require(not misplaced, "a system message must follow a user turn and precede a reply")
        waiting = []
        for _, content in turns:
            answered = [b["tool_use_id"] for b in content if b["type"] == "tool_result"]
            leading = [b.get("tool_use_id") for b in content[: len(answered)]]
            require(sorted(answered) == sorted(waiting) and leading == answered, "tool pairing")
            waiting = [b["id"] for b in content if b["type"] == "tool_use"]
        require(json.dumps(body).count('"cache_control"') <= 4, "more than 4 cache markers")
        head = [*body.get("tools", []), *blocks(body.get("system", []))]
        marked = [*head, *(block for _, content in turns for block in content), body]
        hours = [b["cache_control"].get("ttl") == "1h" for b in marked if "cache_control" in b]
        require(hours == sorted(hours, reverse=True), "one-hour markers must come first")
        prefix = hashlib.sha256()
        for role, block in self.sequence(body):
            require(block.get("text", "x").strip(), "text blocks must not be blank")
            if block["type"] == "thinking" and block["signature"].startswith("bound:"):
                valid = block["signature"].split(":")[1] == prefix.hexdigest()
                require(valid, "Invalid `signature` in `thinking` block.")
            self._absorb(prefix, role, block)

    def reply(self, body, text, tools, serial):
        prefix = hashlib.sha256()
        for role, block in self.sequence(body):
            self._absorb(prefix, role, block)
        signature = f"bound:{prefix.hexdigest()}:{serial}"
        content = [{"type": "thinking", "thinking": "Let me see.", "signature": signature}]
        content += [{"type": "text", "text": text}] if text else []
        content += [
            {"type": "tool_use", "id": t.id, "name": t.name, "input": t.arguments} for t in tools
        ]
        return [{"role": "assistant", "content": content}]

    def document(self, items, tokens):
        usage = {"input_tokens": tokens, "output_tokens": 20}
        fields = {"id": "msg_1", "type": "message", "model": self.model, "stop_reason": "end_turn"}
        return items[0] | fields | {"usage": usage}

    def events(self, items, tokens):
        yield {"type": "message_start", "message": self.document(items, tokens) | {"content": []}}
        for index, block in enumerate(items[0]["content"]):
            opened, delta = block, None
            if block["type"] == "text":
                opened, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            elif block["type"] == "thinking":
                opened = block | {"signature": ""}
                delta = {"type": "signature_delta", "signature": block["signature"]}
            else:
                opened = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield {"type": "content_block_start", "index": index, "content_block": opened}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": "end_turn"}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}
        yield {"type": "message_stop"}

    def _absorb(self, prefix, role, block):
        if block["type"] not in ("thinking", "redacted_thinking"):
            prefix.update(json.dumps([role, block], sort_keys=True).encode())


class Responses:
    """As Codex sends it. Reasoning needs its successor, and a call's id needs its reasoning."""

    path, history, model = "/v1/responses", "input", "gpt-5.6"
    session_header = "session-id"

    def request(self, items, cwd, model, stream):
        tools = [{"type": "function", "name": name, "parameters": {}} for name in TOOLS]
        context = [f"# AGENTS.md instructions for the project\n\n{NOTES}"]
        context += [f"<environment_context>\n  <cwd>{cwd}</cwd>\n</environment_context>"] * bool(
            cwd
        )
        head = [{"type": "additional_tools", "role": "developer", "tools": tools}]
        head += [self._said("developer", SYSTEM), self._said("user", *context)]
        return {"model": model, "input": head + items, "store": False, "stream": stream}

    def prompt(self, text):
        return [self._said("user", text)]

    def results(self, tools):
        return [
            {"type": "function_call_output", "call_id": t.id, "output": t.result} for t in tools
        ]

    def sequence(self, body):
        return body["input"]

    def check(self, body):
        if isinstance(body["input"], str) or "previous_response_id" in body:
            return
        waiting, reasons = set(), set()
        for item, following in pairwise([*body["input"], {}]):
            if item.get("type") == "reasoning":
                reasons.add(item["id"].removeprefix("rs_"))
                followed = following.get("id", "").split("_")[1:2] == [item["id"][3:]]
                require(followed, "reasoning provided without its required following item")
            elif item.get("type") == "function_call":
                paired = "id" not in item or item["id"].split("_")[1] in reasons
                require(paired, "function_call provided without its required reasoning item")
                waiting.add(item["call_id"])
            elif item.get("type") == "function_call_output":
                require(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
        require(not waiting, "No tool output found for function call")

    def reply(self, body, text, tools, serial):
        sealed = {"summary": [], "encrypted_content": f"sealed{serial}"}
        items = [{"type": "reasoning", "id": f"rs_{serial}"} | sealed]
        items += [self._said("assistant", text) | {"id": f"msg_{serial}"}] if text else []
        return items + [
            {"type": "function_call", "id": f"fc_{serial}_{n}", "call_id": t.id, "name": t.name}
            | {"arguments": json.dumps(t.arguments)}
            for n, t in enumerate(tools)
        ]

    def document(self, items, tokens):
        usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
        fields = {"id": "resp_1", "object": "response", "model": self.model, "status": "completed"}
        return fields | {"output": items, "usage": usage}

    def events(self, items, tokens):
        response = self.document(items, tokens)
        yield {"type": "response.created", "response": response | {"output": [], "usage": None}}
        for index, item in enumerate(items):
            yield {"type": "response.output_item.added", "output_index": index, "item": item}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": "response.completed", "response": response}

    def _said(self, role, *texts):
        kind = "output_text" if role == "assistant" else "input_text"
        content = [{"type": kind, "text": text} for text in texts]
        return {"type": "message", "role": role, "content": content}


class Chat:
    """As an SDK program sends it, with no session id unless it is given one."""

    path, history, model = "/v1/chat/completions", "messages", "gpt-5.6"
    session_header = "x-session-id"

    def request(self, items, cwd, model, stream):
        place = f"<env>\n  Working directory: {cwd}\n</env>" if cwd else ""
        return {
            "model": model,
            "messages": [{"role": "system", "content": f"{SYSTEM}\n{place}\n{NOTES}"}, *items],
            "tools": [{"type": "function", "function": {"name": name}} for name in TOOLS],
            "stream": stream,
        }

    def prompt(self, text):
        return [{"role": "user", "content": text}]

    def results(self, tools):
        return [{"role": "tool", "tool_call_id": t.id, "content": t.result} for t in tools]

    def sequence(self, body):
        return body["messages"]

    def check(self, body):
        waiting = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool message answers no call")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "tool_calls must be followed by a tool message for each id")
                require(message.get("content") or message.get("tool_calls"), "an empty message")
                waiting = {call["id"] for call in message.get("tool_calls") or []}
        require(not waiting, "tool_calls must be followed by a tool message for each id")

    def reply(self, body, text, tools, serial):
        functions = [{"name": t.name, "arguments": json.dumps(t.arguments)} for t in tools]
        calls = [
            {"id": tool.id, "type": "function", "function": function}
            for tool, function in zip(tools, functions, strict=True)
        ]
        return [{"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})]

    def document(self, items, tokens):
        usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
        choice = {"index": 0, "message": items[0], "finish_reason": "stop"}
        fields = {"id": "chatcmpl-1", "object": "chat.completion", "model": self.model}
        return fields | {"choices": [choice], "usage": usage}

    def events(self, items, tokens):
        chunk = self.document(items, tokens) | {"object": "chat.completion.chunk"}
        calls = [c | {"index": n} for n, c in enumerate(items[0].get("tool_calls", []))]
        delta = items[0] | ({"tool_calls": calls} if calls else {})
        choice = {"index": 0, "delta": delta, "finish_reason": "stop"}
        yield chunk | {"choices": [choice], "usage": None}
        yield chunk | {"choices": []}
        yield "[DONE]"


class Gemini:
    """As Gemini CLI sends it. A step's first call carries its signature."""

    path, history, model = "/v1beta/models/{model}:{method}", "contents", "gemini-3.1-pro-preview"
    session_header = "x-session-id"

    def request(self, items, cwd, model, stream):
        place = f"- **Workspace Directories:**\n  - {cwd}\n" if cwd else ""
        context = {"text": f"<session_context>\n{place}{NOTES}\n</session_context>"}
        first, *rest = items
        return {
            "contents": [first | {"parts": [context, *first["parts"]]}, *rest],
            "systemInstruction": {"parts": [{"text": SYSTEM}]},
            "tools": [{"functionDeclarations": [{"name": name} for name in TOOLS]}],
        }

    def prompt(self, text):
        return [{"role": "user", "parts": [{"text": text}]}]

    def results(self, tools):
        parts = [
            {
                "id": t.id,
                "name": t.name,
                "response": {"error" if t.is_error else "output": t.result},
            }
            for t in tools
        ]
        return [{"role": "user", "parts": [{"functionResponse": part} for part in parts]}]

    def sequence(self, body):
        return [(item["role"], part) for item in body["contents"] for part in item["parts"]]

    def check(self, body):
        contents, waiting = body["contents"], []
        require(contents[0].get("role", "user") == "user", "the first turn must be the user's")
        for before, content in pairwise([{}, *contents]):
            parts = content["parts"]
            answered = [p["functionResponse"].get("id") for p in parts if "functionResponse" in p]
            require(parts and answered == waiting, "function responses must match the calls")
            require(not answered or len(answered) == len(parts), "text beside function responses")
            calls = [part for part in parts if "functionCall" in part]
            waiting = [call["functionCall"].get("id") for call in calls]
            require(not calls or before.get("role") == "user", "a call must follow a user turn")
            require(not calls or "thoughtSignature" in calls[0], "missing a `thought_signature`")
            for part in parts:
                if part.get("thoughtSignature", "").startswith("TEXT"):
                    intact = part["thoughtSignature"] == self._sign(part["text"])
                    require(intact, "the thought signature is not valid")

    def reply(self, body, text, tools, serial):
        thought = f"Thought number {serial}."
        parts = [{"text": thought, "thought": True, "thoughtSignature": self._sign(thought)}]
        parts += [{"text": text}] if text else []
        for n, tool in enumerate(tools):
            call = {"functionCall": {"id": tool.id, "name": tool.name, "args": tool.arguments}}
            parts.append(call | ({} if n else {"thoughtSignature": f"step{serial:04}"}))
        return [{"role": "model", "parts": parts}]

    def document(self, items, tokens):
        usage = {"promptTokenCount": tokens, "candidatesTokenCount": 20}
        return {
            "candidates": [{"content": items[0], "finishReason": "STOP"}],
            "usageMetadata": usage,
        }

    def events(self, items, tokens):
        yield self.document(items, tokens)

    def _sign(self, text):
        return "TEXT" + hashlib.sha256(text.encode()).hexdigest()


APIS = {"messages": Messages(), "responses": Responses(), "chat": Chat(), "gemini": Gemini()}
