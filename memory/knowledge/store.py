"""The database of project knowledge. Trust records live apart, because they outlast a wipe."""

import json
import time
from collections.abc import Collection
from pathlib import Path

from killick_core.local.database import Database

THREAD_SECONDS = 7 * 24 * 3600  # how long a quiet thread's state is kept
MIGRATIONS = [
    """
    CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- new whenever the file changes
        project TEXT NOT NULL,
        path TEXT NOT NULL,
        title TEXT NOT NULL,
        sha256 TEXT NOT NULL,
        UNIQUE (project, path)
    );
    CREATE TABLE chunks (
        key INTEGER PRIMARY KEY AUTOINCREMENT,  -- in reading order
        document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        breadcrumb TEXT NOT NULL,
        text TEXT NOT NULL,
        vector BLOB
    );
    CREATE INDEX chunks_by_document ON chunks (document);
    CREATE TABLE links (
        project TEXT NOT NULL,
        path TEXT NOT NULL,
        memory TEXT NOT NULL,
        commit_hash TEXT NOT NULL DEFAULT '',  -- empty until the change is committed
        subject TEXT NOT NULL DEFAULT '',
        authored_at INTEGER,
        session TEXT NOT NULL DEFAULT '',
        at REAL NOT NULL,
        PRIMARY KEY (project, path, memory, commit_hash)
    );
    CREATE INDEX links_by_time ON links (project, at);
    CREATE TABLE questions (
        id TEXT PRIMARY KEY,
        project TEXT NOT NULL,
        text TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'open',
        answer TEXT NOT NULL DEFAULT '',
        opened_at REAL NOT NULL,
        settled_at REAL,
        settled_by TEXT
    );
    CREATE INDEX questions_by_project ON questions (project, status);
    CREATE TABLE question_subjects (
        question TEXT NOT NULL REFERENCES questions ON DELETE CASCADE,
        kind TEXT NOT NULL,  -- memory or file
        subject TEXT NOT NULL,
        PRIMARY KEY (question, kind, subject)
    );
    CREATE TABLE threads (
        session TEXT NOT NULL,
        thread TEXT NOT NULL,
        project TEXT NOT NULL,
        state TEXT NOT NULL,
        seen_at REAL NOT NULL,
        PRIMARY KEY (session, thread)
    );
    CREATE INDEX threads_by_time ON threads (seen_at);
    """,
    """
    UPDATE chunks SET text = redact(text), vector = NULL WHERE text != redact(text);
    UPDATE links SET subject = redact(subject);
    UPDATE questions SET text = redact(text), answer = redact(answer);
    """,
]


class KnowledgeStore:
    def __init__(self, home: Path, *, wait_seconds: float = 10) -> None:
        self.db = Database(home / "knowledge.db", MIGRATIONS, wait_seconds=wait_seconds)

    def knows_file(self, project_id: str, path: str, recalled: Collection[str]) -> bool:
        """Whether the file has a link, or a question is open on it or on a recalled memory."""
        found = self.db.first(
            "SELECT 1 FROM links WHERE project = :project AND path = :path UNION ALL "
            "SELECT 1 FROM questions JOIN question_subjects ON question = id "
            "WHERE project = :project AND status = 'open' "
            "AND (subject = :path OR subject IN (SELECT value FROM json_each(:recalled))) LIMIT 1",
            {"project": project_id, "path": path, "recalled": json.dumps(list(recalled))},
        )
        return found is not None

    def thread_state(self, session: str, thread: str) -> str:
        sql = "SELECT state FROM threads WHERE session = ? AND thread = ?"
        return row[0] if (row := self.db.first(sql, (session, thread))) else "{}"

    def save_thread_state(self, session: str, thread: str, project_id: str, state: str) -> None:
        row = (session, thread, project_id, state, now := time.time())
        self.db.query("INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, ?)", row)
        self.db.query("DELETE FROM threads WHERE seen_at < ?", (now - THREAD_SECONDS,))

    def forget_session(self, session_id: str) -> int:
        return self._forget("session", session_id, ("links", "threads"))

    def forget_project(self, project_id: str) -> int:
        return self._forget("project", project_id, ("documents", "links", "questions", "threads"))

    def _forget(self, column: str, value: str, tables: tuple[str, ...]) -> int:
        if not value:
            return 0  # an empty value marks the rows that belong to none
        with self.db.transaction() as db:
            erased = (db.execute(f"DELETE FROM {t} WHERE {column} = ?", (value,)) for t in tables)
            return sum(cursor.rowcount for cursor in erased)
