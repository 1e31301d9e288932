"""Writing a request out under a plan. What the plan leaves alone keeps the bytes it came in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from killick.conversation import Json
from killick.plan import Note, Plan
from killick.view import Placed, arrange
from proxy.dialects import jsonish
from proxy.dialects.base import Edit
from proxy.dialects.document import Document, Memo
from proxy.dialects.markers import FIVE_MINUTES, MAX_MARKERS, marked, marker_ttls

MIN_CACHED_TOKENS = 1024

_RENDERED = Memo[bytes](8)


def lacks_markers(document: Document) -> bool:
    """Whether an Anthropic client pays full price for a history that it keeps resending."""
    conversation = document.conversation
    return (
        document.dialect.provider == "anthropic"
        and not document.markers
        and conversation.newest > 0
        and conversation.tokens >= MIN_CACHED_TOKENS
    )


def render(document: Document, plan: Plan, *, add_markers: bool = False) -> bytes:
    slots = list(arrange(document.conversation, plan))
    fields = dict(document.raw_fields)
    spare = MAX_MARKERS - document.markers
    if add_markers:
        spare -= 1
        if system := "system" in fields and jsonish.read_exactly(fields["system"]):
            fields["system"] = jsonish.write(marked(system, FIVE_MINUTES))
            spare -= 1
    if document.dialect.provider != "anthropic" or not (document.markers or add_markers):
        spare = 0
    slots = list(_within_markers(slots, spare))
    if add_markers:
        slots[-1] = replace(slots[-1], breakpoint=True)

    laid_out = len(plan.epoch.layout) if plan.epoch else 0
    items = document.raw_items[: len(document.leading)]
    if laid_out:
        items.append(_edited(document, slots[:laid_out], _next_ttl(document, plan.covers)))
    for slot in slots[laid_out:]:
        if isinstance(slot, Placed) and slot.is_untouched(document.turns[slot.index].message):
            items += document.raw_message(slot.index)
        else:
            items.append(_edited(document, [slot], FIVE_MINUTES))
    fields[document.dialect.history_field] = b"[%s]" % b",".join(filter(None, items))
    return b"{%s}" % b",".join(jsonish.write(name) + b":" + raw for name, raw in fields.items())


def _within_markers(slots: list[Placed | Note], spare: int) -> Iterator[Placed | Note]:
    """Grant the plan's breakpoints, first come first served, while markers are free."""
    for slot in slots:
        spare -= slot.breakpoint
        yield replace(slot, breakpoint=False) if slot.breakpoint and spare < 0 else slot


def _next_ttl(document: Document, start: int) -> int:
    later = (ttl for turn in document.turns[start:] for ttl in turn.markers)
    return next(later, next(iter(document.closing_markers), FIVE_MINUTES))


def _edited(document: Document, slots: Sequence[Placed | Note], next_ttl: int) -> bytes:
    """Items joined by commas. They are the same from one call to the next, so they are kept."""
    sources = (document.turns[slot.index].key for slot in slots if isinstance(slot, Placed))
    key = (document.dialect.routes[0], next_ttl, *slots, *sources)
    if (known := _RENDERED.get(key)) is not None:
        return known
    groups = [_items_of(document, slot) for slot in slots]
    # One-hour markers must come first, so each of ours takes the TTL of the one after it.
    for slot, group in zip(reversed(slots), reversed(groups), strict=True):
        if slot.breakpoint and group:
            group[-1] = group[-1] | {"content": marked(group[-1].get("content"), next_ttl)}
        next_ttl = next(iter(marker_ttls(group)), next_ttl)
    items = document.dialect.tidy([item for group in groups for item in group])
    rendered = b",".join(map(jsonish.write, items))
    return _RENDERED.put(key, rendered, 2 * len(rendered))


def _items_of(document: Document, slot: Placed | Note) -> list[Json]:
    dialect = document.dialect
    if isinstance(slot, Note):
        return [dialect.user_item(slot.text)]
    turn = document.turns[slot.index]
    items: list[Json] = list(map(jsonish.read_exactly, document.raw_message(slot.index)))
    thinking = slot.thinking or not turn.message.signatures
    if slot.parts is not None or slot.replaced or not thinking:
        edited, first = [], 0
        for item, read in zip(items, turn.items, strict=True):
            places = range(first, first := first + len(read.parts))
            keep = (p - places.start for p in places if slot.parts is None or p in slot.parts)
            replaced = {p - places.start: text for p, text in slot.replaced if p in places}
            edited.append(dialect.edit_item(item, Edit(frozenset(keep), replaced, thinking)))
        items = [item for item in edited if item is not None]
    for injection in slot.appended:
        items[-1:] = dialect.append(items[-1], injection.text)
    return items
