"""`killick share`."""

import os

import click

from killick.output import json_option, print_changes, printable
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from memory.sharing import share as sharing


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--dry-run", is_flag=True, help="List the files, and write nothing.")
@json_option
def share(sessions: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Write this project's lasting memories to .killick/knowledge/, for you to commit.

    Captured sessions are shared only when named. Secrets and home paths are removed.
    """
    project = current_project()
    changes = sharing.share(find_home(), project, sessions, dry_run=dry_run)
    changes.added = [os.path.relpath(path, project.root) for path in changes.added]
    changes.removed = [os.path.relpath(path, project.root) for path in changes.removed]
    changes.leaked = [os.path.relpath(path, project.root) for path in changes.leaked]
    for path in changes.leaked:
        whose = "" if path in changes.removed else " Ask its author to run `killick share`."
        warning = f"A secret was shared in {path}. Change it: git's history keeps it.{whose}"
        click.echo(printable(warning), err=True)
    if dry_run:
        advice = "Nothing was written."
    elif changes.added or changes.removed:
        advice = "Read them, then commit .killick/knowledge."
    else:
        advice = "" if changes.unchanged else "This project has no lasting memories yet."
    print_changes(changes, advice, as_json)
