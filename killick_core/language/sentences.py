"""Splitting text into sentences.

`sentences` picks out the prose, to read what a person said. `segments` keeps everything, to
shorten a text without cutting into a sentence or a list item.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from killick_core.language.words import STOPWORDS

_FENCE = re.compile(r"\s*(```|~~~)")
BULLET = re.compile(r"\s*(?:[-*•+]|\d{1,2}[.)])\s+")
_HASH = re.compile(r"# ?(?=[^\W\d])")  # Claude Code's way to make a note
# A short quotation is passed over up to its last mark, so that no sentence ends inside it.
_END = re.compile(
    r"""(?P<quoted>(?<!\S)(?:"[^\s"][^"]{0,160}(?<![.!?])(?=[.!?]*"(?!\w))|`[^`]{1,160}`))"""
    r"""|(?<![.!?])[.!?]+["')”]*(?=\s)|[。！？]+"""
)
_NEVER_LAST = re.compile(
    r"\b(?:Dr|Mrs?|Ms|Prof|St|Mt|(?i:e\.g|i\.e|vs|etc|cf|approx|incl|excl|esp|resp))\.$"
    r"|(?:^|\. |\b(?:that|[Aa]sk) )[A-Z]\.$"  # an initial
)
_MAYBE_LAST = re.compile(
    r"\b(?:Inc|Ltd|Co|Corp|Jr|Sr|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|dept|[ap]\.m"
    r"|(?P<initials>[A-Z](?:\.[A-Z])+)|(?P<counting>(?i:no|nr|max|min|avg|ca|ver|fig|ext)))\.$"
)
_OPENERS = STOPWORDS | {"always", "never", "use", "remember"}
_NEXT_WORD = re.compile(r"\s*(\w*)")
_WORD = r"(?:[^\W\d_][\w'’-]*+|`[^`]+`)"
_KEYWORD = (
    r"(?:def|class|func|fn|const|let|var|import|from|export|return|throw|public|private|protected"
    r"|static|final|using|typedef|struct|unsigned|extern|async|await|pub|define|ifn?def|pragma"
    r"|(?i:select|insert into|delete from|(?:create|alter|drop) (?:table|index|database)))\b(?!')"
)
_WORDS = re.compile(rf"(?!{_KEYWORD}){_WORD}[,:]? {_WORD}(?:(?P<third>,? {_WORD}(?![(.]\w))|\W*$)")
_PLAIN_ITEM = re.compile(rf"(?:{_WORD},? ){{3,}}{_WORD};$")  # even if it opens with a keyword
_BRIEF = re.compile(r"[A-Z][a-z]+(?: [a-z]+)?[.!?]*\s*$")  # "Go on."
_CALL_OPENS_BLOCK = re.compile(r"\w\([^(]*\):$")
_MENTION = re.compile(r"@(?!(?:param|returns?|throws|see|type|media)\b)[\w./~-]+[,:]? ")
_MACHINE = re.compile(
    r"""(?x)
      \s*(?:[>$#❯➜⏺⎿│┃|{}<@]|//|/\*|\+\+\+|---|[+-]\d+\s|\d+\s*[→|│]|at\s\S+\s\(|File\s"|E\s{3})
    | \s*\[?(?:\d{4}-\d\d-\d\d[T\s]|[A-Z][a-z]{2}\s+\d+\s)?\d\d:\d\d:\d\d
    | \s*(?:npm\s)?\[?(?:ERROR|ERR!|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|TRACE|Traceback)\b
    | \s*(?:[\w.]*(?:Error|Exception|Warning)|error|warning|hint|fatal|remote|panic)(?:\[\w+\])?:
    | \s*[\w./-]+:\d+(?::\d+)?:\s
    | \s*(?:def|class|func|fn|const|let|var|import|return)\s(?=.*[=({;]).*[=;{}()\]:]$
    """
)
_GOES_ON = re.compile(r"""(?:(?<=\.\.)|(?<=["')”]))\s+[a-z]""")  # it said "stop." and left
_LONGEST_LINE = 20_000  # beyond this it is minified code or data


def sentences(text: str) -> list[str]:
    """Each is a verbatim piece of `text`, without its list marker."""
    found: list[str] = []
    for line in _prose_lines(text):
        start = bullet.end() if (bullet := BULLET.match(line)) else 0
        for end in (*_stops(line, start), len(line)):
            if sentence := line[start:end].strip():
                found.append(sentence)
            start = end
    return found


