"""`killick sessions`."""

from dataclasses import asdict
from datetime import datetime

import click

from killick.options import ledger_scope, scope_options
from killick.output import json_option, print_json, print_table
from killick_core.local.home import find_home
from receipts import wording
from receipts.layout import project_name
from receipts.ledger import Ledger
from receipts.reading import Scope, latest_session, list_sessions, read_account
from receipts.summary import Summary, summarise


@click.command()
@scope_options
@click.option(
    "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="List so many."
)
@json_option
def sessions(project: str | None, since: float | None, limit: int, as_json: bool) -> None:
    """List the sessions in the ledger, the latest first."""
    ledger = Ledger(find_home())
    summaries = {
        session: summarise(read_account(ledger, Scope(session=session)))
        for session in list_sessions(ledger, ledger_scope(project, since), min(limit, 2**62))
    }
    if as_json:
        print_json([{"session": session, **asdict(each)} for session, each in summaries.items()])
    elif not summaries:
        click.echo(wording.no_calls(latest_session(ledger) is not None))
    else:
        _print_sessions(summaries, list_sessions(ledger, Scope()))


def _shortened(session: str, known: list[str]) -> str:
    """The start of an id, enough to tell it from every other session, listed or not."""
    length = 8 + len(session) - len(session.removeprefix("session-"))
    # Ids that start with a time, as Codex's and OpenCode's do, need more than eight characters.
    while length < len(session) and sum(other.startswith(session[:length]) for other in known) > 1:
        length += 5
    return session[:length]


def _print_sessions(summaries: dict[str, Summary], known: list[str]) -> None:
    header = ("SESSION", "LAST CALL", "AGENT", "PROJECT", "CALLS", "INPUT", "COST", "SAVED")
    rows = [
        (
            _shortened(session, known),
            f"{datetime.fromisoformat(each.ended_at or '').astimezone():%Y-%m-%d %H:%M}",
            ",".join(each.agents),
            ",".join(map(project_name, each.projects)) or "-",
            str(each.requests),
            wording.tokens(each.input_tokens),
            "-" if each.cost_usd is None else wording.dollars(each.cost_usd),
            wording.percent(each.saved_percent),
        )
        for session, each in summaries.items()
    ]
    print_table(header, rows, figures=4)
