"""`killick serve`."""

import logging
import re
from pathlib import Path

import click

from killick.home import find_home, private_folder
from killick.settings import Settings
from killick.settings.fields import URL
from killick.settings.load import load_settings


def _check_url(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.match(URL, value):
        raise click.BadParameter("it should be a URL such as http://127.0.0.1:11434")
    return value


port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="The loopback port. [default: 7357]"
)
upstream_option = click.option(
    "--upstream",
    metavar="URL",
    callback=_check_url,
    help="Send every dialect to this origin (no /v1), not to its own provider.",
)


@click.command()
@port_option
@upstream_option
def serve(port: int | None, upstream: str | None) -> None:
    """Run the proxy until it is interrupted.

    Point an agent or SDK at it by base URL, or let `killick run` do both.
    """
    import asyncio

    home = private_folder(find_home())
    logging.basicConfig(format="%(asctime)s %(message)s")
    asyncio.run(_serve(home, load_settings(home), port, upstream))


async def _serve(home: Path, settings: Settings, port: int | None, upstream: str | None) -> None:
    from proxy.server import serving

    async with serving(home, settings, port=port, upstream=upstream) as bound:
        base = f"http://127.0.0.1:{bound}"
        click.echo(f"Killick is listening on {base}", err=True)
        click.echo(f"  ANTHROPIC_BASE_URL={base}\n  OPENAI_BASE_URL={base}/v1", err=True)
        await until_signalled()


async def until_signalled() -> None:
    import asyncio
    import signal

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    await stop.wait()
