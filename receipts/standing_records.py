"""The ledger's records of standing context: names and sizes, and when each piece was used."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from killick_core.local.database import Database

if TYPE_CHECKING:
    from killick_core.model.call import Call

IDLE_SESSIONS = 10
TABLES = ("offers", "uses")  # each has a session, a project and a time

_LATEST_SESSIONS = """
    SELECT session FROM offers WHERE project = ? AND agent = ? AND session != ?
    GROUP BY session ORDER BY max(rowid) DESC LIMIT ?
"""
_LAST_USES = """
    SELECT agent, key, max(at) FROM uses WHERE coalesce(?, project) = project GROUP BY 1, 2
"""
_IN_SESSIONS = "session IN (SELECT value FROM json_each(?))"
_OFFERED = f"""
    SELECT pieces FROM inventories WHERE id IN (SELECT inventory FROM offers WHERE {_IN_SESSIONS})
"""


class Size(NamedTuple):
    """One piece. These are stored: fields may be added, with defaults."""

    kind: str
    name: str
    source: str
    key: str
    tokens: int
    short_tokens: int  # 0 if it has no short form
    sent_tokens: int


class Sizes(NamedTuple):
    """The pieces of one request's standing context."""

    id: str
    pieces: str  # a list of `Size`, as JSON


def read_sizes(pieces: str) -> list[Size]:
    return [Size(*fields) for fields in json.loads(pieces)]


class StandingRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, call: "Call", sizes: Sizes, used: Iterable[str]) -> None:
        place = (call.session, call.project_id, call.agent, call.at)
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO inventories VALUES (?, ?)", sizes)
            connection.execute("REPLACE INTO offers VALUES (?, ?, ?, ?, ?)", (*place, sizes.id))
            rows = ((*place, key) for key in used)
            connection.executemany("REPLACE INTO uses VALUES (?, ?, ?, ?, ?)", rows)

    def idle(self, project: str, agent: str, session: str = "") -> set[str]:
        """The pieces that have gone unused for ten sessions, not counting the one in progress."""
        sessions = self._latest_sessions(project, agent, session, 2 * IDLE_SESSIONS)
        if len(sessions) < IDLE_SESSIONS:
            return set()
        # A server that was added lately has not had its ten sessions.
        rows = self._database.query(_OFFERED, [json.dumps(sessions[IDLE_SESSIONS - 1 :])])
        offered = {size.key for (pieces,) in rows for size in read_sizes(pieces)}
        return offered - self._used_in([session, *sessions[:IDLE_SESSIONS]])

    def lately_used(self, project: str, agent: str) -> set[str]:
        return self._used_in(self._latest_sessions(project, agent, "", IDLE_SESSIONS))

    def last_uses(self, project: str | None) -> dict[tuple[str, str], float]:
        """By agent and key."""
        return {(agent, key): at for agent, key, at in self._database.query(_LAST_USES, [project])}

    def trim(self, before: float) -> None:
        idle = "SELECT session FROM offers GROUP BY session HAVING max(at) < ?"
        with self._database.transaction() as connection:
            for table in reversed(TABLES):
                connection.execute(f"DELETE FROM {table} WHERE session IN ({idle})", [before])
            self.drop_unoffered()

    def drop_unoffered(self) -> None:
        self._database.query(
            "DELETE FROM inventories WHERE id NOT IN (SELECT inventory FROM offers)"
        )

    def _latest_sessions(self, project: str, agent: str, but: str, most: int) -> list[str]:
        return [
            row[0] for row in self._database.query(_LATEST_SESSIONS, (project, agent, but, most))
        ]

    def _used_in(self, sessions: Sequence[str]) -> set[str]:
        sql = f"SELECT DISTINCT key FROM uses WHERE {_IN_SESSIONS}"
        return {row[0] for row in self._database.query(sql, [json.dumps(sessions)])}
