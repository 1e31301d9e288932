"""What the failures of a project's sessions add up to."""

import os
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
COMMAND_CHARACTERS, ERROR_CHARACTERS = 110, 90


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
    found = (_pitfall(group) for group in _by_cause(sightings))
    lasting = [pitfall for pitfall in found if _is_lasting(pitfall, root, now)]
    return sorted(lasting, key=lambda p: (-p.sessions * (1 + p.failure.has_fix), -p.at))


def _by_cause(sightings: Sequence[Sighting]) -> Iterable[list[Sighting]]:
    """Files in a missing folder have one cause, and so have errors that one command prevents."""
    missing = {s.failure.cause for s in sightings if s.failure.reason is Reason.PATH}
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
    # A file that was found elsewhere stands in for a file, and not for its folder.
    return replace(failure, cause=folder, command=failure.command if failure.instead else folder)


def _pitfall(group: list[Sighting]) -> Pitfall:
    best = max(group, key=lambda s: (s.failure.has_fix, s.at))
    return Pitfall(best.failure, len({s.session for s in group}), max(s.at for s in group))


def _is_lasting(pitfall: Pitfall, root: Path, now: float) -> bool:
    failure = pitfall.failure
    if now - pitfall.at > DAY * (DAYS_IF_MET_AGAIN if pitfall.sessions > 1 else DAYS_IF_MET_ONCE):
        return False
    if failure.reason is Reason.PATH:  # agents guess at names all the time
        is_habit = pitfall.sessions >= (2 if failure.has_fix else 4)
        return is_habit and not os.path.lexists(root / failure.cause)
    # What one session lacked may have been installed for good.
    is_wrong_option = failure.reason is Reason.USAGE and " -" in failure.cause
    return pitfall.sessions > 1 or is_wrong_option or bool(failure.instead)
