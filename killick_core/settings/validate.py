"""Validation by pydantic-settings, with errors that name the setting and where it was set."""

from dataclasses import fields
from difflib import get_close_matches
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pydantic_settings
from pydantic import ValidationError, create_model
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from killick_core.settings import Settings
from killick_core.settings.fields import URL
from killick_core.settings.load import (
    SettingsError,
    Table,
    declared,
    dotted,
    merged,
    with_json_read,
)


class _Variables(EnvSettingsSource):
    def __call__(self) -> Table:
        # pydantic-settings does not look inside a plain dataclass for lists and tables.
        table: Table = with_json_read(super().__call__())
        return table


class _Sources(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KILLICK_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        allow_inf_nan=False,
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return _Variables(settings_cls), init_settings


def validate(tables: dict[Path, Table], variables: dict[str, str]) -> Settings:
    sections = {field.name for field in fields(Settings)}
    given: Table = reduce(merged, tables.values(), {})
    for name in (*variables, *given):
        if name.partition(".")[0] not in sections:
            raise SettingsError(f"{_source(name, tables, variables)}: {_unknown(name)}")
    try:
        read = _model()(**given)
    except ValidationError as error:
        problems = (_explain(problem, tables, variables) for problem in error.errors())
        raise SettingsError("\n".join(dict.fromkeys(problems))) from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f"{error}: in a variable, write lists and tables as JSON") from None
    return Settings(**{section: getattr(read, section) for section in sections})


@cache
def _model() -> type[BaseSettings]:
    sections: dict[str, Any] = {name: (type(v), v) for name, v in vars(Settings()).items()}
    return create_model("Settings", __base__=_Sources, **sections)


def _explain(problem: ErrorDetails, tables: dict[Path, Table], variables: dict[str, str]) -> str:
    name = ".".join(map(str, problem["loc"]))
    source = _source(name, tables, variables)
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{source}: {_unknown(name)}"
    if URL in problem.get("ctx", {}).get("pattern", ""):
        return f"{source}: {name}: should be a URL that starts with http:// or https://"
    if problem["type"] == "tuple_type":
        return f'{source}: {name}: should be a list, such as ["a", "b"]'
    return f"{source}: {name}: {problem['msg'].removeprefix('Value error, ')}"


def _unknown(name: str) -> str:
    known = [setting for setting, _, _ in declared()]
    close = get_close_matches(name, [*known, *(f.name for f in fields(Settings))], n=1)
    return f"there is no setting {name}" + (f". Did you mean {close[0]}?" if close else "")


def _source(name: str, tables: dict[Path, Table], variables: dict[str, str]) -> str:
    def concerns(other: str) -> bool:
        return f"{other}.".startswith(f"{name}.") or name.startswith(f"{other}.")

    if variable := next(filter(concerns, variables), None):
        return "KILLICK_" + variable.upper().replace(".", "__")
    files = (path for path in reversed(tables) if any(map(concerns, dotted(tables[path]))))
    return str(next(files, "settings"))
