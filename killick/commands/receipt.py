"""`killick receipt` and `killick sessions`."""

import re
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import click

from killick.output import json_option, print_json, printable
from killick_core.local.home import find_home
from killick_core.local.project import current_project, named_project
from killick_core.settings.load import load_settings
from receipts import render, wording
from receipts.audit import audit, audit_table
from receipts.layout import Tone, blocks, project_name
from receipts.ledger import Ledger
from receipts.reading import (
    Scope,
    find_session,
    latest_session,
    list_sessions,
    read_account,
    read_calls,
    read_detail,
)
from receipts.report import Receipt, build_receipt
from receipts.summary import Summary, summarise

UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
STYLES: dict[Tone, dict[str, Any]] = {
    "title": {"bold": True},
    "quiet": {"dim": True},
    "good": {"bold": True, "fg": "green"},
    "bad": {"bold": True, "fg": "red"},
    "warning": {"fg": "yellow"},
}


class Moment(click.ParamType[float]):
    name = "when"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdw])", value.strip().lower()):
            return time.time() - float(ago[1]) * UNITS[ago[2]]
        try:
            day = time.strftime("%Y-%m-%d") if value.lower() == "today" else value
            return datetime.fromisoformat(day).timestamp()
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not a time. Try 90m, 12h, 7d, 2w, today or 2026-01-31.")


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    project = click.option(
        "--project",
        is_flag=False,
        flag_value=".",
        metavar="[DIR]",
        help="Cover a project, by default this one.",
    )
    since = click.option("--since", type=Moment(), help="Cover what came after: 7d, 2026-01-31.")
    return project(since(command))


@click.command()
@click.option("--session", metavar="ID", help="A session's id, or the start of it.")
@_filters
@click.option("--all", "everything", is_flag=True, help="Cover every session.")
@click.option("--calls", is_flag=True, help="List every call, with both sides of the comparison.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@json_option
def receipt(
    session: str | None,
    project: str | None,
    since: float | None,
    everything: bool,
    calls: bool,
    markdown: bool,
    as_json: bool,
) -> None:
    """Show what a session cost, against going direct. By default, the latest session."""
    if markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    if everything and session is not None:
        raise click.UsageError("Choose one of --session and --all.")
    home = find_home()
    ledger, scope = Ledger(home), _scope(project, since)
    if session is not None:
        scope = replace(scope, session=find_session(ledger, session))
    elif scope == Scope() and not everything:
        scope = Scope(session=latest_session(ledger))
    found = build_receipt(
        read_account(ledger, scope),
        read_detail(ledger, scope),
        read_account(ledger, Scope()),
        load_settings(home).receipts.allowance_tokens,
    )
    lines = read_calls(ledger, scope) if calls else []
    if as_json:
        print_json(asdict(found) | ({"calls": [asdict(audit(x)) for x in lines]} if calls else {}))
    elif not found.requests:
        click.echo(_nothing(found.lifetime.requests > 0))
    else:
        content = [*([audit_table(lines)] if calls else []), *blocks(found)]
        click.echo(render.markdown(content) if markdown else render.text(content, styled))


@click.command()
@_filters
@click.option(
    "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="List so many."
)
@json_option
def sessions(project: str | None, since: float | None, limit: int, as_json: bool) -> None:
    """List the sessions in the ledger, the latest first."""
    ledger = Ledger(find_home())
    summaries = {
        session: summarise(read_account(ledger, Scope(session=session)))
        for session in list_sessions(ledger, _scope(project, since), min(limit, 2**62))
    }
    if as_json:
        print_json([{"session": session, **asdict(each)} for session, each in summaries.items()])
    elif not summaries:
        click.echo(_nothing(latest_session(ledger) is not None))
    else:
        _print_sessions(summaries, list_sessions(ledger, Scope()))


def show(found: Receipt, *, err: bool = False) -> None:
    click.echo(render.text(blocks(found), styled), err=err)


def styled(text: str, tone: Tone) -> str:
    return click.style(text, **STYLES[tone]) if tone in STYLES else text


def _scope(project: str | None, since: float | None) -> Scope:
    if project is None:
        return Scope(since=since)
    found = current_project() if project == "." else named_project(project)
    return Scope(project=found.id, since=since)


def _nothing(others: bool) -> str:
    if others:
        return "No calls match. `killick sessions` lists what the ledger has."
    return "No calls yet. Start an agent with `killick run claude`, or try `killick demo`."


def _shortened(session: str, known: list[str]) -> str:
    """The start of an id, enough to tell it from every other session, listed or not."""
    length = 8 + len(session) - len(session.removeprefix("session-"))
    # Ids that start with a time, as Codex's and OpenCode's do, need more than eight characters.
    while length < len(session) and sum(other.startswith(session[:length]) for other in known) > 1:
        length += 5
    return session[:length]


def _print_sessions(summaries: dict[str, Summary], known: list[str]) -> None:
    rows = [("SESSION", "LAST CALL", "AGENT", "PROJECT", "CALLS", "INPUT", "COST", "SAVED")]
    rows += [
        (
            printable(_shortened(session, known)),
            f"{datetime.fromisoformat(each.ended_at or '').astimezone():%Y-%m-%d %H:%M}",
            printable(",".join(each.agents)),
            printable(",".join(map(project_name, each.projects))) or "-",
            str(each.requests),
            wording.tokens(each.input_tokens),
            "-" if each.cost_usd is None else wording.dollars(each.cost_usd),
            wording.percent(each.saved_percent),
        )
        for session, each in summaries.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = zip(row, "<<<<>>>>", widths, strict=True)
        line = "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells)
        click.secho(line, bold=number == 0 or None)
