"""The sentences that a person wrote, apart from the code and logs pasted between them."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"\s*(```|~~~)")
BULLET = re.compile(r"\s*(?:[-*•+]|\d{1,2}[.)])\s+")
_END = re.compile(
    r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<![.!?])[.!?]+["')”]*(?=\s)|[。！？]+"""
)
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
        for end in (*(match.end() for match in _END.finditer(line, start)), len(line)):
            if sentence := line[start:end].strip():
                found.append(sentence)
            start = end
    return found


def _prose_lines(text: str) -> Iterator[str]:
    """Lines outside code fences, with a hard-wrapped sentence's lines taken together."""
    fenced, held = False, ""
    for line in text.split("\n"):
        if _FENCE.match(line) and line.count("```") < 2:
            fenced = not fenced
        elif not fenced and _is_prose(line):
            if _wraps(held, line):
                held += "\n" + line
            else:
                yield held
                held = line
            continue
        yield held
        held = ""
    yield held


def _is_prose(line: str) -> bool:
    indented = line.startswith(("    ", "\t")) and not BULLET.match(line)
    line = line.rstrip()
    if not 0 < len(line) < _LONGEST_LINE or indented or line.endswith(("{", "}", ";", "):")):
        return False
    return not _MACHINE.match(line)


def _wraps(held: str, line: str) -> bool:
    last = held.rpartition("\n")[2].rstrip() if len(held) < 2000 else ""
    return 60 <= len(last) <= 100 and last[-1] not in ".!?:" and line.lstrip()[:1].islower()
