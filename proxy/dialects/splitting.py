"""Splitting a body into its fields and its history's items, reading only what is new.

A **prefix** is the start of a recent body, up to its last few items. The next call of that
conversation begins with the same bytes, and comparing them is far cheaper than scanning them.
"""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from killick_core import jsonish

MOVING_ITEMS = 2  # those that hold cache markers, and so change by the next call
LONGEST_PREFIX = 8 << 20

Members = dict[str, bytes]


@dataclass(frozen=True, eq=False)
class _Prefix:
    history_field: str
    text: memoryview
    fields: Members  # up to the history
    items: list[bytes]


_PREFIXES = deque[_Prefix](maxlen=4)


def split_body(body: bytes, history_field: str) -> tuple[Members, list[bytes] | None]:
    """The fields, and the history's items if it is an array. That field is then left empty."""
    for prefix in reversed(tuple(_PREFIXES)):
        if prefix.history_field == history_field and body.startswith(prefix.text):
            with suppress(ValueError):
                return _split_after(prefix, body)
    fields = jsonish.split_object(body)
    history = fields.get(history_field, b"")
    if not history.startswith(b"["):
        return fields, None
    items, start = jsonish.split_array(history), body.find(history)
    with suppress(ValueError):  # the same bytes came earlier, inside another field
        before = jsonish.split_object(body[:start] + b"[]}")
        if before.get(history_field) == b"[]":
            _keep_prefix(history_field, body, start + len(history), before, items)
    return fields | {history_field: b"[]"}, items


def _split_after(prefix: _Prefix, body: bytes) -> tuple[Members, list[bytes]]:
    name, rest = prefix.history_field, b"[" + body[len(prefix.text) :]
    fields = jsonish.split_object(b"{%s:%s" % (jsonish.write(name), rest))
    later = jsonish.split_array(fields[name])
    if not later or not rest.startswith(fields[name]):
        raise ValueError("a trailing comma, or a second history")
    items = prefix.items + later
    with suppress(ValueError):  # another thread has replaced it
        _PREFIXES.remove(prefix)
    _keep_prefix(name, body, len(prefix.text) + len(fields[name]) - 1, prefix.fields, items)
    return prefix.fields | fields | {name: b"[]"}, items


def _keep_prefix(name: str, body: bytes, end: int, fields: Members, items: list[bytes]) -> None:
    if len(items) <= MOVING_ITEMS or len(body) > LONGEST_PREFIX:
        return
    end -= 1  # the closing bracket
    for item in reversed(items[-MOVING_ITEMS:]):
        end = body.rindex(item, 0, end)
    _PREFIXES.append(_Prefix(name, memoryview(body)[:end], fields, items[:-MOVING_ITEMS]))
