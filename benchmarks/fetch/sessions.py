"""Four agents' transcripts, as the sessions that the replay benchmark plays.

A session is JSON with `cwd` and `messages`. The messages have Anthropic's shape, with content as a
list of blocks, and each has `at`, its time in seconds. It may also give `harness_tokens`, the size
of its standing context, and `hour_cache`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, groupby
from typing import Any, NamedTuple

from benchmarks.replay.billing import TARIFFS
from benchmarks.replay.tokens import count

Json = dict[str, Any]

_TOKEN_SCALE = TARIFFS["claude-opus-5"].token_scale
_INPUT_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_BASH_FENCE = re.compile(r"```bash\s*\n(.*?)\n```", re.DOTALL)


class Part(NamedTuple):
    role: str
    at: float
    block: Json


def claude_code(transcript: str) -> Json:
    """The whole history, without the summaries of the agent's own compactions."""
    # One reply's records share an id, and the results of its first calls come between them.
    by_message = defaultdict[str, list[Json]](list)
    for record in _claude_messages(transcript):
        if not record.get("isCompactSummary"):
            by_message[record["message"].get("id") or record["uuid"]].append(record)
    records = list(chain.from_iterable(by_message.values()))
    parts = (
        Part(record["type"], _time(record), block)
        for record in records
        for block in _claude_blocks(record["message"]["content"])
    )
    return _session(records[0]["cwd"], parts)


def as_billed(transcript: str) -> Json:
    """A Claude Code session with the standing size and cache lifetime that its usage shows."""
    session = claude_code(transcript)
    usages = [u for r in _claude_messages(transcript) if (u := r["message"].get("usage"))]
    first_input = sum(usages[0].get(name, 0) for name in _INPUT_USAGE)
    first_prompt = sum(count(block["text"]) for block in session["messages"][0]["content"])
    writes = [usage.get("cache_creation", {}) for usage in usages]
    hour, minutes = (
        sum(each.get(f"ephemeral_{lifetime}_input_tokens", 0) for each in writes)
        for lifetime in ("1h", "5m")
    )
    harness = round(first_input / _TOKEN_SCALE) - first_prompt
    return session | {"harness_tokens": harness, "hour_cache": hour > minutes}


def distinct_claude_code(checkpoints: Iterable[str]) -> dict[str, str]:
    """The longest transcript of each session that got a reply, by id, oldest first."""
    found: dict[str, tuple[float, str]] = {}
    for text in checkpoints:
        records = list(_claude_messages(text))
        if any(record["type"] == "assistant" for record in records):
            session_id = records[-1]["sessionId"]
            if session_id not in found or len(text) > len(found[session_id][1]):
                started = next(_time(r) for r in _records(text) if "timestamp" in r)
                found[session_id] = started, text
    return {key: text for key, (_, text) in sorted(found.items(), key=lambda item: item[1][0])}


def codex(transcript: str) -> Json:
    records = list(_records(transcript))
    parts = (
        Part(role, _time(record), block)
        for record in records
        if record["type"] == "response_item"
        for role, block in _codex_blocks(record["payload"])
    )
    return _session(records[0]["payload"]["cwd"], parts)


def pi(transcript: str) -> Json:
    records = list(_records(transcript))
    parts = (
        Part(role, _time(record), block)
        for record in records
        if record["type"] == "message"
        for role, block in _pi_blocks(record["message"])
    )
    return _session(records[0]["cwd"], parts)


def mini_swe_agent(trajectory: str) -> Json:
    """Its commands are fenced in its replies, and their output comes back as the user's text."""
    messages = [m for m in json.loads(trajectory)["messages"] if m["role"] != "system"]
    times = [m.get("extra", {}).get("response", {}).get("created") for m in messages]
    parts, at, call_id = [], next(filter(None, times)), ""
    for number, (message, time) in enumerate(zip(messages, times, strict=True)):
        role, text, at = message["role"], _text_of(message["content"]), time or at
        commands = _BASH_FENCE.findall(text) if role == "assistant" else []
        if len(commands) == 1:
            call_id = f"toolu_{number:04}"
            thought = _text(_BASH_FENCE.sub("", text).strip())
            blocks = [thought, _call(call_id, "bash", {"command": commands[0]})]
        else:
            blocks, call_id = [_result(call_id, text) if call_id else _text(text)], ""
        parts += [Part(role, at, block) for block in blocks]
    return _session("/testbed", parts)


