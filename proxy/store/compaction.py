"""What compaction keeps between calls that it cannot derive from the history."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from killick_core.local.database import Database
from killick_core.model.call import Call

MIGRATIONS = [
    """
    CREATE TABLE anchors (
        session TEXT NOT NULL,
        thread TEXT NOT NULL,
        project TEXT NOT NULL,
        sentences TEXT NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (session, thread)
    );
    CREATE TABLE summaries (
        key TEXT PRIMARY KEY,
        session TEXT NOT NULL,
        project TEXT NOT NULL,
        text TEXT NOT NULL,
        at REAL NOT NULL
    );
    """,
    """
    CREATE TABLE contents (
        session TEXT NOT NULL,
        thread TEXT NOT NULL,
        summary TEXT NOT NULL,
        project TEXT NOT NULL,
        reference TEXT NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (session, thread, summary)
    );
    """,
    """
    UPDATE anchors SET sentences = redact_json(sentences);
    UPDATE summaries SET text = redact(text);
    """,
]
TABLES = ("anchors", "contents", "summaries")


class CompactionStore:
    """What outlives the agent's own compaction, and the summaries that a model wrote."""

    def __init__(self, home: Path, wait_seconds: float = 10) -> None:
        self.database = Database(home / "compaction.db", MIGRATIONS, wait_seconds=wait_seconds)

    def anchors(self, call: Call) -> list[str]:
        sql = "SELECT sentences FROM anchors WHERE session = ? AND thread = ? AND project = ?"
        row = self.database.first(sql, (call.session, call.thread, call.project_id))
        return json.loads(row[0]) if row else []

    def save_anchors(self, call: Call, sentences: Sequence[str]) -> None:
        row = (call.session, call.thread, call.project_id, json.dumps(sentences), time.time())
        self.database.query("REPLACE INTO anchors VALUES (?, ?, ?, ?, ?)", row)

    def contents_before(self, call: Call, summary: str) -> str:
        """The reference that lists the history which the agent replaced with this summary."""
        sql = """
            SELECT reference FROM contents
            WHERE session = ? AND thread = ? AND summary != ? AND project = ? ORDER BY at DESC
        """
        key = (call.session, call.thread, summary, call.project_id)
        row = self.database.first(sql, key) if summary else None
        return row[0] if row else ""

    def save_contents(self, call: Call, summary: str, reference: str) -> None:
        row = (call.session, call.thread, summary, call.project_id, reference, time.time())
        self.database.query("REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?)", row)

    def summary(self, key: str) -> str | None:
        row = self.database.first("SELECT text FROM summaries WHERE key = ?", (key,))
        return row[0] if row else None

    def save_summary(self, call: Call, key: str, text: str) -> None:
        row = (key, call.session, call.project_id, text, time.time())
        self.database.query("REPLACE INTO summaries VALUES (?, ?, ?, ?, ?)", row)

    def forget_session(self, session_id: str) -> int:
        return self._delete("session = ?", session_id)

    def forget_project(self, project_id: str) -> int:
        return self._delete("project = ?", project_id)

    def trim(self, before: float) -> int:
        return self._delete("at < ?", before)

    def _delete(self, where: str, value: str | float) -> int:
        """Returns the number of rows erased. An empty name marks those that belong to none."""
        if not value or not self.database.path.exists():
            return 0
        with self.database.transaction() as connection:
            statements = (f"DELETE FROM {table} WHERE {where}" for table in TABLES)
            return sum(connection.execute(sql, (value,)).rowcount for sql in statements)
