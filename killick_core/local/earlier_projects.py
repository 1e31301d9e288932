"""The projects in a home that has no `projects.json` yet. Each keeps its own id."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_QUERIES = {
    "memory.db": "SELECT DISTINCT scope FROM memories",
    "plans.db": "SELECT DISTINCT project FROM steps",
    "ledger.db": "SELECT DISTINCT project FROM calls",
    "capture.db": "SELECT DISTINCT project FROM sessions",
    "knowledge.db": "SELECT project FROM documents UNION SELECT project FROM questions",
}


def stored_projects(home: Path) -> list[str]:
    """Those with memories come first, so that a new clone joins one of them."""
    found: list[str] = []
    for name, sql in _QUERIES.items():
        address = f"{(home / name).as_uri()}?mode=rw"  # which creates nothing
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, 1, uri=True)) as connection:
            found += (project for (project,) in connection.execute(sql) if project)
    return list(dict.fromkeys(found))
