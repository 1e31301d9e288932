"""A request body, read into a `Conversation` without parsing what was read before.

An agent resends its whole history with every call. The body is only split into its items; each
is parsed, and later tokenised, the first time that its bytes are seen.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import Any

from killick_core import jsonish
from killick_core.memo import Memo
from killick_core.model.conversation import (
    Conversation,
    Message,
    Opaque,
    Part,
    Preamble,
    Role,
    Text,
    ToolCall,
    ToolResult,
    digest_of,
)
from proxy.dialects.base import Dialect, Head, Item, unknown
from proxy.dialects.markers import MAX_MARKERS, marker_ttls
from proxy.dialects.splitting import split_body


class UnreadableError(Exception):
    """The body is not a request in this dialect. The provider will say what is wrong with it."""


@dataclass(frozen=True, eq=False)
class ReadMessage:
    """A message, and the items that it was read from."""

    key: int  # of the items' bytes
    message: Message
    items: tuple[Item, ...]

    @cached_property
    def markers(self) -> tuple[int, ...]:
        return tuple(ttl for item in self.items for ttl in item.markers)

    @cached_property
    def is_only_results(self) -> bool:
        return 0 < len(self.message.results) == len(self.message.parts)


_PARSED = Memo[ReadMessage](6)
_HEADS = Memo[Head](1)


class Document:
    def __init__(self, dialect: Dialect, body: bytes, path: str = "") -> None:
        self.dialect = dialect
        self._path_fields = dialect.path_fields(path)
        _PARSED.age()
        _HEADS.age()
        try:
            self.raw_fields, items = split_body(dialect.unwrap(body, path), dialect.history_field)
            self.raw_items = self._lone_prompt() if items is None else items
            self._read_history()
            self.head = self._read_head()
        except (ValueError, RecursionError) as error:
            raise UnreadableError(str(error)) from error
        self.conversation = Conversation(
            tuple(turn.message for turn in self.turns),
            _preamble(self.head, tuple(self.leading), self._tools_offered_later()),
            dialect.binds_thinking(self.field),
            self._spare_markers(),
        )

    def field(self, name: str) -> Any:
        raw = self.raw_fields.get(name)
        return self._path_fields.get(name) if raw is None else jsonish.read(raw)

    @property
    def is_partial(self) -> bool:
        refers_to_stored_items = any(item.is_reference for item in self._items)
        return refers_to_stored_items or any(map(self.field, self.dialect.state_fields))

    @cached_property
    def closing_markers(self) -> tuple[int, ...]:
        """The top-level marker, which stands for one on the last block."""
        return marker_ttls([{"cache_control": self.field("cache_control")}])

    @cached_property
    def markers(self) -> int:
        in_history = sum(len(turn.markers) for turn in self.turns)
        return len(self.head.markers) + in_history + len(self.closing_markers)

    def raw_messages(self, start: int, end: int) -> list[bytes]:
        return self.raw_items[self.starts[start] : self.starts[end]]

    def _spare_markers(self) -> int | None:
        if self.dialect.takes_markers:
            return MAX_MARKERS - self.markers
        return 0 if self.markers else None  # a gateway takes the agent's, but Killick adds none

    def _lone_prompt(self) -> list[bytes]:
        """Responses takes a string in place of a history."""
        name = self.dialect.history_field
        if name != "input" or not self.raw_fields.get(name, b"").startswith(b'"'):
            raise UnreadableError(f"no list of {name}")
        return [jsonish.write(self.dialect.user_item(json.loads(self.raw_fields[name])))]

    def _read_history(self) -> None:
        singles = self._read_items()
        self.leading: list[ReadMessage] = []  # the system prompt, where it comes as items
        if self.dialect.system_leads_history:
            self.leading += takewhile(lambda turn: turn.message.role is Role.SYSTEM, singles)
        first = len(self.leading)
        self._items = [turn.items[0] for turn in singles[first:]]
        breaks = range(first + 1, len(singles))
        # Each turn's first item, then the number of items.
        self.starts = [
            first,
            *(at for at in breaks if not _continues(singles[at - 1], singles[at])),
        ]
        self.starts += [len(singles)] if self._items else []
        self.turns = [
            singles[start] if end - start == 1 else _joined(singles[start:end])
            for start, end in pairwise(self.starts)
        ]
        if self.turns and self.closing_markers:
            self.turns[-1] = _closed(self.turns[-1], self.closing_markers[0])

    def _read_items(self) -> list[ReadMessage]:
        singles, opening, name = [], True, self.dialect.routes[0]
        for raw in self.raw_items:
            key = hash((name, opening, raw))
            turn = _PARSED.get(key) or _PARSED.put(key, self._parse(key, raw, opening), len(raw))
            opening = opening and turn.message.role is not Role.ASSISTANT
            singles.append(turn)
        return singles

    def _parse(self, key: int, raw: bytes, opening: bool) -> ReadMessage:
        value = jsonish.read(raw)
        if isinstance(value, dict):
            return _turn(key, (self.dialect.read_item(value, opening),))
        return _turn(key, (Item(Role.USER, (unknown(value),)),))

    def _read_head(self) -> Head:
        raws = [self.raw_fields.get(name, b"") for name in self.dialect.head_fields]
        key = (self.dialect.routes[0], *map(hash, raws))
        size = sum(map(len, raws))
        return _HEADS.get(key) or _HEADS.put(key, self.dialect.read_head(self.field), size)

    def _tools_offered_later(self) -> tuple[str, ...]:
        return tuple(name for item in self._items for name in item.tool_names)


def _continues(previous: ReadMessage, turn: ReadMessage) -> bool:
    """A reply's items make one message, and so do the results of its calls."""
    if previous.message.role is not Role.ASSISTANT:
        return previous.is_only_results and turn.is_only_results
    if turn.message.role is Role.ASSISTANT:
        return True
    # Reasoning stays with its successor, even one of a type that Killick does not know.
    parts = turn.message.parts
    return not previous.message.parts and len(parts) == 1 and isinstance(parts[0], Opaque)


