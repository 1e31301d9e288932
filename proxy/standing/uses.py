"""Which pieces a call shows to have been used."""

import re
from collections.abc import Iterator

from killick_core.jsonish import table
from killick_core.model.call import Call
from killick_core.model.plan import Plan
from killick_core.model.standing import BROUGHT_BACK, Inventory, PieceKind, use_key
from proxy.standing.bringing import item_of

_NAMING_ARGUMENTS = ("skill", "name", "subagent_type", "agent_name", "agent_type")
_SKILL_FILE = re.compile(r"([\w.-]+)[/\\]SKILL\.md")
_COMMAND = re.compile(r"(?<!\S)[/$]([\w:.-]*\w)")


def uses_in(call: Call, plan: Plan, inventory: Inventory) -> Iterator[str]:
    """By `StandingPiece.key`, since the last request."""
    conversation, named = call.conversation, set(_COMMAND.findall(call.prompt))
    for use in conversation.tool_uses(conversation.newest):
        yield from (piece.key for piece in inventory.called.get(use.call.name, ()))
        yield use_key(PieceKind.TOOL, use.call.name)  # it may be deferred today, and not tomorrow
        named |= {str(table(use.call.arguments).get(key)) for key in _NAMING_ARGUMENTS}
        named |= (
            set(_SKILL_FILE.findall(use.call.text[:1000])) if "SKILL" in use.call.text else set()
        )
    yield from (piece.key for piece in inventory.listed if piece.name in named)
    new = (each for each in plan.injections if each.message >= conversation.newest)
    if brought := {item for each in new if each.kind in BROUGHT_BACK for item in each.items}:
        yield from (piece.key for piece in inventory.pieces if item_of(piece) in brought)
