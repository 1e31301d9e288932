"""Reading settings. Variables beat a project's file, which beats the home's."""

import json
import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import Field, fields, is_dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from killick_core.errors import KillickError
from killick_core.local.files import read_text
from killick_core.local.project import Project
from killick_core.settings import Settings
from killick_core.settings.validate import Keys, Problems, convert

Table = dict[str, Any]


class SettingsError(KillickError):
    """A setting is unknown, malformed or out of place."""


def load_settings(home: Path, project: Project | None = None) -> Settings:
    return settings_from(read_sources(home, project))


def settings_from(sources: dict[str, Table]) -> Settings:
    problems = Problems()
    settings: Settings = convert(Settings, reduce(merged, sources.values()), problems)
    if problems:
        lines = (f"{source_of(k, sources)}: {explain(k, why)}" for k, why in problems.items())
        raise SettingsError("\n".join(lines))
    return settings


def read_sources(home: Path, project: Project | None = None) -> dict[str, Table]:
    """What each file and variable sets, by its path or name. A later one wins."""
    sources = {str(home / "config.toml"): _read(home / "config.toml")}
    if project and str(path := project_file(project)) not in sources:
        sources[str(path)] = _read(path)
        _refuse_untrusted(path, sources[str(path)])
    return sources | read_variables()


def read_variables() -> dict[str, Table]:
    sources = {}
    for name, text in sorted(setting_variables().items()):
        value: Any = text
        with suppress(ValueError):
            value = json.loads(text) if text.startswith(("[", "{")) else text
        for key in reversed(name.removeprefix("KILLICK_").lower().split("__")):
            value = {key: value}
        sources[name] = value
    return sources


def source_of(keys: Sequence[str], sources: dict[str, Table]) -> str | None:
    """The file or variable that has the last word on a setting. None if it has its default."""
    for name, table in reversed(sources.items()):
        with suppress(KeyError, TypeError):
            reduce(getitem, keys, table)
            return name
    return None


def setting_variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k.startswith("KILLICK_") and "__" in k and v}


def project_file(project: Project) -> Path:
    return project.root / ".killick" / "config.toml"


def declared(section: object = None, prefix: str = "") -> Iterator[tuple[str, Field[Any], Any]]:
    """Every setting's dotted name, field and value, by default the default value."""
    section = section or Settings()
    for field in fields(section):  # type: ignore[arg-type]
        value = getattr(section, field.name)
        if is_dataclass(value):
            yield from declared(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field, value


def merged(base: Table, over: Table) -> Table:
    both = {k for k in over if isinstance(over[k], dict) and isinstance(base.get(k), dict)}
    return base | over | {key: merged(base[key], over[key]) for key in both}


def _read(path: Path) -> Table:
    # These are os.path's, since those of a Path raise if its folder is unreadable.
    if os.path.lexists(path) and not os.path.exists(path):  # noqa: PTH110
        raise SettingsError(f"{path} links to {path.readlink()}, which is not there")
    if not os.path.isfile(path):  # noqa: PTH113
        return {}
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from error


def _refuse_untrusted(path: Path, table: Table) -> None:
    for name, field, _ in declared() if table else ():
        if not field.metadata.get("per_project") and source_of(name.split("."), {"project": table}):
            raise SettingsError(
                f"{path}: {name} cannot be set by a project. Move it to config.toml in "
                "Killick's home."
            )


def explain(keys: Keys, problem: str | None) -> str:
    from difflib import get_close_matches

    name = ".".join(keys)
    if problem:
        return f"{name}: {problem}"
    known = [*(setting for setting, _, _ in declared()), *vars(Settings())]
    close = get_close_matches(name, known, n=1)
    return f"there is no setting {name}" + (f". Did you mean {close[0]}?" if close else "")