def _joined(run: Sequence[ReadMessage]) -> ReadMessage:
    key = hash(tuple([turn.key for turn in run]))
    if turn := _PARSED.get(key):
        return turn
    return _PARSED.put(key, _turn(key, tuple(turn.items[0] for turn in run)))


def _closed(turn: ReadMessage, ttl: int) -> ReadMessage:
    return ReadMessage(turn.key, _message(turn.items, ttl), turn.items)


def _turn(key: int, items: tuple[Item, ...]) -> ReadMessage:
    ttls = [ttl for item in items for ttl in item.markers]
    return ReadMessage(key, _message(items, ttls[-1] if ttls else None), items)


def _message(items: tuple[Item, ...], cache_ttl: int | None) -> Message:
    role = items[0].role
    parts = tuple(part for item in items for part in item.parts)
    identity = json.dumps([role, *map(_identity, parts)], sort_keys=True)
    return Message(
        role,
        parts,
        digest_of(identity.encode()),
        "\n".join(item.thinking for item in items if item.thinking),
        tuple(signature for item in items for signature in item.signatures),
        cache_ttl,
    )


def _identity(part: Part) -> list[object]:
    """What makes a part the same part. Stored plans are found by it, so it can never change."""
    match part:
        case Text():
            return ["text", part.text.strip()]
        case ToolCall():
            return ["call", part.id, part.name, part.arguments]
        case ToolResult():
            return ["result", part.call_id, part.text.strip(), *part.images]
        case Opaque():
            return [part.kind, part.text, *part.images]


@lru_cache(maxsize=16)
def _preamble(
    head: Head, leading: tuple[ReadMessage, ...], later_tools: tuple[str, ...]
) -> Preamble:
    items = [item for turn in leading for item in turn.items]
    system = [*head.system, *(part.text for item in items for part in item.parts)]
    names = (*head.tool_names, *(name for item in items for name in item.tool_names), *later_tools)
    ttls = [*head.markers, *(ttl for item in items for ttl in item.markers)]
    blocks = len(head.system) + len(head.tools) + len(items)
    ttl = ttls[-1] if ttls else head.cache_ttl
    return Preamble("\n".join(system), "\n".join(head.tools), names, blocks, ttl)
