"""The kinds of settings file that agents use."""

import io
import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from cli.edits import jsonc
from cli.edits.jsonc import Keys
from killick.errors import KillickError
from killick.files import read_text

Table = dict[str, Any]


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


def _edit_toml(text: str, keys: Keys, value: Any = None) -> str:
    import tomlkit

    document = tomlkit.parse(text.replace("\r\n", "\n"))
    parent = lookup(document, *keys[:-1])
    if value is None:
        del parent[keys[-1]]
    elif keys[-1] == len(parent):
        parent.append(value)
    else:
        parent[keys[-1]] = value
    return _with_line_ends_of(text, tomlkit.dumps(document))


def _load_dotenv(text: str) -> Table:
    from dotenv.parser import parse_stream

    return {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key}


def _edit_dotenv(text: str, keys: Keys, value: Any = None) -> str:
    from dotenv.parser import parse_stream

    entry = "" if value is None else f"{keys[0]}={json.dumps(value, ensure_ascii=False)}\n"
    entries = list(parse_stream(io.StringIO(text, newline="")))
    lines = [line.original.string for line in entries]
    entry = _with_line_ends_of(text, entry)
    if places := [place for place, line in enumerate(entries) if line.key == keys[0]]:
        old = lines[places[-1]]
        lines[places[-1]] = old.removesuffix(old.lstrip()) + entry
    else:
        lines.append(entry if text.endswith("\n") or not text else "\n" + entry)
    return "".join(lines)


def _with_line_ends_of(model: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in model else text


JSON = Format("JSON", jsonc.load, jsonc.put, jsonc.remove)
TOML = Format("TOML", tomllib.loads, _edit_toml, _edit_toml)
DOTENV = Format("dotenv", _load_dotenv, _edit_dotenv, _edit_dotenv)
