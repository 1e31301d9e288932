"""Settings for a process that keeps running: they follow their files, without a restart."""

import threading
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache

from killick_core.errors import KillickError
from killick_core.local.project import Project
from killick_core.settings import Settings
from killick_core.settings.load import load_settings, project_file

Stamp = tuple[int, int] | None


class LiveSettings:
    def __init__(self, home: Path, initial: Settings) -> None:
        self._home = home
        self._config = home / "config.toml"
        self._loaded = LRUCache[tuple[Stamp, Path | None, Stamp], Settings](64)
        with suppress(KillickError):  # if the file is broken, `initial` only stands in for it
            stamp = _stamp(self._config)
            load_settings(home)
            self._loaded[stamp, None, None] = initial
        self._lock = threading.Lock()
        self._last_good = initial

    @property
    def current(self) -> Settings:
        """The home's settings, or the last good ones while its file is broken."""
        with suppress(KillickError, OSError):
            self.read()
        return self._last_good

    def read(self, project: Project | None = None) -> Settings:
        """With a project's tuning, if one is given. Raises if either file is broken."""
        self._last_good = self._load(None, None)
        tuning = _stamp(project_file(project)) if project else None
        return self._load(project, tuning) if tuning else self._last_good

    def _load(self, project: Project | None, tuning: Stamp) -> Settings:
        key = (_stamp(self._config), project.root if project else None, tuning)
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = load_settings(self._home, project)
            return self._loaded[key]


def _stamp(path: Path) -> Stamp:
    for look in (path.stat, path.lstat):  # a link that leads nowhere is not an absent file
        with suppress(OSError):
            status = look()
            return status.st_mtime_ns, status.st_size
    return None
