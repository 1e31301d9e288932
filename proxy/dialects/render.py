"""Writing a request out under a plan. What the plan leaves alone keeps the bytes it came in."""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from killick_core import jsonish
from killick_core.jsonish import string
from killick_core.memo import Memo
from killick_core.model.conversation import Json, Role
from killick_core.model.plan import Note, Plan
from killick_core.model.usage import FIVE_MINUTES
from killick_core.model.view import Placed, arrangement
from proxy.dialects.base import Edit
from proxy.dialects.document import Document
from proxy.dialects.markers import MAX_MARKERS, marked, marker_ttls
from proxy.dialects.retiming import retime
from proxy.dialects.trimming import trimmed

MIN_CACHED_TOKENS = 1024
GAP = "[Killick left out what came between these two replies.]"

_RENDERED = Memo[bytes](3)


def lacks_markers(document: Document) -> bool:
    """Whether an Anthropic client pays full price for a history that it keeps resending."""
    conversation = document.conversation
    return (
        document.dialect.takes_markers
        and not document.markers
        and conversation.newest > 0
        and conversation.tokens >= MIN_CACHED_TOKENS
    )


def render(document: Document, plan: Plan, *, add_markers: bool = False) -> bytes:
    _RENDERED.age()
    document = trimmed(document, plan.standing)
    arranged, last = arrangement(plan), len(document.turns) - 1
    fields = dict(document.raw_fields)
    head, edits = arranged.head, arranged.edits
    takes_markers = document.dialect.takes_markers and (document.markers or add_markers)
    spare = MAX_MARKERS - document.markers - 2 * add_markers if takes_markers else 0
    # Some system messages take no marker, so ours goes on the last message before them.
    spoken = (n for n in range(last, 0, -1) if document.turns[n].message.role is not Role.SYSTEM)
    end = next(spoken, 0)
    is_marked = add_markers or any(turn.message.cache_ttl for turn in document.turns[end:])
    head, granted = _within_markers(head, spare, end if is_marked and end else last + 1)
    if add_markers:
        if system := "system" in fields and json.loads(fields["system"]):
            fields["system"] = jsonish.write(marked(system, FIVE_MINUTES))
        if end < plan.covers:
            at = max(n for n, slot in enumerate(head) if _role(document, slot) is not Role.SYSTEM)
            head = (*head[:at], replace(head[at], breakpoint=True), *head[at + 1 :])
        else:
            edits = edits | {end: replace(edits.get(end, Placed(end, "tail")), breakpoint=True)}

    items = document.raw_items[: len(document.leading)]
    if head:
        name = (arranged, granted, add_markers and end < plan.covers)
        items.append(_edited(document, head, name, _next_ttl(document, plan.covers)))
    at = plan.covers
    for index in sorted(edits):
        if index <= last and not edits[index].is_untouched(document.turns[index].message):
            items += document.raw_messages(at, index)
            edit = (edits[index], _feeds_a_program(document, index))
            items.append(_edited(document, [edits[index]], edit, FIVE_MINUTES))
            at = index + 1
    items += document.raw_messages(at, last + 1)
    retime(fields, items, plan)
    fields[document.dialect.history_field] = b"[%s]" % b",".join(filter(None, items))
    return b"{%s}" % b",".join(jsonish.write(name) + b":" + raw for name, raw in fields.items())


def _within_markers(
    slots: Sequence[Placed | Note], spare: int, marked_from: int
) -> tuple[tuple[Placed | Note, ...], tuple[int, ...]]:
    """The slots with only the breakpoints that are granted, and where those are.

    The latest comes first. On the call that makes a fold the end is marked already, so the marker
    goes to the join and reads the cache. Later it keeps the end cached for the next fold.
    """
    asked = [n for n, slot in enumerate(slots) if slot.breakpoint]
    needed = [n for n in asked if getattr(slots[n], "index", 0) < marked_from]
    granted = tuple((needed[1:][-1:] + needed[:1])[: max(0, spare)])
    within = list(slots)
    for n in asked:
        if n not in granted:
            within[n] = replace(slots[n], breakpoint=False)
    return tuple(within), granted


def _next_ttl(document: Document, start: int) -> int:
    later = (ttl for turn in document.turns[start:] for ttl in turn.markers)
    return next(later, next(iter(document.closing_markers), FIVE_MINUTES))


def _edited(
    document: Document, slots: Sequence[Placed | Note], name: Hashable, next_ttl: int
) -> bytes:
    """Items joined by commas. They are the same from one call to the next, so they are kept."""
    sources = (document.turns[slot.index].key for slot in slots if isinstance(slot, Placed))
    model = string(document.field("model"))
    key = (name, next_ttl, model, *sources)
    if (known := _RENDERED.get(key)) is not None:
        return known
    slots = list(_with_gaps(document, slots))
    groups = [_items_of(document, slot) for slot in slots]
    # One-hour markers must come first, so each of ours takes the TTL of the one after it.
    for slot, group in zip(reversed(slots), reversed(groups), strict=True):
        if slot.breakpoint and group:
            group[-1] = group[-1] | {"content": marked(group[-1].get("content"), next_ttl)}
        next_ttl = next(iter(marker_ttls(group)), next_ttl)
    items = document.dialect.tidy([item for group in groups for item in group], model)
    rendered = b",".join(map(jsonish.write, items))
    return _RENDERED.put(key, rendered, 2 * len(rendered))


def _with_gaps(document: Document, slots: Sequence[Placed | Note]) -> Iterator[Placed | Note]:
    """Keep apart replies that had a user's message between them: joining them voids thinking."""
    open_reply: int | None = None
    for slot in slots:
        role = _role(document, slot)
        if role is Role.ASSISTANT and isinstance(slot, Placed):
            between = document.turns[open_reply : slot.index] if open_reply is not None else []
            if any(turn.message.role is Role.USER for turn in between):
                yield Note("gap", GAP)
            open_reply = slot.index
        elif role is Role.USER:
            open_reply = None
        yield slot


def _role(document: Document, slot: Placed | Note) -> Role:
    return Role.USER if isinstance(slot, Note) else document.turns[slot.index].message.role


def _items_of(document: Document, slot: Placed | Note) -> list[Json]:
    dialect = document.dialect
    if isinstance(slot, Note):
        return [dialect.user_item(slot.text)]
    turn = document.turns[slot.index]
    items: list[Json] = list(map(json.loads, document.raw_messages(slot.index, slot.index + 1)))
    thinking = slot.thinking or not turn.message.signatures
    if slot.parts is not None or slot.replaced or not thinking:
        edited, first = [], 0
        for item, read in zip(items, turn.items, strict=True):
            places = range(first, first := first + len(read.parts))
            keep = (p - places.start for p in places if slot.parts is None or p in slot.parts)
            replaced = {p - places.start: text for p, text in slot.replaced if p in places}
            edited.append(dialect.edit_item(item, Edit(frozenset(keep), replaced, thinking)))
        items = [item for item in edited if item is not None]
    for injection in () if _feeds_a_program(document, slot.index) else slot.appended:
        items[-1:] = dialect.append(items[-1], injection.text)
    return items


def _feeds_a_program(document: Document, index: int) -> bool:
    """Whether these are results for the server's code, which added text would corrupt."""
    return index > 0 and any(item.is_paused for item in document.turns[index - 1].items)
