"""An instruction file's sections, and what of each is reference and can wait until it is needed.

Losing a rule is far worse than keeping a description, so text stays unless there is a sign that
it only describes: the heading that it is under, or its being a file listing or a long example.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from proxy.standing.cues import (
    ENGLISH,
    FIRM,
    OF_REFERENCE,
    OF_RULES,
    RULE,
)

EXAMPLE_LINES = 20
LISTING_ITEMS = 3
SENTENCE_WORDS = 8
ENGLISH_SHARE = 0.06  # of its words, for the commonest English ones

_MARKDOWN = MarkdownIt("commonmark").disable("inline").enable("table")
_PATH = r"[\w@.*<>/-]*(?:\w/|\.[a-z]\w{0,5}\b)[\w.*<>/-]*"
_NAMES_PATH = re.compile(rf"`{_PATH}`|\w/[\w/-]*/")
_LISTED_FILE = re.compile(rf"\s*[-*+] +[*`]*{_PATH}[*`]*(?:$|:| +[-–—(#])")
_TREE = re.compile(r"[├└│┌]|^\s*[|`+]-- ", re.MULTILINE)
_SHELL = re.compile(r"\s*(?:```|~~~) *(?:(?:ba|z|power)?sh(?:ell)?|console)\b")
_MARKUP = re.compile(r"^\s*(?:[-*+>]|\d+[.)]) +|[*_]{2}", re.MULTILINE)


class Subject(Enum):
    RULES = "rules"
    REFERENCE = "reference"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Section:
    trail: tuple[str, ...]  # the headings above it, then its own
    text: str
    kept: str  # its heading and its rules


@dataclass(frozen=True)
class _Block:
    type: str  # heading, paragraph, list_item, fence, table, ...
    text: str
    first: int  # its line
    level: int = 0  # of a heading
    group: int = 0  # the same for the items of one list

    @property
    def introduces(self) -> bool:
        return self.text.rstrip("* \n").endswith(":")


def sections_of(text: str) -> list[Section]:
    """Each is a verbatim stretch of `text`, from one heading to the next."""
    lines = text.split("\n")
    blocks = list(_blocks(_MARKDOWN.parse(text.replace("\r", " ")), lines))
    starts = sorted({0, *(at for at, block in enumerate(blocks) if block.level), len(blocks)})
    is_readable = _is_english([block for block in blocks if block.type != "fence"])
    above: dict[int, tuple[str, Subject]] = {}
    sections: list[Section] = []
    for start, end in pairwise(starts):
        own = blocks[start:end]
        if level := own[0].level:
            heading = own[0].text.split("\n")[0].strip("# \r")
            above = {depth: each for depth, each in above.items() if depth < level}
            # A file's title is about all of it, so it says nothing of any one section.
            above[level] = (
                heading,
                _subject_of(heading) if sections or level > 1 else Subject.UNKNOWN,
            )
        known = (
            subject for _, subject in reversed(above.values()) if subject is not Subject.UNKNOWN
        )
        subject = next(known, Subject.UNKNOWN) if is_readable else Subject.RULES
        whole = "\n".join(
            lines[own[0].first : blocks[end].first if blocks[end:] else None]
        ).rstrip()
        kept = _kept(own, subject)
        trail = tuple(heading for heading, _ in above.values())
        sections.append(Section(trail, whole, whole if kept == own else _joined(kept)))
    return sections


def _blocks(tokens: list[Token], lines: list[str]) -> Iterator[_Block]:
    group = 0
    for token in tokens:
        kind = token.type.removesuffix("_open")
        group += token.level == 0
        is_item = kind == "list_item" and token.level == 1
        if token.map and (is_item or not (token.level or kind.endswith("_list"))):
            text = "\n".join(lines[slice(*token.map)]).rstrip()
            block = _Block(kind, text, token.map[0], group=group)
            yield replace(block, level=int(token.tag[1])) if kind == "heading" else block


def _is_english(blocks: list[_Block]) -> bool:
    """Rules are recognised in English alone."""
    words = [word for block in blocks for word in block.text.lower().split()]
    return sum(word in ENGLISH for word in words) >= ENGLISH_SHARE * len(words)


def _subject_of(heading: str) -> Subject:
    if OF_RULES.search(heading) or _is_rule(heading, as_heading=True):
        return Subject.RULES
    describes = OF_REFERENCE.search(heading) or _NAMES_PATH.search(heading)
    return Subject.REFERENCE if describes else Subject.UNKNOWN


def _is_rule(text: str, *, as_heading: bool = False) -> bool:
    plain = _MARKUP.sub("", text)
    is_foreign = not as_heading and any(c.isalpha() and not c.isascii() for c in plain)
    return is_foreign or RULE.search(plain) is not None


def _kept(blocks: list[_Block], subject: Subject) -> list[_Block]:
    if subject is Subject.RULES:
        return blocks
    if len(blocks) > 1 and blocks[1].type == "paragraph" and FIRM.search(blocks[1].text):
        subject = Subject.UNKNOWN  # it opens with a rule, which the rest explains
    files = Counter(block.group for block in blocks if _LISTED_FILE.match(block.text))
    stays = [block.level > 0 or _stays(block, subject, files[block.group]) for block in blocks]
    for at, lead in enumerate(blocks[:-1]):
        if lead.type != "paragraph":
            continue
        led = [n for n, block in enumerate(blocks) if block.group == blocks[at + 1].group]
        if lead.introduces and (_is_rule(lead.text) or OF_RULES.search(lead.text)):
            stays[at : led[-1] + 1] = [True] * (len(led) + 1)  # "Do not:" makes each one a rule
        elif lead.introduces or blocks[at + 1].type == "list_item":
            # What is kept of a list would mislead without the words that say what it is about.
            stays[at] = any(stays[n] for n in led) or (stays[at] and not _is_label(lead))
    return [block for block, is_kept in zip(blocks, stays, strict=True) if is_kept]


def _stays(block: _Block, subject: Subject, files_in_list: int) -> bool:
    if block.type in ("fence", "code_block"):
        if _has_rule_in_comment(block.text):
            return True
        if _TREE.search(block.text):
            return False
        is_short = block.text.count("\n") <= EXAMPLE_LINES
        return bool(_SHELL.match(block.text)) or (is_short and subject is Subject.UNKNOWN)
    is_prose = block.type == "paragraph" and len(block.text.split()) >= SENTENCE_WORDS
    if _is_rule(block.text) or (is_prose and not _is_english([block])):
        return True
    is_listing = files_in_list >= LISTING_ITEMS and _LISTED_FILE.match(block.text)
    return subject is Subject.UNKNOWN and not is_listing


def _has_rule_in_comment(code: str) -> bool:
    """A comment in an example or a tree may be the only place where a rule is given."""
    comments = re.findall(r"(?:#|//|<-|←) *(.*)", code)
    return any(map(FIRM.search, comments))


def _is_label(block: _Block) -> bool:
    return block.introduces and len(block.text.split()) <= 4


def _joined(blocks: list[_Block]) -> str:
    gaps = ("\n" if one.group == other.group else "\n\n" for one, other in pairwise(blocks))
    return "".join(block.text + next(gaps, "") for block in blocks)
