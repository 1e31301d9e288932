"""The stored form of plans and other JSON."""

import json
import zlib
from dataclasses import fields
from typing import Any

from killick_core.model.conversation import Json
from killick_core.model.plan import Epoch, Injection, Kept, Note, Plan, Slot, Standing, Trim


def pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, default=_fields).encode(), 1)


def unpack(body: bytes) -> Any:
    return json.loads(zlib.decompress(body))


def pack_plan(plan: Plan) -> bytes:
    return pack(plan)


def unpack_plan(body: bytes) -> Plan:
    stored = unpack(body)
    epoch = stored["epoch"]
    return Plan(
        epoch and Epoch(**epoch | {"layout": tuple(map(_slot, epoch["layout"]))}),
        tuple(Injection(**_frozen(injection)) for injection in stored["injections"]),
        stored["thinking_from"],
        standing=_standing(stored["standing"]) if stored.get("standing") else None,
        stopped=tuple(stored.get("stopped", ())),
        standing_ttl=stored.get("standing_ttl", 0),
        history_ttl=stored.get("history_ttl", 0),
    )


def _fields(value: Any) -> Json:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _standing(stored: Json) -> Standing:
    return Standing(tuple(Trim(**trim) for trim in stored["trims"]), tuple(stored["seen"]))


def _slot(stored: Json) -> Slot:
    return Note(**stored) if "text" in stored else Kept(**_frozen(stored))


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
