"""The variables that an agent takes from a `.env` file."""

from collections.abc import Mapping
from pathlib import Path

from killick.launch.config_edits.formats import DOTENV, read_settings


class Variable(str):
    """A value that can say where it was set, for an error that must not show it."""

    source = ""


def dotenv_variables(path: Path, known: Mapping[str, str]) -> dict[str, str]:
    """With each `${NAME}` filled in from the file, or else from what is `known` already."""
    from dotenv.variables import parse_variables

    variables: dict[str, str] = {}
    for name, written in read_settings(path, DOTENV).items():
        if written is not None:
            scope = {**known, **variables}
            value = Variable("".join(atom.resolve(scope) for atom in parse_variables(written)))
            value.source = f"{name} in {path}"
            variables[name] = value
    return variables
