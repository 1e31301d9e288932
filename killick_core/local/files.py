"""Reading the text that people saved, and the paths that they wrote."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from killick_core.errors import KillickError, file_errors


def read_text(path: Path) -> str:
    with file_errors("read", path):
        return decode_text(path.read_bytes(), str(path))


def decode_text(content: bytes, name: str, *, newline: str | None = None) -> str:
    """UTF-8, or what a byte order mark says. Line ends become LF, unless `newline` is ""."""
    import webencodings  # here, since most hooks read no file

    try:
        text, _ = webencodings.decode(content, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise KillickError(f"{name}, line {line}: not valid text. Save it as UTF-8.") from error
    return io.StringIO(text, newline).read()


def read_lines(stream: BinaryIO, errors: str) -> Iterator[str]:
    """Each line as soon as it arrives. Files that were joined have a mark on several lines."""
    lines = io.TextIOWrapper(stream, encoding_of(cast(io.BufferedReader, stream).peek(2)), errors)
    return (line.removeprefix("\ufeff") for line in lines)


def encoding_of(content: bytes) -> str:
    import webencodings

    return str(webencodings.decode(content[:2], "utf-8")[1].name)


def valid_text(text: str) -> str:
    """With `?` for each lone surrogate, which file names and JSON can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def expanded(path: str | Path) -> Path:
    """With a leading `~` or `~user` replaced by that home folder."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        if os.path.lexists(path):  # its name really does begin so
            return Path(path)
        user = Path(path).parts[0][1:]
        raise KillickError(
            f"{path}: there is no user called {user}. Your own home folder is ~/"
        ) from None
