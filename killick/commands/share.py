"""`killick share` and `killick sync`."""

import getpass
import os
from dataclasses import asdict

import click

from killick.output import json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.project import Project, current_project
from memory.knowledge.git import git
from memory.sharing import share as sharing
from memory.sharing.share import Changes


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--dry-run", is_flag=True, help="List the files, and write nothing.")
@json_option
def share(sessions: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Write this project's lasting memories to .killick/knowledge/, for you to commit.

    Captured sessions are shared only when named. Secrets and home paths are removed.
    """
    project = current_project()
    changes = sharing.share(find_home(), project, _author(project), sessions, dry_run=dry_run)
    changes.added = [os.path.relpath(path, project.root) for path in changes.added]
    changes.removed = [os.path.relpath(path, project.root) for path in changes.removed]
    if dry_run:
        advice = "Nothing was written."
    elif changes.added or changes.removed:
        advice = "Read them, then commit .killick/knowledge."
    else:
        advice = "" if changes.unchanged else "This project has no lasting memories yet."
    _report(changes, advice, as_json)


@click.command()
@json_option
def sync(as_json: bool) -> None:
    """Import what teammates put in .killick/knowledge/, unreviewed until you approve it."""
    changes = sharing.sync(find_home(), current_project())
    _report(changes, "Approve them with `killick review`." if changes.added else "", as_json)


def _report(changes: Changes, advice: str, as_json: bool) -> None:
    if as_json:
        print_json(asdict(changes))
    else:
        for sign, names in (("+", changes.added), ("-", changes.removed)):
            for name in names:
                click.echo(f"{sign} {printable(name)}")
        counts = f"{len(changes.added)} added, {len(changes.removed)} removed"
        click.echo(f"{counts}, {changes.unchanged} unchanged. {advice}".strip())
    if changes.problems:
        raise KillickError(
            "\n".join(["some files were skipped:", *map(printable, changes.problems)])
        )


def _author(project: Project) -> str:
    return git(project.root, "config", "user.name").strip() or getpass.getuser()
