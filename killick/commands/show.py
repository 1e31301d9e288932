"""`killick show`."""

import click

from killick.output import byline, json_option, local_time, print_json, printable, utc_time
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from memory.capture import inbox
from memory.capture.store import CaptureStore


@click.command()
@click.argument("session")
@json_option
def show(session: str, as_json: bool) -> None:
    """Print what was said in a captured session. The beginning of its id is enough."""
    inbox.wait_until_served(home := find_home())
    store = CaptureStore(home)
    found = store.session(session) if store.exists else None
    if not found:
        raise KillickError(f"no captured session is called {session}. `killick search` shows ids.")
    messages = store.messages(found.id)
    if as_json:
        head = {key: getattr(found, key) for key in ("agent", "project", "title", "author", "path")}
        times = {"started": utc_time(found.started), "ended": utc_time(found.ended)}
        said = [{"role": m.role, "at": utc_time(m.at), "text": m.text} for m in messages]
        print_json({"session": found.id} | head | times | {"messages": said})
        return
    click.secho(printable(found.title), bold=True)
    click.echo(byline(found.id, found.agent, found.project, shared_by=found.author))
    for message in messages:
        colour = "green" if message.role == "user" else "cyan"
        click.secho(f"\n{message.role} · {local_time(message.at)}", fg=colour, bold=True)
        click.echo(printable(message.text))
