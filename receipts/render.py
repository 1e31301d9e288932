"""A receipt as text or Markdown. Labels come from agents and tools, so they are kept inert."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator

from receipts.layout import Block, Lines, Table, Tone, blocks, shortened
from receipts.report import Receipt

WIDTH = 80
LABEL_WIDTH = 54

Style = Callable[[str, Tone], str]


def as_text(receipt: Receipt, style: Style = lambda text, tone: text) -> str:
    return text(blocks(receipt), style)


def text(content: Iterable[Block], style: Style = lambda text, tone: text) -> str:
    return "\n\n".join("\n".join(_text_of(block, style)) for block in content)


def markdown(content: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_markdown_of(block)) for block in content)


def _text_of(block: Block, style: Style) -> Iterator[str]:
    if isinstance(block, Table):
        header, *rows = _aligned(block)
        yield from (style(header, "title"), *rows)
        return
    if block.heading:
        yield style(block.heading, "title")
    first, later = ("  ", "    ") if block.heading else ("", "")
    for number, line in enumerate(block.lines):
        tone: Tone = "quiet" if block.tone == "title" and number else block.tone
        wrapped = textwrap.wrap(
            _inert(line),
            WIDTH,
            initial_indent=first,
            subsequent_indent=later,
            break_on_hyphens=False,
        )
        yield from (style(piece, tone) for piece in wrapped)


def _aligned(table: Table) -> Iterator[str]:
    header, *body = ([_inert(cell) for cell in row] for row in table.rows)
    rows = [header, *([f"  {shortened(row[0], LABEL_WIDTH)}", *row[1:]] for row in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *figures in rows:
        cells = (cell.rjust(width) for cell, width in zip(figures, widths[1:], strict=True))
        yield "   ".join((label.ljust(widths[0]), *cells)).rstrip()


def _markdown_of(block: Block) -> Iterator[str]:
    match block:
        case Table(rows):
            header, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in rows)
            yield from (header, "|---|" + "--:|" * (len(rows[0]) - 1), *body)
        case Lines("title", [title, *rest]):
            yield from (f"## {_escaped(title)}", "", *map(_escaped, rest))
        case Lines(_, lines, heading) if heading:
            yield from (f"### {heading}", "", *(f"- {_escaped(line)}" for line in lines))
        case Lines("quiet", lines):
            yield " ".join(map(_escaped, lines))
        case Lines(tone, lines):
            form = "> {}" if tone == "warning" else "**{}**"
            yield from (form.format(_escaped(line)) for line in lines)


def _inert(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", _inert(text))
