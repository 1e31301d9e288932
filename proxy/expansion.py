"""An original, given back and entered in the ledger as a cost of having left it out."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from killick_core.errors import KillickError
from killick_core.local.project import current_project
from killick_core.model.pictures import IMAGE_TOKENS, split_pictures
from proxy.store.originals import Originals
from receipts.entries import Event, EventKind, Source
from receipts.ledger import Ledger

CHARS_PER_TOKEN = 4  # loading the tokenizer would take longer than all the rest
MAX_LISTED_HITS = 100

_RANGE = re.compile(r"(\d*)(?:([-:,])(\d*))?")
Lines = list[tuple[int, str]]


def expand(
    home: Path, reference: str, source: Source, grep: str | None = None, lines: str | None = None
) -> str:
    """The text exactly, or a range of its lines, or the numbered lines that match."""
    originals = Originals(home)
    text = originals.read(reference)
    chosen = _in_range(_numbered(text), lines) if lines else _numbered(text)
    if grep:
        listed = (
            f"{name}:{hit}"
            for name, original in originals.listed_in("" if lines else text)
            for hit in _matches(_numbered(original), grep)
        )
        text = "".join([*_matches(chosen, grep), *islice(listed, MAX_LISTED_HITS)])
        if not text:
            raise KillickError(f"no line matches {grep!r}")
        text += "[more lines match: narrow the pattern]\n" if next(listed, None) else ""
    elif lines:
        text = "".join(line for _, line in chosen)
    words, pictures = split_pictures(text) if source is Source.MCP else (text, [])
    tokens = len(words) // CHARS_PER_TOKEN + IMAGE_TOKENS * len(pictures)
    project = current_project().id
    event = Event(
        EventKind.EXPANSION, source, project=project, detail=reference, stored_tokens=tokens
    )
    Ledger(home, wait_seconds=1).note(event)
    return text


def _numbered(text: str) -> Lines:
    return list(enumerate(re.findall(r"[^\n]*\n|[^\n]+", text), start=1))


def _matches(lines: Lines, grep: str) -> Iterator[str]:
    try:
        pattern = re.compile(grep)
    except re.error:
        pattern = re.compile(re.escape(grep))  # `foo(` is meant as it is written
    for number, line in lines:
        if grep in line or pattern.search(line):
            yield f"{number}:{line.removesuffix(chr(10))}\n"


def _in_range(lines: Lines, wanted: str) -> Lines:
    given = _RANGE.fullmatch(wanted.strip())
    if not given or not (given[1] or given[3]):
        raise KillickError(f"{wanted!r} is not a line range. Write 40-80, 40- or -80.")
    first = int(given[1] or 1)
    last = int(given[3] or len(lines)) if given[2] else first
    if not 1 <= first <= min(last, len(lines)):
        raise KillickError(f"there are no lines {wanted}: the original has lines 1-{len(lines)}")
    return lines[first - 1 : last]
