"""Listing a project's memories a page at a time, without loading them all."""

from collections.abc import Collection

from killick_core.model.lifecycle import State
from memory.store.memories import MemoryStore
from memory.store.records import STALE_SECONDS

_VIEWS = {
    "all": "TRUE",
    "unarchived": "state != :archived",
    "current": "superseded_by IS NULL AND (lasting OR pinned OR state != :archived)",
    "review": "superseded_by IS NULL AND (NOT reviewed OR verified_at <= :stale)",
    "pinned": "pinned",
    "superseded": "superseded_by IS NOT NULL",
}
_LISTING = f"""
    SELECT key, text || ' ' || id || ' ' || kind, {", ".join(_VIEWS.values())} FROM memories
    WHERE scope IN (:project, '') ORDER BY created_at DESC, key DESC
"""


def keys_by_view(
    store: MemoryStore, project: str, now: float, search: str = "", ranked: Collection[int] = ()
) -> dict[str, list[int]]:
    """The `ranked` memories in their order, then the newest that hold every word of `search`."""
    values = {"project": project, "archived": State.ARCHIVED, "stale": now - STALE_SECONDS}
    rows = {row[0]: row for row in store.database.query(_LISTING, values)}
    words = search.casefold().split()
    holding = (key for key, row in rows.items() if all(w in row[1].casefold() for w in words))
    found = [rows[key] for key in dict.fromkeys((*ranked, *holding)) if key in rows]
    views = {view: [row[0] for row in found if row[at]] for at, view in enumerate(_VIEWS, start=2)}
    waiting = {*views["review"], *(memory.key for memory in store.doubted(project))}
    return views | {"review": [key for key in views["all"] if key in waiting]}
