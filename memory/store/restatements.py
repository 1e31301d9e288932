"""The other times that the user said what a memory says.

A memory keeps its first wording and session. When that session is erased, the memory passes to a
later telling, in that telling's own words.
"""

import sqlite3
from dataclasses import replace

from memory.store.records import Memory, Origin

_TOLD = ("session", "agent", "origin", "created_at", "text", "quote", "kind", "session_only")


def note(connection: sqlite3.Connection, known: Memory, told: Memory) -> None:
    """Keep the first telling of each session. One by hand has no session."""
    if known.session and known.session != told.session:
        values = (known.project or "", known.id, *(getattr(told, name) for name in _TOLD))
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
        f"SELECT {', '.join(_TOLD)} FROM tellings WHERE scope = ? AND memory = ? AND session != ? "
        "ORDER BY session != '', created_at",
        (memory.project or "", memory.id, memory.session),
    ).fetchone()
    if row is None:
        return by_hand(memory) if memory.pinned or memory.deliberate else None
    told = replace(memory, **dict(row))
    return replace(told, origin=Origin(told.origin), session_only=bool(told.session_only))
