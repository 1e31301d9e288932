"""GitHub Copilot Chat: a snapshot of the session, then a log of changes to it."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import Json, Text
from memory.capture.readers.base import Reader
from memory.capture.readers.copilot_cli import is_event, take_event
from memory.capture.readers.places import Places, uri_path, workspace_directory
from memory.capture.readers.records import moment, records, string
from memory.capture.transcript import Transcript

SNAPSHOT, SET, APPEND, DELETE = range(4)


class CopilotReader(Reader):
    agent = "copilot"
    patterns = ("*/chatSessions/*.json*", "emptyWindowChatSessions/*.json*", "*/events.jsonl")
    names = ("*.json", "*.jsonl")

    def roots(self, places: Places) -> list[Path]:
        users = places.editors("Code", "VSCodium")
        chats = [user / name for user in users for name in ("workspaceStorage", "globalStorage")]
        return [*chats, places.folder("COPILOT_HOME", places.home / ".copilot") / "session-state"]

    def fill(self, transcript: Transcript) -> None:
        session = _replay(transcript)
        if session is None:
            return
        requests = session["turns"] if "turns" in session else session["requests"]
        transcript.blank = requests == []
        transcript.session = string(session.get("sessionId"))
        transcript.title = string(session.get("customTitle"))
        transcript.started = moment(session.get("creationDate"))
        transcript.directory = workspace_directory(transcript.source.path.parent.parent)
        for number, request in enumerate(requests, 1):
            with transcript.record(f"request {number}"):
                _exchange(transcript, _as_request(request))


def _replay(transcript: Transcript) -> Json | None:
    """The editor's session. The command line's events go straight into `transcript`."""
    session = None
    transcript.blank = True
    for where, record in records(transcript):
        was_blank, transcript.blank = transcript.blank, False
        with transcript.record(where):
            if record.get("kind") == SNAPSHOT:
                session = record["v"]
            elif "kind" in record:
                _change(session, record)
            elif "requests" in record or "turns" in record:
                session = record
            elif is_event(record):
                transcript.blank = was_blank and record["type"].startswith("session.")
                take_event(transcript, record)
    return session


def _change(target: Any, change: Json) -> None:
    *way, last = change["k"]
    for step in way:
        target = target[step]
    if change["kind"] == SET:
        target[last] = change.get("v")
    elif change["kind"] == APPEND:
        items = (target.get(last) if isinstance(target, dict) else target[last]) or []
        target[last] = items[: change.get("i")] + (change.get("v") or [])
    elif change["kind"] == DELETE:
        target[last] = None


def _as_request(turn: Json) -> Json:
    """An entry of `turns` may hold just one side."""
    if "role" not in turn:
        return turn
    side = "message" if turn["role"] == "user" else "response"
    return turn | {side: turn.get("content") or turn.get("text") or turn.get(side)}


def _exchange(transcript: Transcript, request: Json) -> None:
    # An exported chat has no id of its own.
    transcript.session = transcript.session or string(request.get("requestId"))
    at = moment(request.get("timestamp"))
    # A press on "Try Again" or "Continue" is stored as a prompt.
    is_typed = not (request.get("confirmation") or request.get("isSystemInitiated"))
    if is_typed and (prompt := _prompt(request.get("message"))):
        transcript.hear(at, [read_user_text(prompt)])
    response = request.get("response") or []
    response = [{"value": response}] if isinstance(response, str) else response
    if said := "".join(_spoken(response)).strip():
        turn = transcript.reply(at)
        turn.parts.append(Text(said))
        turn.thinking = "".join(_thoughts(response))
        turn.model = string(request.get("modelId"))
    for item in response:
        match item:
            case {"baseUri": {"path": str(path)}} if not transcript.directory:
                transcript.directory = uri_path(path).rstrip("/")


def _prompt(message: Any) -> str:
    if not isinstance(message, dict):
        return string(message)
    parts = message.get("parts") or ()
    return string(message.get("text")) or "".join(string(part.get("text")) for part in parts)


def _spoken(response: list[Json]) -> Iterator[str]:
    for item in response:
        match item:
            case {"kind": "markdownContent" | "markdownVuln", "content": {"value": str(text)}}:
                yield text
            case {"kind": "inlineReference", "inlineReference": {"name": str(name)}}:
                yield f"`{name}`"
            case {"kind": "inlineReference", "inlineReference": dict(target)}:
                yield f"`{PurePosixPath(string(target.get('uri', target).get('path'))).name}`"
            case {"kind": "toolInvocationSerialized"}:
                yield "\n\n"
            case {"value": str(text)} if "kind" not in item and text.strip() != "```":
                yield text  # a bare fence only frames an edit, which is kept elsewhere


def _thoughts(response: list[Json]) -> Iterator[str]:
    for item in response:
        match item:
            case {"kind": "thinking", "value": str(text)}:
                yield text
