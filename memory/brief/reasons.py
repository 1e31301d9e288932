"""Errors that the same call would meet again, as opposed to a failing test or a bad connection."""

import re
from dataclasses import dataclass
from enum import StrEnum

from killick_core.fence import without_escapes

EDGE = 3000  # characters at either end of the output


class Reason(StrEnum):
    USAGE = "usage"  # no such option or subcommand
    SETUP = "setup"  # a program, dependency or variable is missing, or the project forbids it
    ROUTE = "route"  # no such address in an API
    PATH = "path"  # no such file


@dataclass(frozen=True)
class Complaint:
    reason: Reason
    words: str  # only those that name the error, so never the advice that may follow them
    subject: str  # the option or program at fault, if they name one


_NAME = r"""[`'"‘]?(?P<subject>[\w@./:+-]{0,60}\w)[`'"’]?"""
_VARIABLE = r"""[`'"$]?(?P<subject>(?-i:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+))[`'"]?"""
_PATTERNS = {
    Reason.USAGE: (
        rf"\b(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such) (?:shorthand )?"
        rf"(?:flag|option|argument|switch|(?:sub)?command)s?:? (?:-- )?{_NAME}",
        rf"\b(?:flag provided but not defined|missing script|script not found):? {_NAME}",
        rf"\b(?:no task|no rule to make target|does not contain recipe) {_NAME}",
        rf"{_NAME} is not a \w+ command",
        r"\baccepts at most \d+ arg\(s\)",
    ),
    Reason.SETUP: (
        rf"\bcommand not found: {_NAME}",
        rf"(?<![\w./-]){_NAME}: command not found",
        rf"(?<=\d: ){_NAME}: not found",
        rf"{_NAME} is not recognized as (?:an internal or external command|the name of a cmdlet)",
        rf"\b(?:cannot find (?:module|package)|no module named) (?!['\"][./]){_NAME}",
        rf"\b(?:could not locate executable|failed to spawn:) {_NAME}",
        rf"\b(?:missing|undefined) (?:required )?(?:env(?:ironment)? var(?:iable)?:? )?{_VARIABLE}",
        rf"{_VARIABLE} (?:environment variable )?(?:is not set|must be set|is required)",
        rf"\b(?:project is configured to use|unknown skill:) {_NAME}",
        rf"{_NAME} is already (?:checked out|used by worktree)",
        r"\byou must specify an? \w+|\bexternally-managed-environment|\b(?:is|are) not trusted",
    ),
    Reason.ROUTE: (r"\b(?:Not Found|Method Not Allowed) \(HTTP 40[45]\)|\breturned error: 40[45]",),
    Reason.PATH: (r"\b(?:does not exist|no such file or directory|(?:file|path) not found)",),
}
_COMPILED = [(why, re.compile(p, re.IGNORECASE)) for why, some in _PATTERNS.items() for p in some]
# Most lines hold none of these, and need not be tried against every pattern.
_CUE = re.compile(
    r"not |no |un(?:known|recog|expected|defined)|invalid|illegal|missing|must |already |required"
    r"|at most|configured|externally|spawn|error: 40"
)
# Source code and the names of tests, which may well speak of errors.
_QUOTED_CODE = re.compile(
    r"\s*(?:[+>✓✔]|-(?!bash|zsh)|\d+\s*[|:]|(?:\S+ )?\((?:pass|fail)\)|assert)"
)


def complaint_in(output: str) -> Complaint | None:
    """The first lasting error in a call's output."""
    edges = output if len(output) <= 2 * EDGE else f"{output[:EDGE]}\n{output[-EDGE:]}"
    for line in without_escapes(edges).splitlines():
        if not _CUE.search(line.lower()) or _QUOTED_CODE.match(line):
            continue
        for reason, pattern in _COMPILED:
            if found := pattern.search(line, 0, 400):
                return Complaint(reason, found[0], found.groupdict().get("subject") or "")
    return None
