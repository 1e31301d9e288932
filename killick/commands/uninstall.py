"""`killick uninstall`."""

import re

import click

from killick.launch.agents import LAUNCHERS
from killick.launch.config_edits.journal import Journal
from killick_core.errors import KillickError
from killick_core.local.files import read_text
from killick_core.local.home import find_home

_COMMAND = re.compile(r"-m killick (hook|statusline)\b")


@click.command()
@click.argument("agent", type=click.Choice(list(LAUNCHERS)))
def uninstall(agent: str) -> None:
    """Take Killick out of an agent's settings.

    A file that nothing else has changed since is restored byte for byte. In any other, only
    Killick's entries are removed.
    """
    journal = Journal(find_home(), agent)
    with journal.locked():
        if not journal.exists():
            click.echo(f"Killick is not installed in {agent}'s settings.")
            return
        restored = journal.undo()
    for path, edited in restored.items():
        click.echo(f"Restored {path}" + (", keeping later edits" if edited else ""))
    if left := [str(p) for p in restored if p.exists() and _COMMAND.search(read_text(p))]:
        raise KillickError(
            f"a Killick command that was moved or rewritten is still in {' and '.join(left)}. "
            "Remove it by hand."
        )
    click.echo(f"{agent} no longer uses Killick, once it is restarted.")
