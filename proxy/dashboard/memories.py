"""What the memory page draws, and its one action."""

import time
from collections.abc import Mapping

from killick_core.model.conversation import Json
from killick_core.model.lifecycle import State
from memory.store.memories import MemoryStore
from memory.store.records import Memory
from receipts.ledger import Ledger
from receipts.reading import Scope, latest_session, read_account

SHOWN = 200


class Memories:
    def __init__(self, store: MemoryStore, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger

    def revision(self) -> str:
        return str(self._store.overall_revision())

    def listing(self, query: Mapping[str, str]) -> Json:
        """A project's memories that hold every word of the search, the newest first."""
        projects = [*self._store.projects(), ""]
        project = query.get("project")
        if project not in projects:
            project = next((each for each in self._at_work() if each in projects), projects[0])
        found = self._store.containing(project, query.get("search", "").casefold().split())
        current = [key for key, state in found.items() if state != State.ARCHIVED]
        keys = list(found) if query.get("archived") == "true" else current
        memories = self._store.by_keys(keys[:SHOWN])
        return {
            "project": project,
            "projects": projects,
            "total": len(keys),
            "archived": len(found) - len(current),
            "memories": [_drawn(memories[key]) for key in keys[:SHOWN] if key in memories],
        }

    def forget(self, query: Mapping[str, str]) -> Json:
        memory = self._store.get(query.get("project") or None, query.get("id", ""))
        self._store.erase(memory)
        return {"forgotten": memory.id}

    def _at_work(self) -> list[str]:
        return read_account(self._ledger, Scope(session=latest_session(self._ledger))).projects


def _drawn(memory: Memory) -> Json:
    fields = ("id", "text", "project", "kind", "origin", "created_at", "relevance")
    return {name: getattr(memory, name) for name in fields} | {
        "state": "superseded" if memory.superseded_by else memory.state,
        "flags": memory.flags(time.time()),
    }
