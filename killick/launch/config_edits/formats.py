"""The kinds of settings file that agents use."""

import io
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from killick.launch.config_edits import jsonc, toml
from killick.launch.config_edits.jsonc import Keys
from killick_core.errors import KillickError
from killick_core.local.files import read_text

Table = dict[str, Any]

# A dotenv line up to the end of its value, so that `export` and a comment can stay.
_ASSIGNMENT = re.compile(
    r"""(\s*(?:export[ \t]+)?[^=#\s]+[ \t]*=(?:[ \t]*(?=[^\s#]))?)"""
    r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\r\n]*?(?=[ \t]+#|[ \t]*(?:[\r\n]|\Z)))""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Format:
    name: str
    load: Callable[[str], Any]
    put: Callable[[str, Keys, Any], str]
    remove: Callable[[str, Keys], str]

    def parse(self, text: str, source: object) -> Table:
        try:
            table = self.load(text)
        except (ValueError, RecursionError) as error:
            raise KillickError(f"{source} is not valid {self.name}: {error}") from error
        if not isinstance(table, dict):
            raise KillickError(f"{source} should hold a {self.name} object")
        return table

    def edit(self, text: str, keys: Keys, value: Any, source: object) -> str:
        """Set one value, or with None remove it. An edit that changes anything else is refused."""
        before = self.parse(text, source)
        with suppress(ValueError, LookupError, TypeError):
            edited = self.remove(text, keys) if value is None else self.put(text, keys, value)
            after = self.load(edited)
            if value is None and isinstance(keys[-1], str):
                # A name may be given twice, and the earlier one then shows.
                is_done = lookup(after, *keys) != lookup(before, *keys)
                after = _changed(after, keys, None) if is_done else after
            elif value is None and not lookup(after, *keys[:-1]):
                after = _changed(after, keys[:-1], None)
            if _canonical(after) == _canonical(_changed(before, keys, value)):
                return edited
        raise KillickError(
            f"{source}: cannot edit {'.'.join(map(str, keys))} without changing other settings, "
            "so the file is left as it is. Write that part another way, or remove it."
        )

    def means_the_same(self, one: str, other: str) -> bool:
        try:
            return _canonical(self.load(one)) == _canonical(self.load(other))
        except ValueError:
            return False


def format_of(path: Path) -> Format:
    return DOTENV if path.name == ".env" else TOML if path.suffix == ".toml" else JSON


def read_settings(path: Path, kind: Format | None = None) -> Table:
    """What a settings file holds, or nothing if there is no such file."""
    if not path.exists() or path.is_dir():  # `.env` is a common name for a virtual environment
        return {}
    return (kind or format_of(path)).parse(read_text(path), path)


def lookup(table: Any, *keys: str | int) -> Any:
    """The value at a path, or None if the path leads nowhere."""
    try:
        return reduce(getitem, keys, table)
    except (KeyError, IndexError, TypeError):
        return None


def _changed(data: Any, keys: Keys, value: Any) -> Any:
    """The data with one value set, or with None removed."""
    if not keys:
        return value
    first, inner = keys[0], _changed(lookup(data, keys[0]), keys[1:], value)
    # TOML has no way to keep an emptied parent that was only implied.
    is_gone = value is None and inner in (None, {}, [])
    if isinstance(first, int):
        return [*data[:first], *([] if is_gone else [inner]), *data[first + 1 :]]
    others = {key: held for key, held in (data or {}).items() if key != first}
    return others if is_gone else others | {first: inner}


def _canonical(data: Any) -> str:
    """For comparing: to Python, 1 is True and NaN is not itself."""
    return json.dumps(data, sort_keys=True, default=str)


def _edit_toml(text: str, keys: Keys, value: Any = None) -> str:
    return _with_line_ends_of(text, toml.edit(text.replace("\r\n", "\n"), keys, value))


def _load_dotenv(text: str) -> Table:
    from dotenv.parser import parse_stream

    return {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key}


def _edit_dotenv(text: str, keys: Keys, value: Any = None) -> str:
    from dotenv.parser import parse_stream

    written = json.dumps(value, ensure_ascii=False)
    entries = list(parse_stream(io.StringIO(text, newline="")))
    lines = [line.original.string for line in entries]
    places = [place for place, line in enumerate(entries) if line.key == keys[0]]
    if not places or entries[places[-1]].value is None:
        gap = "" if text.endswith("\n") or not text else "\n"
        return text + _with_line_ends_of(text, f"{gap}{keys[0]}={written}\n")
    old = lines[places[-1]]
    if value is None:
        lines[places[-1]] = old.removesuffix(old.lstrip())
    else:
        lines[places[-1]] = _ASSIGNMENT.sub(lambda found: found[1] + written, old, 1)
    return "".join(lines)


def _with_line_ends_of(model: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in model else text


JSON = Format("JSON", jsonc.load, jsonc.put, jsonc.remove)
TOML = Format("TOML", tomllib.loads, _edit_toml, _edit_toml)
DOTENV = Format("dotenv", _load_dotenv, _edit_dotenv, _edit_dotenv)
