"""Settings by name: their values and sources, and checked edits of a config.toml."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import Field, asdict, dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from killick.launch.config_edits.formats import TOML, lookup
from killick.launch.config_edits.journal import replace_text
from killick_core.errors import KillickError, file_errors
from killick_core.local.files import decode_text
from killick_core.local.home import private_folder
from killick_core.local.project import Project
from killick_core.redact import redact
from killick_core.settings import Settings
from killick_core.settings.load import (
    SettingsError,
    declared,
    explain,
    read_sources,
    read_variables,
    settings_from,
    source_of,
)
from killick_core.settings.validate import Keys

HIDDEN = "***"


@dataclass(frozen=True)
class SettingEntry:
    name: str
    value: Any  # without any password or key
    source: str | None  # a file or a variable, or None for the default
    per_project: bool
    description: str
    default: Any
    choices: tuple[str, ...]  # empty where it is not one of a few words


def entries(home: Path, project: Project) -> list[SettingEntry]:
    sources = read_sources(home, project)
    values = asdict(settings_from(sources))
    return [_entry(name, values, sources) for name, _, _ in declared()]


def entry(name: str, home: Path, project: Project) -> SettingEntry:
    sources = read_sources(home, project)
    return _entry(name, asdict(settings_from(sources)), sources)


def find(name: str) -> tuple[Keys, Field[Any]]:
    """A name may lead on into a setting that is a table: `receipts.models."gpt-5.1".input`."""
    keys = _keys(name)
    for known, field, default in declared():
        if name == known or (isinstance(default, dict) and name.startswith(f"{known}.")):
            return keys, field
    raise unknown(name)


def unknown(name: str) -> SettingsError:
    if name in vars(Settings()):
        return SettingsError(f"{name} is a section. `killick config list {name}` lists it.")
    name = name.partition("=")[0]  # what follows may be a key
    if any(name == known for known, _, _ in declared()):
        return SettingsError(f"put a space, and no =, between {name} and its value")
    return SettingsError(explain(tuple(name.split(".")), None))


def put(home: Path, path: Path, name: str, words: Sequence[str]) -> None:
    keys, field = find(name)
    text, value = _read(path), _given(name, field, words)
    settings = _checked(home, path, _with(text, keys, value, path))
    if not isinstance(value, dict | list):
        value = lookup(asdict(settings), *keys)  # `true` for "yes"
    if path.parent == home:
        private_folder(home)
    replace_text(path, _with(text, keys, value, path))


def remove(home: Path, path: Path, name: str) -> bool:
    """Any name that the file holds will do, so that a broken file can be mended."""
    keys, text = _keys(name), _read(path)
    if len(keys) < 2 or lookup(TOML.parse(text, path), *keys) is None:
        find(name)
        return False
    edited = TOML.edit(text, keys, None, path)
    try:
        _checked(home, path, text)
    except SettingsError:
        pass  # it can be no worse
    else:
        _checked(home, path, edited)
    replace_text(path, edited)
    return True


def _entry(name: str, values: dict[str, Any], sources: dict[str, Any]) -> SettingEntry:
    keys, field = find(name)
    value, about = lookup(values, *keys), field.metadata
    if value and not field.repr:
        value = HIDDEN
    elif isinstance(value, str):
        value = redact(re.sub(r"(?<=://).*@", f"{HIDDEN}@", value))
    return SettingEntry(
        name,
        value,
        source_of(keys, sources),
        about.get("per_project", False),
        about["description"],
        default=lookup(_defaults(), *keys),
        choices=get_args(field.type) if get_origin(field.type) is Literal else (),
    )


@cache
def _defaults() -> dict[str, Any]:
    return asdict(Settings())


def _keys(name: str) -> Keys:
    if not re.fullmatch(r'(?:(?:[\w*-]+|"[^"]+")(?:\.|$))+', name) or name.endswith("."):
        raise unknown(name)
    return tuple(key.strip('"') for key in re.findall(r'"[^"]+"|[^.]+', name))


def _given(name: str, field: Field[Any], words: Sequence[str]) -> Any:
    """Text for a setting that is text, and else what it means as TOML or JSON, if anything."""
    is_list = get_origin(field.type) in (list, tuple) or field.type == dict[str, list[str]]
    if len(words) > 1 and not is_list:
        raise KillickError(f"{name} takes one value. Put quotes around one that has spaces.")
    if len(words) == 1 and field.type is not str:
        for parse in (lambda word: tomllib.loads(f"value = {word}")["value"], json.loads):
            with suppress(ValueError):
                value = parse(words[0])
                if isinstance(value, list | dict) or (value is not None and not is_list):
                    return value
    return list(words) if is_list else words[0]


def _with(text: str, keys: Keys, value: Any, path: Path) -> str:
    """A table that is missing is written whole, under a header of its own."""
    table = TOML.parse(text, path)
    held = max(n for n in range(len(keys)) if isinstance(lookup(table, *keys[:n]), dict))
    value = reduce(lambda inner, key: {key: inner}, reversed(keys[held + 1 :]), value)
    return TOML.edit(text, keys[: held + 1], value, path)


def _checked(home: Path, path: Path, text: str) -> Settings:
    """The file has the last word, so that no variable hides a fault in it."""
    beneath = read_variables() if path.parent == home else read_sources(home)
    try:
        return settings_from(beneath | {str(path): TOML.parse(text, path)})
    except SettingsError as error:
        raise SettingsError(f"{error}\nNothing was changed.") from error


def _read(path: Path) -> str:
    with file_errors("read", path):
        return decode_text(path.read_bytes(), str(path), newline="") if path.exists() else ""
