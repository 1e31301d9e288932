"""Splitting Markdown into chunks that each know the headings above them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from markdown_it import MarkdownIt

CHUNK_CHARACTERS = 1200  # about 300 tokens
BREADCRUMB_CHARACTERS = 120
DEEPEST_SPLIT = 3

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_INLINE = MarkdownIt("commonmark")
_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n(?P<fields>(?:[\w\"'#].*\n(?:.*\n)*?)??)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_FIELD = re.compile(r"^[\w\"' -]+[:=]", re.MULTILINE)
_TITLE_FIELD = re.compile(r"^title *[:=](.*)$", re.MULTILINE | re.IGNORECASE)
_ANCHOR = re.compile(r"(?:(?<= )#{1,6} )?\{:? *#[^{}]*\}$")
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(style|script|svg)\b.*?(?:</\1>|\Z)|</?[a-z][\w-]*(?:\s[^<>]*)?/?>",
    re.DOTALL | re.IGNORECASE,
)


class Chunk(NamedTuple):
    breadcrumb: str
    text: str


@dataclass(frozen=True)
class ChunkedDocument:
    title: str
    chunks: tuple[Chunk, ...]


@dataclass(frozen=True)
class _Section:
    level: int  # 0 for what precedes the first heading
    heading: str
    blocks: list[str]


def split(text: str, name: str) -> ChunkedDocument:
    """`name` is the title of a document that gives itself none."""
    declared, body = _without_front_matter(text)
    sections = _sections(body)
    title = declared or next((s.heading for s in sections if s.level == 1), "") or name
    title = title[:BREADCRUMB_CHARACTERS]
    chunks: list[Chunk] = []
    above = {0: title}
    for section in sections:
        if section.level:
            above = {level: heading for level, heading in above.items() if level < section.level}
            above[section.level] = section.heading
        breadcrumb = _breadcrumb(above.values())
        chunks += (Chunk(breadcrumb, packed) for packed in _pack(section.blocks))
    return ChunkedDocument(title, tuple(chunks))


def _without_front_matter(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    if not found or (found["fields"] and not _FIELD.search(found["fields"])):
        return "", text  # two rules with prose between them
    title = _TITLE_FIELD.search(found["fields"])
    return title[1].strip().strip("\"'|>") if title else "", text[found.end() :]


def _sections(body: str) -> list[_Section]:
    lines = body.split("\n")
    sections = [_Section(0, "", [])]
    tokens = _BLOCKS.parse(body)
    for at, token in enumerate(tokens):
        if token.level or token.map is None or token.type == "hr":
            continue
        source = "\n".join(lines[slice(*token.map)]).rstrip()
        if token.type == "heading_open" and (level := int(token.tag[1])) <= DEEPEST_SPLIT:
            sections.append(_Section(level, _plain(tokens[at + 1].content), []))
        elif block := _displayed(source) if token.type == "html_block" else source:
            sections[-1].blocks.append(block)
    return sections


def _displayed(html: str) -> str:
    """The words of an HTML block. Its tags and styles are layout, not what the document says."""
    lines = (" ".join(line.split()) for line in _UNSEEN.sub(" ", html).split("\n"))
    return "\n".join(filter(None, lines))


def _plain(heading: str) -> str:
    """A heading as it is displayed, without its markup."""
    parts = _INLINE.parseInline(_ANCHOR.sub("", heading.replace("\n", " ")))[0].children or ()
    words = "".join(part.content for part in parts if part.type in ("text", "code_inline"))
    return " ".join(words.split())


def _breadcrumb(headings: Iterable[str]) -> str:
    trail = " > ".join(dict.fromkeys(filter(None, headings)))
    if len(trail) <= BREADCRUMB_CHARACTERS:
        return trail
    return "…" + trail[1 - BREADCRUMB_CHARACTERS :]  # the nearest heading says the most


def _pack(blocks: list[str]) -> Iterator[str]:
    packed = ""
    for piece in (piece for block in blocks for piece in _pieces(block)):
        too_long = len(packed) + len(piece) + 2 > CHUNK_CHARACTERS
        starts_topic = piece.startswith("####") and len(packed) > CHUNK_CHARACTERS // 2
        if packed and (too_long or starts_topic):
            yield packed
            packed = ""
        packed = f"{packed}\n\n{piece}" if packed else piece
    if packed:
        yield packed


def _pieces(block: str) -> Iterator[str]:
    """An oversized block, cut at the ends of lines, or else of words."""
    at = 0
    while at < len(block):
        end = at + CHUNK_CHARACTERS
        if end < len(block):
            cuts = (block.rfind(gap, at + CHUNK_CHARACTERS // 4, end) for gap in "\n ")
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        if piece := block[at:end].rstrip():
            yield piece
        at = end
