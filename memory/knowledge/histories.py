"""Whole git histories, read in the background, so that the proxy runs no git for a call."""

import os
import threading
import time
from collections.abc import MutableMapping
from concurrent.futures import Future, wait
from pathlib import Path

from cachetools import LRUCache, TTLCache

from killick_core.background import spawn
from memory.knowledge.companions import CommitLog

FRESH_SECONDS = 600
KEPT_HISTORIES = 8

Reading = tuple[float, Future[None]]  # when it began, and its job


class Histories:
    def __init__(self) -> None:
        self._readings: MutableMapping[Path, Reading] = TTLCache(KEPT_HISTORIES, FRESH_SECONDS)
        self._histories = LRUCache[Path, CommitLog](KEPT_HISTORIES)  # used until it is re-read
        self._lock = threading.Lock()

    def prepare(self, root: Path) -> None:
        """Begin to read it, if that is due."""
        with self._lock:
            if root not in self._readings and os.path.lexists(root / ".git"):
                self._readings[root] = time.monotonic(), spawn("git log", lambda: self._read(root))

    def get(self, root: Path, seconds: float) -> CommitLog | None:
        """Time counts from the start of the reading, so a slow one delays a single call."""
        with self._lock:
            reading = None if root in self._histories else self._readings.get(root)
        if reading:
            started, done = reading
            wait([done], max(0, started + seconds - time.monotonic()))
        with self._lock:
            return self._histories.get(root)

    def _read(self, root: Path) -> None:
        history = CommitLog.of_project(root)
        with self._lock:
            self._histories[root] = history
