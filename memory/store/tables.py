"""The tables of `memory.db`.

A `scope` is a project's id, or empty for user-wide memories. Each scope, and each session, has a
clock that counts human turns. Decay is kept on the clock, as `fade`, the sum of the logarithms of
its decay factors. A memory's relevance is `exp(level + fade)`, so a turn rewrites only the
memories that change state.
"""

import json
import math
import sqlite3
import time
from dataclasses import asdict, fields
from typing import Any

from killick_core.model.lifecycle import State
from memory.store.records import Memory, Origin, Rule

MIGRATIONS = [
    """
    CREATE TABLE clocks (
        scope TEXT NOT NULL,
        session TEXT NOT NULL,  -- empty for the scope's own clock
        clock INTEGER PRIMARY KEY,
        turn INTEGER NOT NULL DEFAULT 0,
        fade REAL NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,  -- changes with what can be recalled
        UNIQUE (scope, session)
    );
    CREATE TABLE memories (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        scope TEXT NOT NULL,
        id TEXT NOT NULL,
        text TEXT NOT NULL,
        kind TEXT NOT NULL,
        origin TEXT NOT NULL,
        created_at REAL NOT NULL,
        lasting INTEGER NOT NULL,
        tags TEXT NOT NULL,
        rule TEXT,
        mandatory INTEGER NOT NULL,
        session TEXT NOT NULL,
        session_only INTEGER NOT NULL,
        agent TEXT NOT NULL,
        quote TEXT NOT NULL,
        thread TEXT NOT NULL,
        author TEXT NOT NULL,
        reviewed INTEGER NOT NULL,
        deliberate INTEGER NOT NULL,
        verified_at REAL,
        superseded_by TEXT,
        pinned INTEGER NOT NULL,
        helpful INTEGER NOT NULL,
        unhelpful INTEGER NOT NULL,
        touches INTEGER NOT NULL,
        state TEXT NOT NULL,
        clock INTEGER NOT NULL REFERENCES clocks ON DELETE CASCADE,
        created_turn INTEGER NOT NULL,
        level REAL NOT NULL,
        UNIQUE (scope, id)
    );
    CREATE INDEX memories_ranked ON memories (scope, superseded_by, mandatory, reviewed);
    CREATE INDEX memories_aging ON memories (clock, state, pinned, level);
    CREATE INDEX memories_by_session ON memories (session);
    CREATE INDEX memories_by_kind ON memories (scope, kind, created_at);
    CREATE TABLE vectors (
        key INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
        vector BLOB NOT NULL
    );
    CREATE TABLE events (
        scope TEXT NOT NULL,
        memory TEXT NOT NULL,
        at REAL NOT NULL,
        what TEXT NOT NULL,
        detail TEXT NOT NULL
    );
    CREATE INDEX events_by_memory ON events (scope, memory);
    -- Digests of the sentences already learned from, which outlive the memories they became.
    CREATE TABLE heard (
        scope TEXT NOT NULL,
        digest BLOB NOT NULL,
        session TEXT NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (scope, digest, session)
    ) WITHOUT ROWID;
    """,
    """
    CREATE TABLE tellings (
        scope TEXT NOT NULL,
        memory TEXT NOT NULL,
        session TEXT NOT NULL,  -- empty for one by hand
        agent TEXT NOT NULL,
        origin TEXT NOT NULL,
        created_at REAL NOT NULL,
        text TEXT NOT NULL,
        quote TEXT NOT NULL,
        kind TEXT NOT NULL,
        session_only INTEGER NOT NULL,
        PRIMARY KEY (scope, memory, session)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE memories ADD COLUMN unvetted INTEGER NOT NULL DEFAULT 0;
    UPDATE memories SET unvetted = 1
    WHERE origin IN ('stated', 'accepted', 'derived') AND NOT deliberate AND verified_at IS NULL;
    """,
    """
    CREATE TABLE prompts (
        scope TEXT NOT NULL,
        session TEXT NOT NULL,
        agent TEXT NOT NULL,
        at REAL NOT NULL,
        place BLOB NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX prompts_by_session ON prompts (scope, session);
    CREATE INDEX prompts_by_age ON prompts (at);
    CREATE TABLE notices (
        scope TEXT NOT NULL,
        id TEXT NOT NULL,
        session TEXT NOT NULL,
        change TEXT NOT NULL,
        PRIMARY KEY (session, scope, id)
    );
    """,
    """
    DELETE FROM vectors WHERE key IN (SELECT key FROM memories WHERE text != redact(text));
    UPDATE memories SET text = redact(text), quote = redact(quote), rule = redact_json(rule);
    UPDATE tellings SET text = redact(text), quote = redact(quote);
    """,
]

SCOPED = ("memories", "clocks", "events", "heard", "tellings", "prompts", "notices")
SELECT = "SELECT memories.*, fade FROM memories JOIN clocks USING (clock)"
_SAME = [field.name for field in fields(Memory) if field.name not in ("project", "relevance")]
_FLAGS = ("lasting", "session_only", "reviewed", "unvetted", "deliberate", "pinned")


def from_row(row: sqlite3.Row) -> Memory:
    values: dict[str, Any] = {name: row[name] for name in _SAME}
    values |= {name: bool(row[name]) for name in _FLAGS}
    steady = row["pinned"] or row["state"] == State.FRESH
    values |= {
        "project": row["scope"] or None,
        "origin": Origin(row["origin"]),
        "state": State(row["state"]),
        "relevance": 1.0 if steady else min(1.0, math.exp(row["level"] + row["fade"])),
        "tags": tuple(json.loads(row["tags"])),
        "rule": Rule(**json.loads(row["rule"])) if row["rule"] else None,
    }
    return Memory(**values)


def insert(connection: sqlite3.Connection, memory: Memory) -> int:
    """Write a row under a new key, and return that."""
    scope = memory.project or ""
    clock = clock_of(connection, scope, memory.session if memory.session_only else "")
    values = {name: getattr(memory, name) for name in _SAME if name != "key"} | {
        "scope": scope,
        "tags": json.dumps(memory.tags),
        "rule": json.dumps(asdict(memory.rule), ensure_ascii=False) if memory.rule else None,
        "mandatory": bool(memory.rule and memory.rule.mandatory),
        "clock": clock["clock"],
        "created_turn": clock["turn"],
        "level": math.log(max(memory.relevance, 1e-9)) - clock["fade"],
    }
    sql = f"INSERT INTO memories ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return connection.execute(sql, list(values.values())).lastrowid or 0


def clock_of(connection: sqlite3.Connection, scope: str, session: str = "") -> sqlite3.Row:
    names = (scope, session)
    connection.execute("INSERT OR IGNORE INTO clocks (scope, session) VALUES (?, ?)", names)
    found = connection.execute("SELECT * FROM clocks WHERE scope = ? AND session = ?", names)
    row: sqlite3.Row = found.fetchone()
    return row


def revise(connection: sqlite3.Connection, project: str | None) -> None:
    """Tell every process's index that the scope has changed.

    The revision is random, not counted, so that a scope that is erased and refilled differs too.
    """
    connection.execute(
        "INSERT INTO clocks (scope, session, revision) VALUES (?, '', random()) "
        "ON CONFLICT DO UPDATE SET revision = random()",
        (project or "",),
    )


def log(connection: sqlite3.Connection, memory: Memory, what: str, detail: str = "") -> None:
    values = (memory.project or "", memory.id, time.time(), what, detail)
    connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", values)
