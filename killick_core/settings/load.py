"""Reading settings. Variables beat a project's file, which beats the home's."""

import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any

from killick_core.errors import KillickError
from killick_core.local.files import read_text
from killick_core.local.project import Project
from killick_core.settings import Settings

Table = dict[str, Any]


class SettingsError(KillickError):
    """A setting is unknown, malformed or out of place."""


def load_settings(home: Path, project: Project | None = None) -> Settings:
    tables = _tables(home, project)
    if not any(tables.values()) and not _variables():
        return Settings()  # spares most commands the import of pydantic
    from killick_core.settings.validate import validate

    return validate(tables, _variables())


def hook_settings(home: Path, project: Project | None = None) -> Settings:
    """The same settings for a hook, which must finish sooner than pydantic can be imported.

    Types are checked and limits are not: `killick serve` and `doctor` report those.
    """
    given: Table = {}
    for table in _tables(home, project).values():
        given = merged(given, table)
    for name, value in _variables().items():
        nested = with_json_read(value)
        for key in reversed(name.split(".")):
            nested = {key: nested}
        given = merged(given, nested)
    if not given:
        return Settings()
    import msgspec

    try:
        return msgspec.convert(given, Settings, strict=False)
    except msgspec.ValidationError:
        return load_settings(home, project)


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


def with_json_read(value: Any) -> Any:
    """A variable gives a list or a table as JSON."""
    if isinstance(value, dict):
        return {key: with_json_read(item) for key, item in value.items()}
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def dotted(table: Table, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _tables(home: Path, project: Project | None) -> dict[Path, Table]:
    tables = {home / "config.toml": _read(home / "config.toml")}
    if project and (path := project_file(project)) not in tables:
        tables[path] = _read(path)
        _refuse_untrusted(path, tables[path])
    return tables


def _read(path: Path) -> Table:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises if unreadable)
        return {}
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from error


def _refuse_untrusted(path: Path, table: Table) -> None:
    reserved = [name for name, field, _ in declared() if not field.metadata.get("per_project")]
    for name in dotted(table):
        if any(f"{name}.".startswith(f"{setting}.") for setting in reserved):
            raise SettingsError(
                f"{path}: {name} cannot be set by a project. Move it to config.toml in "
                "Killick's home."
            )


def _variables() -> dict[str, str]:
    """The `KILLICK_SECTION__NAME` variables, by dotted name."""
    return {
        name.removeprefix("KILLICK_").lower().replace("__", "."): value
        for name, value in setting_variables().items()
    }
