"""Caches for every message of every request. A hit in cachetools' LRU costs several times more."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Generic, TypeVar

T = TypeVar("T")
Owner = TypeVar("Owner")

ENTRY_OVERHEAD = 1000  # bytes of Python objects around an entry's content


class Memo(Generic[T]):
    """Two generations: what goes unused for a whole one is dropped.

    Threads may share it without a lock. A race costs a recomputation at worst.
    """

    def __init__(self, generation_megabytes: float) -> None:
        self._limit = generation_megabytes * (1 << 20)
        self._young: dict[Hashable, tuple[T, int]] = {}
        self._old: dict[Hashable, tuple[T, int]] = {}
        self._size = 0

    def get(self, key: Hashable) -> T | None:
        if entry := self._young.get(key):
            return entry[0]
        if entry := self._old.get(key):
            return self.put(key, *entry)
        return None

    def put(self, key: Hashable, value: T, size: int = 0) -> T:
        self._young[key] = (value, size)
        self._size += size + ENTRY_OVERHEAD
        return value

    def age(self) -> None:
        """Call this between requests, so that one request's entries never evict each other."""
        if self._size > self._limit:
            self._old, self._young, self._size = self._young, {}, 0


def per_object(analyse: Callable[[Owner], T]) -> Callable[[Owner], T]:
    """Keeps a result on the message, call or step that it is about, as `cached_property` does."""
    key = f"{analyse.__module__}.{analyse.__qualname__}"

    @wraps(analyse)
    def cached(owner: Owner) -> T:
        try:
            result: T = owner.__dict__[key]
        except KeyError:
            result = owner.__dict__[key] = analyse(owner)
        return result

    return cached
