"""plans.db as a whole. Erasing keeps whatever a remaining conversation can reach."""

import os
import time
from contextlib import suppress
from pathlib import Path

from cachetools.func import ttl_cache

from killick_core.errors import KillickError
from killick_core.local.database import DatabaseError, Parameters
from killick_core.local.project import Project, checkout_at, project_at
from proxy.store.plans import Plans
from proxy.store.requests import Requests
from proxy.store.schema import open_database
from proxy.store.windows import Windows
from receipts.ledger import DAY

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
_UNMENTIONED = "DELETE FROM originals WHERE reference NOT IN (SELECT reference FROM mentions)"


class PlanStore:
    def __init__(self, home: Path) -> None:
        self.database = open_database(home)
        self.requests = Requests(self.database)
        self.plans = Plans(self.database)
        self.windows = Windows(self.database)
        self.project_of = ttl_cache(256, ttl=60)(self._project_of)

    def forget_session(self, session_id: str) -> int:
        return self._erase("session = :id", {"id": session_id})

    def forget_project(self, project_id: str) -> int:
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM places WHERE project = ?", [project_id])
            return self._erase("project = :id", {"id": project_id})

    def trim(self, days: int) -> int:
        """Erase the sessions that have been idle for `days`, and say how many there were."""
        limits = {"now": time.time(), "day": DAY, "private_days": PRIVATE_DAYS}
        with self.database.transaction() as connection:
            connection.execute(_OLD_SNAPSHOTS, limits | {"days": SNAPSHOT_DAYS})
            return self._erase(_IDLE_SESSIONS, limits | {"days": days})

    def _project_of(self, directory: str) -> Project:
        """A worktree that has been deleted still belongs to the project that it was part of."""
        project = checkout_at(directory)
        with suppress(KillickError):  # a damaged list of projects, which every command reports
            project = project_at(directory, self.database.path.parent)
        with suppress(DatabaseError):  # reported when the plan is looked up
            row = self.database.first("SELECT * FROM places WHERE directory = ?", [directory])
            known = Project(row["project"], Path(row["root"])) if row else None
            if not os.path.isdir(directory):  # noqa: PTH112 (Path.is_dir raises if unreadable)
                return known or project
            if project != known and (known or project.id != directory):
                place = (directory, project.id, str(project.root))
                self.database.query("REPLACE INTO places VALUES (?, ?, ?)", place)
        return project

    def _erase(self, condition: str, parameters: Parameters) -> int:
        with self.database.transaction() as connection:
            sql = f"SELECT count(DISTINCT session) FROM steps WHERE {condition}"
            sessions: int = connection.execute(sql, parameters).fetchone()[0]
            if sessions:
                connection.execute(f"DELETE FROM steps WHERE {condition}", parameters)
                connection.execute(_UNREACHABLE_EDITS)
                connection.execute(_UNMENTIONED)
        return sessions
