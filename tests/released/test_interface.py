"""Every released command, flag and setting keeps working.

`interface.json` only grows. At a release, `python -m tests.released.test_interface` adds what is
new to it.
"""

import json
from functools import reduce
from pathlib import Path

import click
import pytest
import tomlkit

from killick.main import killick
from killick_core.local.project import current_project
from killick_core.settings.load import declared, load_settings

INTERFACE = Path(__file__).with_name("interface.json")
RELEASED = json.loads(INTERFACE.read_text())


def commands(command=killick, path="killick"):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def parameters(command):
    """Options by each of their spellings, and arguments by position."""
    found, position = {}, 0
    for parameter in command.params:
        is_option = isinstance(parameter, click.Option)
        shape = {
            "flag": is_option and parameter.is_flag,
            "many": parameter.multiple or parameter.nargs == -1,
            "required": parameter.required,
            "choices": list(getattr(parameter.type, "choices", ())),
        }
        position += not is_option
        names = parameter.opts + parameter.secondary_opts if is_option else [str(position)]
        for name in names:
            found[name] = {key: value for key, value in shape.items() if value}
    return found


def settings():
    return {
        name: {"value": value, "per_project": bool(field.metadata.get("per_project"))}
        for name, field, value in declared()
    }


@pytest.mark.parametrize("path", RELEASED["commands"])
def test_a_released_command_takes_what_it_took(path):
    released, today = RELEASED["commands"][path], parameters(dict(commands())[path])

    for name, shape in released.items():
        assert today[name].get("flag") == shape.get("flag"), name
        assert today[name].get("many") or not shape.get("many"), name
        if choices := today[name].get("choices"):
            assert shape.get("choices") and set(shape["choices"]) <= set(choices), name
    for name, shape in today.items():
        assert not shape.get("required") or released[name].get("required"), name


@pytest.mark.parametrize("by_project", [False, True])
def test_released_settings_are_still_read(home, project_dir, monkeypatch, by_project):
    monkeypatch.delenv("KILLICK_EMBEDDINGS__ENABLED")
    wanted = {
        name: setting["value"]
        for name, setting in RELEASED["settings"].items()
        if setting["value"] is not None and (setting["per_project"] or not by_project)
    }
    table = {}
    for name, value in wanted.items():
        *sections, key = name.split(".")
        reduce(lambda inner, section: inner.setdefault(section, {}), sections, table)[key] = value
    folder = project_dir / ".killick" if by_project else home
    folder.mkdir()
    (folder / "config.toml").write_text(tomlkit.dumps(table))

    read = {name: value for name, _, value in declared(load_settings(home, current_project()))}

    assert set(RELEASED["settings"]) <= set(read)
    assert json.loads(json.dumps({name: read[name] for name in wanted})) == wanted


def test_the_imports_that_the_manual_offered_still_work():
    from proxy.boundary import fail_open
    from proxy.dialects import dialect_for
    from proxy.dialects.base import Dialect

    incidents = []
    with fail_open("a stage", incidents):
        raise RuntimeError("a fault")

    assert len(incidents) == 1
    assert isinstance(dialect_for("/v1/messages"), Dialect)


if __name__ == "__main__":
    for path, command in commands():
        RELEASED["commands"][path] = parameters(command) | RELEASED["commands"].get(path, {})
    RELEASED["settings"] = settings() | RELEASED["settings"]
    sections = [
        f'"{section}": {{\n'
        + ",\n".join(f"  {json.dumps(name)}: {json.dumps(each)}" for name, each in entries.items())
        + "\n}"
        for section, entries in RELEASED.items()
    ]
    INTERFACE.write_text("{\n" + ",\n".join(sections) + "\n}\n")
