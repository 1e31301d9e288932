"""Memoising, so that each message and each text is analysed once however often it is resent."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from killick.conversation import Message

T = TypeVar("T")

ENTRY_CHARS = 200  # what an entry weighs besides its text


def per_message(analyse: Callable[[Message], T]) -> Callable[[Message], T]:
    """Keeps a result for as long as its message lives. The result must not refer to it."""
    results = WeakKeyDictionary[Message, T]()

    @wraps(analyse)
    def cached(message: Message) -> T:
        try:
            return results[message]
        except KeyError:
            return results.setdefault(message, analyse(message))

    return cached


def per_text(max_chars: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Keeps the results for the most recent texts, up to a total length."""

    def decorate(analyse: Callable[[str], T]) -> Callable[[str], T]:
        results = LRUCache[str, tuple[int, T]](max_chars, getsizeof=lambda entry: entry[0])
        lock = threading.Lock()

        @wraps(analyse)
        def cached(text: str) -> T:
            with lock:
                entry = results.get(text)
            if entry is None:
                entry = (min(len(text) + ENTRY_CHARS, max_chars), analyse(text))
                with lock:
                    results[text] = entry
            return entry[1]

        return cached

    return decorate
