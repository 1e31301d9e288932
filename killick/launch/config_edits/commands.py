"""Knowing a hook or a status line by its command, whatever else the user has changed in it."""

from collections.abc import Iterator
from typing import Any

from killick.launch.config_edits.formats import lookup
from killick.launch.config_edits.jsonc import Keys


def same_command(found: Any, ours: Any) -> bool:
    theirs, command = lookup(found, "command"), lookup(ours, "command")
    return isinstance(theirs, str) and isinstance(command, str) and command in theirs


def places_of(ours: Any, listed: Any) -> Iterator[Keys]:
    """Where an item is in a list. A hook may share its group with the user's own."""
    hook = lookup(ours, "hooks", 0)
    for index, item in enumerate(listed if isinstance(listed, list) else ()):
        group = lookup(item, "hooks")
        if item == ours:
            yield (index,)
        elif isinstance(group, list):
            places = (n for n, found in enumerate(group) if same_command(found, hook))
            yield from ((index, "hooks", n) if len(group) > 1 else (index,) for n in places)
