"""A project's memories, as entries of an index."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence

from memory.index.hybrid import Entry
from memory.store.memories import MemoryStore
from memory.store.records import Rule


class MemoryCorpus:
    def __init__(self, store: MemoryStore, project: str | None) -> None:
        self._store = store
        self._project = project

    def revision(self) -> tuple[int, ...]:
        return self._store.revision(self._project)

    def keys(self) -> list[int]:
        [[listed]] = self._store.database.query(
            "SELECT json_group_array(key) FROM memories "
            "WHERE scope IN (?, '') AND superseded_by IS NULL AND NOT (mandatory AND reviewed)",
            (self._project or "",),
        )
        keys: list[int] = json.loads(listed)
        return keys

    def entries(self, keys: Sequence[int]) -> Iterator[Entry]:
        rows = self._store.database.query(
            "SELECT key, text, tags, rule, thread, created_at, vector FROM memories "
            "LEFT JOIN vectors USING (key) WHERE key IN (SELECT value FROM json_each(?)) "
            "ORDER BY key",
            (json.dumps(keys),),
        )
        for key, text, tags, rule, thread, created_at, vector in rows:
            keywords = [text, *(json.loads(tags) if tags != "[]" else ())]
            if thread:  # people ask about a conversation by when it was
                keywords.append(time.strftime("%B %Y", time.gmtime(created_at)))
            rationale = Rule(**json.loads(rule)).rationale if rule else ""
            yield Entry(key, "\n".join(keywords), text, vector, rationale, thread)

    def keep_vectors(self, vectors: Mapping[int, bytes]) -> None:
        with self._store.database.transaction() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO vectors SELECT key, ? FROM memories WHERE key = ?",
                [(vector, key) for key, vector in vectors.items()],
            )
