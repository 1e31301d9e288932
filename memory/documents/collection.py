"""A project's documents as they are stored, and bringing those up to date."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from killick_core.errors import KillickError
from killick_core.local.files import decode_text
from killick_core.local.project import Project
from killick_core.redact import redact
from memory.documents.sources import DocumentFile, survey
from memory.index.hybrid import Entry
from memory.knowledge.store import KnowledgeStore

EMBEDDED_CHARACTERS = 512

_CHUNKS = "chunks JOIN documents ON document = id"


@dataclass(frozen=True)
class Passage:
    """A stored chunk, with its document."""

    key: int
    breadcrumb: str
    text: str
    path: str
    title: str
    sha256: str


@dataclass
class Differences:
    """How the files differ from what is stored."""

    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # path: why


class Documents:
    """This is also the `memory.index.live.DocumentFile` of the project's document index."""

    def __init__(self, store: KnowledgeStore, project: Project) -> None:
        self._db = store.db
        self._project = project

    def status(self) -> Differences:
        return self._compare()[0]

    def ingest(self) -> Differences:
        """Each file is replaced atomically, so a search never sees half of one."""
        differences, fresh = self._compare()
        for source, text in fresh:
            self._replace(source, text)
        with self._db.transaction() as db:
            gone = [(self._project.id, path) for path in differences.removed]
            db.executemany("DELETE FROM documents WHERE project = ? AND path = ?", gone)
        return differences

    def document_of(self, key: int) -> list[Passage]:
        """Every passage of the document that holds `key`, in reading order."""
        rows = self._db.query(
            f"SELECT key, breadcrumb, text, path, title, sha256 FROM {_CHUNKS} "
            "WHERE document = (SELECT document FROM chunks WHERE key = ?) ORDER BY key",
            (key,),
        )
        return [Passage(*row) for row in rows]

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

    def _compare(self) -> tuple[Differences, list[tuple[DocumentFile, str]]]:
        if not self._project.root.is_dir():
            raise KillickError(f"the project's folder {self._project.root} does not exist")
        sql = "SELECT path, sha256 FROM documents WHERE project = ?"
        stored = {row["path"]: row["sha256"] for row in self._db.query(sql, (self._project.id,))}
        found = survey(self._project.root)
        differences, fresh = Differences(skipped=found.skipped), []
        for source in found.sources:
            if stored.get(source.path) == source.sha256:
                differences.unchanged.append(source.path)
                continue
            try:
                fresh.append((source, decode_text(source.content, "it")))
            except KillickError as error:
                differences.skipped[source.path] = str(error).removeprefix("it, ")
                continue
            (differences.changed if source.path in stored else differences.new).append(source.path)
        differences.removed = sorted(stored.keys() - differences.unchanged - {*differences.changed})
        return differences, fresh

    def _replace(self, source: DocumentFile, text: str) -> None:
        from memory.documents.markdown import split

        document = split(redact(text), PurePosixPath(source.path).stem)
        name = (self._project.id, source.path)
        with self._db.transaction() as db:
            old = db.execute(
                f"SELECT breadcrumb, text, vector FROM {_CHUNKS} WHERE project = ? AND path = ?",
                name,
            )
            vectors = {(breadcrumb, text): vector for breadcrumb, text, vector in old}
            db.execute("DELETE FROM documents WHERE project = ? AND path = ?", name)
            row = (*name, document.title, source.sha256)
            added = db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            chunks = [(chunk.breadcrumb, chunk.text) for chunk in document.chunks]
            db.executemany(
                "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)",
                [(added, *chunk, vectors.get(chunk)) for chunk in chunks],
            )
