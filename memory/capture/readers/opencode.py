"""OpenCode: a SQLite database of sessions, their messages, and the messages' parts."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from killick.conversation import Json, Text, Voice
from killick.speech import read_user_text
from memory.capture.readers.base import Reader
from memory.capture.readers.places import Places
from memory.capture.readers.records import database, moment, parse, string
from memory.capture.transcript import Source, Transcript

_STAMPS = """
    SELECT id, time_updated, (
        SELECT count(*) || ':' || total(time_updated) FROM part WHERE session_id = session.id
    ) FROM session
"""
_SESSION = "SELECT parent_id, directory, title, time_created FROM session WHERE id = ?"
_MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2, 1"
_PARTS = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"


class OpenCodeReader(Reader):
    agent = "opencode"
    label = "OpenCode"
    patterns = ("opencode*.db",)
    names = ("*.db",)

    def roots(self, places: Places) -> list[Path]:
        return [places.folder("XDG_DATA_HOME", places.home / ".local" / "share") / "opencode"]

    def sources(self, path: Path) -> Iterator[Source]:
        with database(path) as connection:
            for session, updated, parts in connection.execute(_STAMPS):
                yield Source(self.agent, path, f"{updated} {parts}", session)

    def fill(self, transcript: Transcript) -> None:
        session = transcript.source.key
        with database(transcript.source.path) as connection:
            parent, directory, title, created = connection.execute(_SESSION, (session,)).fetchone()
            messages = connection.execute(_MESSAGES, (session,)).fetchall()
            parts = defaultdict[str, list[Json]](list)
            for name, message, data in connection.execute(_PARTS, (session,)):
                with transcript.record(f"part {name}"):
                    if (part := parse(data))["type"] in ("text", "reasoning"):
                        parts[message].append(part)
        transcript.session, transcript.thread = (parent, session) if parent else (session, "")
        transcript.directory, transcript.started = string(directory), moment(created)
        transcript.title = "" if string(title).startswith("New session - ") else string(title)
        transcript.blank = not messages
        for name, created, data in messages:
            with transcript.record(f"message {name}"):
                _message(transcript, moment(created), parse(data), parts[name])


def _message(transcript: Transcript, at: float, message: Json, parts: list[Json]) -> None:
    texts = [part for part in parts if part["type"] == "text"]
    if message["role"] == "user":
        transcript.hear(at, map(_user_text, texts))
        return
    turn = transcript.reply(at)
    voice = Voice.SUMMARY if message.get("summary") else Voice.OWN
    turn.parts += [Text(string(part["text"]), voice) for part in texts]
    turn.thinking = "\n".join(string(p["text"]) for p in parts if p["type"] == "reasoning")
    turn.model = string(message.get("modelID"))


def _user_text(part: Json) -> Text:
    text = string(part["text"])
    if part.get("synthetic") or part.get("ignored"):
        return Text(text, Voice.NOTICE)
    if len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('\\"', ""):
        text = text[1:-1].replace('\\"', '"')  # `opencode run` quotes its argument
    return read_user_text(text)
