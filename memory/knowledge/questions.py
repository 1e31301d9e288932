"""Open questions. Anyone may ask one, and only a person settles it."""

import json
import os
import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass

from killick_core.errors import KillickError
from killick_core.redact import redact
from memory.knowledge.store import KnowledgeStore

_SELECT = """
    SELECT *, (
        SELECT json_group_array(json_array(kind, subject)) FROM question_subjects
        WHERE question = id
    ) AS subjects FROM questions WHERE project = ?
"""


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    status: str  # open, answered or closed
    memories: tuple[str, ...]
    files: tuple[str, ...]
    answer: str
    opened_at: float
    settled_at: float | None
    settled_by: str | None


class Questions:
    def __init__(self, store: KnowledgeStore, project_id: str) -> None:
        self._db = store.db
        self._project_id = project_id

    def open(self, text: str, memories: Collection[str] = (), files: Collection[str] = ()) -> str:
        """The question's id. Asking an open question again only adds to what it is about."""
        if not (text := " ".join(redact(text).split())):
            raise KillickError("the question is empty")
        with self._db.transaction() as db:
            same = self._find("AND status = 'open' AND text = ?", text)
            question_id = same[0].id if same else f"OQ-{os.urandom(5).hex()}"
            if not same:
                db.execute(
                    "INSERT INTO questions (id, project, text, opened_at) VALUES (?, ?, ?, ?)",
                    (question_id, self._project_id, text, time.time()),
                )
            subjects = [("memory", m) for m in memories] + [("file", path) for path in files]
            db.executemany(
                "INSERT OR IGNORE INTO question_subjects VALUES (?, ?, ?)",
                [(question_id, *subject) for subject in subjects],
            )
        return question_id

    def listed(self, *, settled_too: bool = False) -> list[Question]:
        return self._find("" if settled_too else "AND status = 'open'")

    def get_open(self, question_id: str) -> Question:
        found = self._find("AND id = ? COLLATE NOCASE", question_id.strip())
        if not found:
            raise KillickError(
                f"this project has no question {question_id}. See `killick question list`."
            )
        if found[0].status != "open":
            raise KillickError(f"{found[0].id} is already {found[0].status}, and that is final")
        return found[0]

    def settle(self, question_id: str, answer: str, who: str) -> None:
        """Answer it, or close it if there is no answer."""
        answer = redact(answer)
        with self._db.transaction() as db:
            question = self.get_open(question_id)
            db.execute(
                "UPDATE questions SET status = ?, answer = ?, settled_at = ?, settled_by = ? "
                "WHERE id = ?",
                ("answered" if answer else "closed", answer, time.time(), who, question.id),
            )

    def _find(self, condition: str, *values: str) -> list[Question]:
        sql = f"{_SELECT} {condition} ORDER BY opened_at DESC, id"
        return [_question(row) for row in self._db.query(sql, (self._project_id, *values))]


def _question(row: sqlite3.Row) -> Question:
    subjects = json.loads(row["subjects"])
    return Question(
        row["id"],
        row["text"],
        row["status"],
        tuple(subject for kind, subject in subjects if kind == "memory"),
        tuple(subject for kind, subject in subjects if kind == "file"),
        row["answer"],
        row["opened_at"],
        row["settled_at"],
        row["settled_by"],
    )
