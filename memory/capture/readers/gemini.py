"""Gemini CLI: one JSON document, or JSON Lines in which a message is restated as it grows."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from killick_core.agents.speech import read_user_text
from killick_core.local.files import read_text
from killick_core.model.conversation import Json, Part, Text, ToolCall, Voice
from memory.capture.readers.base import Reader
from memory.capture.readers.blocks import arguments
from memory.capture.readers.places import Places
from memory.capture.readers.records import moment, records, string
from memory.capture.transcript import Transcript

_WORKSPACE = re.compile(r"<session_context>.*?Workspace Directories:\**\s+- ([^\n]+)", re.DOTALL)
_NOTICES = ("info", "warning", "error")
_ATTACHED = "--- Content from referenced files ---"


class GeminiReader(Reader):
    agent = "gemini"
    patterns = ("*/chats/session-*.json*",)
    names = ("*.json", "*.jsonl")

    def roots(self, places: Places) -> list[Path]:
        return [places.folder("GEMINI_CLI_HOME", places.home) / ".gemini" / "tmp"]

    def fill(self, transcript: Transcript) -> None:
        header: Json = {}
        messages: dict[str, Json] = {}
        transcript.blank = True
        for where, record in records(transcript):
            with transcript.record(where):
                is_header = "$set" in record or ("sessionId" in record and "startTime" in record)
                transcript.blank &= is_header and not any(
                    isinstance(value, list) and value for value in record.values()
                )
                _apply(record, header, messages)
        transcript.session = string(header.get("sessionId"))
        transcript.title = string(header.get("summary"))
        transcript.started = moment(header.get("startTime"))
        if header.get("kind") == "subagent":
            transcript.thread = transcript.session
        for number, message in enumerate(messages.values(), 1):
            with transcript.record(f"message {number}"):
                _message(transcript, message)
        if messages and all(m.get("type") in _NOTICES for m in messages.values()):
            transcript.blank = True
        transcript.directory = _directory(transcript, string(header.get("projectHash")))


def _apply(record: Json, header: Json, messages: dict[str, Json]) -> None:
    """`$patch` is passed over: it trims what the model is sent, not what was said."""
    if "$rewindTo" in record:
        while record["$rewindTo"] in messages:
            messages.popitem()
    elif "id" in record:
        messages[string(record["id"])] = record
    elif "$patch" not in record:
        header |= record.get("$set", record)
        for message in header.pop("messages", ()):
            messages[string(message.get("id")) or str(len(messages))] = message


def _message(transcript: Transcript, message: Json) -> None:
    at = moment(message.get("timestamp"))
    if message["type"] == "user":
        transcript.hear(at, _user_parts(message.get("displayContent") or message["content"]))
    elif message["type"] == "gemini":
        turn = transcript.reply(at)
        turn.model = string(message.get("model"))
        turn.parts += [Text(text) for text in _texts(message.get("content"))]
        thoughts = message.get("thoughts") or ()
        turn.thinking = "\n".join(string(thought.get("description")) for thought in thoughts)
        for call in message.get("toolCalls") or ():
            call_id, name = string(call.get("id")), string(call.get("name"))
            turn.parts.append(ToolCall(call_id, name, arguments(call.get("args"))))
    elif message["type"] not in _NOTICES:
        raise ValueError(f"a message of type {message['type']!r}")


def _user_parts(content: Any) -> Iterator[Part]:
    is_attached = False  # the files of an `@path` follow the prompt, in its part or their own
    for text in _texts(content):
        typed = "" if is_attached else text.partition(_ATTACHED)[0]
        if typed.strip():
            yield read_user_text(typed)
        if typed != text:
            is_attached = True
            yield Text(text[len(typed) :], Voice.PASTED)


def _texts(content: Any) -> Iterator[str]:
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            part = None if part.get("thought") else part.get("text")
        if text := string(part):
            yield text


def _directory(transcript: Transcript, project_hash: str) -> str:
    marker = transcript.source.path.parent.parent / ".project_root"
    if marker.is_file():
        return read_text(marker).strip()
    parts = [part for turn in transcript.turns for part in turn.parts]
    if parts and (found := _WORKSPACE.match(parts[0].text)):
        return found[1].strip()
    # Older versions keep only a hash of it, which some folder above a file they used may match.
    for part in parts:
        given = part.arguments if isinstance(part, ToolCall) else {}
        for value in given.values() if isinstance(given, dict) else ():
            if isinstance(value, str) and len(value) < 1024 and PurePath(value).is_absolute():
                for folder in map(str, (PurePath(value), *PurePath(value).parents)):
                    if hashlib.sha256(folder.encode()).hexdigest() == project_hash:
                        return folder
    return ""
