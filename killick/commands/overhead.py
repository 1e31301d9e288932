"""`killick overhead`."""

import time
from dataclasses import asdict
from itertools import groupby
from pathlib import Path, PurePath

import click

from killick.options import ledger_scope, scope_options
from killick.output import json_option, print_json, print_table, printable, styled
from killick_core.agents import agent_named
from killick_core.local.home import find_home
from killick_core.local.project import current_project, named_project
from killick_core.model.standing import PieceKind
from killick_core.settings.load import load_settings
from proxy.store.previews import Previewed, read_previews
from proxy.store.schema import open_database
from receipts.ledger import DAY, Ledger
from receipts.overhead import ADDITION, SERVER, Overhead, PieceCost, Spent, overhead_for
from receipts.wording import counted, dollars, percent

USUAL_DAYS = 30
GROUPS = {
    "MCP servers": (SERVER,),
    "MCP tools": (PieceKind.MCP_TOOL,),
    "Tools": (PieceKind.TOOL,),
    "Skills": (PieceKind.SKILL,),
    "Sub-agents": (PieceKind.SUBAGENT,),
    "Instructions": (PieceKind.SECTION,),
    "Killick's own": (PieceKind.OWN_TOOL, ADDITION),
}
_ADVICE = ("Last used", "To shed it")
_NOTES = (
    "Tokens is a piece's own size, and Sent what Killick last forwarded of it.\n"
    "A piece is shortened after ten sessions without use. --preview prints the result."
)


@click.command()
@scope_options
@click.option("--preview", is_flag=True, help="Print what the model would get with trimming on.")
@json_option
def overhead(project: str | None, since: float | None, preview: bool, as_json: bool) -> None:
    """Show what tools, skills and instructions cost. By default, over the last 30 days."""
    home = find_home()
    if preview:
        _print_previews(home, ledger_scope(project or ".", None).project, as_json)
        return
    scope = ledger_scope(project, time.time() - USUAL_DAYS * DAY if since is None else since)
    place = named_project(project) if project not in (None, ".") else current_project()
    found = overhead_for(home, load_settings(home, place).standing, scope)
    if as_json:
        print_json(asdict(found))
    elif not found.pieces:
        click.echo("No tools, skills or instructions are on record for that period.")
    else:
        period = f"in the last {USUAL_DAYS} days" if since is None else f"since {_day(found.since)}"
        _print(found, period)


def _print(found: Overhead, period: str) -> None:
    things = f"{counted(found.never_used, 'thing')} that you never used cost"
    wasted = f"{things} {_amount(found.never_used_cost, ' of your bill')} {period}."
    click.echo(styled(wasted if found.never_used else f"Nothing went unused {period}.", "title"))
    click.echo(
        f"Standing context is about {found.tokens:,} tokens a call, and cost "
        f"{_amount(found.cost, ' of the bill')} over {counted(found.sessions, 'session')}."
    )
    several = len({piece.agent for piece in found.pieces if piece.agent}) > 1
    for heading, kinds in GROUPS.items():
        if rows := [_row(piece, several) for piece in found.pieces if piece.kind in kinds]:
            click.echo()
            print_table((heading, *_sizes("Tokens", "Sent", "Cost"), *_ADVICE), rows)
    click.echo()
    rows = [
        (s.setting, "on" if s.on else "off", str(s.pieces), f"{s.tokens:,}", _amount(s.saving))
        for s in found.settings
    ]
    print_table(("Setting", "Now", "Pieces", "Tokens a call", "Would save"), rows, figures=3)
    click.echo(styled(_NOTES, "quiet"))


def _row(piece: PieceCost, with_agent: bool) -> tuple[str, ...]:
    name = piece.name
    if piece.kind == PieceKind.SECTION:
        name = f"{PurePath(piece.source).name}: {name.rpartition(' > ')[2][:60]}"
    name += f" ({piece.agent})" if with_agent and piece.agent else ""
    used = "never" if piece.never_used else _day(piece.last_used)
    sizes = _sizes(f"{piece.tokens:,}", f"{piece.sent_tokens:,}", _amount(piece.cost))
    return (name, *sizes, used, piece.shed or "the agent needs it")


def _sizes(tokens: str, sent: str, cost: str) -> tuple[str, ...]:
    return f"{tokens:>6}", f"{sent:>6}", f"{cost:>8}"


def _amount(spent: Spent, of_what: str = "") -> str:
    return percent(spent.percent) + of_what if spent.usd is None else dollars(spent.usd)


def _day(moment: str | None) -> str:
    return (moment or "")[:10]


def _print_previews(home: Path, project: str | None, as_json: bool) -> None:
    records, previews = Ledger(home).standing, {}
    for place, pieces in read_previews(open_database(home), project).items():
        idle = records.idle(*place)  # the session that it was made in may have used some since
        previews[place[1]] = [p for p in pieces if p.kind == PieceKind.SECTION or p.key in idle]
    if as_json:
        print_json({agent: list(map(_as_json, pieces)) for agent, pieces in previews.items()})
    elif not any(previews.values()):
        click.echo("Nothing to preview yet. Run an agent through Killick in this project first.")
    else:
        for agent, pieces in previews.items():
            for title, group in groupby(pieces, _title):
                click.echo(styled(printable(f"━━ {agent_named(agent).label}: {title}"), "title"))
                texts = (piece.text or f"({piece.name} is deferred)" for piece in group)
                click.echo(printable("\n\n".join(texts)) + "\n")


def _as_json(piece: Previewed) -> dict[str, object]:
    fields = {"kind": piece.kind, "name": piece.name, "source": piece.source}
    return fields | {"trimmed": bool(piece.key), "text": piece.text}


def _title(piece: Previewed) -> str:
    if piece.kind == PieceKind.SECTION:
        return f"{piece.source}, with standing.instructions_on_demand = true"
    heading = next(heading for heading, kinds in GROUPS.items() if piece.kind in kinds)
    value = "mcp" if piece.kind == PieceKind.MCP_TOOL else "all"
    return f'{heading} that are shortened, with standing.shorten = "{value}"'
