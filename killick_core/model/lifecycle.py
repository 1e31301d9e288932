"""How a memory or a topic fades. Time is counted in human turns, never by the clock."""

from collections.abc import Set
from enum import StrEnum
from typing import TYPE_CHECKING

from killick_core.language.words import jaccard

if TYPE_CHECKING:  # the tool hook reads memories, and the settings are slow to import
    from killick_core.settings.memory import LifecycleSettings


class State(StrEnum):
    """In the order in which they are evicted."""

    ARCHIVED = "archived"
    DORMANT = "dormant"
    ACTIVE = "active"
    FRESH = "fresh"

    @property
    def is_live(self) -> bool:
        return self in (State.FRESH, State.ACTIVE)


def relevance_at(turn: int, created: int, touched: int, rules: "LifecycleSettings") -> float:
    """1 while fresh or just touched, then less with each turn. `touched` starts as `created`."""
    return rules.decay ** max(0, turn - max(touched, created + rules.fresh_turns - 1))


def state_at(turn: int, created: int, touched: int, rules: "LifecycleSettings") -> State:
    if turn - created < rules.fresh_turns:
        return State.FRESH
    return state_of(relevance_at(turn, created, touched, rules), rules)


def state_of(relevance: float, rules: "LifecycleSettings") -> State:
    """The state of something that is no longer fresh."""
    if relevance <= rules.archived_at:
        return State.ARCHIVED
    return State.DORMANT if relevance < rules.dormant_below else State.ACTIVE


def touches(sentence: Set[str], fact: Set[str], rules: "LifecycleSettings") -> bool:
    """Whether a sentence is about a fact, given the words or terms of each.

    Whole messages are not compared: a long one could never match, even if it quoted the fact.
    """
    return jaccard(sentence, fact) >= rules.touch_similarity
