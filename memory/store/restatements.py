"""The other times that the user said what a memory says.

A memory keeps its first wording and session. When that session is erased, the memory passes to a
later restatement, and takes its words. Their table is called `tellings`.
"""

import sqlite3
from dataclasses import replace

from memory.store.records import Memory, Origin

_FIELDS = ("session", "agent", "origin", "created_at", "text", "quote", "kind", "session_only")


def note(connection: sqlite3.Connection, known: Memory, restated: Memory) -> None:
    """Keep each session's first restatement. One made by a command has no session."""
    if known.session and known.session != restated.session:
        values = (known.project or "", known.id, *(getattr(restated, name) for name in _FIELDS))
        sql = f"INSERT OR IGNORE INTO tellings VALUES ({', '.join('?' * len(values))})"
        connection.execute(sql, values)


def erase(connection: sqlite3.Connection, memory: Memory) -> None:
    sql = "DELETE FROM tellings WHERE scope = ? AND memory = ?"
    connection.execute(sql, (memory.project or "", memory.id))


def by_hand(memory: Memory) -> Memory:
    """As if it had been added by a command, and not learned in a session."""
    return replace(memory, session="", session_only=False, agent="", quote="", origin=Origin.ADDED)


def without_its_session(connection: sqlite3.Connection, memory: Memory) -> Memory | None:
    """What is left of a memory when its session is erased, if anything is."""
    row = connection.execute(
        f"SELECT {', '.join(_FIELDS)} FROM tellings WHERE scope = ? AND memory = ? "
        "AND session != ? ORDER BY session != '', created_at",
        (memory.project or "", memory.id, memory.session),
    ).fetchone()
    if row is None:
        return by_hand(memory) if memory.pinned or memory.deliberate else None
    left = replace(memory, **dict(row))
    return replace(left, origin=Origin(left.origin), session_only=bool(left.session_only))