def segments(text: str) -> list[str]:
    """Sentences, whole list items, whole code blocks and other lines, which join up to `text`."""
    found: list[str] = []
    for block in _blocks(text):
        is_whole = BULLET.match(block) or _FENCE.match(block) or not _is_prose(block)
        stops = () if is_whole else (at for at in _stops(block) if not _GOES_ON.match(block, at))
        cuts = {len(block) - len(block[stop:].lstrip()) for stop in stops}
        found += (block[start:end] for start, end in pairwise(sorted({0, *cuts, len(block)})))
    return found


def _stops(line: str, start: int = 0) -> Iterator[int]:
    for match in _END.finditer(line, start):
        if not match["quoted"] and not _is_abbreviated(line, match.end()):
            yield match.end()


def _blocks(text: str) -> list[str]:
    """Lines, each with those that continue it and the empty ones that follow."""
    blocks: list[list[str]] = []
    in_code, previous = False, ""
    for line in re.findall(r".*\n|.+", text):
        if blocks and (in_code or line.isspace() or _continues(blocks[-1][0], previous, line)):
            blocks[-1].append(line)
        else:
            blocks.append([line])
        in_code ^= _is_code_fence(line)
        previous = line.rstrip()
    return list(map("".join, blocks))


def _continues(first: str, previous: str, line: str) -> bool:
    """Whether `line` is the rest of a list item or of a hard-wrapped sentence."""
    if BULLET.match(line):
        return False
    if BULLET.match(first) and line[0].isspace():
        return True
    is_open = len(previous) >= 40 and previous[-1] not in ".!?:。！？"
    return is_open and _is_prose(first) and _is_prose(line) and not _is_code_fence(line)


def _is_code_fence(line: str) -> bool:
    return bool(_FENCE.match(line)) and line.count("```") < 2


def _is_abbreviated(line: str, stop: int) -> bool:
    """Whether the dot before `stop` ends only a word, as in "Dr. Smith" or "Acme Inc. is"."""
    start = max(0, stop - 8)
    if _NEVER_LAST.search(line, start, stop):
        return True
    short = _MAYBE_LAST.search(line, start, stop)
    if not short or not (following := _NEXT_WORD.match(line, stop)):
        return False
    word = following[1]
    if short["counting"]:
        return word[:1].isdigit()
    return not word[:1].isupper() or bool(short["initials"] and word.lower() not in _OPENERS)


def _prose_lines(text: str) -> Iterator[str]:
    """Lines outside code fences, with a hard-wrapped sentence's lines taken together."""
    fenced, held = False, ""
    lines = text.split("\n")
    notes = _notes(lines) if "#" in text else set()
    for line in lines:
        if _is_code_fence(line):
            fenced = not fenced
        elif not fenced and (line in notes or _is_prose(line)):
            if _wraps(held, line):
                held += "\n" + line
            else:
                yield held
                held = line
            continue
        yield held
        held = ""
    yield held


def _notes(lines: list[str]) -> set[str]:
    """The lines after a `#` that are not comments, since their paragraph is all words."""
    notes = set[str]()
    for _, group in groupby(lines, key=lambda line: not line.strip()):
        paragraph = list(group)
        marked = {line for line in paragraph if _HASH.match(line)}
        bare = (line.removeprefix("#").lstrip() if line in marked else line for line in paragraph)
        longer = (line for line in bare if not _BRIEF.match(line))
        if marked and all(_is_prose(line) and _opens_with_words(line) for line in longer):
            notes |= marked
    return notes


def _is_prose(line: str) -> bool:
    indented = line.startswith(("    ", "\t")) and not BULLET.match(line)
    line = line.rstrip()
    if not 0 < len(line) < _LONGEST_LINE or indented or line.endswith(("{", "}")):
        return False
    if mention := _MENTION.match(line):  # of a file or a person, unless it is a decorator
        line = line[mention.end() :]
    if _CALL_OPENS_BLOCK.search(line):
        return False
    if (mention or line.endswith((";", "):"))) and not _opens_with_words(line):
        return False
    return not _MACHINE.match(line)


def _opens_with_words(line: str) -> bool:
    """Three plain words in a row are rare in code. A list's item may have only two."""
    bullet = BULLET.match(line)
    if bullet and _PLAIN_ITEM.match(line, bullet.end()):
        return True
    opening = _WORDS.match(line, bullet.end() if bullet else 0)
    return bool(opening and (bullet or opening["third"]))


def _wraps(held: str, line: str) -> bool:
    last = held.rpartition("\n")[2].rstrip() if len(held) < 2000 else ""
    return 60 <= len(last) <= 100 and last[-1] not in ".!?:" and line.lstrip()[:1].islower()
