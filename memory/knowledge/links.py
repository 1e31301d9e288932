"""Which files changed because of which memories."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from memory.knowledge.store import KnowledgeStore

LATEST_LINKS = 2000

_SELECT = "SELECT path, memory, commit_hash, subject, at FROM links WHERE project = ?"
_NEWEST = "ORDER BY at DESC, rowid DESC"


@dataclass(frozen=True)
class Link:
    path: str
    memory: str
    commit_hash: str  # empty until the change is committed
    subject: str
    at: float


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    authored_at: int


class Links:
    def __init__(self, store: KnowledgeStore, project_id: str) -> None:
        self._db = store.db
        self._project_id = project_id

    def add_edit(self, path: str, memories: Iterable[str], session: str, at: float) -> None:
        with self._db.transaction() as db:
            db.executemany(
                "INSERT OR REPLACE INTO links (project, path, memory, session, at) "
                "VALUES (?, ?, ?, ?, ?)",
                [(self._project_id, path, memory, session, at) for memory in memories],
            )

    def add_commit(self, commit: Commit, causes: Mapping[str, Iterable[str]], at: float) -> None:
        """`causes` has each of its files, with any memories besides those of the file's edits."""
        known = {"project": self._project_id, "at": at, **vars(commit)}
        with self._db.transaction() as db:
            db.executemany(
                "UPDATE OR REPLACE links SET commit_hash = :hash, subject = :subject, "
                "authored_at = :authored_at "
                "WHERE project = :project AND path = :path AND commit_hash = ''",
                [known | {"path": path} for path in causes],
            )
            db.executemany(
                "INSERT OR IGNORE INTO links VALUES "
                "(:project, :path, :memory, :hash, :subject, :authored_at, '', :at)",
                [known | {"path": path, "memory": m} for path in causes for m in causes[path]],
            )

    def follow_rewrite(self, commit: Commit, paths: Iterable[str], ancestors: set[str]) -> None:
        """Amending and rebasing change a commit's hash, and keep the date it was authored."""
        with self._db.transaction() as db:
            rows = db.execute(
                "SELECT rowid, path, commit_hash FROM links WHERE project = ? AND authored_at = ?",
                (self._project_id, commit.authored_at),
            ).fetchall()
            changed = set(paths)
            db.executemany(
                "UPDATE OR REPLACE links SET commit_hash = ?, subject = ? WHERE rowid = ?",
                [
                    (commit.hash, commit.subject, rowid)
                    for rowid, path, old in rows
                    if path in changed and old not in ancestors
                ],
            )

    def of_file(self, path: str) -> list[Link]:
        """Newest first."""
        rows = self._db.query(f"{_SELECT} AND path = ? {_NEWEST}", (self._project_id, path))
        return [Link(*row) for row in rows]

    def of_spelling(self, spelling: str) -> list[Link]:
        """Of every file that a prompt could mean by `spelling`, such as its bare name."""
        ending = f"/{spelling}"
        rows = self._db.query(
            f"{_SELECT} AND substr('/' || path, ?) = ? {_NEWEST}",
            (self._project_id, -len(ending), ending),
        )
        return [Link(*row) for row in rows]

    def latest(self) -> list[Link]:
        rows = self._db.query(f"{_SELECT} {_NEWEST} LIMIT {LATEST_LINKS}", (self._project_id,))
        return [Link(*row) for row in rows]
