"""What the model reads once a plan is applied, whatever the dialect."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from cachetools import LRUCache, cached

from killick_core.model.conversation import (
    Conversation,
    Message,
    Part,
    Role,
    Text,
    ToolResult,
    Voice,
)
from killick_core.model.plan import Injection, Kept, Note, Plan


@dataclass(frozen=True)
class Placed:
    """A kept message, with everything that the plan does to it."""

    index: int
    section: str
    parts: tuple[int, ...] | None = None
    replaced: tuple[tuple[int, str], ...] = ()
    appended: tuple[Injection, ...] = ()
    thinking: bool = True
    breakpoint: bool = False

    def is_untouched(self, message: Message) -> bool:
        edited = self.parts is not None or self.replaced or self.appended or self.breakpoint
        return not edited and (self.thinking or not message.signatures)


@dataclass(frozen=True)
class Piece:
    """One part of the forwarded request."""

    section: str
    role: Role
    part: Part
    source: tuple[int, int] | None = None  # (message, part), unless it is Killick's own
    altered: bool = False


class Arrangement:
    """A plan, worked out once for all the calls that replay it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._injections = defaultdict[int, list[Injection]](list)
        for injection in plan.injections:
            self._injections[injection.message].append(injection)
        layout = plan.epoch.layout if plan.epoch else ()
        self.head = tuple(s if isinstance(s, Note) else self._place(s) for s in layout)
        edited = {*range(plan.covers, plan.thinking_from), *self._injections}
        # The messages after the head that are not forwarded as they are.
        self.edits = {
            index: self._place(Kept(index, "tail", thinking=True))
            for index in edited
            if index >= plan.covers
        }
        self._head_tokens: dict[bytes, int] = {}

    def head_tokens(self, conversation: Conversation) -> int:
        if not self.head:
            return 0
        covered = conversation.chain[self.plan.covers - 1]
        if covered not in self._head_tokens:
            self._head_tokens[covered] = sum(_tokens(conversation, slot) for slot in self.head)
        return self._head_tokens[covered]

    def _place(self, kept: Kept) -> Placed:
        mine = self._injections.get(kept.message, ())
        restored = {i.replaces: i.text for i in mine if i.replaces is not None}
        return Placed(
            kept.message,
            kept.section,
            kept.parts,
            tuple((restored | dict(kept.shortened)).items()),
            tuple(injection for injection in mine if injection.replaces is None),
            kept.thinking and kept.message >= self.plan.thinking_from,
            kept.breakpoint,
        )


# By identity, as hashing a plan costs as much as arranging it. The value keeps the plan alive.
@cached(LRUCache(32), key=id, lock=threading.Lock())
def arrangement(plan: Plan) -> Arrangement:
    return Arrangement(plan)


def arrange(conversation: Conversation, plan: Plan, start: int = 0) -> Iterator[Placed | Note]:
    """The forwarded history in order. A `start` past the epoch gives only the later messages."""
    arranged = arrangement(plan)
    if start < plan.covers:
        yield from arranged.head
    for index in range(max(start, plan.covers), len(conversation.messages)):
        yield arranged.edits.get(index) or _as_it_is(index)


def pieces(conversation: Conversation, plan: Plan, start: int = 0) -> Iterator[Piece]:
    """Every part that is forwarded, thinking aside."""
    for slot in arrange(conversation, plan, start):
        if isinstance(slot, Note):
            yield Piece(slot.section, Role.USER, _own_text(slot.text))
        else:
            yield from _pieces_of(conversation.messages[slot.index], slot)


def forwarded_tokens(conversation: Conversation, plan: Plan) -> int:
    """The size of the forwarded request, in the same count as `Conversation.tokens`."""
    if plan.is_empty:
        return conversation.tokens
    arranged, messages = arrangement(plan), conversation.messages
    edits = (slot for slot in arranged.edits.values() if slot.index < len(messages))
    return (
        conversation.preamble.tokens
        + arranged.head_tokens(conversation)
        + sum(message.tokens for message in messages[plan.covers :])
        + sum(_tokens(conversation, slot) - messages[slot.index].tokens for slot in edits)
    )


def _tokens(conversation: Conversation, slot: Placed | Note) -> int:
    if isinstance(slot, Note):
        return _own_text(slot.text).tokens
    if slot.is_untouched(message := conversation.messages[slot.index]):
        return message.tokens
    thinking = message.thinking_tokens if slot.thinking else 0
    return thinking + sum(piece.part.tokens for piece in _pieces_of(message, slot))


def _pieces_of(message: Message, placed: Placed) -> Iterator[Piece]:
    replaced = dict(placed.replaced)
    for place in range(len(message.parts)) if placed.parts is None else placed.parts:
        part = message.parts[place]
        if place in replaced and isinstance(part, ToolResult):
            part = _with_text(part, replaced[place])
        yield Piece(placed.section, message.role, part, (placed.index, place), place in replaced)
    for injection in placed.appended:
        yield Piece(injection.kind, message.role, _own_text(injection.text))


# These keep their token counts from one call of an epoch to the next.


@lru_cache(maxsize=256)
def _own_text(text: str) -> Text:
    return Text(text, Voice.NOTICE)


@lru_cache(maxsize=256)
def _with_text(result: ToolResult, text: str) -> ToolResult:
    return replace(result, text=text, images=())


@lru_cache(maxsize=8192)
def _as_it_is(index: int) -> Placed:
    return Placed(index, "tail")
