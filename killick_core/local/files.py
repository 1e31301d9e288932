"""Reading the text that people saved, and the paths that they wrote."""

import codecs
import os
from pathlib import Path

from killick_core.errors import KillickError


def read_text(path: Path) -> str:
    """A file's text with LF line ends, whether saved as UTF-8 or UTF-16, with a BOM or not."""
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise KillickError(f"cannot read {path}: {error.strerror}") from error


def decode_text(content: bytes, name: str) -> str:
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise KillickError(f"{name}, line {line}: not valid text. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
