"""A Claude Code transcript, as the requests that it once was."""

import gzip
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_DIRECTORY = re.compile(r'"cwd":"([^"]+)"')
_NOT_A_PERSON = re.compile(
    r"\s*(<(teammate-message|task-notification|local-command|bash-std|bash-input|system-reminder)"
    r"|\[Request interrupted|<command-name>|<ide_\w+>[^<]*</ide_\w+>\s*$)"
)


@dataclass(frozen=True)
class Request:
    session: str
    at: float
    history: list[Json]  # shared with later requests, until the agent compacts itself
    length: int  # of this request's part of it
    uuids: list[str]  # of the records that are new in it
    prompt: str  # empty unless a person typed it
    reply: list[Json]


@dataclass
class Recording:
    name: str
    transcript: str
    requests: list[Request] = field(default_factory=list)
    ended: float = 0.0


def read_recording(path: Path, folder: Path, *, tool_rounds: bool) -> Recording:
    """As if the session had run in `folder`."""
    text = gzip.decompress(path.read_bytes()).decode()
    root = next(_DIRECTORY.finditer(text))[1]
    lines = (_DIRECTORY.sub(f'"cwd":"{root}"', line, count=1) for line in text.split("\n"))
    recording = Recording(path.name.split(".")[0], "\n".join(lines).replace(root, str(folder)))
    history: list[Json] = []
    unanswered: list[tuple[Json, list[Json]]] = []
    for record, blocks in _messages(recording.transcript):
        role = record["type"]
        if record.get("isCompactSummary"):
            history = []
        if role == "user":
            at = datetime.fromisoformat(record["timestamp"]).timestamp()
            recording.ended = max(recording.ended, at)
            unanswered.append((record, blocks))
        elif not history:
            continue
        elif history[-1]["role"] == "user":
            if tool_rounds or any(b["type"] == "text" for _, said in unanswered for b in said):
                recording.requests.append(_request(recording, history, unanswered, blocks))
            unanswered = []
        if history and history[-1]["role"] == role:
            history[-1]["content"] += blocks
        else:
            history.append({"role": role, "content": blocks})
    return recording


def _request(
    recording: Recording, history: list[Json], new: list[tuple[Json, list[Json]]], reply: list[Json]
) -> Request:
    own = (r for r, _ in new if not r.get("isMeta") and not r.get("isCompactSummary"))
    texts = (block.get("text") for record in own for block in _blocks(record))
    prompt = "\n".join(text for text in texts if text and not _NOT_A_PERSON.match(text))
    uuids = [record["uuid"] for record, _ in new]
    return Request(recording.name, recording.ended, history, len(history), uuids, prompt, reply)


def _messages(transcript: str) -> Iterator[tuple[Json, list[Json]]]:
    for line in transcript.split("\n"):
        with suppress(ValueError):
            record = json.loads(line)
            is_main = record.get("type") in ("user", "assistant") and not record.get("isSidechain")
            is_real = is_main and record["message"].get("model") != "<synthetic>"
            if is_real and (blocks := list(_blocks(record))):
                yield record, blocks


def _blocks(record: Json) -> Iterator[Json]:
    content = record["message"]["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match block.get("type"):
            case "text" if block["text"].strip():
                yield {"type": "text", "text": block["text"]}
            case "tool_use":
                yield {key: block[key] for key in ("type", "id", "name", "input")}
            case "tool_result":
                output = block.get("content") or ""
                if not isinstance(output, str):
                    output = "\n".join(part.get("text", "") for part in output)
                yield {
                    "type": "tool_result",
                    "tool_use_id": block["tool_use_id"],
                    "content": output,
                    "is_error": bool(block.get("is_error")),
                }
