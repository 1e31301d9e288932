"""`killick serve`."""

import logging
import os
import re
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import click

from killick_core.errors import KillickError
from killick_core.local.home import find_home, private_folder
from killick_core.settings import Settings
from killick_core.settings.fields import URL
from killick_core.settings.load import load_settings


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
@click.option(
    "--intercept",
    is_flag=True,
    help="Also be an HTTPS_PROXY, for clients that have no base-URL setting.",
)
@click.option("--for-launches", is_flag=True, hidden=True, help="Stop when no launch is left.")
def serve(port: int | None, upstream: str | None, intercept: bool, for_launches: bool) -> None:
    """Run the proxy until it is interrupted.

    Point an agent or SDK at it with `killick env`, or let `killick run` do both.
    """
    import asyncio

    if intercept and sys.version_info < (3, 12):
        raise KillickError(
            "--intercept needs Python 3.12 or later. Install Killick again with `--python 3.12`."
        )
    home = private_folder(find_home())
    logging.basicConfig(format="%(asctime)s %(message)s")
    asyncio.run(_serve(home, load_settings(home), port, upstream, intercept, for_launches))


async def _serve(
    home: Path,
    settings: Settings,
    number: int | None,
    upstream: str | None,
    intercept: bool,
    for_launches: bool,
) -> None:
    import asyncio

    from killick.launch.ports import Port
    from killick.launch.proxies import close_if_unused
    from proxy.http.server import serving

    avoid_own_interception(settings)
    async with AsyncExitStack() as stack:
        bound = await stack.enter_async_context(
            serving(home, settings, port=number, upstream=upstream)
        )
        port, base = Port(home, bound), f"http://127.0.0.1:{bound}"
        port.announce(settings, upstream, for_launches=for_launches)
        variables = [f"ANTHROPIC_BASE_URL={base}", f"OPENAI_BASE_URL={base}/v1"]
        if intercept:
            from proxy.http.intercept import intercepting

            front = stack.enter_context(
                intercepting(home, settings, core_port=bound, upstream=upstream)
            )
            variables.append(f"HTTPS_PROXY=http://127.0.0.1:{front}  (see `killick certs trust`)")
        click.echo("\n  ".join([f"Killick is listening on {base}", *variables]), err=True)
        signalled = asyncio.create_task(until_signalled())
        while for_launches and not signalled.done():
            if close_if_unused(port):
                return
            await asyncio.wait([signalled], timeout=0.5)
        await signalled


def avoid_own_interception(settings: Settings) -> None:
    """After `killick env --intercept`, the proxy's own requests would come back to it for ever."""
    ours = rf"(https?://)?(127\.0\.0\.1|localhost):{settings.intercept.port}/?"
    for name, value in list(os.environ.items()):
        if name.lower().endswith("_proxy") and re.fullmatch(ours, value):
            del os.environ[name]


async def until_signalled() -> None:
    import asyncio
    import signal

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, stop.set)  # wakes the loop, whichever thread takes it
        except NotImplementedError:  # Windows, whose loop always wakes
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    await stop.wait()
