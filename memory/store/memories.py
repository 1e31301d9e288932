"""The memories of every project, in `memory.db`. Light enough for a hook to import.

A `project` argument is a project's id. Reading a project includes the user-wide memories, and
None reads those alone.
"""

import hashlib
import json
import re
import sqlite3
import time
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from killick_core.errors import KillickError
from killick_core.local.database import Database, empty_journal
from killick_core.local.files import valid_text
from killick_core.model.lifecycle import State
from killick_core.redact import redact
from memory.store import restatements, tables
from memory.store.records import WITHDRAWN, Memory, MemoryEvent
from memory.store.tables import MIGRATIONS, SELECT

_IN_SCOPE = "memories.scope IN (?, '')"
_LISTED = "IN (SELECT value FROM json_each(?))"
_SUPERSEDED_IN_PROJECT = "memories.scope = ? AND superseded_by = ?"
# A link leads to a user-wide memory, unless the project has one of the same id.
_SUPERSEDED_ANYWHERE = (
    "NOT EXISTS (SELECT 1 FROM memories AS own WHERE own.scope = memories.scope "
    "AND own.id = memories.superseded_by AND own.scope != ?) AND superseded_by = ?"
)
_NOT_TEXT = re.compile(r"\x1b\[[\d;]*m|\x00")


class UnknownMemoryError(KillickError):
    """No memory has that id."""


