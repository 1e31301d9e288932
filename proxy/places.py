"""From a directory that a request names to its project and that project's settings."""

import os
import threading
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache, TTLCache

from killick_core.local.database import Database, DatabaseError
from killick_core.local.project import Project, project_at
from killick_core.settings import Settings
from killick_core.settings.load import load_settings, project_file

Stamp = tuple[int, int] | None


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
            with suppress(DatabaseError):  # the plan store's own use of it reports this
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


class LiveSettings:
    """Settings that follow their files, without a restart."""

    def __init__(self, home: Path, initial: Settings) -> None:
        self._home = home
        self._config = home / "config.toml"
        self._loaded = LRUCache[tuple[Stamp, Path | None, Stamp], Settings](64)
        self._loaded[_stamp(self._config), None, None] = initial
        self._lock = threading.Lock()
        self.last_good = initial  # the home's own

    def of(self, project: Project | None) -> Settings:
        self.last_good = self._load(None, None)
        tuning = _stamp(project_file(project)) if project else None
        return self._load(project, tuning) if tuning else self.last_good

    def _load(self, project: Project | None, tuning: Stamp) -> Settings:
        key = (_stamp(self._config), project.root if project else None, tuning)
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = load_settings(self._home, project)
            return self._loaded[key]


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
