"""`killick env`: the variables that point a shell's programs at Killick."""

import os
import shutil
from pathlib import Path

import click

from killick.launch.agents.sdk import sdk_variables, withhold_for_policies
from killick.launch.agents.wiring import Wiring, loopback_exemption
from killick.launch.ports import Port, fixed_port
from killick.output import json_option, print_json
from killick.shells import SHELLS, current_shell
from killick_core.agents import AGENTS
from killick_core.local.home import find_home
from killick_core.local.network import CA_VARIABLES
from killick_core.settings import Settings
from killick_core.settings.load import load_settings


@click.command()
@click.option("--shell", type=click.Choice(list(SHELLS)), help="By default, the one in $SHELL.")
@click.option("--intercept", is_flag=True, help="Print those for `killick serve --intercept`.")
@json_option
def env(shell: str | None, intercept: bool, as_json: bool) -> None:
    """Print the variables that point a shell's programs at Killick.

    They serve the official SDKs, while `killick serve` or the daemon runs. Coding agents
    need `killick run` or `killick install`. A base URL that is already set stays the
    upstream.

    \b
    bash, zsh    eval "$(killick env)"
    fish         killick env --shell fish | source
    PowerShell   killick env --shell powershell | Invoke-Expression
    """
    home = find_home()
    settings = load_settings(home)
    if intercept:
        port = Port(home, fixed_port(settings.intercept.port, "intercept.port"))
        variables = _interception_variables(port, settings)
    else:
        port = Port(home, fixed_port(settings.server.port, "server.port"))
        wiring = Wiring(home, port.number)
        variables = sdk_variables(wiring) | loopback_exemption()
        if why := withhold_for_policies(wiring, variables, lambda a, _: bool(shutil.which(a.name))):
            click.echo(f"killick: {why}.", err=True)
        for agent in AGENTS:
            variables |= agent.proxy_variables
    if as_json:
        print_json(variables)
    else:
        for name, value in variables.items():
            click.echo(SHELLS[shell or current_shell()](name, value))
    if not port.in_use():
        start = "killick serve --intercept" if intercept else "killick serve"
        click.echo(f"killick: nothing listens on port {port.number} yet. Run `{start}`.", err=True)


def _interception_variables(port: Port, settings: Settings) -> dict[str, str]:
    import certifi

    from certs.authority import Authority

    authority = Authority(port.home)
    authority.ensure(settings.intercept.hosts)
    trusted = sorted({path for name in CA_VARIABLES if (path := os.environ.get(name))})
    bundle = authority.write_bundle(map(Path, [*trusted, certifi.where()]))
    variables = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), f"http://127.0.0.1:{port.number}")
    variables |= loopback_exemption({**os.environ, **variables})
    return variables | dict.fromkeys(CA_VARIABLES, str(bundle))