class MemoryStore:
    def __init__(self, home: Path, *, wait_seconds: float = 10) -> None:
        self.database = Database(home / "memory.db", MIGRATIONS, wait_seconds=wait_seconds)

    def close(self) -> None:
        self.database.close()

    def memories(
        self,
        project: str | None,
        *,
        kinds: Collection[str] = (),
        session: str | None = None,
        superseded: bool = False,
        limit: int = -1,
    ) -> list[Memory]:
        """Newest first. `superseded` includes those that are."""
        clauses, values = [_IN_SCOPE], [project or ""]
        if kinds:
            clauses.append(f"kind {_LISTED}")
            values.append(json.dumps(list(kinds)))
        if session is not None:
            clauses.append("memories.session = ?")
            values.append(session)
        if not superseded:
            clauses.append("+superseded_by IS NULL")  # `+` steers SQLite to a narrower index
        order = f"ORDER BY created_at DESC, key DESC LIMIT {limit:d}"
        return self.select(f"{' AND '.join(clauses)} {order}", *values)

    def find(self, project: str | None, ids: Iterable[str]) -> dict[str, Memory]:
        """Those of `ids` that exist. The project's own wins over a user-wide namesake."""
        where = f"{_IN_SCOPE} AND id {_LISTED} ORDER BY memories.scope"
        return {m.id: m for m in self.select(where, project or "", json.dumps(list(ids)))}

    def get(self, project: str | None, id: str) -> Memory:
        if memory := self.find(project, [id]).get(id):
            return memory
        raise UnknownMemoryError(
            f"there is no memory {id!r} in this project. `killick memory list --all` shows the ids."
        )

    def by_keys(self, keys: Iterable[int]) -> dict[int, Memory]:
        return {m.key: m for m in self.select(f"key {_LISTED}", json.dumps(list(keys)))}

    def with_text(self, project: str | None, text: str) -> list[Memory]:
        return self.select("memories.scope = ? AND text = ?", project or "", text)

    def resembling(self, memory: Memory, patterns: Collection[str], limit: int) -> list[Memory]:
        """The memories in force in its scope that match most LIKE patterns, rules aside."""
        shared = " + ".join(["(text = ?)", *["(text LIKE ?)"] * len(patterns)])
        rows = self.database.query(
            f"SELECT key, {shared} AS shared FROM memories WHERE scope = ? AND shared > 0 "
            "AND superseded_by IS NULL AND rule IS NULL AND id != ? "
            "AND (NOT session_only OR session = ?) ORDER BY shared DESC, key DESC LIMIT ?",
            (memory.text, *patterns, memory.project or "", memory.id, memory.session, limit),
        )
        found = self.by_keys(row["key"] for row in rows)
        return [found[row["key"]] for row in rows]

    def mandatory(self, project: str | None) -> list[Memory]:
        where = f"{_IN_SCOPE} AND superseded_by IS NULL AND mandatory = 1 AND reviewed"
        return self.select(f"{where} ORDER BY +id", project or "")

    def recent_projects(self, limit: int) -> list[str]:
        """Those that gained a memory last."""
        sql = "SELECT scope FROM memories WHERE scope != '' GROUP BY scope ORDER BY max(key) DESC"
        return [row[0] for row in self.database.query(f"{sql} LIMIT ?", (limit,))]

    def history(self, memory: Memory) -> list[MemoryEvent]:
        sql = "SELECT at, memory, what, detail FROM events WHERE scope = ? AND memory = ?"
        rows = self.database.query(f"{sql} ORDER BY rowid", (memory.project or "", memory.id))
        return [MemoryEvent(*row) for row in rows]

    def revision(self, project: str | None) -> tuple[int, ...]:
        """A cheap value that changes when a memory is added, edited, superseded or removed."""
        sql = "SELECT revision FROM clocks WHERE scope IN (?, '') AND session = '' ORDER BY scope"
        return tuple(row[0] for row in self.database.query(sql, (project or "",)) if row[0])

    def overall_revision(self) -> tuple[float, ...]:
        """Changes whenever any project's memories change or age."""
        return tuple(self.database.query("SELECT total(revision), total(turn) FROM clocks")[0])

    def projects(self) -> list[str]:
        sql = "SELECT DISTINCT scope FROM memories WHERE scope != '' ORDER BY 1"
        return [scope for (scope,) in self.database.query(sql)]

    def replaced_by(self, memory: Memory) -> list[Memory]:
        """Those that it has superseded."""
        return self.select(_superseded_by(memory), memory.project or "", memory.id)

    def select(self, where: str, *values: object) -> list[Memory]:
        rows = self.database.query(f"{SELECT} WHERE {where}", values)
        return [tables.from_row(row) for row in rows]

    def put(self, memories: Iterable[Memory]) -> list[Memory]:
        """Store them all or none, without their secrets, replacing any of the same id.

        Nothing is merged or superseded: `memory.learn.learning.remember` does that.
        """
        cleaned = [_without_secrets(memory) for memory in memories]
        with self.database.transaction() as connection:
            stored = [_put(connection, memory) for memory in cleaned]
            for project in {memory.project for memory in stored}:
                tables.revise(connection, project)
        return stored

    def update(self, memory: Memory, **changes: Any) -> Memory:
        """Change some fields, such as `verified_at` or `reviewed`, and leave the rest as stored."""
        with self.database.transaction() as connection:
            current = self.get(memory.project, memory.id)
            if changes.keys() & {"text", "rule", "tags"}:
                [edited] = self.put([replace(current, **changes)])
                if edited.text != current.text:  # the user's edit outdates every restatement
                    restatements.erase(connection, edited)
                    restatements.note(connection, edited, restatements.by_hand(edited))
                return edited
            if changes.get("pinned") or (current.pinned and "pinned" in changes):
                self.touch([current])
            assignments = ", ".join(f"{name} = ?" for name in changes)
            values = (*changes.values(), current.key)
            connection.execute(f"UPDATE memories SET {assignments} WHERE key = ?", values)
            tables.log(connection, current, "changed", ", ".join(changes))
            tables.revise(connection, memory.project)
            return self.get(memory.project, memory.id)

    def supersede(self, old: Memory, new: Memory | None) -> None:
        """Take `old` out of every channel in favour of `new`. None puts it back."""
        if new:
            check_succession(old, new)
        with self.database.transaction() as connection:
            successor = new and self.get(new.project, new.id)
            while successor:
                if successor.key == old.key:
                    raise KillickError(f"{old.id} would end up superseding itself")
                link = successor.superseded_by or ""
                successor = self.find(successor.project, [link]).get(link)
            sql = "UPDATE memories SET superseded_by = ? WHERE scope = ? AND id = ?"
            connection.execute(sql, (new and new.id, old.project or "", old.id))
            tables.log(connection, old, *(("superseded", new.id) if new else ("restored",)))
            tables.revise(connection, old.project)

    def withdraw(self, memory: Memory) -> None:
        """Supersede it with nothing, so that it can be put back."""
        with self.database.transaction() as connection:
            sql = "UPDATE memories SET superseded_by = ? WHERE scope = ? AND id = ?"
            connection.execute(sql, (WITHDRAWN, memory.project or "", memory.id))
            tables.log(connection, memory, WITHDRAWN)
            tables.revise(connection, memory.project)

    def doubt(self, memory: Memory) -> None:
        """Note that an agent asked to forget it."""
        with self.database.transaction() as connection:
            tables.log(connection, memory, "doubted")

    def doubted(self, project: str) -> list[Memory]:
        """Those that an agent asked to forget, and that the user has not dealt with since."""
        latest = """SELECT what FROM events WHERE events.scope = memories.scope AND memory = id
            AND what IN ('doubted', 'changed', 'edited', 'restored') ORDER BY rowid DESC LIMIT 1"""
        where = f"{_IN_SCOPE} AND superseded_by IS NULL AND ({latest}) = 'doubted'"
        return self.select(where, project)

    def touch(self, memories: Iterable[Memory], what: str = "touched") -> None:
        """Restore full relevance. This revives any state, but never makes a memory fresh."""
        with self.database.transaction() as connection:
            for memory in memories:
                connection.execute(
                    "UPDATE memories SET touches = touches + 1, state = iif(state = ?, state, ?), "
                    "level = (SELECT -fade FROM clocks WHERE clock = memories.clock) WHERE key = ?",
                    (State.FRESH, State.ACTIVE, memory.key),
                )
                tables.log(connection, memory, what, f"was {memory.state}")

    def rate(self, memory: Memory, *, helpful: bool) -> None:
        column = "helpful" if helpful else "unhelpful"
        with self.database.transaction() as connection:
            sql = f"UPDATE memories SET {column} = {column} + 1 WHERE key = ?"
            connection.execute(sql, (memory.key,))
            if helpful:
                self.touch([memory], column)
            else:
                tables.log(connection, memory, column)

    def forget(self, memory: Memory) -> list[Memory]:
        """Erase it, with its history. Returns what it had superseded, which now stands again."""
        scope = memory.project or ""
        with self.database.transaction() as connection:
            current = self.find(memory.project, [memory.id]).get(memory.id, memory)
            names = (scope, memory.id)
            replaced = self.replaced_by(memory)
            link = f"UPDATE memories SET superseded_by = ? WHERE {_superseded_by(memory)}"
            connection.execute(link, (current.superseded_by, *names))
            connection.execute("DELETE FROM memories WHERE scope = ? AND id = ?", names)
            connection.execute("DELETE FROM events WHERE scope = ? AND memory = ?", names)
            restatements.erase(connection, memory)
            for project in {memory.project, *(old.project for old in replaced)}:
                tables.revise(connection, project)
        return [] if current.superseded_by else replaced

    def erase(self, memory: Memory) -> list[Memory]:
        """Forget it, and leave no copy of its words in the file or its journal."""
        with self.database.transaction() as connection:
            sql = "DELETE FROM prompts WHERE instr(lower(text), lower(?))"
            connection.execute(sql, (memory.quote or memory.text,))
            restored = self.forget(memory)
        empty_journal(self.database.path)
        return restored

    def unsay(self, memory: Memory) -> None:
        """As if its session had not said it. It stays if it is pinned, or was said elsewhere."""
        with self.database.transaction() as connection:
            current = self.get(memory.project, memory.id)  # forgetting changes links
            if left := restatements.without_its_session(connection, current):
                self.put([left])
            else:
                self.forget(current)

    def forget_session(self, session_id: str) -> int:
        """Erase what a session said, and return how many memories and restatements that was."""
        if not session_id:
            return 0
        with self.database.transaction() as connection:
            learned = self.select("memories.session = ?", session_id)
            for memory in learned:
                self.unsay(memory)
            sql = "DELETE FROM tellings WHERE session = ?"
            restated = connection.execute(sql, (session_id,)).rowcount
            for table in ("clocks", "heard", "prompts", "notices"):
                connection.execute(f"DELETE FROM {table} WHERE session = ?", (session_id,))
        return len(learned) + restated

    def forget_project(self, project_id: str) -> int:
        if not project_id:
            return 0
        with self.database.transaction() as connection:
            erased = [
                connection.execute(f"DELETE FROM {table} WHERE scope = ?", (project_id,)).rowcount
                for table in tables.SCOPED
            ]
        return erased[0]


