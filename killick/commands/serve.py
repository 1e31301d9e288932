"""`killick serve`."""

import logging
from pathlib import Path

import click

from killick.options import port_option, upstream_option
from killick_core.local.home import find_home, private_folder
from killick_core.settings import Settings
from killick_core.settings.load import load_settings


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
    from killick.serving import avoid_own_interception, until_signalled
    from proxy.http.server import bind, serving

    avoid_own_interception(settings)
    front = bind(settings.intercept.port, "intercept.port") if intercept else None
    async with serving(home, settings, port=number, upstream=upstream, intercept_on=front) as bound:
        port, base = Port(home, bound), f"http://127.0.0.1:{bound}"
        port.announce(settings, upstream, for_launches=for_launches)
        variables = [f"ANTHROPIC_BASE_URL={base}", f"OPENAI_BASE_URL={base}/v1"]
        if front:
            address = f"http://127.0.0.1:{front.getsockname()[1]}"
            variables.append(f"HTTPS_PROXY={address}  (see `killick certs trust`)")
        click.echo("\n  ".join([f"Killick is listening on {base}", *variables]), err=True)
        signalled = asyncio.create_task(until_signalled())
        while for_launches and not signalled.done():
            if close_if_unused(port):
                return
            await asyncio.wait([signalled], timeout=0.5)
        await signalled
