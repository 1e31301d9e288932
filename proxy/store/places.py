"""From a directory that a request names to its project."""

import os
import threading
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache

from killick_core.local.database import Database, DatabaseError
from killick_core.local.project import Project, project_at


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: MutableMapping[str, Project] = TTLCache(256, ttl=60)
        self._lock = threading.Lock()

    def at(self, directory: str) -> Project:
        with self._lock:
            project = self._recent.get(directory)
        if project is None:
            project = project_at(directory)
            with suppress(DatabaseError):  # reported when the plan is looked up
                project = self._reconciled(directory, project)
            with self._lock:
                self._recent[directory] = project
        return project

    def _reconciled(self, directory: str, project: Project) -> Project:
        """A worktree that has been deleted still belongs to the project that it was part of."""
        row = self._database.first("SELECT * FROM places WHERE directory = ?", [directory])
        known = Project(row["project"], Path(row["root"])) if row else None
        if not os.path.isdir(directory):  # noqa: PTH112 (Path.is_dir raises if unreadable)
            return known or project
        if project != known and (known or project.id != directory):
            with self._database.transaction() as connection:
                place = (directory, project.id, str(project.root))
                connection.execute("REPLACE INTO places VALUES (?, ?, ?)", place)
        return project
