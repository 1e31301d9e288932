"""`killick install` and `uninstall`: Killick in an agent's own settings."""

import re

import click

from killick.launch.agents import AGENTS
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.journal import Journal
from killick.launch.ports import Port, fixed_port
from killick_core.errors import KillickError
from killick_core.local.files import read_text
from killick_core.local.home import find_home
from killick_core.settings.load import load_settings

_agent_argument = click.argument("agent", type=click.Choice(list(AGENTS)))
_COMMAND = re.compile(r"-m killick (hook|statusline)\b")


@click.command()
@_agent_argument
def install(agent: str) -> None:
    """Route an agent through Killick however it is started.

    This adds the base URL, hooks and MCP server to the agent's own settings. From then on the
    agent needs the proxy, so run `killick daemon install` too. `killick uninstall` undoes it.
    """
    home = find_home()
    port = Port(home, fixed_port(load_settings(home).server.port, "server.port"))
    if reason := AGENTS[agent].bypass():
        raise KillickError(f"{reason}. Nothing was changed.")
    journal, wiring = Journal(home, agent), Wiring(home, port.number)
    # The port or this install's path may have changed since an earlier one.
    with journal.locked(), journal.undone() as earlier:
        wanted = AGENTS[agent].install(wiring)
        edited = journal.apply({p: wiring.renewed(wanted[p], earlier.get(p, ())) for p in wanted})
    for path in edited:
        click.echo(f"Edited {path}")
    click.echo(f"{agent} now uses Killick. To undo this: killick uninstall {agent}")
    serving = port.serving()
    if not port.is_ours() or (serving and serving.for_launches):
        click.echo("It cannot reach a model until the proxy runs. Next: killick daemon install")


@click.command()
@_agent_argument
def uninstall(agent: str) -> None:
    """Take Killick out of an agent's settings.

    A file that nothing else has changed since is restored byte for byte. In any other, only
    Killick's entries are removed.
    """
    journal = Journal(find_home(), agent)
    with journal.locked():
        if not journal.exists():
            click.echo(f"Killick is not installed in {agent}'s settings.")
            return
        restored = journal.undo()
    for path, edited in restored.items():
        click.echo(f"Restored {path}" + (", keeping later edits" if edited else ""))
    if left := [str(p) for p in restored if p.exists() and _COMMAND.search(read_text(p))]:
        raise KillickError(
            f"a Killick command that was moved or rewritten is still in {' and '.join(left)}. "
            "Remove it by hand."
        )
    click.echo(f"{agent} no longer uses Killick, once it is restarted.")
