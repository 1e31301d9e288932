"""`killick gc`."""

from dataclasses import asdict

import click

from killick.output import json_option, print_json
from killick_core.local.home import find_home
from killick_core.settings.load import load_settings


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, 36_500),
    help="Keep conversations that were used this recently. [default: retention.days]",
)
@json_option
def gc(days: int | None, as_json: bool) -> None:
    """Delete the plans and originals of idle conversations, and give the space back.

    Memories, captured sessions and receipts' totals stay. A running proxy does this daily.
    """
    from proxy.upkeep import collect_garbage

    home = find_home()
    collected = collect_garbage(home, load_settings(home), days, shrink=True)
    if as_json:
        print_json(asdict(collected))
    else:
        click.echo(
            f"Erased the plans and originals of {collected.sessions} idle sessions, and freed "
            f"{collected.freed_bytes / 1e6:.1f} MB."
        )
