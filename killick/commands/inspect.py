"""`killick inspect`."""

from dataclasses import asdict
from itertools import groupby

import click

from killick.output import context_heading, json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.fence import clip
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from proxy.store.schema import open_database
from proxy.store.snapshots import WHY_NO_SNAPSHOT, SeenPart, latest_snapshot
from receipts.ledger import Ledger
from receipts.reading import find_session

PREVIEW = 72


@click.command()
@click.option(
    "--session",
    metavar="ID",
    help="Its start is enough. [default: the latest, in this project if it has one]",
)
@click.option("--full", is_flag=True, help="Print every part whole.")
@json_option
def inspect(session: str | None, full: bool, as_json: bool) -> None:
    """Show what the model sees now, part by part, and why it was last compacted."""
    database = open_database(home := find_home())
    here = None if session else latest_snapshot(database, project=current_project().id)
    snapshot = here or latest_snapshot(database, session)
    if snapshot is None and session:
        snapshot = latest_snapshot(database, session := find_session(Ledger(home), session))
    if snapshot is None and session:
        raise KillickError(f"no request of {session!r} is on record. {WHY_NO_SNAPSHOT}")
    if snapshot is None:
        raise KillickError("there is no session yet. Start one with `killick run claude`.")
    if as_json:
        print_json(asdict(snapshot))
        return
    click.echo(context_heading(snapshot))
    for section, run in groupby(snapshot.parts, lambda part: part.section):
        parts = list(run)
        click.secho(f"\n{section}: {sum(part.tokens for part in parts):,} tokens", bold=True)
        for part in parts:
            click.echo(printable(_whole(part) if full else _one_line(part)))


def _label(part: SeenPart) -> str:
    return (part.role if part.kind == "text" else part.kind) + "*" * part.altered


def _one_line(part: SeenPart) -> str:
    preview = clip(" ".join(part.text[: 4 * PREVIEW].split()), PREVIEW)
    return f"  {part.tokens:>7,}  {_label(part):<10} {preview}"


def _whole(part: SeenPart) -> str:
    return f"--- {_label(part)}, {part.tokens:,} tokens\n{part.text}"
