"""Standing context: what an agent sends before the first word, and what a plan trims of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

from killick_core.model.conversation import Conversation, Message, Preamble, Text
from killick_core.model.plan import Standing, Trim, reference
from killick_core.model.tokens import count_tokens


class PieceKind(StrEnum):
    TOOL = "tool"  # one of the agent's own
    MCP_TOOL = "mcp_tool"
    OWN_TOOL = "killick_tool"
    SKILL = "skill"
    SUBAGENT = "subagent"
    SECTION = "section"  # of an instruction file

    @property
    def is_tool(self) -> bool:
        return self in (PieceKind.TOOL, PieceKind.MCP_TOOL, PieceKind.OWN_TOOL)


# The kinds of injection that bring a trimmed piece back, and the kind of piece that each brings.
BROUGHT_BACK = {
    "MCP definition": PieceKind.MCP_TOOL,
    "definition": PieceKind.TOOL,
    "instructions": PieceKind.SECTION,
}


@dataclass(frozen=True, eq=False)
class StandingPiece:
    kind: PieceKind
    name: str
    source: str  # an MCP tool's server, or a section's file
    text: str  # a tool's is its definition, as JSON
    tokens: int
    short: str = ""  # what would stand in for it; empty if it is never trimmed
    short_tokens: int = 0
    in_preamble: bool = True  # otherwise in an opening message
    called_as: str = ""  # a tool's own name

    @cached_property
    def ref(self) -> str:
        return reference(self.text)

    @cached_property
    def key(self) -> str:
        return use_key(self.kind, self.name, self.source)


@dataclass(frozen=True, eq=False)
class Inventory:
    """The pieces of one request's standing context."""

    pieces: tuple[StandingPiece, ...] = ()
    tokens: int = 0  # of all standing context, the agent's own prompt included
    can_defer: bool = False  # the request defers tools, so its provider must support that

    @cached_property
    def own_tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces if piece.kind is PieceKind.OWN_TOOL)

    @cached_property
    def tool_refs(self) -> frozenset[str]:
        return frozenset(piece.ref for piece in self.pieces if piece.kind.is_tool)

    @cached_property
    def called(self) -> dict[str, list[StandingPiece]]:
        """The tools, by the name that a call gives. For one in a namespace, that leaves it out."""
        tools: dict[str, list[StandingPiece]] = {}
        for piece in self.pieces:
            if piece.kind.is_tool:
                tools.setdefault(piece.called_as or piece.name, []).append(piece)
        return tools

    @cached_property
    def listed(self) -> tuple[StandingPiece, ...]:
        return tuple(p for p in self.pieces if p.kind in (PieceKind.SKILL, PieceKind.SUBAGENT))


def use_key(kind: PieceKind, name: str, source: str = "") -> str:
    """The name under which a piece's uses are recorded."""
    if kind.is_tool:
        return f"tool {name}"
    return f"{kind} {source} {name}" if source else f"{kind} {name}"


def opening_of(conversation: Conversation) -> tuple[Message, ...]:
    """The messages before the first reply."""
    messages = conversation.messages
    return messages[: next((at for at, m in enumerate(messages) if m.role == "assistant"), None)]


def standing_texts(messages: Iterable[Message]) -> Iterator[str]:
    return (part.text for m in messages for part in m.standing if isinstance(part, Text))


def trimmed_text(text: str, trims: Iterable[Trim]) -> str:
    """Stored plans depend on this, so it asks nothing of the code that found the pieces."""
    for trim in trims:
        at = text.find(trim.start) if trim.start else -1
        while at >= 0:
            if reference(_encodable(text[at : at + trim.length])) == trim.ref:
                text = text[:at] + trim.text + text[at + trim.length :]
            at = text.find(trim.start, at + 1)
    return text


def trims_in(conversation: Conversation, standing: Standing | None) -> tuple[Trim, ...]:
    """The trims whose pieces are in this request. A side request may have few of them."""
    return _trims_in(conversation.preamble, opening_of(conversation), standing) if standing else ()


def trimmed_tokens(conversation: Conversation, standing: Standing | None) -> int:
    return sum(trim.saved for trim in trims_in(conversation, standing))


def text_piece(
    kind: PieceKind, name: str, source: str, text: str, short: str, *, in_preamble: bool
) -> StandingPiece:
    tokens, short_tokens = count_tokens(text), count_tokens(short)
    if not 0 < short_tokens < tokens:
        short, short_tokens = "", 0
    return StandingPiece(kind, name, source, text, tokens, short, short_tokens, in_preamble)


@lru_cache(maxsize=32)
def _trims_in(
    preamble: Preamble, opening: tuple[Message, ...], standing: Standing
) -> tuple[Trim, ...]:
    texts = (preamble.system, preamble.tools, *standing_texts(opening))
    tools = {t.name: t for t in standing.trims if not t.start}  # the latest definition of each
    listed = [t for t in standing.trims if t.start and any(_holds(text, t) for text in texts)]
    return (*(tools[name] for name in preamble.tool_names if name in tools), *listed)


def _holds(text: str, trim: Trim) -> bool:
    return trimmed_text(text, [trim]) is not text


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
