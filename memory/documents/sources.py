"""Which of a project's files are its documents."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from killick_core.errors import KillickError

MAX_BYTES = 1 << 20

_MARKDOWN = (".md", ".markdown", ".mdx")
_DOCUMENT_FOLDERS = frozenset(
    {"docs", "doc", "documentation", "adr", "adrs", "decisions", "decision-records", "rfcs"}
)
_FOREIGN_FOLDERS = frozenset(
    {"node_modules", "bower_components", "vendor", "third_party", "site-packages", "__pycache__"}
)
_OUTPUT_FOLDERS = frozenset({"build", "dist", "target", "site", "venv", "env", "Pods", "deps"})
# Agents read their own instruction files anyway, and the rest would match prompts by accident.
_NOT_KNOWLEDGE = re.compile(
    r"(agents|claude|gemini|licen[cs]e|notice|change-?log|changes|history)(\.\w+)*\.\w+", re.I
)
_CREDENTIALS = re.compile(
    r"(^|[._ -])(credentials?|secrets?|passwords?|(api|private)[._ -]?keys?)(\.\w+)*$"
    r"|\.(env|netrc|pem|key|p12)(\.|$)|^id_(rsa|dsa|ecdsa|ed25519)",
    re.I,
)


class Refused(KillickError):
    """Why a file is not read."""


def read_document(root: Path, path: str) -> bytes:
    file = Path(os.path.realpath(root / path))
    if not file.is_relative_to(root):
        raise Refused("it links out of the project")
    if _CREDENTIALS.search(file.name) or _CREDENTIALS.search(Path(path).name):
        raise Refused("its name suggests credentials")
    inside = file.relative_to(root).parts
    if any(part.startswith(".") for part in inside) or file.suffix.lower() not in _MARKDOWN:
        raise Refused("it links to something that is not a document")
    try:
        if not file.is_file():
            raise Refused("it is not a regular file")
        if file.stat().st_size > MAX_BYTES:
            raise Refused("it is over 1 MiB")
        return file.read_bytes()
    except OSError as error:
        raise Refused(f"it cannot be read: {error.strerror}") from error


def is_foreign(folder: Path) -> bool:
    """Whether a folder holds what the project's people did not write as part of it."""
    if folder.name.startswith(".") or folder.name in _FOREIGN_FOLDERS:
        return True
    return any(os.path.lexists(folder / sign) for sign in (".git", "pyvenv.cfg"))


def is_output(folder: Path) -> bool:
    return folder.name in _OUTPUT_FOLDERS


def candidates(root: Path) -> Iterator[Path]:
    for place, folders, names in os.walk(root):
        here = Path(place)
        documented = any(p.lower() in _DOCUMENT_FOLDERS for p in here.relative_to(root).parts)
        folders[:] = sorted(
            name
            for name in folders
            if not is_foreign(here / name) and (documented or not is_output(here / name))
        )
        for name in folders:  # the walk does not follow links: name those that lose documents
            wanted = documented or name.lower() in _DOCUMENT_FOLDERS
            if wanted and not Path(os.path.realpath(here / name)).is_relative_to(root):
                yield here / name
        for name in sorted(names):
            if name.startswith(".") or not name.lower().endswith(_MARKDOWN):
                continue
            at_top = here == root and not _NOT_KNOWLEDGE.fullmatch(name)
            if documented or at_top or name.lower().startswith("readme"):
                yield here / name