def check_succession(old: Memory, new: Memory) -> None:
    if new.project and not old.project:
        raise KillickError(
            f"{old.id} is user-wide and {new.id} belongs to this project, so every other project "
            "would be left with neither. Add the successor with `killick memory add --user`, "
            "or keep both."
        )


def _superseded_by(memory: Memory) -> str:
    return _SUPERSEDED_IN_PROJECT if memory.project else _SUPERSEDED_ANYWHERE


def _put(connection: sqlite3.Connection, memory: Memory) -> Memory:
    created_at = time.time() if memory.created_at is None else memory.created_at
    memory = replace(memory, id=memory.id or _new_id(connection, memory), created_at=created_at)
    sql = "DELETE FROM memories WHERE scope = ? AND id = ?"
    existed = connection.execute(sql, (memory.project or "", memory.id)).rowcount
    tables.log(connection, memory, "edited" if existed else "added")
    return replace(memory, key=tables.insert(connection, memory))


def _new_id(connection: sqlite3.Connection, memory: Memory) -> str:
    """Short, because models cite it, and the same for the same text where that is free."""
    seed = f"{memory.project is None} {memory.text}".encode()
    taken = "SELECT 1 FROM memories WHERE scope IN (?, '') AND id = ?"
    while True:
        seed = hashlib.sha256(seed).digest()
        id = f"m-{seed.hex()[:6]}"
        if not connection.execute(taken, (memory.project or "", id)).fetchone():
            return id


def _without_secrets(memory: Memory) -> Memory:
    if not (text := clean(memory.text)):
        raise KillickError("a memory needs some text")
    rule = memory.rule
    if rule:
        prose: dict[str, Any] = {k: clean(v) for k, v in vars(rule).items() if isinstance(v, str)}
        rule = replace(rule, **prose)
    return replace(memory, text=text, quote=clean(memory.quote), rule=rule)


def clean(text: str) -> str:
    """Text as it is stored: valid, composed Unicode, without colour codes or secrets."""
    plain = _NOT_TEXT.sub("", valid_text(text))
    return redact(unicodedata.normalize("NFC", plain)).strip()
