"""`killick statusline`."""

import json
import sys
from typing import Any

import click

from killick.hooks.receipt import summary_for
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from receipts.wording import status_line


@click.command()
def statusline() -> None:
    """Print one line for an agent's status bar.

    It covers the session that the JSON on standard input names, or else the latest.
    """
    try:
        summary = summary_for(find_home(), _given())
    except KillickError:
        click.echo("Killick: cannot read the ledger. Run `killick doctor`.")
    else:
        click.echo(status_line(summary) if summary else "Killick: no calls yet")


def _given() -> dict[str, Any]:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    try:
        given = json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError):
        return {}  # a status bar is no place for an error
    return given if isinstance(given, dict) else {}
