"""What the model reads once a plan is applied, whatever the dialect."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from killick.conversation import Conversation, Message, Part, Role, Text, ToolResult, Voice
from killick.plan import Injection, Kept, Note, Plan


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


def arrange(conversation: Conversation, plan: Plan, start: int = 0) -> Iterator[Placed | Note]:
    """The forwarded history in order. A `start` past the epoch gives only the later messages."""
    injections = defaultdict[int, list[Injection]](list)
    for injection in plan.injections:
        injections[injection.message].append(injection)

    def place(kept: Kept) -> Placed:
        mine = injections.get(kept.message, ())
        restored = {i.replaces: i.text for i in mine if i.replaces is not None}
        return Placed(
            kept.message,
            kept.section,
            kept.parts,
            tuple((restored | dict(kept.shortened)).items()),
            tuple(injection for injection in mine if injection.replaces is None),
            kept.thinking and kept.message >= plan.thinking_from,
            kept.breakpoint,
        )

    if plan.epoch and start < plan.covers:
        yield from (slot if isinstance(slot, Note) else place(slot) for slot in plan.epoch.layout)
    for index in range(max(start, plan.covers), len(conversation.messages)):
        if index in injections or index < plan.thinking_from:
            yield place(Kept(index, "tail", thinking=True))
        else:
            yield _as_it_is(index)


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
    total = conversation.preamble.tokens
    for slot in arrange(conversation, plan):
        if isinstance(slot, Note):
            total += _own_text(slot.text).tokens
        elif slot.is_untouched(message := conversation.messages[slot.index]):
            total += message.tokens
        else:
            total += sum(piece.part.tokens for piece in _pieces_of(message, slot))
            total += message.thinking_tokens if slot.thinking else 0
    return total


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


@lru_cache(maxsize=512)
def _own_text(text: str) -> Text:
    return Text(text, Voice.NOTICE)


@lru_cache(maxsize=512)
def _with_text(result: ToolResult, text: str) -> ToolResult:
    return replace(result, text=text, images=())


@lru_cache(maxsize=8192)
def _as_it_is(index: int) -> Placed:
    return Placed(index, "tail")
