"""Memoising, so that each message and each text is analysed once however often it is resent."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from compaction.context import Context
from killick.conversation import Message
from killick.plan import Epoch, Plan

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


def per_epoch(analyse: Callable[[Context, Plan], T]) -> Callable[[Context, Plan], T]:
    """The same for what stays true while a plan's epoch lasts."""
    results = WeakKeyDictionary[Epoch, dict[bytes, T]]()

    @wraps(analyse)
    def cached(context: Context, plan: Plan) -> T:
        if plan.epoch is None:
            return analyse(context, plan)
        by_history = results.setdefault(plan.epoch, {})
        link = context.conversation.chain[plan.covers - 1]
        if link not in by_history:
            by_history[link] = analyse(context, plan)
        return by_history[link]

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
