"""What the failures of a project's sessions add up to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from killick_core.fence import inert_line, one_line
from memory.brief.failures import Failure
from memory.brief.reasons import Reason

DAY = 86400
# A pitfall that is heeded is never met again, so only age can tell that it may be gone.
DAYS_IF_MET_ONCE, DAYS_IF_MET_AGAIN = 21, 90
DAYS_FOR_A_REMEDYS_OPTIONS = 7
COMMAND_CHARACTERS, ERROR_CHARACTERS = 110, 90

_OPTIONS = re.compile(r" --?\w.*?(?= && |$)")


@dataclass(frozen=True)
class Sighting:
    session: str
    at: float
    failure: Failure


@dataclass(frozen=True)
class Pitfall:
    failure: Failure
    sessions: int
    at: float  # when it was last met

    @property
    def line(self) -> str:
        failure = self.failure
        command, instead, first = (
            f"`{one_line(text, COMMAND_CHARACTERS)}`" if text else ""
            for text in (failure.command, failure.instead, failure.first)
        )
        if failure.reason is Reason.PATH:
            return f"- {command} does not exist" + (f"; {instead} does." if instead else ".")
        fix = f" {instead} worked." if instead else f" It worked after {first}." if first else ""
        return f'- {command} failed: "{inert_line(failure.error, ERROR_CHARACTERS)}".{fix}'


def pitfalls_among(sightings: Sequence[Sighting], root: Path, now: float) -> list[Pitfall]:
    """Those worth a warning, the likeliest to be met first."""
    found = (_pitfall(group, now) for group in _by_cause(sightings, root))
    lasting = [pitfall for pitfall in found if _is_lasting(pitfall, root, now)]
    return sorted(lasting, key=lambda p: (-p.sessions * (1 + p.failure.has_fix), -p.at))


def _by_cause(sightings: Sequence[Sighting], root: Path) -> Iterable[list[Sighting]]:
    """Files in a missing folder have one cause, and so have errors that one command prevents."""
    paths = [s.failure for s in sightings if s.failure.reason is Reason.PATH]
    guessed = {_folder(failure.cause) for failure in paths if _was_further_up(failure)}
    missing = {failure.cause for failure in paths}
    missing |= {folder for folder in guessed if not os.path.lexists(root / folder)}
    remedies = {s.failure.cause: s.failure.first for s in sightings if s.failure.first}
    groups = defaultdict[str, list[Sighting]](list)
    for sighting in sightings:
        failure = sighting.failure
        if failure.reason is Reason.PATH:
            failure = _of_folder(failure, missing)
        groups[remedies.get(failure.cause, failure.cause)].append(
            replace(sighting, failure=failure)
        )
    return groups.values()


def _of_folder(failure: Failure, missing: set[str]) -> Failure:
    folders = (str(folder) for folder in reversed(PurePosixPath(failure.cause).parents))
    if not (folder := next((folder for folder in folders if folder in missing), "")):
        return failure
    if _was_further_up(failure):
        return replace(
            failure, cause=folder, command=f"{folder}/", instead=f"{_folder(failure.instead)}/"
        )
    # A file that was found elsewhere stands in for a file, and not for its folder.
    return replace(failure, cause=folder, command=failure.command if failure.instead else folder)


def _folder(path: str) -> str:
    return str(PurePosixPath(path).parent)


def _was_further_up(failure: Failure) -> bool:
    above = PurePosixPath(failure.cause).parent.parents
    return bool(failure.instead) and PurePosixPath(failure.instead).parent in above


def _pitfall(group: list[Sighting], now: float) -> Pitfall:
    best = max(group, key=lambda s: (s.failure.has_fix, s.at))
    failure = best.failure
    if now - best.at > DAY * DAYS_FOR_A_REMEDYS_OPTIONS:  # what they name may have been renamed
        failure = replace(failure, first=_OPTIONS.sub(" …", failure.first))
    return Pitfall(failure, len({s.session for s in group}), max(s.at for s in group))


def _is_lasting(pitfall: Pitfall, root: Path, now: float) -> bool:
    failure = pitfall.failure
    if now - pitfall.at > DAY * (DAYS_IF_MET_AGAIN if pitfall.sessions > 1 else DAYS_IF_MET_ONCE):
        return False
    if failure.reason is Reason.PATH:  # agents guess at names all the time
        is_habit = pitfall.sessions >= (2 if failure.has_fix else 4)
        return is_habit and not os.path.lexists(root / failure.cause)
    if failure.reason is Reason.ROUTE and not failure.has_fix:
        return False  # the address may be right, and only its id wrong
    # One session's error may be a slip, and what it lacked may have been installed for good.
    return pitfall.sessions > 1 or bool(failure.instead)
