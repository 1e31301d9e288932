"""Which pieces a conversation goes without."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace

from killick_core import jsonish
from killick_core.agents import Agent
from killick_core.agents.tools import split_name
from killick_core.model.conversation import Conversation, flatten
from killick_core.model.plan import Standing, Trim
from killick_core.model.standing import Inventory, PieceKind, StandingPiece
from killick_core.model.tokens import count_tokens
from killick_core.settings.standing import StandingSettings

START_CHARACTERS = 48


@dataclass(frozen=True)
class Occasion:
    """What the choice depends on, besides the pieces."""

    agent: Agent
    settings: StandingSettings
    idle: Set[str]  # by `StandingPiece.key`
    wishes: str  # the prompt, and the request's choice of tool


def begin(inventory: Inventory, occasion: Occasion) -> Standing | None:
    """The same pieces and the same idle ones give the same trims, so the prefix stays cached."""
    chosen = [piece for piece in inventory.pieces if is_trimmed(piece, occasion)]
    search = next((p for p in inventory.pieces if p.name == occasion.agent.tool_search), None)
    can_defer = inventory.can_defer and search is not None
    deferred = [piece for piece in chosen if can_defer and piece.kind is PieceKind.MCP_TOOL]
    trims = [_trim(piece) for piece in chosen if piece not in deferred]
    trims += _deferring(deferred, search) if search and deferred else ()
    return Standing(tuple(trims), _sorted(inventory.tool_refs)) if trims else None


def has_new_tools(standing: Standing, inventory: Inventory) -> bool:
    return not inventory.tool_refs <= standing.seen_refs


def extend(standing: Standing, inventory: Inventory, occasion: Occasion) -> Standing:
    """With the tools that came late. They change the prefix anyway, whatever their length."""
    new = (p for p in inventory.pieces if p.kind.is_tool and p.ref not in standing.seen_refs)
    was_trimmed = {trim.name for trim in standing.trims if trim.saved > 0}
    again = (p for p in new if is_trimmed(p, occasion) or (p.short and p.name in was_trimmed))
    seen = _sorted(standing.seen_refs | inventory.tool_refs)
    return Standing((*standing.trims, *map(_trim, again)), seen)


def after_loading(standing: Standing, conversation: Conversation, agent: Agent) -> Standing:
    """A deferred tool that the agent has just loaded is sent as before, but saves nothing now.

    Once the agent stops offering its search, as on another model, none stays deferred.
    """
    if not (deferred := {trim.name for trim in standing.trims if trim.deferred}):
        return standing
    if agent.tool_search not in conversation.preamble.tool_names:
        return replace(standing, trims=tuple(t for t in standing.trims if not t.deferred))
    uses = conversation.tool_uses(conversation.newest)
    searches = (use.result.text for use in uses if use.call.name == agent.tool_search)
    if not (loaded := deferred & {word for text in searches for word in text.split()}):
        return standing
    trims = (replace(t, saved=0) if t.deferred and t.name in loaded else t for t in standing.trims)
    return replace(standing, trims=tuple(trims))


def is_trimmed(piece: StandingPiece, occasion: Occasion) -> bool:
    if not piece.short or not occasion.settings.trims(piece.kind):
        return False
    if piece.kind is PieceKind.SECTION:
        return True  # a prompt that calls for it gets it, and the prefix stays the same
    if piece.key not in occasion.idle:
        return False
    _, own_name = split_name(occasion.agent, piece.name)
    return not any(is_named(name, occasion.wishes) for name in (piece.name, own_name))


def is_named(name: str, text: str) -> bool:
    """An ordinary word, such as "task", names a tool only where it is set apart as a name."""
    if name not in text:
        return False
    word = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    if re.search(r"[_:-]|[a-z][A-Z]", name):
        return re.search(word, text) is not None
    marked = rf"(?:[`\"]|(?<!\S)[/$@]|\b(?:tool|skill|agent) ){word}"
    return re.search(rf"{marked}|{word} (?:tool|skill|(?:sub-?)?agent)\b", text) is not None


def _trim(piece: StandingPiece) -> Trim:
    saved = piece.tokens - piece.short_tokens
    trim = Trim(piece.kind, piece.name, piece.ref, piece.short, saved, piece.in_preamble)
    if piece.kind.is_tool:
        return trim
    return replace(trim, start=piece.text[:START_CHARACTERS], length=len(piece.text))


def _deferring(pieces: list[StandingPiece], search: StandingPiece) -> Iterator[Trim]:
    """The model is not shown a deferred tool at all, so the search tool lists their names."""
    for piece in pieces:
        text = _written(json.loads(piece.text) | {"defer_loading": True})
        yield Trim(piece.kind, piece.name, piece.ref, text, piece.tokens, deferred=True)
    tool, names = json.loads(search.text), ", ".join(piece.name for piece in pieces)
    listing = f"These tools are deferred too, and load by their exact names: {names}"
    tool["description"] = f"{tool.get('description', '')}\n\n{listing}"
    saved = search.tokens - count_tokens(flatten(tool))
    yield Trim(PieceKind.MCP_TOOL, search.name, search.ref, _written(tool), saved)


def _written(tool: object) -> str:
    return jsonish.write(tool).decode()


def _sorted(refs: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(refs))
