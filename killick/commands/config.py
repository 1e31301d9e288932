"""`killick config`."""

import json
from dataclasses import asdict
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from killick import settings_file
from killick.output import json_option, print_json, printable, styled
from killick.settings_file import SettingEntry
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from killick_core.settings.load import declared, project_file

# The proxy's listeners are built from these.
_READ_AT_START = ("server.port", "server.silence_seconds", "intercept.")


def _complete_name(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(name) for name, _, _ in declared() if name.startswith(typed)]


_name_argument = click.argument("name", shell_complete=_complete_name)
_project_option = click.option(
    "--project", "for_project", is_flag=True, help="In this project's file, not in your own."
)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def config(ctx: click.Context, as_json: bool) -> None:
    """List, get and set settings. With no command, it lists them.

    \b
    Examples:
      killick config get compaction.mode
      killick config set compaction.mode careful
      killick config set --project compaction.protect_files 'docs/*.md' SPEC.md
    """
    if not ctx.invoked_subcommand:
        ctx.invoke(list_settings, as_json=as_json)


@config.command("list")
@click.argument("section", default="")
@click.option("--changed", is_flag=True, help="Only those that a file or a variable sets.")
@json_option
def list_settings(section: str, changed: bool, as_json: bool) -> None:
    """List the settings in force here, and where each comes from.

    With a SECTION, such as compaction, it also says what each one means.
    """
    entries = settings_file.entries(find_home(), current_project())
    if not (chosen := [e for e in entries if f"{e.name}.".startswith(section and f"{section}.")]):
        raise settings_file.unknown(section)
    chosen = [entry for entry in chosen if entry.source or not changed]
    if as_json:
        print_json([asdict(entry) for entry in chosen])
        return
    for entry in chosen:
        click.echo(_line(entry) + styled(f"\n    {_explained(entry)}", "quiet") * bool(section))
    if not section:
        note = "Every other setting has its default." if chosen else "Nothing is changed."
        hint = "The unmarked have their defaults. `killick config list SECTION` explains them."
        click.echo(styled(note if changed else hint, "quiet"), err=True)


@config.command()
@_name_argument
@json_option
def get(name: str, as_json: bool) -> None:
    """Print a setting's value, and on standard error its source."""
    entry = settings_file.entry(name, find_home(), current_project())
    if as_json:
        print_json(asdict(entry))
    else:
        click.echo(
            printable(entry.value if isinstance(entry.value, str) else _written(entry.value))
        )
        source = f"Set by {printable(entry.source)}." if entry.source else "This is the default."
        click.echo(styled(f"{_explained(entry)} {source}", "quiet"), err=True)


@config.command("set", context_settings={"ignore_unknown_options": True})
@_name_argument
@click.argument("values", metavar="VALUE...", nargs=-1)
@_project_option
def set_setting(name: str, values: tuple[str, ...], for_project: bool) -> None:
    """Check a value, and write it to config.toml. The rest of the file stays as it is.

    A list takes several values. Leave out the value of a key to be asked for it, unseen.
    """
    _, field = settings_file.find(name)
    if for_project and not field.metadata.get("per_project"):
        raise KillickError(f"{name} cannot be set by a project. Leave out --project.")
    if not values and field.repr:
        raise click.UsageError(f"give a value for {name}")
    path = _file(for_project)
    settings_file.put(find_home(), path, name, values or [click.prompt(name, hide_input=True)])
    _report(f"Written to {path}.", name, path)


@config.command()
@_name_argument
@_project_option
def unset(name: str, for_project: bool) -> None:
    """Remove a setting from config.toml."""
    path = _file(for_project)
    was_set = settings_file.remove(find_home(), path, name)
    _report(f"Removed from {path}." if was_set else f"It was not set in {path}.", name, None)


def _file(for_project: bool) -> Path:
    if not for_project:
        return find_home() / "config.toml"
    project = current_project()
    if not (path := project_file(project)).resolve().is_relative_to(project.root.resolve()):
        raise KillickError(f"{path} links to a file outside the project, so it is left as it is")
    return path


def _report(outcome: str, name: str, written_to: Path | None) -> None:
    click.echo(printable(outcome))
    try:
        entry = settings_file.entry(name, find_home(), current_project())
    except KillickError:
        return  # a misspelt name was removed, or another setting is still to be mended
    if written_to and entry.source != str(written_to):
        click.echo(styled(printable(f"It has no effect here: {entry.source} wins."), "warning"))
    click.echo(f"Now {_line(entry)}" if entry.source != str(written_to) else _assignment(entry))
    if name.startswith(_READ_AT_START):
        click.echo("A proxy that is running takes this up when it next starts.")


def _line(entry: SettingEntry) -> str:
    source = styled(printable(f"  # from {entry.source}"), "warning") if entry.source else ""
    return _assignment(entry) + source


def _assignment(entry: SettingEntry) -> str:
    return printable(f"{entry.name} = {_written(entry.value)}")


def _explained(entry: SettingEntry) -> str:
    choices = f" One of: {', '.join(entry.choices)}." if entry.choices else ""
    default = f" Default: {_written(entry.default)}." if entry.source else ""
    return entry.description + choices + default


def _written(value: object) -> str:
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
