"""Erasing from the plan store. What a remaining conversation can reach always stays."""

import sqlite3
from pathlib import Path

from killick_core.local.database import Parameters
from proxy.store.schema import open_database

DAY = 86_400
PRIVATE_DAYS = 1
SNAPSHOT_DAYS = 7

_IDLE_SESSIONS = """
    session IN (
        SELECT session FROM steps GROUP BY session
        HAVING max(stored_at) < :now - :day * iif(min(private), :private_days, :days)
    )
"""
_OLD_SNAPSHOTS = (
    f"DELETE FROM snapshots WHERE step IN (SELECT id FROM steps WHERE {_IDLE_SESSIONS})"
)
_UNREACHABLE_EDITS = """
    WITH RECURSIVE live(id) AS (
        SELECT plan FROM steps UNION SELECT observed FROM steps
        UNION SELECT parent FROM edits JOIN live USING (id)
    )
    DELETE FROM edits WHERE id NOT IN (SELECT id FROM live WHERE id IS NOT NULL)
"""


class PlanRetention:
    def __init__(self, home: Path) -> None:
        self._database = open_database(home)

    def forget_session(self, session_id: str) -> int:
        return self._erase("session = :id", {"id": session_id})

    def forget_project(self, project_id: str) -> int:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM places WHERE project = ?", [project_id])
            return self._erase("project = :id", {"id": project_id})

    def collect(self, days: int, now: float) -> int:
        """Erase the sessions that have been idle for `days`, and say how many there were."""
        limits = {"now": now, "day": DAY, "private_days": PRIVATE_DAYS}
        with self._database.transaction() as connection:
            connection.execute(_OLD_SNAPSHOTS, limits | {"days": SNAPSHOT_DAYS})
            return self._erase(_IDLE_SESSIONS, limits | {"days": days})

    def _erase(self, condition: str, parameters: Parameters) -> int:
        with self._database.transaction() as connection:
            sql = f"SELECT count(DISTINCT session) FROM steps WHERE {condition}"
            sessions: int = connection.execute(sql, parameters).fetchone()[0]
            if sessions:
                connection.execute(f"DELETE FROM steps WHERE {condition}", parameters)
                _sweep(connection)
        return sessions


def _sweep(connection: sqlite3.Connection) -> None:
    connection.execute(_UNREACHABLE_EDITS)
    connection.execute(
        "DELETE FROM originals WHERE reference NOT IN (SELECT reference FROM mentions)"
    )
