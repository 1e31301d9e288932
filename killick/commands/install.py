"""`killick install`: Killick in an agent's own settings."""

from contextlib import chdir
from pathlib import Path

import click

from killick.launch.agents import LAUNCHERS
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.journal import Journal
from killick.launch.networks import network_for_install
from killick.launch.ports import Port, fixed_port
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.launches import Launch
from killick_core.settings.load import load_settings


@click.command()
@click.argument("agent", type=click.Choice(list(LAUNCHERS)))
def install(agent: str) -> None:
    """Route an agent through Killick however it is started.

    This adds the base URL, hooks and MCP server to the agent's own settings. From then on the
    agent needs the proxy, so run `killick daemon install` too. `killick uninstall` undoes it.
    """
    home = find_home()
    settings = load_settings(home)
    port = Port(home, fixed_port(settings.server.port, "server.port"))
    if reason := LAUNCHERS[agent].bypass():
        raise KillickError(f"{reason}. Nothing was changed.")
    journal = Journal(home, agent)
    # The port or this install's path may have changed since an earlier one.
    with journal.locked(), journal.undone() as earlier:
        with chdir(Path.home()):  # a project's settings must not reach every other project
            network = network_for_install(port, settings, LAUNCHERS[agent].network())
        wiring = Wiring(home, port.number, Launch(network=network))
        wanted = LAUNCHERS[agent].install(wiring)
        edited = journal.apply({p: wiring.renewed(wanted[p], earlier.get(p, ())) for p in wanted})
    for path in edited:
        click.echo(f"Edited {path}")
    click.echo(f"{agent} now uses Killick. To undo this: killick uninstall {agent}")
    serving = port.serving()
    if not port.is_ours() or (serving and serving.for_launches):
        click.echo("It cannot reach a model until the proxy runs. Next: killick daemon install")
    elif stale := port.stale_build():  # an earlier one may know nothing of these settings
        click.echo(f"The running proxy is build {stale}. Restart it before you start {agent}.")
