"""What was said in captured sessions, and which sessions must never be captured."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from killick_core.errors import KillickError
from killick_core.local.database import Database
from killick_core.local.files import valid_text
from memory.capture.refusals import digest_name
from memory.capture.schema import FILE, MIGRATIONS
from memory.capture.spacing import spaced, unspaced

SIGHTING_SLACK_SECONDS = 120
_SESSIONS = "SELECT id, agent, project, title, started, ended, path, wire_id, author FROM sessions"


@dataclass(frozen=True)
class Session:
    id: str
    agent: str
    project: str  # empty if the transcript does not say
    title: str
    started: float
    ended: float
    path: str
    wire_id: str  # what the proxy's stores call it, which is nearly always `id`
    author: str = ""  # the teammate who shared it: such a session is searched, and nothing more


@dataclass(frozen=True)
class Said:
    role: str  # user, assistant, sub-agent or thinking
    at: float
    text: str
    digest: bytes = b""  # the same whenever and from whichever copy it is read
    position: int = 0


@dataclass(frozen=True)
class Prompt:
    """Typed words that memory has not seen yet."""

    id: int
    text: str
    at: float
    before: str  # the reply that they answer
    session: Session


class CaptureStore:
    def __init__(self, home: Path, *, wait_seconds: float = 10) -> None:
        self.database = Database(home / FILE, MIGRATIONS, wait_seconds=wait_seconds)

    @property
    def exists(self) -> bool:
        return self.database.path.exists()

    def stamps(self) -> dict[bytes, tuple[str, bool]]:
        """Each source's stamp when it was last read, and whether it was blank."""
        rows = self.database.query("SELECT name, stamp, blank FROM sources")
        return {name: (stamp, bool(blank)) for name, stamp, blank in rows}

    def stamp(self, source: bytes, stamp: str, *, blank: bool) -> None:
        self.database.query("REPLACE INTO sources VALUES (?, ?, ?)", (source, stamp, blank))

    def digests(self, session_id: str) -> set[bytes]:
        rows = self.database.query("SELECT digest FROM messages WHERE session = ?", (session_id,))
        return {digest for (digest,) in rows}

    def save(
        self, session: Session, source: bytes, fresh: Sequence[Said], current: set[bytes]
    ) -> None:
        """Write `fresh`, and drop what came from this source but is not among `current`."""
        with self.database.transaction() as connection:
            _save_session(connection, session)
            mine = "SELECT id, digest FROM messages WHERE session = ? AND source = ?"
            rows = connection.execute(mine, (session.id, source)).fetchall()
            gone = [(row_id,) for row_id, digest in rows if digest not in current]
            connection.executemany("DELETE FROM messages WHERE id = ?", gone)
            shared = {"session": session.id, "source": source, "author": session.author}
            connection.executemany(
                """INSERT INTO messages (session, source, digest, position, role, at, text, learned)
                VALUES (:session, :source, :digest, :position, :role, :at, :text,
                        :role != 'user' OR :author != '')
                ON CONFLICT (session, digest) DO UPDATE
                SET position = :position, text = :text, learned = excluded.learned""",
                (shared | vars(said) | {"text": spaced(said.text)} for said in fresh),
            )
            _index_title(connection, session.id)

    def unlearned(self, limit: int) -> list[Prompt]:
        """Oldest first, so that a later decision supersedes an earlier one."""
        rows = self.database.query(
            f"""SELECT m.id, m.text, m.at, ifnull((
                SELECT iif(role = 'assistant', text, '') FROM messages
                WHERE session = m.session AND (at, position) < (m.at, m.position)
                    AND role IN ('user', 'assistant')
                ORDER BY at DESC, position DESC LIMIT 1
            ), ''), s.*
            FROM messages m JOIN ({_SESSIONS}) s ON s.id = m.session
            WHERE NOT m.learned ORDER BY m.at, m.position LIMIT ?""",
            (limit,),
        )
        return [
            Prompt(row_id, unspaced(text), at, unspaced(before), Session(*session))
            for row_id, text, at, before, *session in rows
        ]

    def count_unlearned(self) -> int:
        return int(self.database.query("SELECT count(*) FROM messages WHERE NOT learned")[0][0])

    def mark_learned(self, prompts: Iterable[Prompt]) -> None:
        with self.database.transaction() as connection:
            ids = [(prompt.id,) for prompt in prompts]
            connection.executemany("UPDATE messages SET learned = 1 WHERE id = ?", ids)

    def sessions(self, project_id: str | None = None) -> list[Session]:
        """Newest first."""
        sql = f"{_SESSIONS} WHERE project = ifnull(?, project) ORDER BY ended DESC, id"
        return [Session(*row) for row in self.database.query(sql, (project_id,))]

    def session(self, name: str) -> Session | None:
        """The session with this id, or the only one whose id begins so."""
        rows = self.database.query(f"{_SESSIONS} WHERE ? IN (id, wire_id) LIMIT 1", (name,))
        if name and not rows:
            sql = f"{_SESSIONS} WHERE instr(id, ?) = 1 LIMIT 2"
            rows = self.database.query(sql, (name,))
        if len(rows) > 1:
            raise KillickError(f"several sessions begin with {name}: give more of the id")
        return Session(*rows[0]) if rows else None

    def messages(self, session_id: str) -> list[Said]:
        sql = "SELECT role, at, text FROM messages WHERE session = ? ORDER BY at, position"
        rows = self.database.query(sql, (session_id,))
        return [Said(role, at, unspaced(text)) for role, at, text in rows]

    def project_of(self, path: Path) -> str:
        row = self.database.first("SELECT project FROM sessions WHERE path = ?", (shown(path),))
        return row[0] if row else ""

    def note_sighting(self, opening: str, wire_id: str, at: float) -> None:
        row = (digest_name("opening", opening.strip()), wire_id, at)
        self.database.query("INSERT INTO sightings VALUES (?, ?, ?)", row)

    def wire_ids(self, opening: str, started: float, ended: float) -> list[str]:
        """The ids under which the proxy saw a session that opened so, at that time."""
        span = (started - SIGHTING_SLACK_SECONDS, ended + SIGHTING_SLACK_SECONDS)
        rows = self.database.query(
            """SELECT wire_id FROM sightings WHERE opening = ? AND at BETWEEN ? AND ?
            GROUP BY wire_id ORDER BY min(abs(at - ?))""",
            (digest_name("opening", opening.strip()), *span, started),
        )
        return [wire_id for (wire_id,) in rows]

    def refuse(self, session_id: str) -> None:
        """Never capture any more of this session."""
        name = digest_name("session", session_id)
        self.database.query("INSERT OR IGNORE INTO refusals VALUES (?, NULL)", (name,))

    def refuses(self, session_ids: Iterable[str], project_id: str, started: float) -> bool:
        names = [
            digest_name("project", project_id),
            *(digest_name("session", id_) for id_ in session_ids),
        ]
        sql = "SELECT 1 FROM refusals WHERE name = ? AND (until IS NULL OR until >= ?)"
        return any(self.database.first(sql, (name, started)) for name in names)

    def synced(self, project_id: str) -> set[str]:
        rows = self.database.query("SELECT item FROM synced WHERE project = ?", (project_id,))
        return {item for (item,) in rows}

    def set_synced(self, project_id: str, items: Iterable[str]) -> None:
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM synced WHERE project = ?", (project_id,))
            rows = [(project_id, item) for item in items]
            connection.executemany("INSERT INTO synced VALUES (?, ?)", rows)

    def shared(self, project_id: str, origins: Iterable[str] | None = None) -> set[str]:
        """The items ever shared from here: all, or those of these memories and sessions."""
        names = None if origins is None else {digest_name("origin", origin) for origin in origins}
        sql = "SELECT item, origin FROM shared WHERE project = ?"
        rows = self.database.query(sql, (project_id,))
        return {item for item, origin in rows if names is None or origin in names}

    def note_shared(self, project_id: str, items: Mapping[str, str]) -> None:
        """`items` holds each one's id, by the id of its memory or session."""
        with self.database.transaction() as connection:
            rows = [
                (project_id, item, digest_name("origin", origin)) for origin, item in items.items()
            ]
            connection.executemany("INSERT OR IGNORE INTO shared VALUES (?, ?, ?)", rows)

    def remove(self, session_id: str) -> int:
        """Unlike forgetting, this lets the session come back."""
        with self.database.transaction() as connection:
            sql = "DELETE FROM sessions WHERE ? IN (id, wire_id)"
            return connection.execute(sql, (session_id,)).rowcount

    def forget_session(self, session_id: str) -> int:
        return self._erase([session_id])

    def forget_project(self, project_id: str) -> int:
        """Sessions that begin from now on are captured again, unless the project is excluded."""
        with self.database.transaction() as connection:
            now = "(julianday('now') - 2440587.5) * 86400"
            name = digest_name("project", project_id)
            connection.execute(f"REPLACE INTO refusals VALUES (?, {now})", (name,))
            self.set_synced(project_id, ())
            connection.execute("DELETE FROM shared WHERE project = ?", (project_id,))
            return self._erase([session.id for session in self.sessions(project_id)])

    def _erase(self, session_ids: Sequence[str]) -> int:
        with self.database.transaction() as connection:
            for session_id in session_ids:
                self.refuse(session_id)
            erased = sum(map(self.remove, session_ids))
            # FTS5 only marks words as deleted, until it rewrites its index.
            connection.execute("INSERT INTO words (words) VALUES ('optimize')")
        return erased


