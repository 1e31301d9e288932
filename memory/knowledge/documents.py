"""A project's documents as they are stored, which is also the `Corpus` of their index."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from killick_core.local.project import Project
from memory.index.hybrid import Entry
from memory.knowledge.store import KnowledgeStore

EMBEDDED_CHARACTERS = 512

_CHUNKS = "chunks JOIN documents ON document = id"


@dataclass(frozen=True)
class DocumentPassage:
    """A stored chunk, with its document."""

    key: int
    breadcrumb: str
    text: str
    path: str
    title: str
    sha256: str


class StoredDocuments:
    def __init__(self, store: KnowledgeStore, project: Project) -> None:
        self._db = store.db
        self._project = project

    def document_of(self, key: int) -> list[DocumentPassage]:
        """Every passage of the document that holds `key`, in reading order."""
        rows = self._db.query(
            f"SELECT key, breadcrumb, text, path, title, sha256 FROM {_CHUNKS} "
            "WHERE document = (SELECT document FROM chunks WHERE key = ?) ORDER BY key",
            (key,),
        )
        return [DocumentPassage(*row) for row in rows]

    def paths_of(self, keys: Sequence[int]) -> dict[int, str]:
        sql = f"SELECT key, path FROM {_CHUNKS} WHERE key IN (SELECT value FROM json_each(?))"
        return dict(map(tuple, self._db.query(sql, (json.dumps(list(keys)),))))

    def revision(self) -> tuple[int, ...]:
        """Empty if there are no documents."""
        sql = "SELECT count(*), max(id) FROM documents WHERE project = ?"
        count, newest = self._db.query(sql, (self._project.id,))[0]
        return (count, newest) if count else ()

    def keys(self) -> list[int]:
        rows = self._db.query(f"SELECT key FROM {_CHUNKS} WHERE project = ?", (self._project.id,))
        return [row[0] for row in rows]

    def entries(self, keys: Sequence[int]) -> Iterator[Entry]:
        rows = self._db.query(
            "SELECT key, breadcrumb, text, vector FROM chunks "
            "WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key",
            (json.dumps(list(keys)),),
        )
        for key, breadcrumb, text, vector in rows:
            meaning = f"{breadcrumb}\n{text[:EMBEDDED_CHARACTERS]}"
            yield Entry(key, f"{breadcrumb}\n{breadcrumb}\n{text}", meaning, vector)

    def keep_vectors(self, vectors: Mapping[int, bytes]) -> None:
        with self._db.transaction() as db:
            rows = [(vector, key) for key, vector in vectors.items()]
            db.executemany("UPDATE chunks SET vector = ? WHERE key = ?", rows)

    def hashes(self) -> dict[str, str]:
        """Each document's SHA-256, by its path."""
        sql = "SELECT path, sha256 FROM documents WHERE project = ?"
        return dict(map(tuple, self._db.query(sql, (self._project.id,))))

    def remove(self, path: str) -> None:
        sql = "DELETE FROM documents WHERE project = ? AND path = ?"
        self._db.query(sql, (self._project.id, path))

    def put(self, path: str, title: str, sha256: str, chunks: Sequence[tuple[str, str]]) -> None:
        """Replace a document atomically. Each (breadcrumb, text) keeps any vector that it had."""
        sql = f"SELECT breadcrumb, text, vector FROM {_CHUNKS} WHERE project = ? AND path = ?"
        row = (self._project.id, path, title, sha256)
        with self._db.transaction() as db:
            vectors = {(crumb, text): vector for crumb, text, vector in db.execute(sql, row[:2])}
            self.remove(path)
            added = db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            rows = [(added, *chunk, vectors.get(chunk)) for chunk in chunks]
            db.executemany("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)", rows)
