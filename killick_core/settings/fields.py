"""How a setting is declared."""

from collections.abc import Iterable
from dataclasses import field
from typing import Any, TypeVar, cast

from killick_core.errors import KillickError
from killick_core.local.files import expanded

T = TypeVar("T")

URL = r"^https?://[^\s/?#]+(/[^\s?#]*)?$"


def setting(default: T, description: str, *, per_project: bool = False, **limits: Any) -> T:
    """A field, with any of the limits `ge`, `gt`, `le`, `lt`, `min_length` and a URL `pattern`.

    A repository is not trusted, so `per_project` is for budgets and recall: never for an
    upstream, a key, a path or a command.
    """
    metadata = {"description": description, "per_project": per_project, **limits}
    if isinstance(default, dict):
        return cast(T, field(default_factory=default.copy, metadata=metadata))
    return field(default=default, metadata=metadata)


def project_setting(default: T, description: str, **limits: Any) -> T:
    return setting(default, description, per_project=True, **limits)


def check_paths(name: str, paths: Iterable[str]) -> None:
    """`~work` for `~/work` would otherwise match nothing, or fail long after it was read."""
    try:
        for path in paths:
            expanded(path)
    except KillickError as error:
        raise ValueError(f"{name} has {error}") from None
