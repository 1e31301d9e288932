"""Cursor: one SQLite table of JSON, with a row for each chat and one for each of its bubbles."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from killick_core import jsonish
from killick_core.agents.speech import read_user_text
from killick_core.errors import KillickError
from killick_core.model.conversation import Json, Text
from memory.capture.readers import cursor_cli
from memory.capture.readers.base import Reader
from memory.capture.readers.places import Places, uri_path, workspace_directory
from memory.capture.readers.records import database, moment, string
from memory.capture.transcript import Location, Transcript

USER, ASSISTANT = 1, 2
DATABASE = "state.vscdb"

# Ranges use the key's index, which LIKE would not. `;` is the character after `:`.
_CHATS = """
    SELECT substr(key, 14), CAST(value AS BLOB) FROM cursorDiskKV
    WHERE key > 'composerData:' AND key < 'composerData;' AND value IS NOT NULL
"""
_BUBBLES = """
    SELECT count(*), max(rowid) FROM cursorDiskKV
    WHERE key > 'bubbleId:' || :chat || ':' AND key < 'bubbleId:' || :chat || ';'
"""
_VALUE = "SELECT value FROM cursorDiskKV WHERE key = ? AND value IS NOT NULL"
_HAS_CHAT = "SELECT 1 FROM cursorDiskKV WHERE key = 'composerData:' || ?"
# Cursor 2 lists chats in each workspace's database, and Cursor 3 in its main one, in two ways.
_LIST = "SELECT value FROM ItemTable WHERE key = ?"
_HEADERS = "SELECT composerId, workspaceId FROM composerHeaders"
# The file of each `/command` is appended to the prompt that names it.
_COMMAND_FILE = re.compile(r"^--- Cursor Command: ", re.MULTILINE)


class CursorReader(Reader):
    agent = "cursor"
    patterns = (DATABASE, f"*/{cursor_cli.FOLDER}/*.jsonl", f"*/{cursor_cli.FOLDER}/*/*.jsonl")
    names = ("*.vscdb", "*.jsonl")

    def roots(self, places: Places) -> list[Path]:
        return [*_storages(places), places.home / ".cursor" / "projects"]

    def is_flat(self, root: Path) -> bool:
        return root.name == "globalStorage"

    def sources(self, path: Path) -> Iterator[Location]:
        if path.suffix == ".jsonl":
            # The editor writes such a file too, but its database has the times.
            if not any(_rows(s / DATABASE, _HAS_CHAT, path.stem) for s in _storages(Places())):
                yield from super().sources(path)
        elif path.parent.parent.name != "workspaceStorage":  # those only list chats
            yield from self._chats(path)

    def _chats(self, path: Path) -> Iterator[Location]:
        with database(path) as connection:
            chats = connection.execute(_CHATS)
            directories = {chat: folder for chat, folder in _chat_directories(path) if folder}
            for chat, value in chats:
                bubbles = connection.execute(_BUBBLES, {"chat": chat}).fetchone()
                directory = directories.get(chat, "")
                stamp = f"{zlib.crc32(value + directory.encode())} {bubbles}"
                yield Location(self.agent, path, stamp, chat, directory)

    def fill(self, transcript: Transcript) -> None:
        if transcript.source.key:
            _read_chat(transcript)
        else:
            cursor_cli.read_lines(transcript)


def _storages(places: Places) -> list[Path]:
    return [user / "globalStorage" for user in places.editors("Cursor")]


def _read_chat(transcript: Transcript) -> None:
    chat_id = transcript.session = transcript.source.key
    with database(transcript.source.path) as connection:
        chat = jsonish.read(connection.execute(_VALUE, (f"composerData:{chat_id}",)).fetchone()[0])
        transcript.title = string(chat.get("name"))
        transcript.started = moment(chat.get("createdAt"))
        transcript.directory = transcript.directory or _stated_directory(chat)
        match chat:
            case {"subagentInfo": {"parentComposerId": str(parent)}}:
                transcript.session, transcript.thread = parent, chat_id
        inline, headers = chat.get("conversation"), chat.get("fullConversationHeadersOnly")
        transcript.blank = not inline and not headers and [] in (inline, headers)
        for number, bubble in enumerate(inline or headers or (), 1):
            with transcript.record(f"bubble {number}"):
                if inline:
                    _bubble(transcript, bubble)
                    continue
                key = f"bubbleId:{chat_id}:{bubble['bubbleId']}"
                if row := connection.execute(_VALUE, (key,)).fetchone():
                    _bubble(transcript, bubble | jsonish.read(row[0]))


def _bubble(transcript: Transcript, bubble: Json) -> None:
    at, text = moment(bubble.get("createdAt")), string(bubble.get("text"))
    transcript.directory = transcript.directory or _stated_directory(bubble)
    if bubble["type"] == USER and text:
        transcript.hear(at, [read_user_text(_COMMAND_FILE.split(text, maxsplit=1)[0])])
    elif bubble["type"] == ASSISTANT:
        turn = transcript.reply(at)
        turn.parts += [Text(text)] if text else []
        thinking = bubble.get("thinking")
        turn.thinking = string(thinking.get("text") if isinstance(thinking, dict) else thinking)


def _stated_directory(record: Json) -> str:
    match record:
        case {"workspaceIdentifier": {"uri": {"fsPath": str(path)}}}:
            return path
        case {"workspaceUris": [str(uri), *_]}:
            return uri_path(uri)
    return ""


def _chat_directories(main: Path) -> Iterator[tuple[str, str]]:
    storage = main.parent.parent / "workspaceStorage"
    folders = {path.name: workspace_directory(path) for path in storage.glob("*")}
    for name, directory in folders.items():
        for chat in _listed(storage / name / DATABASE, "composer.composerData"):
            yield chat["composerId"], directory
    for chat in _listed(main, "composer.composerHeaders"):
        yield chat["composerId"], _stated_directory(chat)
    for chat_id, name in _rows(main, _HEADERS):
        yield chat_id, folders.get(name, "")


def _listed(path: Path, key: str) -> list[Json]:
    with suppress(ValueError, TypeError):
        match [jsonish.read(value) for (value,) in _rows(path, _LIST, key)]:
            case [{"allComposers": [*chats]}]:
                return [c for c in chats if isinstance(c, dict) and string(c.get("composerId"))]
    return []


def _rows(path: Path, sql: str, *parameters: str) -> list[Any]:
    """Of a table that only adds detail, and which this version of Cursor may not have."""
    with suppress(KillickError, OSError), database(path) as connection:
        return connection.execute(sql, parameters).fetchall()
    return []
