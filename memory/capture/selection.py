"""What is kept of a transcript, and under which project."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from itertools import product
from pathlib import Path, PurePath, PureWindowsPath

from killick_core.fence import without_escapes
from killick_core.local.files import expanded
from killick_core.local.project import project_at
from killick_core.model.conversation import Role, digest_of
from killick_core.redact import redact
from memory.capture.store import Said, shown
from memory.capture.transcript import Transcript
from memory.learn.own_words import without_private

TITLE_CHARACTERS = 100


def said_in(transcript: Transcript, with_thinking: bool) -> Iterator[Said]:
    """What is worth searching. Of a sub-agent that is its report: its prompts are a model's."""
    said = []
    for turn in transcript.turns:
        if not turn.copied and turn.role is not Role.SYSTEM:
            said.append(Said("thinking", turn.at, turn.thinking.strip() if with_thinking else ""))
            said.append(Said(turn.role.value, turn.at, without_private(turn.words).strip()))
    said = [item for item in said if item.text]
    if transcript.thread:
        said = [replace(s, role="sub-agent") for s in said if s.role == Role.ASSISTANT][-1:]
    repeats = Counter[str]()
    for position, item in enumerate(said):
        content = f"{item.role} {item.at * transcript.dated} {item.text}"
        repeats[content] += 1
        digest = digest_of(f"{repeats[content]} {content}".encode())
        yield replace(item, digest=digest, position=position)


def title_of(text: str) -> str:
    words = redact(without_escapes(without_private(text))).split()
    return " ".join(words)[:TITLE_CHARACTERS].rstrip()


def project_of(directory: str, remote: str = "", home: Path | None = None) -> str:
    """A relative path would be taken for a folder below wherever this process happens to be."""
    is_absolute = directory.startswith("/") or PureWindowsPath(directory).is_absolute()
    try:
        return shown(Path(project_at(directory, home, remote).id)) if is_absolute else ""
    except (OSError, ValueError, RuntimeError):
        return ""


def is_excluded(patterns: Sequence[str], *directories: str) -> bool:
    paths = [PurePath(directory) for directory in directories if directory]
    folders = [folder for path in paths for folder in (path, *path.parents)]
    for pattern in (reading for given in patterns for reading in _readings(expanded(given))):
        if not pattern.is_absolute():
            spellings = [str(pattern), f"*{os.sep}{pattern}"]
        else:  # a folder's own name may hold characters that mean something in a pattern
            plain = re.sub(r"[\[*?]", r"[\g<0>]", str(pattern.resolve()))
            spellings = [str(pattern), plain]
        if any(fnmatch(str(folder), spelling) for folder in folders for spelling in spellings):
            return True
    return False


def _readings(pattern: Path) -> set[Path]:
    """`**` may stand for no folder at all, which `fnmatch` does not know."""
    choices = ((part, "") if part == "**" else (part,) for part in pattern.parts)
    return {Path(*parts) for parts in product(*choices)}
