"""Codex: JSON Lines of Responses items, among events that repeat them."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from killick_core import jsonish
from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import (
    Json,
    Opaque,
    Part,
    Role,
    Text,
    ToolCall,
    ToolResult,
    Voice,
)
from killick_core.model.reported_usage import openai_usage
from killick_core.model.usage import Usage
from memory.capture.readers.base import Reader
from memory.capture.readers.blocks import IMAGE, arguments
from memory.capture.readers.places import Places
from memory.capture.readers.records import moment, read_log, string
from memory.capture.transcript import Record, Transcript

BOOKKEEPING = ("session_meta", "turn_context", "world_state", "event_msg")
_CWD = re.compile(r"\A<environment_context>.*?<cwd>([^<]+)</cwd>", re.DOTALL)


class CodexReader(Reader):
    agent = "codex"
    patterns = ("**/rollout-*.jsonl*",)
    names = ("*.jsonl", "*.jsonl.zst")  # it compresses old sessions

    def roots(self, places: Places) -> list[Path]:
        home = places.folder("CODEX_HOME", places.home / ".codex")
        return [home / "sessions", home / "archived_sessions"]

    def fill(self, transcript: Transcript) -> None:
        read_log(transcript, _Reading(transcript).take, BOOKKEEPING)


class _Reading:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.model = ""
        self.total: object = None
        self.awaiting_usage: Record | None = None
        self.early_usage: Usage | None = None  # older versions note it before the reply

    def take(self, record: Json) -> None:
        at = moment(record.get("timestamp"))
        payload = record.get("payload", record)  # the first versions had no envelope
        match record.get("type"):
            case "session_meta" | None if "id" in payload and "role" not in payload:
                self._identify(payload)
            case "turn_context":
                self.model = string(payload.get("model"))
            case "event_msg":
                if payload.get("type") == "token_count" and payload.get("info"):
                    self._note_usage(payload["info"])
                elif payload.get("type") == "thread_rolled_back":
                    self._roll_back(payload["num_turns"])
            case "compacted":
                self._restart(payload, at)
            case kind if kind == "response_item" or payload is record:
                self._item(payload, at)

    def _roll_back(self, count: int) -> None:
        turns = enumerate(self.transcript.turns)
        prompts = [at for at, turn in turns if turn.role is Role.USER and turn.words]
        if count > 0 and prompts:
            self.transcript.rewind(prompts[-count:][0])

    def _identify(self, meta: Json) -> None:
        transcript = self.transcript
        if transcript.session:
            return  # a fork repeats its parent's
        thread = string(meta["id"])
        transcript.session = string(meta.get("session_id")) or thread
        match meta.get("source"):
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                transcript.session = string(meta.get("session_id")) or parent
                transcript.thread = thread
            case {"subagent": _}:
                transcript.thread = thread
        if meta.get("thread_source") in ("subagent", "thread_title"):
            transcript.thread = thread
        transcript.directory = string(meta.get("cwd"))
        git = meta.get("git") or {}
        transcript.branch = string(git.get("branch"))
        transcript.remote = string(git.get("repository_url"))
        transcript.started = moment(meta.get("timestamp"))

    def _item(self, item: Json, at: float) -> None:
        kind, call_id = string(item.get("type", "message")), string(item.get("call_id"))
        if kind == "message" and "role" in item:
            self._message(item, at)
        elif kind == "reasoning":
            self._reply(at).thinking += _text(item.get("summary"))
        elif kind.endswith("_call") and call_id:
            name = string(item.get("name")) or kind.removesuffix("_call")
            self._reply(at).parts.append(ToolCall(call_id, name, _arguments(item)))
        elif kind.endswith("_call_output"):
            self.transcript.hear(at, [ToolResult(call_id, _text(item.get("output")))])
        elif kind == "compaction":
            self.transcript.hear(at, [Opaque(kind, standing=True)])

    def _message(self, item: Json, at: float) -> None:
        if item["role"] == "assistant":
            self._reply(at).parts.append(Text(_text(item["content"])))
        elif item["role"] == "user":
            self.transcript.hear(at, _user_parts(item))
            self.awaiting_usage = None
            if not self.transcript.directory and (found := _CWD.match(_text(item["content"]))):
                self.transcript.directory = found[1]
        else:
            self.transcript.hear(at, [Text(_text(item["content"]), Voice.STANDING)], Role.SYSTEM)

    def _reply(self, at: float) -> Record:
        turn = self.transcript.reply(at, continues=True)
        turn.model = self.model
        if turn.usage is None:
            turn.usage, self.early_usage = self.early_usage, None
        self.awaiting_usage = None if turn.usage else turn
        return turn

    def _note_usage(self, info: Json) -> None:
        total, last = info.get("total_token_usage"), info.get("last_token_usage")
        if not last or (total and total == self.total):
            return  # an update of the rate limits repeats the last count
        self.total = total
        usage = openai_usage(last)
        if self.awaiting_usage:
            self.awaiting_usage.usage, self.awaiting_usage = usage, None
        elif usage.input:
            self.early_usage = usage

    def _restart(self, payload: Json, at: float) -> None:
        turns = self.transcript.turns
        self.transcript.hear(at, ()).restarts = True
        start = len(turns)
        for item in payload.get("replacement_history") or ():
            self._item(item, at)
        if len(turns) == start:
            self.transcript.hear(at, [Text(string(payload.get("message")), Voice.SUMMARY)])
        for turn in turns[start:]:
            turn.copied = True
        self.awaiting_usage = self.early_usage = None  # that count was the compaction's own


def _user_parts(item: Json) -> Iterator[Part]:
    content = item["content"]
    content = content if isinstance(content, list) else [{"text": content}]
    labels = item.get("internal_chat_message_metadata_passthrough") or {}
    kinds = chain(labels.get("content_item_kinds") or (), repeat("unknown"))
    for part, kind in zip(content, kinds, strict=False):
        if "text" not in part:
            yield Opaque(string(part["type"]), images=IMAGE)
            continue
        text = read_user_text(string(part["text"]))
        is_injected = kind != "unknown" and not kind.startswith("user.")
        yield Text(text.text, Voice.STANDING) if text.typed and is_injected else text


def _arguments(item: Json) -> Json | str:
    given = item.get("arguments", item.get("input", item.get("action")))
    is_json = isinstance(given, str) and "arguments" in item
    return jsonish.arguments(given) if is_json else arguments(given)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(string(part.get("text")) for part in content)
    return string(content.get("content") if isinstance(content, dict) else content)
