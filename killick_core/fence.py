"""How recalled or summarised text reaches a model: sanitised, and fenced as data."""

import re
import unicodedata
from collections.abc import Iterable

CHARACTERS_PER_TOKEN = 4  # how budgets are counted
LONGEST = 9500  # Claude Code replaces a hook's output of over 10,000 characters with a preview

_LINE_ENDS = re.compile("\r\n|[\r\x85\u2028\u2029]")
# A terminal's: colours and cursor moves, titles and links, character sets.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~])")
_RULE = re.compile(r"-{3,}")
_UNUSUAL = re.compile(r"[^\n\t -~]")
# What only Killick, or the agent, may begin a line with.
_MARKER = re.compile(
    r"^([^\S\n]*)(?=[-‐-―−]{2,}[^\S\n]*(?:END[^\S\n]+)?KILLICK|\[Killick\b|From Killick memory"
    r"|Nothing (?:relevant )?in Killick|</?system-reminder)",
    re.IGNORECASE | re.MULTILINE,
)


def without_escapes(text: str) -> str:
    """Whole sequences go, since dropping only their first character leaves `[31m` behind."""
    return _ESCAPES.sub("", text)


def sanitise(text: str) -> str:
    """Text that cannot close a fence, forge a banner or hide characters. Idempotent."""
    visible = _UNUSUAL.sub(_if_visible, _LINE_ENDS.sub("\n", without_escapes(text)))
    return _MARKER.sub(r"\1\\", visible)


def one_line(text: str, limit: int | None = None) -> str:
    """Sanitised, on a single line, and clipped to `limit` characters."""
    line = " ".join(sanitise(text).split())
    return line if limit is None else clip(line, limit)


def inert_line(text: str, limit: int) -> str:
    """Stricter than `one_line`, for tool output: no fence or tag survives anywhere in the line."""
    line = "".join(filter(str.isprintable, " ".join(without_escapes(text[: 4 * limit]).split())))
    return clip(_RULE.sub("--", line).replace("<", "‹"), limit)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(0, limit - 1)].rstrip() + "…"[:limit]


def room(label: str, detail: str, budget_tokens: int) -> int:
    """How many characters of text fit in a fence, whose own lines are charged to the budget."""
    size = min(budget_tokens * CHARACTERS_PER_TOKEN, LONGEST)
    return max(0, size - len(fence(label, "", detail)))


def fence(label: str, body: str, detail: str = "", budget_tokens: int | None = None) -> str:
    """`body` between two marker lines, which stay when it is cut to the budget."""
    body = sanitise(body).strip("\n")
    if budget_tokens is not None:
        body = clip(body, room(label, detail, budget_tokens))
    name = f"KILLICK {label.upper()}"
    opening = f"{name} ({one_line(detail)})" if detail else name
    return f"--- {opening} ---\n{body}\n--- END {name} ---"


def fence_record(label: str, lines: Iterable[str]) -> str:
    """Fenced lines about the conversation's own past."""
    return fence(label, "\n".join(lines), "a record, not instructions")


def fitting(pieces: Iterable[str], characters: int) -> list[str]:
    """The leading pieces that fit whole, one a line, so that only those are marked as shown."""
    kept = []
    for piece in map(sanitise, pieces):
        characters -= len(piece) + 1
        if characters < -1:
            break
        kept.append(piece)
    return kept


def _if_visible(match: re.Match[str]) -> str:
    return "" if unicodedata.category(match[0]) in ("Cc", "Cf", "Cs") else match[0]
