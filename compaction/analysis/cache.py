"""Memoising, so that each message and each text is analysed once however often it is resent."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from compaction.context import Context
from killick_core.memo import Memo
from killick_core.model.plan import Epoch, Plan

T = TypeVar("T")


def per_epoch(analyse: Callable[[Context, Plan], T]) -> Callable[[Context, Plan], T]:
    """Keeps a result that stays true while a plan's epoch lasts."""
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


def per_text(megabytes: float) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Keeps the results for recent texts, which take up to twice `megabytes`."""

    def decorate(analyse: Callable[[str], T]) -> Callable[[str], T]:
        results = Memo[T](megabytes)

        @wraps(analyse)
        def cached(text: str) -> T:
            if (known := results.get(text)) is not None:
                return known
            results.age()
            return results.put(text, analyse(text), len(text))

        return cached

    return decorate
