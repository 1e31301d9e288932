"""The tables of plans.db."""

from pathlib import Path

from killick_core.local.database import Database

HURRIED_SECONDS = 2  # every call writes here, so under load they queue
MIGRATIONS = [
    """
    CREATE TABLE edits (
        id TEXT PRIMARY KEY,
        parent TEXT,                -- the plan before, whose originals this one may refer to
        extends INTEGER NOT NULL,   -- 1: injections added to the parent. 0: a whole plan
        body BLOB NOT NULL
    );
    CREATE TABLE steps (
        id TEXT PRIMARY KEY,
        parent TEXT,
        project TEXT NOT NULL,
        history BLOB NOT NULL,      -- the last link of the hash chain
        length INTEGER NOT NULL,
        session TEXT NOT NULL,
        named INTEGER NOT NULL,     -- the agent itself named the session
        thread TEXT NOT NULL,
        private INTEGER NOT NULL,
        at REAL NOT NULL,           -- by the request's clock
        stored_at REAL NOT NULL,    -- by ours
        plan TEXT,
        observed TEXT,              -- the plan that observe mode would have sent
        carried REAL NOT NULL,
        token_scale REAL NOT NULL,
        state TEXT NOT NULL,
        marks TEXT NOT NULL
    );
    CREATE INDEX steps_by_history ON steps (history);
    CREATE INDEX steps_by_session ON steps (session);
    CREATE TABLE originals (reference TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE mentions (
        edit TEXT NOT NULL REFERENCES edits ON DELETE CASCADE,
        reference TEXT NOT NULL,
        PRIMARY KEY (edit, reference)
    ) WITHOUT ROWID;
    CREATE TABLE snapshots (
        step TEXT PRIMARY KEY REFERENCES steps ON DELETE CASCADE,
        extends INTEGER NOT NULL,   -- 1: what was added since the parent step. 0: everything
        body BLOB NOT NULL
    );
    CREATE TABLE places (directory TEXT PRIMARY KEY, project TEXT NOT NULL, root TEXT NOT NULL);
    """,
    "CREATE TABLE windows (model TEXT PRIMARY KEY, tokens INTEGER NOT NULL, at REAL NOT NULL);",
    """
    ALTER TABLE steps ADD COLUMN stem BLOB;  -- the chain's link at the last reply, if it is a stray
    CREATE INDEX steps_by_stem ON steps (stem) WHERE stem IS NOT NULL;
    """,
    """
    CREATE TABLE previews (
        project TEXT NOT NULL, agent TEXT NOT NULL,
        step TEXT NOT NULL REFERENCES steps ON DELETE CASCADE,
        body BLOB NOT NULL,
        PRIMARY KEY (project, agent)
    );
    """,
]


def open_database(home: Path) -> Database:
    return Database(home / "plans.db", MIGRATIONS, hurried_seconds=HURRIED_SECONDS)
