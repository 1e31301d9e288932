"""The sentences that a person wrote, apart from the code and logs pasted between them."""

import re
from collections.abc import Iterator
from itertools import groupby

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
_LONGEST_LINE = 20_000  # beyond this it is minified code or data


def sentences(text: str) -> list[str]:
    """Each is a verbatim piece of `text`, without its list marker."""
    found: list[str] = []
    for line in _prose_lines(text):
        start = bullet.end() if (bullet := BULLET.match(line)) else 0
        stops = (match.end() for match in _END.finditer(line, start) if not match["quoted"])
        for end in (*(stop for stop in stops if not _is_abbreviated(line, stop)), len(line)):
            if sentence := line[start:end].strip():
                found.append(sentence)
            start = end
    return found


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
        if _FENCE.match(line) and line.count("```") < 2:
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
