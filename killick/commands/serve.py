"""`killick serve`."""

import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from killick.options import port_option, upstream_option
from killick_core.errors import KillickError, despite_the_disk
from killick_core.local.home import find_home, private_folder
from killick_core.settings import Settings
from killick_core.settings.load import load_settings, read_variables, settings_from

if TYPE_CHECKING:
    from killick.succession import Succession


@click.command()
@port_option
@upstream_option
@click.option(
    "--intercept",
    is_flag=True,
    help="Also be an HTTPS_PROXY, for clients that have no base-URL setting.",
)
@click.option("--for-launches", is_flag=True, hidden=True, help="Stop when no launch is left.")
@click.option("--probe", is_flag=True, hidden=True, help="Print the build, if it could serve.")
def serve(
    port: int | None, upstream: str | None, intercept: bool, for_launches: bool, probe: bool
) -> None:
    """Run the proxy until it is interrupted.

    Point an agent or SDK at it with `killick env`, or let `killick run` do both.
    """
    import asyncio

    from killick.succession import Succession
    from killick_core.build import build

    home = find_home()
    settings = _settings(home, for_launches)
    if probe:
        click.echo(build())
        return
    with despite_the_disk():
        private_folder(home)
    logging.basicConfig(format="%(asctime)s %(message)s")
    succession = Succession()
    asyncio.run(_serve(home, settings, port, upstream, intercept, for_launches, succession))
    succession.finish()


def _settings(home: Path, for_launches: bool) -> Settings:
    try:
        return load_settings(home)
    except KillickError:
        if not for_launches or not (last_good := sys.stdin.buffer.read()):
            raise
        return settings_from({"the launcher": json.loads(last_good)} | read_variables())


async def _serve(
    home: Path,
    settings: Settings,
    number: int | None,
    upstream: str | None,
    intercept: bool,
    for_launches: bool,
    succession: "Succession",
) -> None:
    import asyncio

    from killick.launch.leases import close_if_unused
    from killick.launch.ports import Port
    from killick.serving import avoid_own_interception, until_signalled
    from proxy.http.server import serving

    avoid_own_interception(settings)
    own = succession.listen(settings.server.port if number is None else number, "--port")
    front = succession.listen(settings.intercept.port, "intercept.port") if intercept else None
    async with serving(home, settings, port=own, upstream=upstream, intercept_on=front) as bound:
        port, base = Port(home, bound), f"http://127.0.0.1:{bound}"
        port.announce(settings, upstream, for_launches=for_launches)
        variables = [f"ANTHROPIC_BASE_URL={base}", f"OPENAI_BASE_URL={base}/v1"]
        if front:
            address = f"http://127.0.0.1:{front.getsockname()[1]}"
            variables.append(f"HTTPS_PROXY={address}  (see `killick certs trust`)")
        with despite_the_disk():
            click.echo("\n  ".join([f"Killick is listening on {base}", *variables]), err=True)
        ends = list(map(asyncio.create_task, [until_signalled(), succession.until_due(port)]))
        while not (for_launches and close_if_unused(port)):
            if (await asyncio.wait(ends, timeout=0.5, return_when=asyncio.FIRST_COMPLETED))[0]:
                break
