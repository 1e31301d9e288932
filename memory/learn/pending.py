"""Prompts that wait for the model endpoint, whose answer may come after a `killick forget`.

Each has a row in `heard`, which goes when its session or project is erased.
"""

import os

from memory.learn.extraction import Exchange
from memory.store.memories import MemoryStore

_ROW = "heard WHERE scope = ? AND digest = ?"


class Pending:
    def __init__(self, store: MemoryStore, exchange: Exchange) -> None:
        self._database = store.database
        self._names = (exchange.project, os.urandom(12))
        values = (*self._names, exchange.session, exchange.at)
        self._database.query("INSERT INTO heard VALUES (?, ?, ?, ?)", values)

    def is_forgotten(self) -> bool:
        return self._database.first(f"SELECT 1 FROM {_ROW}", self._names) is None

    def close(self) -> None:
        self._database.query(f"DELETE FROM {_ROW}", self._names)
