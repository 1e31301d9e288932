"""An excerpt's chosen passages, written out so that each gap shows."""

from collections.abc import Iterator

from compaction.analysis.excerpts import Excerpt
from compaction.analysis.outputs import OutputKind
from compaction.markers import Markers

OPENING_CHARS = 120


def shorten(excerpt: Excerpt, positions: list[int], markers: Markers) -> str:
    """The text to send for a step's result: the original, unless this is shorter or truer."""
    result, output, caveat = excerpt.step.use.result, excerpt.step.output, excerpt.caveat
    if not positions:
        what, caveat = "this result", ""
    elif len(positions) < len(excerpt.passages) or excerpt.kind is not OutputKind.CODE:
        what = "the parts of this result that are marked […]"
    else:
        what = "the images" if result.images else _trimmings(excerpt)
    text = "\n".join((markers.left_out(result, what, caveat), *passages_shown(excerpt, positions)))
    return output if len(output) <= len(text) and not caveat and not result.images else text


def passages_shown(excerpt: Excerpt, positions: list[int]) -> Iterator[str]:
    chosen, heading, skipped = set(positions), "", False
    line = excerpt.first_line
    numbered = _keeps_numbers(excerpt)
    for position, passage in enumerate(excerpt.passages):
        if position in chosen:
            if skipped:
                place = "" if line is None or numbered else f" from line {line}"
                yield f"[…{place}{_enclosing(excerpt, position)}]"
            elif line and line > 1 and not position and not numbered:
                yield f"[from line {line}]"
            if passage.heading != heading and (heading := passage.heading):
                yield f"{heading}:"
            yield _with_numbers(passage.text, line) if numbered and line else passage.text
        skipped = position not in chosen
        line = line and line + passage.text.count("\n") + 1
    if skipped and positions:
        yield "[…]"


def _keeps_numbers(excerpt: Excerpt) -> bool:
    """Those that the agent asked a shell for are its way of addressing edits, while they hold."""
    return bool(excerpt.step.command) and not excerpt.caveat


def _trimmings(excerpt: Excerpt) -> str:
    lost_numbers = excerpt.first_line is not None and not _keeps_numbers(excerpt)
    return "only the line numbers" if lost_numbers else "only formatting"


def _enclosing(excerpt: Excerpt, position: int) -> str:
    """Names the declaration that a passage begins inside of."""
    passages = excerpt.passages
    if (
        excerpt.kind is not OutputKind.CODE
        or not passages[position].text.lstrip("\n")[:1].isspace()
    ):
        return ""
    before = (line for p in reversed(passages[:position]) for line in reversed(p.text.split("\n")))
    opening = next((line for line in before if line[:1].isalpha()), "")
    return f" inside: {opening[:OPENING_CHARS].rstrip(' {:')}" if opening else ""


def _with_numbers(text: str, first: int) -> str:
    return "\n".join(f"{n}\t{line}" for n, line in enumerate(text.split("\n"), start=first))
