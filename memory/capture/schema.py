"""The tables of `capture.db`."""

FILE = "capture.db"
MIGRATIONS = [
    """
    CREATE TABLE sources (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, blank INTEGER NOT NULL);
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, project TEXT NOT NULL, title TEXT NOT NULL,
        started REAL NOT NULL, ended REAL NOT NULL, path TEXT NOT NULL, wire_id TEXT NOT NULL,
        author TEXT NOT NULL
    );
    CREATE INDEX sessions_by_project ON sessions (project);
    CREATE INDEX sessions_by_path ON sessions (path);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        digest BLOB NOT NULL, source BLOB NOT NULL, position INTEGER NOT NULL,
        role TEXT NOT NULL, at REAL NOT NULL, learned INTEGER NOT NULL,
        title TEXT NOT NULL DEFAULT '', -- the session's, on its first message alone
        text TEXT NOT NULL,
        UNIQUE (session, digest)
    );
    CREATE INDEX messages_in_order ON messages (session, at, position);
    CREATE INDEX messages_to_learn ON messages (at, position) WHERE NOT learned;
    CREATE VIRTUAL TABLE words USING fts5 (
        title, text, content = messages, content_rowid = id,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
    );
    CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
        INSERT INTO words (rowid, title, text) VALUES (new.id, new.title, new.text);
    END;
    CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN
        INSERT INTO words (words, rowid, title, text)
        VALUES ('delete', old.id, old.title, old.text);
    END;
    CREATE TRIGGER message_changed AFTER UPDATE OF title, text ON messages BEGIN
        INSERT INTO words (words, rowid, title, text)
        VALUES ('delete', old.id, old.title, old.text);
        INSERT INTO words (rowid, title, text) VALUES (new.id, new.title, new.text);
    END;
    -- Digests of forgotten or private sessions, and of forgotten projects with the time of it.
    CREATE TABLE refusals (name BLOB PRIMARY KEY, until REAL);
    -- Gemini CLI sends no session id, so its sessions are known by their first prompt and time.
    CREATE TABLE sightings (opening BLOB NOT NULL, wire_id TEXT NOT NULL, at REAL NOT NULL);
    CREATE INDEX sightings_by_opening ON sightings (opening);
    -- What `killick sync` has imported, so that an item which was then deleted stays deleted.
    CREATE TABLE synced (project TEXT NOT NULL, item TEXT NOT NULL, PRIMARY KEY (project, item));
    """,
    """
    -- What `killick share` has written, and a digest of the memory or session that it came from.
    CREATE TABLE shared (
        project TEXT NOT NULL, item TEXT NOT NULL, origin BLOB NOT NULL,
        PRIMARY KEY (project, item, origin)
    );
    """,
    """
    -- For briefs. A session here is a `wire_id`, and need not have been captured.
    CREATE TABLE handoffs (
        session TEXT PRIMARY KEY, project TEXT NOT NULL, agent TEXT NOT NULL, branch TEXT NOT NULL,
        at REAL NOT NULL, is_chat INTEGER NOT NULL,
        prompts TEXT NOT NULL, reply TEXT NOT NULL, files TEXT NOT NULL, todos TEXT NOT NULL,
        is_finished INTEGER NOT NULL
    );
    CREATE INDEX handoffs_by_project ON handoffs (project, at);
    CREATE TABLE failures (
        session TEXT NOT NULL, project TEXT NOT NULL, at REAL NOT NULL, reason TEXT NOT NULL,
        cause TEXT NOT NULL, command TEXT NOT NULL, error TEXT NOT NULL,
        instead TEXT NOT NULL, first TEXT NOT NULL, PRIMARY KEY (session, cause)
    );
    CREATE INDEX failures_by_project ON failures (project, at);
    UPDATE sources SET stamp = '';  -- so that the next ingest finds them in old transcripts too
    """,
    """
    -- Memory reads these again, to vet what an earlier release learned from them.
    UPDATE messages SET learned = 0
    WHERE role = 'user' AND session IN (SELECT id FROM sessions WHERE author = '');
    """,
    """
    UPDATE sessions SET title = redact(title);
    UPDATE messages SET title = redact(title), text = redact(text)
    WHERE text != redact(text) OR title != redact(title);
    INSERT INTO words (words) SELECT 'optimize' WHERE changes();  -- or it keeps the old words
    """,
]
