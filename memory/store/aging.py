"""What a human turn does to the stored memories: decay, changes of state, and eviction."""

import math
import sqlite3
import time

from killick_core.model.lifecycle import State
from killick_core.settings.memory import LifecycleSettings, MemorySettings
from memory.store import tables
from memory.store.memories import MemoryStore

_ROUNDING = 1e-9
_EVICTION_ORDER = " ".join(f"WHEN '{state}' THEN {rank}" for rank, state in enumerate(State))


def advance(
    store: MemoryStore, project: str | None, session: str, rules: LifecycleSettings
) -> None:
    """Count one turn on the clocks of the session, its project and the user."""
    with store.database.transaction() as connection:
        clocks = connection.execute(
            "SELECT * FROM clocks WHERE scope IN (?, '') AND session IN (?, '')",
            (project or "", session),
        )
        for clock in clocks.fetchall():
            _tick(connection, clock, rules)


def evict(store: MemoryStore, project: str, session: str, settings: MemorySettings) -> None:
    """Bring a project and a session within their caps. What lasts is never evicted."""
    caps = {session: settings.max_session_items} | {"": settings.max_items}
    with store.database.transaction() as connection:
        for owner, cap in caps.items():
            clock = "(SELECT clock FROM clocks WHERE scope = ? AND session = ?)"
            count = f"SELECT count(*) FROM memories WHERE clock = {clock}"
            excess = connection.execute(count, (project, owner)).fetchone()[0] - cap
            if excess <= 0:
                continue
            order = f"ORDER BY CASE state {_EVICTION_ORDER} END, level, key LIMIT {excess}"
            where = f"clock = {clock} AND NOT lasting AND NOT pinned {order}"
            for memory in store.select(where, project, owner):
                # Evicting a correction must not bring back what it corrected.
                pending = [memory]
                while pending:
                    gone = pending.pop()
                    pending += (old for old in store.forget(gone) if not old.lasting)
                    tables.log(connection, gone, "evicted", f"was {gone.state}")


def _tick(connection: sqlite3.Connection, clock: sqlite3.Row, rules: LifecycleSettings) -> None:
    turn, fade = clock["turn"] + 1, clock["fade"] + math.log(rules.decay)
    sql = "UPDATE clocks SET turn = ?, fade = ? WHERE clock = ?"
    connection.execute(sql, (turn, fade, clock["clock"]))

    def move(old: State, new: State, condition: str, bound: float, also: str = "") -> None:
        where = f"clock = :clock AND state = :old AND {condition}"
        values = {**clock, "old": old, "new": new, "bound": bound, "now": time.time()}
        events = f"INSERT INTO events SELECT scope, id, :now, :new, '' FROM memories WHERE {where}"
        if connection.execute(events, values).rowcount:
            connection.execute(f"UPDATE memories SET state = :new {also} WHERE {where}", values)

    dormant = math.log(rules.dormant_below) - fade - _ROUNDING
    archived = math.log(rules.archived_at) - fade + _ROUNDING
    ripe = turn - rules.fresh_turns
    move(State.FRESH, State.ACTIVE, "created_turn <= :bound", ripe, ", level = -:fade")
    move(State.ACTIVE, State.DORMANT, "pinned = 0 AND level < :bound", dormant)
    move(State.DORMANT, State.ARCHIVED, "pinned = 0 AND level <= :bound", archived)
