"""Cursor: one SQLite table of JSON, with a row for each chat and one for each of its bubbles."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from killick.conversation import Json, Text
from killick.errors import KillickError
from killick.speech import read_user_text
from memory.capture.readers.base import Reader
from memory.capture.readers.places import Places, uri_path, workspace_directory
from memory.capture.readers.records import database, moment, parse, string
from memory.capture.transcript import Source, Transcript

USER, ASSISTANT = 1, 2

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
_WORKSPACE_CHATS = "SELECT value FROM ItemTable WHERE key = 'composer.composerData'"


class CursorReader(Reader):
    agent = "cursor"
    label = "Cursor"
    patterns = ("state.vscdb",)
    names = ("*.vscdb",)

    def roots(self, places: Places) -> list[Path]:
        return [user / "globalStorage" for user in places.editors("Cursor")]

    def sources(self, path: Path) -> Iterator[Source]:
        if path.parent.parent.name == "workspaceStorage":
            return  # it only says which chats are this workspace's
        directories = dict(_chat_directories(path.parent.parent / "workspaceStorage"))
        with database(path) as connection:
            for chat, value in connection.execute(_CHATS):
                bubbles = connection.execute(_BUBBLES, {"chat": chat}).fetchone()
                directory = directories.get(chat, "")
                stamp = f"{zlib.crc32(value + directory.encode())} {bubbles}"
                yield Source(self.agent, path, stamp, chat, directory)

    def fill(self, transcript: Transcript) -> None:
        chat_id = transcript.session = transcript.source.key
        with database(transcript.source.path) as connection:
            chat = parse(connection.execute(_VALUE, (f"composerData:{chat_id}",)).fetchone()[0])
            transcript.title = string(chat.get("name"))
            transcript.started = moment(chat.get("createdAt"))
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
                        _bubble(transcript, bubble | parse(row[0]))


def _bubble(transcript: Transcript, bubble: Json) -> None:
    at, text = moment(bubble.get("createdAt")), string(bubble.get("text"))
    match bubble:
        case {"workspaceUris": [str(uri), *_]} if not transcript.directory:
            transcript.directory = uri_path(uri)
    if bubble["type"] == USER and text:
        transcript.hear(at, [read_user_text(text)])
    elif bubble["type"] == ASSISTANT:
        turn = transcript.reply(at)
        turn.parts += [Text(text)] if text else []
        turn.thinking = string((bubble.get("thinking") or {}).get("text"))


def _chat_directories(storage: Path) -> Iterator[tuple[str, str]]:
    for path in storage.glob("*/state.vscdb"):
        rows = []
        # A workspace that cannot be read leaves its chats to name their own folder.
        with suppress(KillickError, OSError, ValueError, TypeError), database(path) as connection:
            rows = [parse(value) for (value,) in connection.execute(_WORKSPACE_CHATS)]
        match rows:
            case [{"allComposers": [*chats]}]:
                directory = workspace_directory(path.parent)
                for chat in chats:
                    match chat:
                        case {"composerId": str(chat_id)}:
                            yield chat_id, directory
