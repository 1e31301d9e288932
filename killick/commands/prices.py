"""`killick prices`."""

import time

import click

from killick.output import json_option, print_json
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.settings.load import load_settings


@click.command()
@click.argument("models", nargs=-1)
@click.option("--refresh", is_flag=True, help="Download the current prices from genai-prices.")
@click.option("--url", help="With --refresh, a copy of that list to download instead.")
@json_option
def prices(models: tuple[str, ...], refresh: bool, url: str | None, as_json: bool) -> None:
    """Show the prices of MODELS, by default those in the ledger, in dollars a million tokens.

    Nothing is downloaded without --refresh. New prices apply from the next call.
    """
    from killick_core.model.billing import AUTOMATIC
    from receipts.ledger import Ledger
    from receipts.price_list import FETCHED, prices_in, read_prices
    from receipts.prices import tariff_for
    from receipts.reading import Scope, read_account

    home = find_home()
    if refresh:
        from receipts import export_prices

        export_prices.refresh(home, url)
    elif url:
        raise click.UsageError("--url needs --refresh.")
    elif (home / FETCHED).exists():
        try:
            read_prices(home / FETCHED)
        except KillickError as error:
            click.echo(f"{error}. Run `killick prices --refresh` to replace it.", err=True)

    settings, source = load_settings(home), prices_in(home).source
    names = models or read_account(Ledger(home), Scope()).models
    tariffs = {name: tariff_for(AUTOMATIC, name, settings, time.time()) for name in names}
    rates = {name: vars(each.rates(0)) if each.priced else None for name, each in tariffs.items()}
    if as_json:
        print_json({"source": source, "models": rates})
        return
    click.echo(f"Prices from {source}")
    for name, each in rates.items():
        listed = ", ".join(f"{category} ${price:g}" for category, price in (each or {}).items())
        click.echo(f"{name}: {listed or 'no known price'}")
