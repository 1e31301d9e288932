"""Applying changes to an agent's files, and taking them back."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from killick.launch.config_edits.commands import places_of, same_command
from killick.launch.config_edits.formats import JSON, Format, Table, format_of, lookup
from killick_core.errors import KillickError, file_errors
from killick_core.local.files import decode_text, encoding_of
from killick_core.local.home import private_folder, write_private


@dataclass(frozen=True)
class Change:
    keys: tuple[str, ...]
    value: Any
    append: bool = False  # the keys name a list, and the value joins it


def applied(settings: Table, changes: Sequence[Change]) -> Table:
    """Settings with the changes made, for an agent that takes them without a file."""
    return JSON.parse(
        _edit(JSON, json.dumps(settings, default=str), changes, "settings")[0], "settings"
    )


@dataclass(frozen=True)
class _Step:
    change: Change
    previous: Any
    depth: int  # how many of the keys were already there
    splice: tuple[int, int, str]  # this span of the new text was that before
    written: str = ""  # the span itself


@dataclass(frozen=True)
class _Entry:
    path: str
    created: list[str]  # the file and its folders, where they were missing
    steps: list[_Step]
    digest: str  # of the text as Killick left it


@dataclass(frozen=True)
class _Record:
    entries: list[_Entry]
    python: str  # of the install that the settings now name


class Journal:
    """What one `killick install` did."""

    def __init__(self, home: Path, agent: str) -> None:
        self._file = home / "installs" / f"{agent}.json"

    def locked(self) -> FileLock:
        """One lock for all agents, since two of them may share a `.env` file."""
        return FileLock(private_folder(self._file.parent.parent) / "install.lock", mode=0o600)

    def exists(self) -> bool:
        return self._file.exists()

    def is_from_this_install(self) -> bool:
        return Path(self._read().python).parent == Path(sys.executable).parent

    def apply(self, changes: Mapping[Path, Sequence[Change]]) -> list[Path]:
        """Edit the files. If one cannot be edited, none is."""
        planned = [_plan(path, wanted) for path, wanted in changes.items() if wanted]
        record = _Record([entry for entry, _ in planned], sys.executable)
        write_private(self._file, msgspec.json.encode(record))
        try:
            for entry, text in planned:
                replace_text(Path(entry.path), text)
        except KillickError:
            self.undo()
            raise
        return [Path(entry.path) for entry, _ in planned]

    def undo(self) -> dict[Path, bool]:
        """Restore the files, and say of each whether it had been edited since."""
        found = [(entry, _read(Path(entry.path))) for entry in self._read().entries]
        planned = [(entry, _restored(entry, text)) for entry, text in found]  # all, or none
        for entry, text in planned:
            _put_back(entry, text)
        self._file.unlink()
        return {Path(entry.path): _digest(text) != entry.digest for entry, text in found}

    @contextmanager
    def undone(self) -> Iterator[dict[Path, list[Change]]]:
        """Take an earlier install back, unless the block fails. Yields its values that stood."""
        if not self.exists():
            yield {}
            return
        record = self._read()
        entries = {Path(entry.path): entry for entry in record.entries}
        texts = {path: _read(path) for path in entries if path.exists()}
        standing = {path: _standing(entries[path], text) for path, text in texts.items()}
        try:
            self.undo()
            yield standing
        except BaseException:
            write_private(self._file, msgspec.json.encode(record))
            for path, text in texts.items():
                if text != _read(path):
                    replace_text(path, text)
            raise

    def _read(self) -> _Record:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_Record)
        except msgspec.DecodeError as error:
            raise KillickError(
                f"{self._file} is damaged. Remove Killick from the agent's settings by hand, "
                "then delete that file."
            ) from error


def _plan(path: Path, changes: Sequence[Change]) -> tuple[_Entry, str]:
    text, steps = _edit(format_of(path), _read(path), changes, path)
    created = [str(place) for place in (path, *path.parents) if not os.path.lexists(place)]
    return _Entry(str(path), created, steps, _digest(text)), text


def _edit(
    kind: Format, text: str, changes: Sequence[Change], source: object
) -> tuple[str, list[_Step]]:
    steps = []
    for change in changes:
        table, keys = kind.parse(text, source), change.keys
        found = lookup(table, *keys)
        if change.value in (found if change.append and isinstance(found, list) else [found]):
            continue
        depth = sum(lookup(table, *keys[: n + 1]) is not None for n in range(len(keys)))
        before, text = text, _apply(kind, text, change, depth, source)
        splice, previous = _splice(before, text), None if change.append else found
        steps.append(_Step(change, previous, depth, splice, text[splice[0] : splice[1]]))
    return text, steps


def _apply(kind: Format, text: str, change: Change, depth: int, source: object) -> str:
    keys, value = change.keys, change.value
    found = lookup(kind.load(text), *keys[:depth])
    if depth == len(keys) and not change.append:
        return kind.edit(text, keys, value, source)
    if not isinstance(found, list if depth == len(keys) else dict):
        shape = "list" if depth == len(keys) else "table of settings"
        raise KillickError(f"{source}: {'.'.join(keys[:depth])} should be a {shape}")
    if depth == len(keys):
        return kind.edit(text, (*keys, len(found)), value, source)
    value = [value] if change.append else value
    for key in reversed(keys[depth + 1 :]):
        value = {key: value}
    return kind.edit(text, keys[: depth + 1], value, source)


def _standing(entry: _Entry, text: str) -> list[Change]:
    table = format_of(Path(entry.path)).parse(text, entry.path)
    changes = (step.change for step in entry.steps)
    return [change for change in changes if lookup(table, *change.keys) == change.value]


def _restored(entry: _Entry, text: str) -> str:
    path, edited = Path(entry.path), _digest(text) != entry.digest
    for step in reversed(entry.steps):
        start, end, old = step.splice
        text = _take_back(text, step, path) if edited else text[:start] + old + text[end:]
    return text


def _put_back(entry: _Entry, text: str) -> None:
    path = Path(entry.path)
    if entry.created and text.strip() in ("", "{}", "{\n}"):
        path.unlink(missing_ok=True)
        for folder in entry.created[1:]:
            with suppress(OSError):  # the agent has put its own files there
                Path(folder).rmdir()
    elif text != _read(path):
        replace_text(path, text)


def _take_back(text: str, step: _Step, path: Path) -> str:
    """Undo one step in a file that has changed since. A value that the user replaced stays."""
    kind, keys, value = format_of(path), step.change.keys, step.change.value
    found, undone = lookup(kind.parse(text, path), *keys), text
    if step.change.append:
        if place := next(places_of(value, found), None):
            undone = kind.edit(text, (*keys, *place), None, path)
    elif found == value or same_command(found, value) or (found and keys[-1] == "killick"):
        undone = kind.edit(text, keys, step.previous, path)
    for depth in range(len(keys), step.depth, -1):
        if lookup(kind.load(undone), *keys[:depth]) in ({}, []):
            undone = kind.edit(undone, keys[:depth], None, path)
    # Where Killick's text still stands, swapping it back keeps the user's own spelling too.
    if step.written and text.count(step.written) == 1:
        swapped = text.replace(step.written, step.splice[2])
        return swapped if kind.means_the_same(swapped, undone) else undone
    return undone


def _splice(old: str, new: str) -> tuple[int, int, str]:
    start = _alike(old, new)
    tail = _alike(old[start:][::-1], new[start:][::-1])
    return start, len(new) - tail, old[start : len(old) - tail]


def _alike(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are not paths)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read(path: Path) -> str:
    """The text with its line ends as they are."""
    with file_errors("read", path), suppress(FileNotFoundError):
        return decode_text(path.read_bytes(), str(path), newline="")
    return ""


def replace_text(path: Path, text: str) -> None:
    """Replace the text atomically, keeping the file's encoding, mode and any link to it."""
    target = path.resolve()
    with file_errors("write", path):
        before = target.read_bytes() if target.exists() else b""
        encoding = encoding_of(before)
        mark = "\ufeff" if before.startswith("\ufeff".encode(encoding)) else ""
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".killick-") as folder:
            draft = Path(folder, target.name)
            draft.touch(0o600)
            draft.write_bytes((mark + text).encode(encoding))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
