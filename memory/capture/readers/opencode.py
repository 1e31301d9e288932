"""OpenCode: a SQLite database of sessions, their messages, and the messages' parts.

`opencode export` writes the same records as one document, and before 1.2 each was a file.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from killick_core import jsonish
from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import Json, Text, Voice
from memory.capture.readers.base import Reader
from memory.capture.readers.places import Places
from memory.capture.readers.records import database, document, moment, side_document, string
from memory.capture.transcript import Location, Transcript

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
    patterns = ("opencode*.db",)
    names = ("*.db", "*.json")

    def roots(self, places: Places) -> list[Path]:
        return [places.folder("XDG_DATA_HOME", places.home / ".local" / "share") / "opencode"]

    def sources(self, path: Path) -> Iterator[Location]:
        if path.suffix != ".json":
            with database(path) as connection:
                for session, updated, parts in connection.execute(_STAMPS):
                    yield Location(self.agent, path, f"{updated} {parts}", session)
        elif "storage" not in path.parts[-4:] or path.parent.parent.name == "session":
            yield from super().sources(path)

    def fill(self, transcript: Transcript) -> None:
        session = _from_database(transcript) if transcript.source.key else _from_files(transcript)
        info, messages = session["info"], session["messages"]
        name, parent = string(info["id"]), string(info.get("parentID"))
        transcript.session, transcript.thread = (parent, name) if parent else (name, "")
        transcript.directory, transcript.started = string(info.get("directory")), _created(info)
        title = string(info.get("title"))
        transcript.title = "" if title.startswith("New session - ") else title
        transcript.blank = not messages
        for number, message in enumerate(messages, 1):
            with transcript.record(f"message {number}"):
                _message(transcript, message["info"], message["parts"])


def _from_database(transcript: Transcript) -> Json:
    """The session as an export has it."""
    session, messages, parts = transcript.source.key, [], defaultdict[str, list[Json]](list)
    with database(transcript.source.path) as connection:
        parent, directory, title, created = connection.execute(_SESSION, (session,)).fetchone()
        for name, message, data in connection.execute(_PARTS, (session,)):
            with transcript.record(f"part {name}"):
                if (part := jsonish.read(data))["type"] in ("text", "reasoning"):
                    parts[message].append(part)
        for name, at, data in connection.execute(_MESSAGES, (session,)):
            with transcript.record(f"message {name}"):
                info = {"time": {"created": at}} | jsonish.read(data)
                messages.append({"info": info, "parts": parts[name]})
    info = {"id": session, "parentID": parent, "directory": directory, "title": title}
    return {"info": info | {"time": {"created": created}}, "messages": messages}


def _from_files(transcript: Transcript) -> Json:
    session: Json = document(transcript.source.path)
    if "messages" in session:
        return session
    storage = transcript.source.path.parent.parent.parent
    files = sorted((storage / "message" / transcript.source.path.stem).glob("*.json"))
    parts = (sorted((storage / "part" / file.stem).glob("*.json")) for file in files)
    messages = [
        {"info": side_document(file), "parts": list(map(side_document, its_parts))}
        for file, its_parts in zip(files, parts, strict=True)
    ]
    return {"info": session, "messages": messages}


def _created(info: Json) -> float:
    return moment((info.get("time") or {}).get("created"))


def _message(transcript: Transcript, info: Json, parts: list[Json]) -> None:
    texts = [part for part in parts if part["type"] == "text"]
    if info["role"] == "user":
        transcript.hear(_created(info), map(_user_text, texts))
        return
    turn = transcript.reply(_created(info))
    voice = Voice.SUMMARY if info.get("summary") else Voice.OWN
    turn.parts += [Text(string(part["text"]), voice) for part in texts]
    turn.thinking = "\n".join(string(p["text"]) for p in parts if p["type"] == "reasoning")
    turn.model = string(info.get("modelID"))


def _user_text(part: Json) -> Text:
    text = string(part["text"])
    if part.get("synthetic") or part.get("ignored"):
        return Text(text, Voice.NOTICE)
    if len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('\\"', ""):
        text = text[1:-1].replace('\\"', '"')  # `opencode run` quotes its argument
    return read_user_text(text)
