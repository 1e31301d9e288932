"""Finding agents' sessions, and reading one."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from killick_core.errors import KillickError, file_errors
from killick_core.local.files import expanded, valid_text
from killick_core.settings.capture import CaptureSettings
from memory.capture.readers.base import Reader
from memory.capture.readers.claude import ClaudeReader
from memory.capture.readers.cline import ClineReader
from memory.capture.readers.codex import CodexReader
from memory.capture.readers.copilot import CopilotReader
from memory.capture.readers.cursor import CursorReader
from memory.capture.readers.gemini import GeminiReader
from memory.capture.readers.opencode import OpenCodeReader
from memory.capture.readers.places import Places
from memory.capture.transcript import Location, Transcript

READERS: dict[str, Reader] = {
    reader.agent: reader
    for reader in (
        ClaudeReader(),
        CodexReader(),
        ClineReader(),
        CopilotReader(),
        CursorReader(),
        GeminiReader(),
        OpenCodeReader(),
    )
}


@dataclass
class Found:
    sources: list[Location] = field(default_factory=list)
    problems: list[str] = field(
        default_factory=list
    )  # one for each file or folder that cannot be opened


def roots(agent: str, settings: CaptureSettings) -> list[Path]:
    if agent in settings.roots:
        return [expanded(root) for root in settings.roots[agent]]
    return READERS[agent].roots(Places())


def find_sources(agent: str, settings: CaptureSettings, path: Path | None = None) -> Found:
    """An agent's sessions: those in a given file or folder, or else those where it keeps them."""
    reader, found = READERS[agent], Found()
    if path and not path.exists():
        raise KillickError(f"{path} does not exist")
    if path or agent in settings.roots:
        tops = [path] if path else roots(agent, settings)
        files = {file for top in tops for file in _files_below(top, reader, found.problems)}
    else:
        tops = roots(agent, settings)
        files = {file for top in tops for file in _own_files(top, reader, found.problems)}
    for file in sorted(files):
        try:
            found.sources += reader.sources(file.absolute())
        except KillickError as error:
            found.problems.append(str(error))
        except OSError as error:
            found.problems.append(f"cannot read {file}: {error.strerror}")
    return found


def read_transcript(source: Location) -> Transcript:
    """Raises KillickError if nothing in it is understood. A blank session has no turns."""
    transcript = Transcript(source, directory=source.directory)
    with file_errors("read", source.path):
        with transcript.record("the session"):
            READERS[source.agent].fill(transcript)
        transcript.settle(source.path.stat().st_mtime)
    if not transcript.is_understood:
        reason = transcript.problems[0] if transcript.problems else "no known kind of message"
        raise KillickError(f"{describe(source)}: {reason}")
    name = transcript.session or source.path.stem  # a file's name need not be valid text
    transcript.session = valid_text(name)
    return transcript


def describe(source: Location) -> str:
    return f"{source.path} ({source.key})" if source.key else str(source.path)


def is_transcript(agent: str, settings: CaptureSettings, file: Path) -> bool:
    """Whether a file below one of the agent's roots holds sessions."""
    reader = READERS[agent]
    is_placed = agent in settings.roots or _is_laid_out(file, reader)
    return is_placed and _is_named(file, reader) and file.is_file()


def watches_below(agent: str, settings: CaptureSettings, root: Path) -> bool:
    return agent in settings.roots or not READERS[agent].is_flat(root)


def _own_files(root: Path, reader: Reader, problems: list[str]) -> Iterator[Path]:
    for pattern in reader.patterns:
        files = _glob(root, pattern.split("/"), problems)
        yield from (file for file in files if _is_named(file, reader))


def _files_below(top: Path, reader: Reader, problems: list[str]) -> list[Path]:
    """The agent's own layout is preferred, since other JSON lies around in it."""
    if os.path.isfile(top):  # noqa: PTH113 (Path.is_file raises if unreadable)
        return [top]
    files = [file for file in _glob(top, ["**", "*"], problems) if _is_named(file, reader)]
    return [file for file in files if _is_laid_out(file, reader)] or files


def _glob(folder: Path, parts: list[str], problems: list[str]) -> Iterator[Path]:
    """The files that match. `Path.glob` would pass over an unreadable folder in silence."""
    first, *rest = parts
    if first == "**":
        yield from _glob(folder, rest, problems)
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if fnmatch(entry.name, first)]
    except OSError as error:
        problem = f"cannot read {folder}: {error.strerror}"
        if error.errno not in (errno.ENOENT, errno.ENOTDIR) and problem not in problems:
            problems.append(problem)
        return
    for entry in entries:
        with suppress(OSError):  # a link that leads nowhere
            if not rest and entry.is_file():
                yield Path(entry)
            elif rest and entry.is_dir(follow_symlinks=first != "**"):
                yield from _glob(Path(entry), parts if first == "**" else rest, problems)


def _is_laid_out(file: Path, reader: Reader) -> bool:
    return any(file.absolute().match(pattern) for pattern in reader.patterns)


def _is_named(file: Path, reader: Reader) -> bool:
    return any(fnmatch(file.name, name) for name in reader.names)
