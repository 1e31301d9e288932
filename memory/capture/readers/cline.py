"""Cline: a JSON file of Anthropic messages, with its times and directory in files beside it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from killick_core.agents.speech import read_user_text
from killick_core.jsonish import table, tables
from killick_core.model.conversation import Json, Part, Text, ToolCall, Voice
from memory.capture.readers.base import Reader
from memory.capture.readers.blocks import add_reply, user_parts
from memory.capture.readers.places import Places
from memory.capture.readers.records import document, moment, side_document, string
from memory.capture.transcript import Transcript

EXTENSION = "saoudrizwan.claude-dev"
TASK_FILE = "api_conversation_history.json"

_TYPED = re.compile(
    r"<(task|feedback|answer|user_message|user_input)\b[^<>]*>((?:(?!<\1\b).)*?)</\1>", re.DOTALL
)
_RESULT = re.compile(r"\A\[(\w++).*\] Result:")
_ASKS_THE_USER = ("attempt_completion", "ask_followup_question", "plan_mode_respond")
_FEEDBACK = re.compile(r"The user (denied this operation|provided|has provided)[^<]*<feedback>")
_DIRECTORY = re.compile(r"Current Working Directory \((.{1,1000})\) Files|Working Directory: (.+)")
# The extension has the model write its thinking and its tool calls as XML inside the reply.
_MARKUP = re.compile(r"^<(thinking|[a-z]+(?:_[a-z]+)+)>(.*?)(?:</\1>|\Z)", re.DOTALL | re.MULTILINE)
_SPOKEN = re.compile(r"<(result|question|response)>((?:(?!<\1>).)*?)</\1>", re.DOTALL)


class ClineReader(Reader):
    agent = "cline"
    patterns = (f"tasks/*/{TASK_FILE}", "sessions/*/*.messages.json")
    names = (TASK_FILE, "*.messages.json")

    def roots(self, places: Places) -> list[Path]:
        editors = places.editors("Code", "VSCodium", "Cursor", "Windsurf")
        own = places.folder("CLINE_DIR", places.home / ".cline") / "data"
        return [own, *(user / "globalStorage" / EXTENSION for user in editors)]

    def fill(self, transcript: Transcript) -> None:
        content = document(transcript.source.path)
        if isinstance(content, list):
            _read_task(transcript, content)
        else:
            _read_session(transcript, content)


def _read_session(transcript: Transcript, session: Json) -> None:
    """The command line's format."""
    path = transcript.source.path
    name = path.name.removesuffix(".messages.json")
    transcript.session = string(session.get("sessionId")) or name
    if session.get("agent") in ("subagent", "teammate"):
        transcript.thread = name
    match side_document(path.with_name(f"{name}.json")):
        case {"cwd": str(directory)}:
            transcript.directory = directory
        case _:
            transcript.directory = _stated_directory(string(session.get("system_prompt")))
    transcript.blank = session["messages"] == []
    for number, message in enumerate(session["messages"], 1):
        with transcript.record(f"message {number}"):
            at = moment(message.get("ts"))
            if message["role"] == "assistant":
                add_reply(transcript.reply(at), message["content"])
            else:
                parts = user_parts(message["content"])
                transcript.hear(at, (_untagged(p) if _is_tagged(p) else p for p in parts))


def _read_task(transcript: Transcript, messages: list[Any]) -> None:
    """The extension's format, in which tool results are plain text in the user's role."""
    folder = transcript.source.path.parent
    transcript.session = folder.name
    transcript.started = moment(folder.name)
    transcript.directory = _task_directory(folder)
    transcript.blank = not messages
    request_times, at = _request_times(folder), 0.0
    for number, message in enumerate(messages, 1):
        with transcript.record(f"message {number}"):
            if message["role"] == "assistant":
                turn = transcript.reply(moment(message.get("ts")) or at)
                add_reply(turn, message["content"])
                turn.parts = [piece for part in turn.parts for piece in _without_markup(part)]
                continue
            at = next(request_times, 0.0)
            parts = list(user_parts(message["content"], Voice.NOTICE))
            transcript.hear(moment(message.get("ts")) or at, _task_parts(parts, number == 1))
            for part in parts if number == 1 else ():
                transcript.directory = transcript.directory or _stated_directory(part.text)


def _task_parts(parts: list[Part], is_first: bool) -> Iterator[Part]:
    """Only tagged words are the person's, and not where a file or a command printed the tags."""
    tool = ""
    has_tags = any(part.text.startswith(("<task>", "<environment_details>")) for part in parts)
    for part in parts:
        if found := _RESULT.match(part.text):
            tool = found[1]
        body = part.text[found.end() :].lstrip() if found else part.text
        is_output = tool not in ("", *_ASKS_THE_USER) or (not isinstance(part, Text) and not found)
        if _TYPED.search(body) and (not is_output or _FEEDBACK.match(body)):
            yield from () if isinstance(part, Text) else (part,)
            yield _untagged(part)
        elif isinstance(part, Text) and not tool and _is_bare(part, is_first, has_tags):
            yield read_user_text(part.text)
        else:
            yield part


def _is_bare(part: Text, is_first: bool, has_tags: bool) -> bool:
    return not has_tags and (is_first or not part.text.startswith(("[", "<", "#")))


def _is_tagged(part: Part) -> bool:
    return isinstance(part, Text) and bool(_TYPED.match(part.text))


def _untagged(part: Part) -> Text:
    found = _TYPED.search(part.text)
    return Text(part.text, typed=read_user_text(found[2].strip()).typed if found else "")


def _without_markup(part: Part) -> Iterator[Part]:
    if isinstance(part, ToolCall) and part.name in _ASKS_THE_USER:
        given = table(part.arguments)
        yield Text(string(given.get("result") or given.get("question") or given.get("response")))
    if not isinstance(part, Text):
        yield part
        return
    yield Text(_MARKUP.sub("", part.text))
    for name, body in _MARKUP.findall(part.text):
        if name in _ASKS_THE_USER and (spoken := _SPOKEN.search(body)):
            yield Text(spoken[2])


def _request_times(folder: Path) -> Iterator[float]:
    """When each request began: there is one for every user message."""
    for entry in tables(side_document(folder / "ui_messages.json")):
        if entry.get("say") == "api_req_started":
            yield moment(entry.get("ts"))


def _task_directory(folder: Path) -> str:
    for task in tables(side_document(folder.parent.parent / "state" / "taskHistory.json")):
        match task:
            case {"id": folder.name, "cwdOnTaskInitialization": str(directory)}:
                return directory
    return ""


def _stated_directory(text: str) -> str:
    found = _DIRECTORY.search(text)
    return (found[1] or found[2]).strip() if found else ""
