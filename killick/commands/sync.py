"""`killick sync`."""

import click

from killick.output import json_option, print_changes
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from memory.sharing import share as sharing


@click.command()
@json_option
def sync(as_json: bool) -> None:
    """Import what teammates put in .killick/knowledge/, unreviewed until you approve it."""
    changes = sharing.sync(find_home(), current_project())
    print_changes(changes, "Approve them with `killick review`." if changes.added else "", as_json)
