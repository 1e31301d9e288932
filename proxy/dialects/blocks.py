"""Anthropic's content blocks: what each one is, and what it cannot be parted from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from killick_core.agents.speech import carries_instructions, restates_context, with_attachments
from killick_core.jsonish import arguments, array, string, table, tables
from killick_core.model.conversation import Json, Opaque, Part, Role, ToolCall, ToolResult
from proxy.dialects.base import read_text, unknown
from proxy.dialects.markers import blocks_of

_SERVER_TOOLS = ("_tool_use", "_tool_result")
_NEVER_MIXED = ("tool_reference", "search_result")  # with other types, in one tool result


def read_parts(role: Role, blocks: list[Any], opening: bool) -> Iterator[Part]:
    opening = opening or any(restates_context(string(b.get("text"))) for b in tables(blocks))
    split = _split_ids(blocks)
    return with_attachments(_read_part(role, block, split, opening) for block in blocks)


def is_paused(blocks: list[Any]) -> bool:
    """Whether a reply stopped inside a server tool, which waits for the client's results."""
    split = _split_ids(blocks)
    return any(_is_nested(block) or string(block.get("id")) in split for block in tables(blocks))


def takes_text(block: Json) -> bool:
    """Whether this is a tool result that text may be added to."""
    kinds = (inner.get("type") for inner in tables(block.get("content")))
    return block.get("type") == "tool_result" and not any(kind in _NEVER_MIXED for kind in kinds)


def without_lost_citations(items: list[Json]) -> Iterator[Json]:
    """A citation of a web search is refused once the search itself has been left out."""
    found: set[str] = set()

    def checked(block: Any) -> Any:
        if table(block).get("type") == "web_search_tool_result":
            found.update(string(hit.get("url")) for hit in tables(block.get("content")))
        cited = tables(table(block).get("citations"))
        kept = [c for c in cited if "encrypted_index" not in c or string(c.get("url")) in found]
        return block if len(kept) == len(cited) else block | {"citations": kept or None}

    for item in items:
        blocks = array(item.get("content"))
        yield item | {"content": list(map(checked, blocks))} if blocks else item


def _read_part(role: Role, block: Any, split: set[str], opening: bool) -> Part:
    match kind := string(table(block).get("type")):
        case "text":
            return read_text(role, string(block.get("text")), opening)
        case "tool_use":
            call_id, name = string(block.get("id")), string(block.get("name"))
            given = arguments(block.get("input"))
            return ToolCall(call_id, name, given, standing=_is_nested(block))
        case "tool_result":
            return _read_result(block)
        case "image" | "document" | "search_result":
            return replace(_read_attachment(block), standing=_is_citable(block))
    if kind.endswith(_SERVER_TOOLS):
        lasting = kind.startswith("tool_search") or _id_of(block) in split or _is_citable(block)
        return unknown(block, standing=lasting)
    return unknown(block, standing=kind != "fallback")  # which only parts its own reply's thinking


def _is_nested(block: Json) -> bool:
    """A call made from the server's code belongs to a run that spans several replies."""
    caller = table(block.get("caller")).get("type", "direct")
    return block.get("type") == "tool_use" and caller != "direct"


def _id_of(block: Json) -> str:
    return string(block.get("tool_use_id") or block.get("id"))


def _split_ids(blocks: list[Any]) -> set[str]:
    """The server tools whose call and result are in different replies, and so must both stay."""
    served = (b for b in tables(blocks) if string(b.get("type")).endswith(_SERVER_TOOLS))
    return {name for name, times in Counter(map(_id_of, served)).items() if times < 2}


def _is_citable(block: Json) -> bool:
    """Citations number their sources, so leaving one out would point them at the wrong one."""
    inner = tables(block.get("content")) or tables([block.get("content")])
    return table(block.get("citations")).get("enabled") is True or any(map(_is_citable, inner))


def _read_result(block: Json) -> ToolResult:
    texts: list[str] = []
    images: list[str] = []
    inner = tables(blocks_of(block.get("content")))
    for piece in inner:
        if piece.get("type") == "text":
            texts.append(string(piece.get("text")))
            continue
        other = _read_attachment(piece)
        texts += [other.text] if other.text else []
        images += other.images
    text = "\n".join(texts)
    standing = (
        any(piece.get("type") == "tool_reference" for piece in inner)
        or block.get("status") == "running"  # more results will come for its call
        or _is_citable(block)
        or carries_instructions(text)
    )
    failed = block.get("is_error") is True or block.get("status") == "failed"
    return ToolResult(string(block.get("tool_use_id")), text, failed, tuple(images), standing)


def _read_attachment(block: Json) -> Opaque:
    kind, source = string(block.get("type")), table(block.get("source"))
    if source.get("type") == "base64":
        return Opaque(
            kind, images=(f"data:{source.get('media_type')};base64,{source.get('data')}",)
        )
    if address := string(source.get("url") or source.get("file_id")):
        return Opaque(kind, images=(address,))
    return unknown(block, standing=False)
