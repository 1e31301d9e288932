"""`killick memory`."""

import click

from killick.commands.memory import brief, browse, change, search, transfer


@click.group(
    commands=[c for each in (change, browse, brief, search, transfer) for c in each.COMMANDS]
)
def memory() -> None:
    """Add, list, search and edit memories.

    These commands work on the project of the current directory, and on your user-wide memories.
    A running proxy sees each change at its next prompt.
    """
