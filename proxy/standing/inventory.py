"""Finding the pieces of a request's standing context. Each text is looked through once."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from compaction.markers import Markers
from killick_core import jsonish
from killick_core.agents import AGENTS, Agent, agent_named
from killick_core.agents.tools import Verb, split_name, verb_of
from killick_core.jsonish import string, table
from killick_core.memo import Memo
from killick_core.model.conversation import Json, flatten
from killick_core.model.plan import reference
from killick_core.model.standing import (
    Inventory,
    PieceKind,
    StandingPiece,
    opening_of,
    standing_texts,
    text_piece,
)
from killick_core.model.tokens import count_tokens
from proxy.dialects.definitions import SCHEMA_KEYS, TOOL_FIELDS, Definition, definitions_in
from proxy.dialects.document import Document
from proxy.standing import tools

LONG_FILE_TOKENS = 1500
LEAST_SECTION_SAVING = 60  # tokens. Less is not worth a marker that the model has to read.

_LISTINGS = [(PieceKind(k), re.compile(p)) for a in AGENTS for k, p in a.listings.items()]
_FILES = [re.compile(agent.instruction_file) for agent in AGENTS if agent.instruction_file]
_ENTRY = re.compile(
    r"^- (?P<name>\S+?): (?P<description>.*?(?:\n(?!- ).+?)*?)(?: ?\(file: .*\))?$(?=\n- |\n?\Z)"
    r"|<(\w+)>\s*<name>(?P<tagged>[^<]+)</name>\s*<description>(?P<within>(?s:.*?))</description>"
    r"(?s:.*?)</\3>",
    re.MULTILINE,
)
_DEFERRED = re.compile(rb'"defer_loading": *true')
# The shell and what reads its output, patches, questions, and a program's own output format.
_INDISPENSABLE = re.compile(
    r"(?i)bash|shell|exec|command|stdin|process|output|patch|edit|(?<![a-z])ask|question|user"
)

_INVENTORIES = Memo[Inventory](2)


def inventory_of(document: Document, agent_name: str) -> Inventory:
    conversation = document.conversation
    opening = opening_of(conversation)
    offered = tuple(document.raw_fields.get(name, b"") for name in TOOL_FIELDS)
    opened = conversation.chain[len(opening) - 1] if opening else b""
    key = (agent_name, conversation.preamble.digest, hash(offered), opened)
    if known := _INVENTORIES.get(key):
        return known
    _INVENTORIES.age()
    leading = zip(document.raw_items, document.leading, strict=False)
    offered += tuple(raw for raw, read in leading if read.items[0].tool_names)
    system = (*document.head.system, *standing_texts(read.message for read in document.leading))
    way_back = Markers(conversation).command("{}")
    pieces = [piece for raw in offered if raw for piece in _tools_in(raw, agent_name)]
    for texts, in_preamble in ((system, True), (standing_texts(opening), False)):
        pieces += (piece for text in texts for piece in _pieces_in(text, way_back, in_preamble))
    tokens = conversation.preamble.tokens + sum(p.tokens for m in opening for p in m.standing)
    size = sum(len(piece.text) for piece in pieces)
    # A deferred tool may carry no cache marker, and agents move theirs.
    can_defer = bool(_DEFERRED.search(offered[0])) and b'"cache_control"' not in offered[0]
    return _INVENTORIES.put(key, Inventory(tuple(pieces), tokens, can_defer), size)


@lru_cache(maxsize=16)
def _tools_in(raw: bytes, agent_name: str) -> tuple[StandingPiece, ...]:
    agent, found = agent_named(agent_name), definitions_in(json.loads(raw))
    return tuple(piece for definition in found for piece in _tool(definition, agent))


def _tool(definition: Definition, agent: Agent) -> Iterator[StandingPiece]:
    """The tool, and then the skills or sub-agents that its description lists."""
    tool, name = definition.unmarked, definition.name
    description, (server, _) = tools.description_of(tool), split_name(agent, name)
    listed = [] if server else list(_listed_in(description, in_preamble=True))
    kind = PieceKind.OWN_TOOL if server == "killick" else PieceKind.MCP_TOOL
    kind = kind if server else PieceKind.TOOL
    short: Json = tool
    if kind is PieceKind.MCP_TOOL and agent.mcp_name:
        short = tools.shortened(tool, tools.first_sentence(description))
    elif kind is PieceKind.TOOL and agent.mcp_name and _is_dispensable(definition, agent):
        lists = (found[0] for _, pattern in _LISTINGS if (found := pattern.search(description)))
        short = tools.shortened(tool, "\n\n".join([tools.summary_of_built_in(description), *lists]))
    apart = sum(piece.tokens for piece in listed)
    tokens, short_tokens = (count_tokens(flatten(each)) - apart for each in (tool, short))
    short_form = (jsonish.write(short).decode(), short_tokens) if short_tokens < tokens else ("", 0)
    own_name = string(tool.get("name"))
    yield StandingPiece(
        kind, name, server, definition.text, tokens, *short_form, called_as=own_name
    )
    yield from listed


def _is_dispensable(definition: Definition, agent: Agent) -> bool:
    # A provider defines the tools that have no schema, and checks its own namespaces' schemas.
    if definition.namespace or not any(table(definition.fields.get(key)) for key in SCHEMA_KEYS):
        return False
    if verb := verb_of(definition.name):
        return verb in (Verb.TODO, Verb.DELEGATE)
    is_needed = definition.name in (agent.tool_search, agent.subagent_tool)
    return not is_needed and not _INDISPENSABLE.search(definition.name)


@lru_cache(maxsize=64)
def _pieces_in(text: str, way_back: str, in_preamble: bool) -> tuple[StandingPiece, ...]:
    pieces: list[StandingPiece] = []
    for pattern in _FILES:
        for found in pattern.finditer(text):
            path = found["path"]
            if found[0].startswith("# AGENTS.md"):
                path = posixpath.join(path, "AGENTS.md")  # only its folder is given
            pieces += _sections(found["text"], path, way_back, in_preamble)
        text = pattern.sub("", text)  # a file may quote a listing
    return (*pieces, *_listed_in(text, in_preamble=in_preamble))


def _listed_in(text: str, *, in_preamble: bool) -> Iterator[StandingPiece]:
    for kind, pattern in _LISTINGS:
        listing = pattern.search(text)
        for entry in _ENTRY.finditer(listing["entries"]) if listing else ():
            name, group = (
                (entry["name"], "description") if entry["name"] else (entry["tagged"], "within")
            )
            before, after = (entry.string[a:b] for a, b in _around(entry, group))
            short = before + tools.first_sentence(entry[group]) + after
            yield text_piece(kind, name, "", entry[0], short, in_preamble=in_preamble)


def _around(match: re.Match[str], group: str) -> tuple[tuple[int, int], ...]:
    return (match.start(), match.start(group)), (match.end(group), match.end())


def _sections(text: str, path: str, way_back: str, in_preamble: bool) -> Iterator[StandingPiece]:
    from proxy.standing.instructions import sections_of

    is_long, is_first = count_tokens(text) >= LONG_FILE_TOKENS, True
    for section in sections_of(text):
        short, command = "", way_back.format(reference(section.text))
        saving = count_tokens(section.text) - count_tokens(section.kept)
        if is_long and saving >= LEAST_SECTION_SAVING:
            explained = (
                "[Killick left out reference text here and where marked below. Every rule is "
                f"kept, and the file itself is whole. For this section, {command}]"
            )
            short = f"{section.kept}\n{explained if is_first else f'[More: {command}]'}".lstrip()
            is_first = False
        name = " > ".join(section.trail[1:] or section.trail) or "(top)"
        yield text_piece(
            PieceKind.SECTION, name, path, section.text, short, in_preamble=in_preamble
        )
