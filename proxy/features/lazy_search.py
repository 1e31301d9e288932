"""What a feature builds around the embedding model."""

import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from killick_core.background import spawn
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from killick_core.settings.memory import EmbeddingSettings


class Stoppable(Protocol):
    def stop(self) -> None: ...


T = TypeVar("T", bound=Stoppable)


class LazySearch(Generic[T]):
    """Made on first use, as numpy is slow to import, and again when `[embeddings]` changes."""

    def __init__(self, settings: LiveSettings, make: Callable[[Settings], T]) -> None:
        self.made: T | None = None
        self._made_for: EmbeddingSettings | None = None
        self._settings, self._make = settings, make
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            settings = self._settings.current
            if self.made is None or self._made_for != settings.embeddings:
                if self.made:
                    spawn("stopping a search", self.made.stop)
                self.made, self._made_for = self._make(settings), settings.embeddings
            return self.made

    def stop(self) -> None:
        if self.made:
            self.made.stop()
