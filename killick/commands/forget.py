"""`killick forget`."""

from contextlib import suppress

import click

from killick.output import printable
from killick_core.errors import KillickError
from killick_core.local.files import valid_text
from killick_core.local.home import find_home
from killick_core.local.project import named_project
from memory.capture.ingest import ingest_lock
from proxy.stores import Stores
from receipts.reading import find_session

SHORTEST_PREFIX = 6


@click.command()
@click.argument("session", required=False)
@click.option("--project", type=click.Path(), help="Erase this folder's project.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before erasing a project.")
def forget(session: str | None, project: str | None, yes: bool) -> None:
    """Erase a session, or a whole project, from everything that Killick keeps.

    That is captured messages, memories, receipts, plans and archived originals. The agent's own
    transcripts are left alone, and are not captured again. A memory outlives its session if you
    pinned it or also gave it elsewhere.
    """
    if bool(session) == (project is not None):
        raise click.UsageError("give a SESSION or --project FOLDER")
    stores = Stores(find_home())
    if project is not None:
        kind, names = "project", [named_project(project).id]
        if not yes:
            click.confirm(f"Erase all that Killick knows of {printable(names[0])}?", abort=True)
    else:
        kind, names = "session", _session_ids(stores, session or "")
    with ingest_lock(stores.home, lambda: click.echo("Waiting for an ingest to end…", err=True)):
        held = stores.forget(kind, names)
    if not held:
        raise KillickError(f"nothing is kept of a {kind} called {printable(names[0])}")
    click.echo(f"Erased {kind} {printable(names[0])}: {', '.join(held)}.")


def _session_ids(stores: Stores, given: str) -> list[str]:
    """The ids that the stores may know it by."""
    given = valid_text(given)
    captured = stores.capture.session(given)
    ids = [captured.id, captured.wire_id] if captured else [given]
    if not captured:
        with suppress(KillickError):  # it is then tried as it was given
            ids = [find_session(stores.ledger, given)]
    if given not in ids and len(given) < SHORTEST_PREFIX:
        raise KillickError(f"give at least {SHORTEST_PREFIX} characters of the session's id")
    return list(dict.fromkeys(ids))