READERS = {"claude-code": claude_code, "codex": codex, "pi": pi, "mini-swe-agent": mini_swe_agent}


def _session(cwd: str, parts: Iterable[Part]) -> Json:
    """Messages that a provider accepts: roles alternate, and each call has its result next."""
    said = [part for part in parts if part.block["type"] != "text" or part.block["text"].strip()]
    turns = [list(turn) for _, turn in groupby(said, key=lambda part: part.role)]
    kept = []
    for before, turn, after in zip([[], *turns], turns, [*turns[1:], []], strict=False):
        calls = {part.block.get("id") for part in before}
        results = {part.block.get("tool_use_id") for part in after}
        kept += [part for part in turn if _is_paired(part.block, calls, results)]
    start = next(index for index, part in enumerate(kept) if part.role == "user")
    end = max(index for index, part in enumerate(kept) if part.role == "assistant")
    messages = []
    for role, group in groupby(kept[start : end + 1], key=lambda part: part.role):
        turn = list(group)
        content = sorted((part.block for part in turn), key=lambda b: b["type"] != "tool_result")
        at = round(max(part.at for part in turn) - kept[start].at, 1)
        messages.append({"role": role, "content": content, "at": at})
    return {"cwd": cwd, "messages": messages}


def _is_paired(block: Json, calls: set[str | None], results: set[str | None]) -> bool:
    if block["type"] == "tool_use":
        return block["id"] in results
    return block["type"] != "tool_result" or block["tool_use_id"] in calls


def _claude_messages(transcript: str) -> Iterator[Json]:
    for record in _records(transcript):
        is_main = record.get("type") in ("user", "assistant") and not record.get("isSidechain")
        if is_main and "sessionId" in record and record["message"].get("model") != "<synthetic>":
            yield record


def _claude_blocks(content: str | list[Json]) -> Iterator[Json]:
    for block in [_text(content)] if isinstance(content, str) else content:
        match block["type"]:
            case "text":
                yield _text(block["text"])
            case "thinking":
                yield _thinking(block["thinking"])
            case "tool_use":
                yield _call(block["id"], block["name"], block["input"])
            case "tool_result":
                yield _result(block["tool_use_id"], block.get("content"), block.get("is_error"))


def _codex_blocks(item: Json) -> Iterator[tuple[str, Json]]:
    match item["type"]:
        case "message" if item["role"] in ("user", "assistant"):
            yield from ((item["role"], _text(part.get("text", ""))) for part in item["content"])
        case "reasoning":
            yield "assistant", _thinking(_text_of(item["summary"]))
        case "function_call":
            yield "assistant", _call(item["call_id"], item["name"], json.loads(item["arguments"]))
        case "custom_tool_call":
            yield "assistant", _call(item["call_id"], item["name"], {"input": item["input"]})
        case "function_call_output" | "custom_tool_call_output":
            yield "user", _result(item["call_id"], item["output"])


def _pi_blocks(message: Json) -> Iterator[tuple[str, Json]]:
    if message["role"] == "toolResult":
        yield "user", _result(message["toolCallId"], message["content"], message.get("isError"))
        return
    for block in message["content"]:
        match block["type"]:
            case "text":
                yield message["role"], _text(block["text"])
            case "thinking":
                yield "assistant", _thinking(block["thinking"])
            case "toolCall":
                yield "assistant", _call(block["id"], block["name"], block["arguments"])


def _records(transcript: str) -> Iterator[Json]:
    """Skips lines that are no JSON object, as where a checkpoint's redaction broke one."""
    for line in transcript.split("\n"):
        with suppress(ValueError):
            if isinstance(record := json.loads(line), dict):
                yield record


def _time(record: Json) -> float:
    return datetime.fromisoformat(record["timestamp"]).timestamp()


def _text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _thinking(text: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": ""}  # the replay signs it afresh


def _call(call_id: str, name: str, arguments: Json) -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def _result(call_id: str, output: str | list[Json] | None, failed: bool | None = None) -> Json:
    block = {"type": "tool_result", "tool_use_id": call_id, "content": _text_of(output)}
    return block | {"is_error": True} if failed else block