def shown(path: Path) -> str:
    """A path as valid text, whatever bytes its name holds."""
    return valid_text(str(path))


def _save_session(connection: sqlite3.Connection, session: Session) -> None:
    if session.project:  # memory passed over whatever was typed before the project was known
        connection.execute(
            """UPDATE messages SET learned = 0 WHERE role = 'user'
            AND session = (SELECT id FROM sessions WHERE id = ? AND project = '')""",
            (session.id,),
        )
    # The project stays as first found, because a worktree may have been removed since.
    connection.execute(
        """INSERT INTO sessions
        VALUES (:id, :agent, :project, :title, :started, :ended, :path, :wire_id, :author)
        ON CONFLICT (id) DO UPDATE SET
            project = iif(project = '', :project, project),
            title = iif(:title = '' OR (title != '' AND :started > started), title, :title),
            path = iif(:title = '', path, :path),
            started = min(started, :started), ended = max(ended, :ended), wire_id = :wire_id""",
        vars(session),
    )


def _index_title(connection: sqlite3.Connection, session_id: str) -> None:
    (title,) = connection.execute(
        "SELECT title FROM sessions WHERE id = ?", (session_id,)
    ).fetchone()
    first = "SELECT id FROM messages WHERE session = :session ORDER BY at, position LIMIT 1"
    wanted = f"iif(id = ({first}), :title, '')"
    connection.execute(
        f"UPDATE messages SET title = {wanted} WHERE session = :session AND title != {wanted}",
        {"session": session_id, "title": spaced(title)},
    )
