"""`killick gc`."""

from contextlib import suppress

import click

from killick.output import json_option, print_json
from killick_core.local.database import DatabaseError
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
    from proxy.stores import Stores

    stores = Stores(find_home())
    size = stores.size()
    if sessions := stores.trim(load_settings(stores.home), days):
        with suppress(DatabaseError):  # it needs room for a copy, and the disk may be full
            stores.plans.database.shrink()
    stores.close()
    freed = max(0, size - stores.size())
    if as_json:
        print_json({"sessions": sessions, "freed_bytes": freed})
    else:
        click.echo(
            f"Erased the plans and originals of {sessions} idle sessions, and freed "
            f"{freed / 1e6:.1f} MB."
        )
