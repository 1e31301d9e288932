"""The calls of one session that failed for a lasting reason, and the form that then worked.

The next call to succeed is more often a change of plan than a fix, so a fix is given only when it
is plainly the same call, mended.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from killick_core.agents.tools import Verb
from memory.brief.attempts import Attempt, word_for
from memory.brief.reasons import Complaint, Reason

REACH = 30  # attempts, within which a fix is looked for

_PREPARES = frozenset(
    "install i ci sync build trust tidy download generate bootstrap setup source activate".split()
)
# Whatever overrides a safeguard is the user's to allow each time.
_FORCES = re.compile(r"--?(?:f|force.*|hard|no-verify|admin|insecure|break-.*|ignore-.*|unsafe.*)")
_NUMBER = re.compile(r"(?<![^/])\d+(?![^/])")


@dataclass(frozen=True)
class Failure:
    reason: Reason
    cause: str  # the same in every session that meets this error. A missing path is its own
    command: str
    error: str
    instead: str = ""  # the form that worked
    first: str = ""  # or what was run before the same command worked

    @property
    def has_fix(self) -> bool:
        return bool(self.instead or self.first)


def failures_in(attempts: Sequence[Attempt]) -> list[Failure]:
    """One for each cause."""
    found: dict[str, Failure] = {}
    for at, attempt in enumerate(attempts):
        if attempt.complaint and (cause := _cause(attempt, attempt.complaint)):
            failure = _failure(attempt, attempt.complaint, cause, attempts[at + 1 : at + 1 + REACH])
            if cause not in found or failure.has_fix:
                found[cause] = failure
    disproved = causes_disproved(attempts) if found else set()
    return [failure for cause, failure in found.items() if cause not in disproved]


def causes_disproved(attempts: Sequence[Attempt]) -> set[str]:
    """The options, programs, addresses and paths that these attempts show to exist."""
    disproved: set[str] = set()
    for attempt in attempts:
        if attempt.worked and attempt.verb is Verb.RUN:
            options = (word for word in attempt.words if word.startswith("-"))
            disproved |= {_usage(attempt, word) for word in (*attempt.head, *options)}
            disproved.add(_route(attempt))
        elif attempt.worked and attempt.verb is not Verb.DELETE:
            path = PurePosixPath(attempt.words[0])
            disproved |= set(map(str, (path, *path.parents)))
    return disproved - {""}


def _cause(attempt: Attempt, complaint: Complaint) -> str:
    """Empty for what no later session would try."""
    program, word = attempt.words[0], word_for(complaint.subject, attempt.words)
    match complaint.reason:
        case Reason.PATH:
            return "" if program.startswith(("/", "~", "..")) else program
        case _ if program.startswith(("/tmp/", "$")):
            return ""
        case Reason.ROUTE:
            return _route(attempt)
        case Reason.USAGE if program.startswith("./"):
            return ""  # it is being written
        case Reason.USAGE:
            return _usage(attempt, word or complaint.words)
    if word == program:
        return _usage(attempt, word)
    return f"needs {complaint.subject or complaint.words.lower()}"


def _usage(attempt: Attempt, word: str) -> str:
    head = attempt.head
    before = head[: head.index(word)] if word in head else head
    return f"run {' '.join((*before, word.partition('=')[0]))}"


def _route(attempt: Attempt) -> str:
    """An address with an id in it. Any other may simply not have been there yet."""
    shape = _NUMBER.sub("N", address := _address(attempt))
    return f"{' '.join(attempt.head)} {shape}" if shape != address else ""


def _address(attempt: Attempt) -> str:
    addresses = (word for word in attempt.words[1:] if word.count("/") > 1 and " " not in word)
    return next(addresses, "").partition("?")[0].strip("/")


def _failure(
    failed: Attempt, complaint: Complaint, cause: str, later: Sequence[Attempt]
) -> Failure:
    failure = Failure(complaint.reason, cause, failed.text, complaint.words)
    if complaint.reason is Reason.PATH:
        return replace(failure, command=cause, instead=next(_namesakes(cause, later), ""))
    mended, first = _fix(failed, complaint, later)
    if complaint.reason is Reason.ROUTE:
        return replace(failure, command=cause, instead=_route(mended) if mended else "")
    if not mended and (wrong := word_for(complaint.subject, failed.words)).startswith("-"):
        return replace(failure, command=" ".join((*failed.head, wrong)))
    return replace(failure, instead=mended.text if mended else "", first=first)


def _namesakes(missing: str, later: Sequence[Attempt]) -> Iterator[str]:
    """The file with another extension, or further up or down the same folders."""
    wanted = PurePosixPath(missing)
    for attempt in later:
        if attempt.worked and attempt.verb is Verb.READ:
            path = PurePosixPath(attempt.words[0])
            is_near = wanted.is_relative_to(path.parent) or path.is_relative_to(wanted.parent)
            is_respelt = wanted.suffix and path.suffix and path.with_suffix(wanted.suffix) == wanted
            if is_respelt or (is_near and path.name == wanted.name):
                yield str(path)


def _fix(
    failed: Attempt, complaint: Complaint, later: Sequence[Attempt]
) -> tuple[Attempt | None, str]:
    """What worked instead, or else what was needed first."""
    prepared: dict[tuple[str, ...], str] = {}
    for attempt in later:
        if attempt.verb.changes and complaint.reason is Reason.SETUP:
            break  # the edit may be what mended it
        if attempt.complaint == complaint:
            prepared.clear()
        is_forced = any(map(_FORCES.fullmatch, set(attempt.words) - set(failed.words)))
        if attempt.verb is not Verb.RUN or not attempt.worked or is_forced:
            continue
        if attempt.words == failed.words:
            return None, " && ".join(list(prepared.values())[-2:])
        if _MENDS[complaint.reason](failed, attempt, complaint.subject):
            return attempt, ""
        if _PREPARES.intersection(attempt.words):
            prepared[attempt.head] = attempt.text
    return None, ""


def _mends_usage(failed: Attempt, attempt: Attempt, subject: str) -> bool:
    """The wrong option is gone or replaced, or the wrong subcommand is spelt otherwise."""
    wrong = word_for(subject, failed.words)
    added = set(attempt.words) - set(failed.words)
    if set(failed.words) - set(attempt.words) != {wrong} or len(added) > 1:
        return False
    return wrong.startswith("-") or SequenceMatcher(None, wrong, "".join(added)).ratio() >= 0.6


def _mends_setup(failed: Attempt, attempt: Attempt, subject: str) -> bool:
    old, new = failed.words, attempt.words
    rest = iter(new)
    is_wrapped = new[-1] == old[-1] and all(word in rest for word in old)  # uv run pytest
    has_other_program = len(old) > 1 and new[1:] == old[1:] and subject in (old[0], new[0])
    is_variant = attempt.text.startswith(f"{' '.join(failed.head)}:")  # npm run test:local
    return is_wrapped or has_other_program or is_variant


def _mends_route(failed: Attempt, attempt: Attempt, subject: str) -> bool:
    old, new = _address(failed).split("/"), _address(attempt).split("/")
    return failed.head == attempt.head and old[-1] == new[-1] and len(set(old) ^ set(new)) <= 1


_MENDS = {Reason.USAGE: _mends_usage, Reason.SETUP: _mends_setup, Reason.ROUTE: _mends_route}
