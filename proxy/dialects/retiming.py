"""Changing the lifetimes of a request's cache markers.

No marker is added or moved. One-hour markers must come first, which still holds: an hour goes
on all that precede the history, and five minutes on all from there on.
"""

import json
from typing import Any

from killick_core import jsonish
from killick_core.memo import Memo
from killick_core.model.plan import Plan
from killick_core.model.usage import ONE_HOUR
from proxy.dialects.markers import HOLD_BLOCKS

_RETIMED = Memo[bytes](1)


def retime(fields: dict[str, bytes], items: list[bytes], plan: Plan) -> None:
    """Edit a request's fields and its history's items in place."""
    if plan.standing_ttl:
        _retime_standing(fields, plan.standing_ttl)
    if plan.history_ttl:
        _retime_history(fields, items, plan.history_ttl)


def _retime_standing(fields: dict[str, bytes], ttl: int) -> None:
    _RETIMED.age()
    for name in fields.keys() & {"tools", "system"}:
        raw, key = fields[name], (hash(fields[name]), ttl)
        if b'"cache_control"' in raw:
            known = _RETIMED.get(key)
            fields[name] = known or _RETIMED.put(key, _rewritten(raw, ttl), len(raw))


def _retime_history(fields: dict[str, bytes], items: list[bytes], ttl: int) -> None:
    """An entry of `items` may be several, joined by commas."""
    for place, raw in enumerate(items):
        if b'"1h"' in raw:
            items[place] = _rewritten(b"[%s]" % raw, ttl)[1:-1]
    if closing := jsonish.table(json.loads(fields.get("cache_control", b"null"))):
        fields["cache_control"] = jsonish.write(_lasting(closing, ttl))


def _rewritten(raw: bytes, ttl: int) -> bytes:
    blocks = json.loads(raw)
    _retime_blocks(jsonish.array(blocks), ttl)
    return jsonish.write(blocks)


def _retime_blocks(blocks: list[Any], ttl: int) -> None:
    for block in jsonish.tables(blocks):
        for inner in filter(None, map(block.get, HOLD_BLOCKS)):
            _retime_blocks(jsonish.array(inner) or [inner], ttl)
        if marker := jsonish.table(block.get("cache_control")):
            block["cache_control"] = _lasting(marker, ttl)


def _lasting(marker: dict[str, Any], ttl: int) -> dict[str, Any]:
    return marker | {"ttl": "1h" if ttl == ONE_HOUR else "5m"}
