"""Tool output, cleaned and cut into passages according to its kind."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

from compaction.analysis.cache import per_text
from compaction.analysis.history import Step
from compaction.analysis.names import definitions_in, names_in
from killick_core import jsonish
from killick_core.agents.tools import Verb
from killick_core.memo import per_object
from killick_core.model.tool_status import EXIT_STATUS

FEWEST_LINES = 6  # a passage ends at the first natural break after this many lines
MOST_LINES = 16  # of a log or a listing
LONGEST_SECTION = 60  # lines of a function, a section or a hunk that is kept only whole
LONGEST_PARAGRAPH = 2000  # characters
LONGEST_LINE = 400
ENDING_LINES = 6
READ_LIMIT = 1999  # lines at which agents stop reading without saying so
JSON_ITEMS = 3
JSON_DEPTH = 6


class OutputKind(StrEnum):
    CODE = "code"
    DIFF = "diff"
    HITS = "search hits"
    JSON = "JSON"
    LOG = "log"  # test runs too
    REPORT = "report"  # prose from a sub-agent, or from a tool that Killick does not know


@dataclass(frozen=True, eq=False)
class Passage:
    """A few neighbouring lines, which are kept or left out together."""

    text: str
    heading: str = ""  # the file that a hit or a hunk is in
    is_error: bool = False

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(names_in(self.text))

    @cached_property
    def defines(self) -> frozenset[str]:
        return frozenset(name for name, _ in definitions_in(self.text))

    @cached_property
    def lines(self) -> frozenset[str]:
        return telling_lines(self.text)


@dataclass(frozen=True)
class Cleaned:
    text: str
    first_line: int | None = None  # where a numbered listing began, its numbers now removed


_NOISE = re.compile(
    r"""\x1b\[[0-9;?]*[A-Za-z] | \r(?=\n)
      | (?:(?<!\n)\n++)?<system-reminder>(?s:.{0,2000}?)</system-reminder>\s*\Z
      | ^(?:Chunk\ ID|Wall\ time|Original\ token\ count|Script\ completed)\b.*\n
      | ^(?:Process\ exited\ with\ code\ 0|Output:|<returncode>0</returncode>|</?output>)$\n?""",
    re.MULTILINE | re.VERBOSE,
)
_WRAPPED = re.compile(r'^\{"(?:chunk_id|output)":.*\}$', re.MULTILINE)
_NUMBER = re.compile(r"^ *(\d+)(?:→|\t|\| ?|: |:$)", re.MULTILINE)
_HIT = re.compile(r"([^\s:]+\.\w+)[:-](?=\d+[:-])")
_DIFF = re.compile(r"^@@ -\d+(?:,\d+)? \+\d", re.MULTILINE)
_CHANGE = re.compile(r"^[-+]", re.MULTILINE)
_HEADING = re.compile(r"#{2,6} \S")
_DIFF_FILE = re.compile(r"^diff --git \S+ (\S+)\n(?:(?!@@|diff ).*\n)*", re.MULTILINE)
_ERROR = re.compile(
    r"(?i:\b(?:errors?|fail(?:ed|ures?)?|fatal|panic|traceback|conflict)\b)(?<!\b0 errors)"
    r"(?<!\b0 fail)(?<!\b0 failed)(?<!\b0 failures)|\w(?:Error|Exception)\b|^E  |✗|✖|✘",
    re.MULTILINE,
)
# A compiler's or a linter's finding, which need not call itself an error.
_FINDING = re.compile(r"(?i)[\w./-]+\.\w+(?::\d+){1,2}: (?!\w*(?:warning|note))\S+ \S+ \S")
_BANNER = re.compile(r"[=_*-]{4}|Traceback\b")
_PASSED = re.compile(r"\s*(?:ok\s|✓|✔|\(pass\)|--- PASS|=== RUN|PASS\b)|.*(?:PASSED|\.\.\. ok$)")
_NO_ERRORS = re.compile(
    r"\b(?:0|no|zero|without) (?:errors?|fail\w*)|\b(?:errors?|fail\w*)[:=] ?0\b",
    re.IGNORECASE,
)
_PATH = re.compile(r"\S*/\S*|\b[\w-]+\.[a-z]{1,4}\b")
_SUCCESS = re.compile(r"(?i)\b(?:pass(?:ed|ing)?|succe\w+|ok|done|compiled|built|up to date)\b")
_CUT = re.compile(r"truncated|more lines|too (?:long|large)|showing lines|unchanged", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")


def telling_lines(text: str) -> frozenset[str]:
    """The lines that are long enough to identify a place in a file."""
    return frozenset(line for line in map(str.strip, text.split("\n")) if len(line) > 11)


@per_text(0.5)
def lines_shown(output: str) -> frozenset[str]:
    """The distinctive lines of a result as the agent reads them, whatever wraps or numbers them."""
    return telling_lines(_NUMBER.sub("", clean(output).text))


def first_error(output: str) -> str:
    """The line that best says why a call failed. It is never one that reports a success."""
    rows = [row for row in clean(output).text.split("\n") if row.strip()]
    lines = list(map(str.strip, rows))
    for row, line in zip(rows, lines, strict=True):
        if _FINDING.match(row):
            return line
        is_error = _ERROR.search(line) and _ERROR.search(
            _NO_ERRORS.sub("", _PATH.sub("", line[:LONGEST_LINE]))
        )
        if is_error and not _BANNER.match(line) and not _PASSED.match(line):
            return line
    status = next((line for line in lines if re.match(EXIT_STATUS, line)), "")
    printed = (line for line in reversed(lines) if line != status and "PGID:" not in line)
    last = next(printed, status)
    is_success = _PASSED.match(last) or _SUCCESS.search(last) or _NO_ERRORS.search(last)
    return status if is_success else last


def clip_middle(text: str, chars: int) -> str:
    half = chars // 2
    return f"{text[:half]}\n[…]\n{text[len(text) - half :]}"


@per_object
def is_cut_short(step: Step) -> bool:
    """Whether the agent clipped a read of a whole file."""
    text = step.output
    says_so = _CUT.search(text[:400]) or _CUT.search(text[-400:]) or " truncated" in text
    return bool(says_so) or text.count("\n") >= READ_LIMIT


@per_object
def kind_of(step: Step) -> OutputKind:
    cleaned = clean(step.output)
    if step.changes and not step.command:
        return OutputKind.LOG  # at most an echo of the call
    if cleaned.first_line is not None or (Verb.READ in step.verbs and not step.failed):
        return OutputKind.CODE
    if "@@ -" in cleaned.text and _DIFF.search(cleaned.text):
        return OutputKind.DIFF
    if Verb.SEARCH in step.verbs:
        return OutputKind.HITS
    if cleaned.text[:1] + cleaned.text[-1:] in ("{}", "[]"):
        return OutputKind.JSON
    return OutputKind.REPORT if step.verbs & {Verb.DELEGATE, Verb.OTHER} else OutputKind.LOG


@per_text(1)
def clean(output: str) -> Cleaned:
    """The output without its envelope, colours and line numbers."""
    text = _NOISE.sub("", unwrapped(output)).strip("\n")
    numbers = _NUMBER.findall(text)
    if len(numbers) < max(2, 0.8 * text.count("\n")) or len(numbers[0]) > 9:
        return Cleaned(text)
    first = int(numbers[0])
    if numbers[-1].lstrip("0") != str(first + len(numbers) - 1):
        return Cleaned(text)  # several ranges, which only their numbers tell apart
    return Cleaned(_NUMBER.sub("", text), first)


def unwrapped(output: str) -> str:
    """Unpacks command results that a JavaScript tool printed as one line of JSON each."""
    return _WRAPPED.sub(_unwrap, output) if '"output":' in output else output


def passages(kind: OutputKind, text: str) -> tuple[Passage, ...]:
    return _SPLITTERS[kind](text)


def _unwrap(match: re.Match[str]) -> str:
    try:
        result = jsonish.read(match[0])
    except ValueError:
        return match[0]
    if not isinstance(result.get("output"), str):
        return match[0]
    status = f"exit code {result['exit_code']}\n" if result.get("exit_code") else ""
    return f"{status}{result['output']}"


def _blocks(text: str, size: int = MOST_LINES) -> Iterator[str]:
    lines = [_clip(line) for line in text.split("\n")]
    return ("\n".join(lines[at : at + size]) for at in range(0, len(lines), size))


@per_text(1)
def passage_of(block: str) -> Passage:
    return Passage(block)


def _code(text: str) -> Iterator[Passage]:
    lines = [_clip(line, LONGEST_PARAGRAPH) for line in text.split("\n")]
    return (passage_of("\n".join(section)) for section in _sections(lines))


def _sections(lines: list[str]) -> Iterator[list[str]]:
    """Whole functions, or sections under a heading. Only a long one is parted, a level down."""
    starts = [at for at in range(1, len(lines)) if lines[at].strip() and not lines[at - 1].strip()]
    depths = {at: -1 if _HEADING.match(lines[at]) else _indent(lines[at]) for at in starts}
    outermost = min(depths.values(), default=0)
    if len(lines) <= LONGEST_SECTION and outermost > _indent(lines[0]):
        yield lines
        return
    cuts = [0]
    for at in starts or range(LONGEST_SECTION, len(lines), LONGEST_SECTION):
        if depths.get(at, 0) == outermost and at - cuts[-1] >= FEWEST_LINES:
            cuts.append(at)
    if len(cuts) == 1 and len(lines) > LONGEST_SECTION:
        cuts += [at for at in starts if depths[at] == outermost][-1:]
    for start, end in pairwise([*cuts, len(lines)]):
        section = lines[start:end]
        yield from _sections(section) if len(section) > LONGEST_SECTION else [section]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _diff(text: str) -> Iterator[Passage]:
    pieces = ["", *_DIFF_FILE.split(text)]
    for path, hunks in zip(pieces[::2], pieces[1::2], strict=True):
        for hunk in filter(None, re.split(r"\n(?=@@ )", hunks.strip("\n"))):
            blocks = _blocks(hunk, LONGEST_SECTION)
            changed = (block for block in blocks if _CHANGE.search(block))
            yield from (Passage(block, path.removeprefix("b/")) for block in changed)


def _hits(text: str) -> Iterator[Passage]:
    """Each file's name is given once, above its hits."""
    hits = ((_HIT.match(line), line) for line in text.split("\n") if line != "--")
    for path, group in groupby(hits, key=lambda hit: hit[0][1] if hit[0] else ""):
        lines = (line[hit.end() :] if hit else line for hit, line in group)
        yield from (Passage(block, path) for block in _blocks("\n".join(lines)))


def _json(text: str) -> Iterator[Passage]:
    try:
        outline = json.dumps(_outline(jsonish.read(text), JSON_DEPTH), ensure_ascii=False, indent=0)
    except (ValueError, RecursionError):
        return _log(text)
    return (Passage(block.replace("\n", " ")) for block in _blocks(outline))


def _outline(value: Any, depth: int) -> Any:
    if isinstance(value, dict | list) and not depth:
        return "[…]"
    if isinstance(value, dict):
        return {key: _outline(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        rest = [f"[… {len(value) - JSON_ITEMS} more]"] if len(value) > JSON_ITEMS else []
        return [_outline(item, depth - 1) for item in value[:JSON_ITEMS]] + rest
    return _clip(value) if isinstance(value, str) else value


def _log(text: str) -> Iterator[Passage]:
    """Runs of passing tests and of lines that differ only in their numbers become a count."""
    lines: list[str] = []
    for _, group in groupby(filter(str.strip, text.split("\n")), key=_likeness):
        run = list(group)
        lines += run if len(run) < 4 else [run[0], f"[… {len(run) - 2} similar lines]", run[-1]]
    body, ending = "\n".join(lines[:-ENDING_LINES]), "\n".join(lines[-ENDING_LINES:])
    for block in filter(None, (*_blocks(body), *_blocks(ending))):
        yield Passage(block, is_error=bool(_ERROR.search(block)))


def _likeness(line: str) -> str:
    return "passed" if _PASSED.match(line) else _DIGITS.sub("", line)


def _clip(line: str, limit: int = LONGEST_LINE) -> str:
    return line if len(line) <= limit else f"{line[:limit]}[… {len(line) - limit} more characters]"


def _cached(split: Callable[[str], Iterator[Passage]]) -> Callable[[str], tuple[Passage, ...]]:
    return per_text(0.4)(lambda text: tuple(split(text)))


_SPLITTERS = {
    OutputKind.CODE: _cached(_code),
    OutputKind.DIFF: _cached(_diff),
    OutputKind.HITS: _cached(_hits),
    OutputKind.JSON: _cached(_json),
    OutputKind.LOG: _cached(_log),
    OutputKind.REPORT: _cached(_code),
}
