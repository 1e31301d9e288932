"""Reading the archive of what compaction left out."""

import re
import sqlite3
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from killick_core.errors import KillickError
from proxy.store.schema import open_database

REFERENCE = re.compile(r"\b[0-9a-f]{12}\b")
_QUERY = "SELECT content FROM originals WHERE reference = ?"


class Originals:
    def __init__(self, home: Path) -> None:
        self._database = open_database(home)

    def read(self, reference: str) -> str:
        name = reference.strip("`'\"[]().,; \n").lower()
        if not REFERENCE.fullmatch(name):
            raise KillickError(f"{reference!r} is not a reference: those are 12 hex digits.")
        if (text := self._find(name)) is None:
            raise KillickError(
                f"nothing is archived as {name} in {self._database.path.parent}. It may have "
                "been forgotten, or be past retention.days."
            )
        return text

    def listed_in(self, text: str) -> Iterator[tuple[str, str]]:
        """The originals that an index refers to, and those that they do."""
        waiting, met = deque([text]), set()
        while waiting:
            for name in REFERENCE.findall(waiting.popleft()):
                if name not in met and (found := self._find(name)) is not None:
                    waiting.append(found)
                    yield name, found
                met.add(name)

    def _find(self, name: str) -> str | None:
        try:
            row = self._database.first(_QUERY, [name])
        except (KillickError, OSError) as error:
            row = self._find_without_writing(name, error)
        return zlib.decompress(row[0]).decode() if row else None

    def _find_without_writing(self, name: str, cause: Exception) -> sqlite3.Row | None:
        """An agent's sandbox may make the home read-only, where SQLite cannot start its journal."""
        for mode in ("mode=ro", "immutable=1"):
            address = f"{self._database.path.as_uri()}?{mode}"
            try:
                with closing(sqlite3.connect(address, uri=True)) as connection:
                    row: sqlite3.Row | None = connection.execute(_QUERY, [name]).fetchone()
                    return row
            except sqlite3.Error:
                continue
        raise KillickError(str(cause)) from cause
