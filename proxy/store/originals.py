"""Getting back what compaction left out."""

import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from killick.database import DatabaseError
from killick.errors import KillickError
from proxy.store.schema import open_database

_QUERY = "SELECT content FROM originals WHERE reference = ?"
_RANGE = re.compile(r"(\d*)(?:([-:,])(\d*))?")


def read_original(home: Path, reference: str) -> str:
    name = reference.strip("`'\"[]().,; \n").lower()
    if not re.fullmatch(r"[0-9a-f]{12}", name):
        raise KillickError(f"{reference!r} is not a reference: those are 12 hexadecimal digits.")
    database = open_database(home)
    try:
        row = database.first(_QUERY, [name])
    except (KillickError, OSError) as error:
        row = _read_without_writing(database.path, name, error)
    if row is None:
        raise KillickError(
            f"nothing is archived as {name} in {home}. It may have been forgotten, or be past "
            "retention.days."
        )
    return zlib.decompress(row[0]).decode()


def excerpt(text: str, grep: str | None = None, lines: str | None = None) -> str:
    """The text exactly, or a range of its lines, or the numbered lines that match."""
    if not grep and not lines:
        return text
    numbered = list(enumerate(re.findall(r"[^\n]*\n|[^\n]+", text), start=1))
    if lines:
        first, last = _line_range(lines, len(numbered))
        numbered = numbered[first - 1 : last]
    if not grep:
        return "".join(line for _, line in numbered)
    try:
        pattern = re.compile(grep)
    except re.error:
        pattern = re.compile(re.escape(grep))  # `foo(` is meant as it is written
    found = [(n, line.rstrip("\n")) for n, line in numbered if grep in line or pattern.search(line)]
    if not found:
        raise KillickError(f"no line matches {grep!r}")
    return "".join(f"{number}:{line}\n" for number, line in found)


def _line_range(lines: str, total: int) -> tuple[int, int]:
    given = _RANGE.fullmatch(lines.strip())
    if not given or not (given[1] or given[3]):
        raise KillickError(f"{lines!r} is not a line range. Write 40-80, 40- or -80.")
    first = int(given[1] or 1)
    last = int(given[3] or total) if given[2] else first
    if not 1 <= first <= min(last, total):
        raise KillickError(f"there are no lines {lines}: the original has lines 1-{total}")
    return first, last


def _read_without_writing(path: Path, name: str, cause: Exception) -> sqlite3.Row | None:
    """An agent's sandbox may make the home read-only, where SQLite cannot start its journal."""
    for mode in ("mode=ro", "immutable=1"):
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
                row: sqlite3.Row | None = connection.execute(_QUERY, [name]).fetchone()
                return row
        except sqlite3.Error:
            continue
    raise DatabaseError(str(cause)) from cause
