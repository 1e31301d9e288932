"""The `heard` table, whose rows are erased with their session or project."""

import hashlib
import os

from memory.store.memories import MemoryStore, clean

SAME_TURN_SECONDS = 120  # how far a transcript's time may be from the proxy's

_ROW = "heard WHERE scope = ? AND digest = ?"
_STUDIED = b"studied"  # in the place of a digest
_INSERT = "INSERT OR IGNORE INTO heard VALUES (?, ?, ?, ?)"


def hear(store: MemoryStore, words: str, project: str, session: str, at: float) -> bool:
    """Record that these words were said. False if they were recorded before."""
    row = (project, _digest(words), session, at)
    sql = f"SELECT 1 FROM {_ROW} AND (session = ? OR abs(at - ?) < {SAME_TURN_SECONDS})"
    before = store.database.first(sql, row)
    store.database.query(_INSERT, row)
    return before is None


def times_heard(store: MemoryStore, words: str, project: str) -> list[float]:
    """One for each session."""
    rows = store.database.query(f"SELECT at FROM {_ROW}", (project, _digest(words)))
    return [row["at"] for row in rows]


def studied(store: MemoryStore, project: str) -> dict[str, float]:
    """The time of each session's last prompt that `killick learn` has read."""
    rows = store.database.query(f"SELECT session, at FROM {_ROW}", (project, _STUDIED))
    return {row["session"]: row["at"] for row in rows}


def note_studied(store: MemoryStore, project: str, session: str, at: float) -> None:
    store.database.query("REPLACE INTO heard VALUES (?, ?, ?, ?)", (project, _STUDIED, session, at))


def _digest(words: str) -> bytes:
    return hashlib.sha256(clean(words).encode()).digest()[:12]


class Pending:
    """A prompt that waits for the model endpoint, which may answer after a `killick forget`."""

    def __init__(self, store: MemoryStore, project: str | None, session: str, at: float) -> None:
        self._database = store.database
        self._names = (project, os.urandom(12))
        self._database.query(_INSERT, (*self._names, session, at))

    def is_forgotten(self) -> bool:
        return self._database.first(f"SELECT 1 FROM {_ROW}", self._names) is None

    def close(self) -> None:
        self._database.query(f"DELETE FROM {_ROW}", self._names)
