"""Reading other programs' files and databases, without ever writing to them."""

import io
import sqlite3
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from killick_core import jsonish
from killick_core.errors import KillickError
from killick_core.local.files import read_lines, read_text
from memory.capture.transcript import Transcript

LOCK_WAIT_SECONDS = 1.0
_LAST_SECOND = 32_503_680_000  # the year 3000: anything later is in milliseconds


def document(path: Path) -> Any:
    try:
        return jsonish.read(read_text(path))
    except ValueError as error:
        raise KillickError(f"{path} is not valid JSON: {error}") from error


def side_document(path: Path) -> Any:
    """A file that only adds detail to a session, or None if it cannot be had."""
    try:
        return document(path)
    except KillickError:
        return None


def records(transcript: Transcript) -> Iterator[tuple[str, Any]]:
    """Each record of a JSON Lines file with its place, or the one record of a JSON file."""
    path = transcript.source.path
    lines = ((number, line) for number, line in enumerate(_lines(path), 1) if line.strip())
    for count, (number, line) in enumerate(lines):
        try:
            record = jsonish.read(line.encode(errors="surrogateescape"))
        except ValueError:
            if not count and (path.suffix == ".json" or line.strip() in ("{", "[")):
                yield from _each("the document", document(path))
                return
            if line.endswith("\n"):  # or else the agent is still writing it
                transcript.problems.append(f"line {number}: not valid JSON")
        else:
            yield from _each(f"line {number}", record)


def _each(where: str, value: Any) -> Iterator[tuple[str, Any]]:
    """`jq -s` makes one array of the lines."""
    if isinstance(value, list):
        yield from ((f"{where}, record {n}", record) for n, record in enumerate(value, 1))
    else:
        yield where, value


def read_log(
    transcript: Transcript, take: Callable[[Any], None], bookkeeping: Container[str]
) -> None:
    """A log with only `bookkeeping` types is a session that never began, not a new format."""
    transcript.blank = True
    for where, record in records(transcript):
        with transcript.record(where):
            transcript.blank &= record.get("type") in bookkeeping
            take(record)


def _lines(path: Path) -> Iterator[str]:
    """Undecodable bytes are kept, so that they spoil only their own line."""
    import zstandard

    try:
        with path.open("rb") as file:
            if path.suffix == ".zst":
                stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                file = io.BufferedReader(stream)
            yield from read_lines(file, "surrogateescape")
    except (zstandard.ZstdError, UnicodeDecodeError) as error:
        raise KillickError(f"cannot read {path}: {error}") from error


@contextmanager
def database(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent, read-only view of a database that its owner may be writing."""
    with path.open("rb") as file:
        uses_wal = file.read(19)[18:] == b"\x02"
    # Even a read-only connection would leave -wal and -shm files beside a closed database.
    is_closed = uses_wal and not Path(f"{path}-wal").exists()
    uri = f"{path.absolute().as_uri()}?mode=ro{'&immutable=1' if is_closed else ''}"
    try:
        with closing(sqlite3.connect(uri, LOCK_WAIT_SECONDS, uri=True)) as connection:
            connection.text_factory = lambda content: content.decode(errors="replace")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.DatabaseError as error:
        raise KillickError(f"cannot read {path}: {error}") from error


def file_stamp(*paths: Path) -> str:
    stats = (path.stat() for path in paths if path.exists())
    return " ".join(f"{stat.st_size}:{stat.st_mtime_ns}" for stat in stats)


def string(value: object) -> str:
    """A field that should be text, and may be absent."""
    if value is None or isinstance(value, str):
        return value or ""
    raise TypeError(f"{type(value).__name__} where text should be")


def moment(value: object) -> float:
    """Seconds since 1970, from ISO 8601, seconds or milliseconds. 0 if it is none of them."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        value = int(value)
    elif isinstance(value, str):
        try:
            parsed = datetime.fromisoformat(value)
        except ValueError:
            return 0.0
        seconds = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
        return seconds if 0 < seconds < _LAST_SECOND else 0.0
    if not isinstance(value, int | float) or not 0 < value < _LAST_SECOND * 1000:
        return 0.0
    return float(value) if value < _LAST_SECOND else value / 1000
