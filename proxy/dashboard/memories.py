"""What the memory page draws, and its one action."""

import time
from collections.abc import Mapping
from pathlib import Path

from killick_core.model.conversation import Json
from killick_core.model.lifecycle import State
from memory.store.memories import MemoryStore
from memory.store.records import Memory
from receipts.ledger import Ledger
from receipts.reading import Scope, latest_session, read_account

SHOWN = 200


class Memories:
    def __init__(self, home: Path, ledger: Ledger) -> None:
        self._store = MemoryStore(home)
        self._ledger = ledger

    def revision(self) -> str:
        clocks = self._store.database.query("SELECT total(revision), total(turn) FROM clocks")
        return str(tuple(clocks[0]))

    def listing(self, query: Mapping[str, str]) -> Json:
        """A project's memories that hold every word of the search, the newest first."""
        database = self._store.database
        scopes = database.query("SELECT DISTINCT scope FROM memories WHERE scope != '' ORDER BY 1")
        projects = [*(scope for (scope,) in scopes), ""]
        project = query.get("project")
        if project not in projects:
            project = next((each for each in self._at_work() if each in projects), projects[0])
        rows = database.query(
            "SELECT key, state = ?, text || ' ' || id || ' ' || kind FROM memories"
            " WHERE scope IN (?, '') ORDER BY created_at DESC, key DESC",
            (State.ARCHIVED, project),
        )
        words = query.get("search", "").casefold().split()
        found = [row for row in rows if all(word in row[2].casefold() for word in words)]
        with_archived = query.get("archived") == "true"
        keys = [key for key, archived, _ in found if with_archived or not archived]
        memories = self._store.by_keys(keys[:SHOWN])
        return {
            "project": project,
            "projects": projects,
            "total": len(keys),
            "archived": sum(archived for _, archived, _ in found),
            "memories": [_drawn(memories[key]) for key in keys[:SHOWN] if key in memories],
        }

    def forget(self, query: Mapping[str, str]) -> Json:
        memory = self._store.get(query.get("project") or None, query.get("id", ""))
        self._store.forget(memory)
        return {"forgotten": memory.id}

    def _at_work(self) -> list[str]:
        return read_account(self._ledger, Scope(session=latest_session(self._ledger))).projects


def _drawn(memory: Memory) -> Json:
    fields = ("id", "text", "project", "kind", "origin", "created_at", "relevance")
    return {name: getattr(memory, name) for name in fields} | {
        "state": "superseded" if memory.superseded_by else memory.state,
        "flags": memory.flags(time.time()),
    }
